#pragma once

// Operations in float and double. Their results are scaled, rounded and narrowed afterwards.

#include "core/elementary.hpp"
#include "ops/arithmetic/operation.hpp"

namespace opp {

/// Rounds to odd, given the sign of what rounding to nearest took from `result`. Rounding that to an integer type with
/// two bits fewer gives what rounding the exact result would.
template <class Real>
OPP_HD Real to_odd(Real result, Real error) {
  const auto bits = bits_as<BitsOf<Real>>(result);
  const bool moves = (bits & 1) == 0 && result != 0 && std::fabs(error) > 0;
  return bits_as<Real>(bits + (moves ? ((error < 0) == (result < 0) ? 1 : -1) : 0));
}

/// One operation of one to four inputs. With kToOdd, its result goes to an integer.
template <class Real, Operator kOperator, int kCount, bool kToOdd = false>
struct RealFunctor {
  static constexpr int kInputs = kCount;

  OPP_HD Real operator()(Real a, Real b = 0, Real c = 0, Real d = 0) const {
    using enum Operator;
    if constexpr (kOperator == add) return sum(a, b);
    if constexpr (kOperator == subtract) return sum(a, -b);
    if constexpr (kOperator == absolute_difference) return std::fabs(sum(a, -b));
    if constexpr (kOperator == multiply) return kToOdd ? to_odd(a * b, std::fma(a, b, -(a * b))) : a * b;
    if constexpr (kOperator == divide) return kToOdd && first != 0 && b == 0 ? 0 : quotient(a, b);
    if constexpr (kOperator == multiply_normalized) return quotient(a * b, first);
    if constexpr (kOperator == multiply_add) return std::fma(a, b, c);
    if constexpr (kOperator == minimum) return std::isnan(b) ? b : smaller(a, b);
    if constexpr (kOperator == maximum) return std::isnan(b) ? b : larger(a, b);
    if constexpr (kOperator == normalize) return quotient(a - b, c);
    if constexpr (kOperator == weighted_sum) return std::fma(a, first, b * second);
    if constexpr (kOperator == sum_of_products) return std::fma(a, b, c * d);
    if constexpr (kOperator == accumulate) return d != 0 ? std::fma(a, b, c * first) : c;
    if constexpr (kOperator == sqrt) return std::sqrt(a);
    if constexpr (kOperator == exp) return limited(exponential(a));
    if constexpr (kOperator == log) return logarithm(a) * first;
    if constexpr (kOperator == cbrt) return cube_root(a);
    if constexpr (kOperator == arctan) return arctangent(a);
    if constexpr (kOperator == cauchy) return cauchy_loss(a / first);
    if constexpr (kOperator == cauchy_slope) return 1 / std::fma(first, first / a, a);
    if constexpr (kOperator == cauchy_curvature) {
      const Real squares = std::fma(a, a, first * first);
      return squares < kInfinite<Real> ? (first - a) * (first + a) / squares / squares : -1 / squares;
    }
  }

  /// Whether of_ordinary() gives the same result. It leaves out the selections, which are a third of the work.
  OPP_HD bool is_ordinary(Real a) const
    requires(kOperator == Operator::exp || kOperator == Operator::log)
  {
    using Bits = std::make_unsigned_t<BitsOf<Real>>;
    const auto past_least = [](Real value) { return bits_as<Bits>(value) - bits_as<Bits>(kLeastNormal<Real>); };
    return kOperator == Operator::exp ? std::fabs(a) < 80 : past_least(a) < past_least(kInfinite<Real>);
  }

  OPP_HD Real of_ordinary(Real a) const {
    return kOperator == Operator::exp ? ReducedExponential<Real>(a).joined()
                                      : logarithm_of(Split<Real, true>(a)) * first;
  }

  /// `first` and `second` are the limits, unless both are 0. They lie beyond all ordinary results.
  OPP_HD Real limited(Real value) const { return second == 0 ? value : value > first ? smaller(value, second) : first; }

  static OPP_HD Real sum(Real a, Real b) {
    const Real result = a + b;
    const Real b_part = result - a;
    return kToOdd ? to_odd(result, (a - (result - b_part)) + (b - b_part)) : result;
  }

  static OPP_HD Real quotient(Real a, Real b) {
    const Real result = a / b;
    return kToOdd ? to_odd(result, std::fma(-result, b, a) * std::copysign(Real{1}, b)) : result;
  }

  static OPP_HD Real cauchy_loss(Real ratio) {
    // The last term restores what adding 1 takes from a small square. A large one would overflow.
    const Real square = ratio * ratio;
    const bool large = square > static_cast<Real>(0x1p60);
    const Real sum = 1 + square;
    const Real log = logarithm(large ? std::fabs(ratio) : sum);
    return large ? log : (log + (square - (sum - 1)) / sum) / 2;
  }

  Real first;
  Real second;
};

template <class Real>
struct RealFamily {
  using Value = Real;

  template <class Visitor>
  OPP_HD void visit(const Visitor& visitor) const {
    using enum Operator;
    // clang-format off
    switch (op) {
      case add: return rounded<add, 2>(visitor);
      case subtract: return rounded<subtract, 2>(visitor);
      case multiply: return rounded<multiply, 2>(visitor);
      case divide: return rounded<divide, 2>(visitor);
      case absolute_difference: return rounded<absolute_difference, 2>(visitor);
      case normalize: return rounded<normalize, 3>(visitor);
      case multiply_normalized: return plain<multiply_normalized, 2>(visitor);
      case multiply_add: return plain<multiply_add, 3>(visitor);
      case minimum: return plain<minimum, 2>(visitor);
      case maximum: return plain<maximum, 2>(visitor);
      case weighted_sum: return plain<weighted_sum, 2>(visitor);
      case sum_of_products: return plain<sum_of_products, 4>(visitor);
      case accumulate: return plain<accumulate, 4>(visitor);
      case sqrt: return plain<sqrt, 1>(visitor);
      case exp: return plain<exp, 1>(visitor);
      case log: case decibels: return plain<log, 1>(visitor);
      case cbrt: return plain<cbrt, 1>(visitor);
      case arctan: return plain<arctan, 1>(visitor);
      case cauchy: return plain<cauchy, 1>(visitor);
      case cauchy_slope: return plain<cauchy_slope, 1>(visitor);
      case cauchy_curvature: return plain<cauchy_curvature, 1>(visitor);
      default: return;
    }
    // clang-format on
  }

  template <Operator kOperator, int kInputs, class Visitor>
  OPP_HD void plain(const Visitor& visitor) const {
    visitor(RealFunctor<Real, kOperator, kInputs>{first, second});
  }

  template <Operator kOperator, int kInputs, class Visitor>
  OPP_HD void rounded(const Visitor& visitor) const {
    to_integer ? visitor(RealFunctor<Real, kOperator, kInputs, true>{first, second})
               : plain<kOperator, kInputs>(visitor);
  }

  explicit RealFamily(const Operation& operation)
      : op(operation.op),
        to_integer(operation.result_is_integer),
        first(static_cast<Real>(op == Operator::multiply_normalized ? operation.unit
                                : op == Operator::log               ? 1
                                : op == Operator::decibels          ? 4.34294481903251827651
                                                                    : operation.parameters[0])),
        second(static_cast<Real>(operation.parameters[1])) {}

  Operator op;
  bool to_integer;
  Real first;
  Real second;
};

}  // namespace opp
