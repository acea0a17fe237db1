#pragma once

/// @file
/// Operations on the bits of integers. The images and dst have one type, and dst may be one of the operands. A constant
/// may be given as signed or as unsigned: for 8 bits, -1 and 255 are the same.

#include "opp/operand.hpp"

namespace opp {

/// The options of the bitwise operations and the shifts.
struct LogicOptions {
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
};

/// Keeps the bits that are set in both operands.
/// @param value An image or a constant.
///
/// @code bitwise_and(photo, mask, picture); @endcode
OPP_API void bitwise_and(const Operand& src, const Operand& value, const ImageBatch& dst,
                         const LogicOptions& options = {}, Stream stream = {});

/// Sets the bits that are set in either operand.
/// @param value An image or a constant.
///
/// @code bitwise_or(gray, mask, mask); @endcode
OPP_API void bitwise_or(const Operand& src, const Operand& value, const ImageBatch& dst,
                        const LogicOptions& options = {}, Stream stream = {});

/// Sets the bits in which the operands differ.
/// @param value An image or a constant.
///
/// @code bitwise_xor(gray, 0x80, gray); @endcode
OPP_API void bitwise_xor(const Operand& src, const Operand& value, const ImageBatch& dst,
                         const LogicOptions& options = {}, Stream stream = {});

/// Inverts every bit.
/// @code bitwise_not(mask, mask); @endcode
OPP_API void bitwise_not(const ConstImageBatch& src, const ImageBatch& dst, const LogicOptions& options = {},
                         Stream stream = {});

/// Shifts integers to the left. Bits that are shifted out are lost.
/// @param count The number of bits. The type's width or more shifts all out, and so does a negative count in an image.
///
/// @code shift_left(luma, 6, luma); @endcode
OPP_API void shift_left(const Operand& src, const Operand& count, const ImageBatch& dst,
                        const LogicOptions& options = {}, Stream stream = {});

/// Shifts integers to the right. A signed type keeps its sign.
/// @param count The number of bits, as for shift_left().
///
/// @code shift_right(luma, 6, luma); @endcode
OPP_API void shift_right(const Operand& src, const Operand& count, const ImageBatch& dst,
                         const LogicOptions& options = {}, Stream stream = {});

}  // namespace opp
