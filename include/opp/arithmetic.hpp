#pragma once

#include "opp/scalar.hpp"
#include "opp/view.hpp"

namespace opp {

struct ArithmeticOptions {
  /// The result is divided by 2 to this power, from -64 to 64, before it is rounded.
  int shift = 0;
  /// How an integer result is rounded.
  Rounding rounding = Rounding::nearest_even;
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
};

// dst = src + value, src - value, src * value and src / value. src and dst have one type, and may be the same view.
// The types are the integers of up to 32 bits, the floats, s16c, s32c and f32c.
// Integer results are rounded once and saturate: x / 0 is the type's limit on the side of x, and 0 / 0 is 0.

OPP_API void add(const ConstImageView& src, const Scalar& value, const ImageView& dst,
                 const ArithmeticOptions& options = {}, Stream stream = {});
OPP_API void subtract(const ConstImageView& src, const Scalar& value, const ImageView& dst,
                      const ArithmeticOptions& options = {}, Stream stream = {});
OPP_API void multiply(const ConstImageView& src, const Scalar& value, const ImageView& dst,
                      const ArithmeticOptions& options = {}, Stream stream = {});
OPP_API void divide(const ConstImageView& src, const Scalar& value, const ImageView& dst,
                    const ArithmeticOptions& options = {}, Stream stream = {});

}  // namespace opp
