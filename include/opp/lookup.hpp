#pragma once

/// @file
/// Look-up tables, curves and colour cubes. A table is an image, on the host or on the device that does the work. dst
/// may be src.

#include <array>
#include <cstdint>
#include <span>

#include "opp/batch.hpp"

namespace opp {

/// The options of lookup().
struct LookupOptions {
  /// Takes an index modulo the table's length, which is then a power of two. Otherwise a larger one gets the last
  /// entry.
  bool wrap = false;
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
};

/// Replaces each value by its entry in a table, as for a tone curve or a palette.
/// @param src u8 or u16. It has dst's channels, or else one that serves for all, as with a palette.
/// @param table One row or one column of dst's type, which is real, with one channel or dst's. It is one for all
///   images, or a batch with one for each.
///
/// @code
/// const std::uint8_t palette[][3] = {{0, 0, 0}, {255, 0, 0}, {0, 255, 0}};
/// lookup(mask, ConstImageView(palette, {3, 1}, sizeof(palette), Type::u8, 3), picture);
/// @endcode
OPP_API void lookup(const ConstImageBatch& src, const ConstImageBatch& table, const ImageBatch& dst,
                    const LookupOptions& options = {}, Stream stream = {});

/// Replaces each value by its entry in a separate table for its channel.
/// @param tables One table, or one of one channel for each channel that is written.
///
/// @code
/// const std::uint8_t up[] = {0, 255}, down[] = {255, 0};
/// const ConstImageView tables[] = {ConstSignalView(up, 2, Type::u8), ConstSignalView(down, 2, Type::u8),
///                                  ConstSignalView(up, 2, Type::u8)};
/// lookup(photo, tables, picture);
/// @endcode
OPP_API void lookup(const ConstImageBatch& src, std::span<const ConstImageView> tables, const ImageBatch& dst,
                    const LookupOptions& options = {}, Stream stream = {});

/// The points that a tone curve passes through. Both signals are s32, or both f32.
struct Curve {
  /// The points' inputs: 2 to 65,536 rising levels of src.
  ConstSignalView levels;
  /// The points' outputs, one for each level.
  ConstSignalView values;
};

/// How a curve runs between its points.
enum class CurveShape {
  linear,  ///< In straight lines.
  step,    ///< The value of the last level that is not above the pixel.
  cubic,   ///< The natural spline through the four nearest points. At an end, the last segment is taken to go on.
};

/// The options of apply_curves().
struct CurveOptions {
  /// How a curve runs between its points.
  CurveShape shape = CurveShape::linear;
  /// Follows NPP at the ends and in rounding. A pixel under the first level, or at or over the last, then stays as it
  /// is; otherwise it gets that level's value. And an integer's distance from the value of its segment's start is
  /// rounded toward 0, not to nearest.
  bool as_npp = false;
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
};

/// Maps values through curves that are given by a few points. src and dst have one type: u8, u16, s16 or f32. NaN stays
/// NaN.
/// @param curves One curve for all channels, or one for each that is written.
///
/// @code
/// const std::int32_t from[] = {0, 64, 192, 255}, to[] = {0, 40, 215, 255};
/// const Curve contrast[] = {{{from, 4, Type::s32}, {to, 4, Type::s32}}};
/// apply_curves(photo, contrast, picture, {.shape = CurveShape::cubic});
/// @endcode
OPP_API void apply_curves(const ConstImageBatch& src, std::span<const Curve> curves, const ImageBatch& dst,
                          const CurveOptions& options = {}, Stream stream = {});

/// The options of lookup_3d().
struct Lookup3dOptions {
  /// The number of points along red, green and blue, 2 to 256 of each. By default all three are the cube's width.
  std::array<int, 3> points = {};
  /// For a u8 src, the rising levels at which they lie, in host memory. By default they are spread evenly over the
  /// range.
  std::array<std::span<const std::uint8_t>, 3> levels = {};
  /// Rounds results down instead of to the nearest level.
  bool truncate = false;
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
};

/// Grades colours with a 3D look-up table, in which it interpolates a pixel's first three channels trilinearly. The
/// three images have the ranges of convert_color(), and its types but for f64. Alpha is src's, or opaque.
/// @param cube An image with a column for each red and a row for each green and blue, with green changing first, as in
///   a .cube file. A fourth channel is ignored. There is one cube, or one for each image, and it may lie on the host.
///
/// @code
/// const float negative[4][2][3] = {{{1, 1, 1}, {0, 1, 1}}, {{1, 0, 1}, {0, 0, 1}},
///                                  {{1, 1, 0}, {0, 1, 0}}, {{1, 0, 0}, {0, 0, 0}}};
/// lookup_3d(photo, {negative, {2, 4}, sizeof(negative[0]), Type::f32, 3}, picture);
/// @endcode
OPP_API void lookup_3d(const ConstImageBatch& src, const ConstImageBatch& cube, const ImageBatch& dst,
                       const Lookup3dOptions& options = {}, Stream stream = {});

}  // namespace opp
