// Thresholds, comparisons, masks and compositing: the functions that choose among values.

#include <nanobind/stl/array.h>

#include "elementwise.hpp"
#include "functions.hpp"

namespace opp::python {
namespace {

using Slice = Elementwise::Slice;

nb::object threshold_array(H src, H other, H below, H below_value, H above, H above_value, H layout, H out) {
  if (below.is_none() && above.is_none()) fail(ErrorCode::type, "give below=, above= or both");
  if ((!below_value.is_none() && below.is_none()) || (!above_value.is_none() && above.is_none()))
    fail(ErrorCode::type, "below_value= needs below=, and above_value= needs above=");
  const auto constant = [](const char* name, H value) { return NamedArgument{name, value, false, true}; };
  Elementwise each({{"src", src},
                    {"other", other.is_none() ? src : other},
                    constant("below", below),
                    constant("below_value", below_value),
                    constant("above", above),
                    constant("above_value", above_value)},
                   layout);
  return each.run(out, each.leader().array->type, [&](const Slice& at) {
    const auto limit = [&](int index, H level, H value) -> std::optional<Limit> {
      if (level.is_none()) return std::nullopt;
      return Limit{at.operand(index), value.is_none() ? std::nullopt : std::optional(at.operand(index + 1))};
    };
    const ThresholdOptions options{limit(2, below, below_value), limit(4, above, above_value)};
    other.is_none() ? threshold(at.view(0), at.dst, options, at.stream)
                    : threshold_difference(at.view(0), at.view(1), at.dst, options, at.stream);
  });
}

nb::object run_test(Elementwise& each, bool per_pixel, H out, const Elementwise::Work& work) {
  return per_pixel ? each.run_with_channels(out, Type::u8, 0, work) : each.run(out, Type::u8, work);
}

nb::object compare_array(H src, H comparison, H value, H tolerance, H per_pixel, H layout, H out) {
  const auto relation = choose<Comparison>(comparison, "comparison", {"<", "<=", "==", "!=", ">=", ">"});
  const CompareOptions options{.tolerance = get_number(tolerance, "tolerance")};
  const bool joins = get_flag(per_pixel, "per_pixel");
  Elementwise each({{"src", src}, {"value", value}}, layout, joins ? Form::interleaved : Form::either);
  return run_test(each, joins, out,
                  [&](const Slice& at) { compare(at.view(0), relation, at.operand(1), at.dst, options, at.stream); });
}

nb::object in_range_array(H src, H low, H high, H per_pixel, H layout, H out) {
  const bool joins = get_flag(per_pixel, "per_pixel");
  Elementwise each({{"src", src}, {"low", low}, {"high", high}}, layout, joins ? Form::interleaved : Form::either);
  return run_test(each, joins, out, [&](const Slice& at) {
    const Operand from = at.operand(1);
    const Operand to = at.operand(2);
    if (from.is_image() || to.is_image()) fail(ErrorCode::type, "low and high must be numbers; use compare for arrays");
    in_range(at.view(0), from, to, at.dst, {}, at.stream);
  });
}

nb::object copy_where_array(H src, H mask, H layout, H out) {
  Elementwise each({{"src", src}, {"mask", mask, true}}, layout);
  if (out.is_none()) fail(ErrorCode::type, "out is None, but must be the array to copy into");
  return each.run(
      out, each.leader().array->type,
      [](const Slice& at) { copy_where(at.view(0), at.view(1), at.dst, {}, at.stream); }, true);
}

nb::object fill_array(H out, H value, H mask, H layout) {
  const bool masked = !mask.is_none();
  Elementwise each({{"out", out}, {"value", value}, {masked ? "mask" : "out", masked ? mask : out, masked}}, layout);
  const auto work = [&](const Slice& at) {
    masked ? fill_where(at.operand(1), at.view(2), at.dst, {}, at.stream) : fill(at.operand(1), at.dst, {}, at.stream);
  };
  return each.run(out, each.leader().array->type, work, masked);
}

nb::object composite_arrays(H top, H bottom, H operation, H src_premultiplied, H out_premultiplied, H opacities,
                            H layout, H out) {
  CompositeOptions options{
      choose<Compositing>(operation, "operation", {"over", "in", "out", "atop", "xor", "plus", "top_only"}),
      get_flag(src_premultiplied, "src_premultiplied"), get_flag(out_premultiplied, "out_premultiplied")};
  if (!opacities.is_none())
    options.opacities = get<std::array<double, 2>>(plain(opacities), "opacities", "two numbers");
  Elementwise each({{"top", top}, {"bottom", bottom}}, layout, Form::interleaved);
  return each.run(out, each.leader().array->type,
                  [&](const Slice& at) { composite(at.view(0), at.view(1), at.dst, options, at.stream); });
}

template <void (*kOperation)(const ConstImageView&, const ImageView&, Stream)>
nb::object with_alpha(H src, H layout, H out) {
  Elementwise each({{"src", src}}, layout, Form::interleaved, 4);
  return each.run(out, each.leader().array->type, [](const Slice& at) { kOperation(at.view(0), at.dst, at.stream); });
}

}  // namespace

void define_selection(nb::module_& module) {
  define(module, "threshold", threshold_array);
  define(module, "compare", compare_array);
  define(module, "in_range", in_range_array);
  define(module, "copy_where", copy_where_array);
  define(module, "fill", fill_array);
  define(module, "composite", composite_arrays);
  define(module, "premultiply", with_alpha<premultiply>);
  define(module, "unpremultiply", with_alpha<unpremultiply>);
}

}  // namespace opp::python
