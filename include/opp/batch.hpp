#pragma once

/// @file
/// Any number of images as one argument, and arguments with a value for each image. docs/batches.md explains them.

#include <cstdint>
#include <memory>
#include <vector>

#include "opp/view.hpp"

namespace opp {

/// Images that an operation reads. They are evenly spaced in memory, as in a tensor, or listed, and may then differ in
/// size. A view converts to a batch of one. Like a view, a batch owns no pixels.
///
/// Image i of a source goes with image i of the destination, and a source of one image serves them all. Each result is
/// that of the image alone.
class OPP_API ConstImageBatch {
 public:
  ConstImageBatch() = default;

  /// Makes a batch of one `view`.
  template <class View>
    requires requires(const View& view, void take(const ConstImageView&)) { take(view); }
  ConstImageBatch(const View& view) noexcept : first_(static_cast<const ConstImageView&>(view)) {}

  /// Makes a batch of one image at `data`. Its `size` in pixels, `step` in bytes, `type`, `channels` and `device` are
  /// those of a view.
  ConstImageBatch(const void* data, Size size, std::int64_t step, Type type, int channels, Device device = {}) noexcept
      : first_(data, size, step, type, channels, device) {}

  /// Describes `count` images like `first`, each `step` bytes after the one before. That is an NHWC tensor, or a slice
  /// of one.
  /// @code const auto strips = ConstImageBatch::spaced(photo.crop({0, 0, 640, 120}), 4, 120 * photo.step()); @endcode
  static ConstImageBatch spaced(const ConstImageView& first, std::int64_t count, std::int64_t step);

  /// Describes `count` images, `step` bytes apart, that each have `channels` planes like `first`, `plane_step` bytes
  /// apart. That is an NCHW tensor, or a slice of one.
  /// @code const auto chw = ConstImageBatch::planar(gray.crop({0, 0, 640, 160}), 3, 160 * gray.step()); @endcode
  static ConstImageBatch planar(const ConstImageView& first, int channels, std::int64_t plane_step,
                                std::int64_t count = 1, std::int64_t step = 0);

  /// Gathers `images`, a range of views or of batches, in their order.
  /// @code
  /// const auto both = ConstImageBatch::list(std::array{photo.view(), thumbnail.view()});
  /// assert(both.count() == 2 && both[1].view(0).width() == 160);
  /// @endcode
  template <class Range>
  static ConstImageBatch list(const Range& images) {
    std::vector<ConstImageView> views;
    for (const auto& image : images) ConstImageBatch(image).append_to(views);
    return ConstImageBatch(static_cast<std::vector<ConstImageView>&&>(views));
  }

  /// The number of images.
  std::int64_t count() const noexcept { return count_ >= 0 ? count_ : first_.spacing().images; }

  /// Gives the image with this `index`, as a batch. Throws if there is none.
  ConstImageBatch operator[](std::int64_t index) const;

  /// Gives the image with this `index`, or one `plane` of it if it is planar. Throws if there is none.
  ConstImageView view(std::int64_t index, int plane = 0) const;

  // For the library's own use.
  /// @cond
  bool is_list() const noexcept { return count_ >= 0; }
  /// All images if they are evenly spaced, and otherwise the first.
  const ConstImageView& stack() const noexcept { return first_; }
  /// One image with its planes. A batch of one has it at every index.
  ConstImageView image(std::int64_t index) const noexcept;
  /// @endcond

 protected:
  explicit ConstImageBatch(std::vector<ConstImageView>&& views);
  void append_to(std::vector<ConstImageView>& views) const;

 private:
  ConstImageView first_;
  std::shared_ptr<const std::vector<ConstImageView>> listed_;
  /// That of a list, or else -1.
  std::int64_t count_ = -1;
};

namespace detail {

/// For pixels that are known to be writable.
inline ImageView writable(const ConstImageView& view) noexcept {
  return ImageView(const_cast<void*>(view.data()), view.size(), view.step(), view.type(), view.channels(),
                   view.device())
      .with_texel_place(view.texel_place())
      .with_spacing(view.spacing());
}

}  // namespace detail

/// Images that an operation may write. No two of them overlap. It is made as a ConstImageBatch is, from writable views.
/// @code
/// const auto both = ImageBatch::list(std::array{picture.view(), thumbnail.view()});
/// resize(photo, both);  // one source, two sizes
/// @endcode
class OPP_API ImageBatch : public ConstImageBatch {
 public:
  ImageBatch() = default;

  /// Makes a batch of one `view`.
  template <class View>
    requires requires(const View& view, void take(const ImageView&)) { take(view); }
  ImageBatch(const View& view) noexcept : ConstImageBatch(static_cast<const ImageView&>(view)) {}

  /// Makes a batch of one image at `data`. Its `size` in pixels, `step` in bytes, `type`, `channels` and `device` are
  /// those of a view.
  ImageBatch(void* data, Size size, std::int64_t step, Type type, int channels, Device device = {}) noexcept
      : ConstImageBatch(data, size, step, type, channels, device) {}

  /// Describes `count` images like `first`, each `step` bytes after the one before.
  static ImageBatch spaced(const ImageView& first, std::int64_t count, std::int64_t step) {
    return {ConstImageBatch::spaced(first, count, step), Writable()};
  }

  /// Describes `count` images, `step` bytes apart, that each have `channels` planes like `first`, `plane_step` bytes
  /// apart.
  static ImageBatch planar(const ImageView& first, int channels, std::int64_t plane_step, std::int64_t count = 1,
                           std::int64_t step = 0) {
    return {ConstImageBatch::planar(first, channels, plane_step, count, step), Writable()};
  }

  /// Gathers `images`, a range of writable views or batches, in their order.
  template <class Range>
  static ImageBatch list(const Range& images) {
    static_assert(requires(void take(const ImageBatch&)) { take(*images.begin()); }, "the images must be writable");
    return {ConstImageBatch::list(images), Writable()};
  }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the same images, as writable ones.
  /// Gives the image with this `index`, as a batch. Throws if there is none.
  ImageBatch operator[](std::int64_t index) const { return {ConstImageBatch::operator[](index), Writable()}; }
  /// Gives the image with this `index`, or one `plane` of it if it is planar. Throws if there is none.
  ImageView view(std::int64_t index, int plane = 0) const {
    return detail::writable(ConstImageBatch::view(index, plane));
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  struct Writable {};

  ImageBatch(const ConstImageBatch& batch, Writable /*tag*/) : ConstImageBatch(batch) {}
};

/// An argument with one value for each image of a batch. A value is a few numbers of any real type, such as a matrix or
/// a constant for each channel. Values on the CPU are read during the call. Those on the batch's GPU are read when the
/// work runs, so earlier work on the stream may compute them.
/// @code
/// const auto both = ImageBatch::list(std::array{gray.view(), mask.view()});
/// add(both, Each({10, 20}), both);  // 10 to the first image, and 20 to the second
/// @endcode
class OPP_API Each {
 public:
  /// Takes value i from row i of the image `rows`.
  explicit Each(const ConstImageView& rows);

  /// Keeps `numbers`, of which each value has `per_value` in turn.
  explicit Each(std::vector<double> numbers, int per_value = 1);

  /// The values as a batch, in which image i has value i in one row.
  const ConstImageBatch& values() const noexcept { return values_; }

 private:
  std::shared_ptr<const std::vector<double>> kept_;
  ConstImageBatch values_;
};

}  // namespace opp
