#pragma once

#include "ops/color/own_twists.hpp"
#include "ops/color/pixel.cuh"

namespace opp::cuda {

/// A ColorPixel of one mixing, whose first two inputs are its image's own matrix and offsets. They have so many
/// numbers, or none.
template <class Pixel, int kColumns, int kFactors, int kOffsets>
struct TwistedPixel {
  template <class Matrix, class Offsets, class... Planes>
  OPP_DEVICE auto operator()(const Matrix& matrix, const Offsets& offsets, const Planes&... planes) const {
    constexpr OwnTwistShape kShape{kColumns, kFactors, kOffsets};
    Pixel own = shared;
#pragma unroll
    for (int k = 0; k < 20; ++k) {
      own.program.mixings[0][k / 5][k % 5] = kShape.number(
          shared.program.mixings[0], own_rounding(shared.program), k / 5, k % 5,
          [&](int i) { return saturate<double>(matrix[i]); }, [&](int i) { return saturate<double>(offsets[i]); });
    }
    return own(planes...);
  }

  Pixel shared;
};

}  // namespace opp::cuda
