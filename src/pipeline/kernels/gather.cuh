#pragma once

// The skeleton for a chain around a warp or a resize. The stages before it run for each pixel of each window.

#include "ops/geometry/warp/runs.cuh"
#include "pipeline/kernels/stages.cuh"

namespace opp::cuda {

/// Its source's rows have room for Access::words wherever job.inner says so.
template <class T, int C, int K>
struct WarpCore {
  OPP_DEVICE void prepare(int /*left*/, int /*top*/) const {}

  template <int N>
  OPP_DEVICE Array<Position<float>, N> positions(const LanePlace& place) const {
    const auto x = static_cast<int>(place.x);
    const auto y = static_cast<int>(place.y);
    return job.positions == Positions::affine ? matrix_positions<false, N>(job.floats.matrix, x, y)
                                              : matrix_positions<true, N>(job.floats.matrix, x, y);
  }

  template <int N, class First, class... Second>
  OPP_DEVICE Array<Position<float>, N> positions(const LanePlace& /*place*/, const First& first,
                                                 const Second&... second) const {
    Array<Position<float>, N> result;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if constexpr (std::is_same_v<typename First::Element, s16>) {
        result[i] = fixed_position(first.elements[2 * i], first.elements[2 * i + 1], (0U | ... | second.elements[i]));
      } else {
        result[i] = bits_as<Position<float>>(all_channels(first.pixel(i), second.pixel(i)...));
      }
    }
    return result;
  }

  template <class Chain>
  __device__ __noinline__ Array<T, C> with_care(const Chain& chain, Position<float> at) const {
    WarpWindow<float, K> window;
    if (!find_window_at(job, at, 0, 0, window)) return fill_of<T, C>(job);
    return sum_window<T, C>(job, window, [&](int x, int y) { return source_pixel(chain, x, y); });
  }

  template <int N, class Chain, class... Maps>
  OPP_DEVICE Run<T, C, N> make(const Chain& chain, const LanePlace& place, const Maps&... maps) const {
    const Array<Position<float>, N> all = positions<N>(place, maps...);
    if (are_inside(job, all)) {
      const auto load_row = [&](int x, int y) {
        return chain.template before<K>(chain.template load_before<K, Access::words>(x, y, K)).words();
      };
      return Run<T, C, N>::of(sample_run<T, C, K <= 2>(
          all, [&](Position<float> at) { return sample_inside<T, C, K>(job.floats.cubic, at, load_row); }));
    }
    if (are_outside(job, all)) return repeated<C, N>(fill_of<T, C>(job));
    Run<T, C, N> run;
#pragma unroll
    for (int i = 0; i < N; ++i) run.set_pixel(i, with_care(chain, all[i]));
    return run;
  }

  WarpJob job;
};

/// Each axis has up to K taps, and its source at least that many pixels.
template <class Arithmetic, int C, int K>
struct ResizeCore {
  using T = typename Arithmetic::Element;
  using Sums = Array<typename Arithmetic::Sum, C>;

  struct Window {
    Array<typename Arithmetic::Weight, K> weights;
    int start;
  };

  /// Those of the tile's columns, and then of its rows.
  static OPP_DEVICE Window* windows() {
    __shared__ Window all[kGatherWidth + kGatherHeight];
    return all;
  }

  OPP_DEVICE void prepare(int left, int top) const {
    const auto t = static_cast<int>(threadIdx.x);
    if (t < kGatherWidth + kGatherHeight) {
      const Axis& axis = axes[t < kGatherWidth ? 0 : 1];
      const int i = smaller(t < kGatherWidth ? left + t : top + t - kGatherWidth, axis.dst_length - 1);
      Window& window = windows()[t];
      if constexpr (requires { typename Arithmetic::Weighting; }) {
        window.start = compute_taps<typename Arithmetic::Weighting>(axis, i, K, window.weights.values, 1);
      } else {
        window.start = nearest_pixel(axis, i);
      }
    }
    __syncthreads();
  }

  template <Access kAccess, class Chain>
  OPP_DEVICE Array<T, C> sample(const Chain& chain, const Window& across, const Window& down) const {
    Sums sums{};
    OPP_UNROLL_BY(kAccess == Access::words ? K : 1)
    for (int r = 0; r < K; ++r) {
      const auto run =
          chain.template before<K>(chain.template load_before<K, kAccess>(across.start, down.start + r, K));
#pragma unroll
      for (int c = 0; c < C; ++c) {
        typename Arithmetic::Sum sum{};
#pragma unroll
        for (int k = 0; k < K; ++k) sum = Arithmetic::add(sum, across.weights[k], run.elements[k * C + c]);
        sums[c] = Arithmetic::add(sums[c], down.weights[r], Arithmetic::to_middle(sum));
      }
    }
    Array<T, C> pixel;
#pragma unroll
    for (int c = 0; c < C; ++c) pixel[c] = Arithmetic::to_element(sums[c]);
    return pixel;
  }

  template <class Chain>
  __device__ __noinline__ Array<T, C> with_care(const Chain& chain, const Window& across, const Window& down) const {
    return sample<Access::careful>(chain, across, down);
  }

  template <int N, class Chain>
  OPP_DEVICE Run<T, C, N> make(const Chain& chain, const LanePlace& place) const {
    const Window* across = windows() + place.x % kGatherWidth;
    const Window& down = windows()[kGatherWidth + place.y % kGatherHeight];
    Array<Window, N> columns;
    bool has_room = true;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      columns[i] = across[i];
      has_room &= columns[i].start + K + 3 <= axes[0].src_length;
    }
    if (has_room) {
      const Window row = down;
      return Run<T, C, N>::of(sample_run<T, C, K <= 2>(
          columns, [&](const Window& column) { return sample<Access::words>(chain, column, row); }));
    }
    Run<T, C, N> run;
#pragma unroll
    for (int i = 0; i < N; ++i) run.set_pixel(i, with_care(chain, across[i], down));
    return run;
  }

  Array<Axis, 2> axes;
};

template <class Chain>
OPP_DEVICE void run_gather(const Chain& chain) {
  constexpr int N = kGatherRun;
  constexpr int kLanesAcross = kGatherWidth / N;
  const auto [width, height] = chain.extent.size;
  const u32 row = blockIdx.x / chain.extent.across;
  const auto left = static_cast<int>(blockIdx.x - row * chain.extent.across) * kGatherWidth;
  const auto top = static_cast<int>(row) * kGatherHeight;
  const int x = left + static_cast<int>(threadIdx.x % kLanesAcross) * N;
  const int end = x < width ? smaller(top + kGatherHeight, static_cast<int>(height)) : 0;
  chain.core.prepare(left, top);
  await_earlier_work();
  chain.prepare();
  auto totals = chain.measuring.start();
#pragma unroll 1
  for (int y = top + static_cast<int>(threadIdx.x / kLanesAcross); y < end; y += kFusedThreads / kLanesAcross) {
    const LanePlace place{x, y, smaller(static_cast<int>(width) - x, N)};
    chain.template after<N>(load_at<N>(chain, place), place, totals);
  }
  totals.template leave<kFusedThreads>();
}

}  // namespace opp::cuda
