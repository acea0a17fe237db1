// Scaling, tone mapping and drawing on video frames, and the maps of lenses.

#include <nanobind/stl/vector.h>

#include <bit>

#include "frame_batches.hpp"
#include "functions.hpp"

namespace opp::python {
namespace {

Primaries get_primaries(H value, const char* name) {
  return choose<Primaries>(value, name, {"bt709", "bt2020", "display_p3"});
}

nb::object resize_frames(H src, H out, H src_format, H dst_format, H dtype, H width, H height, H filter, H antialias,
                         H cubic, H chroma_siting, H dst_chroma_siting, H range, H src_bits, H dst_bits) {
  const PixelFormat given = get_format(src_format, "src_format");
  const PixelFormat format = dst_format.is_none() ? given : get_format(dst_format, "dst_format");
  for (const auto& [name, own] : {std::pair{"src_format", given}, {"dst_format", format}}) {
    if (plane_count(own) == 1) {
      fail(ErrorCode::option, name, " is '", name_of(own),
           "', but must be YUV with a plane of Y, such as 'nv12', 'p010' or 'i420'; see convert_color and resize");
    }
  }
  const FrameResizeOptions options{
      get_filter(filter),
      antialias.is_none() ? std::nullopt : std::optional(get_flag(antialias, "antialias")),
      get_cubic(cubic),
      get_siting(chroma_siting, "chroma_siting"),
      dst_chroma_siting.is_none() ? std::nullopt : std::optional(get_siting(dst_chroma_siting, "dst_chroma_siting")),
      get_range(range, "range"),
      get_int(src_bits, "src_bits"),
      get_int(dst_bits.is_none() ? src_bits : dst_bits, "dst_bits")};
  const Size size{get_length(width, "width"), get_length(height, "height")};
  check_resize_limit(size);
  if (const auto none = FrameCall::of_no_frames(src, given, out)) return *none;
  FrameCall frames(src, given, nb::none());
  // Who asks for nv12 or i420 of p010 means bytes, unless they say how many bits.
  const bool narrows = (given == PixelFormat::p010 || given == PixelFormat::p016) && dst_bits.is_none();
  const auto usual = narrows ? std::optional(Type::u8) : dst_bits.is_none() ? std::nullopt : std::optional(Type::u16);
  const FrameBatch to = frames.add_results(out, format, dtype, usual, [&](Size /*own*/) { return size; });
  return frames.returned(frames.call.finish([&] { resize_frame(frames.frames, to, options, frames.call.stream()); }));
}

nb::object tone_map_frames(H src, H out, H layout, H src_format, H dst_format, H dtype, H src_transfer, H dst_transfer,
                           H src_peak, H dst_peak, H src_primaries, H dst_primaries, H src_range, H dst_range,
                           H src_bits, H dst_bits) {
  const PixelFormat given = get_format(src_format, "src_format");
  const PixelFormat format = get_format(dst_format, "dst_format");
  if (const auto none = FrameCall::of_no_frames(src, given, out)) return *none;
  FrameCall frames(src, given, layout);
  const FrameBatch to = frames.add_results(out, format, dtype, dst_bits.is_none() ? Type::u8 : Type::u16);
  return frames.returned(Item::finish(frames.call, *frames.arrays, [&](const Item& item) {
    const ToneMapOptions options{get_transfer(src_transfer, "src_transfer"),
                                 get_transfer(dst_transfer, "dst_transfer"),
                                 get_number(item.value(src_peak, "src_peak"), "src_peak"),
                                 get_number(item.value(dst_peak, "dst_peak"), "dst_peak"),
                                 get_primaries(src_primaries, "src_primaries"),
                                 get_primaries(dst_primaries, "dst_primaries"),
                                 get_range(src_range, "src_range"),
                                 get_range(dst_range, "dst_range"),
                                 get_int(src_bits, "src_bits"),
                                 dst_bits.is_none() ? 16 : get_int(dst_bits, "dst_bits")};
    return [options, a = item.of(frames.frames), b = item.of(to)](Stream stream) { tone_map(a, b, options, stream); };
  }));
}

nb::object matrix_of_primaries(H src, H dst) {
  return nb::cast(primaries_matrix(get_primaries(src, "src"), get_primaries(dst, "dst")).matrix);
}

/// A call that draws on the frames of `out`, which is no empty list.
struct Drawing {
  Drawing(H out, H format, H layout) {
    const auto named = format.is_none() ? std::nullopt : std::optional(get_format(format, "format"));
    const bool is_list = is_list_of_frames(out, named);
    std::vector<FrameBatch> parts;
    for (const H part : is_list ? nb::tuple(out) : nb::make_tuple(out)) {
      const std::string name = is_list ? "out[" + std::to_string(parts.size()) + "]" : "out";
      const Frames own = frames_input(call, part, name.c_str(), named, layout, true);
      parts.push_back(own.batch);
      if (!first) first = own.first;
    }
    frames = is_list ? FrameBatch::list(parts) : parts[0];
    call.return_list();
  }

  /// Rows for all frames, or for each: in an array with a first axis for the frames, or in a list.
  ConstImageBatch table(H value, const char* name) {
    return call.input(value, name, Layout(dimensions_of(value) > 2 ? "NHW" : "HW"), Form::interleaved).batch();
  }

  Call call;
  FrameBatch frames;
  std::optional<Images> first;
};

FrameColors get_frame_colors(H matrix, H range, H bits) {
  return {get_matrix(matrix), get_range(range, "range"), get_int(bits, "bits")};
}

/// There is either a `color` or a table of `colors`.
nb::object paint_boxes(H out, H format, H layout, H boxes, H color, H colors, H thickness, H filled, H box_format,
                       H matrix, H range, H bits) {
  const BoxOptions options{get<Index>(thickness, "thickness", "an integer"), get_flag(filled, "filled"),
                           choose<BoxFormat>(box_format, "box_format", {"xywh", "xyxy"}),
                           get_frame_colors(matrix, range, bits)};
  Drawing drawing(out, format, layout);
  Call& call = drawing.call;
  const ConstImageBatch places = drawing.table(boxes, "boxes");
  if (colors.is_none()) {
    const Scalar shared = Numbers(color, "color").scalar();
    return call.finish([&] { draw_boxes(drawing.frames, places, shared, options, call.stream()); });
  }
  const ConstImageBatch table = drawing.table(colors, "color");
  return call.finish([&] { draw_boxes(drawing.frames, places, table, options, call.stream()); });
}

nb::object paint_overlay(H out, H format, H layout, H overlay, H position, H opacity, H matrix, H range, H bits) {
  const OverlayOptions options{get_number(opacity, "opacity"), get_frame_colors(matrix, range, bits)};
  Drawing drawing(out, format, layout);
  Call& call = drawing.call;
  const ConstImageBatch pictures = call.input(overlay, "overlay", std::nullopt, Form::interleaved, {4}).batch();
  if (is_each(position)) {
    const Each each = as_each(values_of(call, position, "position", *drawing.first, drawing.frames.count()));
    return call.finish([&] { draw_overlay(drawing.frames, pictures, each, options, call.stream()); });
  }
  const auto corner = get<std::array<double, 2>>(plain(position), "position", "a pair (x, y), or opp.each()");
  return call.finish([&] { draw_overlay(drawing.frames, pictures, {corner[0], corner[1]}, options, call.stream()); });
}

/// A calibration is its K, D, R and new K, each as a flat list. The map is an array of the kind of `like`.
nb::object map_lenses(H like, H calibrations, H is_batch, H model, H width, H height, H dtype, H out) {
  using Matrix = std::array<double, 9>;
  // The last three names are those of ROS.
  constexpr LensModel kModels[] = {LensModel::pinhole, LensModel::fisheye, LensModel::pinhole, LensModel::pinhole,
                                   LensModel::fisheye};
  const LensModel lens =
      kModels[choose<int>(model, "model", {"pinhole", "fisheye", "plumb_bob", "rational_polynomial", "equidistant"})];
  std::vector<Calibration> all;
  for (const H parts : calibrations) {
    const auto matrix = [&](int i) { return std::bit_cast<Transform>(nb::cast<Matrix>(parts[i])); };
    all.push_back({matrix(0), lens, nb::cast<std::array<double, 8>>(parts[1]), matrix(2), matrix(3)});
  }
  const Size size{get_length(width, "width"), get_length(height, "height")};
  check_resize_limit(size);
  Call call;
  const Array& kind = call.array(like, out.is_none() ? "camera_matrix" : "out");
  const Images map = call.output(
      out, Images(kind, Layout("W")), Layout(get_flag(is_batch, "is_batch") ? "NHWC" : "HWC"),
      {std::ssize(all), size.height, size.width, 2}, get_type(call, dtype, out, Type::f32), Form::interleaved);
  if (map.type() != Type::f32 && map.type() != Type::f64)
    fail(ErrorCode::type, out.is_none() ? "dtype" : "out", " is ", map.array->dtype(),
         ", but must be float32 or float64");
  return call.finish([&] { undistortion_map(all, map.batch(), call.stream()); });
}

}  // namespace

void define_video(nb::module_& module) {
  define(module, "resize_frame", resize_frames);
  define(module, "tone_map", tone_map_frames);
  define(module, "primaries_matrix", matrix_of_primaries);
  define(module, "paint_boxes", paint_boxes, "draw_boxes");
  define(module, "paint_overlay", paint_overlay, "draw_overlay");
  define(module, "undistortion_map", map_lenses);
}

}  // namespace opp::python
