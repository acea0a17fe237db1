#include "opp/math.hpp"

#include <cfloat>

#include "ops/arithmetic/compute.hpp"
#include "ops/arithmetic/variants.hpp"

namespace opp {

void absolute(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options, Stream stream) {
  compute("absolute", Operator::absolute_difference, {{"src", src}, {"zero", 0}}, dst, options, stream);
}

void square(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options, Stream stream) {
  compute("square", Operator::multiply, {{"src", src}, {"src", src}}, dst, options, stream);
}

void squared_magnitude(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options,
                       Stream stream) {
  constexpr const char* kName = "squared_magnitude";
  is_complex(src.stack().type())
      ? compute(kName, Operator::squared_magnitude, {{"src", src}}, dst, options, stream)
      : compute(kName, Operator::multiply, {{"src", src}, {"src", src}}, dst, options, stream);
}

void sqrt(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options, Stream stream) {
  compute("sqrt", Operator::sqrt, {{"src", src}}, dst, options, stream);
}

void exp(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options, Stream stream) {
  compute("exp", Operator::exp, {{"src", src}}, dst, options, stream);
}

void detail::clamped_exp(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options,
                         Stream stream) {
  const Array<double, 2> limits =
      dst.stack().type() == Type::f32 ? Array<double, 2>{FLT_MIN, FLT_MAX} : Array<double, 2>{DBL_MIN, DBL_MAX};
  compute("exp", Operator::exp, {{"src", src}}, dst, options, stream, limits);
}

void log(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options, Stream stream) {
  compute("log", Operator::log, {{"src", src}}, dst, options, stream);
}

void cbrt(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options, Stream stream) {
  compute("cbrt", Operator::cbrt, {{"src", src}}, dst, options, stream);
}

void decibels(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options, Stream stream) {
  compute("decibels", Operator::decibels, {{"src", src}}, dst, options, stream);
}

void arctan(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options, Stream stream) {
  compute("arctan", Operator::arctan, {{"src", src}}, dst, options, stream);
}

void cauchy(const ConstImageBatch& src, double width, int derivative, const ImageBatch& dst,
            const ArithmeticOptions& options, Stream stream) {
  constexpr Check check("cauchy");
  constexpr Operator kOperators[] = {Operator::cauchy, Operator::cauchy_slope, Operator::cauchy_curvature};
  if (!(width > 0 && std::isfinite(width)))
    check.fail(ErrorCode::option, "width is ", width, ", but must be positive and finite");
  if (derivative < 0 || derivative > 2)
    check.fail(ErrorCode::option, "derivative is ", derivative, ", but must be 0, 1 or 2");
  compute(check.operation(), kOperators[derivative], {{"src", src}}, dst, options, stream, {width});
}

}  // namespace opp
