#include "opp/arithmetic.hpp"

#include "opp/exchange.hpp"
#include "opp/memory.hpp"
#include "ops/arithmetic/compute.hpp"

namespace opp {

void add(const Operand& src, const Operand& value, const ImageView& dst, const ArithmeticOptions& options,
         Stream stream) {
  compute(Check("add"), Operator::add, {{"src", src}, {"value", value}}, dst, options, stream);
}

void subtract(const Operand& src, const Operand& value, const ImageView& dst, const ArithmeticOptions& options,
              Stream stream) {
  compute(Check("subtract"), Operator::subtract, {{"src", src}, {"value", value}}, dst, options, stream);
}

void multiply(const Operand& src, const Operand& value, const ImageView& dst, const ArithmeticOptions& options,
              Stream stream) {
  compute(Check("multiply"), Operator::multiply, {{"src", src}, {"value", value}}, dst, options, stream);
}

void divide(const Operand& src, const Operand& value, const ImageView& dst, const ArithmeticOptions& options,
            Stream stream) {
  compute(Check("divide"), Operator::divide, {{"src", src}, {"value", value}}, dst, options, stream);
}

void absolute_difference(const Operand& src, const Operand& value, const ImageView& dst,
                         const ArithmeticOptions& options, Stream stream) {
  compute(Check("absolute_difference"), Operator::absolute_difference, {{"src", src}, {"value", value}}, dst, options,
          stream);
}

void minimum(const Operand& src, const Operand& value, const ImageView& dst, const ArithmeticOptions& options,
             Stream stream) {
  compute(Check("minimum"), Operator::minimum, {{"src", src}, {"value", value}}, dst, options, stream);
}

void maximum(const Operand& src, const Operand& value, const ImageView& dst, const ArithmeticOptions& options,
             Stream stream) {
  compute(Check("maximum"), Operator::maximum, {{"src", src}, {"value", value}}, dst, options, stream);
}

void multiply_normalized(const Operand& src, const Operand& value, const ImageView& dst,
                         const ArithmeticOptions& options, Stream stream) {
  compute(Check("multiply_normalized"), Operator::multiply_normalized, {{"src", src}, {"value", value}}, dst, options,
          stream);
}

void multiply_add(const Operand& src, const Operand& factor, const Operand& addend, const ImageView& dst,
                  const ArithmeticOptions& options, Stream stream) {
  compute(Check("multiply_add"), Operator::multiply_add, {{"src", src}, {"factor", factor}, {"addend", addend}}, dst,
          options, stream);
}

void normalize(const Operand& src, const Operand& offset, const Operand& divisor, const ImageView& dst,
               const ArithmeticOptions& options, Stream stream) {
  compute(Check("normalize"), Operator::normalize, {{"src", src}, {"offset", offset}, {"divisor", divisor}}, dst,
          options, stream);
}

void weighted_sum(const Operand& src, double src_weight, const Operand& other, double other_weight,
                  const ImageView& dst, const ArithmeticOptions& options, Stream stream) {
  compute(Check("weighted_sum"), Operator::weighted_sum, {{"src", src}, {"other", other}}, dst, options, stream,
          {src_weight, other_weight});
}

void accumulate(const Operand& src, const Operand& factor, const ImageView& sum, const AccumulateOptions& options,
                Stream stream) {
  constexpr Check check("accumulate");
  constexpr Type kTypes[] = {Type::f16, Type::bf16, Type::f32, Type::f64};
  check.view({"sum", sum});
  check.type_among({"sum", sum}, kTypes);
  Operand mask = 1;
  Image spread;
  if (options.mask) {
    check_mask(check, {"options.mask", *options.mask}, {"sum", sum});
    check.channels_within({"sum", sum}, 1, 4);
    mask = *options.mask;
  }
  if (options.mask && sum.channels() > 1) {
    constexpr int kFirst[4] = {};
    spread = Image::temporary(sum.size(), Type::u8, sum.channels(), sum.device(), stream);
    shuffle_channels(*options.mask, spread, std::span(kFirst).first(sum.channels()), {}, stream);
    mask = spread;
  }
  compute(check, Operator::accumulate, {{"src", src}, {"factor", factor}, {"sum", sum}, {"options.mask", mask}}, sum,
          {}, stream, {options.decay});
}

}  // namespace opp
