#pragma once

/// @file
/// Thresholds and comparisons. For an integer image a constant counts with its exact value, so that `2 < 2.5` and
/// `255 < 300`. For a float image it is first rounded to the image's type. NaN is neither below, above nor equal to
/// anything.

#include <optional>

#include "opp/operand.hpp"

namespace opp {

/// One side of a threshold. Both members are constants, which may be an Each, and for a real image may lie in GPU
/// memory.
struct Limit {
  /// The level that values are compared with.
  Operand level = 0;
  /// What replaces a value beyond the level. By default it is the level itself.
  std::optional<Operand> value = {};
};

/// The limits of threshold(). Give one of them, or both.
struct ThresholdOptions {
  /// If given, it applies to values that are less than its level, and comes first if both apply.
  std::optional<Limit> below = {};
  /// If given, it applies to values that are greater than its level.
  std::optional<Limit> above = {};
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
};

/// Clamps or replaces the values beyond one level or two. To make a mask instead, use compare(). src and dst have one
/// type, and may be the same view. A complex value is judged by its magnitude, and by default keeps its phase.
/// @code threshold(gray, gray, {.below = Limit{.level = 16, .value = 0}, .above = Limit{.level = 235}}); @endcode
OPP_API void threshold(const ConstImageBatch& src, const ImageBatch& dst, const ThresholdOptions& options,
                       Stream stream = {});

/// Applies threshold() to `|src - other|`, for real types, as for finding what moved between two frames.
/// @param other The image that src is compared with.
///
/// @code threshold_difference(photo, picture, picture, {.below = Limit{.level = 30, .value = 0}}); @endcode
OPP_API void threshold_difference(const ConstImageBatch& src, const ConstImageBatch& other, const ImageBatch& dst,
                                  const ThresholdOptions& options, Stream stream = {});

/// Reduces the number of levels, by keeping the highest bits of unsigned integers and clearing the others. Floats from
/// 0 to 1 are rounded down to 2^bits levels, of which 1 gets the last.
/// @param bits The number of bits that are kept: a constant from 0 to the type's width, or to 15 for floats.
///
/// @code posterize(photo, 3, picture); @endcode
OPP_API void posterize(const ConstImageBatch& src, const Operand& bits, const ImageBatch& dst, Stream stream = {});

/// Inverts the bright values: an unsigned integer becomes the type's highest value minus itself, and a float 1 minus
/// itself.
/// @param threshold The lowest level that is inverted, a constant.
///
/// @code solarize(photo, 128, picture); @endcode
OPP_API void solarize(const ConstImageBatch& src, const Operand& threshold, const ImageBatch& dst, Stream stream = {});

/// The test that compare() makes.
enum class Comparison {
  less,           ///< `src < value`
  less_equal,     ///< `src <= value`
  equal,          ///< `src == value`
  not_equal,      ///< `src != value`
  greater_equal,  ///< `src >= value`
  greater         ///< `src > value`
};

/// The options of compare() and in_range().
struct CompareOptions {
  /// For equal and not_equal: how many levels apart two values may be, and still count as equal.
  double tolerance = 0;
  /// Leaves the last of four channels out of a result that has one channel.
  bool ignore_alpha = false;
};

/// Makes a mask of where a comparison holds.
/// @param comparison The test.
/// @param value A constant, or images of src's type, which is real.
/// @param dst u8, which gets 255 for true and 0 for false. It has src's channels, or else one, which is true if all of
///   up to four are; for not_equal, if any is.
///
/// @code compare(gray, Comparison::greater, 128, mask); @endcode
OPP_API void compare(const ConstImageBatch& src, Comparison comparison, const Operand& value, const ImageBatch& dst,
                     const CompareOptions& options = {}, Stream stream = {});

/// Makes a mask of the values that lie in a range, as for selecting a colour.
/// @param low The lowest level in the range, a constant.
/// @param high The highest level in the range, a constant.
/// @param dst u8, as for compare().
///
/// @code
/// in_range(photo, {150, 0, 0}, {255, 80, 80}, mask);  // the red pixels
/// @endcode
OPP_API void in_range(const ConstImageBatch& src, const Operand& low, const Operand& high, const ImageBatch& dst,
                      const CompareOptions& options = {}, Stream stream = {});

}  // namespace opp
