// The functions that take frames: pictures whose pixel format is named.

#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include "functions.hpp"
#include "planes.hpp"

namespace opp::python {
namespace {

nb::object convert_frames(H src, H out, H layout, H src_format, H dst_format, H dtype, H color, H dst_bits) {
  ColorOptions options = get_color_options(color);
  options.dst_bits = get<int>(dst_bits, "dst_bits", "an integer");
  const PixelFormat format = get_format(dst_format, "dst_format");
  const PixelFormat given = get_format(src_format, "src_format");
  Call call;
  Frames from;
  add_frames(call, src, "src", given, layout, Form::either, from);
  if (from.frames.empty()) fail(ErrorCode::size, "src is a batch of no frames");
  const Type usual =
      format == PixelFormat::p010 || format == PixelFormat::p016 ? Type::u16 : from.frames[0].plane(0).type();
  const nb::object first_out =
      nb::isinstance<nb::tuple>(out) && nb::len(out) > 0 ? nb::object(out[0]) : nb::borrow(out);
  const std::vector<Frame> to = result_frames(call, out, from, format, get_type(call, dtype, first_out, usual));
  const nb::object result = call.finish([&] {
    for (std::size_t i = 0; i < to.size(); ++i) convert_color(from.frames[i], to[i], options, call.stream());
  });
  return nb::isinstance<nb::list>(result) ? nb::tuple(result) : result;
}

/// One rectangle for all frames, or a sequence with a rectangle or None for each.
std::vector<PreprocessInput> with_crops(const std::vector<ConstFrame>& frames, H crop) {
  using Box = std::optional<std::array<Index, 4>>;
  std::vector<Box> boxes(1);
  const nb::object given = plain(crop);
  if (!given.is_none() && !nb::try_cast(given, boxes[0])) {
    boxes = get<std::vector<Box>>(given, "crop",
                                  "four integers (x, y, width, height), or a list with those or None for each frame");
    if (boxes.size() != frames.size())
      fail(ErrorCode::size, "crop has ", boxes.size(), " rectangles for ", frames.size(), " frames");
  }
  std::vector<PreprocessInput> inputs;
  inputs.reserve(frames.size());
  for (const ConstFrame& frame : frames) {
    const Box& box = boxes[boxes.size() == 1 ? 0 : inputs.size()];
    inputs.push_back({frame, box ? std::optional(Rect{(*box)[0], (*box)[1], (*box)[2], (*box)[3]}) : std::nullopt});
  }
  return inputs;
}

Fit get_fit(H fit) { return choose<Fit>(fit, "fit", {"letterbox", "letterbox_top_left", "stretch"}); }

nb::object preprocess_frames(H src, H out, H layout, H width, H height, H format, H crop, H order, H color, H filter,
                             H antialias, H centers, H cubic, H pass_order, H fit, H fill, H scale, H mean, H stddev,
                             H dtype) {
  const PixelFormat channel_order = get_format(order, "order");
  const int channels = channel_order == PixelFormat::gray ? 1 : 3;
  const auto scalar = [&](H value, const char* name) {
    const Numbers numbers(value, name);
    numbers.check_count(channels);
    return numbers.scalar();
  };
  const PreprocessOptions options{get_color_options(color),
                                  channels == 1 ? PixelFormat::rgb : channel_order,
                                  get_resize_options(filter, antialias, centers, cubic, pass_order),
                                  get_fit(fit),
                                  scalar(fill, "fill"),
                                  get_number(scale, "scale"),
                                  scalar(mean, "mean"),
                                  scalar(stddev, "std")};
  const Size size{get_length(width, "width"), get_length(height, "height")};
  check_resize_limit(size);
  const std::optional<PixelFormat> given =
      format.is_none() ? std::nullopt : std::optional(get_format(format, "format"));

  Call call;
  Frames from;
  if (nb::isinstance<nb::list>(src) || (nb::isinstance<nb::tuple>(src) && !(given && plane_count(*given) > 1))) {
    for (Index i = 0; const H item : src)
      add_frames(call, item, ("src[" + std::to_string(i++) + "]").c_str(), given, layout, Form::interleaved, from);
    from.is_batch = true;
  } else {
    add_frames(call, src, "src", given, layout, Form::interleaved, from);
  }
  if (!from.first) fail(ErrorCode::size, "src is an empty list, but needs a frame to tell the kind of result");
  const std::vector<PreprocessInput> inputs = with_crops(from.frames, crop);
  // One frame may also fill a batch of one, which is what a network takes.
  const bool batch = from.is_batch || (!out.is_none() && call.array(out, "out").dimensions == kMaxDimensions);
  const Images to = call.output(out, *from.first, Layout(batch ? "NCHW" : "CHW"),
                                {std::ssize(inputs), size.height, size.width, channels},
                                get_type(call, dtype, out, Type::f32), Form::planar);
  const TensorView tensor{
      to.array->data,        std::ssize(inputs),    channels,           size, to.array->type, to.array->device,
      to.plane(0, 0).step(), to.strides[kChannels], to.strides[kImages]};
  return call.finish([&] { preprocess(inputs, tensor, options, call.stream()); });
}

nb::object place_picture(H src_width, H src_height, H width, H height, H fit) {
  const Rect place = placement({get_length(src_width, "src_width"), get_length(src_height, "src_height")},
                               {get_length(width, "width"), get_length(height, "height")}, get_fit(fit));
  return nb::make_tuple(place.x, place.y, place.width, place.height);
}

}  // namespace

void define_frames(nb::module_& module) {
  define(module, "convert_color", convert_frames);
  define(module, "preprocess", preprocess_frames);
  define(module, "placement", place_picture);
}

}  // namespace opp::python
