#pragma once

// The pointwise skeleton for types and channel counts that are known only at run time. A warp takes a stretch of a row,
// and its lanes take elements in turn, so any alignment is as good as another and only the wanted elements are touched.

#include "core/input.hpp"
#include "cuda/launch.cuh"
#include "opp/types.hpp"

namespace opp::cuda {

inline constexpr int kStridedWarps = 4;

/// One lane's part of a stretch: elements first, first + 32, and so on, while they are less than `count` past the
/// first.
struct LanePart {
  OPP_DEVICE bool has(int i) const { return i * kWarp < count; }

  /// The first element of the warp's stretch, and this lane's number.
  s64 start;
  int lane;
  s64 y;
  int count;
};

template <int N, class Work>
__global__ void __launch_bounds__(kStridedWarps* kWarp)
    strided_kernel(const __grid_constant__ Work work, s64 width, u32 warps_per_row, u32 warps) {
  const u32 warp = blockIdx.x * kStridedWarps + threadIdx.x / kWarp;
  const u32 y = warps == warps_per_row ? 0 : warp / warps_per_row;
  const s64 start = s64{warp - y * warps_per_row} * (kWarp * N);
  const auto lane = static_cast<int>(threadIdx.x % kWarp);
  await_earlier_work();
  if (warp < warps) work(LanePart{start, lane, y, static_cast<int>(smaller<s64>(width - start, kWarp * N)) - lane});
}

/// Calls work(LanePart) for parts of N elements. `size` counts elements.
template <int N, class Work>
void map_strided(Size size, Stream stream, const Work& work) {
  const s64 warps_per_row = divide_up(size.width, kWarp * N);
  const unsigned warps = grid_size(warps_per_row * size.height);
  launch(strided_kernel<N, Work>, {divide_up(warps, kStridedWarps), kStridedWarps * kWarp}, stream, work, size.width,
         grid_size(warps_per_row), warps);
}

}  // namespace opp::cuda
