#pragma once

// The element types, and the conversions between them. Every device gives the same result for each, NaN's payload
// apart.

#include <limits>

#include "core/portable.hpp"
#include "opp/types.hpp"

namespace opp {

struct Half {
  u16 bits;
};

struct BFloat16 {
  u16 bits;
};

template <class T>
struct Complex {
  using Part = T;
  T re;
  T im;
};

template <class T>
inline constexpr bool kIsShortFloat = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

/// Whether a float holds every value of T.
template <class T>
inline constexpr bool kFitsFloat = sizeof(T) <= 2 || std::is_same_v<T, float>;

/// The cheaper of float and double that holds every value of all the types, or double if neither does.
template <class... T>
using RealFor = std::conditional_t<(kFitsFloat<T> && ...), float, double>;

template <class T>
inline constexpr T kLowest = std::numeric_limits<T>::lowest();
template <class T>
inline constexpr T kHighest = std::numeric_limits<T>::max();

// The host's versions of the 16-bit conversions have no branches, so that loops over them vectorise.

OPP_HD float to_float(Half value) {
#ifdef __CUDA_ARCH__
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
#else
  const u32 magnitude = value.bits & 0x7fffU;
  const u32 rebiased = (magnitude << 13) + (magnitude >= 0x7c00U ? 224U << 23 : 112U << 23);
  const u32 subnormal = bits_as<u32>(static_cast<float>(static_cast<s32>(magnitude)) * 0x1p-24F);
  return bits_as<float>((magnitude < 0x400U ? subnormal : rebiased) | (value.bits & 0x8000U) << 16);
#endif
}

OPP_HD float to_float(BFloat16 value) { return bits_as<float>(u32{value.bits} << 16); }

OPP_HD Half to_half(float value) {
#ifdef __CUDA_ARCH__
  Half result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
  return result;
#else
  const u32 bits = bits_as<u32>(value);
  const u32 magnitude = bits & 0x7fffffffU;
  const u32 normal = smaller((magnitude - (112U << 23) + 0xfffU + (magnitude >> 13 & 1)) >> 13, 0x7c00U);
  // The last place of 0.5 is that of a subnormal half, so this sum does the rounding.
  const u32 subnormal = bits_as<u32>(bits_as<float>(magnitude) + 0.5F) - bits_as<u32>(0.5F);
  const u32 number = (magnitude < 113U << 23 ? subnormal : normal) | (bits >> 16 & 0x8000U);
  return {static_cast<u16>(magnitude > 0x7f800000U ? 0x7fffU : number)};
#endif
}

OPP_HD BFloat16 to_bfloat16(float value) {
  const u32 bits = bits_as<u32>(value);
  return {static_cast<u16>(std::isnan(value) ? 0x7fffU : (bits + 0x7fffU + (bits >> 16 & 1)) >> 16)};
}

/// Rounds to odd, after which rounding to a 16-bit float gives what rounding `value` itself would.
OPP_HD float to_odd_float(double value) {
  const auto nearest = static_cast<float>(value);
  const u32 truncated = bits_as<u32>(nearest) - (std::fabs(nearest) > std::fabs(value) ? 1 : 0);
  return bits_as<float>(truncated | (nearest != value ? 1 : 0));
}

template <class To, class Real>
OPP_HD To real_to_integer(Real value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<Real, float> && (sizeof(To) < 4 || std::is_same_v<To, s32>)) {
    return static_cast<To>(clamped<s32>(__float2int_rn(value), kLowest<To>, kHighest<To>));
  } else if constexpr (sizeof(To) < 4 || std::is_same_v<To, s32>) {
    // Unlike a float, a double that is NaN converts to the lowest value.
    return static_cast<To>(clamped<s32>(std::isnan(value) ? 0 : __double2int_rn(value), kLowest<To>, kHighest<To>));
  }
#else
  if constexpr (std::is_same_v<Real, float> && sizeof(To) < 4) {
    // The sum has the rounded value in its low bits, and bits that keep their order beyond that range.
    constexpr float kRounder = 0x1.8p23F;
    constexpr s32 kZero = 0x4b400000;
    const s32 bits = bits_as<s32>((std::isnan(value) ? 0.0F : value) + kRounder);
    return static_cast<To>(clamped<s32>(bits, kZero + kLowest<To>, kZero + kHighest<To>));
  }
#endif
  const Real whole = std::nearbyint(std::isnan(value) ? Real{0} : value);
  const Real bounded = larger(whole, static_cast<Real>(kLowest<To>));
  // Where Real cannot hold the highest value, this is the power of two just past it.
  constexpr auto kTop = static_cast<Real>(kHighest<To>);
  if constexpr (sizeof(To) < sizeof(Real)) {
    return static_cast<To>(smaller(bounded, kTop));
  } else {
    const auto inside = static_cast<To>(bounded < kTop ? bounded : Real{0});
    return bounded < kTop ? inside : kHighest<To>;
  }
}

template <class To, class From>
OPP_HD To integer_to_integer(From value) {
  constexpr From kLow = std::is_signed_v<From> ? static_cast<From>(larger<s64>(kLowest<From>, kLowest<To>)) : From{0};
  constexpr auto kHigh = static_cast<From>(smaller<u64>(kHighest<From>, kHighest<To>));
  return static_cast<To>(clamped(value, kLow, kHigh));
}

/// The value of To that is nearest to `value`, ties to even. Integers saturate, and NaN becomes 0 in them.
template <class To, class From>
OPP_HD To saturate(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (kIsShortFloat<From>) {
    return saturate<To>(to_float(value));
  } else if constexpr (kIsShortFloat<To> && !kFitsFloat<From>) {
    return saturate<To>(to_odd_float(static_cast<double>(value)));
  } else if constexpr (std::is_same_v<To, Half>) {
    return to_half(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return to_bfloat16(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<To>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_floating_point_v<From>) {
    return real_to_integer<To>(value);
  } else {
    return integer_to_integer<To>(value);
  }
}

/// Rounds `value + error` to a whole number, where `error` is what an earlier rounding took from `value`: too small to
/// do more than tip the balance at a tie or at a whole number.
template <class Real>
OPP_HD Real round_whole(Real value, Rounding rounding, Real error = 0) {
  const Real magnitude = std::fabs(value);
  const Real outward = value < 0 ? -error : error;
  const Real below = std::floor(magnitude);
  const Real fraction = magnitude - below;
  // Selections between numbers, and not branches, keep loops over this vectorised.
  const Real at_exact_tie =
      rounding == Rounding::nearest_even ? std::nearbyint(magnitude) - below : Real(rounding == Rounding::nearest_away);
  const Real at_tie = outward == 0 ? at_exact_tie : outward > 0 ? Real{1} : Real{0};
  const Real to_nearest = fraction == Real{0.5} ? at_tie : fraction > Real{0.5} ? Real{1} : Real{0};
  const Real to_zero = (fraction == 0 ? outward : Real{0}) < 0 ? Real{-1} : Real{0};
  return std::copysign(larger(below + (rounding == Rounding::toward_zero ? to_zero : to_nearest), Real{0}), value);
}

/// saturate() with a choice of rounding, which float and double results ignore.
template <class To, class Real>
OPP_HD To saturate(Real value, Rounding rounding) {
  if constexpr (std::is_integral_v<To>) {
    return saturate<To>(round_whole(value, rounding));
  } else if constexpr (kIsShortFloat<To>) {
    const To nearest = saturate<To>(value);
    const Real miss = std::fabs(saturate<Real>(nearest)) - std::fabs(value);
    const To other{static_cast<u16>(nearest.bits + (miss > 0 ? -1 : 1))};
    const Real other_magnitude = std::fabs(saturate<Real>(other));
    // Infinity stands where the next value would, a last place beyond the highest.
    const Real half_last_place =
        (other_magnitude - std::fabs(saturate<Real>(To{static_cast<u16>(other.bits - 1)}))) / 2;
    const bool tie = std::fabs(value) - other_magnitude == (miss > kHighest<Real> ? half_last_place : miss);
    const bool inward =
        (miss > 0) & ((rounding == Rounding::toward_zero) | (tie & (rounding == Rounding::nearest_toward_zero)));
    const bool outward = (miss < 0) & tie & (rounding == Rounding::nearest_away);
    return {inward | outward ? other.bits : nearest.bits};
  } else {
    return saturate<To>(value);
  }
}

}  // namespace opp
