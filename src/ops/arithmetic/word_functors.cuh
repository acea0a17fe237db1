#pragma once

// Functors on four bytes at once. One byte at a time, these take longer than the memory does.

#include "cuda/access.cuh"
#include "ops/arithmetic/integer_functors.hpp"

namespace opp {

template <Operator kOperator>
OPP_DEVICE u32 on_words(const Bitwise<kOperator>& functor, u32 a, u32 b) {
  return functor(a, b);
}

OPP_DEVICE u32 on_words(const SaturatedSum<u8>& /*functor*/, u32 a, u32 b) { return __vaddus4(a, b); }
OPP_DEVICE u32 on_words(const SaturatedDifference<u8>& /*functor*/, u32 a, u32 b) { return __vsubus4(a, b); }
OPP_DEVICE u32 on_words(const SaturatedDistance<u8>& /*functor*/, u32 a, u32 b) { return __vabsdiffu4(a, b); }

inline constexpr u32 kBothHalves = 0x10001;

/// Shifts two exact results of 16 bits each, which leave room for what rounds them.
template <Operator kOperator>
OPP_DEVICE u32 shift_both(const Shifted<u8, kOperator>& functor, u32 exact) {
  const u32 biased = exact + functor.positive * kBothHalves + (exact >> functor.shift & functor.odd * kBothHalves);
  return biased >> functor.shift & (0xffffU >> functor.shift) * kBothHalves;
}

/// The shift is not 0, so no result needs saturating.
OPP_DEVICE u32 on_words(const Shifted<u8, Operator::add>& functor, u32 a, u32 b) {
  const auto two_from = [&](u32 selector) {
    return shift_both(functor, __byte_perm(a, 0, selector) + __byte_perm(b, 0, selector));
  };
  return __byte_perm(two_from(0x4140), two_from(0x4342), 0x6420);
}

/// A negative difference ends as 0, however it is rounded.
OPP_DEVICE u32 on_words(const Shifted<u8, Operator::subtract>& functor, u32 a, u32 b) {
  const u32 differences = __vsubus4(a, b);
  const auto two_from = [&](u32 selector) { return shift_both(functor, __byte_perm(differences, 0, selector)); };
  return __byte_perm(two_from(0x4140), two_from(0x4342), 0x6420);
}

OPP_DEVICE u32 on_words(const Shifted<u8, Operator::multiply>& functor, u32 a, u32 b) {
  const auto two_from = [&](u32 byte_mask) {
    const u32 products = __dp4a(a & byte_mask, b, __dp4a(a & (byte_mask << 8), b, 0U) << 16);
    return __vminu2(shift_both(functor, products), 255 * kBothHalves);
  };
  return __byte_perm(two_from(0xff), two_from(0xff0000), 0x6420);
}

}  // namespace opp
