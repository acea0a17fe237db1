#pragma once

/// @file
/// Functions of one value. They follow the rules of arithmetic.hpp for types, rounding and overlap. Results are the
/// same on every device, and real ones are within 3 units of the last place of a float or a double.

#include "opp/arithmetic.hpp"

namespace opp {

/// Takes the absolute value of real or complex numbers. The most negative integer saturates. For a complex src, dst may
/// be real.
/// @code absolute(values, values); @endcode
OPP_API void absolute(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options = {},
                      Stream stream = {});

/// Squares real or complex numbers.
/// @code square(gray, values); @endcode
OPP_API void square(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options = {},
                    Stream stream = {});

/// Takes `|src|^2` of real or complex numbers, as for a power spectrum. For a complex src, dst may be real.
/// @code squared_magnitude(values, values); @endcode
OPP_API void squared_magnitude(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options = {},
                               Stream stream = {});

/// Takes the square root of real or complex numbers.
/// @code
/// sqrt(gray, gray, {.shift = -4});  // 16 times the root
/// @endcode
OPP_API void sqrt(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options = {},
                  Stream stream = {});

/// Raises e to the power of real or complex numbers.
/// @code exp(values, values); @endcode
OPP_API void exp(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options = {},
                 Stream stream = {});

/// Takes the natural logarithm of real or complex numbers.
/// @code log(gray, values); @endcode
OPP_API void log(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options = {},
                 Stream stream = {});

/// Takes the cube root of real numbers.
/// @code cbrt(values, values); @endcode
OPP_API void cbrt(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options = {},
                  Stream stream = {});

/// Expresses a real power in decibels: `10 log10(src)`.
/// @code decibels(values, values); @endcode
OPP_API void decibels(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options = {},
                      Stream stream = {});

/// Takes the arc tangent of real numbers, in radians.
/// @code arctan(values, values); @endcode
OPP_API void arctan(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options = {},
                    Stream stream = {});

/// Computes Cauchy's robust error function of real numbers, `ln(1 + (src / width)^2) / 2`.
/// @param width The scale of the errors, in src's levels. It is positive.
/// @param derivative The order of the derivative that is taken, from 0 to 2.
///
/// @code cauchy(values, 1.5, 0, values); @endcode
OPP_API void cauchy(const ConstImageBatch& src, double width, int derivative, const ImageBatch& dst,
                    const ArithmeticOptions& options = {}, Stream stream = {});

}  // namespace opp
