#pragma once

// Exact arithmetic for integers of up to 64 bits, for which a double is too short.

#include "ops/arithmetic/operation.hpp"

namespace opp {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

/// Its results are shifted and rounded already, and need only saturating.
struct WideFunctor {
  static constexpr int kInputs = 3;
  /// More than any result's type holds.
  static constexpr Wide kBeyond = Wide{1} << 65;

  /// A product of two 64-bit numbers needs all 128 bits for its magnitude.
  struct Number {
    UnsignedWide magnitude;
    bool negative;
  };

  static OPP_HD Number number(Wide value) { return {static_cast<UnsignedWide>(value < 0 ? -value : value), value < 0}; }

  static OPP_HD Number product_plus(Wide a, Wide b, Wide c) {
    const Number product{number(a).magnitude * number(b).magnitude, (a < 0) != (b < 0)};
    const Number addend = number(c);
    if (product.negative == addend.negative) return {product.magnitude + addend.magnitude, product.negative};
    return product.magnitude >= addend.magnitude ? Number{product.magnitude - addend.magnitude, product.negative}
                                                 : Number{addend.magnitude - product.magnitude, addend.negative};
  }

  OPP_HD Wide operator()(Wide a, Wide b, Wide c) const {
    using enum Operator;
    const bool multiplies = op == multiply || op == multiply_normalized || op == multiply_add;
    const Wide plain = op == minimum ? smaller(a, b) : op == maximum ? larger(a, b) : op == add ? a + b : a - b;
    const Number top = multiplies ? product_plus(a, b, c) : number(op == divide ? a : plain);
    const Number bottom = number(op == divide ? b : op == normalize ? c : op == multiply_normalized ? Wide{unit} : 1);
    if (top.magnitude == 0 && bottom.magnitude == 0) return undefined;
    const bool overflows = bottom.magnitude == 0 || (shift < 0 && top.magnitude >> (128 + shift) != 0);
    const Wide magnitude = overflows ? kBeyond : divided(top.magnitude << larger(-shift, 0), bottom.magnitude);
    return top.negative != bottom.negative && op != absolute_difference ? -magnitude : magnitude;
  }

  OPP_HD Wide divided(UnsignedWide top, UnsignedWide bottom) const {
    const UnsignedWide divisor = bottom << larger(shift, 0);
    const UnsignedWide quotient = bottom == 1 ? top >> larger(shift, 0) : top / divisor;
    if (quotient >= static_cast<UnsignedWide>(kBeyond)) return kBeyond;
    const UnsignedWide rest = top - quotient * divisor;
    const bool tie_goes_up =
        rounding == Rounding::nearest_away || (rounding == Rounding::nearest_even && (quotient & 1) != 0);
    const bool up =
        rounding != Rounding::toward_zero && (rest > divisor - rest || (rest == divisor - rest && tie_goes_up));
    return static_cast<Wide>(quotient) + (up ? 1 : 0);
  }

  Operator op;
  int shift;
  Rounding rounding;
  u64 unit;
  Wide undefined;
};

template <class T>
OPP_HD T saturate_wide(Wide value) {
  return static_cast<T>(clamped<Wide>(value, kLowest<T>, kHighest<T>));
}

struct WideFamily {
  using Value = Wide;

  explicit WideFamily(const Operation& operation) : functor{operation.op, operation.shift, operation.rounding, 0, 0} {
    IntegerTypes::visit(operation.result, [&]<class T>(T) {
      functor.unit = kHighest<T>;
      functor.undefined = saturate<T>(operation.undefined);
    });
  }

  /// The third input is 0 where the operation has none.
  template <class Visitor>
  OPP_HD void visit(const Visitor& visitor) const {
    visitor(functor);
  }

  WideFunctor functor;
};

}  // namespace opp
