#pragma once

/// @file
/// What all operations on a window of pixels share. Their images have real channels, which are independent, and do not
/// overlap. src may be a CUDA array. docs/filters.md explains the options.

#include <cstdint>
#include <optional>

#include "opp/scalar.hpp"
#include "opp/view.hpp"

namespace opp {

/// The longest side of a window in pixels, unless an operation names another limit.
inline constexpr std::int64_t kMaxWindowLength = 255;

/// The longest side of a box, of a window of sums and of a rectangular structuring element, in pixels.
inline constexpr std::int64_t kMaxRectangleLength = 4095;

/// The place of a whole pixel.
struct Offset {
  /// The index of its column.
  std::int64_t x = 0;
  /// The index of its row.
  std::int64_t y = 0;
};

/// The options of the filters, of morphology and of the features.
struct WindowOptions {
  /// What lies outside src, however far the window reaches.
  Border border = Border::replicate;
  /// The colour of a constant border, in src's levels. The default is 0.
  Scalar fill = {};
  /// The pixel of src that dst's first stands for. dst may have any size, and a part of the result has the same bytes
  /// as it has in the whole.
  Offset origin = {};
  /// The place in the window of the pixel that is made; by default half the window's size, rounded down.
  std::optional<Offset> anchor = {};
  /// Rounds an integer result toward 0, and not to the nearest, with ties to even.
  bool truncate = false;
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
  /// Whether alpha weights the colours. Alpha::straight is for gaussian_blur(), box_filter(), the pyramids,
  /// correlate(), convolve() and separable_filter(), and goes with neither `truncate` nor `keep_alpha`. The alpha of
  /// `fill` weights its colours too.
  Alpha alpha = Alpha::independent;
};

}  // namespace opp
