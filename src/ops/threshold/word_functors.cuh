#pragma once

// Functors on four bytes at once.

#include "cuda/access.cuh"
#include "ops/threshold/functors.hpp"

namespace opp {

template <int kCount>
OPP_DEVICE u32 on_words(const Limited<u8, kCount>& /*functor*/, u32 values, u32 low, u32 below, u32 high, u32 above) {
  const u32 under = __vcmpltu4(values, low);
  const u32 over = __vcmpgtu4(values, high);
  return (below & under) | (((above & over) | (values & ~over)) & ~under);
}

OPP_DEVICE u32 on_words(const Limited<u8, 1>& functor, u32 values) {
  const auto in_all = [&](int index) { return functor.same[index] * 0x01010101U; };
  return on_words(functor, values, in_all(0), in_all(1), in_all(2), in_all(3));
}

OPP_DEVICE u32 on_words(const Limited<u8, kMaxInputs>& functor, u32 values, u32 low, u32 below, u32 high, u32 above,
                        u32 other) {
  return on_words(functor, __vabsdiffu4(values, other), low, below, high, above);
}

OPP_DEVICE u32 on_words(const Tested<u8, Test::less>& functor, u32 first, u32 second) {
  return ~__vcmpltu4(first, second) ^ functor.if_true * 0x01010101U;
}

OPP_DEVICE u32 on_words(const Tested<u8, Test::less_equal>& functor, u32 first, u32 second) {
  return __vcmpgtu4(first, second) ^ functor.if_true * 0x01010101U;
}

OPP_DEVICE u32 on_words(const Tested<u8, Test::within>& functor, u32 values, u32 low, u32 high) {
  return (__vcmpltu4(values, low) | __vcmpgtu4(values, high)) ^ functor.if_true * 0x01010101U;
}

}  // namespace opp
