#pragma once

/// @file
/// Connected regions of pixels: their labels, measures and contours, flood fills and watersheds. Each image of a batch
/// is labelled and measured by itself. Results are the same on every device and from run to run.

#include <array>
#include <optional>
#include <vector>

#include "opp/batch.hpp"
#include "opp/volume.hpp"
#include "opp/window.hpp"

namespace opp {

/// Which pixels or voxels are neighbours.
enum class Connectivity {
  four = 0,           ///< Pixels that share a side.
  eight = 1,          ///< Pixels that share a side or a corner.
  six = four,         ///< Voxels that share a face.
  eighteen = 2,       ///< Voxels that share a face or an edge. Only volumes take it.
  twenty_six = eight  ///< Voxels that share a face, an edge or a corner.
};

/// The most pixels of an image or voxels of a volume here, and for contours a quarter of that.
inline constexpr std::int64_t kMaxRegionPixels = 0xfffffffe;

/// The options of label().
struct LabelOptions {
  /// Which pixels are neighbours.
  Connectivity connectivity = Connectivity::eight;
  /// Pixels of this level get label 0. With none, every pixel is in a region.
  std::optional<std::int64_t> background = 0;
};

/// Labels the connected regions of equal integers, and leaves their count on the device. They are numbered from 1, in
/// the raster order of their first pixels.
/// @param dst One channel of integers of 32 or 64 bits.
/// @param count Empty, or a signal of any real type on src's device, which gets the number of regions in each image.
///
/// @code
/// const Signal count(1, Type::s32, device);
/// label_into(mask, labels, count);
/// @endcode
OPP_API void label_into(const ConstImageBatch& src, const ImageBatch& dst, const SignalView& count,
                        const LabelOptions& options = {}, Stream stream = {});

/// Labels the connected regions of equal integers, as label_into() does, and waits for their count.
/// @return How many regions there are; of a batch, in the image that has most.
///
/// @code const std::int64_t count = label(mask, labels, {.connectivity = Connectivity::four}); @endcode
OPP_API std::int64_t label(const ConstImageBatch& src, const ImageBatch& dst, const LabelOptions& options = {},
                           Stream stream = {});

/// Labels the connected regions of volumes, and leaves their count on the device. Raster order runs along x, then y and
/// then z.
/// @code label_into(volume, VolumeBatch(labels.crop({0, 0, 64, 8 * 48}), 8), {}); @endcode
OPP_API void label_into(const ConstVolumeBatch& src, const VolumeBatch& dst, const SignalView& count,
                        const LabelOptions& options = {}, Stream stream = {});

/// Labels the connected regions of volumes, and waits for their count.
/// @code const std::int64_t count = label(volume, VolumeBatch(labels.crop({0, 0, 64, 8 * 48}), 8)); @endcode
OPP_API std::int64_t label(const ConstVolumeBatch& src, const VolumeBatch& dst, const LabelOptions& options = {},
                           Stream stream = {});

/// Renumbers the labels that are in use from 1, in their order, so that no number is left out.
/// @param src Any integers. It may be dst.
/// @param dst One channel of integers of 32 or 64 bits.
/// @param count Empty, or a signal that gets the number of labels in each image, as for label_into().
/// @param highest Labels that are not from 1 to this number become 0, but the highest std::int64_t sets no limit. It is
///   quickest if this is at most 64 times the number of pixels.
///
/// @code compress_labels_into(mask, labels, {}, 255); @endcode
OPP_API void compress_labels_into(const ConstImageBatch& src, const ImageBatch& dst, const SignalView& count,
                                  std::int64_t highest, Stream stream = {});

/// Renumbers labels in place, as compress_labels_into() does, and waits for the new highest label.
/// @param labels The labels, which are changed.
/// @param highest Labels that are not from 1 to this number become 0.
///
/// @code const std::int64_t count = compress_labels(labels, 1000); @endcode
OPP_API std::int64_t compress_labels(const ImageBatch& labels, std::int64_t highest, Stream stream = {});

/// The size and the place of one labelled region.
struct Region {
  /// The number of its pixels.
  std::int64_t area = 0;
  /// Its bounding box, in pixels.
  Rect box;
  /// The mean x of its pixels, or NaN if it has none.
  double centroid_x = 0;
  /// The mean y of its pixels, or NaN if it has none.
  double centroid_y = 0;
};

/// Measures the area, the box and the centroid of each label, and leaves them on the device.
/// @param labels Any integers.
/// @param table For each image, one channel of f64. Row i gets the seven numbers of the Region with label i + 1.
///
/// @code
/// const Image table({7, 100}, Type::f64, 1, device);
/// measure_regions_into(labels, table);
/// @endcode
OPP_API void measure_regions_into(const ConstImageBatch& labels, const ImageBatch& table, Stream stream = {});

/// Measures the area, the box and the centroid of each label, and waits for them.
/// @param labels Any integers.
/// @param count The number of labels, from 1 on, that are measured.
/// @return Those regions of each image in turn.
///
/// @code const std::vector<Region> regions = measure_regions(labels, label(mask, labels)); @endcode
OPP_API std::vector<Region> measure_regions(const ConstImageBatch& labels, std::int64_t count, Stream stream = {});

/// What else measure_regions() takes into account in an image.
struct RegionOptions {
  /// If given, an image whose values are measured under each label. It has one channel of any real type, and the size
  /// of the labels.
  std::optional<ConstImageBatch> intensity = {};
  /// The size of a pixel, in the unit of the areas and the centroids.
  VoxelSize spacing = {};
};

/// What else measure_regions() takes into account in a volume.
struct VolumeRegionOptions {
  /// If given, a volume whose values are measured under each label. It has one channel of any real type, and the size
  /// of the labels.
  std::optional<ConstVolumeBatch> intensity = {};
  /// The size of a voxel, in the unit of the volumes and the centroids.
  VoxelSize spacing = {};
};

/// The size, the place and the intensities of one labelled region. Each array has x, y and z; for an image, z is 0. A
/// label that has no pixel gets NaN for the centroid, the mean and the extremes, and 0 for the rest. One NaN among the
/// intensities makes all four of their measures NaN.
struct RegionMeasures {
  /// The number of pixels or voxels, times the area or the volume of one.
  double area = 0;
  /// The first pixel or voxel of the bounding box.
  std::array<std::int64_t, 3> corner = {};
  /// The size of the bounding box, in pixels or voxels.
  std::array<std::int64_t, 3> extent = {};
  /// The mean position, in the unit of the spacing, from the centre of the first pixel.
  std::array<double, 3> centroid = {};
  /// The sum of the intensity's levels, or 0 without an intensity.
  double sum = 0;
  /// The mean of those levels.
  double mean = 0;
  /// The lowest of those levels.
  double minimum = 0;
  /// The highest of those levels.
  double maximum = 0;
};

/// Measures each label with a spacing or with intensities, and leaves the results on the device.
/// @param table For each image, one channel of f64. Row i gets the numbers of the RegionMeasures with label i + 1,
///   without z: 7, or 11 with intensities.
///
/// @code
/// const Image table({11, 100}, Type::f64, 1, device);
/// measure_regions_into(labels, {.intensity = gray}, table);
/// @endcode
OPP_API void measure_regions_into(const ConstImageBatch& labels, const RegionOptions& options, const ImageBatch& table,
                                  Stream stream = {});

/// Measures each label of volumes, and leaves the results on the device.
/// @param table For each volume, one channel of f64. Row i gets the numbers of the RegionMeasures with label i + 1: 10,
///   or 14 with intensities.
///
/// @code
/// const Image table({10, 100}, Type::f64, 1, device);
/// measure_regions_into(volume, {.spacing = {0.25, 0.25, 1}}, table);
/// @endcode
OPP_API void measure_regions_into(const ConstVolumeBatch& labels, const VolumeRegionOptions& options,
                                  const ImageBatch& table, Stream stream = {});

/// Measures each label with a spacing or with intensities, and waits for the results of each image in turn.
/// @code const double brightness = measure_regions(labels, {.intensity = gray}, label(mask, labels))[0].mean; @endcode
OPP_API std::vector<RegionMeasures> measure_regions(const ConstImageBatch& labels, const RegionOptions& options,
                                                    std::int64_t count, Stream stream = {});

/// Measures each label of volumes, and waits for the results of each volume in turn.
/// @code
/// const double microlitres = measure_regions(volume, {.spacing = {0.5, 0.5, 2}}, 1)[0].area;  // from millimetres
/// @endcode
OPP_API std::vector<RegionMeasures> measure_regions(const ConstVolumeBatch& labels, const VolumeRegionOptions& options,
                                                    std::int64_t count, Stream stream = {});

/// The options of find_contours().
struct ContourOptions {
  /// Which pixels of a region are neighbours.
  Connectivity connectivity = Connectivity::eight;
};

/// One closed edge of a region.
struct Contour {
  /// The region's number.
  std::int64_t label = 0;
  /// Whether it is the edge of a hole, and not the outer one.
  bool is_hole = false;
  /// The region's pixels along its edge, from the first in raster order, with the region on the right. A pixel comes
  /// again each time that the edge returns to it.
  std::vector<Offset> points;
};

/// Traces the edges of all regions but 0 in each image of a batch, and waits for them.
/// @param labels Any integers.
/// @return For each image, its contours by label, with the negative ones last, and within a label in raster order.
///
/// @code
/// const auto contours = find_contours_of_each(ConstImageBatch::list(std::array{mask.view(), gray.view()}));
/// @endcode
OPP_API std::vector<std::vector<Contour>> find_contours_of_each(const ConstImageBatch& labels,
                                                                const ContourOptions& options = {}, Stream stream = {});

/// Traces the edges of all regions but 0 in one image, and waits for them. They have the order of
/// find_contours_of_each().
/// @param labels Any integers.
///
/// @code const std::vector<Offset> outline = find_contours(labels)[0].points; @endcode
OPP_API std::vector<Contour> find_contours(const ConstImageView& labels, const ContourOptions& options = {},
                                           Stream stream = {});

/// Which pixels a flood spreads to. A pixel joins if each of its channels is from `low` to `high`, both included.
struct FloodOptions {
  /// Which pixels are neighbours.
  Connectivity connectivity = Connectivity::four;
  /// The lowest level that joins. The default is 0.
  Scalar low = {};
  /// The highest level that joins. The default is 0.
  Scalar high = {};
  /// Adds the seed's value to both limits.
  bool relative = true;
  /// If given, a `low` for each image: one number, or one for each channel.
  std::optional<Each> each_low = {};
  /// If given, a `high` for each image: one number, or one for each channel.
  std::optional<Each> each_high = {};
};

/// Selects the connected pixels around a seed that are like it, as a magic wand does.
/// @param src 1 to 4 channels of any real type.
/// @param seed The pixel to start from. It is in the region even if it is out of range.
/// @param mask One channel of u8, which gets 255 in the region and 0 elsewhere.
///
/// @code flood(photo, {320, 240}, mask, {.low = -10, .high = 10}); @endcode
OPP_API void flood(const ConstImageBatch& src, Offset seed, const ImageBatch& mask, const FloodOptions& options = {},
                   Stream stream = {});

/// Selects the connected pixels around a seed of each image's own.
/// @param seeds An x and a y for each image, in pixels. A seed in GPU memory that is outside its image gives an empty
///   region.
///
/// @code flood(photo, Each({320, 240}, 2), mask); @endcode
OPP_API void flood(const ConstImageBatch& src, const Each& seeds, const ImageBatch& mask,
                   const FloodOptions& options = {}, Stream stream = {});

/// Paints the region that flood() selects, in place.
/// @param image The images to paint.
/// @param seed The pixel to start from.
/// @param value The colour, in the image's levels.
///
/// @code flood_fill(picture, {0, 0}, {255, 0, 0}, {.low = -10, .high = 10}); @endcode
OPP_API void flood_fill(const ImageBatch& image, Offset seed, const Scalar& value, const FloodOptions& options = {},
                        Stream stream = {});

/// Paints the region around a seed of each image's own.
/// @param seeds An x and a y for each image, in pixels.
///
/// @code flood_fill(picture, Each({0, 0}, 2), {255, 0, 0}); @endcode
OPP_API void flood_fill(const ImageBatch& image, const Each& seeds, const Scalar& value,
                        const FloodOptions& options = {}, Stream stream = {});

/// The options of watershed().
struct WatershedOptions {
  /// Which pixels are neighbours.
  Connectivity connectivity = Connectivity::eight;
  /// If given, the seeds of the regions: one channel of integers that dst can hold, which are positive at the markers.
  /// Of volumes, it is their stacked().
  std::optional<ConstImageBatch> markers = {};
  /// If given, one channel of integers, in the same way. Pixels where it is 0 take no part, and get 0.
  std::optional<ConstImageBatch> mask = {};
};

/// Divides a relief into basins, which separates objects that touch, and leaves the highest label on the device.
///
/// With markers, each pixel gets the label of the one whose rising water reaches it first, or 0 if none does. Otherwise
/// it gets the number of the local minimum that it drains to, from 1 in raster order. docs/segmentation.md says how
/// ties are decided.
/// @param src The heights: one channel of any real type.
/// @param dst One channel of integers of 32 or 64 bits.
/// @param count Empty, or a signal that gets the highest label of each image, as for label_into().
///
/// @code watershed_into(values, labels, {}, {.markers = gray, .mask = mask}); @endcode
OPP_API void watershed_into(const ConstImageBatch& src, const ImageBatch& dst, const SignalView& count,
                            const WatershedOptions& options = {}, Stream stream = {});

/// Divides volumes into basins, and leaves the highest label on the device.
/// @code
/// watershed_into(volume, VolumeBatch(labels.crop({0, 0, 64, 8 * 48}), 8), {}, {.markers = result_volume.stacked()});
/// @endcode
OPP_API void watershed_into(const ConstVolumeBatch& src, const VolumeBatch& dst, const SignalView& count,
                            const WatershedOptions& options = {}, Stream stream = {});

/// Divides a relief into basins, as watershed_into() does, and waits for the highest label in any image.
/// @code const std::int64_t basins = watershed(values, labels); @endcode
OPP_API std::int64_t watershed(const ConstImageBatch& src, const ImageBatch& dst, const WatershedOptions& options = {},
                               Stream stream = {});

/// Divides volumes into basins, and waits for the highest label in any of them.
/// @code const std::int64_t basins = watershed(volume, VolumeBatch(labels.crop({0, 0, 64, 8 * 48}), 8)); @endcode
OPP_API std::int64_t watershed(const ConstVolumeBatch& src, const VolumeBatch& dst,
                               const WatershedOptions& options = {}, Stream stream = {});

}  // namespace opp
