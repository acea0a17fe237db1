#pragma once

#include "core/elementary.hpp"
#include "ops/arithmetic/operation.hpp"

namespace opp {

template <class Real, Operator kOperator, int kCount>
struct ComplexFunctor {
  using Value = Complex<Real>;
  static constexpr int kInputs = kCount;

  OPP_HD Value operator()(Value a, Value b = {}, Value c = {}, Value d = {}) const {
    using enum Operator;
    if constexpr (kOperator == add) return {a.re + b.re, a.im + b.im};
    if constexpr (kOperator == subtract) return {a.re - b.re, a.im - b.im};
    if constexpr (kOperator == absolute_difference) return {hypotenuse(a.re - b.re, a.im - b.im), 0};
    if constexpr (kOperator == multiply) return product(a, b);
    if constexpr (kOperator == divide) return first != 0 && b.re == 0 && b.im == 0 ? Value{} : quotient(a, b);
    if constexpr (kOperator == multiply_add) return {product(a, b).re + c.re, product(a, b).im + c.im};
    if constexpr (kOperator == normalize) return quotient({a.re - b.re, a.im - b.im}, c);
    if constexpr (kOperator == weighted_sum)
      return {std::fma(a.re, first, b.re * second), std::fma(a.im, first, b.im * second)};
    if constexpr (kOperator == sum_of_products)
      return {std::fma(a.re, b.re, c.re * d.re), std::fma(a.im, b.re, c.im * d.re)};
    if constexpr (kOperator == squared_magnitude) return {std::fma(a.re, a.re, a.im * a.im), 0};
    if constexpr (kOperator == sqrt) return root(a);
    if constexpr (kOperator == exp) {
      const Real magnitude = exponential(a.re);
      const Complex<double> phase = on_unit_circle(a.im);
      return {magnitude * static_cast<Real>(phase.re), a.im == 0 ? a.im : magnitude * static_cast<Real>(phase.im)};
    }
    if constexpr (kOperator == log) return {logarithm(hypotenuse(a.re, a.im)), angle_of(a.re, a.im)};
    if constexpr (kOperator == limit_magnitude) return with_limited_magnitude(a, b, c, d);
  }

  static OPP_HD Value product(Value a, Value b) {
    return {std::fma(a.re, b.re, -(a.im * b.im)), std::fma(a.re, b.im, a.im * b.re)};
  }

  /// Dividing by 0 divides each part by 0.
  static OPP_HD Value quotient(Value a, Value b) {
    // A power of two keeps the squares in range, and changes no rounding.
    constexpr auto kFar = static_cast<Real>(sizeof(Real) == 4 ? 0x1p40 : 0x1p400);
    const Real most = larger(std::fabs(b.re), std::fabs(b.im));
    const Real scale = most > kFar ? 1 / (kFar * kFar) : most < 1 / kFar ? kFar * kFar : 1;
    b = {b.re * scale, b.im * scale};
    const Real norm = std::fma(b.re, b.re, b.im * b.im);
    return {(norm == 0 ? a.re : std::fma(a.re, b.re, a.im * b.im)) / norm * scale,
            (norm == 0 ? a.im : std::fma(a.im, b.re, -(a.re * b.im))) / norm * scale};
  }

  static OPP_HD Value root(Value a) {
    const Real major = std::sqrt(hypotenuse(a.re, a.im) / 2 + std::fabs(a.re) / 2);
    const Real minor = major == 0 ? 0 : std::fabs(a.im) / (2 * major);
    return {a.re >= 0 ? major : minor, std::copysign(a.re >= 0 ? minor : major, a.im)};
  }

  /// `levels` holds the lower and the upper one. `first` and `second` say whether each has a value to put in.
  OPP_HD Value with_limited_magnitude(Value a, Value levels, Value below, Value above) const {
    const Real magnitude = hypotenuse(a.re, a.im);
    const bool is_below = magnitude < levels.re;
    if (!is_below && !(magnitude > levels.im)) return a;
    if ((is_below ? first : second) != 0) return is_below ? below : above;
    const Real level = is_below ? levels.re : levels.im;
    return magnitude == 0 ? Value{level, 0} : Value{a.re / magnitude * level, a.im / magnitude * level};
  }

  Real first;
  Real second;
};

template <class Real>
struct ComplexFamily {
  using Value = Complex<Real>;

  template <class Visitor>
  OPP_HD void visit(const Visitor& visitor) const {
    using enum Operator;
    // clang-format off
    switch (op) {
      case add: return run<add, 2>(visitor);
      case subtract: return run<subtract, 2>(visitor);
      case multiply: return run<multiply, 2>(visitor);
      case divide: return run<divide, 2>(visitor);
      case absolute_difference: return run<absolute_difference, 2>(visitor);
      case multiply_add: return run<multiply_add, 3>(visitor);
      case normalize: return run<normalize, 3>(visitor);
      case weighted_sum: return run<weighted_sum, 2>(visitor);
      case sum_of_products: return run<sum_of_products, 4>(visitor);
      case squared_magnitude: return run<squared_magnitude, 1>(visitor);
      case sqrt: return run<sqrt, 1>(visitor);
      case exp: return run<exp, 1>(visitor);
      case log: return run<log, 1>(visitor);
      case limit_magnitude: return run<limit_magnitude, 4>(visitor);
      default: return;
    }
    // clang-format on
  }

  template <Operator kOperator, int kInputs, class Visitor>
  OPP_HD void run(const Visitor& visitor) const {
    visitor(ComplexFunctor<Real, kOperator, kInputs>{first, second});
  }

  explicit ComplexFamily(const Operation& operation)
      : op(operation.op),
        first(static_cast<Real>(operation.parameters[0])),
        second(static_cast<Real>(operation.parameters[1])) {}

  Operator op;
  Real first;
  Real second;
};

}  // namespace opp
