#pragma once

/// @file
/// Arithmetic on images and signals. Each operand is an image or a constant; see Operand. The operands and dst may each
/// have any type, but a complex operand needs a complex dst. dst may be one of the operands, and may not overlap one
/// otherwise.
///
/// An integer result is rounded once and saturates, so x / 0 is the type's limit on the side of x.

#include "opp/operand.hpp"

namespace opp {

/// How the arithmetic and the mathematical functions scale and round their results.
struct ArithmeticOptions {
  /// The result is divided by 2 to this power, from -64 to 64, before it is rounded.
  int shift = 0;
  /// How an integer result is rounded.
  Rounding rounding = Rounding::nearest_even;
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
  /// The level that an integer result gets where a float would be NaN, as for 0 / 0 or the logarithm of -1. It
  /// saturates too.
  double undefined = 0;
};

/// Adds two images, or a constant to an image.
/// @param value What is added to src.
///
/// @code add(photo, {10, 0, -10}, picture); @endcode
OPP_API void add(const Operand& src, const Operand& value, const ImageBatch& dst, const ArithmeticOptions& options = {},
                 Stream stream = {});

/// Subtracts an image or a constant from src.
/// @param value What is taken from src.
///
/// @code subtract(255, gray, gray); @endcode
OPP_API void subtract(const Operand& src, const Operand& value, const ImageBatch& dst,
                      const ArithmeticOptions& options = {}, Stream stream = {});

/// Multiplies two images pixel by pixel, or an image by a constant.
/// @param value What src is multiplied by.
///
/// @code multiply(photo, 1.5, picture); @endcode
OPP_API void multiply(const Operand& src, const Operand& value, const ImageBatch& dst,
                      const ArithmeticOptions& options = {}, Stream stream = {});

/// Divides src by an image or a constant.
/// @param value The divisor.
///
/// @code divide(gray, 255, values); @endcode
OPP_API void divide(const Operand& src, const Operand& value, const ImageBatch& dst,
                    const ArithmeticOptions& options = {}, Stream stream = {});

/// Computes how far two images are apart at each pixel: `|src - value|`. For complex operands dst may be real.
/// @param value The image or the constant that src is compared with.
///
/// @code absolute_difference(photo, picture, picture); @endcode
OPP_API void absolute_difference(const Operand& src, const Operand& value, const ImageBatch& dst,
                                 const ArithmeticOptions& options = {}, Stream stream = {});

/// Takes the smaller of two real numbers at each pixel, or NaN if either is NaN.
/// @param value The image or the constant that src is compared with.
///
/// @code minimum(photo, 235, picture); @endcode
OPP_API void minimum(const Operand& src, const Operand& value, const ImageBatch& dst,
                     const ArithmeticOptions& options = {}, Stream stream = {});

/// Takes the larger of two real numbers at each pixel, or NaN if either is NaN.
/// @param value The image or the constant that src is compared with.
///
/// @code maximum(values, 0, values); @endcode
OPP_API void maximum(const Operand& src, const Operand& value, const ImageBatch& dst,
                     const ArithmeticOptions& options = {}, Stream stream = {});

/// Multiplies two images of fractions, such as a colour and its alpha. The result is `src * value` over the highest
/// value of dst's type, or over 1 for a float type.
/// @param value What src is multiplied by.
///
/// @code multiply_normalized(photo, mask, picture); @endcode
OPP_API void multiply_normalized(const Operand& src, const Operand& value, const ImageBatch& dst,
                                 const ArithmeticOptions& options = {}, Stream stream = {});

/// Scales and shifts an image with one rounding: `src * factor + addend`.
/// @param factor What src is multiplied by.
/// @param addend What is added to the product.
///
/// @code multiply_add(photo, 1.2, -20, picture); @endcode
OPP_API void multiply_add(const Operand& src, const Operand& factor, const Operand& addend, const ImageBatch& dst,
                          const ArithmeticOptions& options = {}, Stream stream = {});

/// Centres and scales an image, as a network's input is: `(src - offset) / divisor`.
/// @param offset What is taken from src, such as its mean.
/// @param divisor What the difference is divided by, such as its deviation.
///
/// @code normalize(gray, 114, 57.4, values); @endcode
OPP_API void normalize(const Operand& src, const Operand& offset, const Operand& divisor, const ImageBatch& dst,
                       const ArithmeticOptions& options = {}, Stream stream = {});

/// Blends two images, in floating point: `src * src_weight + other * other_weight`.
/// @param src_weight The factor of src, a real constant.
/// @param other The second image.
/// @param other_weight The factor of `other`, a real constant.
///
/// @code weighted_sum(photo, 0.7, picture, 0.3, picture); @endcode
OPP_API void weighted_sum(const Operand& src, const Operand& src_weight, const Operand& other,
                          const Operand& other_weight, const ImageBatch& dst, const ArithmeticOptions& options = {},
                          Stream stream = {});

/// The options of accumulate().
struct AccumulateOptions {
  /// What the old sum is multiplied by. A running mean has a factor of alpha and a decay of 1 - alpha.
  double decay = 1;
  /// If given, one channel of u8, which broadcasts like an operand. Where it is 0, the sum keeps its value.
  std::optional<ConstImageBatch> mask = {};
};

/// Adds an image to a running sum or mean: `sum = sum * decay + src * factor`.
/// @param factor What src is multiplied by.
/// @param sum The running total, which has a float type.
///
/// @code accumulate(gray, 0.1, values, {.decay = 0.9}); @endcode
OPP_API void accumulate(const Operand& src, const Operand& factor, const ImageBatch& sum,
                        const AccumulateOptions& options = {}, Stream stream = {});

}  // namespace opp
