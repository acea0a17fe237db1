#include "images.hpp"

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "recorded.hpp"

namespace opp::python {
namespace {

constexpr std::string_view kAxisLetters = "NHWCD";
constexpr std::string_view kLayouts[] = {"W",   "HW",   "HWC",  "CHW",  "NHW",   "NHWC", "NCHW",
                                         "DHW", "DHWC", "CDHW", "NDHW", "NDHWC", "NCDHW"};
constexpr Index kMostChannels = 4;

bool is_empty(const Extents& extents) {
  return extents[0] == 0 || extents[1] == 0 || extents[2] == 0 || extents[3] == 0;
}

/// Whether pixels of this many bytes follow one another in rows that do not overlap, and are evenly spaced through
/// all slices.
bool has_rows(const Images& images, Index pixel_bytes) {
  const auto [width, height] = images.size();
  const bool is_one_image =
      images.depth() == 1 || images.strides[kSlices] == images.layout.height * images.strides[kRows];
  return is_one_image && images.array->native && (width == 1 || images.strides[kColumns] == pixel_bytes) &&
         (height == 1 || std::abs(images.strides[kRows]) >= width * pixel_bytes);
}

/// The first image, or its first plane.
ImageView view_of(const Images& images, int channels) {
  const Array& array = *images.array;
  if (array.texels.is_opaque()) return array.texels.slice(0);
  const Index row_bytes = images.extents[kColumns] * channels * size_of(array.type);
  return {array.data, images.size(), images.extents[kRows] == 1 ? row_bytes : images.strides[kRows],
          array.type, channels,      array.device};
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

void check_layout_name(std::string_view letters) {
  if (std::ranges::find(kLayouts, letters) != std::end(kLayouts)) return;
  fail(ErrorCode::option, "layout is '", letters,
       "', but must be one of 'W', 'HW', 'HWC', 'CHW', 'NHW', 'NHWC' and 'NCHW', or for volumes of "
       "'DHW', 'DHWC', 'CDHW', 'NDHW', 'NDHWC' and 'NCDHW'");
}

Layout::Layout(std::string_view letters) : dimensions_(static_cast<int>(letters.size())) {
  for (int i = 0; i < dimensions_; ++i)
    axes_[i] = static_cast<Axis>(std::ranges::find(kAxisLetters, letters[i]) - kAxisLetters.begin());
}

void Layout::refuse_dimensions(const Array& array, const char* name, std::string_view letters) {
  fail(ErrorCode::size, name, " has shape ", shape_text(array.shape, array.dimensions), ", but must have ",
       letters.size(), letters.size() == 1 ? " dimension, " : " dimensions, ", letters);
}

Layout Layout::of(const Array& array, const char* name, std::optional<std::string_view> given, Channels channels) {
  const int dimensions = array.dimensions;
  if (given && array.texels.is_opaque()) {
    const bool has_depth = array.texels.shape().depth > 0;
    if (has_depth && (*given == "DHWC" || (*given == "DHW" && array.texels.channels() == 1))) return Layout(*given);
    fail(ErrorCode::option, name, " is a CUDA array, whose layout is fixed; leave layout= away",
         has_depth ? ", or say 'DHWC' for a volume" : "");
  }
  if (given) {
    check_layout_name(*given);
    if (std::ssize(*given) != dimensions) {
      fail(ErrorCode::size, name, " has shape ", shape_text(array.shape, dimensions), ", but layout '", *given,
           "' has ", given->size(), " dimensions");
    }
    return Layout(*given);
  }
  if (dimensions <= 2) return Layout(dimensions == 1 ? "W" : "HW");
  if (dimensions > kImageDimensions) {
    if (!channels.matter) return Layout(array.shape[dimensions - 1] <= kMostChannels ? "NDHWC" : "NCDHW");
    fail(ErrorCode::size, name, " has 5 dimensions, but images have at most 4; where a function takes volumes, say ",
         "layout='NDHWC' or layout='NCDHW'");
  }
  const Recorded* recorded = array.is_recorded ? &nb::cast<const Recorded&>(array.object) : nullptr;
  if (recorded != nullptr && (!recorded->is_guess || !channels.matter)) return recorded->layout();
  const auto with_channels = [&](bool first) {
    return std::string_view(first ? "NCHW" : "NHWC").substr(kImageDimensions - dimensions);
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
         ", in which no axis looks like 1 to 4 channels; say what the axes are, with layout=",
         dimensions == 3 ? "'HWC', 'CHW' or 'NHW', or 'DHW' for a volume"
                         : "'NHWC' or 'NCHW', or 'DHWC', 'CDHW' or 'NDHW' for volumes");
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

Layout Layout::with(std::string_view letters) const {
  Layout other(letters);
  other.depth = depth;
  other.height = height;
  return other;
}

Extents Layout::arrange(const Extents& extents) const {
  Extents sliced = extents;
  if (is_volume()) {
    sliced[kSlices] = depth;
    sliced[kRows] = height;
  }
  Extents shape{};
  for (int i = 0; i < dimensions_; ++i) shape[i] = sliced[axes_[i]];
  return shape;
}

Layout without_channels(const Layout& layout) {
  if (layout.is_volume()) return layout.with(layout.has(kImages) ? "NDHW" : "DHW");
  return Layout(layout.has(kImages) ? "NHW" : layout.has(kRows) ? "HW" : "W");
}

Images::Images(const Array& array, const Layout& layout) : array(&array), origin(&array), layout(layout) {
  for (int i = 0; i < layout.dimensions(); ++i) {
    extents[layout.axis(i)] = array.shape[i];
    strides[layout.axis(i)] = array.strides[i];
  }
  this->layout.depth = layout.is_volume() ? std::exchange(extents[kSlices], 0) : 1;
  this->layout.height = extents[kRows];
  if (layout.is_volume() && extents[kRows] == 1) strides[kRows] = strides[kSlices];
  extents[kRows] *= depth();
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

Images as_list(const Images& first, std::vector<Images> parts) {
  Images images = first;
  images.listed_count = 0;
  for (const Images& part : parts) images.listed_count += part.extents[kImages];
  images.listed = std::make_shared<const std::vector<Images>>(std::move(parts));
  return images;
}

Index Images::bytes() const {
  Index elements = 0;
  for (const Images& part : parts())
    elements += part.extents[kImages] * part.size().width * part.size().height * part.channels();
  return elements * size_of(type());
}

ImageBatch Images::batch() const {
  if (is_list()) {
    return ImageBatch::list(std::views::transform(*listed, &Images::batch));
  }
  if (array->texels.is_opaque() && layout.is_volume())
    fail(ErrorCode::device, "a volume in a CUDA array can only be the source of resize, warp and remap");
  if (array->texels.is_opaque() && extents[kImages] > 1) {
    std::vector<ImageView> slices(extents[kImages]);
    for (Index i = 0; ImageView & slice : slices) slice = array->texels.slice(i++);
    return ImageBatch::list(slices);
  }
  if (is_interleaved()) {
    const ImageView first = view_of(*this, channels());
    return extents[kImages] == 1 ? first : ImageBatch::spaced(first, extents[kImages], strides[kImages]);
  }
  return ImageBatch::planar(view_of(*this, 1), channels(), strides[kChannels], extents[kImages], strides[kImages]);
}

VolumeBatch Images::volumes() const {
  return is_list() ? VolumeBatch::list(std::views::transform(*listed, &Images::volumes))
                   : VolumeBatch(batch(), depth());
}

}  // namespace opp::python
