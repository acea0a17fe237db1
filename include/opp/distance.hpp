#pragma once

/// @file
/// Exact Euclidean distances between the centres of pixels or voxels.

#include <optional>

#include "opp/volume.hpp"

namespace opp {

/// The longest side of an image in a distance transform, in pixels.
inline constexpr std::int64_t kMaxDistanceLength = 0x7fffffff;

/// Where distance_transform() writes its results. Give those that you want, with src's size.
struct Distances {
  /// If given, it gets the distance to the nearest site, as one channel of any real type. With no site that is
  /// infinite, or the type's limit.
  std::optional<ImageBatch> distance = {};
  /// If given, it gets the nearest site's x and y, as two channels of s32, or -1 with none. Among equals it is the
  /// leftmost, and then the upper.
  std::optional<ImageBatch> nearest = {};
};

/// Which pixels distance_transform() measures to, and in what unit.
struct DistanceOptions {
  /// The lowest level of a site, which is a pixel that distances are measured to.
  long double low = 0;
  /// The highest level of a site. By default the sites are thus the zeros.
  long double high = 0;
  /// Measures from each site to the nearest pixel that is none, and makes that negative.
  bool is_signed = false;
  /// Rounds an integer distance toward 0, and not to the nearest.
  bool truncate = false;
  /// If given, a `low` for each image.
  std::optional<Each> each_low = {};
  /// If given, a `high` for each image.
  std::optional<Each> each_high = {};
  /// The size of a pixel or voxel, in the unit of the distances. Unless it is 1 along each axis, the distances are
  /// floats and there is no `nearest`.
  VoxelSize spacing = {};
};

/// Finds how far each pixel is from the nearest site, which by default is the nearest zero.
/// @param src One channel of any real type.
///
/// @code distance_transform(mask, {.distance = values}); @endcode
OPP_API void distance_transform(const ConstImageBatch& src, const Distances& dst, const DistanceOptions& options = {},
                                Stream stream = {});

/// Finds how far each voxel of a volume is from the nearest site.
/// @param dst One channel of any real type, as Distances::distance is.
///
/// @code distance_transform(volume, result_volume); @endcode
OPP_API void distance_transform(const ConstVolumeBatch& src, const VolumeBatch& dst,
                                const DistanceOptions& options = {}, Stream stream = {});

}  // namespace opp
