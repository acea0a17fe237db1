#include "call.hpp"

#include <algorithm>
#include <cstdlib>

#include "recorded.hpp"

namespace opp::python {
namespace {

constexpr std::string_view kAxisLetters = "NHWC";
constexpr std::string_view kLayouts[] = {"W", "HW", "HWC", "CHW", "NHW", "NHWC", "NCHW"};
constexpr Index kMostChannels = 4;

bool has_form(const Images& images, Form form) {
  return (form != Form::planar && images.is_interleaved()) || (form != Form::interleaved && images.is_planar());
}

bool is_empty(const Extents& extents, int dimensions = kMaxDimensions) {
  return std::count(extents.begin(), extents.begin() + dimensions, 0) != 0;
}

/// Whether pixels of this many bytes follow one another in rows that do not overlap.
bool has_rows(const Images& images, Index pixel_bytes) {
  const auto [width, height] = images.size();
  return images.array->native && (width == 1 || images.strides[kColumns] == pixel_bytes) &&
         (height == 1 || std::abs(images.strides[kRows]) >= width * pixel_bytes);
}

ImageView view_of(const Images& images, Index offset, int channels) {
  const Array& array = *images.array;
  if (array.texels.is_opaque())
    return array.texels.slice(images.layout.has(kImages) ? offset / images.strides[kImages] : 0);
  const Index row_bytes = images.extents[kColumns] * channels * size_of(array.type);
  return {array.data + offset, images.size(), images.extents[kRows] == 1 ? row_bytes : images.strides[kRows],
          array.type,          channels,      array.device};
}

/// The lowest address of an array, and the one past its highest.
std::pair<const std::byte*, const std::byte*> bounds_of(const Array& array) {
  std::pair<const std::byte*, const std::byte*> bounds{array.data, array.data + size_of(array.type)};
  for (int i = 0; i < array.dimensions; ++i)
    (array.strides[i] < 0 ? bounds.first : bounds.second) += array.strides[i] * (array.shape[i] - 1);
  return bounds;
}

}  // namespace

bool fits_two_layouts(const Extents& shape, int dimensions) {
  if (dimensions < 3) return false;
  const Index first = shape[dimensions - 3];
  const Index last = shape[dimensions - 1];
  if (std::min(first, last) < 1 || std::max(first, last) > kMostChannels) return false;
  // A handful of pixels, as in an example or a test, has its channels last, unless it looks more like planes of RGB.
  constexpr Index kWidestHandful = 8;
  return shape[dimensions - 2] > kWidestHandful || (first == 3 && last != 3);
}

nb::tuple tuple_of(const Extents& extents, int dimensions) {
  nb::list values;
  for (int i = 0; i < dimensions; ++i) values.append(extents[i]);
  return nb::tuple(values);
}

Layout::Layout(std::string_view letters) : dimensions_(static_cast<int>(letters.size())) {
  for (int i = 0; i < dimensions_; ++i) axes_[i] = static_cast<Axis>(kAxisLetters.find(letters[i]));
}

Layout Layout::of(const Array& array, const char* name, std::optional<std::string_view> given, Channels channels) {
  const int dimensions = array.dimensions;
  if (given && array.texels.is_opaque())
    fail(ErrorCode::option, name, " is a CUDA array, whose layout is fixed; leave layout= away");
  if (given) {
    if (std::ranges::find(kLayouts, *given) == std::end(kLayouts)) {
      fail(ErrorCode::option, "layout is '", *given,
           "', but must be one of 'W', 'HW', 'HWC', 'CHW', 'NHW', 'NHWC' and 'NCHW'");
    }
    if (std::ssize(*given) != dimensions) {
      fail(ErrorCode::size, name, " has shape ", shape_text(array.shape, dimensions), ", but layout '", *given,
           "' has ", given->size(), " dimensions");
    }
    return Layout(*given);
  }
  if (dimensions <= 2) return Layout(dimensions == 1 ? "W" : "HW");
  const Recorded* recorded = array.is_recorded ? &nb::cast<const Recorded&>(array.object) : nullptr;
  if (recorded != nullptr && (!recorded->is_guess || !channels.matter)) return recorded->layout();
  const auto with_channels = [&](bool first) {
    return std::string_view(first ? "NCHW" : "NHWC").substr(kMaxDimensions - dimensions);
  };
  const bool fits_two = fits_two_layouts(array.shape, dimensions) && !array.texels.is_opaque();
  if (fits_two && channels.matter && (channels.count == 0 || channels.count == array.shape[dimensions - 3])) {
    fail(ErrorCode::size, name, " has shape ", shape_text(array.shape, dimensions),
         ", whose channels could come first or last; say which", recorded != nullptr ? " in Pipeline.input" : "",
         ", with layout='", with_channels(true), "' or layout='", with_channels(false), "'");
  }
  const bool last = array.shape[dimensions - 1] <= kMostChannels;
  const bool first = !last && array.shape[dimensions - 3] <= kMostChannels;
  if (!last && !first && channels.matter) {
    fail(ErrorCode::size, name, " has shape ", shape_text(array.shape, dimensions),
         ", in which no axis looks like 1 to 4 channels; say what the axes are, as in layout='",
         dimensions == 3 ? "NHW" : "NCHW", "'");
  }
  Layout layout(with_channels(first));
  layout.is_guess = fits_two && !channels.matter;
  return layout;
}

bool Layout::has(Axis axis) const { return std::count(axes_.begin(), axes_.begin() + dimensions_, axis) != 0; }

std::string Layout::letters() const {
  std::string text;
  for (int i = 0; i < dimensions_; ++i) text += kAxisLetters[axes_[i]];
  return text;
}

Extents Layout::arrange(const Extents& extents) const {
  Extents shape{};
  for (int i = 0; i < dimensions_; ++i) shape[i] = extents[axes_[i]];
  return shape;
}

Images::Images(const Array& array, const Layout& layout) : array(&array), origin(&array), layout(layout) {
  for (int i = 0; i < layout.dimensions(); ++i) {
    extents[layout.axis(i)] = array.shape[i];
    strides[layout.axis(i)] = array.strides[i];
  }
}

bool Images::is_interleaved() const {
  const Index element = size_of(array->type);
  return is_empty(extents) ||
         ((channels() == 1 || strides[kChannels] == element) && has_rows(*this, channels() * element));
}

bool Images::is_planar() const {
  if (array->texels.is_opaque()) return channels() == 1;
  return is_empty(extents) || has_rows(*this, size_of(array->type));
}

Form Images::form() const {
  return is_planar() && (!is_interleaved() || layout.axis(layout.dimensions() - 1) != kChannels) ? Form::planar
                                                                                                 : Form::interleaved;
}

ImageView Images::image(Index index) const { return view_of(*this, index * strides[kImages], channels()); }

ImageView Images::plane(Index index, int channel) const {
  return view_of(*this, index * strides[kImages] + channel * strides[kChannels], 1);
}

const Array& Call::array(nb::handle object, const char* name) {
  // An argument is asked for again before the next one is, so a long batch needs no longer search.
  if (!arrays_.empty() && arrays_.front().object.is(object)) return arrays_.front();
  const Array& array = arrays_.emplace_front(object, name, stream_, takes_bool_);
  if (array.needs_waiting) wait_on_ = array.device;
  return array;
}

nb::object Call::dense(nb::handle object, const char* name) {
  const Array& given = array(object, name);
  bool is_dense = given.native;
  for (Index i = given.dimensions - 1, stride = size_of(given.type); i >= 0; stride *= given.shape[i--])
    is_dense = is_dense && (given.shape[i] == 1 || given.strides[i] == stride);
  return is_dense || given.texels.is_opaque() ? nb::borrow(object) : frameworks().attr("contiguous")(object);
}

Images Call::input(nb::handle object, const char* name, std::optional<std::string_view> layout, Form form,
                   Channels channels) {
  return input(object, name, Layout::of(array(object, name), name, layout, channels), form);
}

Images Call::input(nb::handle object, const char* name, const Layout& layout, Form form) {
  const Array& given = array(object, name);
  Images images(given, layout);
  if (has_form(images, form)) return images;
  if (!has_form(images, Form::either)) images = {array(frameworks().attr("contiguous")(object), name), images.layout};
  if (!has_form(images, form)) {
    const Images turned = allocate(given, images.layout, images.extents, given.type, form);
    copy_images(images, turned, stream());
    images = turned;
  }
  images.origin = &given;
  return images;
}

Images Call::mask_input(nb::handle object, const char* name, std::optional<std::string_view> layout) {
  takes_bool_ = true;
  const Images images = input(object, name, layout, Form::interleaved);
  takes_bool_ = false;
  return images;
}

Images Call::allocate(const Array& like, const Layout& layout, const Extents& extents, Type type, Form form) {
  if (like.is_recorded) {
    const bool is_planar = form == Form::planar && extents[kChannels] > 1;
    const ImageFormat format = Recorded::format_for(extents, type, is_planar);
    const Image image(format.size, format.type, format.channels, like.device);
    return {array(nb::cast(Recorded(image, layout, extents, is_planar)), "the result"), layout};
  }
  // The memory has its axes in the order that the form asks for, and a transposed view of it has the layout.
  Extents stored{};
  Extents permutation{};
  std::string stored_letters;
  int count = 0;
  for (const char letter : std::string_view(form == Form::planar ? "NCHW" : "NHWC")) {
    for (int i = 0; i < layout.dimensions(); ++i) {
      if (kAxisLetters[layout.axis(i)] != letter) continue;
      stored[count] = extents[layout.axis(i)];
      permutation[i] = count++;
      stored_letters += letter;
    }
  }
  nb::object created =
      frameworks().attr("empty")(like.object, tuple_of(stored, count), dtype_name(type), tuple_of(permutation, count));
  if (!created.is_none()) return {array(created, "the result"), layout};
  // An immutable library gets the stored array once it is filled, and transposes it then.
  const Array& own = array(Array::allocate(stored, count, type, like.device), "the result");
  output_.adoption = nb::make_tuple(like.object, own.object, dtype_name(type), tuple_of(permutation, count));
  Images images(own, Layout(stored_letters));
  images.layout = layout;
  return images;
}

void Call::refuse_shifted_overlap(const Array& out) const {
  if (out.data == nullptr || is_empty(out.shape, out.dimensions)) return;
  for (const Array& other : arrays_) {
    // The library tells exactly whether two images overlap, but sees only one pair of a batch at a time.
    const bool in_place = other.data == out.data && other.strides == out.strides && other.shape == out.shape;
    if (in_place || other.data == nullptr || is_empty(other.shape, other.dimensions)) continue;
    if (bounds_of(other).first < bounds_of(out).second && bounds_of(out).first < bounds_of(other).second) {
      fail(ErrorCode::overlap, "out and the source lie in the same memory; give out memory of its own");
    }
  }
}

void Call::check_out(const Array& out, const Images& like, Type type) const {
  if (out.type != type)
    fail(ErrorCode::type, "out has dtype ", dtype_name(out.type), ", but must have ", dtype_name(type));
  if (!out.writable)
    fail(ErrorCode::option, "out is read-only; give a writable array, or leave out= away to get a new one");
  if (out.device != like.array->device && !crosses_) {
    fail(ErrorCode::device, "the source is on ", like.array->device.name(), " and out on ", out.device.name(),
         "; move one to the other's device");
  }
}

Images Call::output(nb::handle out, const Images& like, const Layout& layout, const Extents& extents, Type type,
                    Form form) {
  if (output_.written != nullptr) earlier_outputs_.push_back(output_);
  output_ = {};
  if (!out.is_none()) {
    const Array& given = array(out, "out");
    const Extents shape = layout.arrange(extents);
    if (given.dimensions != layout.dimensions() || given.shape != shape) {
      fail(ErrorCode::size, "out has shape ", shape_text(given.shape, given.dimensions), ", but must have ",
           shape_text(shape, layout.dimensions()));
    }
    if (given.texels.is_opaque() && !has_form(Images(given, layout), form))
      fail(
          ErrorCode::option,
          "out is a CUDA array, whose channels are interleaved, but the source's are planar; use merge_channels first");
    check_out(given, like, type);
    const Images images(given, layout);
    if (extents[kImages] > 1 || !images.is_interleaved()) refuse_shifted_overlap(given);
    output_.written = &given;
    output_.is_callers = has_form(images, form);
    if (output_.is_callers) return images;
    output_.out = out;
  }
  const Images images = allocate(out.is_none() ? *like.origin : *output_.written, layout, extents, type, form);
  output_.written = images.array;
  return images;
}

Images Call::output_like(nb::handle out, const Images& like, Size size, Type type) {
  return output(out, like, like.layout, {like.extents[kImages], size.height, size.width, like.extents[kChannels]}, type,
                like.form());
}

Images Call::gray_output(nb::handle out, const Images& like, Size size, Type type) {
  const Layout layout(like.layout.has(kImages) ? "NHW" : like.layout.has(kRows) ? "HW" : "W");
  return output(out, like, layout, {like.extents[kImages], size.height, size.width, 1}, type, Form::interleaved);
}

void Call::keep_old_values() {
  if (output_.out.is_valid()) frameworks().attr("assign")(output_.written->object, output_.out);
}

nb::object Call::Output::deliver() const {
  if (out.is_valid()) {
    frameworks().attr("assign")(out, written->object);
    return nb::borrow(out);
  }
  if (is_callers && !written->is_numpy()) frameworks().attr("mark_written")(written->object);
  return adoption.is_valid() ? frameworks().attr("adopt")(*adoption) : written->object;
}

nb::object Call::deliver() const {
  if (!returns_list_) return output_.deliver();
  nb::list results;
  for (const Output& output : earlier_outputs_) results.append(output.deliver());
  if (output_.written != nullptr) results.append(output_.deliver());
  return results;
}

void copy_images(const Images& from, const Images& to, Stream stream) {
  const auto planes_of = [](const Images& images, Index index) {
    std::vector<ImageView> planes(images.channels());
    for (int c = 0; c < images.channels(); ++c) planes[c] = images.plane(index, c);
    return planes;
  };
  for (Index i = 0; i < from.extents[kImages]; ++i) {
    if (from.is_interleaved() && to.is_interleaved()) {
      copy(from.image(i), to.image(i), {}, stream);
    } else if (from.is_interleaved()) {
      split_channels(from.image(i), planes_of(to, i), stream);
    } else if (const std::vector<ImageView> planes = planes_of(from, i); to.is_interleaved()) {
      merge_channels(std::vector<ConstImageView>(planes.begin(), planes.end()), to.image(i), stream);
    } else {
      for (int c = 0; c < from.channels(); ++c) copy(planes[c], to.plane(i, c), {}, stream);
    }
  }
}

bool Images::can_stack() const {
  return !array->texels.is_opaque() && extents[kRows] > 1 && strides[kImages] == extents[kRows] * strides[kRows];
}

void Images::stack() { extents[kRows] *= std::exchange(extents[kImages], 1); }

void stack_images(Images& a, Images& b) {
  if (!a.can_stack() || !b.can_stack()) return;
  a.stack();
  b.stack();
}

}  // namespace opp::python
