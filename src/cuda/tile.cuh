#pragma once

// The stencil skeleton. A block copies a tile of the source and its margin to shared memory, a plane for each channel,
// with the border filled in and the window's corner at column 0. An operation works from those planes to planes of
// results, and so knows nothing of channels, alignment, anchors or borders. The block then interleaves and stores them.
//
// An operation has a Sample (the unsigned type of a plane's elements), a Keying for the way in and one for the way out,
// scratch_bytes(width, height, job) for one plane of a tile, prepare(job, tile) and compute(job, tile).

#include <optional>

#include "core/window_job.hpp"
#include "cuda/interleave.cuh"

namespace opp::cuda {

inline constexpr int kTileThreads = 256;

struct Tiling {
  /// Powers of two, from 32 and from 8 on.
  int width;
  int height;
  /// All channels, or one if they would not fit.
  int planes;
  // These count bytes.
  int pitch;
  int plane_bytes;
  int result_pitch;
  int result_plane_bytes;
  int results_start;
  int scratch_start;
  int scratch_plane_bytes;
  int shared_start;
  int bytes;
  u32 across;
  u32 blocks;
};

/// A block's tile.
struct Tile {
  template <class T>
  OPP_DEVICE T* row(int plane, int y) const {
    return reinterpret_cast<T*>(memory + plane * tiling.plane_bytes + y * tiling.pitch);
  }
  OPP_DEVICE u8* result_row(int plane, int y) const {
    return memory + tiling.results_start + plane * tiling.result_plane_bytes + y * tiling.result_pitch;
  }
  template <class T>
  OPP_DEVICE T* scratch(int plane) const {
    return reinterpret_cast<T*>(memory + tiling.scratch_start + plane * tiling.scratch_plane_bytes);
  }
  /// What the planes share, such as taps.
  template <class T>
  OPP_DEVICE T* shared() const {
    return reinterpret_cast<T*>(memory + tiling.shared_start);
  }

  /// Calls work(plane, i, j) for i under `across` and j under `down`. Neighbouring threads differ in i.
  template <class Work>
  OPP_DEVICE void for_each(int across, int down, const Work& work) const {
    // Dividing such small numbers by multiplying is exact.
    const float per_row = __frcp_rn(static_cast<float>(across));
    const int rows = down * tiling.planes;
#pragma unroll 1
    for (int item = static_cast<int>(threadIdx.x); item < across * rows; item += kTileThreads) {
      const auto row = static_cast<int>((static_cast<float>(item) + 0.5F) * per_row);
      const int plane = int{row >= down} + int{row >= 2 * down} + int{row >= 3 * down};
      work(plane, item - row * across, row - plane * down);
    }
  }

  const Tiling& tiling;
  u8* memory;
  /// Its place in dst, and the part of it that dst has.
  s64 x;
  s64 y;
  int width;
  int height;
  int first_channel;
};

template <class Sample, int C>
OPP_DEVICE void stage_tile(const WindowJob& job, const Tile& tile, const Keying& keying) {
  constexpr int kRun = kChunkBytes / sizeof(Sample);
  const int columns = tile.width + job.width - 1;
  const int rows = tile.height + job.height - 1;
  const s64 left = job.left + tile.x;
  const bool all_rows_inside = job.top + tile.y >= 0 && job.top + tile.y + rows <= job.src_size.height;
  const auto source_row = [&](int y) { return all_rows_inside ? job.top + tile.y + y : job.source_row(tile.y + y); };
  const auto plane_of = [&](int c) { return tile.tiling.planes == 1 ? (c == tile.first_channel ? 0 : -1) : c; };
  const auto* fill = reinterpret_cast<const Sample*>(job.fill.values);
  // The columns from `begin` to `end` lie in the source, and are copied in runs.
  const int begin = smaller(round_up(static_cast<int>(clamped<s64>(-left, 0, columns)), kRun), columns);
  const int end = static_cast<int>(clamped<s64>(job.src_size.width - left, begin, columns));
  const int whole_end = end < columns ? larger(end / kRun * kRun, begin) : end;
  const int runs = divide_up(whole_end - begin, kRun);
  const float per_row = __frcp_rn(static_cast<float>(runs));
#pragma unroll 1
  for (int item = static_cast<int>(threadIdx.x); item < runs * rows; item += kTileThreads) {
    const auto y = static_cast<int>((static_cast<float>(item) + 0.5F) * per_row);
    const int x = begin + (item - y * runs) * kRun;
    const s64 row = source_row(y);
    Array<Sample, kRun * C> pixels;
    if (row >= 0) {
      pixels = bits_as<decltype(pixels)>(load_run<C * kChunkBytes>(job.src.row(row) + (left + x) * (C * sizeof(Sample)),
                                                                   smaller(whole_end - x, kRun) * (C * sizeof(Sample)),
                                                                   job.src.end));
    } else {
#pragma unroll
      for (int i = 0; i < kRun * C; ++i) pixels[i] = fill[i % C];
    }
    const auto planes = split_run<sizeof(Sample), kChunkBytes, C>(bits_as<Words<C * kChunkBytes>>(pixels));
#pragma unroll
    for (int c = 0; c < C; ++c) {
      Words<kChunkBytes> words = planes[c];
      if (keying.changes()) {
        for (u32& word : words.values) word = keying.key<sizeof(Sample)>(word);
      }
      if (plane_of(c) >= 0) *reinterpret_cast<uint4*>(tile.row<Sample>(plane_of(c), y) + x) = get_chunk(words, 0);
    }
  }
  // The last threads take the other columns, because they had the fewest runs.
  const int others = columns - (whole_end - begin);
#pragma unroll 1
  for (int item = kTileThreads - 1 - static_cast<int>(threadIdx.x); item < others * rows; item += kTileThreads) {
    const int y = item / others;
    const int x = item % others + (item % others < begin ? 0 : whole_end - begin);
    const s64 row = source_row(y);
    const s64 column = job.source_column(tile.x + x);
    const auto* pixel = reinterpret_cast<const Sample*>(job.src.row(row)) + column * C;
#pragma unroll
    for (int c = 0; c < C; ++c) {
      if (plane_of(c) >= 0)
        tile.row<Sample>(plane_of(c), y)[x] = keying.key<sizeof(Sample)>(row < 0 || column < 0 ? fill[c] : pixel[c]);
    }
  }
}

template <class Bits, int C>
OPP_DEVICE void flush_tile(const WindowJob& job, const Tile& tile, const Keying& keying) {
  constexpr int kRun = kChunkBytes / sizeof(Bits);
  SinkRows corner = job.dst;
  corner.first = job.dst.row(tile.y) + tile.x * (job.channels * sizeof(Bits));
  const int shift = __ffs(tile.tiling.width / kRun) - 1;
#pragma unroll 1
  for (int item = static_cast<int>(threadIdx.x); item < tile.height << shift; item += kTileThreads) {
    const int y = item >> shift;
    const int x = (item - (y << shift)) * kRun;
    if (x >= tile.width) continue;
    Array<Words<kChunkBytes>, C> planes;
#pragma unroll
    for (int c = 0; c < C; ++c) {
      set_chunk(planes[c], 0, *reinterpret_cast<const uint4*>(tile.result_row(c, y) + x * sizeof(Bits)));
      if (keying.changes()) {
        for (u32& word : planes[c].values) word = keying.bits<sizeof(Bits)>(word);
      }
    }
    store_words<sizeof(Bits)>(corner, x * C, y, merge_run<sizeof(Bits), kChunkBytes, C>(planes), (tile.width - x) * C);
  }
}

/// For a block that has one of several channels.
template <class Bits>
OPP_DEVICE void flush_channel(const WindowJob& job, const Tile& tile, const Keying& keying) {
  if (job.dst.alpha_bytes != 0 && tile.first_channel == 3) return;
  tile.for_each(tile.width, tile.height, [&](int /*plane*/, int x, int y) {
    reinterpret_cast<Bits*>(job.dst.row(tile.y + y))[(tile.x + x) * job.channels + tile.first_channel] =
        keying.bits<sizeof(Bits)>(reinterpret_cast<const Bits*>(tile.result_row(0, y))[x]);
  });
}

template <class Visitor>
OPP_DEVICE void visit_channels(int channels, const Visitor& visitor) {
  if (channels == 1) return visitor(std::integral_constant<int, 1>{});
  if (channels == 3) return visitor(std::integral_constant<int, 3>{});
  channels == 4 ? visitor(std::integral_constant<int, 4>{}) : visitor(std::integral_constant<int, 2>{});
}

/// What most operations have, or do without.
template <class S>
struct TileOperation {
  using Sample = S;
  /// Whether results have the size of the samples.
  static constexpr bool kKeepsSize = false;
  static constexpr int kLeastBlocks = 4;

  int scratch_bytes(int /*width*/, int /*height*/, const WindowJob& /*job*/) const { return 0; }
  int shared_bytes(const WindowJob& /*job*/) const { return 0; }
  OPP_DEVICE void prepare(const WindowJob& /*job*/, const Tile& /*tile*/) const {}

  Keying in;
  Keying out;
};

template <class Operation>
__global__ void __launch_bounds__(kTileThreads, Operation::kLeastBlocks)
    tile_kernel(const __grid_constant__ WindowJob job, const __grid_constant__ Tiling tiling,
                const __grid_constant__ Operation operation, int result_size) {
  extern __shared__ uint4 tile_memory[];
  using Sample = typename Operation::Sample;
  const u32 row = blockIdx.x / tiling.across;
  const s64 x = s64{blockIdx.x - row * tiling.across} * tiling.width;
  const s64 y = s64{row} * tiling.height;
  const Tile tile{tiling,
                  reinterpret_cast<u8*>(tile_memory),
                  x,
                  y,
                  static_cast<int>(smaller<s64>(job.size.width - x, tiling.width)),
                  static_cast<int>(smaller<s64>(job.size.height - y, tiling.height)),
                  static_cast<int>(blockIdx.y)};
  await_earlier_work();
  visit_channels(job.channels, [&](auto channels) { stage_tile<Sample, channels.value>(job, tile, operation.in); });
  operation.prepare(job, tile);
  __syncthreads();
  operation.compute(job, tile);
  __syncthreads();
  const auto flush = [&]<class Bits>(Bits) {
    if (tiling.planes != job.channels) return flush_channel<Bits>(job, tile, operation.out);
    visit_channels(job.channels, [&](auto channels) { flush_tile<Bits, channels.value>(job, tile, operation.out); });
  };
  if constexpr (Operation::kKeepsSize) {
    flush(Sample{});
  } else {
    result_size == 1 ? flush(u8{}) : result_size == 2 ? flush(u16{}) : flush(u32{});
  }
}

/// The tile that copies the fewest pixels twice, among those that leave room for several blocks; or none if none fits.
template <class Operation>
std::optional<Tiling> choose_tiling(const WindowJob& job, const Operation& operation, bool may_split_channels = true) {
  constexpr int kRoomyBytes = 36 << 10;
  // A thread makes 32 results at a time, and a launch wants a few blocks for each multiprocessor.
  constexpr int kRoundOfResults = 32 * kTileThreads;
  constexpr double kEnoughBlocks = 400;
  const int shared = round_up(operation.shared_bytes(job), kChunkBytes);
  std::optional<Tiling> best;
  double least_cost = 0;
  for (int planes = job.channels; planes > 0 && !best; planes = planes > 1 && may_split_channels ? 1 : 0) {
    for (int width = 32; width <= 512 && (width == 32 || width < 2 * job.size.width); width *= 2) {
      for (int height = 8;
           width * height * planes <= 4 * kRoundOfResults && (height == 8 || height < 2 * job.size.height);
           height *= 2) {
        Tiling tiling{width, height, planes};
        tiling.pitch = round_up((width + job.width - 1) * int{sizeof(typename Operation::Sample)}, kChunkBytes);
        tiling.plane_bytes = tiling.pitch * (height + job.height - 1);
        tiling.result_pitch = width * size_of(job.dst_type) + kChunkBytes;
        tiling.result_plane_bytes = tiling.result_pitch * height;
        tiling.results_start = planes * tiling.plane_bytes;
        tiling.scratch_start = tiling.results_start + planes * tiling.result_plane_bytes;
        tiling.scratch_plane_bytes = operation.scratch_bytes(width, height, job);
        tiling.shared_start = tiling.scratch_start + planes * tiling.scratch_plane_bytes;
        tiling.bytes = tiling.shared_start + shared;
        if (tiling.bytes > kMostSharedBytes) break;
        const int results = width * height * planes;
        const double blocks = static_cast<double>(divide_up(job.size.width, width)) *
                              static_cast<double>(divide_up(job.size.height, height));
        const double copied = planes * (tiling.plane_bytes / double{sizeof(typename Operation::Sample)} + 16 * height);
        const double cost = larger(blocks, kEnoughBlocks) *
                            (copied + 2 * round_up(results, kRoundOfResults) + results / 4 + 1024) *
                            larger(1.0, std::sqrt(static_cast<double>(tiling.bytes) / kRoomyBytes)) *
                            (results > 3 * kRoundOfResults / 2 ? 1.2 : 1);
        if (best && cost >= least_cost) continue;
        best = tiling;
        least_cost = cost;
      }
    }
  }
  if (best) {
    best->across = grid_size(divide_up(job.size.width, best->width));
    best->blocks = grid_size(best->across * divide_up(job.size.height, best->height));
  }
  return best;
}

template <class Operation>
void launch_tiles(const WindowJob& job, const Tiling& tiling, const Operation& operation, Stream stream) {
  launch(tile_kernel<Operation>,
         {{tiling.blocks, static_cast<unsigned>(job.channels / tiling.planes)}, kTileThreads, tiling.bytes}, stream,
         job, tiling, operation, size_of(job.dst_type));
}

/// Does nothing, and returns false, if the window is too large for shared memory.
template <class Operation>
bool run_tiles(const WindowJob& job, const Operation& operation, Stream stream) {
  const std::optional<Tiling> tiling = choose_tiling(job, operation);
  if (tiling) launch_tiles(job, *tiling, operation, stream);
  return tiling.has_value();
}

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
