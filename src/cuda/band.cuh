#pragma once

// The skeleton for the smallest windows, which are bound by memory and cannot afford a tile's planes and barriers. A
// warp copies a band of the source to shared memory as it is, channels interleaved. Each lane then walks down a run of
// elements, gets its neighbours' from the lanes beside it, and stores results from its registers.
//
// A band's lanes include two for its margins. Narrow bands that lie one below another share a warp.
//
// An operation has a Sample, the kSide of its square window, the rows of its kTallest band in a small launch, the
// kWarpsAtOnce on a multiprocessor that leave it registers enough, and compute(job, band).

#include "cuda/dependent_launch.cuh"
#include "cuda/interleave.cuh"
#include "cuda/window.cuh"

namespace opp::cuda {

/// With its margins.
template <int kSide>
inline constexpr int kMostBandRows = kSide == 3  ? 14
                                     : kSide < 9 ? 20
                                                 : 22;

inline __device__ __noinline__ Words<kChunkBytes> with_old_alpha(Words<kChunkBytes> words, const uint4* old,
                                                                 int alpha_bytes) {
  SinkRows rows;
  rows.alpha_bytes = alpha_bytes;
  keep_old_bytes(words, load_aligned<kChunkBytes>(old), kept_bytes<kChunkBytes>(rows, 0));
  return words;
}

/// A lane stores its own run, which is `offset` elements from `to`, of a row that has `count`.
template <int kSize, int N>
__device__ __noinline__ void store_own_run(u8* to, int offset, Array<u32, N> words, int count, int alpha_bytes) {
  SinkRows rows;
  rows.first = to;
  rows.alpha_bytes = alpha_bytes;
  store_words<kSize>(rows, offset, 0, words, count - offset);
}

/// What a lane sees of its band.
template <class Sample>
struct Band {
  /// A lane's elements. A margin must not be longer.
  static constexpr int kRun = sizeof(Sample) == 1 ? 16 : 8;
  static constexpr int kRunBytes = kRun * sizeof(Sample);
  static constexpr int kRowChunks = kWarp * kRunBytes / kChunkBytes;

  /// Calls add(words) with the lane's run of each row of the windows, from the top, and put(y) whenever that ends row y
  /// of the results. A row is used as soon as it has arrived.
  template <int kSide, class Add, class Put>
  OPP_DEVICE void walk(const Add& add, const Put& put) const {
    const uint4* run = rows + (threadIdx.x + 1) % kWarp * (kRunBytes / kChunkBytes);
    const auto add_next = [&] {
      group_copies();
      finish_groups<kMostBandRows<kSide>>();
      __syncwarp();
      add(load_aligned<kRunBytes>(run));
      run += kRowChunks;
    };
#pragma unroll
    for (int y = 1; y < kSide; ++y) add_next();
#pragma unroll 1
    for (int y = 0; y < height; ++y) {
      add_next();
      put(y);
    }
  }

  /// For a band that has whole chunks.
  OPP_DEVICE void store_chunk(const WindowJob& job, int y, Words<kChunkBytes> words) const {
    const bool is_inside = y < stored_rows;
    uint4* to = reinterpret_cast<uint4*>(corner + y * job.dst.step) + own_run;
    if (job.dst.alpha_bytes != 0 && is_inside) words = with_old_alpha(words, to, job.dst.alpha_bytes);
    if (is_inside) *to = get_chunk(words, 0);
  }

  /// The whole warp stores row y of results.
  template <int N>
  OPP_DEVICE void store(const WindowJob& job, int y, const Array<u32, N>& words) const {
    constexpr int kSize = 4 * N / kRun;
    u8* to = corner + y * job.dst.step;
    if constexpr (4 * N == kChunkBytes) {
      if (has_whole_chunks) return store_chunk(job, y, words);
    }
    if (shares_warp) {
      if (y < stored_rows) store_own_run<kSize>(to, own_run * kRun, words, count, job.dst.alpha_bytes);
      return;
    }
    // The runs pass through shared memory, so that each store instruction fills whole sectors.
    const int lane = static_cast<int>(threadIdx.x);
    if constexpr (N < 4) reinterpret_cast<AlignedWords<4 * N>*>(stage)[lane] = {words};
#pragma unroll
    for (int i = 0; i < N / 4; ++i) stage[lane * (N / 4) + i] = get_chunk(words, i);
    __syncwarp();
    if (N > 4 && has_whole_chunks && job.dst.alpha_bytes == 0) {
#pragma unroll
      for (int i = 0; i < N / 4; ++i) {
        const int chunk = lane + i * kWarp;
        if (chunk * kChunkBytes < count * kSize) reinterpret_cast<uint4*>(to)[chunk] = stage[chunk];
      }
    } else {
      flush_stage(stage, to, count * kSize, job.dst.alpha_bytes);
    }
    __syncwarp();
  }

  uint4* rows;
  uint4* stage;
  /// Its part of dst, which is `count` elements wide.
  u8* corner;
  int count;
  /// That of the warp's first band, which is its tallest.
  int height;
  /// The lane's place in the band, and the rows in which it has results.
  int own_run;
  int stored_rows;
  /// Whether each row of the band's part of dst is aligned chunks.
  bool has_whole_chunks;
  bool shares_warp;
};

/// The elements of a band's rows from `begin` to `end` are needed. Those from `low`, which starts a chunk, to `high`
/// come from the source in wide loads.
struct BandColumns {
  int begin;
  int end;
  int low;
  int high;
};

struct Banding {
  /// The band that has a run of the warp's rows. The multiplication is exact for so few.
  OPP_DEVICE int band_of(int run) const { return run * lane_share >> 10; }

  /// A band's, in pixels.
  int width;
  int height;
  u32 across;
  /// The bands in a warp, and the lanes of each.
  int bands;
  int lanes;
  /// 1024 / lanes, rounded up.
  int lane_share;
  bool has_whole_chunks;
};

/// start_copy() for an aligned word.
OPP_DEVICE void start_word_copy(u32* to, const u8* from) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(static_cast<u32>(__cvta_generic_to_shared(to))),
               "l"(from));
#else
  *to = *reinterpret_cast<const u32*>(from);
#endif
}

/// A chunk of each row of a warp's shared memory.
template <class Sample>
struct BandChunk {
  OPP_DEVICE BandChunk(const Banding& banding, const BandColumns& columns, int index) {
    constexpr int kRunChunks = Band<Sample>::kRunBytes / kChunkBytes;
    const int band = banding.band_of(index / kRunChunks);
    element = (index - band * banding.lanes * kRunChunks) * (kChunkBytes / int{sizeof(Sample)});
    top = band * banding.height;
    bytes = band < banding.bands && element >= columns.low ? (columns.high - element) * int{sizeof(Sample)} : 0;
  }

  /// Its place in its band's rows, and that band's below the warp's first.
  int element;
  int top;
  /// Those from its start on that come in wide loads. It may have fewer.
  int bytes;
};

/// Copies a lane's chunk of each row through registers, at any alignment. `start` is its place in row 0 of the source,
/// and `element` that in a row of the windows.
template <class Sample>
__device__ __noinline__ void realign_chunks(const WindowJob& job, const u8* start, s64 top, int rows, int bytes,
                                            int element, int index) {
  extern __shared__ uint4 window_memory[];
  constexpr int kBatch = 4;
  uint4* to = window_memory + index;
  const s64 step = job.src.step;
  const s64 height = job.src_size.height;
  // Whichever way the rows run, any but the outermost have another after them, so no chunk passes the image's end.
  const auto is_batch = [&](int first) {
    return first >= 0 && top + first > 0 && top + first + kBatch < height && std::abs(step) >= kChunkBytes;
  };
  __builtin_assume(__isGlobal(start));
#pragma unroll 1
  for (int done = 0; done < rows;) {
    // Copying a few rows again is quicker than waiting for each of the last.
    if (const int first = smaller(done, rows - kBatch); is_batch(first)) {
      const u8* from = start + (top + first) * step;
      done = first;
      // All loads are on their way before the first is used.
      Words<2 * kChunkBytes> words[kBatch];
#pragma unroll
      for (int b = 0; b < kBatch; ++b) {
        const int skip = misalignment(from + b * step, kChunkBytes);
        const auto* chunks = reinterpret_cast<const uint4*>(from + b * step - skip);
        set_chunk(words[b], 0, chunks[0]);
        if (skip + bytes > kChunkBytes) set_chunk(words[b], 1, chunks[1]);
      }
#pragma unroll
      for (int b = 0; b < kBatch; ++b, ++done)
        to[done * Band<Sample>::kRowChunks] =
            get_chunk(skip_bytes(words[b], misalignment(from + b * step, kChunkBytes)), 0);
      continue;
    }
    const s64 row = outer_index(top + done, height, job.border);
    uint4* chunk = to + done++ * Band<Sample>::kRowChunks;
    if (row >= 0) *chunk = get_chunk(load_run<kChunkBytes>(start + row * step, bytes, job.src.end()), 0);
    // A chunk may start before the windows do, though by less than 16 pixels.
#pragma unroll 1
    for (int i = 0; row < 0 && i < kChunkBytes / int{sizeof(Sample)}; ++i) {
      reinterpret_cast<Sample*>(chunk)[i] =
          reinterpret_cast<const Sample*>(job.fill.values)[(element + i + 16 * job.channels) % job.channels];
    }
  }
}

/// Copies the columns that do not come in wide loads.
template <class Sample>
__device__ __noinline__ void stage_band_edges(const WindowJob& job, Banding banding, BandColumns columns, int rows,
                                              s64 x, s64 y) {
  constexpr int kRowChunks = Band<Sample>::kRowChunks;
  const auto [begin, end, low, high] = columns;
  const int lane = static_cast<int>(threadIdx.x);
  const SmallDivisor per_pixel(job.channels);
  const int before = clamped(low, begin, end) - begin;
  const int others = before + end - clamped(high, begin + before, end);
  // Each of the other columns goes to as many lanes as there are.
  const int stride = larger(kWarp / SmallDivisor(others * banding.bands), 1);
  const SmallDivisor per_share(others);
  const SmallDivisor per_band(stride);
#pragma unroll 1
  for (int item = lane; item < others * banding.bands * stride; item += kWarp) {
    const int share = item / per_share;
    const int band = share / per_band;
    const int i = item - share * others + (item - share * others < before ? 0 : end - begin - others);
    const int offset = band * banding.lanes * Band<Sample>::kRunBytes + (begin + i) * int{sizeof(Sample)};
    stage_column<Sample>(job, x + i / per_pixel, y + band * banding.height, i - i / per_pixel * job.channels,
                         {share - band * stride, stride, rows, offset, kRowChunks * kChunkBytes});
  }
}

/// Awaits earlier work once it knows what to copy, and sends for the rows of the warp's bands, a group for each. The
/// second run of the first starts at the centre of the window of dst's pixel (x, y). `stored_job` is the same job in
/// memory.
template <class Sample, int kSide>
OPP_DEVICE void stage_bands(const WindowJob& job, const WindowJob& stored_job, const Banding& banding,
                            const Band<Sample>& band, s64 x, s64 y) {
  constexpr int kRun = Band<Sample>::kRun;
  constexpr int kRowChunks = Band<Sample>::kRowChunks;
  constexpr int kPerChunk = kChunkBytes / sizeof(Sample);
  const int lane = static_cast<int>(threadIdx.x);
  const int rows = band.height + kSide - 1;
  const int margin = kSide / 2 * job.channels;
  const s64 first = (job.left + x) * job.channels + margin - kRun;
  const s64 top = job.top + y;
  const bool is_inside = top >= 0 && top + (banding.bands - 1) * banding.height + rows <= job.src_size.height;
  const u8* start = job.src.first + first * s64{sizeof(Sample)};
  const int misaligned = (misalignment(start, kChunkBytes) | static_cast<int>(job.src.step)) & (kChunkBytes - 1);
  const bool copies = misaligned % 4 == 0 && (is_inside || job.border != Border::constant);
  const int per_load = !copies ? 1 : misaligned == 0 ? kPerChunk : 4 / int{sizeof(Sample)};
  BandColumns columns{kRun - margin, kRun + band.count + margin};
  columns.low = round_up<u32>(clamped<s64>(-first, 0, columns.end), kPerChunk);
  columns.high = static_cast<int>(clamped<s64>(job.src_size.width * job.channels - first, columns.low,
                                               round_up<u32>(columns.end, kPerChunk))) &
                 -per_load;
  // A row of 32-bit samples has two chunks for each lane.
  const BandChunk<Sample> chunks[] = {{banding, columns, lane}, {banding, columns, lane + kWarp}};
  constexpr int kLoads = kRowChunks / kWarp;
  await_earlier_work();
  int j = 0;
  if (misaligned == 0 && is_inside) {
    Array<const u8*, kLoads> from;
#pragma unroll
    for (int k = 0; k < kLoads; ++k)
      from[k] = start + (top + chunks[k].top) * job.src.step + chunks[k].element * int{sizeof(Sample)};
#pragma unroll
    for (; j < kMostBandRows<kSide>; ++j) {
#pragma unroll
      for (int k = 0; k < kLoads; ++k) {
        if (j < (chunks[k].bytes > 0 ? rows : 0)) start_copy(band.rows + j * kRowChunks + k * kWarp + lane, from[k]);
        from[k] += job.src.step;
      }
      group_copies();
    }
  } else {
#pragma unroll 1
    for (; copies && j < rows; ++j) {
#pragma unroll
      for (int k = 0; k < kLoads; ++k) {
        s64 row = top + chunks[k].top + j;
        if (!is_inside) row = border_index(row, job.src_size.height, job.border);
        const u8* from = start + row * job.src.step + chunks[k].element * int{sizeof(Sample)};
        uint4* to = band.rows + j * kRowChunks + k * kWarp + lane;
        if (misaligned == 0 && chunks[k].bytes > 0) start_copy(to, from);
#pragma unroll
        for (int word = 0; word < 4; ++word) {
          if (misaligned != 0 && 4 * word < chunks[k].bytes)
            start_word_copy(reinterpret_cast<u32*>(to) + word, from + 4 * word);
        }
      }
      group_copies();
    }
#pragma unroll 1
    for (; j < kMostBandRows<kSide>; ++j) group_copies();
  }
  if (!copies) {
#pragma unroll
    for (int k = 0; k < kLoads; ++k) {
      const auto [element, below, bytes] = chunks[k];
      if (bytes > 0)
        realign_chunks<Sample>(stored_job, start + element * int{sizeof(Sample)}, top + below, rows,
                               smaller(bytes, kChunkBytes), element - columns.begin, k * kWarp + lane);
    }
    // The last chunk may end in the edge.
    __syncwarp();
  }
  if (columns.low > columns.begin || columns.high < columns.end)
    stage_band_edges<Sample>(stored_job, banding, columns, rows, x, y);
}

/// Sends for the pixels at the centres of the band's windows. Its neighbours send for the rest.
template <class Sample, int kSide>
OPP_DEVICE void fetch_band_early(const WindowJob& job, const Band<Sample>& band, s64 x, s64 y) {
  constexpr int kLanesInRow = kWarp * Band<Sample>::kRunBytes / kFetchedBytes;
  const int lane = static_cast<int>(threadIdx.x);
  const s64 element = (job.left + x + kSide / 2) * job.channels + lane % kLanesInRow * (kFetchedBytes / sizeof(Sample));
  if (element < 0 || element >= job.src_size.width * job.channels) return;
#pragma unroll 1
  for (int j = lane / kLanesInRow; j < band.height; j += kWarp / kLanesInRow) {
    const s64 row = job.top + y + kSide / 2 + j;
    if (row >= 0 && row < job.src_size.height) prefetch(job.src.row(row) + element * sizeof(Sample));
  }
}

struct BandItem {
  WindowJob job;
  Banding banding;
};

template <class Operation>
__global__ void __launch_bounds__(kWarp, blocks_that_fit(kWarp, Operation::kWarpsAtOnce))
    band_kernel(const __grid_constant__ PerItem<BandItem> item, const __grid_constant__ WindowFormat format,
                const __grid_constant__ Operation operation, int result_size) {
  extern __shared__ uint4 window_memory[];
  using Sample = typename Operation::Sample;
  const auto [given_job, banding] = item.own();
  const WindowJob job = format.applied_to(given_job);
  const u32 row = blockIdx.x / banding.across;
  const s64 x = s64{blockIdx.x - row * banding.across} * banding.width;
  const s64 y = s64{row} * (banding.bands * banding.height);
  const int count = static_cast<int>(smaller<s64>(job.size.width - x, banding.width)) * job.channels;
  const int height = static_cast<int>(smaller<s64>(job.size.height - y, banding.bands * banding.height));
  const int own_band = banding.band_of(static_cast<int>(threadIdx.x));
  const int own_run = static_cast<int>(threadIdx.x) - own_band * banding.lanes;
  const int own_top = own_band * banding.height;
  const Band<Sample> band{window_memory,
                          window_memory + (banding.height + Operation::kSide - 1) * Band<Sample>::kRowChunks,
                          job.dst.row(y + own_top) + x * job.channels * result_size,
                          count,
                          smaller(height, banding.height),
                          own_run,
                          own_run * Band<Sample>::kRun < count ? height - own_top : 0,
                          banding.has_whole_chunks,
                          banding.bands > 1};
  if (blockIdx.y + blockIdx.z == 0 && !band.shares_warp && is_in_first_wave(Operation::kWarpsAtOnce))
    fetch_band_early<Sample, Operation::kSide>(job, band, x, y);
  stage_bands<Sample, Operation::kSide>(job, item.own_in_place().job, banding, band, x, y);
  operation.compute(job, band);
}

/// The bands that leave the fewest lanes idle, for runs of so many elements. Their height is left to the caller.
inline Banding choose_bands(const WindowJob& job, int run) {
  // Narrow bands read and write in shorter pieces, so they have to gain more than this.
  constexpr double kSharingCost = 1.15;
  Banding best{};
  double least_cost = 0;
  for (const int bands : {1, 2, 3, 4, 6, 8, 10}) {
    const int lanes = kWarp / bands;
    // A band has whole pixels and whole runs.
    const int runs = job.channels == 3 ? (lanes - 2) / 3 * 3 : lanes - 2;
    if (runs == 0) break;
    const int width = runs * run / job.channels;
    const s64 across = divide_up(job.size.width, width);
    const auto cost = static_cast<double>(across * divide_up(job.size.height, bands)) * (bands > 1 ? kSharingCost : 1);
    if (bands > 1 && cost >= least_cost) continue;
    best = {width, 0, grid_size(across), bands, lanes};
    least_cost = cost;
  }
  best.lane_share = divide_up(1024, best.lanes);
  return best;
}

template <class Operation>
void run_bands(const WindowJob& job, const Operation& operation, Stream stream) {
  using Own = Band<typename Operation::Sample>;
  constexpr int kMargins = Operation::kSide - 1;
  static_assert(Operation::kTallest + kMargins <= kMostBandRows<Operation::kSide>);
  const int result_size = size_of(job.dst_type);
  Banding banding = choose_bands(job, Own::kRun);
  banding.has_whole_chunks =
      (job.dst.alignment_bits() | job.size.width * job.channels * result_size) % kChunkBytes == 0;
  // Taller bands read fewer rows twice, but leave too few warps to hide the wait for memory. A second wave costs more.
  // With many waves, the tallest are up to a fifth quicker.
  const s64 rows = divide_up(job.size.height, banding.bands);
  const s64 in_one_wave =
      divide_up(banding.across * rows * planned_items(stream), kMultiprocessors * Operation::kWarpsAtOnce);
  const s64 tallest = in_one_wave >= 4 * Operation::kTallest ? kMostBandRows<Operation::kSide> - kMargins
                                                             : clamped<s64>(in_one_wave, 2, Operation::kTallest);
  const s64 down = divide_up(rows, tallest);
  banding.height = static_cast<int>(divide_up(rows, down));
  const int chunks = (banding.height + kMargins) * Own::kRowChunks + stage_chunks(Own::kRun * result_size);
  launch(band_kernel<Operation>, {grid_size(banding.across * down), kWarp, chunks * kChunkBytes}, stream,
         BandItem{job, banding}, WindowFormat(job), operation, result_size);
}

}  // namespace opp::cuda
