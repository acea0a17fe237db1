// Pixel formats, colour matrices, transfer curves and cubes.

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <functional>

#include "frame_batches.hpp"
#include "functions.hpp"

namespace opp::python {
namespace {

/// Images whose layout, if they fit two, channels_of(array) may settle.
template <class ChannelsOf>
Images pixels_input(Call& call, H src, H layout, const ChannelsOf& channels_of) {
  const Array* given = is_list_of_images(src) ? nullptr : &call.array(src, "src");
  const bool asks = given != nullptr && fits_two_layouts(given->shape, given->dimensions);
  return call.input(src, "src", get_any_layout(layout), Form::either, asks ? channels_of(*given) : Channels());
}

/// The same images with an axis of channels, which comes last if they have none.
Images with_channel_axis(Images images) {
  if (!images.layout.has(kChannels)) images.layout = images.layout.with(images.layout.letters() + "C");
  if (!images.is_list()) return images;
  std::vector<Images> parts;
  for (const Images& part : images.parts()) parts.push_back(with_channel_axis(part));
  return as_list(images, std::move(parts));
}

/// The options for one image, or for all.
ColorOptions color_options(const Item& item, H color, H dst_bits) {
  constexpr const char* kNames[] = {"matrix",   "range",       "chroma_filter", "chroma_siting",
                                    "transfer", "demosaicing", "src_bits",      "black_level"};
  nb::list values;
  for (int i = 0; const char* name : kNames) values.append(item.value(nb::object(color[i++]), name));
  values.append(color[std::size(kNames)]);
  ColorOptions options = get_color_options(nb::tuple(values));
  options.dst_bits = get_int(item.value(dst_bits, "dst_bits"), "dst_bits");
  return options;
}

nb::object convert_frames(H src, H out, H layout, H src_format, H dst_format, H dtype, H color, H dst_bits) {
  const PixelFormat format = get_format(dst_format, "dst_format");
  const PixelFormat given = get_format(src_format, "src_format");
  if (const auto none = FrameCall::of_no_frames(src, given, out)) return *none;
  const RawPacking packing = get_packing(nb::object(color[8]));
  FrameCall frames(src, given, layout);
  const FrameBatch to =
      frames.add_results(out, format, dtype, packing != RawPacking::none ? std::optional(Type::u16) : std::nullopt,
                         [&](Size plane) { return unpacked_size(plane, packing); });
  return frames.returned(Item::finish(frames.call, *frames.arrays, [&](const Item& item) {
    return [a = item.of(frames.frames), b = item.of(to),
            options = color_options(item, color, dst_bits)](Stream stream) { convert_color(a, b, options, stream); };
  }));
}

nb::object twist_array(H src, H matrix, H offset, H dtype, H layout, H out) {
  using Rows = std::vector<std::vector<double>>;
  const Rows shared = is_each(matrix) ? Rows() : get<Rows>(plain(matrix), "matrix", "rows of numbers");
  Index rows = std::ssize(shared);
  Index columns = rows == 0 ? 0 : std::ssize(shared[0]);
  const auto leaves_alpha = [&](Index channels) { return rows == 3 && columns == 3 && channels == 4; };
  Call call;
  const Images from = pixels_input(call, src, layout, [&](const Array& given) {
    return Channels{leaves_alpha(given.shape[given.dimensions - 3]) ? 0 : columns};
  });
  TwistOptions options;
  if (is_each(matrix)) {
    const Array& values = values_of(call, matrix, "matrix", from, from.count());
    rows = values.dimensions == 3 ? values.shape[1] : 0;
    columns = values.shape[2];
    options.matrices = as_each(values);
  }
  for (const Images& part : from.parts()) {
    const int needed = leaves_alpha(part.channels()) ? 3 : part.channels();
    if (rows < 1 || rows > 4 || columns > 4 || columns != needed ||
        std::ranges::any_of(shared, [&](const auto& row) { return std::ssize(row) != needed; }))
      fail(ErrorCode::size, "matrix must have 1 to 4 rows, each with a number for each of src's ", needed, " channels");
  }
  ColorTwist twist;
  options.offsets = get_each(call, offset, "offset", from);
  if (options.offsets) {
    const Index numbers = options.offsets->values().stack().width();
    if (numbers != rows && (numbers != 1 || rows == 4))
      fail(ErrorCode::channels, "offset has ", numbers, " numbers for each image, but matrix has ", rows, " rows");
  }
  const Numbers offsets(options.offsets ? nb::int_(0) : nb::borrow(offset), "offset");
  offsets.check_count(static_cast<int>(rows));
  for (int r = 0; r < rows && from.count() > 0; ++r) {
    twist.matrix[r] = {};
    if (!shared.empty()) std::ranges::copy(shared[r], twist.matrix[r].begin());
    twist.offset[r] = offsets.scalar(r)[0].real();
  }
  const Images to =
      call.outputs(out, rows > 1 ? with_channel_axis(from) : from, get_type(call, dtype, out, from.type()),
                   [&](const Images& part, auto /*size_of_out*/) {
                     Shape shape{part.layout, part.extents};
                     shape.extents[kChannels] += rows - columns;
                     return shape;
                   });
  return call.finish([&] { twist_color(from.batch(), to.batch(), twist, options, call.stream()); });
}

template <auto kFunction>
nb::object transfer_array(H src, H transfer, H dtype, H layout, H out) {
  Call call;
  const Images from = pixels_input(call, src, layout, [](const Array& given) {
    // Only the last of four channels is treated differently.
    return given.shape[given.dimensions - 3] == 4 || given.shape[given.dimensions - 1] == 4 ? Channels()
                                                                                            : Channels::any();
  });
  const ConstImageBatch images = from.batch();
  const ImageBatch results = call.output_like(out, from, get_type(call, dtype, out, from.type())).batch();
  return Item::finish(call, from, [&](const Item& item) {
    const TransferOptions options{get_transfer(item.value(transfer, "transfer"))};
    return [options, a = item.of(images), b = item.of(results)](Stream stream) { kFunction(a, b, options, stream); };
  });
}

/// In an opp.each(), the axes of blue and green have been made one, and `greens` is the length of the second.
nb::object cube_array(H src, H cube, H greens, H dtype, H layout, H out) {
  Call call;
  const Images from = call.input(src, "src", get_any_layout(layout));
  const bool each = is_each(cube);
  const Array& given =
      each ? values_of(call, cube, "cube", from, from.count()) : call.array(call.dense(cube, "cube"), "cube");
  if (given.dimensions != 4)
    fail(ErrorCode::size, "cube has shape ", shape_text(given.shape, given.dimensions), ", but must have 4 dimensions");
  const Array& colors = given.type == Type::f64 ? *call.converted({given, Layout("NHWC")}, Type::f32).array : given;
  const auto bounded = [](Index length) { return static_cast<int>(std::clamp<Index>(length, 1, 1 << 20)); };
  const Size size{colors.shape[2], colors.shape[1] * (each ? 1 : colors.shape[0])};
  const int green = bounded(each ? get_length(greens, "greens") : colors.shape[1]);
  const Lookup3dOptions options{{bounded(size.width), green, bounded(size.height / green)}};
  const ConstImageView first(colors.data, size, size.width * colors.shape[3] * size_of(colors.type), colors.type,
                             bounded(colors.shape[3]), colors.device);
  const auto cubes = ConstImageBatch::spaced(first, each ? from.count() : 1, first.step() * size.height);
  const Images to = call.output_like(out, from, get_type(call, dtype, out, from.type()));
  return call.finish([&] { lookup_3d(from.batch(), cubes, to.batch(), options, call.stream()); });
}

}  // namespace

void define_colors(nb::module_& module) {
  define(module, "convert_color", convert_frames);
  define(module, "twist_color", twist_array);
  define(module, "to_linear", transfer_array<to_linear>);
  define(module, "from_linear", transfer_array<from_linear>);
  define(module, "lookup_3d", cube_array);
}

}  // namespace opp::python
