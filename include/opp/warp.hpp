#pragma once

/// @file
/// Operations that take each destination pixel from any position in the source. Pixel (i, j) is centred at x = i, y =
/// j.
///
/// Source and destination have the same channels and one real type. Integers of 64 bits need Filter::nearest.

#include <cstdint>
#include <span>

#include "opp/batch.hpp"
#include "opp/geometry.hpp"
#include "opp/scalar.hpp"
#include "opp/transform.hpp"

namespace opp {

/// The options of the warps, of rotate() and of remap().
struct WarpOptions {
  /// How values are interpolated, which is by any filter but Filter::area. Nothing is antialiased, so resize first to
  /// shrink by much.
  Filter filter = Filter::linear;
  /// The shape of Filter::cubic.
  Cubic cubic = {};
  /// What the filter sees outside src.
  Border border = Border::constant;
  /// The colour of a constant border, and of pixels whose position is NaN or infinite, in src's levels. The default is
  /// 0.
  Scalar fill = {};
  /// Leaves a pixel as it is in dst unless its position lies within the centres of src's outermost pixels.
  bool keep_outside = false;
  /// Whether the texture unit may do the filtering of a texture or a CUDA array.
  Precision precision = Precision::exact;
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
  /// Whether alpha weights the colours. Alpha::straight does not go with `keep_alpha`. The alpha of `fill` then weights
  /// its colours too.
  Alpha alpha = Alpha::independent;
};

/// The longest side that can be warped, from or to, in pixels.
inline constexpr std::int64_t kMaxWarpLength = std::int64_t{1} << 24;

/// Applies an affine or a perspective transform to images.
/// @param transform Where each pixel of src goes in dst. It must not be singular.
///
/// @code warp(photo, picture, Transform::translation(10.5, -4), {.border = Border::replicate}); @endcode
OPP_API void warp(const ConstImageBatch& src, const ImageBatch& dst, const Transform& transform,
                  const WarpOptions& options = {}, Stream stream = {});

/// Warps each image of a batch by a matrix of its own.
/// @param transform A matrix for each image, or one for all, as the 6 or 9 numbers of its rows. One in GPU memory that
///   is singular or not finite gives no pixel a position, so that its image is filled or kept.
///
/// @code warp(photo, picture, Each({1, 0.2, 0, 0, 1, 0}, 6)); @endcode
OPP_API void warp(const ConstImageBatch& src, const ImageBatch& dst, const Each& transform,
                  const WarpOptions& options = {}, Stream stream = {});

/// Warps images by a transform from dst to src, as OpenCV's WARP_INVERSE_MAP does.
/// @param transform Where in src each pixel of dst comes from.
///
/// @code
/// warp_back(photo, thumbnail, Transform::translation(240.5, 180.5));  // a crop between the pixels
/// @endcode
OPP_API void warp_back(const ConstImageBatch& src, const ImageBatch& dst, const Transform& transform,
                       const WarpOptions& options = {}, Stream stream = {});

/// Warps each image of a batch by a matrix of its own from dst to src.
/// @param transform A matrix for each image, or one for all, as for warp().
///
/// @code warp_back(photo, thumbnail, Each({1, 0, 240.5, 0, 1, 180.5}, 6)); @endcode
OPP_API void warp_back(const ConstImageBatch& src, const ImageBatch& dst, const Each& transform,
                       const WarpOptions& options = {}, Stream stream = {});

/// Turns src anticlockwise about its centre, which goes to the centre of dst.
/// @param degrees The angle, in degrees.
///
/// @code rotate(photo, picture, 15, {.filter = Filter::cubic}); @endcode
OPP_API void rotate(const ConstImageBatch& src, const ImageBatch& dst, double degrees, const WarpOptions& options = {},
                    Stream stream = {});

/// Turns each image of a batch by an angle of its own.
/// @param degrees An angle for each image, in degrees.
///
/// @code rotate(photo, ImageBatch::list(std::array{picture.view(), thumbnail.view()}), Each({10, 20})); @endcode
OPP_API void rotate(const ConstImageBatch& src, const ImageBatch& dst, const Each& degrees,
                    const WarpOptions& options = {}, Stream stream = {});

/// Gives the smallest size that holds all of an image after rotate().
/// @param size The image's size, in pixels.
/// @param degrees The angle, in degrees.
///
/// @code assert(rotated_size({640, 480}, 90) == Size(480, 640)); @endcode
OPP_API Size rotated_size(Size size, double degrees);

/// One item of warp_batch() or warp_back_batch().
struct WarpItem {
  /// The image to read.
  ConstImageView src;
  /// The image to write.
  ImageView dst;
  /// The transform of this image.
  Transform transform;
};

/// Applies warp() to a list of images, each with its own transform.
/// @param items The images and their transforms from src to dst.
///
/// @code
/// const WarpItem items[] = {{photo, picture, Transform::rotation(5)}, {photo, thumbnail, Transform::scaling(2, 2)}};
/// warp_batch(items);
/// @endcode
OPP_API void warp_batch(std::span<const WarpItem> items, const WarpOptions& options = {}, Stream stream = {});

/// Applies warp_back() to a list of images, each with its own transform.
/// @param items The images and their transforms from dst to src.
///
/// @code
/// const WarpItem items[] = {{photo, picture, Transform::rotation(5)}, {photo, thumbnail, Transform::scaling(2, 2)}};
/// warp_back_batch(items);
/// @endcode
OPP_API void warp_back_batch(std::span<const WarpItem> items, const WarpOptions& options = {}, Stream stream = {});

/// For each destination pixel of remap(), its position in the source, in pixels. It has one of three forms:
/// - `first` is x and `second` is y, both f32 or both f64;
/// - `first` is f32 or f64 with two channels, x and y;
/// - `first` is s16 with two channels, the whole parts of x and y. `second`, if given, is u16, and adds 32nds of a
///   pixel: bits 0 to 4 to x, and bits 5 to 9 to y. This is the form of OpenCV's CV_16SC2 maps. A whole part of 32767
///   or -32767 stands for any position from there on, and -32768 for NaN.
///
/// A batch takes one map for all its images, or one for each.
struct Map {
  /// The positions, or their x, or their whole parts.
  ConstImageBatch first;
  /// Their y or their fractions, or by default nothing.
  ConstImageBatch second = {};
};

/// Takes each pixel of dst from any position in src, as for undoing a lens's distortion.
/// @param map The positions, with dst's size. With a map of s16, src's sides are at most 32768 less the filter's
///   radius. If its border wraps or mirrors, a far position in such a map is an error on the CPU, and gets `fill` on a
///   GPU and in a pipeline.
///
/// @code
/// const Image x(size, Type::f32, 1, device), y(size, Type::f32, 1, device);
/// fill(319.5, x);
/// fill(239.5, y);
/// remap(photo, picture, {x, y});
/// @endcode
OPP_API void remap(const ConstImageBatch& src, const ImageBatch& dst, const Map& map, const WarpOptions& options = {},
                   Stream stream = {});

/// Rounds a map to the fixed-point form, which has 6 bytes a pixel and so takes less time to read.
/// @param map Positions in floats. See Map for those beyond the range of the fixed-point form.
/// @param whole Two channels of s16, which get the whole parts.
/// @param fractions One channel of u16, which gets the 32nds.
///
/// @code
/// const Image whole(size, Type::s16, 2, device), fractions(size, Type::u16, 1, device);
/// compact_map({values, values}, whole, fractions);
/// remap(photo, picture, {whole, fractions});
/// @endcode
OPP_API void compact_map(const Map& map, const ImageBatch& whole, const ImageBatch& fractions, Stream stream = {});

}  // namespace opp
