#pragma once

/// @file
/// Edges, corners, lines and descriptors. Results are the same on every device and from run to run.

#include <numbers>
#include <vector>

#include "opp/batch.hpp"
#include "opp/filter.hpp"

namespace opp {

/// The thresholds and the gradient of canny(). A threshold is in the levels of the gradient, which is not normalised:
/// with Sobel's 3 x 3 kernel, a step of one level gives 4.
struct Canny {
  /// The level that an edge's gradient is above all along it.
  double low = 0;
  /// The level that an edge's gradient is above somewhere.
  double high = 0;
  /// How the gradient's length is measured.
  Norm norm = Norm::l2;
  /// Whose kernel the derivatives use.
  Smoothing smoothing = Smoothing::sobel;
  /// The side of that kernel in pixels: 3, or for Sobel's smoothing also 5.
  int size = 3;
  /// If given, a `low` for each image.
  std::optional<Each> each_low = {};
  /// If given, a `high` for each image.
  std::optional<Each> each_high = {};
};

/// Finds thin, connected edges by Canny's method. It does not blur the image first.
/// @param src 1 to 4 channels of u8, of which each pixel takes the first with the longest gradient.
/// @param canny The two thresholds, and the gradient's kernel.
/// @param dst One channel of u8, which gets 255 on the edges and 0 elsewhere. Edges end where it does.
/// @param options Only the border and the origin apply.
///
/// @code canny(photo, {.low = 50, .high = 150}, mask); @endcode
OPP_API void canny(const ConstImageBatch& src, const Canny& canny, const ImageBatch& dst,
                   const WindowOptions& options = {}, Stream stream = {});

/// The parameters of harris_response().
struct Harris {
  /// The side of the square over which the products of the derivatives are summed, in pixels.
  int window = 3;
  /// The weight of the squared trace. A larger one counts fewer places as corners.
  double k = 0.04;
  /// A factor of the result.
  double scale = 1;
  /// Whose kernel the derivatives use.
  Smoothing smoothing = Smoothing::sobel;
  /// The side of that kernel, in pixels.
  int size = 3;
};

/// Scores how much each pixel is a corner, by Harris's measure of the structure tensor: `scale * (det - k * trace^2)`.
/// @param src An image as gradient() takes it.
/// @param harris The window and the constants.
/// @param dst One channel of f32.
/// @param options The border also continues the derivatives outside dst, with 0 as the constant.
///
/// @code harris_response(gray, {.window = 5}, values); @endcode
OPP_API void harris_response(const ConstImageBatch& src, const Harris& harris, const ImageBatch& dst,
                             const WindowOptions& options = {}, Stream stream = {});

/// The most cells of a Hough transform: distances times angles.
inline constexpr std::int64_t kMaxHoughCells = 1 << 28;

/// The grid of lines that a Hough transform tries, and which of them it reports.
struct HoughOptions {
  /// A line has more than this number of votes. Each pixel on it is one vote.
  std::int64_t threshold = 100;
  /// The spacing of the grid's distances, in pixels.
  double distance_step = 1;
  /// The spacing of the grid's angles, in radians.
  double angle_step = std::numbers::pi / 180;
  /// The first angle, in radians.
  double min_angle = 0;
  /// The end of the angles, in radians, which is itself left out.
  double max_angle = std::numbers::pi;
  /// If given, a `threshold` for each image.
  std::optional<Each> each_threshold = {};
};

/// A straight line that was found: `x cos(angle) + y sin(angle) = distance`.
struct Line {
  /// The signed distance from the top left pixel, in pixels.
  double distance = 0;
  /// The direction of the line's normal, in radians.
  double angle = 0;
  /// The number of pixels on the line.
  std::int64_t votes = 0;
};

/// Finds straight lines by a Hough transform, and leaves them on the device. They are the local maxima of the votes,
/// most first, and then by angle and distance.
/// @param src One channel of u8, such as the result of canny(). The pixels that are not 0 vote.
/// @param table For each image, a row of three f64 for as many lines as are wanted. It gets the numbers of each Line,
///   and zeros after the last.
/// @param count Empty, or a signal of any real type that gets the number of lines in each image.
///
/// @code
/// const Image table({3, 20}, Type::f64, 1, device);
/// hough_lines_into(mask, table, {}, {.threshold = 200});
/// @endcode
OPP_API void hough_lines_into(const ConstImageBatch& src, const ImageBatch& table, const SignalView& count,
                              const HoughOptions& options = {}, Stream stream = {});

/// Finds the straight lines of each image of a batch, as hough_lines_into() does, and waits for them.
/// @param most The largest number of lines for one image.
///
/// @code
/// const auto lines = hough_lines_of_each(ConstImageBatch::list(std::array{mask.view(), gray.view()}), 20);
/// @endcode
OPP_API std::vector<std::vector<Line>> hough_lines_of_each(const ConstImageBatch& src, std::int64_t most,
                                                           const HoughOptions& options = {}, Stream stream = {});

/// Finds the straight lines of one image, as hough_lines_into() does, and waits for them.
/// @param most The largest number of lines.
///
/// @code const std::vector<Line> lines = hough_lines(mask, 20, {.threshold = 200}); @endcode
OPP_API std::vector<Line> hough_lines(const ConstImageView& src, std::int64_t most, const HoughOptions& options = {},
                                      Stream stream = {});

/// The shape of a descriptor of hog().
struct Hog {
  /// The side of a cell in pixels, 1 to 255.
  int cell = 8;
  /// The side of a block in cells, 1 to 16. Blocks lie one cell apart.
  int block = 2;
  /// The number of directions, 1 to 64. Bin i is centred on i / bins of half a turn.
  int bins = 9;
};

/// Counts the numbers in the descriptor of one window.
/// @param window The window's size in pixels. Those that fill no cell are left out.
/// @param hog The cells, blocks and bins.
///
/// @code assert(hog_length({64, 128}, {}) == 3780); @endcode
OPP_API std::int64_t hog_length(Size window, const Hog& hog);

/// Describes windows of an image by histograms of oriented gradients, after Dalal and Triggs.
/// @param src An image as gradient() takes it.
/// @param corners The top left pixel of each window.
/// @param window The windows' size in pixels. 0 x 0 stands for each image's own size.
/// @param hog The cells, blocks and bins.
/// @param dst One channel of f32. Row i describes the window at `corners[i]`: its blocks in raster order, each with its
///   cells in raster order, and of length 1 or 0.
/// @param options Only the border and the origin apply.
///
/// @code
/// const Image descriptors({hog_length({64, 128}, {}), 2}, Type::f32, 1, device);
/// hog(photo, {{0, 0}, {200, 100}}, {64, 128}, {}, descriptors);
/// @endcode
OPP_API void hog(const ConstImageBatch& src, const std::vector<Offset>& corners, Size window, const Hog& hog,
                 const ImageBatch& dst, const WindowOptions& options = {}, Stream stream = {});

}  // namespace opp
