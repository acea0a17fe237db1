#pragma once

/// @file
/// How alike two images are, and where one is like the other. The two have one real type.

#include <optional>
#include <vector>

#include "opp/signal_batch.hpp"

namespace opp {

/// The window over which SSIM compares two images.
enum class SsimWindow {
  gaussian,  ///< 11 x 11 with a sigma of 1.5, as in Wang et al.
  uniform,   ///< 7 x 7 with sample variances, which is scikit-image's default.
};

/// The options of ssim().
struct SsimOptions {
  /// The range of the values, in levels; by default that of an integer type. Floats have none, so they need it.
  std::optional<double> peak = {};
  /// The window's size and weights.
  SsimWindow window = SsimWindow::gaussian;
  /// Makes it MS-SSIM: five scales, each half the last, with the weights of Wang, Simoncelli and Bovik.
  bool multiscale = false;
  /// The constant that steadies the comparison of the means, as a factor of `peak`.
  double k1 = 0.01;
  /// The constant that steadies the comparison of the variances, as a factor of `peak`.
  double k2 = 0.03;
};

/// Scores how alike two images look, from -1 to 1, and leaves the score on the device. It is the mean structural
/// similarity (SSIM) of the windows that lie inside the images, each of which keeps its precision at any offset.
/// @param other The image to compare with, which is broadcast as in measure().
/// @param dst An f32 or an f64 for each channel of each image.
///
/// @code
/// const Signal scores(3, Type::f32, device);
/// ssim_into(photo, picture, scores);
/// @endcode
OPP_API void ssim_into(const ConstImageBatch& src, const ConstImageBatch& other, const SignalBatch& dst,
                       const SsimOptions& options = {}, Stream stream = {});

/// Scores how alike two images look, as ssim_into() does, and waits for the score.
/// @param other The image to compare with.
/// @return That of each channel of one image after another.
///
/// @code assert(ssim(gray, gray)[0] > 0.999); @endcode
OPP_API std::vector<double> ssim(const ConstImageBatch& src, const ConstImageBatch& other,
                                 const SsimOptions& options = {}, Stream stream = {});

/// How match_template() scores a window w of the source against the pattern p.
enum class MatchMethod {
  correlation,                  ///< The sum of w p.
  normalized_correlation,       ///< The correlation over the product of their norms.
  covariance,                   ///< The sum of w p after each has lost its mean.
  normalized_covariance,        ///< The covariance over the product of those norms, from -1 to 1.
  squared_distance,             ///< The sum of (w - p)^2.
  normalized_squared_distance,  ///< The squared distance over the product of their norms.
};

/// Where the pattern is tried. Outside the source there are zeros.
enum class MatchExtent {
  valid,  ///< Inside the source: dst's size is src's less the pattern's, plus 1.
  same,   ///< With its centre on each pixel: dst has src's size.
  full,   ///< Wherever they overlap: dst's size is the sum of theirs, less 1.
};

/// The options of match_template().
struct MatchOptions {
  /// How a window is scored.
  MatchMethod method = MatchMethod::normalized_covariance;
  /// Where the pattern is tried.
  MatchExtent extent = MatchExtent::valid;
  /// The score is divided by 2 to this power.
  int shift = 0;
  /// The number that a normalised score is where a norm is 0, as for the covariance of a flat window or pattern. By
  /// default that is 0, but for the squared distance it is infinite unless the two are equal.
  std::optional<double> undefined = {};
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
};

/// The longest side of a pattern, in pixels.
inline constexpr std::int64_t kMaxPatternLength = 8192;

/// Searches images for a pattern, by scoring it at every place. Sums of 8-bit pixels are exact, and others are made in
/// doubles. A score keeps its precision at any offset, and whatever lies outside its window.
/// @param pattern One for all images, or one for each.
/// @param dst A score for each channel, or else one for all of them together. MatchExtent gives its size.
///
/// @code match_template(photo, photo.crop({100, 100, 32, 32}), values, {.extent = MatchExtent::same}); @endcode
OPP_API void match_template(const ConstImageBatch& src, const ConstImageBatch& pattern, const ImageBatch& dst,
                            const MatchOptions& options = {}, Stream stream = {});

}  // namespace opp
