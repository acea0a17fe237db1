#pragma once

#include "ops/color/demosaic.cuh"
#include "pipeline/kernels/map.cuh"

namespace opp::cuda {

/// The core that demosaics.
template <class T, int C, Demosaicing kMethod, int kFirstChannelX>
struct MosaicCore : MosaicSource<T, C, kMethod> {
  using Row = typename MosaicCore::Row;
  static constexpr int kRun = MosaicSource<T, C, kMethod>::kRun;

  template <class Chain>
  __device__ __noinline__ Row edge_row(const Chain& chain, s64 x, s64 row) const {
    const s64 room = this->job.src_size.width - this->job.left - x;
    Array<T, kRun + 4> samples;
#pragma unroll 1
    for (int i = 0; i < kRun + 4; ++i)
      samples[i] = source_pixel(chain, this->job.column(x + smaller<s64>(i - 2, room + 1)), row)[0];
    Array<T, kRun> run;
#pragma unroll
    for (int i = 0; i < kRun; ++i) run[i] = samples[i + 2];
    return {bits_as<Words<kChunkBytes>>(run), {samples[0], samples[1], samples[kRun + 2], samples[kRun + 3]}};
  }

  template <int N, class Chain>
  OPP_DEVICE Run<T, C, N> make(const Chain& chain, const LanePlace& place) const {
    const DemosaicJob& job = this->job;
    const s64 start = job.left + place.x;
    const s64 room = job.src_size.width - start;
    const s64 top = job.top + place.y - 2;
    Array<s64, 5> indices;
#pragma unroll
    for (int r = 0; r < 5; ++r) indices[r] = top + r;
    if (top < 0 || top + 4 >= job.src_size.height) {
#pragma unroll
      for (int r = 0; r < 5; ++r) indices[r] = this->mirrored_row(place.y + r - 2);
    }
    Array<Row, 5> rows;
    if (start != 1 && (room == N || room >= N + 2)) {
      Array<decltype(chain.template load_before<N, Access::aligned>(0, 0, N)), 5> runs;
      Array<decltype(chain.template load_before<2, Access::careful>(0, 0, 2)), 10> sides;
      // A run that starts or ends a row has its own mirror image for a side.
#pragma unroll
      for (int r = 0; r < 5; ++r) {
        sides[2 * r] = chain.template load_before<2, Access::careful>(start == 0 ? 1 : start - 2, indices[r], 2);
        sides[2 * r + 1] =
            chain.template load_before<2, Access::careful>(start + (room == N ? N - 3 : N), indices[r], 2);
      }
      if (chain.extent.is_aligned && job.left % N == 0) {
#pragma unroll
        for (int r = 0; r < 5; ++r) runs[r] = chain.template load_before<N, Access::aligned>(start, indices[r], N);
      } else {
#pragma unroll
        for (int r = 0; r < 5; ++r) runs[r] = chain.template load_before<N, Access::careful>(start, indices[r], N);
      }
#pragma unroll
      for (int r = 0; r < 5; ++r) {
        const auto left = chain.template before<2>(sides[2 * r]).elements;
        const auto right = chain.template before<2>(sides[2 * r + 1]).elements;
        rows[r] = {chain.template before<N>(runs[r]).words(),
                   {start == 0 ? left[1] : left[0], start == 0 ? left[0] : left[1], room == N ? right[1] : right[0],
                    room == N ? right[0] : right[1]}};
      }
    } else {
#pragma unroll
      for (int r = 0; r < 5; ++r) rows[r] = edge_row(chain, place.x, indices[r]);
    }
    // In a copy, the constant lets the compiler drop half of the code.
    MosaicSource<T, C, kMethod> known = *this;
    known.job.first_channel_x = kFirstChannelX;
    return bits_as<Run<T, C, N>>(known.pixels_of_rows(rows, place.y));
  }
};

}  // namespace opp::cuda
