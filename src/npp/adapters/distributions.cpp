// Histograms, integral images and radial profiles.

#include <algorithm>

#include "npp/adapters/statistics.hpp"
#include "npp/kernels/circles.hpp"
#include "ops/statistics/listed.hpp"

namespace opp::npp {
namespace {

int bins_between(int levels) {
  if (levels < 2)
    throw Refusal(NPP_HISTOGRAM_NUMBER_OF_LEVELS_ERROR,
                  "nLevels is " + std::to_string(levels) + ", but must be at least 2");
  return levels - 1;
}

/// describe(channel, histogram) gives the bins their edges.
template <class Describe>
void count_bins(Call& call, const Pixels& src, NppiSize roi, Npp32s* const* counts, const int* levels, Npp8u* scratch,
                const Describe& describe) {
  const ConstImageView from = call.view(src, roi);
  require_pointer(counts, "pHist");
  require_pointer(levels, "nLevels");
  call.use_scratch("pBuffer", scratch, scratch_bytes(PerPixel::nothing, roi));
  std::vector<Histogram> histograms;
  for (int channel = 0; channel < (src.keeps_alpha() ? 3 : from.channels()); ++channel) {
    histograms.push_back({call.numbers("pHist", counts[channel], bins_between(levels[channel]), Type::s32)});
    describe(channel, histograms.back());
  }
  if (!from.empty()) histogram(from, histograms, {}, call.stream());
}

ImageView integral_view(const Call& call, const Pixels& dst, Size size) {
  return call.view(dst, {size.width + 1, size.height + 1}, 0, 1);
}

}  // namespace

void even_levels(Npp32s* levels, int count, int low, int high) {
  require_pointer(levels, "hpLevels");
  const int bins = bins_between(count);
  const std::int64_t range = std::int64_t{high} - low;
  for (std::int64_t i = 0; i <= bins; ++i)
    levels[i] = static_cast<Npp32s>(low + i * (range / bins) + std::min(i, range % bins));
}

void count_even_bins(Call& call, const Pixels& src, NppiSize roi, Npp32s* const* counts, const int* levels,
                     const int* low, const int* high, Npp8u* scratch) {
  count_bins(call, src, roi, counts, levels, scratch, [&](int channel, Histogram& bins) {
    const std::int64_t count = bins.counts.length();
    require_pointer(low, "nLowerLevel");
    require_pointer(high, "nUpperLevel");
    // NPP's bins have a whole width, and so may end before the upper level.
    const std::int64_t range = std::int64_t{high[channel]} - low[channel];
    const std::int64_t excess = range > count ? range % count : 0;
    // Narrower bins have fractions as edges. Moved a little, no rounding takes one past a pixel that lies on it.
    const double nudge = range < count ? 0.5 / static_cast<double>(count) : 0;
    bins.low = low[channel] - nudge;
    bins.high = static_cast<double>(high[channel] - excess) - nudge;
  });
}

template <class Edge>
void count_given_bins(Call& call, const Pixels& src, NppiSize roi, Npp32s* const* counts, const Edge* const* edges,
                      const int* levels, Npp8u* scratch) {
  count_bins(call, src, roi, counts, levels, scratch, [&](int channel, Histogram& bins) {
    require_pointer(edges, "pLevels");
    bins.edges = call.table("pLevels", edges[channel], levels[channel], kTypeOf<Edge>);
  });
}

template void count_given_bins(Call&, const Pixels&, NppiSize, Npp32s* const*, const Npp32s* const*, const int*,
                               Npp8u*);
template void count_given_bins(Call&, const Pixels&, NppiSize, Npp32s* const*, const Npp32f* const*, const int*,
                               Npp8u*);

void histogram_scratch_size(Call& /*call*/, NppiSize roi, const int* levels, std::size_t* bytes) {
  require_pointer(levels, "nLevels");
  scratch_size(PerPixel::nothing, roi, bytes);
}

void integrate_pixels(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, double start) {
  const ConstImageView from = call.view(src, roi);
  const ImageView to = integral_view(call, dst, from.size());
  if (!from.empty()) integral(call.apart(from, to), to, {.start = start}, call.stream());
}

void integrate_squares(Call& call, const Pixels& src, const Pixels& dst, const Pixels& squares, NppiSize roi,
                       double start, double squares_start) {
  const ConstImageView from = call.view(src, roi);
  const ImageView to = integral_view(call, dst, from.size());
  const ImageView squares_to = integral_view(call, squares, from.size());
  if (from.empty()) return;
  const ConstImageView kept = call.apart(call.apart(from, to), squares_to);
  integral(kept, squares_to, {.squares = true, .start = squares_start}, call.stream());
  integral(kept, to, {.start = start}, call.stream());
}

void integrate_signal(Call& call, const Pixels& src, const Pixels& dst, Extent length, Npp8u* scratch) {
  const ImageView to = call.view(dst, length);
  const ConstImageView from = call.source(src, to);
  call.use_scratch("pDeviceBuffer", scratch, scratch_bytes(PerPixel::running_sum, length));
  running_sum(from, to, {.exclusive = true}, call.stream());
}

void deviation_in_rect(Call& call, const Pixels& sums, const Pixels& squares, const Pixels& dst, NppiSize roi,
                       NppiRect rect, int scale_factor) {
  const ImageView to = call.view(dst, roi);
  const Rect window{rect.x, rect.y, rect.width, rect.height};
  if (rect.x < 0 || rect.y < 0 || rect.width < 1 || rect.height < 1)
    throw Refusal(NPP_RECTANGLE_ERROR, "oRect is empty, or starts before the image");
  const Size reach{window.x + window.width + to.width(), window.y + window.height + to.height()};
  const auto source = [&](const Pixels& pixels) { return call.apart(call.view(pixels, reach, 0, 1), to); };
  window_deviation(source(sums), source(squares), window, to, {.shift = std::clamp(scale_factor, -64, 64)},
                   call.stream());
}

void profile_of_circles(Call& call, const Pixels& src, NppiSize roi, NppiPoint32f center, NppiProfileData* rings,
                        int count) {
  static_assert(sizeof(CircleRecord) == sizeof(NppiProfileData));
  const ConstImageView from = call.view(src, roi);
  call.require_reachable("pProfileData", rings);
  if (!std::isfinite(center.x) || !std::isfinite(center.y))
    throw Refusal(NPP_BAD_ARGUMENT_ERROR, "oCenter is not finite");
  detail::measure_circles({Plane(from), center.x, center.y, reinterpret_cast<CircleRecord*>(rings)}, count,
                          from.device(), call.stream());
}

void profile_of_ellipses(Call& call, const Pixels& src, NppiSize roi, NppiPoint32f center, float stretch, float angle,
                         NppiProfileData* rings, int count) {
  const ConstImageView from = call.view(src, roi);
  const Device device = call.table("pProfileData", rings, 0, Type::f32).device();
  if (!(stretch > 0)) throw Refusal(NPP_RANGE_ERROR, "nAstigmatismRatio must be positive");
  detail::radial_profile_with_integer_counts(from, center.x, center.y,
                                             {rings, {1, count}, sizeof(NppiProfileData), Type::f32, 3, device},
                                             {stretch, angle}, call.stream());
}

}  // namespace opp::npp
