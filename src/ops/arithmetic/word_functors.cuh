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

OPP_DEVICE u32 on_words(const Shifted<u8, Operator::multiply>& functor, u32 a, u32 b) {
  constexpr u32 kBoth = 0x10001;
  // A product and what rounds it fit in 16 bits, so two are rounded together.
  const auto two_from = [&](u32 byte_mask) {
    const u32 products = __dp4a(a & byte_mask, b, __dp4a(a & (byte_mask << 8), b, 0U) << 16);
    const u32 biased = products + functor.positive * kBoth + (products >> functor.shift & functor.odd * kBoth);
    return __vminu2(biased >> functor.shift & (0xffffU >> functor.shift) * kBoth, 255 * kBoth);
  };
  return __byte_perm(two_from(0xff), two_from(0xff0000), 0x6420);
}

}  // namespace opp
