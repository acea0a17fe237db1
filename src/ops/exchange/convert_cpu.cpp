#include "ops/exchange/backends.hpp"
#include "ops/exchange/conversion.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/exchange/convert_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/map-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

void convert_rows(const ConstImageView& src, const ImageView& dst, const ConvertOptions& options) {
  const Conversion conversion(part_type(src.type()), part_type(dst.type()), options);
  const auto run = [&](const MapKernel& kernel, const MapKernel* then) {
    map(walk_size(parts_per_pixel(src), src, dst), kernel, SinkRows(dst, options.keep_alpha),
        {packed_source(src, size_of(conversion.from))}, then);
  };
  if (conversion.visit_direct(
          [&]<class From, class To>(From, To, const auto& functor) { run(map_kernel<To, From>(functor), nullptr); }))
    return;
  conversion.visit_middle([&]<class Real>(Real) {
    const Convert<Real> widen;
    MapKernel first{};
    TypesThrough<Real>::visit(conversion.from, [&]<class From>(From) { first = map_kernel<Real, From>(widen); });
    TypesThrough<Real>::visit(conversion.to, [&]<class To>(To) {
      const auto finish = [&](const auto& functor) {
        const MapKernel second = map_kernel<To, Real>(functor);
        conversion.from == type_of<Real>() ? run(second, nullptr) : run(first, &second);
      };
      conversion.rounds_to_even() ? finish(conversion.scaling<To, Real, true>())
                                  : finish(conversion.scaling<To, Real, false>());
    });
  });
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(convert_rows);

void convert(const ConstImageView& src, const ImageView& dst, const ConvertOptions& options) {
  HWY_DYNAMIC_DISPATCH(convert_rows)(src, dst, options);
}

}  // namespace opp::cpu
#endif
