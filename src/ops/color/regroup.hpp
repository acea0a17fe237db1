#pragma once

// Between 4:2:0 and 4:1:1, NPP moves chroma without changing it: two neighbours of one become two rows of the other.

#include "ops/color/job.hpp"

namespace opp {

/// Takes the column and the row of a block of 4 x 2 pixels.
struct RegroupedBlock {
  static constexpr bool kIsReadInPlace = true;

  /// Sample k of the block: eight of luma, and then two of each other component.
  template <class Rows>
  static OPP_HD auto& sample(const PictureLayout& layout, const Array<Rows, 4>& rows, s64 x, s64 y, int k) {
    if (k < 8) return rows[0].row(2 * y + k / 4)[4 * x + k % 4];
    return *(layout.shift_y == 0 ? layout.sample(rows, k / 2 - 3, 4 * x, 2 * y + k % 2)
                                 : layout.sample(rows, k / 2 - 3, 4 * x + k % 2 * 2, 2 * y));
  }

  OPP_HD void operator()(s64 x, s64 y) const {
    // A width of 4:2:0 may end in the middle of a block.
    const bool is_whole = 4 * x + 4 <= images.size.width;
    const auto exists = [=](int k) { return is_whole || (k < 8 ? k % 4 < 2 : k % 2 == 0); };
    Array<u8, 12> samples;
    OPP_UNROLL_ALL
    for (int k = 0; k < 12; ++k) samples[k] = exists(k) ? sample(src, images.src, x, y, k) : 0;
    OPP_UNROLL_ALL
    for (int k = 0; k < 12; ++k) {
      if (exists(k)) sample(dst, images.dst, x, y, k) = samples[k];
    }
  }

  PictureLayout src;
  PictureLayout dst;
  ColorImages images;
};

namespace detail {
/// The pictures have bytes, an even height, and whole blocks of dst's chroma. Their luma may coincide, and nothing else
/// overlaps.
OPP_API void regroup_chroma(const Picture& src, const Picture& dst, Stream stream);
}  // namespace detail

}  // namespace opp
