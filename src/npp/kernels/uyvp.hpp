#pragma once

// UYVP is UYVY of 10 bits, packed so that a pair of pixels has five bytes. NPP puts U in the lowest bits of the first
// byte, where SMPTE ST 2110-20 starts with the highest.

#include "ops/regions/plane.hpp"

namespace opp {

inline constexpr int kUyvpPairBytes = 5;

/// Takes the column of a pair of pixels, and its row.
struct RepackUyvp {
  OPP_HD void operator()(s64 x, s64 y) const {
    u8* packed = &bytes.at<u8>(kUyvpPairBytes * x, y);
    u64& samples = words.at<u64>(x, y);
    u64 from = 0;
    u64 to = 0;
    if (packs) {
      from = samples;
      for (int k = 0; k < 4; ++k) to |= (from >> 16 * k & 1023) << 10 * k;
      for (int k = 0; k < kUyvpPairBytes; ++k) packed[k] = static_cast<u8>(to >> 8 * k);
    } else {
      for (int k = 0; k < kUyvpPairBytes; ++k) from |= u64{packed[k]} << 8 * k;
      for (int k = 0; k < 4; ++k) to |= (from >> 10 * k & 1023) << 16 * k;
      samples = to;
    }
  }

  Plane bytes;
  /// UYVY of 16 bits, in rows that are aligned to a pair.
  Plane words;
  bool packs;
};

namespace detail {
OPP_API void repack_uyvp(const ConstImageView& bytes, const ConstImageView& words, bool packs, Stream stream);
}  // namespace detail

}  // namespace opp
