#include "cuda/listed_items.cuh"
#include "cuda/reduce.cuh"
#include "ops/statistics/listed.hpp"
#include "ops/statistics/ssim_tile.hpp"

namespace opp::cuda {
namespace {

constexpr int kThreads = kSsimTileThreads;
constexpr int kColumns = kSsimTileWidth + kSsimTaps - 1;
constexpr int kRows = kSsimTileHeight + kSsimTaps - 1;
/// The results that a thread makes along the axis that it filters.
constexpr int kRun = 4;

/// The first thread gets the sum.
OPP_DEVICE double sum_of_block(double value) {
  __shared__ double of_warps[kThreads / kWarp];
  value = merge_lanes(value, 1, [](double a, double b) { return a + b; });
  __syncthreads();
  if (lane_in_warp() == 0) of_warps[threadIdx.x / kWarp] = value;
  __syncthreads();
  for (u32 i = 1; i < blockDim.x / kWarp; ++i) value += of_warps[i];
  return value;
}

template <class Load>
OPP_DEVICE Array<Moments, kRun> weighted(const SsimJob& job, const Load& load) {
  Array<Moments, kRun> sums{};
#pragma unroll
  for (int i = 0; i < kRun + kSsimTaps - 1; ++i) {
    const Moments moments = load(i);
#pragma unroll
    for (int k = 0; k < 4 * kRun; ++k) {
      if (i >= k / 4 && i - k / 4 < kSsimTaps)
        sums[k / 4][k % 4] = std::fma(job.taps[i - k / 4], moments[k % 4], sums[k / 4][k % 4]);
    }
  }
  return sums;
}

OPP_DEVICE SsimPlane own_plane(const SsimJob& job, const SsimImages& images, int scale) {
  return job.plane_at(images, static_cast<int>(blockIdx.y), scale);
}

__global__ void __launch_bounds__(kThreads)
    shrink_kernel(const __grid_constant__ PerItem<SsimImages> item, const __grid_constant__ SsimJob job, int scale) {
  const SsimImages& images = item.own_in_place();
  const SsimPlane from = own_plane(job, images, scale - 1);
  const Size size = job.size_at(images.size, scale);
  const s64 place = s64{blockIdx.x} * kThreads + threadIdx.x;
  await_earlier_work();
  if (place < 2 * size.width * size.height)
    job.shrink(from, scale, size, place % size.width, place / size.width, images.shrunk(scale));
}

__device__ __noinline__ float recount(const SsimJob& job, const SsimImages& images, int scale, s64 x, s64 y) {
  return static_cast<float>(
      job.recount(own_plane(job, images, scale), x + job.margin, y + job.margin, scale == job.scales - 1));
}

template <bool kHasPivots, bool kRaisesWindows>
__global__ void __launch_bounds__(kThreads, 4)
    tile_kernel(const __grid_constant__ PerItem<SsimImages> item, const __grid_constant__ SsimJob job, int scale,
                float weight) {
  __shared__ float2 pixels[kRows][kColumns];
  // An odd pitch puts the rows of neighbouring threads in different banks.
  __shared__ float4 columns[kSsimTileHeight][kColumns | 1];
  const int thread = static_cast<int>(threadIdx.x);
  const SsimImages& images = item.own_in_place();
  const SsimPlane plane = own_plane(job, images, scale);
  const Size windows = job.windows_in(plane.size);
  const auto across = static_cast<u32>(larger<s64>(divide_up(windows.width, kSsimTileWidth), 1));
  const s64 left = s64{blockIdx.x % across} * kSsimTileWidth;
  const s64 top = s64{blockIdx.x / across} * kSsimTileHeight;
  await_earlier_work();
  // The list of the drop-in has blocks for its largest image.
  if (left >= windows.width || top >= windows.height) return;
  float sum = 0;
  Array<float, 2> pivots{};
  using Types = std::conditional_t<kHasPivots, SsimTypes, TypeSet<u8, s8, u16, s16, float>>;
  visit_anywhere(Types{}, plane.type, [&]<class T>(T) {
    const auto unit = static_cast<RealFor<T>>(job.unit);
    Array<RealFor<T>, 2> own{};
    for (int image = 0; kHasPivots && image < 2; ++image) {
      own[image] = plane.at<T>(image, left + kColumns / 2, top + kRows / 2);
      pivots[image] = static_cast<float>(own[image] * unit);
    }
    constexpr int kRowsAtOnce = kThreads / kColumns;
    const s64 x = left + thread % kColumns + job.margin - kSsimTaps / 2;
#pragma unroll
    for (int i = 0; i < divide_up(kRows, kRowsAtOnce); ++i) {
      const int row = smaller(i * kRowsAtOnce + thread / kColumns, kRows - 1);
      const s64 y = top + row + job.margin - kSsimTaps / 2;
      const auto value = [&](int image) { return static_cast<float>((plane.at<T>(image, x, y) - own[image]) * unit); };
      const float2 pair{value(0), value(1)};
      if (thread < kRowsAtOnce * kColumns && row == i * kRowsAtOnce + thread / kColumns)
        pixels[row][thread % kColumns] = pair;
    }
  });
  __syncthreads();
  for (int run = thread; run < kColumns * (kSsimTileHeight / kRun); run += kThreads) {
    const int x = run % kColumns;
    const int y = run / kColumns * kRun;
    const auto sums = weighted(job, [&](int i) { return moments_of(pixels[y + i][x].x, pixels[y + i][x].y); });
#pragma unroll
    for (int i = 0; i < kRun; ++i) columns[y + i][x] = {sums[i][0], sums[i][1], sums[i][2], sums[i][3]};
  }
  __syncthreads();
  const int x = thread / kSsimTileHeight * kRun;
  const int y = thread % kSsimTileHeight;
  const auto sums =
      weighted(job, [&](int i) { return bits_as<Moments>(load_aligned<kChunkBytes>(&columns[y][x + i])); });
  const bool is_last = scale == job.scales - 1;
  u32 unsound = 0;
#pragma unroll
  for (int i = 0; i < kRun; ++i) {
    if (left + x + i >= windows.width || top + y >= windows.height) continue;
    if constexpr (kHasPivots) {
      const float similarity = job.similarity(sums[i], pivots, is_last);
      sum += std::isnan(similarity) ? 0 : similarity;
      unsound |= std::isnan(similarity) ? 1U << i : 0;
    } else {
      const float similarity = job.similarity(sums[i], is_last);
      sum += kRaisesWindows ? __powf(similarity, weight) : similarity;
    }
  }
  for (; unsound != 0 && !std::isnan(sum); unsound &= unsound - 1)
    sum += recount(job, images, scale, left + x + lowest_bit(unsound), top + y);
  const double total = sum_of_block(sum);
  if (thread == 0) images.sums(scale)[blockIdx.x] = total;
}

/// The same for f64, all in doubles.
__global__ void __launch_bounds__(kSsimTileThreads, 2)
    double_tile_kernel(const __grid_constant__ PerItem<SsimImages> item, const __grid_constant__ SsimJob job, int scale,
                       float /*weight*/) {
  __shared__ SsimTile<double> tile;
  const SsimImages& images = item.own_in_place();
  const SsimPlane plane = own_plane(job, images, scale);
  const auto across = static_cast<u32>(job.tiles_at(images.size, scale).width);
  const s64 left = s64{blockIdx.x % across} * kSsimTileWidth;
  const s64 top = s64{blockIdx.x / across} * kSsimTileHeight;
  await_earlier_work();
  double sum = 0;
#pragma unroll 1
  for (int x = 0; x < kSsimTileWidth; x += SsimTile<double>::kWidth)
    sum += tile.sum_similarities(job, plane, left + x, top, scale == job.scales - 1);
  sum = sum_of_block(sum);
  if (threadIdx.x == 0) images.sums(scale)[blockIdx.x] = sum;
}

__global__ void __launch_bounds__(kThreads)
    finish_kernel(const __grid_constant__ PerItem<SsimImages> item, const __grid_constant__ SsimJob job) {
  const SsimImages& images = item.own_in_place();
  const Size size = images.size;
  await_earlier_work();
  const double result = job.result(size, [&](int scale) {
    const double* sums = images.sums(scale);
    const Size tiles = job.tiles_at(size, scale);
    double sum = 0;
#pragma unroll 8
    for (s64 i = threadIdx.x; i < tiles.width * tiles.height; i += blockDim.x) sum += sums[i];
    return sum_of_block(sum);
  });
  if (threadIdx.x == 0) write_as(images.dst, job.dst_type, result);
}

struct DescribePair {
  /// One table serves all launches, whose kernels leave out the blocks that they do not need.
  OPP_DEVICE u32 operator()(s64 i, SsimImages& images) const {
    const ImagesToCompare pair = pairs.at(i);
    images.src.rows = pair.src;
    images.other.rows = pair.other;
    images.size = pair.size;
    return kHighest<u32>;
  }

  ListedPairs pairs;
};

}  // namespace

void ssim(const SsimJob& job, const SsimImages& images, const ListedPairs* pairs, Stream stream) {
  const auto kernel = job.type == Type::f64 ? double_tile_kernel
                      : job.has_pivots      ? tile_kernel<true, false>
                      : job.raises_windows  ? tile_kernel<false, true>
                                            : tile_kernel<false, false>;
  const auto blocks_at = [&](int scale) {
    const Size tiles = job.tiles_at(images.size, scale);
    return grid_size(tiles.width * tiles.height);
  };
  const auto run = [&](const PerItem<SsimImages>& item, Stream /*images*/) {
    for (int scale = 0; scale < job.scales; ++scale) {
      const auto [width, height] = job.size_at(images.size, scale);
      if (job.shrink_at(scale) > 1)
        launch(shrink_kernel, {grid_size(divide_up(2 * width * height, kThreads)), kThreads}, stream, item, job, scale);
      launch(kernel, {blocks_at(scale), kThreads}, stream, item, job, scale,
             static_cast<float>(weight_of_scale(scale)));
    }
    launch(finish_kernel, {1, blocks_at(0) <= kThreads ? u32{kWarp} : u32{kThreads}}, stream, item, job);
  };
  pairs != nullptr ? launch_listed(pairs->count, images, DescribePair{*pairs}, stream, run) : run(images, stream);
}

}  // namespace opp::cuda
