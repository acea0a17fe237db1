#pragma once

/// @file
/// Images and signals in memory that someone else owns. docs/memory.md has the rules for steps and alignment.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "opp/device.hpp"
#include "opp/export.hpp"
#include "opp/types.hpp"

namespace opp {

namespace detail {

struct TexelStore;

/// Where in an array or a texture a view starts. Not for use outside the library.
struct TexelPlace {
  const TexelStore* store = nullptr;
  int left = 0;
  int top = 0;
  int slice = 0;
};

/// How a view repeats, when it stands for the evenly spaced images and planes of a batch. The steps are in bytes.
struct Spacing {
  friend constexpr bool operator==(const Spacing&, const Spacing&) = default;

  std::int64_t images = 1;
  std::int64_t image_step = 0;
  std::int64_t planes = 1;
  std::int64_t plane_step = 0;
};

class ViewFields {
 protected:
  const void* data_ = nullptr;
  Size size_;
  std::int64_t step_ = 0;
  Type type_ = Type::u8;
  int channels_ = 1;
  Device device_;
  TexelPlace place_;
  Spacing spacing_;
};

/// A temporary that owns its pixels, and takes them with it at the end of the statement.
template <class T>
concept ExpiringOwner = T::kOwnsPixels;

}  // namespace detail

/// Pixels in anybody's memory, with their channels interleaved. Use it as ImageView or ConstImageView. A view owns
/// nothing, and is checked by the operation that receives it.
/// @code
/// std::uint8_t pixels[2][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
/// const ImageView image(pixels, {4, 2}, sizeof(pixels[0]), Type::u8, 1);
/// assert(image.crop({1, 0, 2, 2}).upside_down().row<std::uint8_t>(0)[0] == 6);
/// @endcode
template <class Void>
class OPP_API BasicImageView
    : public std::conditional_t<std::is_const_v<Void>, detail::ViewFields, BasicImageView<const void>> {
  template <class T>
  using Pointer = std::conditional_t<std::is_const_v<Void>, const T*, T*>;

 public:
  constexpr BasicImageView() = default;

  /// Describes an image.
  /// @param data The address of the top left pixel.
  /// @param size The size in pixels.
  /// @param step The signed distance from one row to the next, in bytes.
  /// @param type The type of each channel.
  /// @param channels The number of channels.
  /// @param device Where operations on it run, which must be able to reach the memory. The default is the CPU.
  constexpr BasicImageView(Void* data, Size size, std::int64_t step, Type type, int channels,
                           Device device = {}) noexcept {
    this->data_ = data;
    this->size_ = size;
    this->step_ = step;
    this->type_ = type;
    this->channels_ = channels;
    this->device_ = device;
  }

  /// A view of a temporary Image would dangle. Give the image a name first.
  template <detail::ExpiringOwner Owner>
  BasicImageView(Owner&&) = delete;
  template <detail::ExpiringOwner Owner>
  BasicImageView& operator=(Owner&&) = delete;

  /// The address of the top left pixel.
  constexpr Void* data() const noexcept { return const_cast<Void*>(this->data_); }
  /// The size in pixels.
  constexpr Size size() const noexcept { return this->size_; }
  /// The width in pixels.
  constexpr std::int64_t width() const noexcept { return this->size_.width; }
  /// The height in pixels.
  constexpr std::int64_t height() const noexcept { return this->size_.height; }
  /// The signed distance from one row to the next, in bytes.
  constexpr std::int64_t step() const noexcept { return this->step_; }
  /// The type of each channel.
  constexpr Type type() const noexcept { return this->type_; }
  /// The number of channels.
  constexpr int channels() const noexcept { return this->channels_; }
  /// Where operations on it run.
  constexpr Device device() const noexcept { return this->device_; }

  /// Whether it has no pixel.
  constexpr bool empty() const noexcept { return this->size_.width == 0 || this->size_.height == 0; }
  /// The number of bytes in one pixel.
  constexpr std::int64_t pixel_bytes() const noexcept { return std::int64_t{size_of(this->type_)} * this->channels_; }
  /// The number of bytes in one row, without its padding.
  constexpr std::int64_t row_bytes() const noexcept { return pixel_bytes() * this->size_.width; }

  /// Whether the pixels are in a CUDA array, and so have no address: data() is null, and step() only has a sign.
  constexpr bool is_opaque() const noexcept { return this->data_ == nullptr && this->place_.store != nullptr; }

  /// The address of the first element of the row with the index `y`.
  template <class T = std::byte>
  Pointer<T> row(std::int64_t y) const noexcept {
    return reinterpret_cast<Pointer<T>>(static_cast<Pointer<std::byte>>(data()) + y * this->step_);
  }

  /// Makes a view of a `region`, in pixels, and copies nothing. Throws unless it lies inside.
  BasicImageView crop(Rect region) const;

  /// Makes a view of the same pixels, bottom row first.
  BasicImageView upside_down() const noexcept {
    if (empty()) return *this;
    BasicImageView turned = moved_to(0, this->size_.height - 1);
    turned.step_ = -this->step_;
    return turned;
  }

  /// Makes a view of the same memory for work on another `device` that can reach it, as all can reach pinned and
  /// managed memory.
  /// @code
  /// const Image shared(size, Type::u8, 3, device, {.memory = device.is_cuda() ? Memory::pinned : Memory::host});
  /// fill(0, shared.on(Device::cpu()));
  /// @endcode
  constexpr BasicImageView on(Device device) const noexcept {
    if (is_opaque() || device == this->device_) return *this;
    return BasicImageView(data(), size(), step(), type(), channels(), device).with_spacing(spacing());
  }

  // For the library's own use.
  /// @cond
  constexpr const detail::TexelPlace& texel_place() const noexcept { return this->place_; }
  constexpr BasicImageView with_texel_place(const detail::TexelPlace& place) const noexcept {
    BasicImageView view = *this;
    view.place_ = place;
    return view;
  }
  constexpr const detail::Spacing& spacing() const noexcept { return this->spacing_; }
  constexpr BasicImageView with_spacing(const detail::Spacing& spacing) const noexcept {
    BasicImageView view = *this;
    view.spacing_ = spacing;
    return view;
  }
  /// One item of a view that repeats.
  BasicImageView item(std::int64_t image, std::int64_t plane) const noexcept {
    BasicImageView view = with_spacing({});
    view.data_ = row(0) + image * spacing().image_step + plane * spacing().plane_step;
    return view;
  }
  /// @endcond

 private:
  BasicImageView moved_to(std::int64_t x, std::int64_t y) const noexcept {
    BasicImageView view = *this;
    if (!is_opaque()) view.data_ = row(y) + x * pixel_bytes();
    if (this->place_.store != nullptr) {
      view.place_.left += static_cast<int>(x);
      view.place_.top += static_cast<int>(this->step_ < 0 ? -y : y);
    }
    return view;
  }
};

/// A view whose pixels may be written.
using ImageView = BasicImageView<void>;

/// A view whose pixels are only read.
using ConstImageView = BasicImageView<const void>;

/// Consecutive elements in anybody's memory. Use it as SignalView or ConstSignalView. It is an image of one row and one
/// channel, so every operation takes it.
/// @code
/// float samples[] = {1, 2, 3, 4};
/// const SignalView signal(samples, 4, Type::f32);
/// fill(0, signal.slice(2, 2));
/// @endcode
template <class Void>
class BasicSignalView : public BasicImageView<Void> {
 public:
  constexpr BasicSignalView() = default;
  /// Describes `length` elements of one `type` at `data`, for work on `device`.
  constexpr BasicSignalView(Void* data, std::int64_t length, Type type, Device device = {}) noexcept
      // The product is unsigned so that an absurd length reaches the operation's check without overflowing.
      : BasicImageView<Void>(data, {length, 1},
                             static_cast<std::int64_t>(static_cast<std::uint64_t>(length) * size_of(type)), type, 1,
                             device) {}

  /// Lets a writable `view` be read.
  template <class Other>
    requires(std::is_const_v<Void> && !std::is_const_v<Other>)
  constexpr BasicSignalView(const BasicSignalView<Other>& view) noexcept : BasicImageView<Void>(view) {}

  template <detail::ExpiringOwner Owner>
    requires(!std::is_const_v<Void>)
  BasicSignalView(Owner&&) = delete;

  /// Takes the one `row` of an image of one channel.
  explicit constexpr BasicSignalView(const BasicImageView<Void>& row) noexcept : BasicImageView<Void>(row) {}

  /// The number of elements.
  constexpr std::int64_t length() const noexcept { return this->width(); }

  /// Makes a view of `count` elements, from the index `first` on. Throws unless they lie inside.
  BasicSignalView slice(std::int64_t first, std::int64_t count) const {
    const BasicSignalView part(this->crop({first, 0, count, 1}).data(), count, this->type(), this->device());
    return BasicSignalView(part.with_spacing(this->spacing()));
  }
};

/// A signal whose elements may be written.
using SignalView = BasicSignalView<void>;

/// A signal whose elements are only read.
using ConstSignalView = BasicSignalView<const void>;

/// Tells whether two views of one size have each pixel in the same place, as for an operation in place.
/// @param a One view.
/// @param b The other view.
///
/// @code assert(coincide(photo, photo.crop({0, 0, 640, 480}))); @endcode
OPP_API bool coincide(const ConstImageView& a, const ConstImageView& b);

/// Tells whether two views have a byte in common. The padding between rows does not count.
/// @param a One view.
/// @param b The other view.
///
/// @code assert(!overlap(photo.crop({0, 0, 320, 480}), photo.crop({320, 0, 320, 480}))); @endcode
OPP_API bool overlap(const ConstImageView& a, const ConstImageView& b);

}  // namespace opp
