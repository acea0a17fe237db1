#pragma once

// The stencil skeleton for a chain. The stages before the filter run as the tile is copied to shared memory, and those
// after it as the results leave.

#include "ops/filter/dense.cuh"
#include "ops/filter/network.cuh"
#include "ops/filter/running.cuh"
#include "ops/filter/separable.cuh"
#include "pipeline/kernels/stages.cuh"
#include "pipeline/kernels/stencil_members.cuh"

namespace opp::cuda {

static_assert(kFusedStencilThreads == kTileThreads);

struct TilePlace : LanePlace {
  const Tile& tile;
};

template <class Operation, class In, class Out, int C, int kWidth, int kHeight, bool kCompares>
struct StencilCore : StencilMembers<Operation> {
  static constexpr bool kMayCompare = kCompares;

  /// Copies with constants in them, for which the compiler drops the code of other types and windows.
  OPP_DEVICE WindowJob known_job() const {
    WindowJob job = this->job;
    job.src_type = kTypeOf<In>;
    job.dst_type = kTypeOf<Out>;
    job.channels = C;
    job.width = kWidth;
    job.height = kHeight;
    return job;
  }

  OPP_DEVICE Tiling known_tiling() const {
    Tiling tiling = this->tiling;
    tiling.planes = C;
    return tiling;
  }

  template <int N>
  static OPP_DEVICE void put(const Tile& tile, int x, int y, const Run<In, C, N>& run) {
    const auto planes = split_run<sizeof(In), N * sizeof(In), C>(run.words());
#pragma unroll
    for (int c = 0; c < C; ++c) *reinterpret_cast<AlignedWords<N * sizeof(In)>*>(tile.row<In>(c, y) + x) = {planes[c]};
  }

  /// Whole runs of each row, from the tile's column `begin` on.
  template <class Chain>
  OPP_DEVICE void stage_runs(const Chain& chain, const Tile& tile, int begin, int runs) const {
    constexpr int N = Chain::kSourceRun;
    using Loaded = decltype(chain.template load_before<N, Access::chunks>(0, 0, N));
    constexpr int kBatch = clamped<int>(48 / sizeof(Loaded), 1, 3);
    const WindowJob& job = this->job;
    const int rows = tile.height + kHeight - 1;
    const s64 top = job.top + tile.y;
    const s64 left = job.left + tile.x + begin;
    const bool rows_are_inside = top >= 0 && top + rows <= job.src_size.height;
    // Whichever way the rows run, any but the outermost have another after them.
    const bool has_room = left + runs * N + 16 <= job.src_size.width ||
                          (top >= 2 && top + rows + 2 <= job.src_size.height && job.src_size.width >= 16);
    const SmallDivisor per_row(runs);
#pragma unroll 1
    for (int start = static_cast<int>(threadIdx.x); start < runs * rows; start += kBatch * kTileThreads) {
      Array<int, kBatch> xs;
      Array<int, kBatch> ys;
      Array<s64, kBatch> indices;
#pragma unroll
      for (int b = 0; b < kBatch; ++b) {
        const int item = smaller(start + b * kTileThreads, runs * rows - 1);
        ys[b] = item / per_row;
        xs[b] = (item - ys[b] * runs) * N;
        indices[b] = rows_are_inside ? top + ys[b] : outer_source_row(job, tile.y + ys[b]);
      }
      Array<Loaded, kBatch> loaded;
      const auto load = [&]<Access kAccess>() {
#pragma unroll
        for (int b = 0; b < kBatch; ++b)
          loaded[b] = chain.template load_before<N, kAccess>(left + xs[b], larger<s64>(indices[b], 0), N);
      };
      has_room ? load.template operator()<Access::chunks>() : load.template operator()<Access::careful>();
#pragma unroll
      for (int b = 0; b < kBatch; ++b) {
        if (start + b * kTileThreads >= runs * rows) break;
        put<N>(tile, begin + xs[b], ys[b],
               indices[b] < 0 ? repeated<C, N>(fill()) : chain.template before<N>(loaded[b]));
      }
    }
  }

  OPP_DEVICE Array<In, C> fill() const { return *reinterpret_cast<const Array<In, C>*>(this->job.fill.values); }

  template <class Chain>
  OPP_DEVICE void stage(const Chain& chain, const Tile& tile) const {
    const WindowJob& job = this->job;
    const TileColumns columns = columns_of<Chain::kSourceRun>(job, tile);
    stage_runs(chain, tile, columns.begin, (columns.end - columns.begin) / Chain::kSourceRun);
    columns.for_each_other(tile.height + kHeight - 1, [&](int x, int y) {
      const s64 row = outer_source_row(job, tile.y + y);
      const s64 column = outer_source_column(job, tile.x + x);
      const Array<In, C> pixel = row < 0 || column < 0 ? fill() : source_pixel(chain, column, row);
#pragma unroll
      for (int c = 0; c < C; ++c) tile.row<In>(c, y)[x] = pixel[c];
    });
  }

  template <int N, class Chain>
  OPP_DEVICE Run<Out, C, N> make(const Chain& /*chain*/, const TilePlace& place) const {
    constexpr int kBytes = N * sizeof(Out);
    const Tile& tile = place.tile;
    Array<Words<kBytes>, C> planes;
#pragma unroll
    for (int c = 0; c < C; ++c)
      planes[c] = load_aligned<kBytes>(tile.result_row(c, static_cast<int>(place.y - tile.y)) +
                                       static_cast<int>(place.x - tile.x) * sizeof(Out));
    return Run<Out, C, N>::of(merge_run<sizeof(Out), kBytes, C>(planes));
  }
};

template <class Chain>
OPP_DEVICE void run_stencil(const Chain& chain) {
  constexpr int N = Chain::kRun;
  const auto& core = chain.core;
  const WindowJob job = core.known_job();
  const Tiling tiling = core.known_tiling();
  Tile tile = own_tile(job, tiling);
  tile.may_compare = core.kMayCompare;
  await_earlier_work();
  chain.prepare();
  core.stage(chain, tile);
  compute_tile(job, tile, core.operation);
  auto totals = chain.measuring.start();
  const int runs = divide_up<u32>(tile.width, N);
  const SmallDivisor per_row(runs);
#pragma unroll 1
  for (int item = static_cast<int>(threadIdx.x); item < tile.height * runs; item += kTileThreads) {
    const int y = item / per_row;
    const int x = (item - y * runs) * N;
    const TilePlace place{{tile.x + x, tile.y + y, smaller(tile.width - x, N)}, tile};
    chain.template after<N>(load_at<N>(chain, place), place, totals);
  }
  totals.template leave<kTileThreads>();
}

}  // namespace opp::cuda
