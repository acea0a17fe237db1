#include "ops/arithmetic/integer_functors.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/arithmetic/typed_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/map-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

void compute_typed_rows(Type type, const ArithmeticJob& job) {
  IntegerTypes::visit(type, [&]<class T>(T) {
    IntegerFamily<T>{job.operation}.visit([&](const auto& functor) {
      map(job.size, uniform_kernel<T, T>(functor), job.dst, job.inputs.values, sizeof(T));
    });
  });
}

void scale_typed_rows(const ArithmeticJob& job) {
  ScaledTypes::visit(job.operation.result, [&]<class T>(T) {
    const TimesFloat<T> functor{};
    const MapKernel kernel = map_kernel<T, T, float>(functor);
    const MapSource sources[] = {{job.inputs[0], sizeof(T)}, {job.inputs[1], sizeof(float)}};
    map(job.size, {&kernel, 1}, job.dst, sources);
  });
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(compute_typed_rows);
HWY_EXPORT(scale_typed_rows);

void compute_typed(Type type, const ArithmeticJob& job) { HWY_DYNAMIC_DISPATCH(compute_typed_rows)(type, job); }

void scale_typed(const ArithmeticJob& job) { HWY_DYNAMIC_DISPATCH(scale_typed_rows)(job); }

}  // namespace opp::cpu
#endif
