#pragma once

/// @file
/// Conversions between pixel formats, colour matrices, transfer curves and demosaicing. docs/color.md explains them.

#include <array>
#include <optional>

#include "opp/frame.hpp"

namespace opp {

/// How Y, U and V derive from R, G and B: `Y = kr R + (1 - kr - kb) G + kb B`, and U and V are B - Y and R - Y, scaled.
/// The default names no matrix. It stands for for_frame() with YUV of limited range, and otherwise for BT.601.
struct ColorMatrix {
  /// Marks a weight that has not been given. Beside any number that has, such a weight is BT.601's.
  static constexpr double kUnnamed = -0x1p1000;

  /// The weight of red in Y.
  double kr = kUnnamed;
  /// The weight of blue in Y.
  double kb = kUnnamed;
  /// The largest U, with Y from 0 to 1. Analogue television has 0.436.
  double u_max = 0.5;
  /// The largest V, with Y from 0 to 1. Analogue television has 0.615.
  double v_max = 0.5;

  /// The matrix of standard-definition video and of JPEG.
  static constexpr ColorMatrix bt601() noexcept { return {0.299, 0.114}; }
  /// The matrix of high-definition video.
  static constexpr ColorMatrix bt709() noexcept { return {0.2126, 0.0722}; }
  /// The matrix of ultra-high-definition and HDR video.
  static constexpr ColorMatrix bt2020() noexcept { return {0.2627, 0.0593}; }
  /// Chooses as video players do for a frame of this `size`: BT.709 from 1280 pixels wide or over 576 high, and
  /// otherwise BT.601. To convert a view of a part of a frame, name this with the size of the whole.
  /// @code assert(ColorMatrix::for_frame({1920, 1080}) == ColorMatrix::bt709()); @endcode
  static constexpr ColorMatrix for_frame(Size size) noexcept {
    return size.width >= 1280 || size.height > 576 ? bt709() : bt601();
  }

  bool operator==(const ColorMatrix&) const = default;
};

/// Which of its levels YUV uses.
enum class ColorRange {
  limited,  ///< Y from 16 to 235, U and V from 16 to 240, as in nearly all video. More bits shift these left.
  full,     ///< Every level, as in JPEG.
};

/// How U and V change their resolution.
enum class ChromaFilter {
  box,     ///< A sample serves all the pixels of its block, and is their mean.
  point,   ///< A sample serves all the pixels of its block, and is the first one's.
  linear,  ///< Samples are interpolated, and are made with a triangle as wide as two blocks.
};

/// Where in its block a sample of U and V lies.
enum class ChromaSiting {
  left,      ///< On the first column, between the rows: MPEG-2, H.264 and HEVC.
  center,    ///< In the middle: JPEG and MPEG-1.
  top_left,  ///< On the first pixel: BT.2020.
};

/// The curve from light to stored values. The two of HDR, pq and hlg, clip to the range from 0 to 1, and are not for
/// convert_color().
enum class Transfer {
  srgb,    ///< That of sRGB, as in most photographs.
  bt709,   ///< That of a BT.709 camera.
  linear,  ///< No curve: values are in proportion to light.
  bt1886,  ///< That of a display of SDR video whose black is 0: a power of 2.4.
  pq,      ///< BT.2100's perceptual quantizer, or SMPTE ST 2084. A light of 1 is 10,000 cd/m2.
  hlg,     ///< BT.2100's hybrid log-gamma, whose light is the scene's.
};

/// How the samples of a mosaic or of gray lie in a row. A packed row is u8, and holds whole groups of pixels.
enum class RawPacking {
  none,   ///< Each sample has an element of its own.
  raw10,  ///< MIPI's, as in V4L2's SRGGB10P and Y10P: the high 8 bits of four pixels, and then a byte with the rest.
  raw12,  ///< MIPI's, as in SRGGB12P and Y12P, with two pixels in three bytes.
};

/// How the two missing colours of each pixel of a Bayer mosaic are estimated.
enum class Demosaicing {
  malvar,  ///< The 5 x 5 linear filters of Malvar, He and Cutler.
  /// NPP's way: red and blue are bilinear, and green follows the axis along which the pixel's own colour bends less.
  directional,
};

/// How convert_color() reads and writes its frames.
struct ColorOptions {
  /// The matrix of YUV, and of gray, which is Y at full range. By default it follows the frame's size for YUV of
  /// limited range.
  ColorMatrix matrix = {};
  /// The levels that YUV uses.
  ColorRange range = ColorRange::limited;
  /// Rounds results down instead of to the nearest level, and does so before U and V are averaged as well.
  bool truncate = false;
  /// How U and V change their resolution.
  ChromaFilter chroma_filter = ChromaFilter::box;
  /// Where the samples of U and V lie. Only ChromaFilter::linear depends on it.
  ChromaSiting chroma_siting = ChromaSiting::left;
  /// The curve of the other side of a conversion from or to xyz, lab or luv.
  Transfer transfer = Transfer::srgb;
  /// The method for a source that is a mosaic.
  Demosaicing demosaicing = Demosaicing::malvar;
  /// How many low bits of a u16 src count, from 8 to 16; FFmpeg's yuv420p10 has 10. Other types, and p010, ignore it.
  int src_bits = 16;
  /// How many low bits of a u16 dst count, in the same way.
  int dst_bits = 16;
  /// Leaves the alpha of an interleaved dst as it is. Otherwise alpha is src's, or opaque.
  bool keep_alpha = false;
  /// How a mosaic or gray src is packed. It takes the place of `src_bits`.
  RawPacking packing = RawPacking::none;
  /// The level that a mosaic or gray of u8 or u16 has for no light. It becomes 0, and the highest level stays white.
  int black_level = 0;
};

/// Converts frames between any two pixel formats, other than to a mosaic.
/// @param src A format and its planes, of u8, u16, f16, bf16, f32 or f64. docs/color.md gives the range of each
///   channel.
/// @param dst Frames of src's size and any of those types. The size may be odd: yuyv, uyvy and yvyu then have a spare
///   column. A plane may be the same plane of src if the formats are arranged alike.
///
/// @code
/// convert_color({PixelFormat::p010, luma, chroma}, {PixelFormat::rgb, picture}, {.matrix = ColorMatrix::bt709()});
/// @endcode
OPP_API void convert_color(const ConstFrameBatch& src, const FrameBatch& dst, const ColorOptions& options = {},
                           Stream stream = {});

/// An affine map of colours: `dst[i] = matrix[i][0] src[0] + ... + matrix[i][3] src[3] + offset[i]`.
struct ColorTwist {
  /// The factors, with a row for each channel of dst.
  std::array<std::array<double, 4>, 4> matrix = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
  /// What is added to each channel, in the levels of dst.
  std::array<double, 4> offset = {};
};

/// The options of twist_color().
struct TwistOptions {
  /// Rounds results down instead of to the nearest integer.
  bool truncate = false;
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
  /// If given, a matrix for each image, in place of the twist's: row after row, with one for each channel of dst and a
  /// column for each of src. Between four channels it may be 3 x 3, and the rest is then the twist's.
  std::optional<Each> matrices = {};
  /// If given, offsets for each image, in place of the twist's: one for each channel of dst. One or three leave a
  /// fourth channel the twist's.
  std::optional<Each> offsets = {};
};

/// Mixes channels by a matrix, as for white balance or colour correction. The arithmetic is in floats, or in doubles if
/// an image is f64.
/// @param src 1 to 4 channels of floats, or of integers of up to 16 bits. A channel that it lacks counts as 0.
/// @param dst 1 to 4 channels of any of those types. It may be src.
/// @param twist The matrix and the offsets.
///
/// @code
/// twist_color(photo, picture, {.matrix = {{{1.2, 0, 0}, {0, 1, 0}, {0, 0, 0.8}}}});  // warmer
/// @endcode
OPP_API void twist_color(const ConstImageBatch& src, const ImageBatch& dst, const ColorTwist& twist,
                         const TwistOptions& options = {}, Stream stream = {});

/// The options of to_linear() and from_linear().
struct TransferOptions {
  /// The curve of the image that is not linear.
  Transfer transfer = Transfer::srgb;
  /// Rounds results down instead of to the nearest level.
  bool truncate = false;
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
};

/// Turns stored values into linear light, by undoing a transfer curve. There may be any number of channels, but the
/// last of exactly four is alpha, and gets no curve. src and dst each have one of the types of convert_color(), and may
/// be the same.
/// @code to_linear(gray, values); @endcode
OPP_API void to_linear(const ConstImageBatch& src, const ImageBatch& dst, const TransferOptions& options = {},
                       Stream stream = {});

/// Turns linear light into stored values, by applying a transfer curve. Channels and types are as for to_linear().
/// @code from_linear(values, gray, {.transfer = Transfer::bt709}); @endcode
OPP_API void from_linear(const ConstImageBatch& src, const ImageBatch& dst, const TransferOptions& options = {},
                         Stream stream = {});

/// The options of demosaic().
struct DemosaicOptions {
  /// How the missing colours are estimated.
  Demosaicing method = Demosaicing::malvar;
  /// The part of src that dst shows; by default all of it. The pixels around it are read.
  std::optional<Rect> region = {};
  /// The highest level that the sensor gives; by default the type's highest.
  std::optional<std::uint32_t> white = {};
  /// The level that a fourth channel gets; by default the type's highest.
  std::optional<std::uint32_t> alpha = {};
};

/// Makes a colour image from a sensor's Bayer mosaic, which is mirrored at its edges.
/// @param src A mosaic of u8, u16 or u32.
/// @param dst rgb, bgr, rgba or bgra in one plane, of src's type.
///
/// @code demosaic({PixelFormat::bayer_rggb, gray}, {PixelFormat::rgb, picture}); @endcode
OPP_API void demosaic(const ConstFrameBatch& src, const FrameBatch& dst, const DemosaicOptions& options = {},
                      Stream stream = {});

}  // namespace opp
