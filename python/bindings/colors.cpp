// Matrices, curves and look-up tables.

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <functional>

#include "functions.hpp"

namespace opp::python {
namespace {

/// A call on interleaved pixels, whose result may have other channels and another type.
class OnPixels {
 public:
  /// channels_of(array) is asked only about an array that fits two layouts.
  OnPixels(H src, H layout, const std::function<Channels(const Array&)>& channels_of = {})
      : from_([&] {
          const Array& given = call_.array(src, "src");
          const bool asks = channels_of && fits_two_layouts(given.shape, given.dimensions);
          return call_.input(src, "src", get_layout(layout), Form::interleaved, asks ? channels_of(given) : Channels());
        }()) {}

  int channels() const { return from_.channels(); }
  Type type(H dtype, H out) { return get_type(call_, dtype, out, from_.array->type); }

  /// An array that holds a table, as one image.
  Images table(H array, const char* name, std::initializer_list<std::string_view> layouts) {
    const Array& given = call_.array(array, name);
    const auto* layout =
        std::ranges::find(layouts, static_cast<std::size_t>(given.dimensions), &std::string_view::size);
    if (layout == layouts.end())
      fail(ErrorCode::size, name, " has shape ", shape_text(given.shape, given.dimensions), ", but must have ",
           layouts.begin()->size(), layouts.size() > 1 ? " or 2" : "", " dimensions");
    return call_.input(call_.dense(array, name), name, Layout(*layout), Form::interleaved);
  }

  /// Calls work(src, table, dst, stream) for each image. A table on the host is first copied to src's device.
  template <class Work>
  nb::object run(H out, int result_channels, Type result_type, ConstImageView table, const Work& work) {
    const bool gains_axis = result_channels > 1 && !from_.layout.has(kChannels);
    Extents extents = from_.extents;
    extents[kChannels] = result_channels;
    const Layout layout = !gains_axis ? from_.layout
                                      : Layout(from_.layout.has(kImages) ? "NHWC"
                                               : from_.layout.has(kRows) ? "HWC"
                                                                         : "WC");
    const Images to = call_.output(out, from_, layout, extents, result_type, Form::interleaved);
    return call_.finish([&] {
      Image moved;
      if (!table.empty() && !table.device().is_cuda() && to.array->device.is_cuda()) {
        moved = Image::temporary(table.size(), table.type(), table.channels(), to.array->device, call_.stream());
        copy(table, moved, {}, call_.stream());
        table = moved;
      }
      for (Index i = 0; i < extents[kImages]; ++i) work(from_.image(i), table, to.image(i), call_.stream());
    });
  }

 private:
  Call call_;
  Images from_;
};

nb::object twist_array(H src, H matrix, H offset, H dtype, H layout, H out) {
  const auto rows = get<std::vector<std::vector<double>>>(plain(matrix), "matrix", "rows of numbers");
  OnPixels pixels(src, layout, [&](const Array& given) {
    const bool takes_alpha = rows.size() == 3 && rows[0].size() == 3 && given.shape[given.dimensions - 3] == 4;
    return Channels{rows.empty() || takes_alpha ? 0 : std::ssize(rows[0])};
  });
  const int columns = pixels.channels() == 4 && rows.size() == 3 && rows[0].size() == 3 ? 3 : pixels.channels();
  if (rows.empty() || rows.size() > 4 || columns > 4 ||
      std::ranges::any_of(rows, [&](const auto& row) { return std::ssize(row) != columns; }))
    fail(ErrorCode::size, "matrix must have 1 to 4 rows, each with a number for each of src's ", columns, " channels");
  const Numbers offsets(offset, "offset");
  offsets.check_count(static_cast<int>(rows.size()));
  ColorTwist twist;
  for (int r = 0; r < std::ssize(rows); ++r) {
    twist.matrix[r] = {};
    std::ranges::copy(rows[r], twist.matrix[r].begin());
    twist.offset[r] = offsets.scalar(r)[0].real();
  }
  return pixels.run(
      out, static_cast<int>(rows.size()) + pixels.channels() - columns, pixels.type(dtype, out), {},
      [&](auto from, auto /*table*/, auto to, Stream stream) { twist_color(from, to, twist, {}, stream); });
}

template <auto kFunction>
nb::object transfer_array(H src, H transfer, H dtype, H layout, H out) {
  const TransferOptions options{get_transfer(transfer)};
  OnPixels pixels(src, layout, [](const Array& given) {
    // Only a fourth channel is treated differently.
    return given.shape[given.dimensions - 3] == 4 || given.shape[given.dimensions - 1] == 4 ? Channels()
                                                                                            : Channels::any();
  });
  return pixels.run(out, pixels.channels(), pixels.type(dtype, out), {},
                    [&](auto from, auto /*table*/, auto to, Stream stream) { kFunction(from, to, options, stream); });
}

nb::object lookup_array(H src, H table, H layout, H out) {
  OnPixels pixels(src, layout, [&](const Array& /*given*/) {
    return nb::getattr(table, "ndim", nb::none()).equal(nb::int_(1)) ? Channels::any() : Channels();
  });
  const Images entries = pixels.table(table, "table", {"W", "WC"});
  if (entries.channels() > 4) fail(ErrorCode::channels, "table has ", entries.channels(), " columns, but may have 4");
  return pixels.run(out, pixels.channels() == 1 ? entries.channels() : pixels.channels(), entries.array->type,
                    entries.image(0),
                    [](auto from, auto stored, auto to, Stream stream) { lookup(from, stored, to, {}, stream); });
}

/// `points` is float32: the rows of levels, and then as many of values.
nb::object curves_array(H src, H points, H shape, H layout, H out) {
  const CurveOptions options{choose<CurveShape>(shape, "shape", {"linear", "step", "cubic"})};
  OnPixels pixels(src, layout, [&](const Array& /*given*/) {
    return nb::len(nb::object(points[0])) == 1 ? Channels::any() : Channels();
  });
  const Images rows = pixels.table(points, "levels", {"NHW"});
  const Index count = rows.extents[kRows];
  const ConstImageView all(rows.array->data, {rows.size().width, 2 * count}, rows.size().width * 4, Type::f32, 1);
  return pixels.run(out, pixels.channels(), pixels.type(nb::none(), nb::none()), all,
                    [&](auto from, const ConstImageView& stored, auto to, Stream stream) {
                      const auto row = [&](Index y) {
                        return ConstSignalView(stored.row(y), stored.width(), Type::f32, stored.device());
                      };
                      std::vector<Curve> curves(count);
                      for (Index c = 0; c < count; ++c) curves[c] = {row(c), row(count + c)};
                      apply_curves(from, curves, to, options, stream);
                    });
}

nb::object cube_array(H src, H cube, H dtype, H layout, H out) {
  OnPixels pixels(src, layout);
  Images colors = pixels.table(cube, "cube", {"NHWC"});
  const auto points = [&](Axis axis) { return static_cast<int>(std::clamp<Index>(colors.extents[axis], 1, 1 << 20)); };
  const Lookup3dOptions options{{points(kColumns), points(kRows), points(kImages)}};
  if (colors.can_stack()) colors.stack();
  return pixels.run(
      out, pixels.channels(), pixels.type(dtype, out), colors.image(0),
      [&](auto from, auto stored, auto to, Stream stream) { lookup_3d(from, stored, to, options, stream); });
}

}  // namespace

void define_colors(nb::module_& module) {
  define(module, "twist_color", twist_array);
  define(module, "to_linear", transfer_array<to_linear>);
  define(module, "from_linear", transfer_array<from_linear>);
  define(module, "lookup", lookup_array);
  define(module, "apply_curves", curves_array);
  define(module, "lookup_3d", cube_array);
}

}  // namespace opp::python
