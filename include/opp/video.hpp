#pragma once

/// @file
/// Scaling and tone mapping of video frames. docs/video.md has the formulas.

#include <optional>

#include "opp/color.hpp"
#include "opp/geometry.hpp"

namespace opp {

/// The options of resize_frame().
struct FrameResizeOptions {
  /// How values are interpolated.
  Filter filter = Filter::linear;
  /// Whether the filter is widened when shrinking. Its default is that of ResizeOptions::antialias.
  std::optional<bool> antialias = {};
  /// The shape of Filter::cubic.
  Cubic cubic = {};
  /// Where src's samples of U and V lie.
  ChromaSiting chroma_siting = ChromaSiting::left;
  /// Where dst's samples of U and V are to lie; by default where src's do.
  std::optional<ChromaSiting> dst_chroma_siting = {};
  /// The levels that both frames use. It matters only if their depths differ.
  ColorRange range = ColorRange::limited;
  /// How many low bits of a u16 src count, as in ColorOptions.
  int src_bits = 16;
  /// How many low bits of a u16 dst count.
  int dst_bits = 16;
};

/// Resizes YUV frames, and changes their format and depth on the way, so that U and V stay on the luma that they belong
/// to. The formats are those with a plane of Y, from nv12 to i444, in convert_color's types and of any size.
/// @code
/// const Image y({320, 240}, Type::u8, 1, device), uv({160, 120}, Type::u8, 2, device);
/// resize_frame({PixelFormat::p010, luma, chroma}, {PixelFormat::nv12, y, uv});
/// @endcode
OPP_API void resize_frame(const ConstFrameBatch& src, const FrameBatch& dst, const FrameResizeOptions& options = {},
                          Stream stream = {});

/// The red, green and blue of a colour space. All have D65 as white.
enum class Primaries {
  bt709,      ///< The primaries of high-definition video, and of sRGB.
  bt2020,     ///< The primaries of ultra-high-definition and HDR video.
  display_p3  ///< The primaries of Display P3.
};

/// Makes the matrix with which twist_color() takes linear RGB from one colour space to another.
/// @param src The primaries that the colours have.
/// @param dst The primaries that they are to have.
///
/// @code
/// const Image light(size, Type::f32, 3, device);
/// to_linear(photo, light);
/// twist_color(light, light, primaries_matrix(Primaries::display_p3, Primaries::bt709));
/// @endcode
OPP_API ColorTwist primaries_matrix(Primaries src, Primaries dst);

/// How the two sides of tone_map() store their colours. YUV has BT.2020's matrix if its primaries are bt2020, and
/// otherwise BT.709's.
struct ToneMapOptions {
  /// The curve of src: pq or hlg.
  Transfer src_transfer = Transfer::pq;
  /// The curve of dst, which is any but those two.
  Transfer dst_transfer = Transfer::bt1886;
  /// The peak luminance of src, in cd/m2, from 48 to 10,000. For PQ it is the brightest that the video has, such as its
  /// MaxCLL or its mastering display's peak. For HLG it is the peak of the display that the video is shown on before it
  /// is mapped.
  double src_peak = 1000;
  /// The luminance of dst's white, in cd/m2, from 48 to 10,000.
  double dst_peak = 100;
  /// The colour space of src.
  Primaries src_primaries = Primaries::bt2020;
  /// The colour space of dst.
  Primaries dst_primaries = Primaries::bt709;
  /// The levels that src uses, if it is YUV.
  ColorRange src_range = ColorRange::limited;
  /// The levels that dst uses, if it is YUV.
  ColorRange dst_range = ColorRange::limited;
  /// How many low bits of a u16 src count, as in ColorOptions.
  int src_bits = 16;
  /// How many low bits of a u16 dst count.
  int dst_bits = 16;
};

/// Makes SDR frames of HDR ones in one pass. It compresses highlights by the EETF of BT.2390, which it applies to the
/// largest of R, G and B so that hues stay, and clips colours that dst's primaries lack. The frames have one size, any
/// formats of YUV or RGB, and convert_color's types.
/// @code tone_map({PixelFormat::p010, luma, chroma}, {PixelFormat::rgb, picture}, {.src_peak = 4000}); @endcode
OPP_API void tone_map(const ConstFrameBatch& src, const FrameBatch& dst, const ToneMapOptions& options = {},
                      Stream stream = {});

}  // namespace opp
