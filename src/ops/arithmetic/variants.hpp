#pragma once

// Variants of the public arithmetic, which the drop-in needs.

#include "opp/arithmetic.hpp"

namespace opp::detail {

/// opp::divide() of 32-bit or complex integers, except that a divisor of 0 gives 0.
OPP_API void divide_or_zero(const Operand& src, const Operand& value, const ImageBatch& dst,
                            const ArithmeticOptions& options, Stream stream);

/// opp::exp() to floats or doubles, clamped to their normal numbers. NaN gives the least of them.
OPP_API void clamped_exp(const ConstImageBatch& src, const ImageBatch& dst, const ArithmeticOptions& options,
                         Stream stream);

}  // namespace opp::detail
