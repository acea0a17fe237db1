#pragma once

// Shrinking bytes by a whole ratio, where each result is the rounded mean of a square block. That is what
// FixedArithmetic gives: for sides of 2 and 4 its weights and middle values are exact, and for 3 it errs by under 0.03
// of a level, while a mean of nine is at least 0.05 from a tie.

#include "ops/geometry/resample/taps.hpp"

namespace opp::cpu {

inline constexpr int kLargestBlockSide = 4;

/// The side of the blocks that tile this axis, or 0 if it is not resampled so.
inline int block_side(const Axis& axis) {
  const auto side = static_cast<int>(smaller<double>(axis.step, kLargestBlockSide));
  const bool averages =
      !axis.antialias && (axis.filter == Filter::area || (axis.filter == Filter::linear && side == 2));
  const bool tiles = side == axis.step && axis.center(0) == axis.step / 2 && side * axis.dst_length == axis.src_length;
  return averages && tiles && side > 1 ? side : 0;
}

/// Makes `count` elements from as many rows as a block has. Those of the next call are `ahead` bytes on, and are
/// prefetched unless that is 0.
using BlockMeans = void (*)(const u8* const* rows, s64 ahead, s64 count, u8* out);

BlockMeans block_means(int side, int channels);

}  // namespace opp::cpu
