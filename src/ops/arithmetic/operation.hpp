#pragma once

// Pointwise arithmetic has two kinds of kernel. Where all operands have one integer type, the common operations are
// compiled for that type (integer_functors.hpp). Everything else widens each operand, whatever its type, to one of
// five domains (float, double, each of those complex, and 128-bit integers), computes there, and narrows. On a GPU, the
// common operations in floats also have kernels for the common types (floats.cu), and so do the
// others (known_types.cu).

#include "core/pointwise_job.hpp"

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
  /// The same with the weights as its second and fourth operand.
  sum_of_products,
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

/// These are the same for every type, and so are compiled only for bytes.
constexpr bool is_bitwise(Operator op) {
  return op == Operator::bit_and || op == Operator::bit_or || op == Operator::bit_xor;
}

/// What is computed, apart from the operands.
struct Operation {
  /// Whether a result in a real domain takes more than saturating.
  bool needs_finishing() const {
    return shift != 0 || rounding != Rounding::nearest_even || (undefined != 0 && result_is_integer);
  }

  Operator op;
  int shift = 0;
  Rounding rounding = Rounding::nearest_even;
  double undefined = 0;
  /// Weights, a decay, a width, the limits of an exponential, or whether a divisor of 0 gives 0.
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

enum class Domain { f32, f64, f32c, f64c, wide };

namespace cpu {

/// All inputs and the result have the integer `type`, or are taken as units of it.
void compute_typed(Type type, const Operation& operation, const PointwiseJob& job);
/// The second input is a constant of floats, with the scale in it.
void scale_typed(Type type, const PointwiseJob& job);
void compute_in(Domain domain, const Operation& operation, const PointwiseJob& job);

}  // namespace cpu

namespace cuda {

void compute_typed(Type type, const Operation& operation, const PointwiseJob& job);
void scale_typed(Type type, const PointwiseJob& job);
void compute_in(Domain domain, const Operation& operation, const PointwiseJob& job);
/// compute_in() for floats, unless it returns false.
bool compute_common_floats(const Operation& operation, const PointwiseJob& job);
/// The same for other common operations and types.
bool compute_known_types(Domain domain, const Operation& operation, const PointwiseJob& job);

}  // namespace cuda
}  // namespace opp
