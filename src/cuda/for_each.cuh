#pragma once

#include "cuda/launch.cuh"
#include "opp/types.hpp"

namespace opp::cuda {

inline constexpr int kForEachThreads = 256;

template <class Work>
__global__ void __launch_bounds__(kForEachThreads)
    for_each_kernel(const __grid_constant__ Work work, s64 width, u32 blocks_across) {
  const s64 x = s64{blockIdx.x % blocks_across} * kForEachThreads + threadIdx.x;
  await_earlier_work();
  if (x < width) work(x, s64{blockIdx.x / blocks_across});
}

/// Calls work(x, y) with a thread for each place, for work that is too scattered or too rare to gain from a skeleton.
template <class Work>
void for_each(Size size, Stream stream, const Work& work) {
  const s64 blocks_across = divide_up(size.width, kForEachThreads);
  launch(for_each_kernel<Work>, {grid_size(blocks_across * size.height), kForEachThreads}, stream, work, size.width,
         grid_size(blocks_across));
}

}  // namespace opp::cuda

/// Compiles for_each() with a Work, for files that nvcc does not see.
#define OPP_FOR_EACH(...) template void opp::cuda::for_each(opp::Size, opp::Stream, const __VA_ARGS__&)
