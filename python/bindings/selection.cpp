// Thresholds, comparisons and compositing: the functions that choose among values.

#include "elementwise.hpp"

namespace opp::python {
namespace {

/// With no `other`, it is threshold().
nb::object limit_values(H src, std::optional<H> other, H below, H below_value, H above, H above_value, H layout,
                        H out) {
  if (below.is_none() && above.is_none()) fail(ErrorCode::type, "give below=, above= or both");
  if ((!below_value.is_none() && below.is_none()) || (!above_value.is_none() && above.is_none()))
    fail(ErrorCode::type, "below_value= needs below=, and above_value= needs above=");
  const NamedArgument arguments[] = {{"src", src, Usage::images},
                                     {"below", below, Usage::constant},
                                     {"below_value", below_value, Usage::constant},
                                     {"above", above, Usage::constant},
                                     {"above_value", above_value, Usage::constant},
                                     {"other", other.value_or(H()), Usage::images}};
  Elementwise operands(std::span<const NamedArgument>(arguments, other ? 6 : 5), layout);
  ThresholdOptions options;
  if (!below.is_none()) options.below = {operands[1], operands.optional(2)};
  if (!above.is_none()) options.above = {operands[3], operands.optional(4)};
  const ImageBatch dst = operands.output(out, operands.type());
  return operands.finish([&](Stream stream) {
    other ? threshold_difference(operands.images(0), operands.images(5), dst, options, stream)
          : threshold(operands.images(0), dst, options, stream);
  });
}

nb::object threshold_array(H src, H below, H below_value, H above, H above_value, H layout, H out) {
  return limit_values(src, std::nullopt, below, below_value, above, above_value, layout, out);
}

nb::object threshold_arrays(H src, H other, H below, H below_value, H above, H above_value, H layout, H out) {
  return limit_values(src, other, below, below_value, above, above_value, layout, out);
}

nb::object compare_array(H src, H comparison, H value, H tolerance, H per_pixel, H layout, H out) {
  const auto relation = choose<Comparison>(comparison, "comparison", {"<", "<=", "==", "!=", ">=", ">"});
  const CompareOptions options{.tolerance = get_number(tolerance, "tolerance")};
  if (options.tolerance > 0 && relation != Comparison::equal && relation != Comparison::not_equal)
    fail(ErrorCode::option, "tolerance goes only with the comparisons '==' and '!='");
  const bool reduces = get_flag(per_pixel, "per_pixel");
  Elementwise operands({{"src", src, Usage::images}, {"value", value}}, layout, Bools::counted, {.matter = reduces});
  const ImageBatch dst = operands.output(out, Type::u8, !reduces);
  return operands.finish(
      [&](Stream stream) { compare(operands.images(0), relation, operands[1], dst, options, stream); });
}

nb::object in_range_array(H src, H low, H high, H per_pixel, H layout, H out) {
  const bool reduces = get_flag(per_pixel, "per_pixel");
  Elementwise operands({{"src", src, Usage::images}, {"low", low}, {"high", high}}, layout, Bools::counted,
                       {.matter = reduces});
  if (operands[1].is_image() || operands[2].is_image())
    fail(ErrorCode::type, "low and high must be numbers; use compare for arrays");
  const ImageBatch dst = operands.output(out, Type::u8, !reduces);
  return operands.finish(
      [&](Stream stream) { in_range(operands.images(0), operands[1], operands[2], dst, {}, stream); });
}

nb::object composite_arrays(H top, H bottom, H operation, H src_premultiplied, H out_premultiplied, H opacities,
                            H layout, H out) {
  CompositeOptions options{
      choose<Compositing>(operation, "operation", {"over", "in", "out", "atop", "xor", "plus", "top_only"}),
      get_flag(src_premultiplied, "src_premultiplied"), get_flag(out_premultiplied, "out_premultiplied")};
  if (!opacities.is_none())
    options.opacities = get<std::array<double, 2>>(plain(opacities), "opacities", "two numbers");
  Elementwise operands({{"top", top, Usage::images}, {"bottom", bottom, Usage::images}}, layout, Bools::refused, {});
  const ImageBatch dst = operands.output(out, operands.type());
  return operands.finish(
      [&](Stream stream) { composite(operands.images(0), operands.images(1), dst, options, stream); });
}

template <void (*kOperation)(const ConstImageBatch&, const ImageBatch&, Stream)>
nb::object with_alpha(H src, H layout, H out) {
  Elementwise operands({{"src", src}}, layout, Bools::refused, {4});
  const ImageBatch dst = operands.output(out, operands.type());
  return operands.finish([&](Stream stream) { kOperation(operands.images(0), dst, stream); });
}

}  // namespace

void define_selection(nb::module_& module) {
  define(module, "threshold", threshold_array);
  define(module, "threshold_difference", threshold_arrays);
  define(module, "compare", compare_array);
  define(module, "in_range", in_range_array);
  define(module, "composite", composite_arrays);
  define(module, "premultiply", with_alpha<premultiply>);
  define(module, "unpremultiply", with_alpha<unpremultiply>);
}

}  // namespace opp::python
