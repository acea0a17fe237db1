#include <nanobind/stl/vector.h>

#include "elementwise.hpp"
#include "functions.hpp"

namespace opp::python {
namespace {

nb::object copy_array(H src, H out) {
  Call call;
  Images from = call.input(src, "src", std::nullopt, Form::either, Channels::any());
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
  Images from = call.input(src, "src", std::nullopt, Form::either, Channels::any());
  Images to = call.output_like(out, from, from.size(), get_type(call, dtype, out, from.array->type));
  stack_images(from, to);
  return call.for_each(from, to, [&](const ImageView& a, const ImageView& b, int /*channel*/) {
    convert(a, b, options, call.stream());
  });
}

nb::object shuffle_array(H src, H order, H fill, H layout, H out) {
  std::vector<int> channels;
  for (const std::optional<int> channel :
       get<std::vector<std::optional<int>>>(plain(order), "order", "a sequence of channels, with None for the fill")) {
    if (channel && *channel < 0) fail(ErrorCode::option, "order has ", *channel, ", but channels count from 0");
    channels.push_back(channel.value_or(kFillChannel));
  }
  if (channels.empty() || channels.size() > Scalar::kMaxValues)
    fail(ErrorCode::channels, "order has ", channels.size(), " entries, but must have 1 to 4");
  const Numbers value(fill, "fill");
  const auto count = static_cast<int>(channels.size());
  value.check_count(count);
  Elementwise each({{"src", src}}, layout, Form::interleaved);
  return each.run_with_channels(out, each.leader().array->type, count, [&](const Elementwise::Slice& at) {
    shuffle_channels(at.view(0), at.dst, channels, {value.scalar()}, at.stream);
  });
}

nb::object transpose_array(H src, H layout, H out) {
  Call call;
  const Images from = call.input(src, "src", get_layout(layout));
  if (!from.layout.has(kRows)) fail(ErrorCode::size, "src has one dimension, but must be an image");
  const Images to = call.output_like(out, from, {from.size().height, from.size().width}, from.array->type);
  return call.for_each(
      from, to, [&](const ImageView& a, const ImageView& b, int /*channel*/) { transpose(a, b, call.stream()); });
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

void define_exchange(nb::module_& module) {
  define(module, "copy", copy_array);
  define(module, "convert", convert_array);
  define(module, "shuffle_channels", shuffle_array);
  define(module, "transpose", transpose_array);
  define(module, "split_channels", move_channels<true>);
  define(module, "merge_channels", move_channels<false>);
}

}  // namespace opp::python
