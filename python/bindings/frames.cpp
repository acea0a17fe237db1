// The functions that take frames: pictures whose pixel format is named.

#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include "functions.hpp"

namespace opp::python {
namespace {

/// The frames in one argument, and the array that the result is to be like.
struct Frames {
  std::vector<ConstFrame> frames;
  std::optional<Images> first;
  bool is_batch = false;
};

/// Rows of U, V pairs, whether the array has them as pairs or as plain bytes.
ConstImageView as_pairs(const ConstImageView& rows) {
  if (rows.is_opaque() && rows.channels() == 1)
    fail(ErrorCode::channels, "nv12 in CUDA arrays is a tuple (y, uv), of which the second has two channels");
  return rows.channels() == 1 ? ConstImageView(rows.data(), {rows.width() / 2, rows.height()}, rows.step(), rows.type(),
                                               2, rows.device())
                              : rows;
}

/// A pair of planes, or one array with the rows of U, V pairs below those of Y.
void add_nv12(Call& call, H source, const char* name, Frames& result) {
  const bool separate = nb::isinstance<nb::tuple>(source);
  if (separate && nb::len(source) != 2)
    fail(ErrorCode::size, name, " is a tuple of ", nb::len(source), ", but nv12 has 2 planes; a batch is a list");
  const nb::object luma_array = separate ? nb::object(source[0]) : nb::borrow(source);
  const Array& shape = call.array(luma_array, name);
  const bool stacked = shape.dimensions == 3 && shape.shape[2] != 1;
  const Images luma =
      call.input(luma_array, name, stacked ? std::optional<std::string_view>("NHW") : std::nullopt, Form::interleaved);
  if (!result.first) result.first = luma;
  result.is_batch |= luma.layout.has(kImages);
  if (separate) {
    const nb::object chroma_array = source[1];
    const bool flat = stacked && call.array(chroma_array, name).dimensions == 3;
    const Images chroma =
        call.input(chroma_array, name, flat ? std::optional<std::string_view>("NHW") : std::nullopt, Form::interleaved);
    if (chroma.extents[kImages] != luma.extents[kImages])
      fail(ErrorCode::size, name, " has planes for ", luma.extents[kImages], " and for ", chroma.extents[kImages],
           " frames");
    for (Index i = 0; i < luma.extents[kImages]; ++i)
      result.frames.emplace_back(PixelFormat::nv12, luma.image(i), as_pairs(chroma.image(i)));
    return;
  }
  const auto [width, rows] = luma.size();
  const Index height = 2 * rows / 3;
  if (width % 2 != 0 || height + (height + 1) / 2 != rows || luma.channels() != 1) {
    fail(ErrorCode::size, name, " has shape ", shape_text(shape.shape, shape.dimensions),
         ", but nv12 in one array has height * 3 / 2 rows of even width; for an odd width, give the planes as a tuple "
         "(y, uv)");
  }
  for (Index i = 0; i < luma.extents[kImages]; ++i) {
    result.frames.emplace_back(PixelFormat::nv12, luma.image(i).crop({0, 0, width, height}),
                               as_pairs(luma.image(i).crop({0, height, width, rows - height})));
  }
}

/// With no format, the number of channels tells it.
void add_frames(Call& call, H source, const char* name, std::optional<PixelFormat> format, H layout, Frames& result) {
  if (format == PixelFormat::nv12) return add_nv12(call, source, name, result);
  const Images images = call.input(source, name, get_layout(layout), Form::interleaved);
  if (!result.first) result.first = images;
  result.is_batch |= images.layout.has(kImages);
  const PixelFormat usual = images.channels() == 1   ? PixelFormat::gray
                            : images.channels() == 4 ? PixelFormat::rgba
                                                     : PixelFormat::rgb;
  for (Index i = 0; i < images.extents[kImages]; ++i)
    result.frames.emplace_back(format.value_or(usual), images.image(i));
}

nb::object convert_frames(H src, H out, H src_format, H dst_format, H matrix, H range) {
  const ColorOptions options = get_color_options(matrix, range);
  const PixelFormat format = get_format(dst_format, "dst_format");
  Call call;
  Frames from;
  add_frames(call, src, "src", get_format(src_format, "src_format"), nb::none(), from);
  if (from.frames.empty()) fail(ErrorCode::size, "src is a batch of no frames");
  const Size size = from.frames[0].size();
  const Index channels = format == PixelFormat::rgb || format == PixelFormat::bgr     ? 3
                         : format == PixelFormat::rgba || format == PixelFormat::bgra ? 4
                                                                                      : 0;
  if (channels == 0)
    fail(ErrorCode::option, "dst_format is '", name_of(format), "', but must be 'rgb', 'bgr', 'rgba' or 'bgra'");
  const Images to =
      call.output(out, *from.first, Layout(from.is_batch ? "NHWC" : "HWC"),
                  {std::ssize(from.frames), size.height, size.width, channels}, Type::u8, Form::interleaved);
  return call.finish([&] {
    for (Index i = 0; i < std::ssize(from.frames); ++i)
      convert_color(from.frames[i], {format, to.image(i)}, options, call.stream());
  });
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

nb::object preprocess_frames(H src, H out, H layout, H width, H height, H format, H crop, H order, H matrix, H range,
                             H filter, H antialias, H centers, H cubic, H pass_order, H fit, H fill, H scale, H mean,
                             H stddev, H dtype) {
  const PixelFormat channel_order = get_format(order, "order");
  const int channels = channel_order == PixelFormat::gray ? 1 : 3;
  const auto scalar = [&](H value, const char* name) {
    const Numbers numbers(value, name);
    numbers.check_count(channels);
    return numbers.scalar();
  };
  const PreprocessOptions options{get_color_options(matrix, range),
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
  if (nb::isinstance<nb::list>(src) || (nb::isinstance<nb::tuple>(src) && given != PixelFormat::nv12)) {
    for (Index i = 0; const H item : src)
      add_frames(call, item, ("src[" + std::to_string(i++) + "]").c_str(), given, layout, from);
    from.is_batch = true;
  } else {
    add_frames(call, src, "src", given, layout, from);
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
