#pragma once

/// @file
/// Percentiles, thresholds and contrast, which all follow from the histogram of each channel of each image. NaN is not
/// counted. A histogram has fewer than 2^32 values. To treat a volume as a whole, pass its stacked().
///
/// Without `bins`, each value of an integer type has a bin of its own, and floats have 256 bins. Bins divide the range
/// from the channel's lowest finite value to its highest evenly, and there are 2 to 65,536 of them.

#include <optional>
#include <vector>

#include "opp/signal_batch.hpp"
#include "opp/volume.hpp"

namespace opp {

/// What a percentile is that falls between two values, under NumPy's names.
enum class PercentileMethod {
  linear,   ///< It is interpolated between them.
  lower,    ///< The lower of them.
  higher,   ///< The higher of them.
  nearest,  ///< The nearer of them. A tie takes the value with the even place.
};

/// The options of percentile().
struct PercentileOptions {
  /// What a percentile is that falls between two values.
  PercentileMethod method = PercentileMethod::linear;
  /// If given, elements where it is 0 are left out. It has u8, and is broadcast as for measure().
  std::optional<ConstImageBatch> mask = {};
  /// Makes one histogram of all channels.
  bool pool_channels = false;
};

/// Finds exact percentiles of images of any real type, and leaves them on the device. With no value, they are NaN.
/// @param percents Which percentiles, each from 0 to 100.
/// @param dst For each image, those of one channel after another, in one row or in a row for each channel, as any real
///   type.
///
/// @code
/// const Signal limits(2, Type::f32, device);
/// percentile_into(gray, {1, 99}, limits);
/// @endcode
OPP_API void percentile_into(const ConstImageBatch& src, const std::vector<double>& percents, const SignalBatch& dst,
                             const PercentileOptions& options = {}, Stream stream = {});

/// Finds exact percentiles, as percentile_into() does, and waits for them.
/// @param percents Which percentiles, each from 0 to 100.
/// @return Those of each channel of one image after another.
///
/// @code const double median = percentile(gray, {50})[0]; @endcode
OPP_API std::vector<double> percentile(const ConstImageBatch& src, const std::vector<double>& percents,
                                       const PercentileOptions& options = {}, Stream stream = {});

/// The options of otsu_threshold().
struct OtsuOptions {
  /// How many even bins there are; by default one for each value of integers, and 256 for floats.
  std::optional<int> bins = {};
  /// If given, elements where it is 0 are left out. It has u8, and is broadcast as for measure().
  std::optional<ConstImageBatch> mask = {};
  /// Makes one histogram of all channels.
  bool pool_channels = false;
};

/// Finds the level that best divides foreground from background by Otsu's method, and leaves it on the device. It is
/// the centre of the bin above which the foreground starts. A flat image gives its value, and one with no finite value
/// NaN.
/// @param src Floats, or integers of up to 16 bits.
/// @param dst A number of any real type for each channel of each image.
///
/// @code
/// const Signal level(1, Type::f32, device);
/// otsu_threshold_into(gray, level);
/// compare(gray, Comparison::greater, Operand::constant(level), mask);  // does not wait for it
/// @endcode
OPP_API void otsu_threshold_into(const ConstImageBatch& src, const SignalBatch& dst, const OtsuOptions& options = {},
                                 Stream stream = {});

/// Finds Otsu's threshold, as otsu_threshold_into() does, and waits for it.
/// @return That of each channel of one image after another.
///
/// @code compare(gray, Comparison::greater, otsu_threshold(gray)[0], mask); @endcode
OPP_API std::vector<double> otsu_threshold(const ConstImageBatch& src, const OtsuOptions& options = {},
                                           Stream stream = {});

/// Whose table an equalisation of integers has. Both leave an image of one level as it is.
enum class EqualizeRule {
  opencv,  ///< The share of the pixels up to a level, not counting those of the lowest, times the type's range.
  /// For u8: the pixels below a level, over a whole 255th of those below the highest. It is torchvision's too.
  pillow,
};

/// The options of equalize().
struct EqualizeOptions {
  /// Whose table integers get.
  EqualizeRule rule = EqualizeRule::opencv;
  /// If given, a number for each image. Those with 0 are only copied.
  std::optional<Each> where = {};
  /// How many even bins there are; by default one for each value of integers, and 256 for floats. Even bins give the
  /// share of the pixels up to a bin, interpolated between the bins' centres, as in scikit-image.
  std::optional<int> bins = {};
};

/// Flattens the histogram of each channel of each image, over the range of an integer type or from 0 to 1. src and dst,
/// which may be the same, have one type: floats, or integers of up to 16 bits. NaN and a flat image stay as they are.
/// The images of a list of u8 have one number of channels.
/// @code equalize(gray, gray); @endcode
OPP_API void equalize(const ConstImageBatch& src, const ImageBatch& dst, const EqualizeOptions& options = {},
                      Stream stream = {});

/// The options of clahe().
struct ClaheOptions {
  /// The most that a bin of a tile keeps, as a factor of the mean bin. With 0 there is no limit.
  double clip_limit = 2;
  /// How many tiles there are along each axis, from 1 to 4,096. An image has one along the depth.
  Size3 tiles = {8, 8, 1};
  /// How many even bins there are; by default one for each value of integers, as in OpenCV, and 256 for floats. Give
  /// it for 16-bit data that fills only a part of its range.
  std::optional<int> bins = {};
};

/// Raises local contrast by contrast-limited adaptive histogram equalisation (CLAHE). Each tile gets a table, and a
/// pixel blends those of the tiles around it. The types are as for equalize(), and dst may be src. Images of u8 and u16
/// get OpenCV's result.
/// @code clahe(gray, gray, {.clip_limit = 3}); @endcode
OPP_API void clahe(const ConstImageBatch& src, const ImageBatch& dst, const ClaheOptions& options = {},
                   Stream stream = {});

/// Raises the local contrast of volumes, whose tiles are boxes.
/// @code clahe(volume, result_volume, {.tiles = {4, 4, 2}}); @endcode
OPP_API void clahe(const ConstVolumeBatch& src, const VolumeBatch& dst, const ClaheOptions& options = {},
                   Stream stream = {});

}  // namespace opp
