#pragma once

#include "core/check.hpp"
#include "core/element.hpp"
#include "core/rows.hpp"
#include "opp/color.hpp"

namespace opp {

/// 8-bit YUV to three channels in fixed point. The order of the channels is in the coefficients.
struct YuvToRgb {
  static constexpr int kBits = 13;

  /// Channel c, rounded but not yet clamped.
  OPP_HD s32 level(int c, s32 y, s32 u, s32 v) const {
    return (luma * y + (from_u[c] * u + from_v[c] * v + bias[c])) >> kBits;
  }

  // The coefficients fit 16 bits.
  s32 luma;
  s32 from_u[3];
  s32 from_v[3];
  s32 bias[3];
};

/// Throws if the options make no sense. With `blue_first`, the channels are B, G, R.
YuvToRgb yuv_to_rgb(const Check& check, const ColorOptions& options, bool blue_first);

constexpr bool is_blue_first(PixelFormat format) { return format == PixelFormat::bgr || format == PixelFormat::bgra; }

/// Checks that an 8-bit frame has the planes that its format calls for, and returns their number.
int check_frame(const Check& check, const Name& name, const ConstFrame& frame);

namespace cpu {

/// Converts `count` pixels from column `x` of a row on, to 3 or 4 channels.
void nv12_row_to_rgb(const YuvToRgb& matrix, const u8* luma, const u8* chroma, s64 x, s64 count, int channels, u8* out);
void nv12_to_rgb(const YuvToRgb& matrix, const ConstFrame& src, const ImageView& dst);

}  // namespace cpu

namespace cuda {
void nv12_to_rgb(const YuvToRgb& matrix, const ConstFrame& src, const ImageView& dst, Stream stream);
}

}  // namespace opp
