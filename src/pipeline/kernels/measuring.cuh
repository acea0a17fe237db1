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

  struct Totals {
    template <int C, int N, class Other, class Mask>
    OPP_DEVICE void add(const LanePlace& place, s64 width, const Run<T, C, N>& run, const Other& other,
                        const Mask& mask) {
      constexpr int kChunk = kChunkBytes / sizeof(T);
      constexpr int kCount = smaller(kChunk, N);
#pragma unroll
      for (int first = 0; first < N; first += kChunk) {
        u32 selected = (1U << clamped(place.count - first, 0, kCount)) - 1;
        if constexpr (!std::is_same_v<Mask, Absent>) {
#pragma unroll
          for (int i = 0; i < kCount; ++i) selected &= mask.elements[first + i] == 0 ? ~(1U << i) : ~0U;
        }
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
          Array<Array<T, kChunk>, 2> pair{};
#pragma unroll
          for (int i = 0; i < kCount; ++i) {
            pair[0][i] = run.elements[(first + i) * C + kFirst + lane];
            if constexpr (!std::is_same_v<Other, Absent>) pair[1][i] = other.elements[(first + i) * C + kFirst + lane];
          }
          const auto words = bits_as<Array<Words<kChunkBytes>, 2>>(pair);
          const s64 index = place.y * width + place.x + first;
          constexpr std::integral_constant<u32, (1U << kCount) - 1> kAll;
          selected == kAll.value ? own[lane].add(words, kAll, index, 1) : own[lane].add(words, selected, index, 1);
        }
      }
    }

    template <int kThreads>
    OPP_DEVICE void leave() const {
      leave_totals<kParts, kThreads / kWarp>(measuring.job, measuring.pass, measuring.totals, [&](int part) {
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
    const auto own = [&](int lane) { return Own(pass, job.low[lane], job.high[lane]); };
    return {*this, {own(0), own(1), own(2), own(3)}};
  }
};

}  // namespace opp::cuda
