#pragma once

// The pointwise skeleton: sink(x, y) = functor(source(x, y)...).
//
// A thread handles a run of consecutive units (elements or pixels). Runs are numbered row after row, so a warp has a
// segment of one row, or of each of several narrow ones. Sources and sinks deal with alignment and with the ends of
// rows, each for itself, so no operand's alignment slows another down.
//
// A source has a Unit, kRun (the fewest units that it loads at once; the largest is a multiple of the rest), and
//     template <int N> Array<Unit, N> load(s64 x, s64 y, int count)      where only the first count >= 1 matter.
// One that repeats every few units has a period(), and each x is then a whole number of runs after a multiple of that.
// A sink has a Unit, kRun, kStagedBytes (the shared memory that it needs for each unit), and
//     AlignedRuns grid(Size, int run_units, int period)
//     template <int N> void store(const AlignedRun&, Array<Unit, N>, uint4* stage)       which all lanes of a warp
//     call.
// A functor may have on_words(functor, word...), which does the same for all the elements of a word at once.
//
// The sources and the sink may differ between the images of a list. The functor is one for all of them.

#include <algorithm>

#include "core/element.hpp"
#include "cuda/aligned_runs.cuh"
#include "cuda/map_launch.cuh"
#include "cuda/texels.cuh"

namespace opp::cuda {

/// The fewest units of this size that fill whole chunks.
OPP_HD constexpr int run_length(int unit_bytes) { return kChunkBytes / smaller(unit_bytes & -unit_bytes, kChunkBytes); }

/// More than one run at once spreads the cost of realigning, which for small units is more than the memory's.
template <class U, int kRuns = 1>
struct PackedSource {
  using Unit = U;
  static constexpr int kRun = kRuns * run_length(sizeof(U));

  template <int N>
  OPP_DEVICE Array<U, N> load(s64 x, s64 y, int count) const {
    return bits_as<Array<U, N>>(load_run<N * sizeof(U)>(rows.row(y) + x * sizeof(U), count * sizeof(U), rows.end()));
  }

  SourceRows rows;
};

template <class U>
struct PackedSink {
  using Unit = U;
  static constexpr int kRun = run_length(sizeof(U));
  static constexpr int kStagedBytes = sizeof(U);

  AlignedRuns grid(Size size, int run_units, int period) const { return {size, run_units, rows, sizeof(U), period}; }

  template <int N>
  OPP_DEVICE void store(const AlignedRun& run, const Array<U, N>& units, uint4* stage) const {
    store_run<sizeof(U)>(rows.row(run.y), run, rows.alpha_bytes, bits_as<Words<N * sizeof(U)>>(units), stage);
  }

  SinkRows rows;
};

template <class T, int kChannels>
struct PlanarSource {
  using Unit = Array<T, kChannels>;
  static constexpr int kRun = PackedSource<T>::kRun;

  template <int N>
  OPP_DEVICE Array<Unit, N> load(s64 x, s64 y, int count) const {
    Array<Unit, N> pixels;
#pragma unroll
    for (int c = 0; c < kChannels; ++c) {
      const auto plane = planes[c].template load<N>(x, y, count);
#pragma unroll
      for (int i = 0; i < N; ++i) pixels[i][c] = plane[i];
    }
    return pixels;
  }

  PackedSource<T> planes[kChannels];
};

template <class T, int kChannels>
struct PlanarSink {
  using Unit = Array<T, kChannels>;
  static constexpr int kRun = PackedSink<T>::kRun;
  static constexpr int kStagedBytes = sizeof(T);

  AlignedRuns grid(Size size, int run_units, int period) const { return planes[0].grid(size, run_units, period); }

  template <int N>
  OPP_DEVICE void store(const AlignedRun& run, const Array<Unit, N>& pixels, uint4* stage) const {
#pragma unroll
    for (int c = 0; c < kChannels; ++c) {
      Array<T, N> plane;
#pragma unroll
      for (int i = 0; i < N; ++i) plane[i] = pixels[i][c];
      store_run<sizeof(T)>(planes[c].rows.row(run.y), run, 0, bits_as<Words<N * sizeof(T)>>(plane), stage);
    }
  }

  PackedSink<T> planes[kChannels];
};

template <class T, int kChannels>
struct TextureSource {
  using Unit = Array<T, kChannels>;
  static constexpr int kRun = run_length(sizeof(Unit));

  /// Past the end of the row, the texture's own addressing keeps the fetches safe.
  template <int N>
  OPP_DEVICE Array<Unit, N> load(s64 x, s64 y, int /*count*/) const {
    return bits_as<Array<Unit, N>>(fetch_window<T, kChannels, N>(texels, static_cast<int>(x), static_cast<int>(y)));
  }

  Texels texels;
};

template <class U>
struct SurfaceSink {
  using Unit = U;
  static constexpr int kRun = run_length(sizeof(U));
  static constexpr int kStagedBytes = sizeof(U);

  AlignedRuns grid(Size size, int run_units, int period) const { return {size, run_units, {}, sizeof(U), period}; }

  /// The pixels change lanes on the way, so that each instruction writes neighbours.
  template <int N>
  OPP_DEVICE void store(const AlignedRun& run, const Array<U, N>& pixels, uint4* stage) const {
    const int lane = static_cast<int>(threadIdx.x % kWarp);
    reinterpret_cast<AlignedWords<N * sizeof(U)>*>(stage)[lane] = {bits_as<Words<N * sizeof(U)>>(pixels)};
    __syncwarp();
    for (int i = lane; i < kWarp * N; i += kWarp) {
      const auto words = load_window<sizeof(U), sizeof(U), false>(reinterpret_cast<const u8*>(stage) + i * sizeof(U));
      const int left = __shfl_sync(kAllLanes, static_cast<int>(run.x), i / N);
      const int row = __shfl_sync(kAllLanes, static_cast<int>(run.y), i / N);
      if (i % N < __shfl_sync(kAllLanes, run.count, i / N)) write_texel<sizeof(U)>(texels, left + i % N, row, words, 0);
    }
    __syncwarp();
  }

  Texels texels;
};

struct Identity {
  template <class U>
  OPP_DEVICE U operator()(const U& unit) const {
    return unit;
  }
};

inline constexpr int kMapWarps = 8;

/// Where a thread's run starts, and the units from there to the end of its warp's segment of that row.
struct ThreadRun {
  s64 x;
  s64 y;
  int count;
};

/// An image as runs of N units.
template <int N>
class RunGrid {
 public:
  explicit RunGrid(Size size) : size_(size), across_(divide_up(size.width, N)) {
    // Up to an eighth of the lanes idle so that warps start on the sectors and cache lines that rows start on.
    s64 multiple = kWarp;
    while (multiple > 1 && 8 * multiple > across_) multiple /= 2;
    across_ = round_up(across_, multiple);
    reciprocal_ = kHighest<u64> / across_;
  }

  s64 warps() const { return divide_up(across_ * size_.height, kWarp); }

  OPP_DEVICE ThreadRun own_run() const {
    u64 column = u64{blockIdx.x} * blockDim.x + threadIdx.x;
    u64 row = 0;
    if (size_.height > 1) {
      // The quotient is exact or one too small.
      row = __umul64hi(column, reciprocal_);
      column -= row * across_;
      if (column >= static_cast<u64>(across_)) {
        column -= across_;
        ++row;
      }
    }
    const auto x = static_cast<s64>(column * N);
    const auto y = static_cast<s64>(row);
    const int in_warp = (kWarp - static_cast<int>(threadIdx.x % kWarp)) * N;
    return {x, y, y < size_.height ? static_cast<int>(clamped<s64>(size_.width - x, 0, in_warp)) : 0};
  }

 private:
  Size size_;
  s64 across_;
  u64 reciprocal_;
};

/// A tuple of sources, because a parameter pack cannot be __grid_constant__.
template <class... Sources>
struct SourceList {
  template <int N, class Unit, class Functor, class... Runs>
  OPP_DEVICE Array<Unit, N> apply(const Functor& functor, s64 /*x*/, s64 /*y*/, int /*count*/,
                                  const Runs&... runs) const {
    if constexpr (requires { on_words(functor, bits_as<Words<sizeof(runs)>>(runs)[0]...); }) {
      Words<N * sizeof(Unit)> words;
#pragma unroll
      for (int i = 0; i < N * int{sizeof(Unit)} / 4; ++i)
        words[i] = on_words(functor, bits_as<Words<sizeof(runs)>>(runs)[i]...);
      return bits_as<Array<Unit, N>>(words);
    } else {
      Array<Unit, N> results;
#pragma unroll
      for (int i = 0; i < N; ++i) results[i] = functor(runs[i]...);
      return results;
    }
  }
};

template <class First, class... Rest>
struct SourceList<First, Rest...> {
  explicit SourceList(const First& first, const Rest&... rest) : first(first), rest(rest...) {}

  /// Loads a run from each source, and gives the functor's results.
  template <int N, class Unit, class Functor, class... Runs>
  OPP_DEVICE Array<Unit, N> apply(const Functor& functor, s64 x, s64 y, int count, const Runs&... runs) const {
    return rest.template apply<N, Unit>(functor, x, y, count, runs..., first.template load<N>(x, y, count));
  }

  First first;
  SourceList<Rest...> rest;
};

template <class Sink, class Sources>
struct MapItem {
  AlignedRuns grid;
  Sink sink;
  Sources sources;
};

template <int N, class Functor, class Sink, class... Sources>
__global__ void __launch_bounds__(kMapWarps* kWarp)
    map_kernel(const __grid_constant__ PerItem<MapItem<Sink, SourceList<Sources...>>> item,
               const __grid_constant__ Functor functor) {
  extern __shared__ uint4 map_stages[];
  // Each part of the item is fetched where it is needed, so that it takes no registers before.
  const AlignedRun run = item.own().grid.template own_run<N>();
  await_earlier_work();
  // As an array of small units, each would take a register across the branch.
  using Unit = typename Sink::Unit;
  Words<N * sizeof(Unit)> results;
  if (run.count > 0) {
    results =
        bits_as<decltype(results)>(own_item<(kIsReadInPlace<Sources> || ...)>(item).sources.template apply<N, Unit>(
            functor, run.x, run.y, run.own_count<N>()));
  }
  own_item<kIsReadInPlace<Sink>>(item).sink.store(
      run, bits_as<Array<Unit, N>>(results), map_stages + threadIdx.x / kWarp * stage_chunks(N * Sink::kStagedBytes));
}

template <class Source>
int period_of(const Source& source) {
  if constexpr (requires { source.period(); }) {
    return source.period();
  } else {
    return 1;
  }
}

/// `size` counts units.
template <class Functor, class Sink, class... Sources>
void map(Size size, Stream stream, const Functor& functor, const Sink& sink, const Sources&... sources) {
  constexpr int N = std::max({Sink::kRun, Sources::kRun...});
  const MapItem<Sink, SourceList<Sources...>> item{sink.grid(size, N, std::max({period_of(sources)...})), sink,
                                                   SourceList<Sources...>(sources...)};
  const int stage_bytes = stage_chunks(N * Sink::kStagedBytes) * kChunkBytes;
  launch(map_kernel<N, Functor, Sink, Sources...>, shape_for_warps(item.grid.warps(), kMapWarps, stream, stage_bytes),
         stream, item, functor);
}

}  // namespace opp::cuda
