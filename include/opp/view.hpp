#pragma once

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

}  // namespace detail

/// Pixels in anybody's memory, with their channels interleaved. Use it as ImageView or ConstImageView.
/// A view owns nothing, and is checked by the operation that receives it.
template <class Void>
class OPP_API BasicImageView {
  template <class T>
  using Pointer = std::conditional_t<std::is_const_v<Void>, const T*, T*>;

 public:
  constexpr BasicImageView() = default;

  /// `data` is the top left pixel, and `step` the signed distance in bytes from one row to the next.
  constexpr BasicImageView(Void* data, Size size, std::int64_t step, Type type, int channels,
                           Device device = {}) noexcept
      : data_(data), size_(size), step_(step), type_(type), channels_(channels), device_(device) {}

  template <class Other>
    requires(std::is_const_v<Void> && !std::is_const_v<Other>)
  constexpr BasicImageView(const BasicImageView<Other>& view) noexcept
      : BasicImageView(view.data(), view.size(), view.step(), view.type(), view.channels(), view.device()) {
    place_ = view.texel_place();
  }

  constexpr Void* data() const noexcept { return data_; }
  constexpr Size size() const noexcept { return size_; }
  constexpr std::int64_t width() const noexcept { return size_.width; }
  constexpr std::int64_t height() const noexcept { return size_.height; }
  constexpr std::int64_t step() const noexcept { return step_; }
  constexpr Type type() const noexcept { return type_; }
  constexpr int channels() const noexcept { return channels_; }
  constexpr Device device() const noexcept { return device_; }

  constexpr bool empty() const noexcept { return size_.width == 0 || size_.height == 0; }
  constexpr std::int64_t pixel_bytes() const noexcept { return std::int64_t{size_of(type_)} * channels_; }
  constexpr std::int64_t row_bytes() const noexcept { return pixel_bytes() * size_.width; }

  /// Whether the pixels are in a CUDA array, and so have no address: data() is null, and step() only has a sign.
  constexpr bool is_opaque() const noexcept { return data_ == nullptr && place_.store != nullptr; }

  /// The first element of row `y`.
  template <class T = std::byte>
  Pointer<T> row(std::int64_t y) const noexcept {
    return reinterpret_cast<Pointer<T>>(static_cast<Pointer<std::byte>>(data_) + y * step_);
  }

  /// A region of this view. Throws unless it lies inside.
  BasicImageView crop(Rect region) const;

  /// The same pixels, bottom row first.
  BasicImageView upside_down() const noexcept {
    if (empty()) return *this;
    BasicImageView turned = moved_to(0, size_.height - 1);
    turned.step_ = -step_;
    return turned;
  }

  /// The same memory, for work on another device that can reach it, as all can reach pinned and managed memory.
  constexpr BasicImageView on(Device device) const noexcept {
    return is_opaque() || device == device_ ? *this : BasicImageView(data_, size_, step_, type_, channels_, device);
  }

  // For the library's own use.
  constexpr const detail::TexelPlace& texel_place() const noexcept { return place_; }
  constexpr BasicImageView with_texel_place(const detail::TexelPlace& place) const noexcept {
    BasicImageView view = *this;
    view.place_ = place;
    return view;
  }

 private:
  BasicImageView moved_to(std::int64_t x, std::int64_t y) const noexcept {
    BasicImageView view = *this;
    if (!is_opaque()) view.data_ = row(y) + x * pixel_bytes();
    if (place_.store != nullptr) {
      view.place_.left += static_cast<int>(x);
      view.place_.top += static_cast<int>(step_ < 0 ? -y : y);
    }
    return view;
  }

  Void* data_ = nullptr;
  Size size_;
  std::int64_t step_ = 0;
  Type type_ = Type::u8;
  int channels_ = 1;
  Device device_;
  detail::TexelPlace place_;
};

using ImageView = BasicImageView<void>;
using ConstImageView = BasicImageView<const void>;

/// Consecutive elements in anybody's memory. It is an image of one row and one channel, so every operation takes it.
template <class Void>
class BasicSignalView : public BasicImageView<Void> {
 public:
  constexpr BasicSignalView() = default;
  constexpr BasicSignalView(Void* data, std::int64_t length, Type type, Device device = {}) noexcept
      // The product is unsigned so that an absurd length reaches the operation's check without overflowing.
      : BasicImageView<Void>(data, {length, 1},
                             static_cast<std::int64_t>(static_cast<std::uint64_t>(length) * size_of(type)), type, 1,
                             device) {}

  template <class Other>
    requires(std::is_const_v<Void> && !std::is_const_v<Other>)
  constexpr BasicSignalView(const BasicSignalView<Other>& view) noexcept : BasicImageView<Void>(view) {}

  constexpr std::int64_t length() const noexcept { return this->width(); }

  /// `count` elements from `first` on. Throws unless they lie inside.
  BasicSignalView slice(std::int64_t first, std::int64_t count) const {
    return {this->crop({first, 0, count, 1}).data(), count, this->type(), this->device()};
  }
};

using SignalView = BasicSignalView<void>;
using ConstSignalView = BasicSignalView<const void>;

/// Whether two views of one size have each pixel in the same place, as for an operation in place.
OPP_API bool coincide(const ConstImageView& a, const ConstImageView& b);

/// Whether two views have a byte in common. The padding between rows does not count.
OPP_API bool overlap(const ConstImageView& a, const ConstImageView& b);

}  // namespace opp
