#include "npp/kernels/fixed_alpha.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/map-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

void blend_fixed_rows(const FixedCompositing& how, int unit_channels, const PointwiseJob& job) {
  const MapSource sources[] = {{job, 0, unit_channels}, {job, 1, unit_channels}};
  visit_fixed_blend(how, job.layouts[0].type, unit_channels, [&]<class Unit>(Unit, const auto& functor) {
    const MapKernel kernels[] = {map_kernel<Unit, Unit, Unit>(functor)};
    map(job.size, kernels, job.dst, sources, job.stream);
  });
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(blend_fixed_rows);

void blend_fixed(const FixedCompositing& how, int unit_channels, const PointwiseJob& job) {
  HWY_DYNAMIC_DISPATCH(blend_fixed_rows)(how, unit_channels, job);
}

}  // namespace opp::cpu
#endif
