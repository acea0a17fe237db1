#pragma once

// The elements of a SumJob, four neighbours at a time.

#include "cuda/reduce.cuh"
#include "ops/statistics/integral.hpp"

namespace opp::cuda {

template <class Sum>
using FourSums = Array<Sum, 4>;

template <class Sum>
OPP_DEVICE Sum total_of(const FourSums<Sum>& four) {
  return (four[0] + four[1]) + (four[2] + four[3]);
}

template <class Sum>
OPP_DEVICE Sum total_of_warp(Sum value) {
#pragma unroll
  for (int distance = 1; distance < kWarp; distance *= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

#if __CUDA_ARCH__ >= 800
OPP_DEVICE u32 total_of_warp(u32 value) { return __reduce_add_sync(~0U, value); }
#endif

/// For each of a warp's elements, `carry` and those before it. `carry` then has them all.
template <class Sum>
OPP_DEVICE FourSums<Sum> sums_before(const FourSums<Sum>& four, Sum& carry) {
  const Sum through = sum_up_to_lane(total_of(four));
  // Subtracting would cost a float its small digits.
  const Sum earlier = std::is_integral_v<Sum> ? through - total_of(four) : __shfl_up_sync(~0U, through, 1);
  FourSums<Sum> sums{carry + (lane_in_warp() == 0 ? Sum{} : earlier)};
#pragma unroll
  for (int i = 1; i < 4; ++i) sums[i] = sums[i - 1] + four[i - 1];
  carry += __shfl_sync(~0U, through, kWarp - 1);
  return sums;
}

/// Zeros stand for what lies past the row's end.
template <class Sum>
__device__ __noinline__ FourSums<Sum> load_addends(const SumJob& job, s64 x, s64 y, int channel) {
  FourSums<Sum> four{};
  visit_anywhere(RealTypes{}, job.src_type, [&]<class T>(T) {
    const T* from = reinterpret_cast<const T*>(job.src.row(y)) + x * job.channels + channel;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (x + i < job.size.width) four[i] = job.addend<Sum>(from[i * job.channels]);
    }
  });
  return four;
}

/// `count` may be more than 4, or under 1.
template <class To, class Sum>
OPP_DEVICE void store_sums_as(const SumJob& job, s64 x, s64 y, int channel, const FourSums<Sum>& sums, s64 count) {
  To* to = reinterpret_cast<To*>(job.dst.row(y)) + x * job.channels + channel;
  Array<To, 4> results;
#pragma unroll
  for (int i = 0; i < 4; ++i) results[i] = job.result<To>(sums[i]);
  if (job.channels == 1 && count >= 4 && misalignment(to, kChunkBytes) == 0) {
    *reinterpret_cast<AlignedWords<sizeof(results)>*>(to) = {bits_as<Words<sizeof(results)>>(results)};
    return;
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (i < count) to[i * job.channels] = results[i];
  }
}

template <class Sum>
OPP_DEVICE void store_sums(const SumJob& job, s64 x, s64 y, int channel, const FourSums<Sum>& sums, s64 count) {
  job.visit_result([&]<class To>(To) { store_sums_as<To>(job, x, y, channel, sums, count); });
}

}  // namespace opp::cuda
