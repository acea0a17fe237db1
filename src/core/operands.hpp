#pragma once

// A caller's constants as elements, and images and constants as the inputs of a pipeline's formula.

#include "core/check.hpp"
#include "core/precise.hpp"
#include "core/recorder.hpp"

namespace opp {

/// Holds every value of every element type.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

/// The same number in a form that a GPU can compute with.
inline Precise to_precise(Exact value) {
  const auto nearest = static_cast<double>(value);
  return {nearest, std::isfinite(nearest) ? static_cast<double>(value - nearest) : 0};
}

inline Exact to_exact(Precise value) {
  // Adding a low part of 0 would lose the sign of -0.
  return value.low == 0 ? value.high : Exact{value.high} + value.low;
}

/// Rounds to an element of `type`, and saturates.
void write_number(u8* element, Type type, std::complex<Exact> number);

/// Repeats the first `period` bytes to the end, which is at least 32 bytes on.
void repeat_bytes(std::span<u8> bytes, int period);

/// A constant that the host knows, for 1 to 4 channels.
struct Constant {
  Constant() = default;
  explicit Constant(const Scalar& scalar);

  Scalar scalar() const { return Scalar(std::span<const std::complex<Exact>>(values, count)); }

  /// Rounds to `type`, and saturates. `channels` are those of the image that it goes with.
  Input input(Type type, int channels) const;

  std::complex<Exact> values[4];
  int count = 1;
};

Input image_input(const ConstImageView& image);

/// A constant in GPU memory, for an image of `channels`.
Input stored_input(const ConstImageView& pixel, int channels);

/// That `mask` is one channel of u8, with the size and the device of dst.
void check_mask(const Check& check, const Argument& mask, const Argument& dst);

}  // namespace opp
