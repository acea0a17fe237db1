#pragma once

// Resampling with up to 6 taps, in one launch and with no table in memory. A block computes the weights of its tile,
// filters the source rows that the tile needs into shared memory with a thread for each column, and then filters those
// vertically with a thread for each run of output bytes.

#include <bit>

#include "cuda/joined_store.cuh"
#include "cuda/planned_items.hpp"
#include "ops/geometry/resample/passes.cuh"

namespace opp::cuda {

inline constexpr int kTileThreads = 256;
inline constexpr int kMaxTileHeight = 160;
/// Measured on an H100. Tall tiles repeat fewer source rows, which long filters need most; short tiles end more evenly.
constexpr int tile_shared_bytes(int taps) { return (taps <= 2 ? 15 : taps == 4 ? 18 : 30) << 10; }
inline constexpr int kMaxTileTaps = 6;

/// A row of a tile is a whole number of runs.
inline constexpr int kLeastTileWidth = 16;

template <class Weight, int K>
struct alignas(sizeof(Weight) * K <= 4 ? 8 : 16) TileTaps {
  Array<Weight, K> weights;
  int start;
};

struct TileShape {
  /// A tile has 2^width_shift columns.
  int width_shift;
  int height;
  int tiles_across;
  /// Shared memory has a slot for each source row that a tile needs: first the row's middle values, for all slots, and
  /// then where the rows are.
  int most_slots;
  /// Whether the windows of successive rows leave gaps. Shared memory then holds each row's window, and not one range.
  bool is_sparse;
};

/// A thread runs only some hundreds of instructions, so the host settles all that it can.
struct TiledJob {
  PixelSource source;
  PixelSink sink;
  Array<Axis, 2> axes;
  TileShape tile;
  /// 2^63 / tile.tiles_across and 2^16 / the runs in a row of a tile, rounded up, to divide by multiplying.
  u64 per_tiles_across;
  u32 per_runs;
  /// Whether the source is in memory and ends with a whole word, so that all windows can be loaded in words.
  bool loads_words;
  /// Whether whole runs can be stored as they are.
  bool stores_runs;
};

template <class Arithmetic, int K>
OPP_DEVICE void compute_tile_taps(const Axis& axis, int i, TileTaps<typename Arithmetic::Weight, K>& taps) {
  if constexpr (K == 1) {
    taps.start = nearest_pixel(axis, i);
  } else if constexpr (K == 4) {
    taps.start = compute_taps_favoring<typename Arithmetic::Weighting, Filter::cubic, Filter::lagrange>(
        axis, i, K, taps.weights.values);
  } else {
    constexpr Filter kFilter = K == 2 ? Filter::linear : Filter::lanczos3;
    taps.start = compute_taps_favoring<typename Arithmetic::Weighting, kFilter>(axis, i, K, taps.weights.values);
  }
}

template <class Arithmetic, int C, int K>
struct TileLimits {
  static constexpr int kPixelBytes = C * sizeof(typename Arithmetic::Middle);
  /// The widest tile whose rows of middle values take up to 512 bytes. Narrow images get narrower ones.
  static constexpr int kWidth = larger<int>(std::bit_floor(smaller<u32>(512 / kPixelBytes, kTileThreads)), kWarp);
  /// The threads of a column take its slots in turn, kBatch at a time so that their loads are in flight together.
  static constexpr int kWindowBytes = K * C * sizeof(typename Arithmetic::Element);
  static constexpr int kBatch = smaller(kWindowBytes <= 16   ? 4
                                        : kWindowBytes <= 48 ? 2
                                                             : 1,
                                        16 * kWidth / kTileThreads);
  /// The blocks that share a multiprocessor. With one fewer, a short filter takes up to a third longer.
  static constexpr bool kIsLight = K * C <= 18 && kWindowBytes <= (K < 6 ? 32 : 6 * C);
  static constexpr int kBlocks = K == 1 && kWindowBytes <= 4 ? 8 : kIsLight ? 6 : C < 4 ? 5 : 4;
};

/// What is added to the middle values of bytes under a long filter, so that none is negative. A word of two is then the
/// first plus 2^16 times the second, and the vertical pass multiplies it whole instead of unpacking the first.
template <class Arithmetic, int K>
inline constexpr u32 kMiddleBias = std::is_same_v<Arithmetic, FixedArithmetic> && K > 2 ? 1 << 15 : 0;

/// The vertical pass of one run, whose middle values lie `stride` runs apart from row to row.
template <class Arithmetic, int K>
OPP_DEVICE auto filter_run(const Array<typename Arithmetic::Weight, K>& weights, const DownRun<Arithmetic>* runs,
                           int stride) {
  Array<typename Arithmetic::Sum, kDownRun<Arithmetic>> sums{};
  if constexpr (kMiddleBias<Arithmetic, K> == 0) {
#pragma unroll
    for (int k = 0; k < K; ++k) add_down<Arithmetic>(sums, weights[k], runs[k * stride]);
  } else {
    u32 start = 0;
    Words<kChunkBytes> pairs[K];
#pragma unroll
    for (int k = 0; k < K; ++k) {
      start -= weights[k] * kMiddleBias<Arithmetic, K>;
      pairs[k] = load_aligned<kChunkBytes>(runs + k * stride);
    }
#pragma unroll
    for (int i = 0; i < kDownRun<Arithmetic> / 2; ++i) {
      u32 both = start + (start << 16);
      u32 second = start;
#pragma unroll
      for (int k = 0; k < K; ++k) {
        both += weights[k] * pairs[k][i];
        second += weights[k] * (pairs[k][i] >> 16);
      }
      sums[2 * i] = static_cast<s32>(both - (second << 16));
      sums[2 * i + 1] = static_cast<s32>(second);
    }
  }
  return to_elements<Arithmetic>(sums);
}

/// The horizontal pass of one thread's column.
template <class Arithmetic, int C, bool kWords, int K>
OPP_DEVICE void filter_column(const PixelSource& source, const TileTaps<typename Arithmetic::Weight, K>& taps,
                              int width_shift, int slots, const s64* rows, typename Arithmetic::Middle* middle) {
  using T = typename Arithmetic::Element;
  constexpr int kBatch = kWords ? TileLimits<Arithmetic, C, K>::kBatch : 1;
  const int groups = kTileThreads >> width_shift;
  middle += threadIdx.x * C;
#pragma unroll 1
  for (int first = threadIdx.x >> width_shift; first < slots; first += kBatch * groups) {
    Words<K * C * sizeof(T)> pixels[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) pixels[i] = source.load<T, C, K, kWords>(taps.start, rows[first + i * groups]);
#pragma unroll
    for (int i = 0; i < kBatch; ++i, middle += kTileThreads * C) {
      auto sums = start_across<Arithmetic, C>();
      if constexpr (kMiddleBias<Arithmetic, K> != 0) {
#pragma unroll
        for (s32& sum : sums.values) sum += kMiddleBias<Arithmetic, K> << Arithmetic::kMiddleShift;
      }
      add_across<Arithmetic>(sums, taps.weights, pixels[i]);
      store_middle<Arithmetic>(middle, sums);
    }
  }
}

template <class Arithmetic, int C, int K>
OPP_DEVICE void resample_tile(const TiledJob& job) {
  using T = typename Arithmetic::Element;
  using Taps = TileTaps<typename Arithmetic::Weight, K>;
  constexpr int kRun = kDownRun<Arithmetic>;
  __shared__ Taps taps[TileLimits<Arithmetic, C, K>::kWidth + kMaxTileHeight];
  extern __shared__ uint4 slot_memory[];

  const TileShape& tile = job.tile;
  const int width = 1 << tile.width_shift;
  const int tile_row = __umul64hi(2 * blockIdx.x, job.per_tiles_across);
  const int tile_x = (blockIdx.x - tile_row * tile.tiles_across) << tile.width_shift;
  const int tile_y = tile_row * tile.height;
  const int columns = job.axes[0].dst_length - tile_x;
  const int rows = smaller(tile.height, job.axes[1].dst_length - tile_y);
  const Taps* row_taps = taps + width;
#pragma unroll 1
  for (int t = threadIdx.x; t < width + rows; t += kTileThreads) {
    const Axis& axis = job.axes[t < width ? 0 : 1];
    const int i = t < width ? tile_x + t : tile_y + t - width;
    if (i < axis.dst_length) compute_tile_taps<Arithmetic, K>(axis, i, taps[t]);
  }
  __syncthreads();

  const int runs_per_row = (C << tile.width_shift) / kRun;
  auto* runs = reinterpret_cast<DownRun<Arithmetic>*>(slot_memory);
  auto* source_rows = reinterpret_cast<s64*>(runs + tile.most_slots * runs_per_row);
  const int top_source_row = row_taps[0].start;
  const int slots = tile.is_sparse ? rows * K : row_taps[rows - 1].start + K - top_source_row;
  if (threadIdx.x < tile.most_slots) {
    const u32 slot = smaller<int>(threadIdx.x, slots - 1);
    source_rows[threadIdx.x] =
        job.source.row(tile.is_sparse ? row_taps[slot / K].start + slot % K : top_source_row + slot);
  }
  __syncthreads();
  await_earlier_work();

  if (const int column = threadIdx.x & (width - 1); column < columns) {
    const PixelSource source = job.source;
    const Taps column_taps = taps[column];
    auto* middle = reinterpret_cast<typename Arithmetic::Middle*>(slot_memory);
    const auto has_room = [&](int slot) {
      return source.can_load_words<T, C>(column_taps.start + K, source_rows[slot]);
    };
    if (job.loads_words || (has_room(0) && has_room(slots - 1))) {
      filter_column<Arithmetic, C, true>(source, column_taps, tile.width_shift, slots, source_rows, middle);
    } else {
      filter_column<Arithmetic, C, false>(source, column_taps, tile.width_shift, slots, source_rows, middle);
    }
  }
  __syncthreads();

  // A thread keeps its run from row to row, so all that depends on the run is computed once.
  const int rows_at_once = kTileThreads * job.per_runs >> 16;
  const int first_row = threadIdx.x * job.per_runs >> 16;
  const int run = threadIdx.x - first_row * runs_per_row;
  const int x = tile_x * C + run * kRun;
  const int count = columns * C - run * kRun;
  if (first_row >= rows_at_once || count <= 0) return;
  const bool is_sparse = tile.is_sparse;
  const auto filter_rows = [&](int stride, const auto& store) {
#pragma unroll 1
    for (int row = first_row; row < rows; row += rows_at_once) {
      const Taps window = row_taps[row];
      const auto* slot = runs + run + (is_sparse ? row * K : window.start - top_source_row) * stride;
      store(row, filter_run<Arithmetic>(window.weights, slot, stride));
    }
  };
  using Run = AlignedWords<kRun * sizeof(T)>;
  if (job.stores_runs && count >= kRun) {
    const s64 step = job.sink.rows.step;
    u8* first = job.sink.rows.row(tile_y) + static_cast<u32>(x * sizeof(T));
    const auto store = [&](int row, const auto& words) { *reinterpret_cast<Run*>(first + row * step) = {words}; };
    // With a known stride, a long window's loads share one address.
    constexpr int kMostRuns = TileLimits<Arithmetic, C, K>::kWidth * C / kRun;
    K > 4 && runs_per_row == kMostRuns ? filter_rows(kMostRuns, store) : filter_rows(runs_per_row, store);
  } else {
    const PixelSink& sink = job.sink;
    filter_rows(runs_per_row, [&](int row, const auto& words) {
      // Joining takes more instructions than it saves, unless pixels are only moved and rows start at any byte.
      if constexpr (K == 1 && C * sizeof(T) % 4 != 0) {
        if (!sink.texels) return store_joined<sizeof(T)>(sink.rows, x, tile_y + row, words, count);
      }
      store_words<sizeof(T)>(sink.rows, sink.texels, x, tile_y + row, words, count);
    });
  }
}

/// Job is a TiledJob, or for the images of a list a PerItem of one. The first is a kernel of its own because reading
/// the job from anywhere but the parameters made a 4K image 5 to 20% slower on an H100.
template <class Arithmetic, int C, int K, class Job>
__global__ void __launch_bounds__(kTileThreads,
                                  blocks_that_fit(kTileThreads, std::is_same_v<Job, TiledJob>
                                                                    ? TileLimits<Arithmetic, C, K>::kBlocks
                                                                    : 4))
    resample_tiles_kernel(const __grid_constant__ Job job) {
  if constexpr (std::is_same_v<Job, TiledJob>) {
    resample_tile<Arithmetic, C, K>(job);
  } else {
    resample_tile<Arithmetic, C, K>(job.own_in_place());
  }
}

/// The window that the tiled kernel would use, or 0 if it cannot do the job.
inline int tile_taps_for(const ResampleJob& job) {
  const int taps = round_up(larger(job.x.taps, job.y.taps), 2);
  return taps <= smaller(kMaxTileTaps, smaller(job.x.src_length, job.y.src_length)) ? taps : 0;
}

/// A height of at most `tallest` for which the last of a few waves of blocks is not mostly empty. On an H200, a 4K
/// image took 11% longer in 1.1 waves of 6-tap tiles than in 1.7.
inline int height_for_full_waves(int tallest, s64 rows, s64 tiles_in_row, s64 wave) {
  const s64 blocks = tiles_in_row * divide_up(rows, tallest);
  if (blocks <= wave || blocks > 3 * wave || (blocks - 1) % wave >= wave / 2) return tallest;
  const s64 down = larger<s64>(round_up(blocks, wave) * 9 / 10 / tiles_in_row, 1);
  return static_cast<int>(smaller<s64>(divide_up(rows, down), tallest));
}

inline TileShape choose_tile(const ResampleJob& job, int taps, int widest, int pixel_bytes, int batch,
                             int blocks_at_once, Stream stream) {
  const auto width = clamped<int>(std::bit_ceil<u32>(job.x.dst_length), kLeastTileWidth, widest);
  // Slots come in multiples of this, so that a batch needs no test for the end.
  const int multiple = kTileThreads / width * batch;
  const int affordable = smaller(tile_shared_bytes(taps) / (width * pixel_bytes), kTileThreads);
  const int slots = larger(affordable - affordable % multiple, round_up(taps + 2, multiple));
  const double step = job.y.step;
  const bool is_sparse = step >= taps;
  const int tiles_across = divide_up(job.x.dst_length, width);
  const double fitting = is_sparse ? slots / taps : (slots - taps - 1) / larger(step, 0x1p-10) + 1;
  // A small job is cut finer, to occupy the whole GPU.
  const s64 items = planned_items(stream);
  const s64 multiprocessors = gpu::properties(gpu::current_device()).multiprocessors;
  const double occupying = 1.0 * tiles_across * job.y.dst_length * items / (4 * multiprocessors);
  int height = smaller<double>(smaller(fitting, larger(occupying, 8.0)), smaller(kMaxTileHeight, job.y.dst_length));
  // The blocks of shorter filters end too soon for that to matter.
  if (taps == kMaxTileTaps)
    height = height_for_full_waves(height, job.y.dst_length, tiles_across * items, multiprocessors * blocks_at_once);
  const int needed = is_sparse ? height * taps : static_cast<int>((height - 1) * step + 0x1p-10) + taps + 1;
  return {lowest_bit(width), height, tiles_across, round_up(needed, multiple), is_sparse};
}

/// The source has at least K pixels each way.
template <class Arithmetic, int K, class Job>
void resample_tiles(const ResampleJob& job, Stream stream) {
  const auto with_channels = [&]<int C>(std::integral_constant<int, C>) {
    using Limits = TileLimits<Arithmetic, C, K>;
    const TileShape tile =
        choose_tile(job, K, Limits::kWidth, Limits::kPixelBytes, Limits::kBatch, Limits::kBlocks, stream);
    const auto& [source, sink, x, y] = job;
    constexpr int kRun = kDownRun<Arithmetic>;
    const TiledJob tiled{source,
                         sink,
                         {x, y},
                         tile,
                         (u64{1} << 63) / tile.tiles_across + 1,
                         divide_up<u32>(1 << 16, (C << tile.width_shift) / kRun),
                         !source.texels && (source.rows.first.alignment_bits() | source.rows.extent) % 4 == 0,
                         !sink.texels && sink.rows.alpha_bytes == 0 &&
                             sink.rows.alignment_bits() % (kRun * sizeof(typename Arithmetic::Element)) == 0};
    launch(resample_tiles_kernel<Arithmetic, C, K, Job>,
           {grid_size(s64{tile.tiles_across} * divide_up(job.y.dst_length, tile.height)), kTileThreads,
            tile.most_slots * ((Limits::kPixelBytes << tile.width_shift) + int{sizeof(s64)})},
           stream, tiled);
  };
  visit_int<1, 2, 3, 4>(job.source.channels, with_channels);
}

}  // namespace opp::cuda
