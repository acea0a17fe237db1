#pragma once

/// @file
/// From a mask to separate objects. Each function takes images, or volumes, of one channel and at most
/// kMaxRegionPixels. Results are the same on every device and from run to run.

#include <optional>

#include "opp/regions.hpp"
#include "opp/volume.hpp"

namespace opp {

/// The options of fill_holes().
struct HoleOptions {
  /// Which zeros are neighbours.
  Connectivity connectivity = Connectivity::four;
};

/// Fills the holes in objects. Each region of zeros that does not reach the border gets the value of the pixel before
/// its first, so that a mask stays a mask and labels stay labels. src and dst, which may be the same, have one type of
/// integers.
/// @code fill_holes(mask, mask); @endcode
OPP_API void fill_holes(const ConstImageBatch& src, const ImageBatch& dst, const HoleOptions& options = {},
                        Stream stream = {});

/// Fills the cavities in the objects of volumes. A volume of one slice counts as an image.
/// @code fill_holes(volume, result_volume); @endcode
OPP_API void fill_holes(const ConstVolumeBatch& src, const VolumeBatch& dst, const HoleOptions& options = {},
                        Stream stream = {});

/// The options of remove_small_regions().
struct SmallRegionOptions {
  /// Which pixels are neighbours.
  Connectivity connectivity = Connectivity::eight;
};

/// Removes specks, by setting small connected regions of equal integers to 0. src and dst, which may be the same, have
/// one type.
/// @param min_area The fewest pixels or voxels of a region that stays.
///
/// @code remove_small_regions(mask, 50, mask); @endcode
OPP_API void remove_small_regions(const ConstImageBatch& src, std::int64_t min_area, const ImageBatch& dst,
                                  const SmallRegionOptions& options = {}, Stream stream = {});

/// Removes the specks of volumes.
/// @code remove_small_regions(volume, 200, result_volume); @endcode
OPP_API void remove_small_regions(const ConstVolumeBatch& src, std::int64_t min_area, const VolumeBatch& dst,
                                  const SmallRegionOptions& options = {}, Stream stream = {});

/// The options of local_maxima().
struct MaximaOptions {
  /// Which pixels are neighbours.
  Connectivity connectivity = Connectivity::eight;
  /// Only maxima above this level count. By default all do.
  std::optional<double> threshold = {};
};

/// Marks the peaks of images, such as to make markers for a watershed. A peak is a plateau or a single pixel whose
/// neighbours are all lower. The image's lowest value is no maximum, so a flat image has none.
/// @param src Any real type. NaN is passed over.
/// @param dst u8, which gets 255 on the peaks and 0 elsewhere.
///
/// @code local_maxima(values, mask, {.threshold = 3}); @endcode
OPP_API void local_maxima(const ConstImageBatch& src, const ImageBatch& dst, const MaximaOptions& options = {},
                          Stream stream = {});

/// Marks the peaks of volumes.
/// @code local_maxima(volume, result_volume); @endcode
OPP_API void local_maxima(const ConstVolumeBatch& src, const VolumeBatch& dst, const MaximaOptions& options = {},
                          Stream stream = {});

}  // namespace opp
