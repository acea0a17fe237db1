#pragma once

#include "cuda/access.cuh"
#include "ops/color/fixed_point.hpp"

namespace opp::cuda {

/// N pixels as interleaved bytes, from a function that gives pixel i's Y, U and V. A fourth channel is 255.
template <int N, int C, class YuvOf>
OPP_DEVICE Words<N * C> pack_rgb(const YuvToRgb& matrix, const YuvOf& yuv_of) {
  const auto level = [&](int element) {
    if (element >= N * C || element % C == 3) return 255;
    const Array<u8, 3> yuv = yuv_of(element / C);
    return matrix.level(element % C, yuv[0], yuv[1], yuv[2]);
  };
  Words<N * C> words;
#pragma unroll
  for (int i = 0; i < divide_up(N * C, 4); ++i)
    words[i] = pack_saturated(level(4 * i), level(4 * i + 1), level(4 * i + 2), level(4 * i + 3));
  return words;
}

}  // namespace opp::cuda
