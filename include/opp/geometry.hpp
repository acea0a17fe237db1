#pragma once

/// @file
/// Resizing and mirroring. docs/operations.md says which options reproduce Pillow and OpenCV.

#include <cstdint>
#include <optional>
#include <span>

#include "opp/batch.hpp"

namespace opp {

/// How a value is interpolated between pixels.
enum class Filter {
  nearest,   ///< The nearest pixel, so that no new value appears, as labels and masks need.
  linear,    ///< Bilinear interpolation, from 2 pixels along each axis.
  cubic,     ///< Bicubic interpolation, from 4 pixels along each axis; see Cubic.
  lagrange,  ///< The cubic through four points, which is NPP's NPPI_INTER_CUBIC.
  lanczos3,  ///< A windowed sinc over 6 pixels, which is Pillow's LANCZOS.
  lanczos4,  ///< A windowed sinc over 8 pixels, which is OpenCV's INTER_LANCZOS4.
  area,      ///< The mean of the part of the source that a pixel covers.
};

/// Whether a GPU may trade exactness for speed when it reads a texture.
enum class Precision {
  exact,  ///< Gives the same bytes on every device, and from every kind of memory.
  /// Lets the GPU's texture unit do the linear filtering of a texture or an array. Its weights have 8 bits, so a result
  /// may be off by 1/256 of the spread of the texels around it for each dimension, and by 1 more from rounding.
  fast,
};

/// The shape of Filter::cubic, in Mitchell and Netravali's parameters. The default is Catmull-Rom, as in Pillow. OpenCV
/// and PyTorch use {0, 0.75}, and {1, 0} is the B-spline.
struct Cubic {
  /// The parameter B, from 0 to 1. A larger one blurs more.
  double b = 0;
  /// The parameter C, from 0 to 1. A larger one sharpens more.
  double c = 0.5;
};

/// Where in the source, along one axis, destination pixel i is centred. s is the source's length over the
/// destination's.
enum class Centers {
  half_pixel,  ///< (i + 0.5) s - 0.5: the images' outer edges meet, as in Pillow, OpenCV and PyTorch.
  origin,      ///< i s. Filter::nearest rounds this down, as OpenCV's INTER_NEAREST does.
  corners,     ///< The first pixels' centres meet, and so do the last pixels'.
};

/// Any placement of a resize along one axis: destination pixel i is centred at `first + i * step`, where source pixel j
/// is centred at j.
struct AxisSampling {
  /// Where the first destination pixel is centred, in source pixels.
  double first = 0;
  /// The distance from one destination pixel to the next, in source pixels.
  double step = 1;
};

/// Any placement of a resize, such as one with a shift by a fraction of a pixel.
struct Sampling {
  /// The placement of the columns.
  AxisSampling x;
  /// The placement of the rows.
  AxisSampling y;
};

/// Which axis is resized first. Pillow rounds and clips 8-bit values between its two passes, so their order shows in a
/// resize that equals Pillow's.
enum class PassOrder {
  automatic,  ///< Vertical first if the height shrinks by over twice as many pixels as the width, as in Pillow 13.
  horizontal_first,  ///< The order of Pillow 12 and earlier, for images up to 100 times as tall as wide.
};

/// The options of resize().
struct ResizeOptions {
  /// How values are interpolated.
  Filter filter = Filter::linear;
  /// Widens the filter by the ratio when shrinking, and makes 8-bit results equal to Pillow's for the filters that it
  /// has. Filter::area then is Pillow's BOX, which counts whole pixels; Filter::nearest is unchanged.
  /// By default it is on if either axis shrinks, unless the filter is one of those two or `zero_outside` is set.
  std::optional<bool> antialias = {};
  /// How the two grids of pixels are aligned.
  Centers centers = Centers::half_pixel;
  /// The shape of Filter::cubic.
  Cubic cubic = {};
  /// If given, it replaces `centers` and the ratio of the sizes.
  std::optional<Sampling> sampling = {};
  /// Counts what lies outside src as 0, where otherwise its edge repeats. Not with antialias or Filter::nearest.
  bool zero_outside = false;
  /// Which axis is resized first.
  PassOrder pass_order = PassOrder::automatic;
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
  /// Whether alpha weights the colours. Alpha::straight goes with neither `keep_alpha` nor preprocess(). Its bytes are
  /// not rounded as Pillow's are.
  Alpha alpha = Alpha::independent;
};

/// The longest side that can be resized, from or to, in pixels. A side may be longer if the other keeps its length, as
/// in a signal.
inline constexpr std::int64_t kMaxResizeLength = std::int64_t{1} << 24;

/// Resizes each image of src to the size of its image in dst. They have one type, which is a float or an integer of up
/// to 32 bits, or with Filter::nearest of 64. There may be any number of channels.
/// @code resize(photo, thumbnail, {.filter = Filter::lanczos3}); @endcode
OPP_API void resize(const ConstImageBatch& src, const ImageBatch& dst, const ResizeOptions& options = {},
                    Stream stream = {});

/// One item of resize_batch().
struct ImagePair {
  /// The image to read.
  ConstImageView src;
  /// The image to write.
  ImageView dst;
};

/// Resizes pairs of images. It is resize() from the list of the sources to that of the destinations.
/// @param items The pairs, which may all differ in size.
///
/// @code
/// const ImagePair pairs[] = {{photo, thumbnail}, {photo.crop({0, 0, 100, 100}), picture}};
/// resize_batch(pairs);
/// @endcode
OPP_API void resize_batch(std::span<const ImagePair> items, const ResizeOptions& options = {}, Stream stream = {});

/// Which way mirror() turns an image over.
enum class Flip {
  left_right,  ///< Reverses each row.
  top_bottom,  ///< Reverses the order of the rows.
  both,        ///< Does both, which is half a turn.
};

/// The options of mirror().
struct MirrorOptions {
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
};

/// Mirrors images of any real type. src and dst may be the same.
/// @param flip Which way they are turned over.
///
/// @code mirror(photo, picture, Flip::left_right); @endcode
OPP_API void mirror(const ConstImageBatch& src, const ImageBatch& dst, Flip flip, const MirrorOptions& options = {},
                    Stream stream = {});

/// Mirrors each image of a batch in a way of its own.
/// @param flips A number for each image: 0 for none, 1 for left_right, 2 for top_bottom, and 3 for both. Any other
///   number is refused if it lies on the CPU, and stands for none if it lies on a GPU.
///
/// @code
/// const auto both = ImageBatch::list(std::array{picture.view(), thumbnail.view()});
/// mirror(both, both, Each({1, 0}));
/// @endcode
OPP_API void mirror(const ConstImageBatch& src, const ImageBatch& dst, const Each& flips,
                    const MirrorOptions& options = {}, Stream stream = {});

}  // namespace opp
