// The divisions and roundings that finish a filter, for vectors.

#if defined(OPP_OPS_FILTER_DIVIDE_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef OPP_OPS_FILTER_DIVIDE_INL_HPP
#undef OPP_OPS_FILTER_DIVIDE_INL_HPP
#else
#define OPP_OPS_FILTER_DIVIDE_INL_HPP
#endif

#include <hwy/highway.h>

#include "cpu/rounding-inl.hpp"
#include "ops/filter/linear.hpp"
#include "ops/filter/small_windows_cpu.hpp"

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

/// For a result that is then narrowed to bytes. kPlain says that no sum is negative, and that the divisor is not 1.
template <bool kPlain = false, class D>
HWY_INLINE hn::Vec<D> divided_shorts(D d, hn::Vec<D> sum, const ShortDivision& division) {
  const hn::RebindToUnsigned<D> du;
  if (!kPlain && division.multiplier == 0) return sum;
  sum = hn::Add(sum, hn::Set(d, division.half));
  const auto positive = hn::BitCast(du, kPlain ? sum : hn::Max(sum, hn::Zero(d)));
  return hn::BitCast(d, hn::ShiftRightSame(hn::MulHigh(positive, hn::Set(du, division.multiplier)), division.shift));
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
