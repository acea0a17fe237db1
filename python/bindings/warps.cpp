// The functions that sample at any position.

#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>

#include "functions.hpp"
#include "opp/detail/gradients.hpp"
#include "volumes.hpp"

namespace opp::python {
namespace {

/// The place in a list of the array that Call asks the size of a result for.
std::size_t index_in(const Images& list, const Images& part) {
  return list.is_list() && !part.is_list() ? &part - list.parts().data() : 0;
}

/// The array of `other` that goes with that one.
const Images& matching(const Images& other, const Images& list, const Images& part) {
  return other.parts().size() == list.parts().size() && !other.parts().empty() ? other.parts()[index_in(list, part)]
                                                                               : other;
}

/// The source of a warp, and the keywords that the warps share, which Python passes as one tuple.
struct WarpCall {
  WarpCall(H src, H layout, H keywords)
      : options{.filter = get_filter(keywords[0]),
                .cubic = get_cubic(keywords[1]),
                .border = get_border(keywords[2]),
                .keep_outside = get_flag(keywords[4], "keep_outside"),
                .precision = get_precision(keywords[5]),
                .alpha = get_alpha(keywords[6])},
        from(source(src, layout)) {
    const Numbers fill(keywords[3], "fill");
    options.fill = fill.scalar();
    for (const Images& part : from.parts()) {
      if (!part.layout.has(kRows))
        fail(ErrorCode::size, "src has one dimension, but must be an image; src[None] makes a row of it");
      fill.check_count(part.channels());
    }
    for (int c = 0; from.array->is_bool && c < options.fill.count(); ++c) {
      if (options.fill[c] != 0.0 && options.fill[c] != 1.0)
        fail(ErrorCode::option, "src has dtype bool, so fill must be True or False");
    }
  }

  Images source(H src, H layout) {
    call.resample_with(options.filter);
    return call.input(src, "src", get_any_layout(layout));
  }

  /// The options, for a call with this `out`.
  const WarpOptions& options_for(H out) const {
    if (options.keep_outside && out.is_none())
      fail(ErrorCode::type, "keep_outside leaves pixels of out as they are, so give out=");
    return options;
  }

  Images output(H out, const Call::SizeFor& size_for) {
    const bool keeps = options_for(out).keep_outside;
    Images to = call.output_like(out, from, from.type(), [&](const Images& part, std::optional<Size> of_out) {
      // The library would refuse this too, but only after a result of that size had been allocated.
      const Size size = size_for(part, of_out);
      if (std::max(size.width, size.height) > kMaxWarpLength)
        fail(ErrorCode::size, "width and height are ", size.width, " and ", size.height, ", but the limit is ",
             kMaxWarpLength);
      return size;
    });
    if (keeps) call.keep_old_values();
    return to;
  }

  Call call;
  WarpOptions options;
  Images from;
};

/// One matrix or several in Python's sequences, where some may have 2 rows and others 3.
Each listed_matrices(H value) {
  using Matrix = std::vector<std::array<double, 3>>;
  std::vector<Matrix> matrices(1);
  if (!nb::try_cast(value, matrices[0]) || matrices[0].empty()) {
    matrices.clear();
    constexpr const char* kExpected = "2 or 3 rows of 3 numbers, or a sequence with those for each image";
    for (const H item : get<std::vector<H>>(value, "matrix", kExpected)) {
      if (!nb::try_cast(plain(item), matrices.emplace_back())) refuse_value(value, "matrix", kExpected);
    }
  }
  std::vector<double> numbers;
  for (Matrix& matrix : matrices) {
    if (matrix.size() != 2 && matrix.size() != 3)
      fail(ErrorCode::size, "matrix has ", matrix.size(), " rows, but must have 2 or 3");
    matrix.resize(3, {0, 0, 1});
    for (const auto& row : matrix) numbers.insert(numbers.end(), row.begin(), row.end());
  }
  return Each(std::move(numbers), 9);
}

/// The same in an array, or in arrays on the images' GPU, where they stay.
Each stored_matrices(Call& call, H value, const Images& from) {
  const Array& values = values_of(call, make_each(value), "matrix", from, std::nullopt);
  const int dimensions = values.dimensions;
  const Index rows = dimensions == 2 || dimensions == 3 ? values.shape[dimensions - 2] : 0;
  if ((rows != 2 && rows != 3) || values.shape[dimensions - 1] != 3) {
    fail(ErrorCode::size, "matrix has shape ", shape_text(values.shape, dimensions),
         ", but must be 2 or 3 rows of 3 numbers, or have those for each image");
  }
  const Size size{3 * rows, dimensions == 3 ? values.shape[0] : 1};
  return Each({values.data, size, size.width * size_of(values.type), values.type, 1, values.device});
}

Each get_matrices(Call& call, H matrix, const Images& from) {
  const nb::object value = is_each(matrix) ? values_in(matrix) : nb::borrow(matrix);
  const bool is_sequence = (nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value)) && nb::len(value) > 0;
  const auto is_on_gpu = [&](H array) {
    return from.array->device.is_cuda() && nb::hasattr(array, "shape") &&
           nb::cast<bool>(frameworks().attr("shares_gpu")(from.origin->object, array));
  };
  // One matrix on the host is quicker to read as a list.
  const int dimensions = is_sequence ? 0 : nb::cast<int>(nb::getattr(value, "ndim", nb::int_(0)));
  const bool is_stored = is_sequence ? is_on_gpu(value[0]) : dimensions > 2 || (dimensions == 2 && is_on_gpu(value));
  Each matrices = is_stored ? stored_matrices(call, value, from) : listed_matrices(plain(value));
  const Index count = matrices.values().count();
  if (count != from.count() && (count != 1 || is_each(matrix)))
    fail(ErrorCode::size, "matrix has ", count, " matrices for ", from.count(), " images");
  return matrices;
}

nb::object warp_array(H src, H matrix, H out, H layout, H width, H height, H depth, H inverse, H keywords) {
  WarpCall given(src, layout, keywords);
  const bool is_back = get_flag(inverse, "inverse");
  if (names_volume(layout))
    return warp_volume(given.call, given.from, matrix, out, {width, height, depth}, is_back, given.options_for(out));
  if (!depth.is_none()) fail(ErrorCode::type, "depth is given, so layout must be that of a volume, such as 'DHW'");
  const Each matrices = get_matrices(given.call, matrix, given.from);
  const Images to = given.output(out, [&](const Images& part, std::optional<Size> of_out) {
    const Size size = of_out.value_or(part.size());
    return Size{width.is_none() ? size.width : get_length(width, "width"),
                height.is_none() ? size.height : get_length(height, "height")};
  });
  return given.call.finish([&] {
    is_back ? warp_back(given.from.batch(), to.batch(), matrices, given.options, given.call.stream())
            : warp(given.from.batch(), to.batch(), matrices, given.options, given.call.stream());
  });
}

/// The size that holds each array of a source after it is rotated.
std::vector<Size> expanded_sizes(const Images& from, H degrees) {
  const auto angles = is_each(degrees) ? get<std::vector<double>>(plain(values_in(degrees)), "degrees", "numbers")
                                       : std::vector{get_number(degrees, "degrees")};
  std::vector<Size> sizes;
  for (std::size_t next = 0; const Images& part : from.parts()) {
    Size& size = sizes.emplace_back(rotated_size(part.size(), angles.size() == 1 ? angles[0] : 0));
    for (Index i = 0; angles.size() > 1 && i < part.extents[kImages]; ++i) {
      const Size own = rotated_size(part.size(), angles[next++]);
      if (std::exchange(size, own) != own && i > 0)
        fail(ErrorCode::size, "with expand, the images of one array get different sizes; give src as a list");
    }
  }
  return sizes;
}

Each get_angles(Call& call, H degrees, const Images& from) {
  return is_each(degrees) ? as_each(values_of(call, degrees, "degrees", from, from.count()))
                          : Each({get_number(degrees, "degrees")}, 1);
}

nb::object rotate_array(H src, H degrees, H out, H layout, H expand, H keywords) {
  get_layout(layout);
  WarpCall given(src, layout, keywords);
  const Images& from = given.from;
  const Each angles = get_angles(given.call, degrees, from);
  const std::vector<Size> expanded = get_flag(expand, "expand") ? expanded_sizes(from, degrees) : std::vector<Size>();
  const Images to = given.output(out, [&](const Images& part, std::optional<Size> of_out) {
    return expanded.empty() ? of_out.value_or(part.size()) : expanded[index_in(from, part)];
  });
  return given.call.finish([&] { rotate(from.batch(), to.batch(), angles, given.options, given.call.stream()); });
}

/// An array, or the first of a list.
const Array& first_array(Call& call, H value, const char* name) {
  const bool is_list = is_list_of_images(value);
  if (is_list && nb::len(value) == 0) return call.array(frameworks().attr("NO_IMAGE"), name);
  return call.array(is_list ? nb::object(value[0]) : nb::borrow(value), name);
}

struct MapArguments {
  MapArguments(Call& call, H map1, H map2) : first(part(call, map1, "map1", has_images(call, map1, map2))) {
    if (!map2.is_none()) second = part(call, map2, "map2", first.layout.has(kImages));
    // A compact map has integers of 16 bits. Wider ones, as from numpy.meshgrid, are positions that a float holds.
    const auto is_plain = [](Type type) {
      return (type >= Type::u32 && type <= Type::s64) || type == Type::f32 || type == Type::f64;
    };
    const Type other = second.value_or(first).type();
    if (!is_plain(first.type()) || !is_plain(other)) return;
    const Type type = first.type() == Type::f64 || other == Type::f64 ? Type::f64 : Type::f32;
    first = call.converted(first, type);
    if (second) second = call.converted(*second, type);
  }

  /// Three axes are N, H and W for x or y alone, and H, W and C for pairs.
  static bool has_images(Call& call, H map1, H map2) {
    const Array& array = first_array(call, map1, "map1");
    return array.dimensions == 4 ||
           (array.dimensions == 3 && !map2.is_none() && array.type != Type::s16 && array.shape[2] != 1);
  }

  static Images part(Call& call, H value, const char* name, bool has_images) {
    const int dimensions = first_array(call, value, name).dimensions;
    const int own = dimensions - (has_images ? 1 : 0);
    if (own != 2 && own != 3)
      fail(ErrorCode::size, name, " has ", dimensions, " dimensions, but must be ",
           has_images ? "NHW or NHW2" : "HW or HW2");
    return call.input(value, name, Layout(std::string_view("NHWC").substr(has_images ? 0 : 1, dimensions)),
                      Form::interleaved);
  }

  Map map() const { return {first.batch(), second ? second->batch() : ImageBatch()}; }

  Images first;
  std::optional<Images> second;
};

nb::object remap_array(H src, H map1, H map2, H out, H layout, H keywords) {
  WarpCall given(src, layout, keywords);
  if (names_volume(layout)) return remap_volume(given.call, given.from, map1, map2, out, given.options_for(out));
  const MapArguments maps(given.call, map1, map2);
  const Images to =
      given.output(out, [&](const Images& part, auto) { return matching(maps.first, given.from, part).size(); });
  return given.call.finish(
      [&] { remap(given.from.batch(), to.batch(), maps.map(), given.options, given.call.stream()); });
}

/// For a backward pass: the form's name, and the forward pass's matrix, angle or two maps.
struct GeometryArgument {
  using Form = detail::WarpGeometry::Form;

  GeometryArgument(WarpCall& given, H parts)
      : geometry{choose<Form>(parts[0], "form", {"forward", "backward", "rotate", "remap"}), {}} {
    if (geometry.form == Form::map) {
      const MapArguments maps(given.call, parts[1], parts[2]);
      geometry.first = maps.first.batch();
      if (maps.second) geometry.second = maps.second->batch();
    } else {
      values = (geometry.form == Form::rotation ? get_angles : get_matrices)(given.call, parts[1], given.from);
      geometry.first = values->values();
    }
  }

  detail::WarpGeometry geometry;
  std::optional<Each> values;
};

nb::object transpose_warp(H gradient, H layout, H size, H geometry, H keywords) {
  WarpCall given(gradient, layout, keywords);
  const GeometryArgument argument(given, geometry);
  const Images to = given.output(nb::none(), [&](const Images&, auto) { return get_window(size); });
  return given.call.finish([&] {
    detail::warp_transposed(given.from.batch(), argument.geometry, to.batch(), given.options, given.call.stream());
  });
}

/// Gives NHW2 for a map, and otherwise a row for each image.
nb::object differentiate_geometry(H gradient, H layout, H src, H geometry, H keywords) {
  WarpCall given(gradient, layout, keywords);
  const Images& from = given.from;
  const GeometryArgument argument(given, geometry);
  const Images images = given.source(src, layout);
  const auto output = [&](const char* letters, Size size, Index channels, Type type) {
    return given.call.output(nb::none(), from, Layout(letters), {from.count(), size.height, size.width, channels}, type,
                             Form::interleaved);
  };
  const Images to = argument.values ? output("NW", argument.geometry.first.stack().size(), 1, Type::f64)
                                    : output("NHWC", from.size(), 2, from.type());
  return given.call.finish([&] {
    detail::warp_geometry_gradient(from.batch(), argument.geometry, images.batch(), to.batch(), given.options,
                                   given.call.stream());
  });
}

nb::object compact_maps(H map1, H map2) {
  Call call;
  const MapArguments maps(call, map1, map2);
  call.return_list();
  const Images whole = call.outputs(nb::none(), maps.first, Type::s16, [](const Images& part, auto) {
    return Shape{Layout(part.layout.has(kImages) ? "NHWC" : "HWC"),
                 {part.extents[kImages], part.size().height, part.size().width, 2}};
  });
  const Images fractions = call.gray_output(nb::none(), maps.first, Type::u16);
  return call.finish([&] { compact_map(maps.map(), whole.batch(), fractions.batch(), call.stream()); });
}

nb::object fit_points(H src_points, H dst_points) {
  const auto points_of = [](H value, const char* name) {
    std::array<Point, 4> points;
    const auto given = get<std::vector<std::array<double, 2>>>(plain(value), name, "3 or 4 pairs (x, y)");
    if (given.size() != 3 && given.size() != 4)
      fail(ErrorCode::size, name, " has ", given.size(), " points, but must have 3 or 4");
    for (std::size_t i = 0; i < given.size(); ++i) points[i] = {given[i][0], given[i][1]};
    return std::pair{points, given.size()};
  };
  const auto [from, count] = points_of(src_points, "src_points");
  const auto [to, to_count] = points_of(dst_points, "dst_points");
  if (count != to_count) fail(ErrorCode::size, "src_points has ", count, " points, and dst_points has ", to_count);
  const Transform transform = count == 3 ? Transform::from_triangles({from[0], from[1], from[2]}, {to[0], to[1], to[2]})
                                         : Transform::from_quads(from, to);
  return nb::cast(std::bit_cast<std::array<std::array<double, 3>, 3>>(transform.m));
}

/// The source of sample(). Without `layout`, its axes follow from the number of coordinates.
struct SampledArgument {
  SampledArgument(Call& call, H src, H layout, Index coordinates, bool layered)
      : images(read(call, src, layout, coordinates, layered)) {
    if (!layout.is_none()) return;
    for (const Images& part : images.parts()) {
      const ArrayShape shape{part.size().width, part.layout.has(kRows) ? part.size().height : 0,
                             part.layout.has(kImages) ? part.extents[kImages] : 0, layered};
      if (part.array->texels.is_opaque()) {
        arrays.push_back(part.array->texels);
      } else if (part.layout.has(kImages)) {
        if (std::ranges::count(std::span(part.extents).first(kImageDimensions), 0) != 0)
          fail(ErrorCode::size, "src is empty, which leaves nothing to sample");
        arrays.push_back(TexelArray::wrap(part.batch().view(0), shape, part.strides[kImages]));
      }
    }
  }

  static Images read(Call& call, H src, H layout, Index coordinates, bool layered) {
    const Array& array = first_array(call, src, "src");
    if (layered && !layout.is_none())
      fail(ErrorCode::option, "layout is for images and batches, so it cannot go with layered");
    if (array.texels.is_opaque() || !layout.is_none()) return call.input(src, "src", get_layout(layout));
    if (layered && coordinates == 1) fail(ErrorCode::size, "points has one coordinate, but layers need two or three");
    if (array.dimensions != coordinates && array.dimensions != coordinates + 1) {
      fail(ErrorCode::size, "src has shape ", shape_text(array.shape, array.dimensions), ", but points has ",
           coordinates, " coordinates; src needs an axis for each, and may have one more for channels");
    }
    const std::string letters = coordinates == 1 ? "W" : coordinates == 3 ? "NHW" : layered ? "NW" : "HW";
    return call.input(src, "src", Layout(array.dimensions > coordinates ? letters + "C" : letters), Form::interleaved);
  }

  ConstImageBatch batch() const { return arrays.empty() ? images.batch() : ConstImageBatch::list(arrays); }

  Images images;
  /// Those of its arrays whose slices are not images of a batch: CUDA arrays, volumes and layers.
  std::vector<TexelArray> arrays;
};

nb::object sample_array(H src, H points, H out, H layout, H filter, H border, H fill, H normalized, H layered,
                        H precision) {
  Call call(Bools::counted);
  // The source comes first, because its stream is the one to work on.
  first_array(call, src, "src");
  const Array& where = first_array(call, points, "points");
  const Index coordinates = where.shape[where.dimensions - 1];
  if (where.dimensions < 2 || where.dimensions > kImageDimensions || coordinates < 1 || coordinates > 3) {
    fail(ErrorCode::size, "points has shape ", shape_text(where.shape, where.dimensions),
         ", but must be (P, D), (H, W, D) or (N, H, W, D), with D from 1 to 3");
  }
  const Layout points_layout(std::string_view("NHWC").substr(kImageDimensions - where.dimensions));
  const Images given = call.input(points, "points", points_layout, Form::interleaved);
  const Images at = given.type() <= Type::s64 || given.type() == Type::f64 ? call.converted(given, Type::f32) : given;
  const SampledArgument source(call, src, layout, coordinates, get_flag(layered, "layered"));
  const Images& from = source.images;
  const Numbers numbers(fill, "fill");
  for (const Images& part : from.parts()) numbers.check_count(part.channels());
  const SampleOptions options{get_filter(filter), get_border(border), numbers.scalar(),
                              get_flag(normalized, "normalized"), get_precision(precision)};
  const Images& leader = at.is_list() && !from.is_list() ? at : from;
  const Images to = call.outputs(out, leader, Type::f32, [&](const Images& part, auto) {
    const Images& image = matching(from, leader, part);
    const Images& places = matching(at, leader, part);
    // Beside a list, the images of an array go with the list's, one with each.
    const bool is_batch = source.arrays.empty() && image.layout.has(kImages) && from.is_list() == leader.is_list();
    const bool has_many_points = places.layout.has(kImages) && at.is_list() == leader.is_list();
    const bool has_channels = image.array->texels.is_opaque() ? image.channels() > 1 : image.layout.has(kChannels);
    const bool is_last = image.layout.axis(image.layout.dimensions() - 1) == kChannels;
    std::string letters = places.layout.has(kRows) ? "HW" : "W";
    if (has_channels) letters.insert(is_last ? letters.size() : 0, "C");
    const Index images = is_batch ? image.extents[kImages] : has_many_points ? places.extents[kImages] : 1;
    return Shape{Layout(is_batch || has_many_points ? "N" + letters : letters),
                 {images, places.size().height, places.size().width, image.channels()}};
  });
  return call.finish([&] { sample(source.batch(), at.batch(), to.batch(), options, call.stream()); });
}

}  // namespace

void define_warps(nb::module_& module) {
  define(module, "warp", warp_array);
  define(module, "rotate", rotate_array);
  define(module, "remap", remap_array);
  define(module, "warp_transposed", transpose_warp);
  define(module, "warp_geometry_gradient", differentiate_geometry);
  define(module, "compact_map", compact_maps);
  define(module, "fit_matrix", fit_points);
  define(module, "sample", sample_array);
}

}  // namespace opp::python
