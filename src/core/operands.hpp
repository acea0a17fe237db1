#pragma once

// From the operands that a caller gives to the inputs of a kernel.

#include "core/check.hpp"
#include "core/precise.hpp"
#include "core/recorder.hpp"
#include "opp/operand.hpp"

namespace opp {

/// Holds every value of every element type.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

/// The same number in a form that a GPU can compute with.
inline Precise to_precise(Exact value) {
  const auto nearest = static_cast<double>(value);
  return {nearest, std::isfinite(nearest) ? static_cast<double>(value - nearest) : 0};
}

/// A constant that the host knows, for 1 to 4 channels.
struct Constant {
  Constant() = default;
  explicit Constant(const Scalar& scalar);

  std::complex<Exact> operator[](int channel) const { return values[smaller(channel, count - 1)]; }
  Scalar scalar() const { return Scalar(std::span<const std::complex<Exact>>(values, count)); }
  bool is_complex() const;
  /// Whether the integer `type` holds each value.
  bool is_exactly(Type type) const;

  /// Rounds to `type`, and saturates. `channels` are those of the image that it goes with.
  Input input(Type type, int channels) const;

  std::complex<Exact> values[4];
  int count = 1;
};

Input image_input(const ConstImageView& image);

/// A constant in GPU memory, for an image of `channels`.
Input stored_input(const ConstImageView& pixel, int channels);

/// An operand that has been checked against a destination.
class CheckedOperand {
 public:
  /// `shape` has the device, size and channels that the operand must suit, and `dst` is what it must not overlap.
  CheckedOperand(const Check& check, const char* name, const Operand& operand, const Argument& shape,
                 const Argument& dst, bool keep_alpha);
  CheckedOperand(const Check& check, const char* name, const Operand& operand, const Argument& dst, bool keep_alpha)
      : CheckedOperand(check, name, operand, dst, dst, keep_alpha) {}

  /// Whether the host knows its value. Otherwise it has a view, and that view's type.
  bool is_known() const { return !view.has_value(); }
  bool is_complex() const { return is_known() ? constant.is_complex() : opp::is_complex(view->type()); }
  /// Whether it is of `type`, or a constant that the integer `type` holds.
  bool suits(Type type) const { return is_known() ? constant.is_exactly(type) : view->type() == type; }
  Argument argument() const { return {name, *view}; }

  /// A constant that the host knows gets `type`.
  Input input(Type type) const;

  const char* name;
  std::optional<ConstImageView> view;
  bool is_image;
  Constant constant;

 private:
  int channels_;
};

/// An operand that must be a constant, and real unless `shape` is complex.
CheckedOperand checked_constant(const Check& check, const char* name, const Operand& operand, const Argument& shape,
                                const Argument& dst, bool keep_alpha);

/// Adds a read to a stage, which is absent if the host knows the operand. The result outlasts the caller's memory.
Operand record_operand(const Operand& operand, Stage& stage);

/// That result in a call of the stage.
Operand operand_at(const Operand& recorded, const ConstImageView& read);

/// The size to walk pointwise, in units of which a pixel has `units_per_pixel`.
Size walk_size_of_inputs(s64 units_per_pixel, const ConstImageView& dst, std::span<const Input> inputs, int channels);

/// That `mask` is one channel of u8, with the size and the device of dst.
void check_mask(const Check& check, const Argument& mask, const Argument& dst);

}  // namespace opp
