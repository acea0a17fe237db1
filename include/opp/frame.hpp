#pragma once

#include <array>
#include <type_traits>

#include "opp/view.hpp"

namespace opp {

enum class PixelFormat {
  gray,
  rgb,
  bgr,
  rgba,
  bgra,
  /// A plane of luma, and a plane of U, V pairs that has half the width and half the height, rounded up.
  nv12,
};

/// The enumerator's name, such as "nv12".
OPP_API const char* name_of(PixelFormat format) noexcept;

/// The planes of a picture, and what their channels mean. Use it as Frame or ConstFrame.
template <class Void>
class BasicFrame {
 public:
  using Plane = BasicImageView<Void>;
  static constexpr int kMaxPlanes = 4;

  constexpr BasicFrame() = default;
  constexpr BasicFrame(PixelFormat format, const Plane& first, const Plane& second = {}, const Plane& third = {},
                       const Plane& fourth = {}) noexcept
      : format_(format), planes_{first, second, third, fourth} {}

  template <class Other>
    requires(std::is_const_v<Void> && !std::is_const_v<Other>)
  constexpr BasicFrame(const BasicFrame<Other>& frame)
      : BasicFrame(frame.format(), frame.plane(0), frame.plane(1), frame.plane(2), frame.plane(3)) {}

  constexpr PixelFormat format() const noexcept { return format_; }
  constexpr const Plane& plane(int index) const { return planes_.at(index); }
  constexpr Size size() const noexcept { return planes_[0].size(); }
  constexpr Device device() const noexcept { return planes_[0].device(); }

 private:
  PixelFormat format_ = PixelFormat::gray;
  std::array<Plane, kMaxPlanes> planes_;
};

using Frame = BasicFrame<void>;
using ConstFrame = BasicFrame<const void>;

}  // namespace opp
