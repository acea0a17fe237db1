#include "elementwise.hpp"

#include <algorithm>

#include "constants.hpp"

namespace opp::python {
namespace {

/// Whether a one-dimensional array beside `image` is a constant. If not, it is a row that broadcasts.
bool is_constant_for(nb::handle numbers, const Array& image, std::optional<std::string_view> layout) {
  const auto count = nb::cast<Index>(numbers.attr("shape")[0]);
  const Index last = image.shape[image.dimensions - 1];
  if (image.dimensions == 1) return count == 1 && last != 1;
  if (count == 1 || count != last) return true;
  if (!layout) return image.dimensions > 2 && count <= 4;
  return layout->size() == std::size_t(image.dimensions) && layout->find('C') != layout->npos &&
         image.shape[layout->find('C')] == count;
}

/// It stands for an image, and is refused as one.
bool is_nested_list(nb::handle value) {
  return PyList_Check(value.ptr()) && nb::len(value) > 0 && PyList_Check(PyList_GetItem(value.ptr(), 0));
}

/// The elements that it has in memory.
Index count_elements(const Array& array) {
  Index count = 1;
  for (int i = 0; i < array.dimensions; ++i) count *= array.strides[i] != 0 ? array.shape[i] : 1;
  return count;
}

/// A mask has the image's shape without its channels, so it may show that they come last.
std::optional<std::string_view> layout_from_mask(const Array& image, const Array& mask) {
  if (!fits_two_layouts(image.shape, image.dimensions) || image.dimensions > kImageDimensions ||
      image.texels.is_opaque() ||
      !std::equal(image.shape.begin(), image.shape.begin() + image.dimensions - 1, mask.shape.begin()))
    return std::nullopt;
  return image.dimensions == kImageDimensions ? "NHWC" : "HWC";
}

/// The axes of an operand: the last of those of its model, or all and one for the images of a list.
Layout layout_beside(const Layout& model, const Array& array, const NamedArgument& argument) {
  const Layout whole = argument.usage == Usage::mask ? without_channels(model) : model;
  if (array.dimensions == whole.dimensions()) return whole;
  const std::string letters = (whole.has(kImages) ? "" : "N") + whole.letters();
  if (array.dimensions > std::ssize(letters)) Layout::refuse_dimensions(array, argument.name, whole.letters());
  return Layout(letters.substr(letters.size() - array.dimensions));
}

}  // namespace

Elementwise::Elementwise(std::span<const NamedArgument> arguments, nb::handle layout, Bools bools, Channels channels)
    : call_(bools) {
  if (arguments.size() > kMostArguments) fail(ErrorCode::type, "there are too many operands");
  std::optional<std::string_view> letters = get_any_layout(layout);
  std::array<int, kMostArguments> dimensions{};
  std::array<bool, kMostArguments> is_list{};
  std::size_t first = 0;
  for (std::size_t k = 0; const auto& [name, value, usage] : arguments) {
    is_list.at(k) = usage != Usage::constant && is_list_of_images(value) && (k == 0 || nb::len(value) > 0);
    if (usage == Usage::any || usage == Usage::images) dimensions.at(k) = is_list.at(k) ? 1 : dimensions_of(value);
    if (dimensions.at(k) > dimensions.at(first) && !is_list.at(first)) first = k;
    ++k;
  }
  const NamedArgument& leader = arguments[first];
  if (is_list.at(first) && nb::len(leader.value) == 0) {
    model_ = call_.input(leader.value, leader.name, letters);
    for (std::size_t k = 0; k < arguments.size(); ++k)
      operands_.at(k) = arguments[k].usage == Usage::constant ? Operand(0) : Operand(model_->batch());
    return;
  }

  // The first array of a call chooses its stream.
  const Array& sample =
      call_.array(is_list.at(first) ? nb::object(leader.value[0]) : nb::borrow(leader.value), leader.name);
  type_ = sample.type;
  has_only_bools_ = sample.is_bool;
  call_.note_source(leader.name);
  std::array<const Array*, kMostArguments> arrays{};
  std::size_t largest = first;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const auto& [name, value, usage] = arguments[k];
    if (is_list.at(k) || (value.is_none() && (usage == Usage::constant || usage == Usage::mask))) continue;
    if (k == first || usage == Usage::mask || usage == Usage::images || dimensions.at(k) > 1 ||
        (usage == Usage::any && is_nested_list(value)) ||
        (dimensions.at(k) == 1 && !is_constant_for(value, sample, letters))) {
      const Array& array = *(arrays.at(k) = k == first ? &sample : &call_.array(value, name));
      note_type(array, arguments[k]);
      if (usage == Usage::mask) {
        channels.matter = true;
        if (!letters) letters = layout_from_mask(sample, array);
      } else if (!is_list.at(first) && array.dimensions == sample.dimensions && k != first &&
                 count_elements(array) > count_elements(largest == first ? sample : *arrays.at(largest))) {
        largest = k;
      }
      continue;
    }
    const Index count = count_of(operands_.at(k).emplace(
        is_each(value) ? Operand(as_each(values_of(call_, value, name, {sample, Layout("W")}, std::nullopt)))
                       : get_constant(call_, value, name, sample.object)));
    if (count != 1) channels = {count};
  }

  if (is_list.at(first)) {
    model_ = call_.input(leader.value, leader.name, letters, Form::either, channels);
  } else {
    const Array& array = *arrays.at(largest);
    const char* name = arguments[largest].name;
    const Layout axes = Layout::of(array, name, letters, channels);
    model_ = read_images(array, name, axes, Form::either);
    extents_ = {1, 1, 1, 1};
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      if (arrays.at(k) == nullptr || arguments[k].usage == Usage::mask) continue;
      const Images images(*arrays.at(k), layout_beside(axes, *arrays.at(k), arguments[k]));
      for (int axis = 0; axis < kImageDimensions; ++axis) {
        if (extents_.at(axis) == 1) extents_.at(axis) = images.extents.at(axis);
      }
    }
    if (axes.is_volume()) extents_[kRows] = model_->layout.depth * model_->layout.height;
  }
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const NamedArgument& argument = arguments[k];
    if (k == largest) {
      operands_.at(k).emplace(model_->batch());
    } else if (is_list.at(k)) {
      operands_.at(k).emplace(read_list(argument));
    } else if (arrays.at(k) != nullptr) {
      operands_.at(k).emplace(read_companion(argument, *arrays.at(k), *model_));
    } else if (const std::optional<Operand>& constant = operands_.at(k)) {
      check_constant(argument, *constant);
    }
  }
}

void Elementwise::note_type(const Array& array, const NamedArgument& argument) {
  if (!has_only_bools_ || array.is_bool || argument.usage == Usage::mask) return;
  has_only_bools_ = false;
  type_ = array.type;
  call_.note_source(argument.name);
}

void Elementwise::check_constant(const NamedArgument& argument, const Operand& constant) const {
  const char* name = argument.name;
  const Index images = model_->is_list() ? model_->count() : extents_[kImages];
  if (const Index values = constant.is_each() ? constant.batch()->count() : images; values != images)
    fail(ErrorCode::size, name, " is opp.each() of ", values, " values, but there are ", images, " images");
  if (model_->is_list()) return;
  const Index count = count_of(constant);
  if (argument.usage == Usage::any && !constant.is_each() && count > 1 && count == extents_[kColumns] &&
      !model_->layout.has(kChannels)) {
    fail(ErrorCode::channels, name, " has ", count, " numbers for 1 channel; numpy.asarray(", name,
         ") makes a row of them");
  }
  check_number_count(name, count, static_cast<int>(extents_[kChannels]));
}

/// An axis that has been expanded with a stride of 0 is given back its extent of 1, so that it needs no copy.
Images Elementwise::read_images(const Array& array, const char* name, const Layout& layout, Form form) {
  Images images(array, layout);
  for (int axis = 0; axis < kImageDimensions && !array.texels.is_opaque(); ++axis) {
    if (images.strides.at(axis) == 0) images.extents.at(axis) = std::min<Index>(images.extents.at(axis), 1);
  }
  return images.has_form(form) ? images : call_.input(array.object, name, layout, form);
}

ImageBatch Elementwise::read_companion(const NamedArgument& argument, const Array& given, const Images& like) {
  Layout layout = layout_beside(like.layout, given, argument);
  const Array& array = call_.across_slices(given, argument.name, layout, like.layout);
  const Extents extents = Images(array, layout).extents;
  for (int axis = 0; axis < kImageDimensions && &like == &*model_ && !like.is_list(); ++axis) {
    if (extents.at(axis) == extents_.at(axis) || extents.at(axis) == 1) continue;
    const Layout whole = argument.usage == Usage::mask ? without_channels(like.layout) : like.layout;
    const Extents shape = whole.arrange(extents_);
    const bool lacks_channels = given.dimensions == whole.dimensions() - 1 &&
                                whole.axis(given.dimensions) == kChannels &&
                                std::equal(shape.begin(), shape.begin() + given.dimensions, given.shape.begin());
    fail(ErrorCode::size, argument.name, " has shape ", shape_text(given.shape, given.dimensions), ", but must have ",
         shape_text(shape, whole.dimensions()), " or broadcast to that",
         lacks_channels ? std::string("; ") + argument.name + "[..., None] serves all channels" : "");
  }
  const bool is_planar = !like.is_interleaved();
  const Images images = read_images(array, argument.name, layout, is_planar ? Form::planar : Form::interleaved);
  ImageBatch batch = images.batch();
  if (!is_planar || batch.stack().channels() == 1) return batch;
  // One column of pixels has both forms.
  const ConstImageView& pixels = batch.stack();
  const ImageView plane(images.array->data, pixels.size(), pixels.step(), pixels.type(), 1, pixels.device());
  return ImageBatch::planar(plane, images.channels(), images.strides[kChannels], batch.count(),
                            images.strides[kImages]);
}

ImageBatch Elementwise::read_list(const NamedArgument& argument) {
  const std::span<const Images> parts = model_->parts();
  std::vector<ImageBatch> batches;
  for (const nb::handle item : nb::tuple(argument.value)) {
    const Images like = parts[std::min(batches.size(), parts.size() - 1)];
    const Array& array = call_.array(item, argument.name);
    note_type(array, argument);
    batches.push_back(read_companion(argument, array, like));
  }
  return ImageBatch::list(batches);
}

ImageBatch Elementwise::output(nb::handle out, Type type, bool has_channels) {
  const auto shape_for = [this, has_channels](const Images& part, std::optional<Size> /*of_out*/) {
    Shape shape{has_channels ? part.layout : without_channels(part.layout),
                model_->is_list() ? part.extents : extents_};
    if (!has_channels) shape.extents[kChannels] = 1;
    return shape;
  };
  return call_.outputs(out, *model_, type, shape_for).batch();
}

}  // namespace opp::python
