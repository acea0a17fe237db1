// Some of the integer functors on whole vectors. The compiler widens and narrows bytes across a vector's blocks, which
// takes two or three times the instructions, and does not find the saturating ones.

#if defined(OPP_OPS_ARITHMETIC_VECTORS_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef OPP_OPS_ARITHMETIC_VECTORS_INL_HPP
#undef OPP_OPS_ARITHMETIC_VECTORS_INL_HPP
#else
#define OPP_OPS_ARITHMETIC_VECTORS_INL_HPP
#endif

#include <hwy/highway.h>

#include "cpu/blocks-inl.hpp"
#include "ops/arithmetic/integer_functors.hpp"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

template <class T>
using VectorOf = hn::Vec<hn::ScalableTag<T>>;

template <class T>
  requires(sizeof(T) <= 2)
HWY_INLINE VectorOf<T> of_vectors(SaturatedSum<T> /*sum*/, VectorOf<T> a, VectorOf<T> b) {
  return hn::SaturatedAdd(a, b);
}

template <class T>
  requires(sizeof(T) <= 2)
HWY_INLINE VectorOf<T> of_vectors(SaturatedDifference<T> /*difference*/, VectorOf<T> a, VectorOf<T> b) {
  return hn::SaturatedSub(a, b);
}

template <Operator kOperator>
HWY_INLINE VectorOf<u8> of_vectors(const Shifted<u8, kOperator>& shifted, VectorOf<u8> a, VectorOf<u8> b) {
  using Wide = typename Shifted<u8, kOperator>::Wide;
  const hn::ScalableTag<u8> d8;
  const hn::ScalableTag<Wide> d;
  const auto results = [&](int half) HWY_ATTR {
    const auto x = hn::BitCast(d, widen_half(d8, a, half));
    const auto y = hn::BitCast(d, widen_half(d8, b, half));
    const auto exact = kOperator == Operator::add        ? hn::Add(x, y)
                       : kOperator == Operator::subtract ? hn::Sub(x, y)
                                                         : hn::Mul(x, y);
    const auto tip = hn::And(hn::ShiftRightSame(exact, shifted.shift), hn::Set(d, shifted.odd));
    const auto rounded = hn::ShiftRightSame(hn::Add(hn::Add(exact, hn::Set(d, shifted.positive)), tip), shifted.shift);
    return hn::BitCast(hn::ScalableTag<s16>(),
                       kOperator == Operator::multiply ? hn::Min(rounded, hn::Set(d, 255)) : rounded);
  };
  return join_halves(d8, results(0), results(1));
}

/// compute(a, b) on the bytes as floats, rounded and saturated. It gives no NaN, and nothing under -2^22.
template <class Compute>
HWY_INLINE VectorOf<u8> through_floats(VectorOf<u8> a, VectorOf<u8> b, const Compute& compute) {
  const hn::ScalableTag<float> d;
  const hn::ScalableTag<s32> d32;
  const hn::ScalableTag<s16> d16;
  const auto levels = [&](u32 quarter) HWY_ATTR {
    static constexpr s32 kPlaces[4] = {0, 1, 2, 3};
    const auto order = hn::Add(hn::LoadDup128(d32, kPlaces), hn::Set(d32, bits_as<s32>(0x80808000U + 4 * quarter)));
    const auto widened = [&](VectorOf<u8> bytes) HWY_ATTR {
      return hn::ConvertTo(d, hn::TableLookupBytesOr0(hn::BitCast(d32, bytes), order));
    };
    // The sum has the rounded value in its low bits, and bits that keep their order beyond that range.
    const auto rounder = hn::Set(d, 0x1.8p23F);
    return hn::Sub(hn::BitCast(d32, hn::Add(compute(widened(a), widened(b)), rounder)), hn::BitCast(d32, rounder));
  };
  return join_halves(hn::ScalableTag<u8>(), join_interleaved(d16, levels(0), levels(1)),
                     join_interleaved(d16, levels(2), levels(3)));
}

HWY_INLINE VectorOf<u8> of_vectors(const ShortQuotient<u8>& quotient, VectorOf<u8> a, VectorOf<u8> b) {
  const hn::ScalableTag<u8> d8;
  const hn::ScalableTag<float> d;
  const auto levels = through_floats(a, b, [&](VectorOf<float> x, VectorOf<float> y) HWY_ATTR {
    return hn::Div(hn::Mul(x, hn::Set(d, quotient.scale)), hn::Max(y, hn::Set(d, 0x1p-40F)));
  });
  return hn::IfThenElse(hn::Eq(hn::Or(a, b), hn::Zero(d8)), hn::Set(d8, static_cast<u8>(quotient.undefined)), levels);
}

HWY_INLINE VectorOf<u8> of_vectors(const ShortWeightedSum<u8>& sum, VectorOf<u8> a, VectorOf<u8> b) {
  const hn::ScalableTag<float> d;
  return through_floats(a, b, [&](VectorOf<float> x, VectorOf<float> y) HWY_ATTR {
    const auto value = fused_multiply_add(d, x, hn::Set(d, sum.first), hn::Mul(y, hn::Set(d, sum.second)));
    // NaN gives 0 too.
    return hn::IfThenElseZero(hn::Gt(value, hn::Zero(d)), value);
  });
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
