#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>

#include "opp/scalar.hpp"
#include "opp/view.hpp"

namespace opp {

/// An input of a pointwise operation: an image with the size and the channels of dst, or a constant.
class Operand {
 public:
  template <class Void>
  Operand(const BasicImageView<Void>& image) : view_(image), is_image_(true) {}

  Operand(const Scalar& value) : scalar_(value) {}
  Operand(double value) : scalar_(value) {}
  Operand(std::complex<double> value) : scalar_(value) {}
  Operand(std::initializer_list<double> values) : scalar_(values) {}
  /// Every bit of a 64-bit integer counts.
  template <std::integral Integer>
  Operand(Integer value) : scalar_(static_cast<double>(value)), whole_(static_cast<std::uint64_t>(value)) {}

  /// A constant in memory: an image of one pixel, with one channel or with dst's. On the CPU it is read at once. On
  /// dst's GPU it is read when the work runs, so earlier work on the stream may compute it.
  static Operand constant(const ConstImageView& pixel) {
    Operand operand(pixel);
    operand.is_image_ = false;
    return operand;
  }

  bool is_image() const noexcept { return is_image_; }
  /// The image, or the constant in memory.
  const std::optional<ConstImageView>& view() const noexcept { return view_; }
  const Scalar& scalar() const noexcept { return scalar_; }
  /// The bits of an integer that was given as one.
  std::optional<std::uint64_t> whole() const noexcept { return whole_; }

 private:
  std::optional<ConstImageView> view_;
  Scalar scalar_;
  std::optional<std::uint64_t> whole_;
  bool is_image_ = false;
};

}  // namespace opp
