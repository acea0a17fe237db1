#pragma once

#include "ops/arithmetic/complex_functors.hpp"
#include "ops/arithmetic/real_functors.hpp"
#include "ops/arithmetic/wide_functors.hpp"

namespace opp {

/// Calls visitor(family) with the operations of a domain.
template <class Visitor>
void visit_domain(Domain domain, const Operation& operation, Visitor&& visitor) {
  if (domain == Domain::f32) visitor(RealFamily<float>(operation));
  if (domain == Domain::f64) visitor(RealFamily<double>(operation));
  if (domain == Domain::f32c) visitor(ComplexFamily<float>(operation));
  if (domain == Domain::f64c) visitor(ComplexFamily<double>(operation));
  if (domain == Domain::wide) visitor(WideFamily(operation));
}

/// A domain's values as real numbers, and the element types that they come from and go to.
template <class Value>
struct PartsOf {
  using Part = Value;
  using Types = std::conditional_t<std::is_same_v<Value, Wide>, IntegerTypes, TypesThrough<Value>>;
  static constexpr int kCount = 1;
};

template <class Real>
struct PartsOf<Complex<Real>> {
  using Part = Real;
  using Types = TypesThrough<Real>;
  static constexpr int kCount = 2;
};

template <class Part>
struct Widen {
  template <class T>
  OPP_HD Part operator()(T value) const {
    if constexpr (std::is_same_v<Part, Wide>) {
      return value;
    } else {
      return saturate<Part>(value);
    }
  }
};

/// What comes between a result in a real domain and its narrowing.
template <class Real>
struct Finishing {
  explicit Finishing(const Operation& operation)
      : scale(static_cast<Real>(operation.scale)),
        undefined(operation.result_is_integer ? saturate<Real>(operation.undefined) : 0),
        rounding(operation.rounding) {}

  /// Scales, and rounds what goes to an integer in any way but to nearest even.
  template <int N>
  OPP_HD void operator()(Array<Real, N>& parts) const {
    for (Real& part : parts.values) part *= scale;
    if (undefined != 0) {
      for (Real& part : parts.values) part = std::isnan(part) ? undefined : part;
    }
    if (rounding != Rounding::nearest_even) {
      for (Real& part : parts.values) part = round_whole(part, rounding);
    }
  }

  Real scale;
  Real undefined;
  Rounding rounding;
};

/// All of an operation in a domain, where the types are known. With kIsPlain there is nothing to finish.
template <class Real, class Functor, class Out, bool kIsPlain>
struct Narrowed {
  template <class... T>
  OPP_HD Out operator()(T... values) const {
    Array<Real, 1> result{functor(Widen<Real>{}(values)...)};
    if constexpr (!kIsPlain && std::is_floating_point_v<Real>) finishing(result);
    return saturate<Out>(result[0]);
  }

  Functor functor;
  Finishing<Real> finishing;
};

}  // namespace opp
