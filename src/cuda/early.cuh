#pragma once

// A kernel that starts while the one before it is ending can send for its inputs before it awaits that one. The
// second-level cache is coherent, so what is written in the meantime still arrives. Memory is then busy through the
// tail of one call and the start of the next, which are a third of the time of a 4K image of bytes.

#include "core/window_job.hpp"
#include "cuda/access.cuh"

namespace opp::cuda {

#ifndef __CUDACC_RTC__
static __constant__ int g_knobs[4];
static int knob(const char* name, int otherwise) { return std::getenv(name) ? std::atoi(std::getenv(name)) : otherwise; }
static void set_knobs() {
  static const bool done = [] {
    int v[4] = {knob("EARLY", 1), knob("AHEAD", 0), knob("K2", 2), knob("K3", 0)};
    cudaMemcpyToSymbol(g_knobs, v, sizeof(v));
    return true;
  }();
}
#else
__device__ const int g_knobs[4] = {1, 0, 0, 0};
#endif

/// Those of an H100.
inline constexpr u32 kMultiprocessors = 132;

/// Whether this block may start early. Later ones would gain nothing.
OPP_DEVICE bool is_in_first_wave(int blocks_per_multiprocessor) {
  return g_knobs[0] != 0 && blockIdx.x < kMultiprocessors * blocks_per_multiprocessor;
}

/// A warp sends for some bytes.
OPP_DEVICE void fetch_early([[maybe_unused]] const u8* first, [[maybe_unused]] int bytes) {
#if __CUDA_ARCH__ >= 900
  if (g_knobs[0] == 2) {
    for (int offset = threadIdx.x % kWarp * 64; offset < bytes; offset += kWarp * 64) prefetch(first + offset);
    return;
  }
  if (g_knobs[0] == 0) return;
  const int skipped = -misalignment(first, kChunkBytes) & (kChunkBytes - 1);
  const int whole = (bytes - skipped) & -kChunkBytes;
  if (threadIdx.x % kWarp == 0 && whole > 0)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first + skipped), "r"(whole));
#endif
}

/// A block sends for the source's part of the windows of so many pixels of dst, from (x, y) on.
OPP_DEVICE void fetch_windows_early(const WindowJob& job, s64 x, s64 y, int width, int height, int element_bytes) {
  const s64 left = larger<s64>(job.left + x, 0);
  const s64 count = smaller(job.left + x + width + job.width - 1, job.src_size.width) - left;
  const s64 end = smaller(job.top + y + height + job.height - 1, job.src_size.height);
  const int pixel_bytes = job.channels * element_bytes;
  if (g_knobs[0] == 3) {
    const int bytes = static_cast<int>(count) * pixel_bytes;
    const s64 top = larger<s64>(job.top + y, 0);
    const u8* corner = job.src.row(top) + left * pixel_bytes;
#pragma unroll 1
    for (int row = threadIdx.x / 8; row < end - top; row += blockDim.x / 8) {
#pragma unroll 1
      for (int offset = threadIdx.x % 8 * 64; offset < bytes; offset += 8 * 64) prefetch(corner + row * job.src.step + offset);
    }
    return;
  }
#pragma unroll 1
  for (s64 row = larger<s64>(job.top + y, 0) + threadIdx.x / kWarp; row < end && count > 0; row += blockDim.x / kWarp)
    fetch_early(job.src.row(row) + left * pixel_bytes, static_cast<int>(count) * pixel_bytes);
}

}  // namespace opp::cuda
