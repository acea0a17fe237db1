#pragma once

// Connected regions of pixels. A label image has one channel of u32 or s32. Results are the same on every device and
// from run to run.

#include <optional>
#include <vector>

#include "opp/window.hpp"

namespace opp {

/// Whether pixels that touch only at a corner are neighbours.
enum class Connectivity { four, eight };

/// The most pixels of an image here, and for contours a quarter of that.
inline constexpr std::int64_t kMaxRegionPixels = 0xfffffffe;

struct LabelOptions {
  Connectivity connectivity = Connectivity::eight;
  /// Pixels of this value get label 0. With none, every pixel is in a region.
  std::optional<std::int64_t> background = 0;
};

/// Numbers the regions of equal integers from 1, in the raster order of their first pixels. `count` is empty, or one
/// number of any real type on src's device.
OPP_API void label_into(const ConstImageView& src, const ImageView& dst, const SignalView& count,
                        const LabelOptions& options = {}, Stream stream = {});

/// Waits, and returns how many regions there are.
OPP_API std::int64_t label(const ConstImageView& src, const ImageView& dst, const LabelOptions& options = {},
                           Stream stream = {});

/// Renumbers the labels that are in use from 1, in their order. Those that are not from 1 to `highest` become 0. Waits,
/// and returns the new highest.
OPP_API std::int64_t compress_labels(const ImageView& labels, std::int64_t highest, Stream stream = {});

struct Region {
  std::int64_t area = 0;
  Rect box;
  /// NaN if there is no pixel.
  double centroid_x = 0;
  double centroid_y = 0;
};

/// Row i of `table` gets the seven numbers of the Region with label i + 1, as one channel of f64.
OPP_API void measure_regions_into(const ConstImageView& labels, const ImageView& table, Stream stream = {});

/// Waits, and returns the regions with labels 1 to `count`.
OPP_API std::vector<Region> measure_regions(const ConstImageView& labels, std::int64_t count, Stream stream = {});

struct ContourOptions {
  Connectivity connectivity = Connectivity::eight;
};

struct Contour {
  std::int64_t label = 0;
  bool is_hole = false;
  /// The region's pixels along its edge, from the first in raster order, with the region on the right. A pixel comes
  /// again each time that the edge returns to it.
  std::vector<Offset> points;
};

/// Waits, and returns the edges of all regions but 0: by label, and within a label in raster order.
OPP_API std::vector<Contour> find_contours(const ConstImageView& labels, const ContourOptions& options = {},
                                           Stream stream = {});

struct FloodOptions {
  Connectivity connectivity = Connectivity::four;
  /// A pixel joins if each of its channels is from `low` to `high`, both included.
  Scalar low = {};
  Scalar high = {};
  /// Adds the seed's value to both.
  bool relative = true;
};

/// Sets `mask`, one channel of u8, to 255 in the region around the seed and to 0 elsewhere. src has 1 to 4 channels of
/// any real type. The seed is in the region even if it is out of range.
OPP_API void flood(const ConstImageView& src, Offset seed, const ImageView& mask, const FloodOptions& options = {},
                   Stream stream = {});

/// Gives that region a value.
OPP_API void flood_fill(const ImageView& image, Offset seed, const Scalar& value, const FloodOptions& options = {},
                        Stream stream = {});

struct WatershedOptions {
  Connectivity connectivity = Connectivity::eight;
};

/// Gives each pixel the number of the local minimum that it drains to, from 1 in raster order. Water takes the lowest
/// neighbour, and leaves a plateau at a pixel that has a lower one; among equals, the first in raster order. src has
/// one channel of a real type of up to 32 bits, and `count` is as for label_into().
OPP_API void watershed_into(const ConstImageView& src, const ImageView& dst, const SignalView& count,
                            const WatershedOptions& options = {}, Stream stream = {});

/// Waits, and returns how many basins there are.
OPP_API std::int64_t watershed(const ConstImageView& src, const ImageView& dst, const WatershedOptions& options = {},
                               Stream stream = {});

}  // namespace opp
