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

}  // namespace opp
