#include "ops/arithmetic/integer_functors.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/map-inl.hpp"
#include "ops/arithmetic/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

namespace {

#if HWY_TARGET != HWY_SCALAR
template <class T, class Functor>
void map_vectors(const void* given, s64 blocks, void* out, const void* const* in, bool streams) {
  const hn::ScalableTag<T> d;
  constexpr s64 kLanes = hn::MaxLanes(d);
  // Copies, which the stores cannot be taken to change.
  const Functor functor = *static_cast<const Functor*>(given);
  const auto* a = static_cast<const T*>(in[0]);
  const auto* b = static_cast<const T*>(in[1]);
  auto* to = static_cast<T*>(out);
  constexpr s64 kLine = 64 / sizeof(T);
  for (s64 line = 0; line < blocks * kBlockUnits; line += kLine) {
    prefetch_ahead<1>(a + line);
    prefetch_ahead<1>(b + line);
    prefetch_ahead<1>(to + line);
    VectorOf<T> results[kLine / kLanes];
    OPP_UNROLL_ALL
    for (s64 i = 0; i != kLine; i += kLanes)
      results[i / kLanes] = of_vectors(functor, hn::LoadU(d, a + line + i), hn::LoadU(d, b + line + i));
    OPP_UNROLL_ALL
    for (s64 i = 0; i != kLine; i += kLanes)
      streams ? hn::Stream(results[i / kLanes], d, to + line + i) : hn::StoreU(results[i / kLanes], d, to + line + i);
  }
}

template <class T, class Functor>
  requires requires(Functor functor, VectorOf<T> vector) { of_vectors(functor, vector, vector); }
MapKernel typed_kernel(const Functor& functor) {
  return {map_vectors<T, Functor>, &functor, sizeof(T)};
}
#endif

template <class T, class Functor>
MapKernel typed_kernel(const Functor& functor) {
  return uniform_kernel<T, T>(functor);
}

}  // namespace

void compute_typed_rows(Type type, const Operation& operation, const PointwiseJob& job) {
  IntegerTypes::visit(type, [&]<class T>(T) {
    IntegerFamily<T>{operation}.visit([&](const auto& functor) { map(job, typed_kernel<T>(functor), sizeof(T)); });
  });
}

void scale_typed_rows(Type type, const PointwiseJob& job) {
  ScaledTypes::visit(type, [&]<class T>(T) {
    const TimesFloat<T> functor{};
    map(job, map_kernel<T, T, float>(functor));
  });
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(compute_typed_rows);
HWY_EXPORT(scale_typed_rows);

void compute_typed(Type type, const Operation& operation, const PointwiseJob& job) {
  HWY_DYNAMIC_DISPATCH(compute_typed_rows)(type, operation, job);
}

void scale_typed(Type type, const PointwiseJob& job) { HWY_DYNAMIC_DISPATCH(scale_typed_rows)(type, job); }

}  // namespace opp::cpu
#endif
