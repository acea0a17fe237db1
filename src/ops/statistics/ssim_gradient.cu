#include "cuda/launch.cuh"
#include "ops/statistics/ssim_tile.hpp"

namespace opp::cuda {
namespace {

template <class Real, bool kGathers>
__global__ void __launch_bounds__(kSsimTileThreads, sizeof(Real) == 4 ? 4 : 2)
    ssim_gradient_kernel(const __grid_constant__ SsimGradientImages images, const __grid_constant__ SsimJob job,
                         u32 across) {
  __shared__ SsimTile<Real> tile;
  const s64 left = s64{blockIdx.x % across} * SsimTile<Real>::kWidth;
  const s64 top = s64{blockIdx.x / across} * SsimTile<Real>::kHeight;
  await_earlier_work();
  const SsimGradientPlane<Real> plane = images.plane<Real>(job, static_cast<int>(blockIdx.y));
  kGathers ? tile.gather(job, plane, left, top) : tile.find_factors(job, plane, left, top);
}

}  // namespace

void ssim_gradient(const SsimJob& job, const SsimGradientImages& images, Stream stream) {
  TypeSet<float, double>::visit(job.type, [&]<class Real>(Real) {
    const auto cover = [&](auto kernel, Size size) {
      const s64 across = divide_up(size.width, SsimTile<Real>::kWidth);
      const s64 blocks = across * divide_up(size.height, SsimTile<Real>::kHeight);
      launch(kernel, {grid_size(blocks), kSsimTileThreads}, stream, images, job, grid_size(across));
    };
    cover(ssim_gradient_kernel<Real, false>, job.windows_in(images.size));
    cover(ssim_gradient_kernel<Real, true>, images.size);
  });
}

}  // namespace opp::cuda
