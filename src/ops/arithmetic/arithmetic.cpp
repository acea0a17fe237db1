#include "opp/arithmetic.hpp"

#include "ops/arithmetic/compute.hpp"
#include "ops/arithmetic/variants.hpp"

namespace opp {

void add(const Operand& src, const Operand& value, const ImageBatch& dst, const ArithmeticOptions& options,
         Stream stream) {
  compute("add", Operator::add, {{"src", src}, {"value", value}}, dst, options, stream);
}

void subtract(const Operand& src, const Operand& value, const ImageBatch& dst, const ArithmeticOptions& options,
              Stream stream) {
  compute("subtract", Operator::subtract, {{"src", src}, {"value", value}}, dst, options, stream);
}

void multiply(const Operand& src, const Operand& value, const ImageBatch& dst, const ArithmeticOptions& options,
              Stream stream) {
  compute("multiply", Operator::multiply, {{"src", src}, {"value", value}}, dst, options, stream);
}

void divide(const Operand& src, const Operand& value, const ImageBatch& dst, const ArithmeticOptions& options,
            Stream stream) {
  compute("divide", Operator::divide, {{"src", src}, {"value", value}}, dst, options, stream);
}

void detail::divide_or_zero(const Operand& src, const Operand& value, const ImageBatch& dst,
                            const ArithmeticOptions& options, Stream stream) {
  compute("divide", Operator::divide, {{"src", src}, {"value", value}}, dst, options, stream, {1, 0});
}

void absolute_difference(const Operand& src, const Operand& value, const ImageBatch& dst,
                         const ArithmeticOptions& options, Stream stream) {
  compute("absolute_difference", Operator::absolute_difference, {{"src", src}, {"value", value}}, dst, options, stream);
}

void minimum(const Operand& src, const Operand& value, const ImageBatch& dst, const ArithmeticOptions& options,
             Stream stream) {
  compute("minimum", Operator::minimum, {{"src", src}, {"value", value}}, dst, options, stream);
}

void maximum(const Operand& src, const Operand& value, const ImageBatch& dst, const ArithmeticOptions& options,
             Stream stream) {
  compute("maximum", Operator::maximum, {{"src", src}, {"value", value}}, dst, options, stream);
}

void multiply_normalized(const Operand& src, const Operand& value, const ImageBatch& dst,
                         const ArithmeticOptions& options, Stream stream) {
  compute("multiply_normalized", Operator::multiply_normalized, {{"src", src}, {"value", value}}, dst, options, stream);
}

void multiply_add(const Operand& src, const Operand& factor, const Operand& addend, const ImageBatch& dst,
                  const ArithmeticOptions& options, Stream stream) {
  compute("multiply_add", Operator::multiply_add, {{"src", src}, {"factor", factor}, {"addend", addend}}, dst, options,
          stream);
}

void normalize(const Operand& src, const Operand& offset, const Operand& divisor, const ImageBatch& dst,
               const ArithmeticOptions& options, Stream stream) {
  compute("normalize", Operator::normalize, {{"src", src}, {"offset", offset}, {"divisor", divisor}}, dst, options,
          stream);
}

void weighted_sum(const Operand& src, const Operand& src_weight, const Operand& other, const Operand& other_weight,
                  const ImageBatch& dst, const ArithmeticOptions& options, Stream stream) {
  const auto is_one_real = [](const Operand& weight) {
    return !weight.batch() && weight.scalar().count() == 1 && weight.scalar()[0].imag() == 0;
  };
  if (is_one_real(src_weight) && is_one_real(other_weight)) {
    return compute("weighted_sum", Operator::weighted_sum, {{"src", src}, {"other", other}}, dst, options, stream,
                   {src_weight.scalar()[0].real(), other_weight.scalar()[0].real()});
  }
  compute("weighted_sum", Operator::sum_of_products,
          {{"src", src},
           {"src_weight", src_weight, Usage::constant},
           {"other", other},
           {"other_weight", other_weight, Usage::constant}},
          dst, options, stream);
}

void accumulate(const Operand& src, const Operand& factor, const ImageBatch& sum, const AccumulateOptions& options,
                Stream stream) {
  const Operand mask = options.mask ? Operand(*options.mask) : Operand(1);
  compute("accumulate", Operator::accumulate,
          {{"src", src}, {"factor", factor}, {"sum", sum}, {"options.mask", mask, Usage::mask}}, sum, {}, stream,
          {options.decay});
}

}  // namespace opp
