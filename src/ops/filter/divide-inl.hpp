// Finish::divided() for a vector.

#if defined(OPP_OPS_FILTER_DIVIDE_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef OPP_OPS_FILTER_DIVIDE_INL_HPP
#undef OPP_OPS_FILTER_DIVIDE_INL_HPP
#else
#define OPP_OPS_FILTER_DIVIDE_INL_HPP
#endif

#include <hwy/highway.h>

#include "cpu/vector-inl.hpp"
#include "ops/filter/linear.hpp"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

template <class D>
HWY_INLINE hn::Vec<D> divided_floats(D d, hn::Vec<D> sum, const Finish& finish) {
  const auto reciprocal = hn::Set(d, finish.reciprocal);
  const auto quotient = hn::Mul(sum, reciprocal);
  if (!finish.divides_exactly) return quotient;
  return fused_multiply_add(d, fused_multiply_add(d, quotient, hn::Set(d, -finish.float_divisor), sum), reciprocal,
                            quotient);
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
