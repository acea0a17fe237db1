#include "ops/alpha/weighed_bytes.cuh"
#include "ops/geometry/resample/wide.cuh"
#include "ops/geometry/warp/kernel.cuh"
#include "ops/geometry/weighing.hpp"

namespace opp::cuda {
namespace {

constexpr int kResizeWarps = 8;
/// The horizontal pass filters so many rows with each weight that it loads.
constexpr int kRowsAtOnce = 4;
constexpr int kSlotsAtOnce = kResizeWarps * kRowsAtOnce;
constexpr int kSlotBytes = kWarp * sizeof(WeighedSums);

struct WeighingResize {
  SourceRows src;
  SinkRows dst;
  AxisTable<float> across;
  AxisTable<float> down;
  u32 tiles_across;
  int tile_height;
  /// Whether the windows of successive rows leave gaps. The slots then hold each row's window, and not one range.
  bool is_sparse;
};

/// Calls work(k) for each k under `count`, in unrolled groups whose loads are in flight together.
template <class Work>
OPP_DEVICE void in_groups(int count, const Work& work) {
  const auto take = [&](int first, int group) {
#pragma unroll
    for (int i = 0; i < group; ++i) work(first + i);
  };
#pragma unroll 1
  for (int k = 0; k + 4 <= count; k += 4) take(k, 4);
  if ((count & 2) != 0) take(count & ~3, 2);
  if ((count & 1) != 0) take(count - 1, 1);
}

/// A tile has a column for each lane. Its block filters the source rows that it needs into slots in shared memory, and
/// then those vertically. K is the taps of both axes, or 0 for any.
template <int K>
__global__ void __launch_bounds__(kResizeWarps* kWarp, blocks_that_fit(kResizeWarps* kWarp, K == 0 ? 4 : 5))
    resize_weighing_kernel(const __grid_constant__ PerItem<WeighingResize> item) {
  extern __shared__ WeighedSums weighed_slots[];
  const WeighingResize job = item.own();
  const auto warp = static_cast<int>(threadIdx.x / kWarp);
  const auto lane = static_cast<int>(threadIdx.x % kWarp);
  const u32 band = blockIdx.x / job.tiles_across;
  const int x = static_cast<int>(blockIdx.x - band * job.tiles_across) * kWarp + lane;
  const int column = smaller(x, job.across.length - 1);
  const int top = static_cast<int>(band) * job.tile_height;
  const int rows = smaller(job.tile_height, job.down.length - top);
  const int taps_across = K != 0 ? K : job.across.taps;
  const int taps_down = K != 0 ? K : job.down.taps;
  await_earlier_work();
  const int first_row = job.down.start(top);
  const int slots = job.is_sparse ? rows * taps_down : job.down.start(top + rows - 1) + taps_down - first_row;
  const u8* windows = job.src.first + job.across.start(column) * s64{sizeof(u32)};
#pragma unroll 1
  for (int first = warp * kRowsAtOnce; first < slots; first += kSlotsAtOnce) {
    Array<const u32*, kRowsAtOnce> pixels;
    const auto find_rows = [&](const auto& row_of) {
#pragma unroll
      for (int r = 0; r < kRowsAtOnce; ++r)
        pixels[r] = reinterpret_cast<const u32*>(windows + u32{row_of(smaller(first + r, slots - 1))} * job.src.step);
    };
    if (job.is_sparse) {
      find_rows([&](u32 slot) { return job.down.start(top + slot / taps_down) + slot % taps_down; });
    } else {
      find_rows([&](u32 slot) { return first_row + slot; });
    }
    Array<WeighedSums, kRowsAtOnce> sums{};
    const float* weight = job.across.weights + column;
    in_groups(taps_across, [&](int k) {
      const float scaled = *weight * kDenormalGain;
      weight += job.across.length;
#pragma unroll
      for (int r = 0; r < kRowsAtOnce; ++r) sums[r].add(scaled, weighed_as_denormals(pixels[r][k]));
    });
#pragma unroll
    for (int r = 0; r < kRowsAtOnce; ++r) weighed_slots[(first + r) * kWarp + lane] = sums[r];
  }
  __syncthreads();
  if (x != column) return;
  u8* to = job.dst.row(top + warp) + x * s64{sizeof(u32)};
#pragma unroll 1
  for (int row = warp; row < rows; row += kResizeWarps, to += kResizeWarps * job.dst.step) {
    const int slot = job.is_sparse ? row * taps_down : job.down.start(top + row) - first_row;
    const float* weight = job.down.weights + (top + row);
    WeighedSums sums{};
    in_groups(taps_down, [&](int k) {
      sums.add(*weight, bits_as<WeighedSums>(load_aligned<kChunkBytes>(weighed_slots + (slot + k) * kWarp + lane)));
      weight += job.down.length;
    });
    *reinterpret_cast<u32*>(to) = unweighed(sums, kDenormalUnit);
  }
}

constexpr int kWeighingTileWidth = 32;
constexpr int kWeighingTileHeight = 64;

/// The K x K pixels around a position that are_inside().
template <int K>
struct InnerWindow {
  OPP_DEVICE void load(const SourceRows& src, Position<float> at) {
    const float magic_x = __fadd_rd(at.x, kWholeMagic);
    const float magic_y = __fadd_rd(at.y, kWholeMagic);
    fraction = {at.x - (magic_x - kWholeMagic), at.y - (magic_y - kWholeMagic)};
    const auto start = [](float magic) { return bits_as<u32>(magic) - (kWholeMagicBits + (K - 1) / 2); };
    const u8* row = src.row(start(magic_y)) + start(magic_x) * u64{sizeof(u32)};
    __builtin_assume(__isGlobal(row));
#pragma unroll
    for (int i = 0; i < K * K; ++i) pixels[i] = reinterpret_cast<const u32*>(row + i / K * src.step)[i % K];
  }

  OPP_DEVICE u32 mixed(const Array<float, 6>& cubic) const {
    const Array<float, K> across = warp_weights<K>(cubic, fraction.x);
    const Array<float, K> down = warp_weights<K>(cubic, fraction.y);
    WeighedSums sums{};
#pragma unroll
    for (int r = 0; r < K; ++r) {
      WeighedSums row{};
#pragma unroll
      for (int k = 0; k < K; ++k) row.add(across[k] * kDenormalGain, weighed_as_denormals(pixels[r * K + k]));
      sums.add(down[r], row);
    }
    return unweighed(sums, kDenormalUnit);
  }

  Position<float> fraction;
  Array<u32, K * K> pixels;
};

template <int K>
__device__ __noinline__ void warp_any_weighed_pixel(const WarpJob& job, int x, int y) {
  __builtin_assume(__isShared(&job));
  const auto read = [&](int column, int row) {
    return weighed(reinterpret_cast<const u32*>(own_rows(job.image.src).row(row))[column]).of;
  };
  WarpWindow<float, K> window;
  const bool is_found = find_window(job, job.in_double, x, y, window);
  if (!is_found && job.keeps_outside) return;
  reinterpret_cast<u32*>(own_rows(job.image.dst).row(y))[x] =
      unweighed({is_found ? sum_window<float, 4>(job, window, read) : fill_of<float, 4>(job)});
}

/// A warp's lanes cover 8 x 4 pixels, whose windows lie in few lines of the cache at any angle. K is the filter's taps,
/// or 0 for any.
template <int K>
__global__ void __launch_bounds__(kWarpThreads, blocks_that_fit(kWarpThreads, 8))
    warp_weighing_kernel(const __grid_constant__ PerItem<WarpJob> item) {
  constexpr int kWarpsAcross = kWeighingTileWidth / 8;
  const WarpJob& job = share_job(item, [](const WarpJob& /*job*/) {});
  const int2 corner = tile_corner(job.image, kWeighingTileWidth, kWeighingTileHeight);
  const auto warp = static_cast<int>(threadIdx.x / kWarp);
  const auto lane = static_cast<int>(threadIdx.x % kWarp);
  const int x = corner.x + warp % kWarpsAcross * 8 + lane % 8;
  const int end = x < job.image.width ? smaller(corner.y + kWeighingTileHeight, job.image.height) : 0;
  // The loads of several pixels are in flight together.
  constexpr int N = K == 2 ? 4 : 1;
  constexpr int kStep = kWarpThreads / kWeighingTileWidth;
#pragma unroll 1
  for (int top = corner.y + warp / kWarpsAcross * 4 + lane / 8; top < end; top += N * kStep) {
    if constexpr (K > 0) {
      Array<Position<float>, N> at;
      const auto place = [&](const auto& position) {
#pragma unroll
        for (int i = 0; i < N; ++i) at[i] = position(smaller(top + i * kStep, end - 1));
      };
      if (job.positions == Positions::affine) {
        place([&](int y) { return transformed<false, float>(job.floats.matrix, x, y); });
      } else {
        place([&](int y) { return position_of<float>(job, x, y); });
      }
      const auto store = [&, dst = own_rows(job.image.dst)](const auto& pixel) {
        u8* to = dst.row(top) + x * s64{sizeof(u32)};
        __builtin_assume(__isGlobal(to));
#pragma unroll
        for (int i = 0; i < N; ++i, to += kStep * dst.step) {
          const u32 word = pixel(i);
          if (top + i * kStep < end) *reinterpret_cast<u32*>(to) = word;
        }
      };
      if (!job.in_double && are_inside(job, at)) {
        Array<InnerWindow<K>, N> windows;
#pragma unroll
        for (int i = 0; i < N; ++i) windows[i].load(own_rows(job.image.src), at[i]);
        store([&](int i) { return windows[i].mixed(job.floats.cubic); });
        continue;
      }
      if (!job.in_double && are_outside(job, at)) {
        if (!job.keeps_outside) store([fill = unweighed({fill_of<float, 4>(job)})](int /*i*/) { return fill; });
        continue;
      }
    }
#pragma unroll 1
    for (int y = top; y < smaller(top + N * kStep, end); y += kStep) warp_any_weighed_pixel<K>(job, x, y);
  }
}

}  // namespace

void resize_weighing(const ResizeJob& job, Stream stream) {
  const Axis& x = job.plan.x;
  const Axis& y = job.plan.y;
  const auto words_of = [](const Axis& axis) { return s64{axis.dst_length} * (axis.taps + 1); };
  const Buffer tables = Buffer::temporary((words_of(x) + words_of(y)) * s64{sizeof(u32)}, job.dst.device(), stream);
  const auto table_at = [&](const Axis& axis, s64 word) {
    return AxisTable<float>{static_cast<int*>(tables.data()) + word,
                            static_cast<float*>(tables.data()) + word + axis.dst_length, axis.dst_length, axis.taps};
  };
  const AxisTable<float> across = table_at(x, 0);
  const AxisTable<float> down = table_at(y, words_of(x));
  launch(tabulate_taps_kernel<RealWeighting<float>>,
         {grid_size(2 * divide_up(larger(x.dst_length, y.dst_length), kWarp)), kWarp}, once(stream),
         Array<TabledAxis<float>, 2>{{{x, across}, {y, down}}});

  // Tall tiles repeat fewer source rows, which long filters need most.
  constexpr int kTallestTile = 96;
  const int slots = smaller(round_up(32 + 3 * y.taps, kSlotsAtOnce), kUsualSharedBytes / kSlotBytes);
  const bool is_sparse = y.step >= y.taps;
  const int height =
      is_sparse ? slots / y.taps : static_cast<int>(smaller<double>((slots - y.taps - 1) / y.step + 1, kTallestTile));
  const s64 tiles_across = divide_up(x.dst_length, kWarp);
  const int taps = x.taps == y.taps && (x.taps == 2 || x.taps == 4) ? x.taps : 0;
  visit_int<0, 2, 4>(taps, [&]<int K>(std::integral_constant<int, K>) {
    launch(resize_weighing_kernel<K>,
           {grid_size(tiles_across * divide_up(y.dst_length, height)), kResizeWarps * kWarp, slots * kSlotBytes},
           stream,
           WeighingResize{SourceRows(job.src), SinkRows(job.dst), across, down, grid_size(tiles_across), height,
                          is_sparse});
  });
}

void warp_weighing(const WarpJob& job, Stream stream) {
  visit_int<0, 2, 4>(job.taps() == 2 || job.taps() == 4 ? job.taps() : 0, [&]<int K>(std::integral_constant<int, K>) {
    launch(warp_weighing_kernel<K>, {count_tiles(job, kWeighingTileWidth, kWeighingTileHeight), kWarpThreads}, stream,
           job);
  });
}

}  // namespace opp::cuda
