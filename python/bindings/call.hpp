#pragma once

// What every Python function shares: arrays as batches of views, the result, the stream and the GIL.

#include <forward_list>
#include <optional>
#include <string>
#include <vector>

#include "array.hpp"

namespace opp::python {

/// The axes of a batch of images, in the order that Extents holds them here.
enum Axis { kImages, kRows, kColumns, kChannels };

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

/// Which of those axes an array has, and in what order, such as "NCHW".
class Layout {
 public:
  explicit Layout(std::string_view letters);

  /// `given` if it suits the array, or else the one that a pipeline declared, or else the one in which an end has at
  /// most 4 channels. Throws if both ends or neither have, unless `channels` leaves no doubt about the result.
  static Layout of(const Array& array, const char* name, std::optional<std::string_view> given, Channels channels);

  int dimensions() const { return dimensions_; }
  Axis axis(int dimension) const { return axes_[dimension]; }
  bool has(Axis axis) const;
  std::string letters() const;
  /// An array's shape for these extents.
  Extents arrange(const Extents& extents) const;

  /// Whether the array fits another layout as well, so that a later stage of a pipeline cannot rely on this one.
  bool is_guess = false;

 private:
  std::array<Axis, kMaxDimensions> axes_{};
  int dimensions_;
};

nb::tuple tuple_of(const Extents& extents, int dimensions);

enum class Form { interleaved, planar, either };

/// An array seen as images. Whatever the order of its axes, its memory is interleaved, planar, both or neither.
struct Images {
  Images(const Array& array, const Layout& layout);

  Size size() const { return {extents[kColumns], extents[kRows]}; }
  int channels() const { return static_cast<int>(extents[kChannels]); }
  bool is_interleaved() const;
  bool is_planar() const;
  /// Which of the two a result gets.
  Form form() const;

  /// Whether the batch has no gap between its images, so that stack() can make one tall image of it.
  bool can_stack() const;
  void stack();

  /// An interleaved image.
  ImageView image(Index index) const;
  /// One channel of a planar image.
  ImageView plane(Index index, int channel) const;

  const Array* array;
  /// The argument that this stands for, which is something else if that had to be copied.
  const Array* origin;
  Layout layout;
  Extents extents{1, 1, 1, 1};
  Extents strides{};
};

class Call {
 public:
  /// An argument, copied only if its memory has no form that `form` allows.
  Images input(nb::handle object, const char* name, std::optional<std::string_view> layout, Form form = Form::either,
               Channels channels = {});

  Images input(nb::handle object, const char* name, const Layout& layout, Form form);

  /// The same for an argument that may be a mask, and so may be bool.
  Images mask_input(nb::handle object, const char* name, std::optional<std::string_view> layout);

  /// `out`, or a new array of the kind of `like` if that is None. Its memory has the form asked for, interleaved or
  /// planar: if out's does not, this is a temporary, which finish() copies to it.
  Images output(nb::handle out, const Images& like, const Layout& layout, const Extents& extents, Type type, Form form);

  /// The same with the layout and the form of `like`.
  Images output_like(nb::handle out, const Images& like, Size size, Type type);

  /// The same with no axis of channels.
  Images gray_output(nb::handle out, const Images& like, Size size, Type type);

  /// Throws unless `out` can take a result of this type that is made from `like`. Its shape is not looked at.
  void check_out(const Array& out, const Images& like, Type type) const;

  /// Gives the last output the values that `out` has, for work that leaves some of them as they are.
  void keep_old_values();

  /// Makes finish() return all outputs as a list, and not only the last.
  void return_list() { returns_list_ = true; }

  /// An argument as it is. Asking again for the same object costs nothing.
  const Array& array(nb::handle object, const char* name);

  /// An argument, or a copy of it if its elements do not simply follow one another.
  nb::object dense(nb::handle object, const char* name);

  /// Runs `work` without the GIL, and returns the result.
  template <class Work>
  nb::object finish(Work&& work) {
    {
      const nb::gil_scoped_release release;
      work();
      if (wait_on_) synchronize(*wait_on_, stream());
    }
    return deliver();
  }

  /// Calls operation(src, dst, channel) for each pair of images, with -1 as the channel, or else for each pair of
  /// planes.
  template <class Operation>
  nb::object for_each(const Images& src, const Images& dst, Operation&& operation) {
    return finish([&] {
      const bool interleaved = src.is_interleaved() && dst.is_interleaved();
      for (Index i = 0; i < src.extents[kImages]; ++i) {
        if (interleaved) operation(src.image(i), dst.image(i), -1);
        for (int c = 0; !interleaved && c < src.channels(); ++c) operation(src.plane(i, c), dst.plane(i, c), c);
      }
    });
  }

  Stream stream() const { return stream_.value_or(Stream()); }
  /// Lets `out` be on another device than the source.
  void cross_to(Device to, Device from) {
    crosses_ = true;
    wait_on_ = to.is_cuda() ? to : from;
  }

 private:
  Images allocate(const Array& like, const Layout& layout, const Extents& extents, Type type, Form form);
  void refuse_shifted_overlap(const Array& out) const;
  /// What the work writes, and the caller's `out` if that is something else.
  struct Output {
    nb::object deliver() const;

    const Array* written = nullptr;
    nb::handle out;
    /// Whether `written` is the caller's own array.
    bool is_callers = false;
    /// The arguments of opp._frameworks.adopt, if the result is in OPP's own memory.
    nb::object adoption;
  };

  nb::object deliver() const;

  std::forward_list<Array> arrays_;
  std::optional<Stream> stream_;
  std::optional<Device> wait_on_;
  bool crosses_ = false;
  bool returns_list_ = false;
  bool takes_bool_ = false;
  Output output_;
  std::vector<Output> earlier_outputs_;
};

/// Copies between batches of one shape, each interleaved or planar.
void copy_images(const Images& from, const Images& to, Stream stream);

/// Makes one tall image of each batch if both have no gap between images, so that a pointwise operation is one call.
void stack_images(Images& a, Images& b);

}  // namespace opp::python
