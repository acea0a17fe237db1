#pragma once

// The Wiener filter's means and variances. They are sums of differences from a pixel of the same window (the shifted
// data algorithm), so neither an offset nor a pixel outside the window costs precision. Every back end finds those of
// each column from the top down, and pools the columns from left to right.

#include "ops/filter/linear.hpp"

namespace opp {

/// Of numbers that are near 0. `share` is 1 over how many there will be.
struct WienerSums {
  OPP_HD void add(float number, float share) {
    mean = std::fma(number, share, mean);
    squares = std::fma(number, number, squares);
  }

  /// Numbers too large to square give infinity, and not NaN.
  OPP_HD float variance(float share) const { return std::fma(-mean, mean, squares * share); }

  float mean = 0;
  float squares = 0;
};

/// The mean of a column is pivot + shift, where the pivot is its first pixel.
struct WienerColumn {
  float pivot;
  float shift;
  float variance;
};

/// A window's variance is that of its columns' means, and the mean of their variances.
struct WienerWindow {
  OPP_HD void add(const WienerColumn& first, const WienerColumn& column, float share) {
    means.add(column.pivot - first.pivot + column.shift - first.shift, share);
    variances += column.variance;
  }

  WienerSums means;
  float variances;
};

struct WienerJob {
  OPP_HD float estimate(float pixel, const WienerColumn& first, const WienerWindow& window, float own_noise) const {
    const float shift = first.shift + window.means.mean;
    const float variance = std::fma(window.variances, column_share, window.means.variance(column_share));
    const float smoothed = variance <= own_noise ? first.pivot + shift
                                                 : std::fma(-own_noise / variance, pixel - first.pivot - shift, pixel);
    return own_noise > 0 ? smoothed : measures_noise ? larger(variance, 0.0F) : pixel;
  }

  Array<float, 4> noise;
  /// Whether a channel whose noise is 0 gets the variances.
  bool measures_noise;
  /// 1 over the window's height, and over its width.
  float row_share;
  float column_share;
  Finish finish;
};

namespace cpu {
void filter(const WindowJob& job, const WienerJob& wiener);
}  // namespace cpu

namespace cuda {
void filter(const WindowJob& job, const WienerJob& wiener, Stream stream);
}  // namespace cuda

namespace detail {
/// opp::wiener_filter(), except that a channel whose noise is 0 gets the variance of each window.
OPP_API void wiener_or_variance(const ConstImageView& src, Size window, const Scalar& noise, const ImageView& dst,
                                const WindowOptions& options, Stream stream);
}  // namespace detail

}  // namespace opp
