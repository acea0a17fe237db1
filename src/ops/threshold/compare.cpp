#include "core/gpu.hpp"
#include "opp/threshold.hpp"
#include "ops/threshold/functors.hpp"
#include "ops/threshold/range.hpp"

namespace opp {
namespace {

CompareJob job_for(const Check& check, const ConstImageView& src, const ImageView& dst, const CompareOptions& options) {
  constexpr Type kBytes[] = {Type::u8};
  const Argument source{"src", src};
  const Argument destination{"dst", dst};
  check.view(source);
  check.view(destination);
  check.type_among(source, RealTypes::kTypes);
  check.type_among(destination, kBytes);
  check.same_device(source, destination);
  check.same_size(source, destination);
  dst.channels() == 1 ? check.channels_within(source, 1, 4) : check.same_channels(source, destination);
  check.disjoint_or_in_place(source, destination);
  if (!(options.tolerance >= 0))
    check.fail(ErrorCode::option, "options.tolerance is ", options.tolerance, ", but cannot be negative");
  if (options.ignore_alpha && (src.channels() != 4 || dst.channels() != 1))
    check.fail(ErrorCode::channels, "options.ignore_alpha needs 4 channels in src, and 1 in dst");
  const int joined = src.channels() / dst.channels();
  return {{}, Test::near, options.tolerance, false, joined, options.ignore_alpha ? 3 : joined, SinkRows(dst), {}};
}

/// Makes the job test that a value is from `low` to `high`, which an integer type need not hold.
void test_within(CompareJob& job, Constant low, Constant high, const ConstImageView& src) {
  const Constant given[] = {low, high};
  const auto [lowest, highest] = range_of(src.type());
  low.count = high.count = larger(low.count, high.count);
  for (int c = 0; c < low.count; ++c) {
    const Exact from = is_integer(src.type()) ? std::ceil(given[0][c].real()) : given[0][c].real();
    const Exact to = is_integer(src.type()) ? std::floor(given[1][c].real()) : given[1][c].real();
    const bool is_empty = is_integer(src.type()) && !(from <= to && from <= highest && to >= lowest);
    low.values[c] = is_empty ? 1 : from;
    high.values[c] = is_empty ? 0 : to;
  }
  job.test = Test::within;
  job.inputs[1] = low.input(src.type(), src.channels());
  job.inputs[2] = high.input(src.type(), src.channels());
}

/// A comparison of integers with a constant, as a range.
void test_constant(CompareJob& job, Comparison comparison, const Constant& constant, const ConstImageView& src) {
  constexpr Exact kEndless = std::numeric_limits<Exact>::infinity();
  const bool is_less = comparison == Comparison::less || comparison == Comparison::less_equal;
  const bool is_greater = comparison == Comparison::greater || comparison == Comparison::greater_equal;
  Constant low = constant;
  Constant high = constant;
  for (int c = 0; c < constant.count; ++c) {
    const Exact value = constant[c].real();
    low.values[c] = is_less                             ? -kEndless
                    : comparison == Comparison::greater ? std::floor(value) + 1
                    : is_greater                        ? value
                                                        : value - job.tolerance;
    high.values[c] = is_greater                       ? kEndless
                     : comparison == Comparison::less ? std::ceil(value) - 1
                     : is_less                        ? value
                                                      : value + job.tolerance;
  }
  test_within(job, low, high, src);
}

void record_test(Stage stage, const CompareJob& job, Type type) {
  Formula& formula = stage.formulas.emplace_back();
  RealTypes::visit(type, [&]<class T>(T) {
    CompareFamily<T>(job).visit([&]<class Tests>(const Tests& test) {
      formula = {Code(test), {job.inputs.values, job.inputs.values + Tests::kInputs}};
      if (job.joined == 1) return;
      formula.form = Formula::Form::pixels;
      // The members do not depend on the number of channels.
      visit_int<2, 3, 4>(job.joined, [&](auto channels) {
        const auto joined = bits_as<Joined<4>>(Joined<channels.value>(job));
        formula.functor = {"opp::JoinedTests",
                           {name_in_code<Tests>(), std::to_string(job.joined)},
                           JoinedTests<Tests, 4>{test, joined}};
      });
    });
  });
  record(std::move(stage));
}

void run(CompareJob& job, const ConstImageView& src, const ImageView& dst, Stream stream) {
  job.size = walk_size_of_inputs(dst.channels(), dst, job.inputs.values, src.channels());
  run_on(dst.device(), [&] { cpu::compare(src.type(), job); }, [&] { cuda::compare(src.type(), job, stream); });
}

}  // namespace

void compare(const ConstImageView& src, Comparison comparison, const Operand& value, const ImageView& dst,
             const CompareOptions& options, Stream stream) {
  constexpr Check check("compare");
  CompareJob job = job_for(check, src, dst, options);
  check.enumerator("comparison", comparison, Comparison::greater);
  const CheckedOperand other(check, "value", value, {"src", src}, {"dst", dst}, options.ignore_alpha);
  if (!other.is_known()) check.same_type({"src", src}, other.argument());
  if (other.is_complex()) check.fail(ErrorCode::type, "value is complex, but src is ", src.type());
  const bool tests_equality = comparison == Comparison::equal || comparison == Comparison::not_equal;
  if (options.tolerance != 0 && !tests_equality)
    check.fail(ErrorCode::option, "options.tolerance goes only with equal and not_equal");
  if (dst.empty()) return;

  job.inputs[0] = image_input(src);
  job.inverts = comparison == Comparison::not_equal;
  // A range suits any constant, and so any that a pipeline is later given.
  if (other.is_known() && is_integer(src.type()) && (!other.suits(src.type()) || is_recorded(dst))) {
    test_constant(job, comparison, other.constant, src);
  } else {
    job.inputs[1] = other.input(src.type());
    job.test = tests_equality                                                        ? Test::near
               : comparison == Comparison::less || comparison == Comparison::greater ? Test::less
                                                                                     : Test::less_equal;
    if (comparison >= Comparison::greater_equal) std::swap(job.inputs[0], job.inputs[1]);
  }
  if (!is_recorded(dst)) return run(job, src, dst, stream);
  Stage stage{check.operation(), {src}, {dst}, {}};
  stage.run = [=, kept = record_operand(value, stage)](const StageCall& call) {
    compare(call.src[0], comparison, operand_at(kept, call.src[1]), call.dst[0], options, call.stream);
  };
  record_test(std::move(stage), job, src.type());
}

void in_range(const ConstImageView& src, const Scalar& low, const Scalar& high, const ImageView& dst,
              const CompareOptions& options, Stream stream) {
  constexpr Check check("in_range");
  CompareJob job = job_for(check, src, dst, options);
  check.scalar("low", low, {"src", src}, options.ignore_alpha);
  check.scalar("high", high, {"src", src}, options.ignore_alpha);
  if (options.tolerance != 0)
    check.fail(ErrorCode::option, "options.tolerance goes only with compare; widen the range");
  if (dst.empty()) return;
  job.inputs[0] = image_input(src);
  test_within(job, Constant(low), Constant(high), src);
  if (!is_recorded(dst)) return run(job, src, dst, stream);
  const auto again = [=](const StageCall& call) {
    in_range(call.src[0], low, high, call.dst[0], options, call.stream);
  };
  record_test({check.operation(), {src}, {dst}, again}, job, src.type());
}

}  // namespace opp
