#include "volumes.hpp"

#include <algorithm>
#include <ranges>

namespace opp::python {
namespace {

Size3 get_window3(H value, const char* name) {
  const auto [width, height, depth] = get_triple<Index>(value, name, "an integer, or three (width, height, depth)");
  return {width, height, depth};
}

using Filter3 = std::function<void(const ConstVolumeBatch&, const VolumeBatch&, const VolumeWindowOptions&, Stream)>;

/// prepare(item) reads the filter's own arguments, once or for each volume. With `only_picks`, they may be bool.
nb::object filter_volumes(H src, H given, bool only_picks,
                          const std::function<Filter3(const Item&, Call&, const Images&)>& prepare) {
  for (const auto& [index, name] : {std::pair(2, "anchor"), std::pair(3, "region")}) {
    if (!given[index].is_none()) fail(ErrorCode::option, name, " is only for images, but src is a volume");
  }
  if (get_alpha(given[7]) != Alpha::independent)
    fail(ErrorCode::option, "alpha is only for images, but src is a volume");
  const nb::object out = given[6];
  Call call(only_picks ? Bools::kept : Bools::refused);
  const Images from = call.input(src, "src", get_any_layout(given[5]));
  const VolumeBatch sources = from.volumes();
  const Type type = only_picks ? get_unchanged_type(given[4], from) : get_type(call, given[4], out, from.type());
  const VolumeBatch results = call.output_like(out, from, type).volumes();
  return Item::finish(call, from, [&](const Item& item) -> Item::Work {
    const VolumeWindowOptions options{get_border(item.value(given[0], "border")),
                                      get_fill(item.value(given[1], "fill"), from)};
    return [options, work = prepare(item, call, from), a = item.of(sources), b = item.of(results)](Stream stream) {
      work(a, b, options, stream);
    };
  });
}

/// For a function that can read a volume in a CUDA array.
ConstVolumeBatch sources_of(const Images& from) {
  if (from.is_list()) return ConstVolumeBatch::list(std::views::transform(from.parts(), sources_of));
  return from.array->texels.is_opaque() ? ConstVolumeBatch::of_array(from.array->texels) : from.volumes();
}

/// Results with the size that size_for(source, size of its `out` or else its own) gives.
Images resized_outputs(Call& call, H out, const Images& from,
                       const std::function<Size3(const Images&, Size3)>& size_for) {
  return call.outputs(out, from, from.type(), [&](const Images& part, std::optional<Size> of_out) {
    Size3 usual{part.size().width, part.layout.height, part.depth()};
    if (of_out) {
      const bool is_one_of_list = PyList_Check(out.ptr()) && !part.is_list();
      const Array& given =
          call.array(is_one_of_list ? nb::object(out[&part - from.parts().data()]) : nb::borrow(out), "out");
      const Images target(
          given, given.dimensions == part.layout.dimensions() ? part.layout : Layout("N" + part.layout.letters()));
      usual = {target.size().width, target.layout.height, target.depth()};
    }
    const auto [width, height, depth] = size_for(part, usual);
    // The library would refuse this too, but only after a result of that size had been allocated.
    if (std::max({width, height, depth}) > kMaxWarpLength)
      fail(ErrorCode::size, "width, height and depth are ", width, ", ", height, " and ", depth, ", but the limit is ",
           kMaxWarpLength);
    Shape shape{part.layout, {part.extents[kImages], height * depth, width, part.extents[kChannels]}};
    shape.layout.depth = depth;
    shape.layout.height = height;
    return shape;
  });
}

Images resized_outputs(Call& call, H out, const Images& from, const std::array<H, 3>& lengths) {
  return resized_outputs(call, out, from, [&](const Images& /*part*/, Size3 usual) {
    const auto length = [](H given, const char* name, Index own) {
      return given.is_none() ? own : get_length(given, name);
    };
    return Size3{length(lengths[0], "width", usual.width), length(lengths[1], "height", usual.height),
                 length(lengths[2], "depth", usual.depth)};
  });
}

Each get_matrices(Call& call, H matrix, const Images& from) {
  const Array& values =
      values_of(call, is_each(matrix) ? nb::borrow(matrix) : make_each(matrix), "matrix", from, std::nullopt);
  const int dimensions = values.dimensions;
  const Index rows = dimensions == 3 || (dimensions == 2 && !is_each(matrix)) ? values.shape[dimensions - 2] : 0;
  if ((rows != 3 && rows != 4) || values.shape[dimensions - 1] != 4) {
    fail(ErrorCode::size, "matrix has shape ", shape_text(values.shape, dimensions),
         ", but for a volume must be 3 or 4 rows of 4 numbers, or have those for each volume");
  }
  const Size size{4 * rows, dimensions == 3 ? values.shape[0] : 1};
  if (size.height != from.count() && (size.height != 1 || is_each(matrix)))
    fail(ErrorCode::size, "matrix has ", size.height, " matrices for ", from.count(), " volumes");
  return Each({values.data, size, size.width * size_of(values.type), values.type, 1, values.device});
}

}  // namespace

bool names_volume(H layout) { return is_volume_layout(get_any_layout(layout)); }

nb::object blur_volume(H src, H options, H sigma, H window, H spacing) {
  return filter_volumes(src, options, false, [&](const Item& item, Call& /*call*/, const Images& from) -> Filter3 {
    const auto [x, y, z] = get_triple<double>(item.value(sigma, "sigma"), "sigma", "a number, or three (x, y, z)");
    Gaussian3 gaussian{x, y, z, {}, get_spacing(spacing, from)};
    if (const nb::object own = item.value(window, "window"); !own.is_none())
      gaussian.window = get_window3(own, "window");
    return [=](const auto& a, const auto& b, const auto& own, Stream at) { gaussian_blur(a, gaussian, b, own, at); };
  });
}

nb::object box_volume(H src, H options, H window) {
  return filter_volumes(src, options, false, [&](const Item& item, Call& /*call*/, const Images& /*from*/) -> Filter3 {
    const Size3 size = get_window3(item.value(window, "window"), "window");
    return [=](const auto& a, const auto& b, const auto& own, Stream at) { box_filter(a, size, b, own, at); };
  });
}

nb::object rank_volume(H src, H options, H window, H rank) {
  return filter_volumes(src, options, true, [&](const Item& item, Call& /*call*/, const Images& /*from*/) -> Filter3 {
    const Size3 size = get_window3(item.value(window, "window"), "window");
    const auto wanted = rank.is_valid() ? std::optional(get_length(item.value(rank, "rank"), "rank")) : std::nullopt;
    return [=](const auto& a, const auto& b, const auto& own, Stream at) {
      wanted ? rank_filter(a, size, *wanted, b, own, at) : median_filter(a, size, b, own, at);
    };
  });
}

nb::object morphology_volume(H src, H options, H operation, H element, H heights) {
  if (!heights.is_none()) fail(ErrorCode::option, "heights are only for images, but src is a volume");
  return filter_volumes(src, options, true, [&](const Item& item, Call& call, const Images& /*from*/) -> Filter3 {
    const Morphology chosen = get_morphology(item.value(operation, "operation"));
    const nb::object given = item.value(element, "element");
    const int dimensions = dimensions_of(given);
    if (dimensions > 1 && dimensions != 3)
      fail(ErrorCode::size, "element has ", dimensions, " dimensions, but the mask for a volume must have 3");
    const StructuringElement3 shape =
        dimensions == 3 ? StructuringElement3::mask(Images(call.array(given, "element"), Layout("DHW")).volumes())
                        : StructuringElement3(get_window3(given, "element"));
    return [=](const auto& a, const auto& b, const auto& own, Stream at) { morphology(a, chosen, shape, b, own, at); };
  });
}

nb::object resize_volume(H src, H out, H layout, const std::array<H, 3>& lengths, const ResizeOptions& options) {
  if (out.is_none() && std::ranges::all_of(lengths, &H::is_none))
    fail(ErrorCode::type, "give width=, height=, depth= or out=");
  Call call;
  call.resample_with(options.filter);
  const Images from = call.input(src, "src", get_any_layout(layout));
  const Images to = resized_outputs(call, out, from, lengths);
  return call.finish([&] { resize(sources_of(from), to.volumes(), options, call.stream()); });
}

nb::object warp_volume(Call& call, const Images& from, H matrix, H out, const std::array<H, 3>& lengths, bool inverse,
                       const WarpOptions& options) {
  const Each matrices = get_matrices(call, matrix, from);
  const Images to = resized_outputs(call, out, from, lengths);
  if (options.keep_outside) call.keep_old_values();
  return call.finish([&] {
    inverse ? warp_back(sources_of(from), to.volumes(), matrices, options, call.stream())
            : warp(sources_of(from), to.volumes(), matrices, options, call.stream());
  });
}

nb::object remap_volume(Call& call, const Images& from, H map1, H map2, H out, const WarpOptions& options) {
  const bool is_list = is_list_of_images(map1);
  const int dimensions = is_list ? 4 : dimensions_of(map1);
  if (!map2.is_none() || dimensions < 4)
    fail(ErrorCode::size, "the map of a volume must be one array of shape (D, H, W, 3) or (N, D, H, W, 3)");
  const Images given = call.input(map1, "map1", Layout(dimensions == 4 ? "DHWC" : "NDHWC"), Form::interleaved);
  const Images maps = given.type() <= Type::s64 ? call.converted(given, Type::f32) : given;
  const Images to = resized_outputs(call, out, from, [&](const Images& part, Size3 /*usual*/) {
    const bool has_own = is_list && from.is_list() && !part.is_list() && maps.parts().size() == from.parts().size();
    const Images& map = has_own ? maps.parts()[&part - from.parts().data()] : maps;
    return Size3{map.size().width, map.layout.height, map.depth()};
  });
  if (options.keep_outside) call.keep_old_values();
  return call.finish([&] { remap(sources_of(from), to.volumes(), maps.volumes(), options, call.stream()); });
}

}  // namespace opp::python
