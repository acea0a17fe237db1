// One image of a type that needs doubles, with a short filter. A thread has a pixel, and its window stays in registers.

#include "ops/geometry/warp.cuh"

namespace opp::cuda {
namespace {

template <class T, int K>
__global__ void __launch_bounds__(kWarpThreads, blocks_that_fit(kWarpThreads, K == 4 ? 6 : 10))
    warp_doubles_kernel(const __grid_constant__ WarpJob job, u32 tiles_across) {
  const WarpImage& image = job.image;
  const auto x = static_cast<int>(blockIdx.x % tiles_across * kPixelTileWidth + threadIdx.x % kPixelTileWidth);
  const auto y = static_cast<int>(blockIdx.x / tiles_across * kPixelTileHeight + threadIdx.x / kPixelTileWidth);
  await_earlier_work();
  if (x >= image.width || y >= image.height) return;
  WarpWindow<double, K> window;
  const bool found = find_window(job, true, x, y, window);
  if (!found && job.keeps_outside) return;
  const auto& [across, down] = window;
  if (!found || across.count != K || smaller(across.first, down.first) < 0 || across.first + K > image.src_width ||
      down.first + K > image.src_height)
    return warp_general_pixel<T, 0, K>(job, x, y);

  const u8* corner = own_rows(image.src).row(down.first) + s64{across.first} * job.pixel_bytes;
  T* to = reinterpret_cast<T*>(own_rows(image.dst).row(y)) + s64{x} * job.channels;
  const int channels = image.dst.alpha_bytes != 0 ? 3 : job.channels;
  // All channels are read before any is written, so that their loads are in flight together.
  Array<T, 4> pixel{};
#pragma unroll
  for (int c = 0; c < 4 && c < channels; ++c) {
    const auto at = [&](int k, int r) {
      return reinterpret_cast<const T*>(corner + r * image.src.step + k * job.pixel_bytes)[c];
    };
    double sum = kEmptySum;
#pragma unroll
    for (int r = 0; r < K && K > 1; ++r) {
      double row = kEmptySum;
#pragma unroll
      for (int k = 0; k < K; ++k) row = add_tap<T, double>(row, window.across.weights[k], at(k, r));
      sum = add_tap<T>(sum, window.down.weights[r], row);
    }
    pixel[c] = K == 1 ? at(0, 0) : element_of_sum<T>(sum, job.doubles.gain);
  }
#pragma unroll
  for (int c = 0; c < 4 && c < channels; ++c) to[c] = pixel[c];
}

template <class T, int K>
void launch_doubles(const PerItem<WarpJob>& item, Stream stream) {
  launch(warp_doubles_kernel<T, K>, {count_tiles(item.value, kPixelTileWidth, kPixelTileHeight), kWarpThreads}, stream,
         item.value, divide_up(item.value.image.width, kPixelTileWidth));
}

}  // namespace

WarpLauncher warp_launcher_for_doubles(const WarpJob& job) {
  WarpLauncher launcher = nullptr;
  TypeSet<s32, double>::visit(job.type, [&]<class T>(T) {
    visit_int<1, 2, 4>(job.taps(), [&]<int K>(std::integral_constant<int, K>) { launcher = launch_doubles<T, K>; });
  });
  return launcher;
}

}  // namespace opp::cuda
