// A thread takes rows of SsimTile's tiles.

#include <memory>
#include <numeric>

#include "cpu/parallel.hpp"
#include "ops/statistics/ssim_tile.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {
namespace {

// Flattened, the steps take on this instruction set. The copies of the arguments cannot be what a step writes.

template <class Real>
[[gnu::flatten]] void differentiate_row(SsimTile<Real>& tile, SsimJob job, SsimGradientPlane<Real> plane, s64 top,
                                        bool gathers) {
  for (s64 left = 0; left < (gathers ? plane.images.size : plane.windows).width; left += SsimTile<Real>::kWidth)
    gathers ? tile.gather(job, plane, left, top) : tile.find_factors(job, plane, left, top);
}

[[gnu::flatten]] double sum_row(SsimTile<double>& tile, SsimJob job, SsimPlane plane, s64 top, bool is_last) {
  double sum = 0;
  for (s64 left = 0; left < job.windows_in(plane.size).width && !std::isnan(sum); left += SsimTile<double>::kWidth)
    sum += tile.sum_similarities(job, plane, left, top, is_last);
  return sum;
}

/// Calls work(tile, row) for each row of tiles that cover a size.
template <class Real, class Work>
void for_each_row(Size size, const Work& work) {
  parallel_for(divide_up(size.height, kSsimTileHeight), size.width * size.height * 64, [&](s64 begin, s64 end) {
    const auto tile = std::make_unique_for_overwrite<SsimTile<Real>>();
    for (s64 row = begin; row < end; ++row) work(*tile, row);
  });
}

}  // namespace

double sum_tiles(const SsimJob& job, const SsimPlane& plane, int scale, double* row_sums) {
  const Size windows = job.windows_in(plane.size);
  for_each_row<double>(windows, [&](SsimTile<double>& tile, s64 row) {
    row_sums[row] = sum_row(tile, job, plane, row * kSsimTileHeight, scale == job.scales - 1);
  });
  return std::accumulate(row_sums, row_sums + divide_up(windows.height, kSsimTileHeight), 0.0);
}

void differentiate_tiles(const SsimJob& job, const SsimGradientImages& images, int channel) {
  TypeSet<float, double>::visit(job.type, [&]<class Real>(Real) {
    const SsimGradientPlane<Real> plane = images.plane<Real>(job, channel);
    for (const bool gathers : {false, true}) {
      for_each_row<Real>(gathers ? images.size : plane.windows, [&](SsimTile<Real>& tile, s64 row) {
        differentiate_row(tile, job, plane, row * kSsimTileHeight, gathers);
      });
    }
  });
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(sum_tiles);
HWY_EXPORT(differentiate_tiles);

double sum_similarities_in_doubles(const SsimJob& job, const SsimPlane& plane, int scale, double* row_sums) {
  return HWY_DYNAMIC_DISPATCH(sum_tiles)(job, plane, scale, row_sums);
}

void ssim_gradient(const SsimJob& job, const SsimGradientImages& images, int channel) {
  HWY_DYNAMIC_DISPATCH(differentiate_tiles)(job, images, channel);
}

}  // namespace opp::cpu
#endif
