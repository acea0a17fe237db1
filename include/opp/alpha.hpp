#pragma once

/// @file
/// Alpha compositing. Alpha is the last of two or four channels, and runs from 0 to the highest value of an integer
/// type, or to 1 in a float type. The sources and dst have one type, which is a float or an integer of up to 32 bits.
/// dst may be one of the sources, which broadcast as an Operand does.

#include <array>
#include <optional>

#include "opp/batch.hpp"

namespace opp {

/// How two images are combined: the operators of Porter and Duff.
enum class Compositing {
  over,       ///< top, and bottom where top leaves room.
  in,         ///< top, where there is bottom.
  out,        ///< top, where there is no bottom.
  atop,       ///< top over bottom, but only where there is bottom.
  exclusive,  ///< Each, where the other is not.
  plus,       ///< The sum.
  top_only,   ///< top, whatever bottom is.
};

/// The options of composite().
struct CompositeOptions {
  /// The operator that combines the images.
  Compositing operation = Compositing::over;
  /// Whether the sources' colours have been multiplied by their alpha.
  bool src_premultiplied = false;
  /// Whether dst's colours are to be multiplied by their alpha. If not, a pixel whose alpha is 0 is black.
  bool dst_premultiplied = false;
  /// If given, the alphas of top and bottom, from 0 to 1, for images that have none. Every channel is then a colour.
  std::optional<std::array<double, 2>> opacities = {};
  /// With `opacities`, leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
};

/// Lays one image over another, or combines them by another of Porter and Duff's operators.
/// @param top The image in front.
/// @param bottom The image behind.
///
/// @code
/// composite(photo, picture, picture, {.opacities = std::array{0.25, 1.0}});  // a quarter of photo over picture
/// @endcode
OPP_API void composite(const ConstImageBatch& top, const ConstImageBatch& bottom, const ImageBatch& dst,
                       const CompositeOptions& options = {}, Stream stream = {});

/// Multiplies the colours by alpha.
/// @code premultiply(sprite, sprite); @endcode
OPP_API void premultiply(const ConstImageBatch& src, const ImageBatch& dst, Stream stream = {});

/// Divides the colours by alpha, or makes them 0 where that is 0.
/// @code unpremultiply(sprite, sprite); @endcode
OPP_API void unpremultiply(const ConstImageBatch& src, const ImageBatch& dst, Stream stream = {});

}  // namespace opp
