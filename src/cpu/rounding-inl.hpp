// From vectors of floats to short integers.

#if defined(OPP_CPU_ROUNDING_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef OPP_CPU_ROUNDING_INL_HPP
#undef OPP_CPU_ROUNDING_INL_HPP
#else
#define OPP_CPU_ROUNDING_INL_HPP
#endif

#include <hwy/highway.h>

#include "core/element.hpp"
#include "cpu/blocks-inl.hpp"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

/// For floats that are within 32 bits. On x86, the others and NaN give the lowest integer.
template <class D>
HWY_INLINE hn::Vec<hn::RebindToSigned<D>> whole_numbers(D /*d*/, hn::Vec<D> values, bool truncates) {
  using Whole = hn::Vec<hn::RebindToSigned<D>>;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  // Highway's conversions take four more instructions, to check for an overflow.
  if constexpr (sizeof(values) == 64) {
    return Whole{truncates ? _mm512_cvttps_epi32(values.raw) : _mm512_cvtps_epi32(values.raw)};
  } else if constexpr (sizeof(values) == 32) {
    return Whole{truncates ? _mm256_cvttps_epi32(values.raw) : _mm256_cvtps_epi32(values.raw)};
  } else {
    return Whole{truncates ? _mm_cvttps_epi32(values.raw) : _mm_cvtps_epi32(values.raw)};
  }
#else
  return Whole(truncates ? hn::ConvertTo(hn::RebindToSigned<D>(), values) : hn::NearestInt(values));
#endif
}

/// The whole number, for narrowing to 16 bits or fewer. NaN gives 0.
template <class T, bool kTruncates, class D>
HWY_INLINE auto small_whole(D d, hn::Vec<D> value) {
  const auto bounded = hn::Min(hn::Set(d, static_cast<float>(kHighest<T>)), value);
  // On x86, NaN passes the bound, and becomes a negative integer.
  constexpr bool kClampsNan = HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3 && std::is_unsigned_v<T>;
  return whole_numbers(d, kClampsNan ? bounded : hn::IfThenElseZero(hn::Eq(value, value), bounded), kTruncates);
}

/// Stores four vectors of 32-bit integers as one of bytes, with saturation.
template <class V>
HWY_INLINE void store_as_bytes(const V (&levels)[4], u8* to) {
  const hn::ScalableTag<s16> d16;
  store_narrowed<4>(join_halves(hn::ScalableTag<u8>(), join_interleaved(d16, levels[0], levels[1]),
                                join_interleaved(d16, levels[2], levels[3])),
                    to);
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
