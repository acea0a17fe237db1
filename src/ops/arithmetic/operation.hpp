#pragma once

// Pointwise arithmetic has two kinds of kernel. Where all operands have one integer type, the common operations are
// compiled for that type (integer_functors.hpp). Everything else widens each operand, whatever its type, to one of
// five domains (float, double, each of those complex, and 128-bit integers), computes there, and narrows.

#include "core/input.hpp"

namespace opp {

enum class Operator {
  add,
  subtract,
  multiply,
  divide,
  absolute_difference,
  multiply_normalized,
  multiply_add,
  minimum,
  maximum,
  normalize,
  /// Those above are exact in integers.
  weighted_sum,
  accumulate,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  squared_magnitude,
  sqrt,
  exp,
  log,
  cbrt,
  decibels,
  arctan,
  cauchy,
  cauchy_slope,
  cauchy_curvature,
  limit_magnitude,
};

/// What is computed, apart from the operands.
struct Operation {
  Operator op;
  int shift = 0;
  Rounding rounding = Rounding::nearest_even;
  double undefined = 0;
  /// Weights, a decay or a width.
  Array<double, 2> parameters = {};
  /// The destination's type, or that of its parts.
  Type result = Type::u8;
  bool result_is_complex = false;
  bool result_is_integer = false;
  /// 2^-shift, and the highest value of an integer result or else 1.
  double scale = 1;
  double unit = 1;
};

inline constexpr int kMaxOperands = 4;

/// An operation on checked arguments that are not empty. `size` counts elements.
struct ArithmeticJob {
  Operation operation;
  Array<Input, kMaxOperands> inputs;
  SinkRows dst;
  Size size;
};

enum class Domain { f32, f64, f32c, f64c, wide };

namespace cpu {

/// All inputs and the result have the integer `type`.
void compute_typed(Type type, const ArithmeticJob& job);
/// The second input is a constant of floats, with the scale in it.
void scale_typed(const ArithmeticJob& job);
void compute_in(Domain domain, const ArithmeticJob& job);

}  // namespace cpu

namespace cuda {

void compute_typed(Type type, const ArithmeticJob& job, Stream stream);
void scale_typed(const ArithmeticJob& job, Stream stream);
void compute_in(Domain domain, const ArithmeticJob& job, Stream stream);

}  // namespace cuda
}  // namespace opp
