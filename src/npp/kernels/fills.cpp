#include "npp/kernels/fills.hpp"

#include <numeric>

#include "ops/each_place.hpp"
#include "ops/statistics/results.hpp"

namespace opp {

std::optional<detail::PaintedRegion> detail::paint_region(const ConstImageView& mask, Offset seed, const Scalar& inner,
                                                          const Scalar& outer, const ImageView& image, bool measures,
                                                          Stream stream) {
  using Totals = PaintRegion::Totals;
  const Device device = image.device();
  PaintRegion paint{Plane(mask), Plane(image), image.type(), image.channels(), seed, {}, {}, false, nullptr};
  for (int c = 0; c < image.channels(); ++c) {
    paint.inner[c] = saturate<u32>(inner[c].real());
    paint.outer[c] = saturate<u32>(outer[c].real());
    paint.has_boundary |= paint.inner[c] != paint.outer[c];
  }
  const auto run = [&] {
    for_each_place(device, {image.width(), divide_up(image.height(), PaintRegion::kRows)}, stream, paint);
  };
  if (!measures) {
    run();
    return {};
  }
  const Totals totals = fetched<Totals>(1, device, stream, [&](Totals* place) {
    fill(0, SignalView(place, sizeof(Totals), Type::u8, device), {}, stream);
    paint.totals = place;
    run();
  })[0];
  const auto extreme = [&](int k) { return static_cast<s64>(std::ranges::max(totals.extremes[k].values)); };
  return PaintedRegion{{~extreme(0), ~extreme(1)},
                       {extreme(2), extreme(3)},
                       std::accumulate(std::begin(totals.areas.values), std::end(totals.areas.values), 0U),
                       totals.seed_value};
}

}  // namespace opp
