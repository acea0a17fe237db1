// The functions that move values, change their type or their layout, or look them up.

#include <nanobind/stl/vector.h>

#include <algorithm>

#include "constants.hpp"
#include "functions.hpp"

namespace opp::python {
namespace {

/// An array, or the first of a list. An empty list has none.
const Array* first_array(Call& call, H images, const char* name) {
  if (!is_list_of_images(images)) return &call.array(images, name);
  return nb::len(images) > 0 ? &call.array(nb::object(images[0]), name) : nullptr;
}

/// `value != 0` for each of its numbers, which is what an array of bool can hold.
nb::object as_truths(H value) {
  if (is_each(value)) return make_each(as_truths(values_in(value)));
  if (!PyList_Check(value.ptr()) && !PyTuple_Check(value.ptr())) {
    PyObject* truth = PyObject_RichCompare(value.ptr(), nb::int_(0).ptr(), Py_NE);
    return truth != nullptr ? nb::steal(truth) : throw nb::python_error();
  }
  nb::list truths;
  for (const H item : value) truths.append(as_truths(item));
  return truths;
}

/// A number, one for each channel, or an opp.each() of either.
class Constant {
 public:
  /// `like` is the array that it goes with.
  Constant(Call& call, H value, const char* name, const Array* like) : name_(name), value_(nb::borrow(value)) {
    if (!is_each(value_)) numbers_ = get_constant(call, value_, name, like != nullptr ? like->object : nb::none());
  }

  /// What it tells of the images' layout.
  Channels channels() const {
    return !numbers_ ? Channels() : count_of(*numbers_) == 1 ? Channels::any() : Channels{count_of(*numbers_)};
  }

  Operand operand(Call& call, const Images& images) const {
    if (!numbers_) return *get_each(call, value_, name_, images);
    if (images.count() > 0) check_number_count(name_, count_of(*numbers_), images.channels());
    return *numbers_;
  }

 private:
  const char* name_;
  nb::object value_;
  std::optional<Operand> numbers_;
};

nb::object copy_array(H src, H out) {
  Call call(Bools::kept);
  const Images from = call.input(src, "src", std::nullopt, Form::either, Channels::any());
  // Only here may the result be on another device. The CPU may use either array as soon as the call returns.
  const Array* target = out.is_none() ? nullptr : first_array(call, out, "out");
  if (target != nullptr && target->device != from.array->device) call.cross_to(target->device, from.array->device);
  const Images to = call.output_like(out, from, from.type());
  return call.finish([&] { copy(from.batch(), to.batch(), {}, call.stream()); });
}

/// True where a value is not 0, as in NumPy.
nb::object convert_to_bool(Call& call, H src, H out, H layout, H scale, H offset) {
  if (get_number(scale, "scale") != 1 || get_number(offset, "offset") != 0)
    fail(ErrorCode::option, "scale and offset cannot go with a result of bool; use compare, and convert its result");
  const Images from = call.input(src, "src", get_any_layout(layout), Form::either, Channels::any());
  call.give_bools(true);
  call.note_dtype(true);
  const ImageBatch to = call.output_like(out, from, Type::u8).batch();
  return call.finish([&] {
    if (from.type() == Type::u8) return minimum(from.batch(), 1, to, {}, call.stream());
    compare(from.batch(), Comparison::not_equal, 0.0, to, {}, call.stream());
    minimum(to, 1, to, {}, call.stream());
  });
}

nb::object convert_array(H src, H out, H layout, H dtype, H scale, H offset, H rounding) {
  if (dtype.is_none() && out.is_none()) fail(ErrorCode::type, "give dtype= or out=");
  const ConvertOptions options{.rounding = get_rounding(rounding)};
  Call call(Bools::counted);
  const Array* first = first_array(call, src, "src");
  if (asks_for_bool(call, dtype, out)) return convert_to_bool(call, src, out, layout, scale, offset);
  const Constant scales(call, scale, "scale", first);
  const Constant offsets(call, offset, "offset", first);
  const Channels channels =
      scales.channels().count > 0 || !offsets.channels().matter ? scales.channels() : offsets.channels();
  const Images from = call.input(src, "src", get_any_layout(layout), Form::either, channels);
  const Operand factor = scales.operand(call, from);
  const Operand term = offsets.operand(call, from);
  const Images to = call.output_like(out, from, get_type(call, dtype, out, from.type()));
  return call.finish([&] { convert(from.batch(), factor, term, to.batch(), options, call.stream()); });
}

/// A mask has the image's shape without its channels, so it may show that they come last.
std::optional<std::string_view> layout_with_mask(Call& call, const Array* image, H mask, H layout) {
  if (!layout.is_none() || mask.is_none() || image == nullptr) return get_any_layout(layout);
  const Array* given = first_array(call, mask, "mask");
  const int dimensions = image->dimensions;
  if (given == nullptr || dimensions < 3 || dimensions > kImageDimensions || image->texels.is_opaque() ||
      given->dimensions != dimensions - 1 ||
      !std::equal(image->shape.begin(), image->shape.begin() + dimensions - 1, given->shape.begin()))
    return std::nullopt;
  return dimensions == kImageDimensions ? "NHWC" : "HWC";
}

/// A mask that broadcasts to the images' shape without their channels, or with them if it has as many axes.
ImageBatch get_mask(Call& call, H mask, const Images& images) {
  const Array* given = first_array(call, mask, "mask");
  if (given == nullptr) return ImageBatch::list(std::vector<ImageView>());
  const bool has_all_axes = given->dimensions == images.layout.dimensions();
  const Layout whole = has_all_axes ? images.layout : without_channels(images.layout);
  Layout layout(whole.letters().substr(std::max(whole.dimensions() - given->dimensions, 0)));
  if (is_list_of_images(mask) || images.is_list()) return call.input(mask, "mask", layout, Form::planar).batch();

  given = &call.across_slices(*given, "mask", layout, images.layout);
  Images own(*given, layout);
  bool broadcasts = given->dimensions == layout.dimensions();
  for (const Axis axis : {kImages, kRows, kColumns, kChannels}) {
    broadcasts &= own.extents[axis] == 1 || own.extents[axis] == images.extents[axis];
    // An axis that the caller has expanded stays one element long.
    if (own.strides[axis] == 0 && !given->texels.is_opaque()) own.extents[axis] = std::min<Index>(own.extents[axis], 1);
  }
  if (!broadcasts) {
    fail(ErrorCode::size, "mask has shape ", shape_text(given->shape, given->dimensions), ", but must have ",
         shape_text(whole.arrange(images.extents), whole.dimensions()), " or broadcast to that");
  }
  return (own.is_planar() ? own : call.input(given->object, "mask", layout, Form::planar)).batch();
}

nb::object copy_where_array(H src, H mask, H layout, H out) {
  if (out.is_none()) fail(ErrorCode::type, "out is None, but must be the array to copy into");
  Call call(Bools::kept);
  const Images from = call.input(src, "src", layout_with_mask(call, first_array(call, src, "src"), mask, layout));
  const ImageBatch chosen = get_mask(call, mask, from);
  const Images to = call.output_like(out, from, from.type());
  call.keep_old_values();
  return call.finish([&] { copy_where(from.batch(), chosen, to.batch(), {}, call.stream()); });
}

nb::object fill_array(H out, H value, H mask, H layout) {
  Call call(Bools::kept);
  const Array* first = first_array(call, out, "out");
  const Constant constant(call, first != nullptr && first->is_bool ? as_truths(value) : nb::borrow(value), "value",
                          first);
  const Images like = call.input(out, "out", layout_with_mask(call, first, mask, layout), Form::either,
                                 mask.is_none() ? constant.channels() : Channels{constant.channels().count});
  const Operand operand = constant.operand(call, like);
  const Images to = call.output_like(out, like, like.type());
  if (mask.is_none()) return call.finish([&] { fill(operand, to.batch(), {}, call.stream()); });
  const ImageBatch chosen = get_mask(call, mask, like);
  call.keep_old_values();
  return call.finish([&] { fill_where(operand, chosen, to.batch(), {}, call.stream()); });
}

/// Results like `from` with another number of channels, for which they gain an axis if they need one.
Images output_with_channels(Call& call, H out, const Images& from, Type type, Index channels) {
  return call.outputs(out, from, type, [&](const Images& part, auto) {
    Shape shape{part.layout, part.extents};
    shape.extents[kChannels] = channels;
    if (channels > 1 && !part.layout.has(kChannels)) shape.layout = part.layout.with(part.layout.letters() + "C");
    return shape;
  });
}

/// A colour on the host, with one number or one for each of `channels`.
Scalar get_color(H value, const char* name, const Images& images, int channels) {
  const Numbers numbers(images.array->is_bool ? as_truths(value) : nb::borrow(value), name);
  if (images.count() > 0) numbers.check_count(channels);
  return numbers.scalar();
}

nb::object shuffle_array(H src, H order, H fill, H layout, H out) {
  std::vector<int> channels;
  for (const std::optional<int> channel :
       get<std::vector<std::optional<int>>>(plain(order), "order", "a sequence of channels, with None for the fill")) {
    if (channel && *channel < 0) fail(ErrorCode::option, "order has ", *channel, ", but channels count from 0");
    channels.push_back(channel.value_or(kFillChannel));
  }
  if (channels.empty()) fail(ErrorCode::channels, "order has 0 entries, but must have one for each channel");
  const auto count = static_cast<int>(channels.size());
  Call call(Bools::kept);
  const Images from = call.input(src, "src", get_any_layout(layout));
  if (count > 1 && !from.layout.has(kRows)) fail(ErrorCode::size, "src has one dimension, but must be an image");
  const ImageBatch sources = from.batch();
  const ImageBatch results = output_with_channels(call, out, from, from.type(), count).batch();
  return Item::finish(call, from, [&](const Item& item) -> Item::Work {
    return [&, options = ShuffleOptions{get_color(item.value(fill, "fill"), "fill", from, count)},
            images = item.of(sources),
            to = item.of(results)](Stream stream) { shuffle_channels(images, to, channels, options, stream); };
  });
}

nb::object transpose_array(H src, H layout, H out) {
  Call call(Bools::kept);
  const Images from = call.input(src, "src", get_layout(layout));
  const Images to = call.output_like(out, from, from.type(), [](const Images& part, auto) {
    if (!part.layout.has(kRows)) fail(ErrorCode::size, "src has one dimension, but must be an image");
    return Size{part.size().height, part.size().width};
  });
  return call.finish([&] { transpose(from.batch(), to.batch(), call.stream()); });
}

nb::object mirror_array(H src, H out, H layout, H flip) {
  Call call(Bools::kept);
  const Images from = call.input(src, "src", get_layout(layout));
  const std::optional<Each> flips = get_each(call, flip, "flip", from);
  const auto chosen = flips ? Flip::both : choose<Flip>(flip, "flip", {"left_right", "top_bottom", "both"});
  const Images to = call.output_like(out, from, from.type());
  return call.finish([&] {
    flips ? mirror(from.batch(), to.batch(), *flips, {}, call.stream())
          : mirror(from.batch(), to.batch(), chosen, {}, call.stream());
  });
}

nb::object pad_array(H src, H out, H layout, H top, H bottom, H left, H right, H border, H value) {
  const PadOptions common{get_length(left, "left"), get_length(top, "top"), get_border(border)};
  const Size margin{common.left + get_length(right, "right"), common.top + get_length(bottom, "bottom")};
  Call call(Bools::kept);
  const Images from = call.input(src, "src", get_layout(layout));
  const auto padded = [&](const Images& part, auto) {
    if (!part.layout.has(kRows) && margin.height != 0)
      fail(ErrorCode::size, "src has one dimension, so give only left= and right=");
    return Size{part.size().width + margin.width, part.size().height + margin.height};
  };
  const ImageBatch sources = from.batch();
  const ImageBatch results = call.output_like(out, from, from.type(), padded).batch();
  return Item::finish(call, from, [&](const Item& item) -> Item::Work {
    PadOptions options = common;
    options.value = get_color(item.value(value, "value"), "value", from, from.channels());
    return [options, images = item.of(sources), to = item.of(results)](Stream stream) {
      pad(images, to, options, stream);
    };
  });
}

/// Between channels last and channels first. New arrays have their memory in that order too.
template <Form kForm>
nb::object change_layout(H src, H out) {
  Call call(Bools::kept);
  const Array* given = first_array(call, src, "src");
  const bool is_batch = given != nullptr && given->dimensions >= kImageDimensions;
  const std::string_view last = is_batch ? "NHWC" : "HWC";
  const std::string_view first = is_batch ? "NCHW" : "CHW";
  const std::string_view own = kForm == Form::planar ? last : first;
  if (given != nullptr && given->dimensions != std::ssize(own)) Layout::refuse_dimensions(*given, "src", own);
  const Images from = call.input(src, "src", own);
  const Layout layout(kForm == Form::planar ? first : last);
  std::vector<ImageBatch> results;
  if (out.is_none() && given != nullptr) {
    if (from.is_list()) call.return_list();
    for (const Images& part : from.parts())
      results.push_back(call.output(out, part, layout, part.extents, from.type(), kForm).batch());
  } else {
    const auto shape_for = [&](const Images& part, auto) { return Shape{layout, part.extents}; };
    results.push_back(call.outputs(out, from, from.type(), shape_for).batch());
  }
  const ImageBatch to = results.size() == 1 ? results[0] : ImageBatch::list(results);
  return call.finish([&] { copy(from.batch(), to, {}, call.stream()); });
}

nb::object lookup_array(H src, H table, H layout, H out) {
  Call call(Bools::counted);
  const bool is_one_column = nb::getattr(table, "ndim", nb::none()).equal(nb::int_(1));
  const Images from =
      call.input(src, "src", get_any_layout(layout), Form::either, is_one_column ? Channels::any() : Channels());
  const int skipped = is_each(table) ? 1 : 0;
  const Array& entries = is_each(table) ? values_of(call, table, "table", from, from.count())
                                        : call.array(call.dense(table, "table"), "table");
  if (entries.dimensions != skipped + 1 && entries.dimensions != skipped + 2) {
    fail(ErrorCode::size, "table has shape ", shape_text(entries.shape, entries.dimensions), ", but must have ",
         skipped + 1, " or ", skipped + 2, " dimensions");
  }
  const Images tables(entries, Layout(std::string_view("NWC").substr(1 - skipped, entries.dimensions)));
  // Other integers saturate as they are converted, which leaves an index that was past the table's end there.
  constexpr Index kMostEntries = 65536;
  const bool has_other_integers = from.type() <= Type::s64 && from.type() != Type::u8 && from.type() != Type::u16;
  if (has_other_integers && tables.size().width > kMostEntries)
    fail(ErrorCode::size, "table has ", tables.size().width, " entries, but the limit is ", kMostEntries);
  if (from.type() > Type::s64)
    fail(ErrorCode::type, "src has dtype ", from.array->dtype(),
         ", but must have integers; see apply_curves for floats");
  const Images indices = has_other_integers ? call.converted(from, Type::u16) : from;
  call.give_bools(entries.is_bool);
  const Images to = tables.channels() == 1 || from.channels() > 1
                        ? call.output_like(out, from, entries.type)
                        : output_with_channels(call, out, from, entries.type, tables.channels());
  return call.finish([&] { lookup(indices.batch(), tables.batch(), to.batch(), {}, call.stream()); });
}

/// `points` is a dense array of float32 on the host: the rows of levels, and then as many of values.
nb::object curves_array(H src, H points, H shape, H layout, H out) {
  const CurveOptions options{choose<CurveShape>(shape, "shape", {"linear", "step", "cubic"})};
  Call call;
  const Images from = call.input(src, "src", get_any_layout(layout), Form::either,
                                 nb::len(nb::object(points[0])) == 1 ? Channels::any() : Channels());
  const Array& rows = call.array(call.dense(points, "levels"), "levels");
  if (rows.dimensions != 3) fail(ErrorCode::size, "levels and values must have 1 or 2 dimensions");
  const Index count = rows.shape[1];
  ConstImageView all(rows.data, {rows.shape[2], 2 * count}, rows.shape[2] * size_of(rows.type), rows.type, 1);
  if (from.array->is_recorded) {
    // One stage brings all rows, where the library would have one for each.
    const Image table(all.size(), all.type(), 1, from.array->device);
    copy(all, table);
    all = table;
  }
  const auto row = [&](Index y) { return ConstSignalView(all.crop({0, y, all.width(), 1})); };
  std::vector<Curve> curves(count);
  for (Index c = 0; c < count; ++c) curves[c] = {row(c), row(count + c)};
  const Images to = call.output_like(out, from, from.type());
  return call.finish([&] { apply_curves(from.batch(), curves, to.batch(), options, call.stream()); });
}

}  // namespace

void define_exchange(nb::module_& module) {
  define(module, "copy", copy_array);
  define(module, "convert", convert_array);
  define(module, "copy_where", copy_where_array);
  define(module, "fill", fill_array);
  define(module, "shuffle_channels", shuffle_array);
  define(module, "transpose", transpose_array);
  define(module, "mirror", mirror_array);
  define(module, "pad", pad_array);
  define(module, "split_channels", change_layout<Form::planar>);
  define(module, "merge_channels", change_layout<Form::interleaved>);
  define(module, "lookup", lookup_array);
  define(module, "apply_curves", curves_array);
}

}  // namespace opp::python
