#include "npp/adapters/features.hpp"

#include "ops/features/canny.hpp"
#include "ops/features/hog.hpp"
#include "ops/features/hough.hpp"

namespace opp::npp {
namespace {

Smoothing smoothing_of(int kernel) {
  if (kernel != NPP_FILTER_SOBEL && kernel != NPP_FILTER_SCHARR)
    throw Refusal(NPP_BAD_ARGUMENT_ERROR, "eFilterType is " + std::to_string(kernel));
  return kernel == NPP_FILTER_SOBEL ? Smoothing::sobel : Smoothing::scharr;
}

/// These operations place their windows themselves, and NPP always gives them the whole image.
Windowed centred(Call& call, const Pixels& src, const ImageView& dst, Edges edges, Npp8u* scratch, int bytes) {
  if (edges.type == NPP_BORDER_NONE) edges.type = NPP_BORDER_REPLICATE;
  Windowed window(call, src, dst, edges, {1, 1}, {}, false);
  call.use_scratch("the scratch buffer", scratch, bytes);
  window.options.anchor = {};
  return window;
}

HoughGrid grid_for(NppiSize roi, NppPointPolar steps, int most) {
  if (roi.width < 0 || roi.height < 0) throw Refusal(NPP_SIZE_ERROR, "oSizeROI is negative");
  if (!(steps.rho > 0 && steps.theta > 0 && std::isfinite(steps.rho + steps.theta)) || most < 0)
    throw Refusal(NPP_BAD_ARGUMENT_ERROR, "nDelta must be positive, and nMaxLineCount cannot be negative");
  const double reach = std::numbers::sqrt2 * std::max({roi.width, roi.height, 1}) / 2;
  // The manual has callers subtract half of this from a distance.
  const auto height = [&](double step) { return saturate<s64>(std::ceil(2 * reach / step)); };
  const s64 first = height(std::min(steps.rho, 1.0F)) / 2 - height(1) / 2;
  return {.distances = {height(steps.rho), static_cast<double>(first), steps.rho},
          .angles = {larger<s64>(saturate<s64>(std::ceil(180 / double{steps.theta} - 1e-4)), 1), 0, steps.theta},
          .radians = std::numbers::pi / 180,
          .centre = {roi.width / 2, roi.height / 2},
          .bias = reach / steps.rho,
          .least_value = 255,
          .least_votes = 1,
          .suppresses_in_5x5 = true,
          .keeps_spare_rows = true};
}

/// A point for each pixel, and for each cell its votes and the arrays that sort it.
int scratch_for_lines(NppiSize roi, const HoughGrid& grid) {
  const double cells = static_cast<double>(grid.distances.count) * static_cast<double>(grid.angles.count);
  return scratch_bytes(static_cast<double>(roi.width) * roi.height * sizeof(HoughPoint) + 32 * cells);
}

Hog hog_of(const NppiHOGConfig& config) {
  if (config.cellSize < 1 || config.histogramBlockSize % config.cellSize != 0)
    throw Refusal(NPP_NOT_SUPPORTED_MODE_ERROR, "histogramBlockSize is not a whole number of cells");
  return {config.cellSize, config.histogramBlockSize / config.cellSize, config.nHistogramBins};
}

}  // namespace

void find_edges(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int kernel, int mask_size, int low,
                int /*high*/, int norm, const Edges& edges, Npp8u* scratch) {
  const Windowed window = centred(call, src, call.view(dst, roi), edges, scratch, scratch_bytes(PerPixel::canny, roi));
  const Smoothing smoothing = smoothing_of(kernel);
  // NPP keeps every ridge that reaches the low threshold, whether or not it leads to one that reaches the high one.
  const double under_low = std::max(low - 1.0, 0.0);
  detail::canny(
      window.from,
      {under_low, under_low, norm_of(norm), smoothing, small_square(mask_size, smoothing == Smoothing::sobel).width},
      {.keeps_ties = true, .replicates_slopes = true, .ranks_by_l2 = true, .truncates_lengths = true}, window.to,
      window.options, call.stream());
}

void find_corners(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int kernel, int mask_size,
                  int window_size, float k, float scale, const Edges& edges, Npp8u* scratch) {
  const Windowed window = centred(call, src, call.view(dst, roi), edges, scratch, scratch_bytes(PerPixel::harris, roi));
  const Smoothing smoothing = smoothing_of(kernel);
  harris_response(window.from,
                  {small_square(window_size, true).width, k, scale, smoothing,
                   small_square(mask_size, smoothing == Smoothing::sobel).width},
                  window.to, window.options, call.stream());
}

void lines_scratch_size(NppiSize roi, NppPointPolar steps, int most, int* bytes) {
  give_scratch_size(roi, scratch_for_lines(roi, grid_for(roi, steps, most)), bytes);
}

void find_lines(Call& call, const Pixels& src, NppiSize roi, NppPointPolar steps, int threshold, NppPointPolar* lines,
                std::optional<const NppPointPolar*> range, int most, int* count, Npp8u* scratch) {
  const ConstImageView from = call.view(src, roi);
  HoughGrid grid = grid_for(roi, steps, most);
  const SignalView first = call.numbers("pDeviceLines", lines, 2, Type::f32);
  const SignalView found = call.numbers("pDeviceLineCount", count, 1, Type::s32);
  call.use_scratch("pDeviceBuffer", scratch, scratch_for_lines(roi, grid));
  grid.least_votes = std::max(threshold, 1);
  if (range) {
    require_pointer(*range, "oDstROI");
    grid.distances.least = (*range)[0].rho;
    grid.distances.most = (*range)[1].rho;
    grid.angles.least = (*range)[0].theta;
    grid.angles.most = (*range)[1].theta;
  }
  detail::find_lines(from, grid, {lines, {2, most}, first.step(), Type::f32, 1, first.device()}, found, call.stream());
}

void descriptors_size(NppiHOGConfig config, int count, int* bytes) {
  require_pointer(bytes, "hpDescriptorsSize");
  const s64 length = hog_length(Extent(config.detectionWindowSize), hog_of(config));
  if (count < 0 || count > kHighest<s32> / s64{sizeof(float)} / length)
    throw Refusal(NPP_SIZE_ERROR, "nLocations is negative, or the descriptors have 2^31 bytes or more");
  *bytes = static_cast<int>(count * length * s64{sizeof(float)});
}

void descriptors_scratch_size(NppiHOGConfig config, const NppiPoint* corners, int count, NppiSize roi, int* bytes) {
  require_pointer(corners, "hpLocations");
  int of_descriptors = 0;
  descriptors_size(config, count, &of_descriptors);
  // The histograms of the cells are no more than the descriptors, which repeat them.
  give_scratch_size(roi, scratch_bytes(of_descriptors + static_cast<double>(count) * sizeof(Offset)), bytes);
}

void describe_windows(Call& call, const Pixels& src, const NppiPoint* corners, int count, float* dst, NppiSize roi,
                      NppiHOGConfig config, const Edges& edges, Npp8u* scratch) {
  int bytes = 0;
  descriptors_scratch_size(config, corners, count, roi, &bytes);
  const Size size = Extent(config.detectionWindowSize);
  const SignalView first = call.numbers("pDstWindowDescriptorBuffer", dst, hog_length(size, hog_of(config)), Type::f32);
  const Windowed window = centred(call, src, {dst, {first.length(), count}, first.step(), Type::f32, 1, first.device()},
                                  edges, scratch, bytes);
  std::vector<Offset> places(count);
  for (int i = 0; i < count; ++i) places[i] = {corners[i].x, corners[i].y};
  detail::hog(window.from, places, size, hog_of(config), HogOrder::by_rows_of_cells, window.to, window.options,
              call.stream());
}

}  // namespace opp::npp
