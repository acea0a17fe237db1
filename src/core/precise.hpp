#pragma once

#include "core/element.hpp"

namespace opp {

/// A number as the sum of two doubles. It holds whole numbers of 100 bits exactly, and has digits enough for a variance
/// from raw sums.
struct Precise {
  template <class T>
  static OPP_HD Precise of(T value) {
    if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
      return Precise{static_cast<double>(value >> 32) * 0x1p32, 0} +
             Precise{static_cast<double>(value & 0xffffffff), 0};
    } else {
      return {saturate<double>(value), 0};
    }
  }

  friend OPP_HD Precise operator+(Precise a, Precise b) {
    const double sum = a.high + b.high;
    const double b_part = sum - a.high;
    return {sum, (a.high - (sum - b_part)) + (b.high - b_part) + (a.low + b.low)};
  }
  OPP_HD Precise operator-() const { return {-high, -low}; }
  friend OPP_HD Precise operator-(Precise a, Precise b) { return a + -b; }
  friend OPP_HD Precise operator*(Precise a, Precise b) {
    const double product = a.high * b.high;
    return {product, std::fma(a.high, b.high, -product) + (a.high * b.low + a.low * b.high)};
  }
  friend OPP_HD Precise operator/(Precise a, double b) {
    const double quotient = a.high / b;
    return {quotient, (std::fma(-quotient, b, a.high) + a.low) / b};
  }
  /// Both are normalised.
  friend OPP_HD bool operator<(Precise a, Precise b) { return a.high < b.high || (a.high == b.high && a.low < b.low); }

  /// The same number with the nearest double as its high part. The low part of an infinity means nothing.
  OPP_HD Precise normalized() const {
    return std::isfinite(high) && low != 0 ? Precise{high, 0} + Precise{low, 0} : Precise{high, 0};
  }
  OPP_HD double nearest() const { return std::isfinite(high) ? high + low : high; }
  OPP_HD Precise magnitude() const { return high < 0 ? -*this : *this; }

  OPP_HD Precise whole(Rounding rounding) const {
    const Precise parts = normalized();
    if (std::fabs(parts.high) < 0x1p52) return {round_whole(parts.high, rounding, parts.low), 0};
    return {parts.high, std::nearbyint(parts.low)};
  }

  double high;
  double low;
};

}  // namespace opp
