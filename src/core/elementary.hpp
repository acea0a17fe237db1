#pragma once

// Elementary functions from additions, multiplications and divisions alone. Unlike a mathematics library's, they give
// the same bits on every device, and loops over them vectorise.

#include "core/element.hpp"

namespace opp {

template <class Real>
using BitsOf = std::conditional_t<sizeof(Real) == 4, s32, s64>;

template <class Real>
inline constexpr int kFractionBits = std::numeric_limits<Real>::digits - 1;
template <class Real>
inline constexpr int kExponentBias = std::numeric_limits<Real>::max_exponent - 1;
template <class Real>
inline constexpr Real kInfinite = std::numeric_limits<Real>::infinity();
template <class Real>
inline constexpr Real kNotANumber = std::numeric_limits<Real>::quiet_NaN();
template <class Real>
inline constexpr Real kLeastNormal = std::numeric_limits<Real>::min();

/// ln 2 in two parts, the first so short that its product with an exponent is exact.
inline constexpr double kLn2High = 0x1.62e4p-1;
inline constexpr double kLn2Low = 1.42860682030941723212e-6;

/// The sum of term(n) x^n for n from 0 to kTerms - 1.
template <int kTerms, class Real, class Term>
OPP_HD Real series(Real x, const Term& term) {
  auto sum = static_cast<Real>(term(kTerms - 1));
  OPP_UNROLL_ALL
  for (int n = kTerms - 2; n >= 0; --n) sum = std::fma(sum, x, static_cast<Real>(term(n)));
  return sum;
}

template <class Real>
OPP_HD Real power_of_two(int exponent) {
  return bits_as<Real>(BitsOf<Real>{exponent + kExponentBias<Real>} << kFractionBits<Real>);
}

/// e^x as near_one * 2^exponent.
template <class Real>
struct ReducedExponential {
  OPP_HD explicit ReducedExponential(Real x) {
    // The sum has the nearest whole number in its low bits.
    constexpr auto kRounder = static_cast<Real>(3 * (s64{1} << (kFractionBits<Real> - 1)));
    const Real sum = std::fma(x, static_cast<Real>(1.44269504088896340736), kRounder);
    const Real whole = sum - kRounder;
    const Real rest = std::fma(whole, static_cast<Real>(-kLn2Low), std::fma(whole, static_cast<Real>(-kLn2High), x));
    constexpr Array<double, 14> kFactorials{1,    1,     2,      6,       24,       120,       720,
                                            5040, 40320, 362880, 3628800, 39916800, 479001600, 6227020800};
    constexpr int kTerms = sizeof(Real) == 4 ? 8 : 14;
    near_one = series<kTerms>(rest, [&](int n) { return 1 / kFactorials[n]; });
    exponent = bits_as<BitsOf<Real>>(sum) - bits_as<BitsOf<Real>>(kRounder);
  }

  /// Only for a result that is a normal number.
  OPP_HD Real joined() const {
    return bits_as<Real>(bits_as<BitsOf<Real>>(near_one) + (exponent << kFractionBits<Real>));
  }

  Real near_one;
  BitsOf<Real> exponent;
};

template <class Real>
OPP_HD Real exponential(Real x) {
  // Beyond this the result is 0 or infinite.
  constexpr Real kLimit = sizeof(Real) == 4 ? 120 : 800;
  const ReducedExponential<Real> reduced(x > -kLimit ? (x < kLimit ? x : kLimit) : -kLimit);
  // Two steps reach the denormal numbers, and infinity.
  const auto exponent = static_cast<int>(reduced.exponent);
  const Real result =
      reduced.near_one * power_of_two<Real>(exponent >> 1) * power_of_two<Real>(exponent - (exponent >> 1));
  return std::isnan(x) ? x : result;
}

/// A positive, finite number as fraction * 2^exponent, with the fraction between the square roots of 1/2 and 2.
template <class Real, bool kIsNormal = false>
struct Split {
  OPP_HD explicit Split(Real x) {
    using Bits = BitsOf<Real>;
    const bool tiny = !kIsNormal && x < kLeastNormal<Real>;
    const auto bits = bits_as<Bits>(kIsNormal ? x : std::fabs(tiny ? x * static_cast<Real>(0x1p60) : x));
    const Bits shifted = (bits - bits_as<Bits>(static_cast<Real>(0.70710678118654752440))) >> kFractionBits<Real>;
    fraction = bits_as<Real>(bits - (shifted << kFractionBits<Real>));
    exponent = static_cast<int>(shifted) - (tiny ? 60 : 0);
  }

  Real fraction;
  int exponent;
};

/// ln(1 + f) for the f of a Split's fraction.
template <class Real>
OPP_HD Real logarithm_near_one(Real f) {
  if constexpr (sizeof(Real) == 4) {
    // A minimax fit of (ln(1 + f) - f) / f^2, which is quicker than a division.
    constexpr Array<double, 8> kFit{-0.499999916, 0.333339502, -0.250017552, 0.199620721,
                                    -0.165705086, 0.149179747, -0.14307519,  0.0873483634};
    return std::fma(f * f, series<8>(f, [&](int n) { return kFit[n]; }), f);
  } else {
    // ln(1 + f) = 2 artanh(s), and 2 s = f - s f, which keeps the rounding of s out of the leading term.
    const Real s = f / (2 + f);
    const Real tail = s * s * series<10>(s * s, [](int n) { return 2.0 / (2 * n + 3); });
    return std::fma(s, tail - f, f);
  }
}

template <class Real, bool kIsNormal>
OPP_HD Real logarithm_of(const Split<Real, kIsNormal>& split) {
  const auto exponent = static_cast<Real>(split.exponent);
  return std::fma(exponent, static_cast<Real>(kLn2High),
                  std::fma(exponent, static_cast<Real>(kLn2Low), logarithm_near_one(split.fraction - 1)));
}

template <class Real>
OPP_HD Real logarithm(Real x) {
  const Real result = logarithm_of(Split<Real>(x));
  return x > 0 ? (x < kInfinite<Real> ? result : x) : x == 0 ? -kInfinite<Real> : kNotANumber<Real>;
}

template <class Real>
OPP_HD Real cube_root(Real x) {
  const Real magnitude = std::fabs(x);
  const Split<Real> split(magnitude);
  const int third = (split.exponent + 1200) / 3 - 400;
  const Real reduced = split.fraction * power_of_two<Real>(split.exponent - 3 * third);
  // A line that is within 10% over the range, and Halley's method, which triples the right digits each time.
  Real root = std::fma(reduced, static_cast<Real>(0.18), static_cast<Real>(0.85));
  OPP_UNROLL_ALL
  for (int i = 0; i < (sizeof(Real) == 4 ? 2 : 3); ++i) {
    const Real excess = std::fma(root * root, root, -reduced);
    root -= root * excess / std::fma(Real{2}, excess, 3 * reduced);
  }
  return magnitude > 0 && magnitude < kInfinite<Real> ? std::copysign(root * power_of_two<Real>(third), x) : x;
}

template <class Real>
OPP_HD Real arctangent(Real x) {
  constexpr double kEighthTurn = 0.78539816339744830962;
  const Real magnitude = std::fabs(x);
  const bool steep = magnitude > static_cast<Real>(2.414213562373095);
  const bool middle = magnitude > static_cast<Real>(0.414213562373095);
  const Real t = (steep ? -1 : middle ? magnitude - 1 : magnitude) / (steep ? magnitude : middle ? magnitude + 1 : 1);
  constexpr int kTerms = sizeof(Real) == 4 ? 8 : 20;
  const Real tail = t * t * series<kTerms>(t * t, [](int n) { return (n % 2 == 0 ? -1.0 : 1.0) / (2 * n + 3); });
  return std::copysign(static_cast<Real>(steep ? 2 * kEighthTurn : middle ? kEighthTurn : 0) + std::fma(t, tail, t), x);
}

/// The angle of the point (x, y), from -pi to pi.
template <class Real>
OPP_HD Real angle_of(Real x, Real y) {
  constexpr auto kHalfTurn = static_cast<Real>(3.14159265358979323846);
  const Real slope = y == 0 && x == 0 ? 0 : std::fabs(y) == std::fabs(x) ? 1 : std::fabs(y / x);
  const Real acute = arctangent(slope);
  return std::copysign(std::signbit(x) ? kHalfTurn - acute : acute, y);
}

/// The cosine and the sine. From 2^50 on, where doubles are a quarter of a radian apart, both are NaN.
OPP_HD Complex<double> on_unit_circle(double angle) {
  if (!(std::fabs(angle) < 0x1p50)) return {kNotANumber<double>, kNotANumber<double>};
  const double quarters = std::nearbyint(angle * 0.63661977236758134308);
  const double rest = std::fma(quarters, -0x1.1a62633145c07p-54, std::fma(quarters, -0x1.921fb54442d18p0, angle));
  // Taylor's series, nested so that each step has its own two factors of the factorial.
  double cosine = 1;
  double sine = 1;
  OPP_UNROLL_ALL
  for (int n = 20; n > 0; n -= 2) {
    cosine = std::fma(rest * rest * (-1.0 / (n * (n - 1))), cosine, 1.0);
    sine = std::fma(rest * rest * (-1.0 / (n * (n + 1))), sine, 1.0);
  }
  sine *= rest;
  const auto quadrant = static_cast<s64>(quarters);
  const Complex<double> point = (quadrant & 1) != 0 ? Complex<double>{-sine, cosine} : Complex<double>{cosine, sine};
  return (quadrant & 2) != 0 ? Complex<double>{-point.re, -point.im} : point;
}

/// sqrt(x^2 + y^2), with no overflow or underflow on the way.
template <class Real>
OPP_HD Real hypotenuse(Real x, Real y) {
  constexpr auto kFar = static_cast<Real>(sizeof(Real) == 4 ? 0x1p50 : 0x1p500);
  constexpr auto kStep = static_cast<Real>(sizeof(Real) == 4 ? 0x1p90 : 0x1p700);
  const Real most = larger(std::fabs(x), std::fabs(y));
  const Real scale = most > kFar ? 1 / kStep : most < 1 / kFar ? kStep : 1;
  const Real back = most > kFar ? kStep : most < 1 / kFar ? 1 / kStep : 1;
  return std::sqrt(std::fma(x * scale, x * scale, (y * scale) * (y * scale))) * back;
}

}  // namespace opp
