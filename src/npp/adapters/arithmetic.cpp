#include <algorithm>
#include <limits>

#include "npp/adapters/adapters.hpp"
#include "ops/arithmetic/variants.hpp"

namespace opp::npp {
namespace {

ArithmeticOptions options_for(const Pixels& dst, int scale_factor) {
  // Any scale factor past these gives the same results: 0, or saturation.
  return {.shift = std::clamp(scale_factor, -64, 64), .keep_alpha = dst.keeps_alpha()};
}

/// NPP rounds most quotients to nearest even. The exceptions depend on the type and the scale factor.
Rounding quotient_rounding(const Pixels& dst, int scale_factor) {
  const Type type = dst.type();
  if (type == Type::s32c || (type == Type::s32 && scale_factor > 1)) return Rounding::toward_zero;
  if (scale_factor != 0) return Rounding::nearest_even;
  if (type == Type::s16c || type == Type::s32 || (type == Type::u8 && dst.is_signal())) return Rounding::toward_zero;
  return dst.is_signal() ? Rounding::nearest_away : Rounding::nearest_even;
}

/// What NPP makes of 0 / 0.
double zero_by_zero(const Pixels& dst) {
  return dst.type() == Type::u8 && !dst.is_signal() && !dst.keeps_alpha() ? 255 : 0;
}

/// Any other number over 0 saturates, except in the forms for which NPP gives 0.
void run_division(const Operand& dividend, const Operand& divisor, const Pixels& src, const Pixels& dst,
                  const ImageView& to, int scale_factor, Stream stream) {
  ArithmeticOptions options = options_for(dst, scale_factor);
  options.rounding = src.type() == dst.type() ? quotient_rounding(dst, scale_factor) : Rounding::nearest_even;
  options.undefined = zero_by_zero(dst);
  const bool gives_zero = src.type() == Type::s16c || (src.type() == Type::s32c && scale_factor == 0) ||
                          (src.type() == Type::s32 && (scale_factor != 0 || dst.type() != Type::s32));
  (gives_zero ? detail::divide_or_zero : divide)(dividend, divisor, to, options, stream);
}

void run_binary(Binary operation, const Operand& left, const Operand& right, const ImageView& dst,
                ArithmeticOptions options, Stream stream) {
  const LogicOptions logic{.keep_alpha = options.keep_alpha};
  switch (operation) {
    case Binary::add:
      return add(left, right, dst, options, stream);
    case Binary::subtract:
      return subtract(left, right, dst, options, stream);
    case Binary::subtract_reversed:
      return subtract(right, left, dst, options, stream);
    case Binary::multiply:
      return multiply(left, right, dst, options, stream);
    case Binary::divide:
      return divide(left, right, dst, options, stream);
    case Binary::divide_reversed:
      return divide(right, left, dst, options, stream);
    case Binary::absolute_difference:
      return absolute_difference(left, right, dst, options, stream);
    case Binary::multiply_normalized:
      options.rounding = Rounding::toward_zero;
      return multiply_normalized(left, right, dst, options, stream);
    case Binary::minimum:
      return minimum(left, right, dst, options, stream);
    case Binary::maximum:
      return maximum(left, right, dst, options, stream);
    case Binary::bitwise_and:
      return bitwise_and(left, right, dst, logic, stream);
    case Binary::bitwise_or:
      return bitwise_or(left, right, dst, logic, stream);
    case Binary::bitwise_xor:
      return bitwise_xor(left, right, dst, logic, stream);
    case Binary::shift_left:
      return shift_left(left, right, dst, logic, stream);
    case Binary::shift_right:
      return shift_right(left, right, dst, logic, stream);
  }
}

}  // namespace

void with_image(Call& call, const Pixels& src1, const Pixels& src2, const Pixels& dst, Binary operation, Extent roi,
                int scale_factor) {
  const ImageView to = call.view(dst, roi);
  const ConstImageView left = call.source(src2, to);
  const ConstImageView right = call.source(src1, to);
  if (operation == Binary::divide) return run_division(left, right, src2, dst, to, scale_factor, call.stream());
  run_binary(operation, left, right, to, options_for(dst, scale_factor), call.stream());
}

void with_constants(Call& call, const Pixels& src, const Pixels& dst, Binary operation, const Constants& constants,
                    Extent roi, int scale_factor) {
  const ImageView to = call.view(dst, roi);
  const ConstImageView from = call.source(src, to);
  if (operation == Binary::divide)
    return run_division(from, constants.operand(), src, dst, to, scale_factor, call.stream());
  run_binary(operation, from, constants.operand(), to, options_for(dst, scale_factor), call.stream());
}

void with_last_constants(Call& call, const Pixels& src, const Pixels& dst, Binary operation, Extent roi,
                         const Constants& constants, int scale_factor) {
  with_constants(call, src, dst, operation, constants, roi, scale_factor);
}

void of_each_value(Call& call, const Pixels& src, const Pixels& dst, Unary operation, Extent roi, int scale_factor) {
  const ImageView to = call.view(dst, roi);
  const ConstImageView from = call.source(src, to);
  if (operation == Unary::bitwise_not) return bitwise_not(from, to, {.keep_alpha = dst.keeps_alpha()}, call.stream());
  ArithmeticOptions options = options_for(dst, scale_factor);
  if (operation == Unary::exp && (dst.type() == Type::f32 || dst.type() == Type::f64))
    return detail::clamped_exp(from, to, options, call.stream());
  // Of a negative number, NPP's logarithm and root are in some forms 0, and in these the lowest value.
  const bool is_root = operation == Unary::sqrt;
  if (((operation == Unary::log || (is_root && src.type() != dst.type())) && scale_factor == 0) ||
      (is_root && dst.type() == Type::s64))
    options.undefined = -std::numeric_limits<double>::infinity();
  if (is_root && is_complex(dst.type())) options.rounding = Rounding::toward_zero;
  constexpr std::array kFunctions = {absolute,  square,   opp::sqrt, opp::exp,         opp::log,
                                     opp::cbrt, decibels, arctan,    squared_magnitude};
  kFunctions.at(static_cast<int>(operation))(from, to, options, call.stream());
}

void divide_rounded(Call& call, const Pixels& src1, const Pixels& src2, const Pixels& dst, Extent roi, int mode,
                    int scale_factor) {
  const ImageView to = call.view(dst, roi);
  ArithmeticOptions options = options_for(dst, scale_factor);
  options.rounding = rounding_of(mode);
  options.undefined = zero_by_zero(dst);
  divide(call.source(src2, to), call.source(src1, to), to, options, call.stream());
}

void multiply_then_scale(Call& call, const Pixels& src, const Pixels& dst, const Constants& factor, Extent roi,
                         int scale_factor) {
  const ImageView to = call.view(dst, roi);
  const ImageView from = call.view(src, roi);
  const Image products = Image::temporary(to.size(), Type::s32, 1, to.device(), call.stream());
  multiply(from, factor.operand(), products, {}, call.stream());
  multiply(products, 1, to, options_for(dst, scale_factor), call.stream());
}

void add_signal_product(Call& call, const Pixels& src1, const Pixels& src2, const Pixels& sum, Extent roi,
                        int scale_factor) {
  const ImageView to = call.view(sum, roi);
  multiply_add(call.source(src1, to), call.source(src2, to), to, to, options_for(sum, scale_factor), call.stream());
}

void add_signal_multiple(Call& call, const Pixels& src, const Pixels& sum, const Constants& factor, Extent roi) {
  const ImageView to = call.view(sum, roi);
  multiply_add(call.source(src, to), factor.operand(), to, to, {}, call.stream());
}

void add_product(Call& call, const Pixels& src1, const Pixels& src2, const Pixels& mask, const Pixels& sum,
                 Extent roi) {
  const ImageView to = call.view(sum, roi);
  accumulate(call.source(src1, to), call.source(src2, to), to, {.mask = call.mask(mask, to)}, call.stream());
}

void add_square(Call& call, const Pixels& src, const Pixels& mask, const Pixels& sum, Extent roi) {
  add_product(call, src, src, mask, sum, roi);
}

void add_weighted(Call& call, const Pixels& src, const Pixels& mask, const Pixels& sum, Extent roi, float alpha) {
  const ImageView to = call.view(sum, roi);
  accumulate(call.source(src, to), double{alpha}, to, {.decay = 1 - alpha, .mask = call.mask(mask, to)}, call.stream());
}

void normalize_signal(Call& call, const Pixels& src, const Pixels& dst, Extent roi, const Constants& offset,
                      double divisor, int scale_factor) {
  const ImageView to = call.view(dst, roi);
  ArithmeticOptions options = options_for(dst, scale_factor);
  options.rounding = is_complex(dst.type()) ? quotient_rounding(src, scale_factor) : Rounding::nearest_away;
  normalize(call.source(src, to), offset.operand(), divisor, to, options, call.stream());
}

void cauchy_function(Call& call, const Pixels& src, const Pixels& dst, int derivative, Extent roi, float width) {
  const ImageView to = call.view(dst, roi);
  cauchy(call.source(src, to), std::abs(width), derivative, to, {}, call.stream());
}

void cauchy_derivatives(Call& call, const Pixels& src, const Pixels& first, const Pixels& second, Extent roi,
                        float width) {
  cauchy_function(call, src, second, 2, roi, width);
  cauchy_function(call, src, first, 1, roi, width);
}

}  // namespace opp::npp
