#include "functions.hpp"

namespace opp::python {
namespace {

nb::object copy_array(H src, H out) {
  Call call;
  Images from = call.input(src, "src", std::nullopt, Form::either, true);
  if (!out.is_none()) {
    // Only here may the result be on another device. The CPU may use either array as soon as the call returns.
    const Array& target = call.array(out, "out");
    if (target.device != from.array->device) call.cross_to(target.device, from.array->device);
  }
  Images to = call.output_like(out, from, from.size(), from.array->type);
  stack_images(from, to);
  return call.for_each(from, to,
                       [&](const ImageView& a, const ImageView& b, int /*channel*/) { copy(a, b, {}, call.stream()); });
}

nb::object convert_array(H src, H out, H dtype, H scale, H offset, H rounding) {
  if (dtype.is_none() && out.is_none()) fail(ErrorCode::type, "give dtype= or out=");
  const ConvertOptions options{get_number(scale, "scale"), get_number(offset, "offset"), get_rounding(rounding)};
  Call call;
  Images from = call.input(src, "src", std::nullopt, Form::either, true);
  Images to = call.output_like(out, from, from.size(), get_type(call, dtype, out, from.array->type));
  stack_images(from, to);
  return call.for_each(from, to, [&](const ImageView& a, const ImageView& b, int /*channel*/) {
    convert(a, b, options, call.stream());
  });
}

template <void (*kOperation)(const ConstImageView&, const Scalar&, const ImageView&, const ArithmeticOptions&, Stream)>
nb::object with_constant(H src, H value, H out, H layout, H shift, H rounding) {
  const Numbers numbers(value, "value");
  const ArithmeticOptions options{get<int>(shift, "shift", "an integer"), get_rounding(rounding)};
  Call call;
  Images from = call.input(src, "src", get_layout(layout), Form::either, numbers.is_single());
  numbers.check_count(from.channels());
  Images to = call.output_like(out, from, from.size(), from.array->type);
  stack_images(from, to);
  return call.for_each(from, to, [&](const ImageView& a, const ImageView& b, int channel) {
    kOperation(a, numbers.scalar(channel), b, options, call.stream());
  });
}

/// Between channels last and channels first, in new memory.
template <bool kSplit>
nb::object move_channels(H src, H out) {
  Call call;
  const bool batch = call.array(src, "src").dimensions == kMaxDimensions;
  const std::string_view last = batch ? "NHWC" : "HWC";
  const std::string_view first = batch ? "NCHW" : "CHW";
  const Images from = call.input(src, "src", kSplit ? last : first);
  const Images to = call.output(out, from, Layout(kSplit ? first : last), from.extents, from.array->type,
                                kSplit ? Form::planar : Form::interleaved);
  return call.finish([&] { copy_images(from, to, call.stream()); });
}

}  // namespace

void define_pointwise(nb::module_& module) {
  define(module, "copy", copy_array);
  define(module, "convert", convert_array);
  define(module, "add", with_constant<add>);
  define(module, "subtract", with_constant<subtract>);
  define(module, "multiply", with_constant<multiply>);
  define(module, "divide", with_constant<divide>);
  define(module, "split_channels", move_channels<true>);
  define(module, "merge_channels", move_channels<false>);
}

}  // namespace opp::python
