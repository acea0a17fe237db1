#include "cuda/direct.cuh"
#include "ops/alpha/weighed_bytes.cuh"
#include "ops/filter/weighing.hpp"

namespace opp::cuda {
namespace {

/// A tile has as many columns with its margins as its block has threads.
constexpr int kColumns = 128;
/// A thread makes so many sums in each pass, and a tile has so many rows.
constexpr int kRun = 8;
/// With this, eight lanes that read one column of different rows meet different banks.
constexpr int kPitch = kColumns + 1;
/// Past this, too little of a tile is left for results.
constexpr int kLongestWindow = 97;

using RunSums = Array<WeighedSums, kRun>;

OPP_HD int tile_width(int window) { return (kColumns + 1 - window) & -kRun; }

/// The sums of kRun windows that start at successive places. load(i) gives a place, and value_of() makes it a pixel.
/// Each is loaded once, and kept in a ring of registers. Loads reach up to kRun places past the last window.
template <class Load, class ValueOf>
OPP_DEVICE RunSums slide(const float* taps, int count, const Load& load, const ValueOf& value_of) {
  RunSums sums{};
  RunSums ring;
  Array<decltype(load(0)), kRun> loaded;
#pragma unroll
  for (int i = 0; i < kRun; ++i) {
    if (i < kRun - 1) ring[i] = value_of(load(i));
    loaded[i] = load(kRun - 1 + i);
  }
#pragma unroll 1
  for (int first = 0;; first += kRun) {
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      if (first + k >= count) return sums;
      ring[(k + kRun - 1) % kRun] = value_of(loaded[k]);
#pragma unroll
      for (int i = 0; i < kRun; ++i) sums[i].add(taps[first + k], ring[(k + i) % kRun]);
    }
#pragma unroll
    for (int i = 0; i < kRun; ++i) loaded[i] = load(first + 2 * kRun - 1 + i);
  }
}

/// A thread sums a column of the tile into shared memory, and then a run of one of its rows.
__global__ void __launch_bounds__(kColumns, 5)
    filter_weighing_kernel(const __grid_constant__ PerItem<DirectItem> given,
                           const __grid_constant__ SeparableJob separable, int2 window, Border border) {
  __shared__ WeighedSums columns[kRun * kPitch];
  __shared__ float taps[2][kColumns];
  __shared__ int source_rows[kColumns];
  static_assert(kLongestWindow + 2 * kRun <= kColumns);
  const DirectItem item = given.own();
  const auto thread = static_cast<int>(threadIdx.x);
  const u32 band = blockIdx.x / item.across;
  const int left = static_cast<int>(blockIdx.x - band * item.across) * tile_width(window.x);
  const int count = smaller(item.count / 4 - left, tile_width(window.x));
  const int bottom = smaller(static_cast<int>(band + 1) * item.rows, item.height);
  const auto index_in = [&](int i, int length) { return i >= 0 && i < length ? i : outer_index(i, length, border); };
  const int x = index_in(item.left + left + smaller(thread, count + window.x - 2), item.src_width);
  const u8* column = item.src + larger(x, 0) * s64{sizeof(u32)};
  const u32 fill = bits_as<Words<sizeof(item.fill)>>(item.fill)[0];
  await_earlier_work();
  if (thread < window.x) taps[0][thread] = separable.across.at<float>(thread, 0);
  if (thread < window.y) taps[1][thread] = separable.down.at<float>(thread, 0);
#pragma unroll 1
  for (int top = static_cast<int>(band) * item.rows; top < bottom; top += kRun) {
    if (thread < window.y + 2 * kRun)
      source_rows[thread] = index_in(item.top + top + smaller(thread, window.y + kRun - 2), item.src_height);
    __syncthreads();
    const auto load = [&](int i) {
      const int y = source_rows[i];
      return (x | y) < 0 ? fill : element_in_row<const u32>(column, y, item.src_step);
    };
    const RunSums down = slide(taps[1], window.y, load, [](u32 pixel) { return weighed(pixel); });
#pragma unroll
    for (int i = 0; i < kRun; ++i) columns[i * kPitch + thread] = down[i];
    __syncthreads();
    const int row = thread % kRun;
    const int first = thread - row;
    if (first >= count || top + row >= bottom) continue;
    RunSums sums = slide(
        taps[0], window.x, [&](int i) { return columns + row * kPitch + first + i; },
        [](const WeighedSums* place) { return bits_as<WeighedSums>(load_aligned<kChunkBytes>(place)); });
    Array<u32, kRun> pixels;
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      for (float& sum : sums[i].of.values) sum *= separable.finish.reciprocal;
      pixels[i] = unweighed(sums[i]);
    }
    SinkRows dst;
    dst.first = item.dst + s64{top + row} * item.dst_step;
    store_words<sizeof(u32)>(dst, left + first, 0, pixels, count - first);
  }
}

}  // namespace

bool filter_weighing(const WindowJob& job, const SeparableJob& separable, Stream stream) {
  if (larger(job.width, job.height) > kLongestWindow || !fits_direct(job)) return false;
  // Taller strips find more of their rows in the first-level cache, as long as they leave some waves of blocks.
  constexpr s64 kEnoughBlocks = s64{kMultiprocessors} * 20;
  const s64 across = divide_up(job.size.width, tile_width(job.width));
  const s64 tiles = across * divide_up(job.size.height, kRun) * planned_items(stream);
  const s64 rows = kRun * clamped<s64>(tiles / kEnoughBlocks, 1, 4);
  launch(filter_weighing_kernel, {grid_size(across * divide_up(job.size.height, rows)), kColumns}, stream,
         DirectItem(job, across, rows), separable, int2{job.width, job.height}, job.border);
  return true;
}

}  // namespace opp::cuda
