// CLAHE's blend, with its tables in shared memory. A cell is a box between the centres of neighbouring tiles, in which
// all pixels blend the same four or eight tables. Their entries for one level lie side by side, for a single load. A
// block takes a strip through a few cells along x, and a thread keeps to its columns, whose weights stay in registers.

#include "cuda/planned_items.hpp"
#include "ops/levels/runs.cuh"
#include "ops/levels/tables.hpp"

namespace opp::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kStripWidth = 128;

/// Bytes are looked up by their values, which spares finding their levels.
template <class Bits>
OPP_HD int entries_of(const Leveling& leveling) {
  return sizeof(Bits) == 1 ? 256 : leveling.count;
}

struct Blending : TableJob {
  OPP_DEVICE TilePair pair_at(int axis, u32 pixel) const {
    return {TilePair::position_of(static_cast<float>(pixel), tiles_per_pixel[axis]), counted.tiling.tiles[axis]};
  }
  OPP_DEVICE int cell_at(int axis, u32 pixel) const { return static_cast<int>(pair_at(axis, pixel).whole) + 1; }

  /// Rounding may move it a little from the centre of the tile before.
  OPP_DEVICE u32 start_of_cell(int axis, int cell) const {
    const s64 tile = counted.tiling.tile[axis];
    const s64 length = counted.tiling.whole[axis];
    auto start = static_cast<u32>(clamped<s64>(cell * tile - tile / 2, 0, length));
    while (start > 0 && cell_at(axis, start - 1) >= cell) --start;
    while (start < length && cell_at(axis, start) < cell) ++start;
    return start;
  }
  OPP_DEVICE int tile_of(int axis, int cell, int side) const {
    return clamped(cell - 1 + side, 0, counted.tiling.tiles[axis] - 1);
  }

  u32 strips;
  /// The blocks that share the rows of one strip of a cell.
  u32 parts;
  u32 usual_rows;
};

/// TableJob::elements_of(), in fewer instructions for integers. A blend rounds to no number outside its entries' range.
template <class Bits>
OPP_DEVICE Words<kChunkBytes> results_of(const TableJob& job, const Array<float, kRunOf<Bits>>& blends,
                                         const Words<kChunkBytes>& words) {
  if (!has_short_integers<Bits>(job.counted.leveling))
    return bits_as<Words<kChunkBytes>>(job.elements_of(blends, kHighest<TableEntry<Bits>>, unpacked<Bits>(words)));
  const auto pair = [&](int i) {
    return __byte_perm(bits_as<u32>(blends[i] + kWholeBits), bits_as<u32>(blends[i + 1] + kWholeBits), 0x5410);
  };
  Words<kChunkBytes> keys;
#pragma unroll
  for (int i = 0; i < 4; ++i)
    keys[i] = sizeof(Bits) == 1 ? __byte_perm(pair(4 * i), pair(4 * i + 2), 0x6420) : pair(2 * i);
  return flipped(keys, job.counted.leveling);
}

template <class Bits, int kCorners>
__global__ void __launch_bounds__(kThreads, blocks_that_fit(kThreads, sizeof(Bits) == 1 ? 2 : 3))
    blend_kernel(const __grid_constant__ PerItem<Blending> item) {
  using Entry = TableEntry<Bits>;
  constexpr int kSize = sizeof(Bits);
  constexpr int kRun = kRunOf<Bits>;
  constexpr int kLanes = kStripWidth / kRun;
  constexpr u32 kRowsAtOnce = kThreads / kLanes;
  constexpr int kCornerBytes = kCorners * sizeof(Entry);
  extern __shared__ uint4 cell_memory[];
  auto* corners = reinterpret_cast<AlignedWords<kCornerBytes>*>(cell_memory);
  const Blending job = item.own();
  const Leveling& leveling = job.counted.leveling;
  const Tiling& tiling = job.counted.tiling;
  const auto width = static_cast<u32>(tiling.whole[0]);
  const u32 left = blockIdx.x % job.strips * kStripWidth;
  const u32 part = blockIdx.x / job.strips % job.parts;
  const auto cell = static_cast<int>(blockIdx.x / job.strips / job.parts);
  const int cell_y = cell % (tiling.tiles[1] + 1);
  const int cell_z = cell / (tiling.tiles[1] + 1);
  const u32 top = job.start_of_cell(1, cell_y);
  const u32 rows = job.start_of_cell(1, cell_y + 1) - top;
  const u32 front = kCorners == 8 ? job.start_of_cell(2, cell_z) : 0;
  const u32 slices = kCorners == 8 ? job.start_of_cell(2, cell_z + 1) - front : static_cast<u32>(tiling.whole[2]);
  // The cells at the edges are smaller, and leave some of their blocks idle.
  const u32 share = round_up(divide_up(larger(rows * slices, job.usual_rows), job.parts), kRowsAtOnce);
  const auto end = static_cast<u32>(smaller<u64>(u64{part + 1} * share, rows * slices));
  await_earlier_work();
  if (u64{part} * share >= end) return;

  const auto [even, stays, unused_y, unused_z] = job.row<Bits>(0, 0);
  const int entries = entries_of<Bits>(leveling);
  const int first_cell = job.cell_at(0, left);
  const int last_cell = job.cell_at(0, smaller(left + kStripWidth, width) - 1);
#pragma unroll 1
  for (int i = threadIdx.x; i < entries; i += kThreads) {
    const int level = kSize == 1 ? levels_of(Array<Bits, 1>{static_cast<Bits>(i)}, leveling, even)[0] : i;
    const Entry* of_level = reinterpret_cast<const Entry*>(job.tables.get()) + level;
#pragma unroll 1
    for (int cell_x = first_cell; cell_x <= last_cell; ++cell_x) {
      Array<Entry, kCorners> own;
#pragma unroll
      for (int k = 0; k < kCorners; ++k) {
        const int row = job.tile_of(2, cell_z, k / 4) * tiling.tiles[1] + job.tile_of(1, cell_y, k / 2 % 2);
        own[k] = of_level[(row * tiling.tiles[0] + job.tile_of(0, cell_x, k % 2)) * leveling.count];
      }
      corners[(cell_x - first_cell) * entries + i] = {bits_as<Words<kCornerBytes>>(own)};
    }
  }
  __syncthreads();

  const u32 x = left + threadIdx.x % kLanes * kRun;
  u32 index = part * share + threadIdx.x / kLanes;
  if (x >= width || index >= end) return;
  // An entry's bits are read as a subnormal float, which is 2^-149 of it. The weights undo that, with no rounding.
  constexpr float kScaleOfX = 0x1p126F;
  constexpr float kScaleOfY = 0x1p23F;
  Array<float, kRun> of_left;
  Array<float, kRun> of_right;
  Array<int, kRun> offsets;
#pragma unroll
  for (int i = 0; i < kRun; ++i) {
    const u32 own = smaller(x + i, width - 1);
    const float weight = job.pair_at(0, own).weight;
    of_left[i] = (1 - weight) * kScaleOfX;
    of_right[i] = weight * kScaleOfX;
    offsets[i] = (job.cell_at(0, own) - first_cell) * entries * kCornerBytes;
  }
  const bool has_two_slices = job.tile_of(2, cell_z, 0) != job.tile_of(2, cell_z, 1);
  const auto length = static_cast<int>(smaller<u32>(width - x, kRun));
  const auto load = [&](u32 y, u32 z) {
    const u8* row = job.counted.src.row(top + y, front + z);
    return load_run<kChunkBytes>(row + x * kSize, length * kSize, row + width * kSize);
  };
  u32 next_y = index % rows;
  u32 next_z = index / rows;
  Words<kChunkBytes> next = load(next_y, next_z);
#pragma unroll 1
  while (index < end) {
    const Words<kChunkBytes> words = next;
    const u32 y = top + next_y;
    const u32 z = front + next_z;
    index += smaller(kRowsAtOnce, end - index);
    for (next_y += kRowsAtOnce; next_y >= rows; next_y -= rows) ++next_z;
    if (index < end) next = load(next_y, next_z);
    const float of_lower = job.pair_at(1, y).weight;
    const float of_y[] = {(1 - of_lower) * kScaleOfY, of_lower * kScaleOfY};
    const float of_back = has_two_slices ? job.pair_at(2, z).weight : 0;
    Array<int, kRun> levels;
    if constexpr (kSize > 1) {
      levels = levels_in(words, leveling, even);
      if (!has_short_integers<Bits>(leveling)) {
#pragma unroll
        for (int& level : levels.values) level = larger(level, 0);
      }
    }
    Array<float, kRun> blends;
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      const int entry = kSize == 1 ? static_cast<int>(element_of<Bits>(words, i)) : levels[i];
      const auto own =
          load_aligned<kCornerBytes>(reinterpret_cast<const u8*>(cell_memory) + (offsets[i] + entry * kCornerBytes));
      const auto corner = [&](int k) { return bits_as<float>(u32{element_of<Entry>(own, k)}); };
      const auto along_x = [&](int k) { return corner(k) * of_left[i] + corner(k + 1) * of_right[i]; };
      const auto along_y = [&](int k) { return along_x(k) * of_y[0] + along_x(k + 2) * of_y[1]; };
      blends[i] = along_y(0);
      if constexpr (kCorners == 8) blends[i] = blends[i] * (1 - of_back) + along_y(4) * of_back;
    }
    SinkRows to;
    to.first = job.dst.first.moved_by(y * job.dst.row_step + z * job.dst.slice_step + x * kSize);
    store_words<kSize>(to, 0, 0, stays ? words : results_of<Bits>(job, blends, words), length);
  }
}

}  // namespace

bool blend_in_cells(const TableJob& job, Stream stream) {
  const Tiling& tiling = job.counted.tiling;
  const bool is_deep = tiling.tiles[2] > 1;
  bool fits = false;
  visit_bits(job.counted.leveling.type, [&]<class Bits>(Bits) {
    const int cell_bytes = entries_of<Bits>(job.counted.leveling) * (is_deep ? 8 : 4) * int{sizeof(TableEntry<Bits>)};
    const s64 shared_bytes = cell_bytes * smaller<s64>(tiling.tiles[0] + 1, kStripWidth / tiling.tile[0] + 2);
    fits = shared_bytes <= kUsualSharedBytes;
    if (!fits) return;
    // Fewer rows would not repay a block's copy of the tables.
    constexpr s64 kLeastRows = 64;
    constexpr s64 kMostRows = 512;
    const s64 strips = divide_up<s64>(tiling.whole[0], kStripWidth);
    const s64 wave = s64{4} * gpu::properties(gpu::current_device()).multiprocessors;
    const s64 rows = strips * tiling.whole[1] * tiling.whole[2] * planned_items(stream) / wave;
    const s64 usual_rows = tiling.tile[1] * tiling.tile[2];
    const s64 parts = divide_up(usual_rows, clamped(rows, kLeastRows, kMostRows));
    const s64 cells = s64{tiling.tiles[1] + 1} * (is_deep ? tiling.tiles[2] + 1 : 1);
    launch(is_deep ? blend_kernel<Bits, 8> : blend_kernel<Bits, 4>,
           {grid_size(strips * parts * cells), kThreads, static_cast<int>(shared_bytes)}, stream,
           Blending{job, static_cast<u32>(strips), static_cast<u32>(parts), static_cast<u32>(usual_rows)});
  });
  return fits;
}

}  // namespace opp::cuda
