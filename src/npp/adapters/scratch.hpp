#pragma once

// The sizes of NPP's scratch buffers. A function is not told the size of its buffer, so it and its query share one of
// these formulas. Callers ask once for their largest image, so a size never falls as an image grows, and like NPP's it
// depends only on the area. What a buffer cannot hold, such as the padded rows of a very narrow image, comes from the
// pool.

#include <algorithm>
#include <limits>

#include "npp/adapters/call.hpp"

namespace opp::npp {

/// Room for small tables and for alignment is added, and the result fits the int that most queries return.
inline int scratch_bytes(double bytes) {
  constexpr double kSpare = 32 << 10;
  return static_cast<int>(std::min<double>(std::max(bytes, 0.0) + kSpare, std::numeric_limits<int>::max()));
}

/// How many bytes a family's temporaries take for each pixel, with a quarter more where their rows are padded.
enum class PerPixel {
  /// Tables alone, such as the edges of a histogram's bins.
  nothing = 0,
  labels = 1,
  running_sum = 1,
  canny = 4,
  ssim = 9,
  flood = 10,
  distances = 12,
  watershed = 13,
  harris = 22,
  ssim_star = 43,
};

inline int scratch_bytes(PerPixel need, Extent roi) {
  return scratch_bytes(static_cast<double>(roi.width) * static_cast<double>(roi.height) * static_cast<int>(need));
}

template <class Bytes>
void give_scratch_size(Extent roi, int bytes, Bytes* answer) {
  require_pointer(answer, "hpBufferSize");
  if (roi.width < 0 || roi.height < 0) throw Refusal(NPP_SIZE_ERROR, "the size is negative, or past 2^48");
  *answer = bytes;
}

/// What a query returns for scratch memory that is not used. For 0, an allocator may return null.
inline constexpr int kUnusedScratchBytes = 16;

inline void size_of_unused_scratch(Extent roi, std::size_t* answer) {
  give_scratch_size(roi, kUnusedScratchBytes, answer);
}

template <class Bytes>
void scratch_size(PerPixel need, Extent roi, Bytes* answer) {
  give_scratch_size(roi, scratch_bytes(need, roi), answer);
}

/// The same for a query that takes a stream.
template <PerPixel kNeed>
void scratch_size_on_stream(Call& /*call*/, Extent roi, std::size_t* answer) {
  scratch_size(kNeed, roi, answer);
}

}  // namespace opp::npp
