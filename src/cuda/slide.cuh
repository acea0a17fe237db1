#pragma once

#include "cuda/launch.cuh"

namespace opp::cuda {

/// The results that a thread makes along the axis that it slides on.
inline constexpr int kSlide = 8;

/// Calls step(tap_at(k), i, load(i + k)) for k under `count`, in that order, and i under kSlide. It loads each value
/// once.
template <class Load, class TapAt, class Step>
OPP_DEVICE void slide(int count, const Load& load, const TapAt& tap_at, const Step& step) {
  decltype(load(0)) window[kSlide];
#pragma unroll
  for (int i = 0; i < kSlide - 1; ++i) window[i] = load(i);
#pragma unroll 1
  for (int first = 0;; first += kSlide) {
#pragma unroll
    for (int k = 0; k < kSlide; ++k) {
      if (first + k >= count) return;
      window[(k + kSlide - 1) % kSlide] = load(first + k + kSlide - 1);
      const auto tap = tap_at(first + k);
#pragma unroll
      for (int i = 0; i < kSlide; ++i) step(tap, i, window[(k + i) % kSlide]);
    }
  }
}

}  // namespace opp::cuda
