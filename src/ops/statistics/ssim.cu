#include "cuda/for_each.cuh"
#include "cuda/reduce.cuh"
#include "ops/statistics/ssim.hpp"

OPP_FOR_EACH(opp::ShrinkPlanes);

namespace opp::cuda {
namespace {

constexpr int kThreads = 256;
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
  for (int i = 1; i < kThreads / kWarp; ++i) value += of_warps[i];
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

__device__ __noinline__ float recount(const SsimJob& job, int plane, int scale, s64 x, s64 y) {
  return static_cast<float>(
      job.recount(job.plane_at(plane, scale), x + job.margin, y + job.margin, scale == job.scales - 1));
}

template <bool kHasPivots, bool kRaisesWindows>
__global__ void __launch_bounds__(kThreads, 4)
    tile_kernel(const __grid_constant__ SsimJob job, int scale, float weight, u32 across, u32 tiles) {
  __shared__ float2 pixels[kRows][kColumns];
  // An odd pitch puts the rows of neighbouring threads in different banks.
  __shared__ float4 columns[kSsimTileHeight][kColumns | 1];
  const int thread = static_cast<int>(threadIdx.x);
  const s64 left = s64{blockIdx.x % tiles % across} * kSsimTileWidth;
  const s64 top = s64{blockIdx.x % tiles / across} * kSsimTileHeight;
  await_earlier_work();
  const SsimPlane plane = job.plane_at(static_cast<int>(blockIdx.x / tiles), scale);
  const Size windows = job.windows_in(plane.images.size);
  float sum = 0;
  if (left < windows.width && top < windows.height) {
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
        const auto value = [&](int image) {
          return static_cast<float>((plane.at<T>(image, x, y) - own[image]) * unit);
        };
        const float2 pair{value(0), value(1)};
        if (thread < kRowsAtOnce * kColumns && row == i * kRowsAtOnce + thread / kColumns)
          pixels[row][thread % kColumns] = pair;
      }
    });
    __syncthreads();
    for (int item = thread; item < kColumns * (kSsimTileHeight / kRun); item += kThreads) {
      const int x = item % kColumns;
      const int y = item / kColumns * kRun;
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
      sum += recount(job, static_cast<int>(blockIdx.x / tiles), scale, left + x + lowest_bit(unsound), top + y);
  }
  const double total = sum_of_block(sum);
  if (thread == 0) job.tile_sums[scale][blockIdx.x] = total;
}

__global__ void __launch_bounds__(kThreads) finish_kernel(const __grid_constant__ SsimJob job) {
  const int plane = static_cast<int>(blockIdx.x);
  await_earlier_work();
  const double result = job.result(plane, [&](int scale) {
    const double* sums = job.sums_of(plane, scale);
    const Size tiles = job.tiles_at(scale);
    double sum = 0;
#pragma unroll 8
    for (s64 i = threadIdx.x; i < tiles.width * tiles.height; i += kThreads) sum += sums[i];
    return sum_of_block(sum);
  });
  if (threadIdx.x == 0) write_as(job.dst + plane * job.dst_bytes, job.dst_type, result);
}

}  // namespace

void sum_similarities(const SsimJob& job, int scale, Stream stream) {
  const auto [across, down] = job.tiles_at(scale);
  const auto kernel = job.has_pivots       ? tile_kernel<true, false>
                      : job.raises_windows ? tile_kernel<false, true>
                                           : tile_kernel<false, false>;
  launch(kernel, {grid_size(across * down * job.pairs.count * job.channels), kThreads}, stream, job, scale,
         static_cast<float>(weight_of_scale(scale)), grid_size(across), grid_size(across * down));
}

void finish_similarities(const SsimJob& job, Stream stream) {
  launch(finish_kernel, {grid_size(job.pairs.count * job.channels), kThreads}, stream, job);
}

}  // namespace opp::cuda
