#pragma once

/// @file
/// Numbers that describe an image or a signal, or how two differ. Each channel of each image is measured apart. A
/// second image or a mask is broadcast: its width, its height, its channels and its images are as many as src's, or 1.
///
/// Sums of integers are exact, and so are those of their squares and products up to 32 bits. Floats are summed in
/// doubles, in an order that depends only on the arguments and the kind of device. NaN spreads to sums; extrema skip
/// it.

#include <optional>
#include <vector>

#include "opp/scalar.hpp"
#include "opp/signal_batch.hpp"

namespace opp {

/// What measure() can compute. Those from `dot` on compare each value a of src with b of MeasureOptions::other.
enum class Statistic {
  count,                  ///< The number of pixels that the mask selects.
  sum,                    ///< The sum of the values.
  mean,                   ///< Their mean.
  variance,               ///< Their variance; see MeasureOptions::ddof.
  deviation,              ///< Their standard deviation.
  minimum,                ///< The lowest value.
  minimum_x,              ///< Its column; among equals, that of the first in raster order.
  minimum_y,              ///< Its row.
  maximum,                ///< The highest value.
  maximum_x,              ///< Its column; among equals, that of the first in raster order.
  maximum_y,              ///< Its row.
  norm_l1,                ///< The sum of the magnitudes.
  norm_l2,                ///< The root of the sum of the squares.
  norm_inf,               ///< The largest magnitude.
  sum_of_squares,         ///< The sum of the squares.
  sum_of_logarithms,      ///< The sum of the natural logarithms.
  count_in_range,         ///< The number of values from `low` to `high`, both included.
  zero_crossings,         ///< The number of changes of sign between neighbours in a row.
  dot,                    ///< The sum of a b. Neither is conjugated.
  distance_l1,            ///< The sum of `|a - b|`.
  distance_l2,            ///< The root of squared_distance.
  distance_inf,           ///< The largest `|a - b|`.
  squared_distance,       ///< The sum of `|a - b|^2`.
  relative_distance_l1,   ///< distance_l1 over that norm of the other image.
  relative_distance_l2,   ///< distance_l2 over that norm of the other image.
  relative_distance_inf,  ///< distance_inf over that norm of the other image.
  mean_absolute_error,    ///< The mean of `|a - b|`.
  mean_squared_error,     ///< The mean of `|a - b|^2`.
  psnr,                   ///< The peak signal-to-noise ratio, in decibels.
  mean_relative_error,    ///< The mean of `|a - b| / max(|a|, |b|)`, which is 0 where both are.
  max_relative_error,     ///< The largest of those.
  quality_index,          ///< Wang and Bovik's index, with the whole image as the window.
};

/// When two neighbours count as a zero crossing.
enum class Crossing {
  opposite_signs,  ///< One is above 0 and the other below.
  sign_bits,       ///< Their sign bits differ.
  halves_at_zero,  ///< A step to or from 0 counts half.
};

/// The options of measure().
struct MeasureOptions {
  /// If given, the image that src is compared with. It has any type.
  std::optional<ConstImageBatch> other = {};
  /// If given, elements where it is 0 are left out. It has u8.
  std::optional<ConstImageBatch> mask = {};
  /// The index of the first channel that is measured.
  int first_channel = 0;
  /// The number of channels that are measured; by default all up to the last.
  std::optional<int> channel_count = {};
  /// Makes one result of all those channels.
  bool pool_channels = false;
  /// Takes the magnitude of src in the statistics of one image. A complex src needs that for all but sums, means and
  /// norms.
  bool absolute = false;
  /// The variance divides by the count less this number, so 1 gives the sample variance.
  int ddof = 0;
  /// The lowest level that count_in_range counts. The default is 0.
  Scalar low = {};
  /// The highest level that count_in_range counts. The default is 0.
  Scalar high = {};
  /// What zero_crossings counts.
  Crossing crossing = Crossing::opposite_signs;
  /// The range of the values for psnr, in levels; by default that of src's integer type. Floats have none, so they need
  /// it.
  std::optional<double> peak = {};
  /// The number to give where there is no result, as for the mean of no pixels or a quotient by 0. By default that is
  /// NaN, and -1 for a position.
  std::optional<double> undefined = {};
  /// Memory on src's GPU that the work may overwrite. If it is too small, a temporary is taken from the stream's pool.
  SignalView scratch = {};
  /// If given, a `low` for each image: one number, or one for each channel that is measured.
  std::optional<Each> each_low = {};
  /// If given, a `high` for each image, in the same way.
  std::optional<Each> each_high = {};
};

/// Enough bytes of scratch for any one statistic of one image of up to 4 interleaved channels, or for any two of src
/// alone and their positions.
inline constexpr std::int64_t kMeasureScratchBytes = 176 << 10;

/// A statistic, and where measure_into() writes it.
struct Measurement {
  /// What is computed.
  Statistic statistic;
  /// For each image, an element of any type for each result, on src's device. It is complex for a complex sum, mean or
  /// dot product.
  SignalBatch dst;
  /// How the result is rounded for an integer dst.
  Rounding rounding = Rounding::nearest_even;
  /// For an integer dst the rounded result is divided by 2 to this power, with ties to even, and saturates.
  int shift = 0;
};

/// Computes statistics and leaves them on the device, without waiting for it. The statistics of src alone come from one
/// pass, and the distances from another.
/// @param measurements The statistics, each with its destination.
///
/// @code
/// const Signal means(3, Type::f32, device), peaks(3, Type::u8, device);
/// measure_into(photo, {{Statistic::mean, means}, {Statistic::maximum, peaks}});
/// @endcode
OPP_API void measure_into(const ConstImageBatch& src, const std::vector<Measurement>& measurements,
                          const MeasureOptions& options = {}, Stream stream = {});

/// Computes several statistics at once, and waits for them.
/// @param statistics What is computed.
/// @return For each statistic, its result for each channel of one image after another. A complex result is two numbers,
///   its real part first.
///
/// @code const double deviation_of_red = measure(photo, {Statistic::mean, Statistic::deviation})[1][0]; @endcode
OPP_API std::vector<std::vector<double>> measure(const ConstImageBatch& src, const std::vector<Statistic>& statistics,
                                                 const MeasureOptions& options = {}, Stream stream = {});

/// Computes one statistic, and waits for it.
/// @param statistic What is computed.
/// @return Its result for each channel of one image after another.
///
/// @code const double psnr = measure(photo, Statistic::psnr, {.other = picture, .pool_channels = true})[0]; @endcode
inline std::vector<double> measure(const ConstImageBatch& src, Statistic statistic, const MeasureOptions& options = {},
                                   Stream stream = {}) {
  return measure(src, std::vector{statistic}, options, stream).front();
}

/// The largest number of bins in a histogram, and of rings in a profile.
inline constexpr std::int64_t kMaxBins = 1 << 24;

/// The bins and the counts of one channel. A bin has the values from its lower edge up to, but without, its upper one.
struct Histogram {
  /// For each image, a count for each bin: u32, s32, u64 or s64. If these are an ImageBatch whose images have several
  /// rows, the histogram serves as many channels.
  SignalBatch counts;
  /// The level at which even bins start. They have NumPy's edges, which for floats are rounded to src's type.
  double low = 0;
  /// The level at which even bins end.
  double high = 256;
  /// If given, the edges of uneven bins: one more than there are bins, in rising order, on the CPU or on src's device.
  std::optional<ConstSignalBatch> edges = {};
  /// If given, a `low` and a `high` for each image, or such a pair for each channel that the histogram serves.
  std::optional<Each> each_range = {};
};

/// The options of histogram().
struct HistogramOptions {
  /// If given, elements where it is 0 are left out. It has u8.
  std::optional<ConstImageBatch> mask = {};
  /// Counts the last edge itself in the last bin, as NumPy does.
  bool include_high = false;
};

/// Counts how many values fall into each bin. NaN, and values outside the bins, are not counted.
/// @param histograms One for each of src's first channels.
///
/// @code
/// const Signal counts(256, Type::u32, device);
/// histogram(gray, {{.counts = counts}});
/// @endcode
OPP_API void histogram(const ConstImageBatch& src, const std::vector<Histogram>& histograms,
                       const HistogramOptions& options = {}, Stream stream = {});

/// The shape of the rings of radial_profile().
struct RadialOptions {
  /// The rings are ellipses, whose one axis is their radius times this factor.
  double stretch = 1;
  /// How far that axis is turned clockwise from the vertical, in radians.
  double angle = 0;
};

/// Measures the rings around a centre, as for a diffraction pattern or a lens's vignetting.
/// @param center_x The centre's column, in pixels.
/// @param center_y The centre's row, in pixels.
/// @param dst It is 1 pixel wide, with 3 channels of f32 or f64. Row r gets the count, the mean and the deviation of
///   the pixels whose distance from the centre is at least r and under r + 1, or zeros if there are none. The rings of
///   each further channel of src lie below those of the one before.
///
/// @code
/// const Image rings({1, 240}, Type::f32, 3, device);
/// radial_profile(gray, 319.5, 239.5, rings);
/// @endcode
OPP_API void radial_profile(const ConstImageBatch& src, double center_x, double center_y, const ImageBatch& dst,
                            const RadialOptions& options = {}, Stream stream = {});

/// Measures the rings around a centre of each image's own.
/// @param centers An x and a y for each image, in pixels.
///
/// @code
/// const Image rings({1, 240}, Type::f32, 3, device);
/// radial_profile(gray, Each({319.5, 239.5}, 2), rings);
/// @endcode
OPP_API void radial_profile(const ConstImageBatch& src, const Each& centers, const ImageBatch& dst,
                            const RadialOptions& options = {}, Stream stream = {});

}  // namespace opp
