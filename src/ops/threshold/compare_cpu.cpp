#include "ops/threshold/comparisons.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/channels-inl.hpp"
#include "cpu/map-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

/// AllChannels as a kernel. The compiler takes twice the instructions to sort the channels.
template <int C>
void reduce_channels(const void* functor, s64 blocks, void* out, const void* const* in, bool /*streams*/) {
  const hn::ScalableTag<u8> d;
  const AllChannels all = *static_cast<const AllChannels*>(functor);
  const auto* from = static_cast<const u8*>(in[0]);
  for (s64 x = 0; x < blocks * kBlockUnits; x += s64{hn::MaxLanes(d)}) {
    hn::Vec<decltype(d)> results[C];
    load_pixels(d, from + x * C, results);
    auto reduced = hn::Or(results[C - 1], hn::Set(d, all.ignored));
    for (int c = 0; c < C - 1; ++c) reduced = hn::And(reduced, results[c]);
    hn::StoreU(hn::Xor(reduced, hn::Set(d, all.inversion)), d, static_cast<u8*>(out) + x);
  }
}

/// Runs the kernel that compares, and then reduces the channels if need be.
HWY_NOINLINE void compare_and_reduce(const CompareParameters& parameters, const PointwiseJob& job,
                                     const MapKernel& kernel) {
  if (parameters.reduced_channels == 1) return map(job, kernel);
  MapSource sources[3];
  for (int i = 0; i < job.inputs; ++i) sources[i] = {job, i, parameters.reduced_channels};
  const AllChannels all(parameters);
  visit_int<2, 3, 4>(parameters.reduced_channels, [&]<int C>(std::integral_constant<int, C>) {
    const MapKernel kernels[] = {kernel.in_parts(C), {reduce_channels<C>, &all, 1}};
    map(job.size, kernels, job.dst, std::span(sources).first(job.inputs), job.stream);
  });
}

void compare_rows(Type type, const CompareParameters& parameters, const PointwiseJob& job) {
  RealTypes::visit(type, [&]<class T>(T) {
    CompareFamily<T>(parameters).visit([&](const auto& functor) {
      compare_and_reduce(parameters, job, uniform_kernel<u8, T>(functor));
    });
  });
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(compare_rows);

void compare(Type type, const CompareParameters& parameters, const PointwiseJob& job) {
  HWY_DYNAMIC_DISPATCH(compare_rows)(type, parameters, job);
}

}  // namespace opp::cpu
#endif
