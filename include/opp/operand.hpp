#pragma once

/// @file
/// The inputs of pointwise operations. docs/pointwise.md explains them.

#include <complex>
#include <initializer_list>
#include <memory>
#include <optional>

#include "opp/batch.hpp"
#include "opp/scalar.hpp"

namespace opp {

/// An input of a pointwise operation: images, or a constant. Pass any of those where an Operand is taken.
///
/// Images have the number, the width, the height and the channels of dst. Any of those may be 1 instead, and then
/// broadcasts as in NumPy, with no copy. A constant has one number, or one for each channel.
/// @code
/// multiply(photo, 2, picture);              // one number
/// multiply(photo, {1.2, 1, 0.8}, picture);  // one for each channel
/// multiply(photo, values, picture);         // an image, whose one channel serves all three
/// @endcode
class Operand {
 public:
  /// Takes one `image`.
  Operand(const ConstImageView& image) : batch_(image), is_image_(true) {}
  /// Takes a batch of `images`.
  Operand(const ConstImageBatch& images) : batch_(images), is_image_(true) {}

  /// Takes a constant `value`, of one number or one for each channel.
  Operand(const Scalar& value) : scalar_(value) {}
  /// Takes one real number as the `value` of all channels.
  Operand(long double value) : scalar_(value) {}
  /// Takes one complex number as the `value` of all channels.
  Operand(std::complex<double> value) : scalar_(value) {}
  /// Takes `values` with a number for each channel.
  Operand(std::initializer_list<long double> values) : scalar_(values) {}

  /// Takes `values` with a constant for each image.
  Operand(const Each& values) : batch_(values.values()), each_(std::make_shared<const Each>(values)) {}

  /// Takes a constant from memory. `pixel` is an image of one pixel, of any type, with one channel or with dst's; or a
  /// batch with such a pixel for each image. On the CPU it is read at once. On dst's GPU it is read when the work runs,
  /// so earlier work on the stream may compute it.
  /// @code subtract(photo, Operand::constant(photo.crop({0, 0, 1, 1})), picture); @endcode
  static Operand constant(const ConstImageBatch& pixel) {
    Operand operand(pixel);
    operand.is_image_ = false;
    return operand;
  }

  /// Whether it is images, and not a constant.
  bool is_image() const noexcept { return is_image_; }
  /// Whether it was made from an Each.
  bool is_each() const noexcept { return each_ != nullptr; }
  /// The images, or the constants in memory.
  const std::optional<ConstImageBatch>& batch() const noexcept { return batch_; }
  /// The first of those images or constants.
  std::optional<ConstImageView> view() const { return batch_ ? std::optional(batch_->view(0)) : std::nullopt; }
  /// The constant, if it was given as numbers.
  const Scalar& scalar() const noexcept { return scalar_; }

 private:
  std::optional<ConstImageBatch> batch_;
  /// It may own the numbers.
  std::shared_ptr<const Each> each_;
  Scalar scalar_;
  bool is_image_ = false;
};

}  // namespace opp
