#pragma once

// The end of a chain in a statistic. Each thread gets its runs in raster order.

#include "ops/statistics/totals.cuh"
#include "pipeline/kernels/stages.cuh"

namespace opp::cuda {

/// Stands for a second image, or a mask, that a statistic does not have.
struct Absent {};

/// The pass has only kParts, and measures kLanes channels from kFirst on.
template <class T, Term kTerm, u32 kParts, int kFirst, int kLanes>
struct Measuring : FusedMeasuring {
  using Own = TypedTotals<T, kTerm, kParts>;
  static constexpr int kChunk = kChunkBytes / sizeof(T);

  struct Totals {
    template <int C, int N, class Other, class Mask>
    OPP_DEVICE void add(const LanePlace& place, s64 width, const Run<T, C, N>& run, const Other& other,
                        const Mask& mask) {
      if (!place.is_active) return;
      constexpr u32 kAll = ~0U >> (32 - smaller(kChunk, N));
      const s64 index = place.y * width + place.x;
      u32 selected = ~0U >> (32 - place.count);
      if constexpr (std::is_same_v<Mask, Absent>) {
        if (place.count == N)
          return add_chunks(index, run, other, [](int /*first*/) { return std::integral_constant<u32, kAll>{}; });
      } else {
#pragma unroll
        for (int i = 0; i < N; ++i) selected &= mask.elements[i] == 0 ? ~(1U << i) : ~0U;
      }
      add_chunks(index, run, other, [&](int first) { return selected >> first & kAll; });
    }

    template <int C, int N, class Other, class SelectedFrom>
    OPP_DEVICE void add_chunks(s64 index, const Run<T, C, N>& run, const Other& other,
                               const SelectedFrom& selected_from) {
#pragma unroll
      for (int first = 0; first < N; first += kChunk) {
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
          Array<Array<T, kChunk>, 2> pair{};
#pragma unroll
          for (int i = 0; i < smaller(kChunk, N); ++i) {
            pair[0][i] = run.elements[(first + i) * C + kFirst + lane];
            if constexpr (!std::is_same_v<Other, Absent>) pair[1][i] = other.elements[(first + i) * C + kFirst + lane];
          }
          own[lane].add(bits_as<Array<Words<kChunkBytes>, 2>>(pair), selected_from(first), index + first, 1);
        }
      }
    }

    template <int kThreads>
    OPP_DEVICE void leave() const {
      leave_totals<kParts, kThreads / kWarp>(measuring.job, measuring.pass, [&](int part) {
        Total total = own[0].of_warp(part, 1);
#pragma unroll
        for (int lane = 1; lane < kLanes; ++lane) {
          const Total next = from_lane(own[lane].of_warp(part, 1), 0);
          if (lane_in_warp() == lane) total = next;
        }
        return total;
      });
    }

    const FusedMeasuring& measuring;
    Own own[4];
  };

  OPP_DEVICE Totals start() const {
    const auto own = [&](int lane) { return Own(pass, pass.ranges[lane]); };
    return {*this, {own(0), own(1), own(2), own(3)}};
  }
};

/// For a pointwise chain that ends in a statistic. Few blocks take all runs, because each leaves totals to be merged.
template <class Chain>
OPP_DEVICE void run_reduction(const Chain& chain) {
  constexpr int N = Chain::kRun;
  const auto [width, height] = chain.extent.size;
  const u64 across = divide_up<u64>(width, N);
  auto totals = chain.measuring.start();
  await_earlier_work();
  chain.prepare();
#pragma unroll 1
  for (u64 run = blockIdx.x * kFusedReduceThreads + threadIdx.x; run < across * height;
       run += chain.extent.blocks * kFusedReduceThreads) {
    const u64 y = height > 1 ? run / across : 0;
    const auto x = static_cast<s64>(run - y * across) * N;
    const LanePlace place{x, static_cast<s64>(y), static_cast<int>(smaller<s64>(width - x, N))};
    chain.template after<N>(load_at<N>(chain, place), place, totals);
  }
  totals.template leave<kFusedReduceThreads>();
}

}  // namespace opp::cuda
