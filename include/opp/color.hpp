#pragma once

#include "opp/frame.hpp"

namespace opp {

/// How Y, U and V derive from R, G and B: Y = kr R + (1 - kr - kb) G + kb B, and U and V are B - Y and R - Y, scaled.
struct ColorMatrix {
  double kr = 0.299;
  double kb = 0.114;
  /// The largest U and V, with Y from 0 to 1. Analogue television has 0.436 and 0.615.
  double u_max = 0.5;
  double v_max = 0.5;

  static constexpr ColorMatrix bt601() noexcept { return {}; }
  static constexpr ColorMatrix bt709() noexcept { return {0.2126, 0.0722}; }
  static constexpr ColorMatrix bt2020() noexcept { return {0.2627, 0.0593}; }
};

enum class ColorRange {
  limited,  ///< Y from 16 to 235, U and V from 16 to 240, as in nearly all video.
  full,     ///< 0 to 255, as in JPEG.
};

struct ColorOptions {
  ColorMatrix matrix = ColorMatrix::bt601();
  ColorRange range = ColorRange::limited;
  /// Rounds results down instead of to the nearest level.
  bool truncate = false;
};

/// Converts 8-bit nv12 of any size to rgb, bgr, rgba or bgra. Each U, V pair serves its 2 x 2 pixels, and alpha is 255.
OPP_API void convert_color(const ConstFrame& src, const Frame& dst, const ColorOptions& options = {},
                           Stream stream = {});

}  // namespace opp
