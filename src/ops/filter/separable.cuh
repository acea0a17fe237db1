#pragma once

#include "ops/filter/reals.cuh"

namespace opp::cuda {

template <class T>
struct Separable : OnReals<T> {
  static constexpr int kLeastBlocks = 3;

  Separable(const WindowJob& job, const SeparableJob& taps)
      : OnReals<T>(job, taps.finish), across(taps.across), down(taps.down) {}

  int shared_bytes(const WindowJob& job) const { return (job.width + job.height) * 4; }

  /// The taps across, and then those down.
  OPP_DEVICE void prepare(const WindowJob& job, const Tile& tile) const {
    for (int i = static_cast<int>(threadIdx.x); i < job.width + job.height; i += kTileThreads)
      tile.shared<float>()[i] =
          (i < job.width ? across : down).template at<float>(i < job.width ? i : i - job.width, 0);
  }

  int scratch_bytes(int width, int height, const WindowJob& job) const { return Turned::bytes(width, height, job); }

  template <class Load>
  static OPP_DEVICE Array<Array<float, 4>, kSlide> weighted(const float* taps, int count, const Load& load) {
    Array<Array<float, 4>, kSlide> sums;
    for (auto& four : sums.values) four = {-0.0F, -0.0F, -0.0F, -0.0F};
    slide(
        count, load, [&](int k) { return taps[k]; },
        [&](float tap, int i, const Array<float, 4>& values) {
#pragma unroll
          for (int v = 0; v < 4; ++v) sums[i][v] = std::fma(tap, values[v], sums[i][v]);
        });
    return sums;
  }

  OPP_DEVICE void compute(const WindowJob& job, const Tile& tile) const {
    const float* taps = tile.shared<float>();
    Turned::run<typename Separable::Sample>(
        job, tile,
        [&](const auto& load) {
          return weighted(taps + job.width, job.height, [&](int y) { return this->template reals<4>(load(y)); });
        },
        [&](const auto& load) {
          return weighted(taps, job.width, [&](int x) { return bits_as<Array<float, 4>>(load(x)); });
        },
        [&](int plane, int x, int y, Array<float, 32>& sums) {
          this->divide(sums);
          this->put_block(job, tile, plane, x, y, sums);
        });
  }

  Taps across;
  Taps down;
};

}  // namespace opp::cuda
