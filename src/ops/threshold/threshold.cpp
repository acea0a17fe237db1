#include "opp/threshold.hpp"

#include <cstring>

#include "core/gpu.hpp"
#include "ops/arithmetic/compute.hpp"
#include "ops/threshold/functors.hpp"
#include "ops/threshold/range.hpp"

namespace opp {
namespace {

void check_limit(const Check& check, const char* level, const char* value, const std::optional<Limit>& limit,
                 const Argument& dst, bool keep_alpha) {
  if (!limit) return;
  check.value_count(level, limit->level.count(), dst, keep_alpha);
  if (Constant(limit->level).is_complex()) check.fail(ErrorCode::type, level, " is complex, but must be real");
  if (limit->value) check.scalar(value, *limit->value, dst, keep_alpha);
}

/// The lower level and its value, and the upper level and its value, each of which `type` holds.
std::array<Constant, 4> constants_for(const ThresholdOptions& options, Type type) {
  const auto [lowest, highest] = range_of(type);
  const auto of = [](const Scalar& scalar, int c) { return scalar[smaller(c, scalar.count() - 1)].real(); };
  std::array<Constant, 4> constants;
  const auto count_of = [](const std::optional<Limit>& limit) {
    return limit ? larger(limit->level.count(), limit->value ? limit->value->count() : 1) : 1;
  };
  const int count = larger(count_of(options.below), count_of(options.above));
  for (int c = 0; c < count; ++c) {
    // Doubles round in one instruction, and long doubles in dozens.
    const auto level_of = [&](const std::optional<Limit>& limit, Exact otherwise, bool rounds_up) -> Exact {
      if (!limit) return otherwise;
      const double level = of(limit->level, c);
      if (!is_integer(type)) return level;
      return std::isnan(level) ? otherwise : rounds_up ? std::ceil(level) : std::floor(level);
    };
    Exact low = level_of(options.below, lowest, true);
    Exact high = level_of(options.above, highest, false);
    Exact below = options.below && options.below->value ? of(*options.below->value, c) : low;
    Exact above = options.above && options.above->value ? of(*options.above->value, c) : high;
    // A level beyond the type's range takes in the last value too, which the other level then has to catch.
    if (low > highest) {
      high = highest - 1;
      above = below;
    } else if (high < lowest && low <= lowest) {
      low = lowest + 1;
      below = above;
    }
    for (int i = 0; const Exact value : {low, below, high, above}) {
      constants[i].count = count;
      constants[i++].values[c] = value;
    }
  }
  return constants;
}

void limit_magnitudes(const Check& check, const ConstImageView& src, const ImageView& dst,
                      const ThresholdOptions& options, Stream stream) {
  const Limit below = options.below.value_or(Limit{0});
  const Limit above = options.above.value_or(Limit{std::numeric_limits<double>::infinity()});
  std::complex<double> levels[Scalar::kMaxValues];
  const int count = larger(below.level.count(), above.level.count());
  for (int c = 0; c < count; ++c) levels[c] = {below.level[c].real(), above.level[c].real()};
  compute(check, Operator::limit_magnitude,
          {{"src", src},
           {"level", Scalar(std::span<const std::complex<double>>(levels, count))},
           {"value", below.value.value_or(0)},
           {"value", above.value.value_or(0)}},
          dst, {.keep_alpha = options.keep_alpha}, stream, {below.value ? 1.0 : 0.0, above.value ? 1.0 : 0.0});
}

void record_threshold(const Check& check, const ConstImageView& src, const ConstImageView* other, const ImageView& dst,
                      const ThresholdOptions& options, const std::array<Constant, 4>& constants) {
  Stage stage{check.operation(), {src}, {dst}, {}, options.keep_alpha};
  stage.run = [=](const StageCall& call) {
    call.src.size() == 1 ? threshold(call.src[0], call.dst[0], options, call.stream)
                         : threshold_difference(call.src[0], call.src[1], call.dst[0], options, call.stream);
  };
  Formula& formula = stage.formulas.emplace_back();
  RealTypes::visit(dst.type(), [&]<class T>(T) { formula.functor = Code(Limited<T, kMaxInputs>{}); });
  formula.inputs = {image_input(src)};
  for (const Constant& constant : constants) formula.inputs.push_back(constant.input(dst.type(), dst.channels()));
  if (other != nullptr) {
    stage.reads.emplace_back(*other);
    formula.inputs.push_back(image_input(*other));
  }
  record(std::move(stage));
}

void run(const Check& check, const ConstImageView& src, const ConstImageView* other, const ImageView& dst,
         const ThresholdOptions& options, Stream stream) {
  const Argument destination{"dst", dst};
  check.pointwise({"src", src}, destination, options.keep_alpha);
  check.same_type({"src", src}, destination);
  if (other != nullptr) {
    check.pointwise({"other", *other}, destination, options.keep_alpha);
    check.same_type({"other", *other}, destination);
    check.type_among(destination, RealTypes::kTypes);
  }
  if (!options.below && !options.above)
    check.fail(ErrorCode::option, "there is no level; give options.below, options.above or both");
  check_limit(check, "options.below.level", "options.below.value", options.below, destination, options.keep_alpha);
  check_limit(check, "options.above.level", "options.above.value", options.above, destination, options.keep_alpha);
  if (dst.empty()) return;
  const Type type = dst.type();
  if (is_complex(type)) return limit_magnitudes(check, src, dst, options, stream);

  const std::array<Constant, 4> constants = constants_for(options, type);
  if (is_recorded(dst)) return record_threshold(check, src, other, dst, options, constants);
  ThresholdJob job{{image_input(src)},
                   other != nullptr         ? 6
                   : constants[0].count > 1 ? 5
                                            : 1,
                   {},
                   SinkRows(dst, options.keep_alpha),
                   {}};
  for (int i = 0; i < 4; ++i) {
    const Input constant = constants[i].input(type, dst.channels());
    std::memcpy(&job.same[i * size_of(type)], &constant.pattern, size_of(type));
    if (job.input_count > 1) job.inputs[1 + i] = constant;
  }
  if (other != nullptr) job.inputs[5] = image_input(*other);
  job.size = walk_size_of_inputs(dst.channels(), dst, job.inputs.values, dst.channels());
  run_on(dst.device(), [&] { cpu::threshold(type, job); }, [&] { cuda::threshold(type, job, stream); });
}

}  // namespace

void threshold(const ConstImageView& src, const ImageView& dst, const ThresholdOptions& options, Stream stream) {
  run(Check("threshold"), src, nullptr, dst, options, stream);
}

void threshold_difference(const ConstImageView& src, const ConstImageView& other, const ImageView& dst,
                          const ThresholdOptions& options, Stream stream) {
  run(Check("threshold_difference"), src, &other, dst, options, stream);
}

}  // namespace opp
