#pragma once

// Arrays, and lists of them, as batches of images.

#include <string>
#include <vector>

#include "array.hpp"

namespace opp::python {

/// The axes of a batch of images, in the order that Extents holds them here. A volume is one tall image, whose
/// rows are those of all its slices, so the extent of kSlices is left 0.
enum Axis { kImages, kRows, kColumns, kChannels, kSlices };

/// What a function knows of an array's channels, which tells whether its layout has to be asked for.
struct Channels {
  /// The work treats every element alike, so any reading gives the same result, and there may be any number.
  static constexpr Channels any() { return {.matter = false}; }

  /// The only number that the other arguments allow, or 0.
  Index count = 0;
  bool matter = true;
};

/// Whether both the first and the last axis of an image of this shape could be its channels.
bool fits_two_layouts(const Extents& shape, int dimensions);

/// Throws unless a layout= is one of those that functions take.
void check_layout_name(std::string_view letters);

/// Which of those axes an array has, and in what order, such as "NCHW".
class Layout {
 public:
  explicit Layout(std::string_view letters);

  /// `given` if it suits the array, or else the one that a pipeline declared, or else the one in which an end has at
  /// most 4 channels. Throws if both ends or neither have, unless `channels` leaves no doubt about the result.
  static Layout of(const Array& array, const char* name, std::optional<std::string_view> given, Channels channels);

  /// For axes that follow from other arguments, and not from a layout=.
  [[noreturn]] static void refuse_dimensions(const Array& array, const char* name, std::string_view letters);

  int dimensions() const { return dimensions_; }
  Axis axis(int dimension) const { return axes_[dimension]; }
  bool has(Axis axis) const;
  bool is_volume() const { return has(kSlices); }
  std::string letters() const;
  /// Other axes, with the same slices.
  Layout with(std::string_view letters) const;
  /// An array's shape for these extents.
  Extents arrange(const Extents& extents) const;

  /// Whether the array fits another layout as well, so that a later stage of a pipeline cannot rely on this one.
  bool is_guess = false;
  /// The number of slices, and of rows in each, which arrange() takes in place of a volume's extent of kRows.
  Index depth = 1;
  Index height = 1;

 private:
  std::array<Axis, kMaxDimensions> axes_{};
  int dimensions_;
};

/// The same with no axis of channels.
Layout without_channels(const Layout& layout);

enum class Form { interleaved, planar, either };

/// An array seen as images. Whatever the order of its axes, its memory is interleaved, planar, both or neither.
/// For a list, the members are those of its first array.
struct Images {
  Images(const Array& array, const Layout& layout);

  Size size() const { return {extents[kColumns], extents[kRows]}; }
  Index depth() const { return layout.depth; }
  int channels() const { return static_cast<int>(extents[kChannels]); }
  Type type() const { return array->type; }
  bool is_interleaved() const;
  bool is_planar() const;
  bool has_form(Form form) const {
    return (form != Form::planar && is_interleaved()) || (form != Form::interleaved && is_planar());
  }
  /// Which of the two a result gets.
  Form form() const;

  bool is_list() const { return listed != nullptr; }
  /// The arrays of a list, or else this one.
  std::span<const Images> parts() const { return is_list() ? std::span(*listed) : std::span(this, 1); }
  /// The number of images in all of them.
  Index count() const { return is_list() ? listed_count : extents[kImages]; }
  /// Those of all their pixels.
  Index bytes() const;

  /// All images, as the library takes them. They are interleaved or planar.
  ImageBatch batch() const;
  /// The same as volumes, of which an image is one with a single slice.
  VolumeBatch volumes() const;

  const Array* array;
  /// The argument that this stands for, which is something else if that had to be copied.
  const Array* origin;
  Layout layout;
  Extents extents{1, 1, 1, 1};
  Extents strides{};
  std::shared_ptr<const std::vector<Images>> listed;
  /// Kept, because work on each array of a list asks for it.
  Index listed_count = 0;
};

/// A list of these arrays, whose other members are those of `first`.
Images as_list(const Images& first, std::vector<Images> parts);

}  // namespace opp::python
