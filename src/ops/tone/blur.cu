// A Gaussian blur of bytes with a sigma for each image, and their change of type and range, in one pass. A block makes
// a tile of one plane. It adds in the order of all linear filters: down the columns, into shared memory, and then
// across.

#include "core/border.hpp"
#include "cuda/dependent_launch.cuh"
#include "ops/filter/bell.hpp"
#include "ops/tone/runs.cuh"

namespace opp::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kRun = kToneRun;
constexpr int kMostTileWidth = 256;
constexpr int kTileHeight = 32;
/// The rows of a run that a thread sums at once, which share their loads.
constexpr int kRows = 4;

struct TiledJob : BlurJob {
  int tile_width;
  u32 tiles_across;
};

/// Taps by their distance from the middle. Those beyond the window are 0, which changes no sum.
template <int kReach>
using HalfBell = Array<float, kReach + 1>;

/// By one warp, with the bits of gaussian_blur()'s.
template <int kReach>
OPP_DEVICE void compute_bell(double sigma, int reach, HalfBell<kReach>& taps) {
  const int lane = threadIdx.x % kWarp;
  const double height = lane == 0 || (sigma > 0 && lane <= reach) ? bell_height(sigma, lane) : 0;
  double sum = 0;
#pragma unroll
  for (int i = -kReach; i <= kReach; ++i) sum += __shfl_sync(~0U, height, i < 0 ? -i : i);
  if (lane <= kReach) taps[lane] = static_cast<float>(height * (1 / sum));
}

/// load(j) gives the bytes of the run in the window's row j.
template <int kReach, class Load>
OPP_DEVICE void sum_down(const HalfBell<kReach>& taps, const Load& load, float* sums, int step) {
  Array<Array<float, kRun>, kRows> own{};
#pragma unroll
  for (int j = 0; j < kRows + 2 * kReach; ++j) {
    const ToneRun<u8> run = load(j);
#pragma unroll
    for (int i = 0; i < kRows * kRun; ++i) {
      const int distance = j - kReach - i / kRun < 0 ? kReach + i / kRun - j : j - kReach - i / kRun;
      float& sum = own[i / kRun][i % kRun];
      if (distance <= kReach) sum = std::fma(taps[distance], level_in<u8>(run, i % kRun), sum);
    }
  }
#pragma unroll
  for (int row = 0; row < kRows; ++row) *reinterpret_cast<float4*>(sums + row * step) = bits_as<float4>(own[row]);
}

template <int kReach>
__global__ void __launch_bounds__(kThreads, blocks_that_fit(kThreads, kReach <= 4 ? 5 : 3))
    blur_kernel(const __grid_constant__ PerItem<TiledJob> item, const Array<int, 2> reaches,
                const __grid_constant__ Tones tones) {
  constexpr int kMargin = round_up(kReach, kRun);
  constexpr int kStep = kMostTileWidth + 2 * kMargin;
  __shared__ alignas(16) float sums[kTileHeight * kStep];
  __shared__ s64 row_offsets[kTileHeight + 2 * kReach];
  __shared__ HalfBell<kReach> bells[2];
  const TiledJob job = item.own();
  await_earlier_work();
  const auto width = static_cast<int>(job.size.width);
  const auto height = static_cast<int>(job.size.height);
  const u32 tile = tones.channels == 1 ? blockIdx.x : blockIdx.x / 3;
  const int channel = blockIdx.x - tile * tones.channels;
  const int tile_row = tile / job.tiles_across;
  const int left = (tile - tile_row * job.tiles_across) * job.tile_width;
  const int top = tile_row * kTileHeight;
  const int columns = smaller(job.tile_width, width - left);
  const int rows = smaller(kTileHeight, height - top);
  const int runs = divide_up(columns, kRun);
  const u8* src = job.src.first + channel * job.src.channel_step;

  if (const int warp = threadIdx.x / kWarp; warp < 2) {
    compute_bell<kReach>(job.sigmas.is_given() ? job.sigmas[0] : job.sigma, warp == 0 ? reaches[0] : reaches[1],
                         bells[warp]);
  } else if (const int j = threadIdx.x - 2 * kWarp; j < kTileHeight + 2 * kReach) {
    row_offsets[j] = border_index(top - kReach + j, height, Border::mirror) * job.src.row_step;
#pragma unroll 1
    for (int x = 0; x < columns; x += kFetchedBytes) prefetch(src + row_offsets[j] + left + x);
  }
  __syncthreads();

  // Runs count from the margin's first. Those from `begin` to `end` are words of the image; the others go byte by byte.
  const HalfBell<kReach> down = bells[1];
  const int all_runs = runs + 2 * kMargin / kRun;
  const int groups = divide_up(rows, kRows);
  const bool has_words = (reinterpret_cast<s64>(src) | job.src.row_step) % kRun == 0;
  const int begin = larger(kMargin - left, 0) / kRun;
  const int end = has_words ? smaller((width - left + kMargin) / kRun, all_runs) : begin;
  const SmallDivisor per_words(larger(end - begin, 1));
#pragma unroll 1
  for (int i = threadIdx.x; i < groups * (end - begin); i += kThreads) {
    const int group = i / per_words;
    const int run = begin + i - group * (end - begin);
    const u8* column = src + (left - kMargin + run * kRun);
    const auto load = [&](int j) {
      return *reinterpret_cast<const ToneRun<u8>*>(column + row_offsets[group * kRows + j]);
    };
    sum_down<kReach>(down, load, sums + group * kRows * kStep + run * kRun, kStep);
  }
  const int others = all_runs - (end - begin);
#pragma unroll 1
  for (int i = kThreads - 1 - threadIdx.x; i < groups * others; i += kThreads) {
    const int group = i / SmallDivisor(others);
    const int other = i - group * others;
    const int run = other < begin ? other : other + end - begin;
    const auto at = [&](int k) { return border_index(left - kMargin + run * kRun + k, width, Border::mirror); };
    const Array<int, kRun> x{at(0), at(1), at(2), at(3)};
    const auto load = [&](int j) {
      const u8* row = src + row_offsets[group * kRows + j];
      return bits_as<ToneRun<u8>>(Array<u8, kRun>{row[x[0]], row[x[1]], row[x[2]], row[x[3]]});
    };
    sum_down<kReach>(down, load, sums + group * kRows * kStep + run * kRun, kStep);
  }
  __syncthreads();

  // A thread keeps its run from row to row.
  const HalfBell<kReach> across = bells[0];
  const int rows_at_once = kThreads / SmallDivisor(runs);
  const int first_row = static_cast<int>(threadIdx.x) / SmallDivisor(runs);
  const int x = (threadIdx.x - first_row * runs) * kRun;
  if (first_row >= rows_at_once) return;
  const float scale = tones.scale[channel];
  const float offset = tones.offset[channel];
  const ToneImage& dst = job.dst;
  const auto for_each_row = [&]<class T>(T) {
    u8* to = dst.first + channel * dst.channel_step + (top + first_row) * dst.row_step +
             s64{left + x} * dst.pixel_elements * sizeof(T);
    const bool is_whole = !dst.is_interleaved() && x + kRun <= columns &&
                          (reinterpret_cast<s64>(to) | dst.row_step) % alignof(ToneRun<T>) == 0;
    const s64 step = rows_at_once * dst.row_step;
    const auto make_rows = [&](const auto& store) {
#pragma unroll 1
      for (int row = first_row; row < rows; row += rows_at_once, to += step) {
        constexpr int kLoaded = kRun + 2 * kMargin;
        const auto line = bits_as<Array<float, kLoaded>>(load_aligned<kLoaded * sizeof(float)>(sums + row * kStep + x));
        store(packed_run<T>([&](int i) {
          float sum = 0;
#pragma unroll
          for (int k = -kReach; k <= kReach; ++k) sum = std::fma(across[k < 0 ? -k : k], line[kMargin + i + k], sum);
          return std::fma((sum + 0x1p23F) - 0x1p23F, scale, offset);
        }));
      }
    };
    if (is_whole) return make_rows([&](const ToneRun<T>& run) { *reinterpret_cast<ToneRun<T>*>(to) = run; });
    make_rows([&](const ToneRun<T>& run) {
#pragma unroll
      for (int i = 0; i < kRun; ++i) {
        if (x + i < columns) reinterpret_cast<T*>(to)[i * dst.pixel_elements] = bits_as<Array<T, kRun>>(run)[i];
      }
    });
  };
  visit_anywhere(ToneTypes(), dst.type, for_each_row);
}

}  // namespace

void blur_and_scale(const BlurJob& job, Size window, const Tones& tones, Stream stream) {
  const Array<int, 2> reaches{static_cast<int>(window.width / 2), static_cast<int>(window.height / 2)};
  const int reach = larger(reaches[0], reaches[1]);
  const s64 width = round_up(divide_up(job.size.width, divide_up(job.size.width, kMostTileWidth)), 4 * kRun);
  const s64 across = divide_up(job.size.width, width);
  launch(reach <= 2   ? blur_kernel<2>
         : reach <= 4 ? blur_kernel<4>
                      : blur_kernel<kMostBlurWindow / 2>,
         {grid_size(across * divide_up(job.size.height, kTileHeight) * tones.channels), kThreads}, stream,
         TiledJob{job, static_cast<int>(width), grid_size(across)}, reaches, tones);
}

}  // namespace opp::cuda
