#include "cuda/map.cuh"
#include "ops/geometry/mirror.hpp"

namespace opp::cuda {
namespace {

/// The last few pixels of a reversed stretch, for which a whole run would start before the row.
template <int kBytes, int N>
__device__ __noinline__ Words<N * kBytes> load_short_run(const u8* first, int count) {
  const int missing = (N - count) * kBytes;
  Words<N * kBytes> words{};
#pragma unroll
  for (int i = 0; i < N * kBytes; ++i) words[i / 4] |= i >= missing ? u32{first[i - missing]} << (8 * (i % 4)) : 0;
  return words;
}

/// This lane's run of a stretch of `count` pixels from `first` on, which may be read backwards.
template <int kBytes, int N>
OPP_DEVICE Words<N * kBytes> load_stretch(const u8* first, int count, bool backwards, const u8* end) {
  const int offset = static_cast<int>(threadIdx.x % kWarp) * N;
  if (offset >= count) return {};
  const int wanted = smaller(count - offset, N);
  if (!backwards) return load_run<N * kBytes>(first + offset * kBytes, wanted * kBytes, end);

  const Words<N * kBytes> words = wanted == N
                                      ? load_run<N * kBytes>(first + (count - offset - N) * kBytes, N * kBytes, end)
                                      : load_short_run<kBytes, N>(first, wanted);
  const auto source_of = [](int byte) { return (N - 1 - byte / kBytes) * kBytes + byte % kBytes; };
  Words<N * kBytes> reversed;
#pragma unroll
  for (int w = 0; w < N * kBytes / 4; ++w) {
    // Each half of a word is one permutation, which the compiler drops where it can.
    const auto half = [&](int byte) {
      const int a = source_of(byte);
      const int b = source_of(byte + 1);
      return __byte_perm(words[a / 4], words[b / 4], a % 4 | (4 + b % 4) << 4);
    };
    reversed[w] = kBytes % 4 == 0 ? words[source_of(4 * w) / 4] : __byte_perm(half(4 * w), half(4 * w + 2), 0x5410);
  }
  return reversed;
}

/// A warp makes a stretch of a row. In place it also makes the opposite one, and reads both before it writes either.
template <int kBytes>
__global__ void __launch_bounds__(kMapWarps* kWarp)
    mirror_kernel(const __grid_constant__ MirrorJob job, u32 warps_per_row, u32 warps, s64 first_image) {
  constexpr int N = run_length(kBytes);
  __shared__ uint4 stages[kMapWarps][stage_chunks(N * kBytes)];
  const u32 warp = blockIdx.x * kMapWarps + threadIdx.x / kWarp;
  const s64 y = warp / warps_per_row;
  const s64 x = s64{warp % warps_per_row} * (kWarp * N);
  SourceRows src = job.src;
  SinkRows dst = job.dst;
  await_earlier_work();
  if (warp >= warps || (job.list.count > 0 && !job.take(first_image + blockIdx.y, src, dst))) return;

  const bool in_place = src.first == dst.first && src.step == dst.step;
  const s64 width = in_place ? job.swaps_in_row(y) : job.size.width;
  if (x >= width) return;
  const auto count = static_cast<int>(smaller<s64>(width - x, kWarp * N));
  const s64 here = y * dst.step + x * kBytes;
  const s64 opposite = job.opposite_row(y) * src.step + (job.reverses_rows() ? job.size.width - x - count : x) * kBytes;
  const auto load = [&](s64 place) {
    return load_stretch<kBytes, N>(src.first + place, count, job.reverses_rows(), src.end);
  };
  const auto store = [&](s64 place, const Words<N * kBytes>& words) {
    store_runs<N * kBytes>(dst.first + place, count * kBytes, dst.alpha_bytes, words, stages[threadIdx.x / kWarp]);
  };
  const Words<N * kBytes> from_opposite = load(opposite);
  if (in_place) {
    const Words<N * kBytes> from_here = load(here);
    __syncwarp();
    store(opposite, from_here);
  }
  store(here, from_opposite);
}

}  // namespace

void mirror(const MirrorJob& job, Stream stream) {
  visit_pixel_bytes(job.pixel_bytes, [&]<int kBytes>(std::integral_constant<int, kBytes>) {
    const s64 warps_per_row = divide_up(job.size.width, kWarp * run_length(kBytes));
    const unsigned warps = grid_size(warps_per_row * job.size.height);
    const s64 images = larger<s64>(job.list.count, 1);
    for (s64 first = 0; first < images; first += kMostGridDepth) {
      launch(mirror_kernel<kBytes>,
             {{divide_up(warps, kMapWarps), grid_size(smaller(images - first, kMostGridDepth))}, kMapWarps * kWarp},
             stream, job, grid_size(warps_per_row), warps, first);
    }
  });
}

}  // namespace opp::cuda
