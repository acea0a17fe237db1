#include "opp/arithmetic.hpp"

#include "core/check.hpp"
#include "core/gpu.hpp"
#include "ops/arithmetic/functors.hpp"

namespace opp {
namespace {

void with_constant(const Check& check, Operator op, const ConstImageView& src, const Scalar& value,
                   const ImageView& dst, const ArithmeticOptions& options, Stream stream) {
  constexpr int kLargestShift = 64;
  check.pointwise({"src", src}, {"dst", dst}, options.keep_alpha);
  check.same_type({"src", src}, {"dst", dst});
  check.type_among({"src", src}, ArithmeticTypes::kTypes);
  check.scalar("value", value, {"dst", dst}, options.keep_alpha);
  check.rounding(options.rounding);
  if (options.shift < -kLargestShift || options.shift > kLargestShift) {
    check.fail(ErrorCode::option, "options.shift is ", options.shift, ", but must be from -64 to 64");
  }
  if (dst.empty()) return;

  ConstantOperation operation{op == Operator::subtract ? Operator::add : op, {}, options};
  for (int c = 0; c < 4; ++c) {
    const std::complex<double> constant = value[smaller(c, value.count() - 1)];
    operation.constants[c] = op == Operator::subtract ? -constant : constant;
  }
  run_on(
      dst.device(), [&] { cpu::apply_constant(operation, src, dst); },
      [&] { cuda::apply_constant(operation, src, dst, stream); });
}

}  // namespace

void add(const ConstImageView& src, const Scalar& value, const ImageView& dst, const ArithmeticOptions& options,
         Stream stream) {
  with_constant(Check("add"), Operator::add, src, value, dst, options, stream);
}

void subtract(const ConstImageView& src, const Scalar& value, const ImageView& dst, const ArithmeticOptions& options,
              Stream stream) {
  with_constant(Check("subtract"), Operator::subtract, src, value, dst, options, stream);
}

void multiply(const ConstImageView& src, const Scalar& value, const ImageView& dst, const ArithmeticOptions& options,
              Stream stream) {
  with_constant(Check("multiply"), Operator::multiply, src, value, dst, options, stream);
}

void divide(const ConstImageView& src, const Scalar& value, const ImageView& dst, const ArithmeticOptions& options,
            Stream stream) {
  with_constant(Check("divide"), Operator::divide, src, value, dst, options, stream);
}

}  // namespace opp
