#pragma once

// A fused kernel keeps each image as a run of pixels in registers. These are the ways in which runs come and go, and
// the kernel of a chain that is all pointwise, whose runs lie on the threads as those of any map.

#include "cuda/map.cuh"
#include "pipeline/kernels/arguments.hpp"

namespace opp::cuda {

template <class T, int C, int N>
struct Run {
  using Element = T;
  static constexpr int kChannels = C;
  static constexpr int kBytes = N * C * sizeof(T);

  template <int M>
  static OPP_DEVICE Run of(const Array<u32, M>& words) {
    return bits_as<Run>(words);
  }
  OPP_DEVICE Words<kBytes> words() const { return bits_as<Words<kBytes>>(elements); }

  OPP_DEVICE Array<T, C> pixel(int i) const {
    Array<T, C> result;
#pragma unroll
    for (int c = 0; c < C; ++c) result[c] = elements[i * C + c];
    return result;
  }

  OPP_DEVICE void set_pixel(int i, const Array<T, C>& pixel) {
#pragma unroll
    for (int c = 0; c < C; ++c) elements[i * C + c] = pixel[c];
  }

  Array<T, sizeof(Words<kBytes>) / sizeof(T)> elements;
};

/// What a skeleton knows of a run that it loads. All but the last have no branch, so that many loads are in flight.
enum class Access {
  aligned,  ///< It is whole, it starts at a multiple of its length, and FusedExtent::is_aligned holds.
  words,    ///< It is whole, and 3 more pixels follow it.
  careful,  ///< Only its first `count` pixels exist.
};

template <class T, int C>
struct ImageInput : FusedImage {
  template <int N, Access kAccess>
  OPP_DEVICE Run<T, C, N> load(s64 x, s64 y, int count) const {
    using Result = Run<T, C, N>;
    constexpr int kBytes = Result::kBytes;
    const u8* from = rows.row(y) + x * (C * sizeof(T));
    if constexpr (kAccess == Access::aligned && kBytes % 4 == 0) {
      return Result::of(load_aligned<kBytes>(from));
    } else if constexpr (kAccess == Access::words) {
      return Result::of(load_window<kBytes, sizeof(T), true>(from));
    } else if constexpr (kBytes % kChunkBytes == 0) {
      return Result::of(load_run<kBytes>(from, count * C * sizeof(T), rows.end()));
    } else {
      if (N >= 4 && count == N && can_load_words(from + kBytes, rows.end())) return load<N, Access::words>(x, y, N);
      Result run{};
#pragma unroll
      for (int i = 0; i < N * C; ++i)
        run.elements[i] = reinterpret_cast<const T*>(from)[smaller(i / C, count - 1) * C + i % C];
      return run;
    }
  }

  /// Sends for the start of a run.
  OPP_DEVICE void prefetch_run(s64 x, s64 y) const { prefetch(rows.row(y) + x * (C * sizeof(T))); }
};

/// A constant in memory, which each image of a stack may have for itself.
template <class T, int kCount>
struct StoredNumbers : FusedImage {
  OPP_DEVICE Array<T, kCount> load() const { return *reinterpret_cast<const Array<T, kCount>*>(rows.row(0)); }
};

template <class T, int C>
struct TextureInput : FusedImage {
  template <int N, Access kAccess>
  OPP_DEVICE Run<T, C, N> load(s64 x, s64 y, int /*count*/) const {
    return Run<T, C, N>::of(fetch_window<T, C, N>(texels, static_cast<int>(x), static_cast<int>(y)));
  }
};

/// A plane of chroma, at the resolution of luma.
template <int kShiftX, int kShiftY, int N, Access kAccess, template <class, int> class Input, class T, int C>
OPP_DEVICE Run<T, C, N> load_subsampled(const Input<T, C>& plane, s64 x, s64 y, int count) {
  Run<T, C, N> run{};
  if constexpr (kAccess == Access::aligned && N % (1 << kShiftX) == 0) {
    constexpr int kSamples = N >> kShiftX;
    const auto samples = plane.template load<kSamples, kAccess>(x >> kShiftX, y >> kShiftY, kSamples);
#pragma unroll
    for (int i = 0; i < N; ++i) run.set_pixel(i, samples.pixel(i >> kShiftX));
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i)
      run.set_pixel(
          i, plane.template load<1, Access::careful>((x + smaller(i, count - 1)) >> kShiftX, y >> kShiftY, 1).pixel(0));
  }
  return run;
}

/// A constant for each of C channels, or one for all.
template <int C, int N, class T, int M>
OPP_DEVICE Run<T, C, N> repeated(const Array<T, M>& constant) {
  Run<T, C, N> run{};
#pragma unroll
  for (int i = 0; i < N * C; ++i) run.elements[i] = constant[smaller(i % C, M - 1)];
  return run;
}

struct ImageOutput : FusedImage {
  OPP_DEVICE SinkRows sink() const {
    SinkRows sink;
    sink.first = const_cast<u8*>(rows.first.get());
    sink.step = rows.step;
    return sink;
  }
};

struct SurfaceOutput : FusedImage {};

/// A thread's run of a chain's results, which has at least one pixel.
struct LanePlace {
  template <class T, int C, int N>
  OPP_DEVICE void store(const ImageOutput& output, const Run<T, C, N>& run) const {
    SinkRows rows = output.sink();
    rows.first = rows.row(y) + x * (C * sizeof(T));
    if (is_active) store_words<sizeof(T)>(rows, 0, 0, run.words(), count * C);
  }

  template <class T, int C, int N>
  OPP_DEVICE void store(const SurfaceOutput& output, const Run<T, C, N>& run) const {
    if (is_active)
      write_texels<C * sizeof(T)>(output.texels, static_cast<int>(x), static_cast<int>(y), run.words(), count);
  }

  s64 x;
  s64 y;
  int count;
  /// A thread with no run of its own may go through another's.
  bool is_active = true;
};

/// The same where a warp's runs follow one another, and are stored together.
struct WarpPlace : LanePlace {
  using LanePlace::store;

  template <class T, int C, int N>
  OPP_DEVICE void store(const ImageOutput& output, const Run<T, C, N>& run) const {
    constexpr int kBytes = Run<T, C, N>::kBytes;
    if constexpr (kBytes % kChunkBytes == 0) {
      store_segments<kBytes>(output.sink().row(y), x * (C * sizeof(T)), to_segment_end * C * sizeof(T), 0, run.words(),
                             stage);
    } else {
      LanePlace::store(output, run);
    }
  }

  /// The pixels from x to the end of the warp's segment of the row, or 0 for a lane that is not active.
  int to_segment_end;
  uint4* stage;
};

/// The inputs of the stages after a chain's core, for a run that starts at a multiple of its length.
template <int N, class Chain>
OPP_DEVICE auto load_at(const Chain& chain, const LanePlace& place) {
  if (chain.extent.is_aligned && place.count == N)
    return chain.template load_after<N, Access::aligned>(place.x, place.y, N);
  return chain.template load_after<N, Access::careful>(place.x, place.y, place.count);
}

/// One pixel of the image that a chain's core reads.
template <class Chain>
__device__ __noinline__ auto source_pixel(const Chain& chain, s64 x, s64 y) {
  return chain.template before<1>(chain.template load_before<1, Access::careful>(x, y, 1)).pixel(0);
}

/// What a chain that ends in no statistic keeps.
struct NoTotals {
  OPP_DEVICE NoTotals start() const { return {}; }
  template <int kThreads>
  OPP_DEVICE void leave() const {}
};

template <class Chain>
OPP_DEVICE void run_map(const Chain& chain) {
  constexpr int N = Chain::kRun;
  __shared__ uint4 stages[kFusedThreads / kWarp][stage_chunks(N * Chain::kWidestResult)];
  const auto [column, y, runs] = chain.grid.own_run();
  const bool is_active = runs > 0;
  const s64 x = is_active ? column * N : 0;
  const auto to_end = static_cast<int>(smaller<s64>(chain.extent.size.width - x, larger(runs, 1) * N));
  const WarpPlace place{
      {x, is_active ? y : 0, smaller(to_end, N), is_active}, is_active ? to_end : 0, stages[threadIdx.x / kWarp]};
  await_earlier_work();
  const auto loaded = load_at<N>(chain, place);
  chain.prepare();
  NoTotals totals;
  chain.template after<N>(loaded, place, totals);
}

}  // namespace opp::cuda
