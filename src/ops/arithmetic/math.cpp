#include "opp/math.hpp"

#include "ops/arithmetic/compute.hpp"

namespace opp {

void absolute(const ConstImageView& src, const ImageView& dst, const ArithmeticOptions& options, Stream stream) {
  compute(Check("absolute"), Operator::absolute_difference, {{"src", src}, {"zero", 0}}, dst, options, stream);
}

void square(const ConstImageView& src, const ImageView& dst, const ArithmeticOptions& options, Stream stream) {
  compute(Check("square"), Operator::multiply, {{"src", src}, {"src", src}}, dst, options, stream);
}

void squared_magnitude(const ConstImageView& src, const ImageView& dst, const ArithmeticOptions& options,
                       Stream stream) {
  constexpr Check check("squared_magnitude");
  is_complex(src.type()) ? compute(check, Operator::squared_magnitude, {{"src", src}}, dst, options, stream)
                         : compute(check, Operator::multiply, {{"src", src}, {"src", src}}, dst, options, stream);
}

void sqrt(const ConstImageView& src, const ImageView& dst, const ArithmeticOptions& options, Stream stream) {
  compute(Check("sqrt"), Operator::sqrt, {{"src", src}}, dst, options, stream);
}

void exp(const ConstImageView& src, const ImageView& dst, const ArithmeticOptions& options, Stream stream) {
  compute(Check("exp"), Operator::exp, {{"src", src}}, dst, options, stream);
}

void log(const ConstImageView& src, const ImageView& dst, const ArithmeticOptions& options, Stream stream) {
  compute(Check("log"), Operator::log, {{"src", src}}, dst, options, stream);
}

void cbrt(const ConstImageView& src, const ImageView& dst, const ArithmeticOptions& options, Stream stream) {
  compute(Check("cbrt"), Operator::cbrt, {{"src", src}}, dst, options, stream);
}

void decibels(const ConstImageView& src, const ImageView& dst, const ArithmeticOptions& options, Stream stream) {
  compute(Check("decibels"), Operator::decibels, {{"src", src}}, dst, options, stream);
}

void arctan(const ConstImageView& src, const ImageView& dst, const ArithmeticOptions& options, Stream stream) {
  compute(Check("arctan"), Operator::arctan, {{"src", src}}, dst, options, stream);
}

void cauchy(const ConstImageView& src, double width, int derivative, const ImageView& dst,
            const ArithmeticOptions& options, Stream stream) {
  constexpr Check check("cauchy");
  constexpr Operator kOperators[] = {Operator::cauchy, Operator::cauchy_slope, Operator::cauchy_curvature};
  if (!(width > 0 && std::isfinite(width)))
    check.fail(ErrorCode::option, "width is ", width, ", but must be positive and finite");
  if (derivative < 0 || derivative > 2)
    check.fail(ErrorCode::option, "derivative is ", derivative, ", but must be 0, 1 or 2");
  compute(check, kOperators[derivative], {{"src", src}}, dst, options, stream, {width});
}

}  // namespace opp
