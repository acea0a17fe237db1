#pragma once

#include "core/dispatch.hpp"
#include "opp/arithmetic.hpp"

namespace opp {

enum class Operator { add, subtract, multiply, divide };

using ArithmeticTypes =
    TypeSet<u8, s8, u16, s16, u32, s32, Half, BFloat16, float, double, Complex<s16>, Complex<s32>, Complex<float>>;

template <Operator kOperator, class Real>
OPP_HD Real apply(Real a, Real b) {
  if constexpr (kOperator == Operator::add) return a + b;
  if constexpr (kOperator == Operator::multiply) return a * b;
  return a / b;
}

/// A number with the sign of what rounding took from `result`.
template <Operator kOperator, class Real>
OPP_HD Real rounding_error(Real a, Real b, Real result) {
  if constexpr (kOperator == Operator::multiply) return std::fma(a, b, -result);
  if constexpr (kOperator == Operator::divide) return std::fma(-result, b, a) * std::copysign(Real{1}, b);
  const Real b_part = result - a;
  return (a - (result - b_part)) + (b - b_part);
}

/// `value op constant`, times a power of two. Subtraction adds the negated constant.
///
/// Integers are computed in the float type that holds them. That alone rounds twice if the exact result has more bits
/// than the float has, so kCareful lets the first rounding's error decide the second.
template <class T, Operator kOperator, bool kCareful>
struct WithConstant {
  using Constant = RealFor<T>;

  OPP_HD T operator()(T value, Constant constant) const {
    const auto real = saturate<Constant>(value);
    const Constant result = apply<kOperator>(real, constant);
    if constexpr (kCareful)
      return saturate<T>(round_whole(result * scale, rounding, rounding_error<kOperator>(real, constant, result)));
    return saturate<T>(result * scale);
  }

  Constant scale;
  Rounding rounding;
};

/// The sum of a short integer and a whole number, which needs no float.
template <class T>
struct PlusWholeConstant {
  using Constant = std::conditional_t<sizeof(T) == 1, s16, s32>;

  OPP_HD T operator()(T value, Constant constant) const { return saturate<T>(static_cast<Constant>(value + constant)); }
};

template <class Part, Operator kOperator>
struct WithComplexConstant {
  using Real = std::conditional_t<std::is_integral_v<Part>, double, Part>;
  using Constant = Complex<Real>;

  OPP_HD Complex<Part> operator()(Complex<Part> value, Constant constant) const {
    const auto re = static_cast<Real>(value.re);
    const auto im = static_cast<Real>(value.im);
    if constexpr (kOperator == Operator::add) {
      return finish(re + constant.re, im + constant.im);
    } else if constexpr (kOperator == Operator::multiply) {
      return finish(std::fma(re, constant.re, -(im * constant.im)), std::fma(re, constant.im, im * constant.re));
    } else {
      const Real norm = std::fma(constant.re, constant.re, constant.im * constant.im);
      return finish((norm == 0 ? re : std::fma(re, constant.re, im * constant.im)) / norm,
                    (norm == 0 ? im : std::fma(im, constant.re, -(re * constant.im))) / norm);
    }
  }

  OPP_HD Complex<Part> finish(Real re, Real im) const {
    return {saturate<Part>(re * scale, rounding), saturate<Part>(im * scale, rounding)};
  }

  Real scale;
  Rounding rounding;
};

/// One call of add, multiply or divide, its arguments checked.
struct ConstantOperation {
  Operator op;
  Array<std::complex<double>, 4> constants;
  ArithmeticOptions options;

  /// Whether a single rounding to nearest, ties to even, of the result in floating point is exact for integer type T.
  template <class T>
  bool rounds_once() const {
    // Sums and products must fit in the float's significand; a quotient must be further from a tie than its error.
    constexpr int kSpareBits = std::numeric_limits<RealFor<T>>::digits - 8 * int{sizeof(T)} - 1;
    const double limit =
        std::ldexp(1, op == Operator::add ? 8 * int{sizeof(T)} + 1
                                          : kSpareBits - (op == Operator::divide ? larger(options.shift, 0) : 0));
    for (const std::complex<double>& constant : constants.values) {
      if (constant.real() != std::nearbyint(constant.real()) || std::fabs(constant.real()) > limit) return false;
    }
    return options.rounding == Rounding::nearest_even;
  }

  /// Calls visitor(T{}, functor, constants) for elements of type T.
  template <class Visitor>
  void visit(Type type, Visitor&& visitor) const {
    ArithmeticTypes::visit(type, [&]<class T>(T) {
      if (op == Operator::add) visit_typed<T, Operator::add>(visitor);
      if (op == Operator::multiply) visit_typed<T, Operator::multiply>(visitor);
      if (op == Operator::divide) visit_typed<T, Operator::divide>(visitor);
    });
  }

 private:
  template <class T, Operator kOperator, class Visitor>
  void visit_typed(Visitor& visitor) const {
    const double scale = std::ldexp(1, -options.shift);
    if constexpr (requires { typename T::Part; }) {
      using Functor = WithComplexConstant<typename T::Part, kOperator>;
      using Real = typename Functor::Real;
      Array<Complex<Real>, 4> values;
      for (int c = 0; c < 4; ++c)
        values[c] = {static_cast<Real>(constants[c].real()), static_cast<Real>(constants[c].imag())};
      visitor(T{}, Functor{static_cast<Real>(scale), options.rounding}, values);
    } else {
      using Real = RealFor<T>;
      Array<Real, 4> values;
      for (int c = 0; c < 4; ++c) values[c] = static_cast<Real>(constants[c].real());
      if constexpr (std::is_integral_v<T>) {
        if (!rounds_once<T>())
          return visitor(T{}, WithConstant<T, kOperator, true>{static_cast<Real>(scale), options.rounding}, values);
      }
      if constexpr (std::is_integral_v<T> && sizeof(T) < 4 && kOperator == Operator::add) {
        Array<typename PlusWholeConstant<T>::Constant, 4> whole;
        for (int c = 0; c < 4; ++c) whole[c] = static_cast<typename PlusWholeConstant<T>::Constant>(values[c]);
        if (options.shift == 0) return visitor(T{}, PlusWholeConstant<T>{}, whole);
      }
      visitor(T{}, WithConstant<T, kOperator, false>{static_cast<Real>(scale), options.rounding}, values);
    }
  }
};

namespace cpu {
void apply_constant(const ConstantOperation& operation, const ConstImageView& src, const ImageView& dst);
}

namespace cuda {
void apply_constant(const ConstantOperation& operation, const ConstImageView& src, const ImageView& dst, Stream stream);
}

}  // namespace opp
