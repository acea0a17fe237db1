// The functions that sample at any position.

#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include <bit>

#include "batch.hpp"
#include "functions.hpp"

namespace opp::python {
namespace {

/// The keywords that the warps share, which Python passes as one tuple.
struct Keywords {
  explicit Keywords(H given)
      : fill(given[3], "fill"),
        options{
            get_filter(given[0]),   get_cubic(given[1]), get_border(given[2]), {}, get_flag(given[4], "keep_outside"),
            get_precision(given[5])} {}

  WarpOptions for_channel(int channel) const {
    WarpOptions result = options;
    result.fill = fill.scalar(channel);
    return result;
  }

  Batch batch(Call& call, H src, H out, H layout, const std::function<Size(const Images&, H)>& size_for) const {
    return {call, src, out, layout, options.keep_outside, [&](const Images& from, H target) {
              if (!from.layout.has(kRows))
                fail(ErrorCode::size, "src has one dimension, but must be an image; src[None] makes a row of it");
              fill.check_count(from.channels());
              return size_for(from, target);
            }};
  }

  Numbers fill;
  WarpOptions options;
};

/// The size that the keywords ask for. A missing one comes from `out`, or else from `otherwise`.
Size size_or(Call& call, const Images& from, H out, H width, H height, Size otherwise) {
  if (!out.is_none() && call.array(out, "out").dimensions == from.layout.dimensions())
    otherwise = Images(call.array(out, "out"), from.layout).size();
  return {width.is_none() ? otherwise.width : get_length(width, "width"),
          height.is_none() ? otherwise.height : get_length(height, "height")};
}

/// One matrix, or a sequence of them.
std::vector<Transform> get_transforms(H value) {
  using Matrix = std::vector<std::array<double, 3>>;
  const nb::object numbers = plain(value);
  std::vector<Matrix> matrices(1);
  if (!nb::try_cast(numbers, matrices[0])) {
    matrices.clear();
    constexpr const char* kExpected = "2 or 3 rows of 3 numbers, or a sequence with those for each image";
    for (const H item : get<std::vector<H>>(numbers, "matrix", kExpected))
      matrices.push_back(get<Matrix>(plain(item), "matrix", kExpected));
  }
  std::vector<Transform> transforms;
  for (const Matrix& matrix : matrices) {
    if (matrix.size() != 2 && matrix.size() != 3)
      fail(ErrorCode::size, "matrix has ", matrix.size(), " rows, but must have 2 or 3");
    Transform& transform = transforms.emplace_back();
    for (std::size_t row = 0; row < matrix.size(); ++row) std::ranges::copy(matrix[row], transform.m[row]);
  }
  return transforms;
}

template <class TransformOf>
nb::object run_warps(Call& call, const Batch& batch, const Keywords& keywords, bool back,
                     const TransformOf& transform_of) {
  return call.finish([&] {
    for (const auto& [channel, group] : batch.groups) {
      std::vector<WarpItem> items;
      items.reserve(group.pairs.size());
      for (const ImagePair& pair : group.pairs)
        items.push_back({pair.src, pair.dst, transform_of(group.images[items.size()], pair)});
      const WarpOptions options = keywords.for_channel(channel);
      if (items.size() == 1)
        (back ? warp_back : warp)(items[0].src, items[0].dst, items[0].transform, options, call.stream());
      if (items.size() > 1) (back ? warp_back_batch : warp_batch)(items, options, call.stream());
    }
  });
}

nb::object warp_array(H src, H matrix, H out, H layout, H width, H height, H inverse, H given) {
  const Keywords keywords(given);
  const std::vector<Transform> transforms = get_transforms(matrix);
  Call call;
  const Batch batch = keywords.batch(call, src, out, layout, [&](const Images& from, H target) {
    return size_or(call, from, target, width, height, from.size());
  });
  if (transforms.size() != 1 && std::ssize(transforms) != batch.count)
    fail(ErrorCode::size, "matrix has ", transforms.size(), " matrices for ", batch.count, " images");
  return run_warps(call, batch, keywords, get_flag(inverse, "inverse"), [&](Index image, const ImagePair& /*pair*/) {
    return transforms[transforms.size() == 1 ? 0 : image];
  });
}

nb::object rotate_array(H src, H degrees, H out, H layout, H expand, H given) {
  const Keywords keywords(given);
  const double angle = get_number(degrees, "degrees");
  Call call;
  const Batch batch = keywords.batch(call, src, out, layout, [&](const Images& from, H target) {
    return get_flag(expand, "expand") ? rotated_size(from.size(), angle)
                                      : size_or(call, from, target, nb::none(), nb::none(), from.size());
  });
  return run_warps(call, batch, keywords, true, [&](Index /*image*/, const ImagePair& pair) {
    return Transform::rotation(-angle, pair.dst.size(), pair.src.size());
  });
}

/// The images of a map, and the first of them as an argument.
std::pair<Map, Images> get_map(Call& call, H map1, H map2) {
  const auto part = [&](H array, const char* name) {
    const int dimensions = call.array(array, name).dimensions;
    if (dimensions != 2 && dimensions != 3)
      fail(ErrorCode::size, name, " has ", dimensions, " dimensions, but must be HW or HW2");
    return call.input(array, name, Layout(dimensions == 2 ? "HW" : "HWC"), Form::interleaved);
  };
  const Images first = part(map1, "map1");
  return {{first.image(0), map2.is_none() ? ImageView() : part(map2, "map2").image(0)}, first};
}

nb::object remap_array(H src, H map1, H map2, H out, H layout, H given) {
  const Keywords keywords(given);
  Call call;
  // The source comes first, because its stream is the one to work on.
  if (!nb::isinstance<nb::list>(src)) call.array(src, "src");
  const Map map = get_map(call, map1, map2).first;
  const Batch batch =
      keywords.batch(call, src, out, layout, [&](const Images& /*from*/, H /*target*/) { return map.first.size(); });
  return call.finish([&] {
    for (const auto& [channel, group] : batch.groups) {
      for (const auto& [from, to] : group.pairs) remap(from, to, map, keywords.for_channel(channel), call.stream());
    }
  });
}

nb::object compact_maps(H map1, H map2) {
  Call call;
  const auto given = get_map(call, map1, map2);
  const auto [width, height] = given.second.size();
  call.return_list();
  const Images whole =
      call.output(nb::none(), given.second, Layout("HWC"), {1, height, width, 2}, Type::s16, Form::interleaved);
  const Images fractions =
      call.output(nb::none(), given.second, Layout("HW"), {1, height, width, 1}, Type::u16, Form::interleaved);
  return call.finish([&] { compact_map(given.first, whole.image(0), fractions.image(0), call.stream()); });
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

/// The source of sample(), whose axes follow from the number of coordinates.
std::pair<TexelArray, Images> get_texels(Call& call, H src, Index coordinates, bool layered) {
  const Array& array = call.array(src, "src");
  if (array.texels.is_opaque()) return {array.texels, call.input(src, "src", std::nullopt, Form::interleaved)};
  if (layered && coordinates == 1) fail(ErrorCode::size, "points has one coordinate, but layers need two or three");
  if (array.dimensions != coordinates && array.dimensions != coordinates + 1) {
    fail(ErrorCode::size, "src has shape ", shape_text(array.shape, array.dimensions), ", but points has ", coordinates,
         " coordinates; src needs an axis for each, and may have one more for channels");
  }
  const std::string letters = coordinates == 1 ? "W" : coordinates == 3 ? "NHW" : layered ? "NW" : "HW";
  const Images images =
      call.input(src, "src", Layout(array.dimensions > coordinates ? letters + "C" : letters), Form::interleaved);
  const ArrayShape shape{images.size().width, images.layout.has(kRows) ? images.size().height : 0,
                         images.layout.has(kImages) ? images.extents[kImages] : 0, layered};
  if (images.extents[kImages] == 0 || images.image(0).empty())
    fail(ErrorCode::size, "src is empty, which leaves nothing to sample");
  return {TexelArray::wrap(images.image(0), shape, images.strides[kImages]), images};
}

nb::object sample_array(H src, H points, H out, H filter, H border, H fill, H normalized, H layered, H precision) {
  const Numbers numbers(fill, "fill");
  Call call;
  call.array(src, "src");
  const Array& where = call.array(points, "points");
  const Index coordinates = where.shape[where.dimensions - 1];
  if (where.dimensions < 2 || where.dimensions > 3 || coordinates < 1 || coordinates > 3) {
    fail(ErrorCode::size, "points has shape ", shape_text(where.shape, where.dimensions),
         ", but must be (N, D) or (H, W, D), with D from 1 to 3");
  }
  const std::string letters = where.dimensions == 2 ? "W" : "HW";
  const Images at = call.input(points, "points", Layout(letters + "C"), Form::interleaved);
  const auto source = get_texels(call, src, coordinates, get_flag(layered, "layered"));
  const Images& from = source.second;
  numbers.check_count(from.channels());
  const SampleOptions options{get_filter(filter), get_border(border), numbers.scalar(),
                              get_flag(normalized, "normalized"), get_precision(precision)};
  const bool has_channels = from.array->texels.is_opaque() ? from.channels() > 1 : from.layout.has(kChannels);
  const Images to = call.output(out, from, Layout(has_channels ? letters + "C" : letters),
                                {1, at.size().height, at.size().width, from.channels()}, Type::f32, Form::interleaved);
  return call.finish([&] { sample(source.first, at.image(0), to.image(0), options, call.stream()); });
}

}  // namespace

void define_warps(nb::module_& module) {
  define(module, "warp", warp_array);
  define(module, "rotate", rotate_array);
  define(module, "remap", remap_array);
  define(module, "compact_map", compact_maps);
  define(module, "fit_matrix", fit_points);
  define(module, "sample", sample_array);
}

}  // namespace opp::python
