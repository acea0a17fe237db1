#include <cmath>

#include "npp/adapters/filters.hpp"
#include "npp/adapters/scratch.hpp"
#include "npp/kernels/medians.hpp"
#include "ops/filter/variants.hpp"

namespace opp::npp {
namespace {

void give_size(int* bytes, int value) {
  require_pointer(bytes, "hpBufferSize");
  *bytes = value;
}

void check_roi(NppiSize roi) {
  if (roi.width < 0 || roi.height < 0) throw Refusal(NPP_SIZE_ERROR, "oSizeROI is negative");
}

/// The side of a window that reaches so far, or 0 if there is no such window.
int side_for(double radius) {
  return radius >= 0 && radius < kMaxWindowLength ? 2 * static_cast<int>(std::ceil(radius)) + 1 : 0;
}

}  // namespace

void sharpen_unsharp(Call& call, const Pixels& src, const Pixels& dst, NppiPoint offset, NppiSize roi, float radius,
                     float sigma, float weight, float threshold, int border, void* /*scratch*/) {
  // NPP takes the ROI's size for the image's, and the threshold as a share of half the type's range.
  const auto [from, to, size, options] =
      Windowed(call, src, dst, roi, {roi, offset, border}, {side_for(radius), side_for(radius)});
  const double levels = dst.type() == Type::f32 ? 1 : full_scale(dst.type()) / 2;
  unsharp_mask(from, {{.sigma = sigma, .window = size}, weight, threshold * levels}, to, options, call.stream());
}

void smooth_bilateral(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int radius, int stride,
                      float value_variance, float space_variance, const Edges& edges) {
  auto [from, to, size, options] = Windowed(call, src, dst, roi, edges, {side_for(radius), side_for(radius)});
  options.anchor = {};
  bilateral_filter(from, {radius, std::sqrt(double{value_variance}), std::sqrt(double{space_variance}), false, stride},
                   to, options, call.stream());
}

void smooth_wiener(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, NppiSize size, NppiPoint anchor,
                   const float* noise, const Edges& edges) {
  const Offset lead{std::int64_t{size.width} - 1 - anchor.x, std::int64_t{size.height} - 1 - anchor.y};
  const Windowed window(call, src, call.view(dst, roi), edges, Extent(size), lead, dst.keeps_alpha());
  require_pointer(noise, "aNoise");
  if (lead.x != window.options.anchor->x || lead.y != window.options.anchor->y)
    throw Refusal(NPP_ANCHOR_ERROR, "oAnchor is outside the mask");
  // The noise is that of values from 0 to 1. A noise of 0 asks for the variances, from which to estimate it.
  std::array<double, 4> variances{};
  for (int c = 0; c < (dst.keeps_alpha() ? 3 : window.to.channels()); ++c)
    variances[c] = noise[c] * full_scale(dst.type()) * full_scale(dst.type());
  detail::wiener_or_variance(window.from, window.size,
                             Scalar(std::span<const double>(variances).first(window.to.channels())), window.to,
                             window.options, call.stream());
}

void threshold_by_box(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, NppiSize size, float delta,
                      Npp8u above, Npp8u otherwise, const Edges& edges) {
  const Windowed window(call, src, dst, roi, edges, size);
  adaptive_threshold(window.from, {window.size, delta, static_cast<double>(above), static_cast<double>(otherwise)},
                     window.to, window.options, call.stream());
}

void pick_median(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, NppiSize size, NppiPoint anchor,
                 void* /*scratch*/, const Edges& edges) {
  const auto [from, to, window, options] = Windowed(call, src, dst, roi, edges, size, anchor);
  const std::int64_t area = window.width * window.height;
  if (area % 2 != 0) return median_filter(from, window, to, options, call.stream());
  // Of an even number, NPP takes the mean of the middle two.
  const Image lower = Image::temporary(to.size(), to.type(), to.channels(), to.device(), call.stream());
  rank_filter(from, window, area / 2 - 1, lower, options, call.stream());
  median_filter(from, window, to, options, call.stream());
  detail::average_middle_two(lower, to, options.keep_alpha, call.stream());
}

void box_scratch_size(NppiSize roi, int channels, int* bytes) {
  if (channels < 0) throw Refusal(NPP_NUMBER_OF_CHANNELS_ERROR, "nChannels is negative");
  check_roi(roi);
  give_size(bytes, kUnusedScratchBytes);
}

void unsharp_scratch_size(float /*radius*/, float /*sigma*/, int* bytes) { give_size(bytes, kUnusedScratchBytes); }

void median_scratch_size(Call& /*call*/, NppiSize roi, NppiSize size, Npp32u* bytes, int /*border*/) {
  if (size.width < 0 || size.height < 0) throw Refusal(NPP_MASK_SIZE_ERROR, "oMaskSize is negative");
  check_roi(roi);
  require_pointer(bytes, "nBufferSize");
  *bytes = 0;
}

}  // namespace opp::npp
