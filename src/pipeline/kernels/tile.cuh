#pragma once

// A chain around one filter that does not fit a band. The stages before the filter are the source of the tile
// skeleton, and those after it are its sink.

#include "ops/filter/dense.cuh"
#include "ops/filter/network.cuh"
#include "ops/filter/running.cuh"
#include "ops/filter/separable.cuh"
#include "pipeline/kernels/filter_members.cuh"
#include "pipeline/kernels/stages.cuh"

namespace opp::cuda {

static_assert(kFusedTileThreads == kTileThreads);

/// A run whose core has been computed.
template <class CoreRun>
struct TilePlace : LanePlace {
  CoreRun result;
};

/// The stages before a chain's core, as a source of stage_runs().
template <class Chain, class S, int C>
struct ComputedRuns {
  using Sample = S;
  static constexpr int kChannels = C;
  static constexpr int kRun = Chain::kSourceRun;
  static constexpr int kBatch = 1;

  struct Fetched {
    OPP_DEVICE bool is_fill() const { return row < 0; }

    typename Chain::template Before<kRun> loaded;
    s64 row;
  };

  OPP_DEVICE void fetch(const WindowJob& /*job*/, int run, s64 row, Fetched& fetched) const {
    fetched = {chain.template load_before<kRun, Access::careful>(left + run * kRun, larger<s64>(row, 0), kRun), row};
  }

  OPP_DEVICE auto words(const Fetched& fetched) const { return chain.template before<kRun>(fetched.loaded).words(); }

  const Chain& chain;
  s64 left;
};

template <class Operation, class In, class Out, int C, int kWidth, int kHeight, bool kCompares>
struct TileCore : TileMembers<Operation> {
  using Sample = typename Operation::Sample;

  template <class Chain>
  OPP_DEVICE void stage(const Chain& chain, WindowJob job, const Tile& tile) const {
    if constexpr (requires { chain.source_rows(); }) {
      job.src = chain.source_rows();
      stage_tile<Sample>(job, tile);
    } else {
      const TileColumns columns = columns_of<Chain::kSourceRun>(job, tile);
      stage_runs(job, tile, ComputedRuns<Chain, Sample, C>{chain, job.left + tile.x + columns.begin}, columns);
      columns.for_each_other(tile.height + kHeight - 1, [&](int x, int y) {
        const s64 row = outer_source_row(job, tile.y + y);
        const s64 column = outer_source_column(job, tile.x + x);
        const auto pixel = row < 0 || column < 0 ? *reinterpret_cast<const Array<In, C>*>(job.fill.values)
                                                 : source_pixel(chain, column, row);
#pragma unroll
        for (int c = 0; c < C; ++c) tile.row<In>(c, y)[x] = pixel[c];
      });
    }
  }

  template <int N, class Chain>
  OPP_DEVICE Run<Out, C, N> make(const Chain& /*chain*/, const TilePlace<Run<Out, C, N>>& place) const {
    return place.result;
  }

  template <class Chain>
  OPP_DEVICE void run(const Chain& chain) const {
    constexpr int N = Chain::kRun;
    // With constants in these copies, the compiler drops the code of other types and windows.
    WindowJob job = this->job;
    job.src_type = kTypeOf<In>;
    job.dst_type = kTypeOf<Out>;
    job.width = kWidth;
    job.height = kHeight;
    Tiling tiling = this->tiling;
    job.channels = tiling.planes = C;
    Tile tile = tile_at(job, tiling, blockIdx.x, tiling.across, 0);
    tile.may_compare = kCompares;
    await_earlier_work();
    chain.prepare();
    stage(chain, job, tile);
    compute_tile(job, tile, this->operation);
    auto totals = chain.measuring.start();
    for_each_result<sizeof(Out), C, N>(tile, [&](int x, int y, const auto& words) {
      const TilePlace<Run<Out, C, N>> place{{tile.x + x, tile.y + y, smaller(tile.width - x, N)},
                                            Run<Out, C, N>::of(words)};
      chain.template after<N>(load_at<N>(chain, place), place, totals);
    });
    totals.template leave<kTileThreads>();
  }
};

template <class Chain>
OPP_DEVICE void run_tile(const Chain& chain) {
  chain.core.run(chain);
}

}  // namespace opp::cuda
