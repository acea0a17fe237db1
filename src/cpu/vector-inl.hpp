// Small steps that several Highway kernels share, in operations that every Highway from 1.0.3 on has.

#if defined(OPP_CPU_VECTOR_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef OPP_CPU_VECTOR_INL_HPP
#undef OPP_CPU_VECTOR_INL_HPP
#else
#define OPP_CPU_VECTOR_INL_HPP
#endif

#include <hwy/highway.h>

#include "core/portable.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET != HWY_SCALAR

/// sum[i] + a[2i] b[2i] + a[2i + 1] b[2i + 1]
template <class D, class V16>
HWY_INLINE hn::Vec<D> add_pair_products(D d, hn::Vec<D> sum, V16 a, V16 b) {
  auto second = hn::Zero(d);
  const auto first = hn::ReorderWidenMulAccumulate(d, a, b, hn::Zero(d), second);
  return hn::Add(sum, hn::RearrangeToOddPlusEven(first, second));
}

/// Narrows 32-bit results of InterleaveLower and InterleaveUpper to 16 bits, back in their first order.
template <class D16, class V32>
HWY_INLINE hn::Vec<D16> join_interleaved(D16 d16, V32 lower, V32 upper) {
#if HWY_ARCH_X86
  return hn::ReorderDemote2To(d16, lower, upper);
#else
  static_assert(hn::MaxLanes(d16) == 8, "wider vectors interleave block by block");
  const hn::Half<D16> half;
  return hn::Combine(d16, hn::DemoteTo(half, upper), hn::DemoteTo(half, lower));
#endif
}

/// The lower (0) or upper (1) eight bytes of each block, as 16-bit numbers.
template <class D8>
HWY_INLINE hn::Vec<hn::Repartition<s16, D8>> widen_half(D8 d8, hn::Vec<D8> bytes, int half) {
  return hn::BitCast(hn::Repartition<s16, D8>(), half == 0 ? hn::InterleaveLower(d8, bytes, hn::Zero(d8))
                                                           : hn::InterleaveUpper(d8, bytes, hn::Zero(d8)));
}

/// The reverse of widen_half, with saturation. Highway 1.0.3 has no operation for it.
template <class D8, class V16>
HWY_INLINE hn::Vec<D8> join_halves([[maybe_unused]] D8 d8, V16 lower, V16 upper) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return hn::Vec<D8>{_mm512_packus_epi16(lower.raw, upper.raw)};
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
  return hn::Vec<D8>{_mm256_packus_epi16(lower.raw, upper.raw)};
#else
  static_assert(hn::MaxLanes(d8) == 16, "wider vectors interleave block by block");
  const hn::Half<D8> half;
  return hn::Combine(d8, hn::DemoteTo(half, upper), hn::DemoteTo(half, lower));
#endif
}

/// A vector whose 16-byte block i comes from base + offsets[i].
template <class D, class Offset>
HWY_INLINE hn::Vec<D> load_blocks(D d, const hn::TFromD<D>* base, const Offset* offsets) {
  constexpr int kBlocks = hn::MaxLanes(d) * sizeof(hn::TFromD<D>) / 16;
  if constexpr (kBlocks == 1) {
    return hn::LoadU(d, base + offsets[0]);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, base, offsets + kBlocks / 2), load_blocks(half, base, offsets));
  }
}

/// a * b + c with one rounding, also where MulAdd has two.
template <class D>
HWY_INLINE hn::Vec<D> fused_multiply_add([[maybe_unused]] D d, hn::Vec<D> a, hn::Vec<D> b, hn::Vec<D> c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  constexpr int kLanes = hn::MaxLanes(d);
  hn::TFromD<D> lanes[3][kLanes];
  hn::StoreU(a, d, lanes[0]);
  hn::StoreU(b, d, lanes[1]);
  hn::StoreU(c, d, lanes[2]);
  for (int i = 0; i < kLanes; ++i) lanes[0][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::LoadU(d, lanes[0]);
#endif
}

#endif

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
