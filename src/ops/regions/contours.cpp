#include "ops/regions/contours.hpp"

#include "opp/integral.hpp"
#include "ops/each_place.hpp"
#include "ops/sort.hpp"
#include "ops/statistics/results.hpp"

namespace opp {
namespace {

/// Gives each trail the leader of its whole cycle, by walking around it.
void walk_cycles(Trail* trails, s64 count) {
  for (u32 leader = 0; leader < count; ++leader) {
    if (trails[leader].leader != leader) continue;
    u32 distance = 0;
    for (u32 crack = trails[leader].before; crack != leader; crack = trails[crack].before) ++distance;
    for (u32 crack = trails[leader].before; crack != leader; crack = trails[crack].before)
      trails[crack] = {leader, distance--, trails[crack].before};
  }
}

/// The same in as many steps as the longest cycle could have bits in its length.
void double_trails(Temporary<Trail>& trails, Device device, Stream stream) {
  Temporary<Trail> doubled(trails.count(), device, stream);
  for (s64 length = 1; length < trails.count(); length *= 2) {
    for_each_place(device, {trails.count(), 1}, stream,
                   DoubleTrail{trails.data(), static_cast<u32>(length), doubled.data()});
    std::swap(trails, doubled);
  }
}

}  // namespace

Temporary<ContourStep> trace_contours(const ConstImageView& labels, u32 first_label, Connectivity connectivity,
                                      Stream stream) {
  const Device device = labels.device();
  const Size size = labels.size();
  const s64 pixels = size.width * size.height;
  const Temporary<u32> earlier(pixels + 1, device, stream);
  const Cracks cracks{Plane(labels), first_label, connectivity == Connectivity::eight, earlier.data()};
  fill(0, earlier.view().slice(pixels, 1), {}, stream);
  for_each_place(device, size, stream, CountCracks{cracks});
  running_sum(earlier.view(), earlier.view(), {.exclusive = true}, stream);
  const s64 count = downloaded(earlier.data() + pixels, 1, device, stream)[0];

  Temporary<Trail> trails(count, device, stream);
  for_each_place(device, size, stream, LinkCracks{cracks, trails.data()});
  device.is_cuda() ? double_trails(trails, device, stream) : walk_cycles(trails.data(), count);
  const Temporary<u32> cycle_starts(count, device, stream);
  for_each_place(device, size, stream, MeasureCycles{cracks, trails.data(), cycle_starts.data()});
  running_sum(cycle_starts.view(), cycle_starts.view(), {.exclusive = true}, stream);

  const Temporary<u32> keys(count, device, stream);
  const Temporary<ContourStep> steps(count, device, stream);
  for_each_place(device, size, stream,
                 PlaceCracks{cracks, trails.data(), cycle_starts.data(), keys.data(), steps.data()});
  const Temporary<u32> order = stable_order(keys.data(), count, 32, device, stream);
  Temporary<ContourStep> sorted(count, device, stream);
  for_each_place(device, {count, 1}, stream, GatherSteps{steps.data(), order.data(), sorted.data()});
  return sorted;
}

std::vector<Contour> find_contours(const ConstImageView& labels, const ContourOptions& options, Stream stream) {
  constexpr Check check("find_contours");
  check_plane(check, {"labels", labels}, LabelTypes::kTypes, kMostContourPixels);
  check.enumerator("options.connectivity", options.connectivity, Connectivity::eight);
  const Temporary<ContourStep> steps = trace_contours(labels, 1, options.connectivity, stream);
  std::vector<Contour> contours;
  const auto same = [](Offset a, Offset b) { return a.x == b.x && a.y == b.y; };
  for (const ContourStep& step : downloaded(steps.data(), steps.count(), labels.device(), stream)) {
    const Offset point{step.x, step.y};
    // Only a hole starts under its first pixel.
    if (step.starts_contour)
      contours.push_back(
          {labels.type() == Type::s32 ? s64{static_cast<s32>(step.label)} : step.label, step.side != 0, {point}});
    if (!same(contours.back().points.back(), point)) contours.back().points.push_back(point);
  }
  for (Contour& contour : contours) {
    if (contour.points.size() > 1 && same(contour.points.front(), contour.points.back())) contour.points.pop_back();
  }
  return contours;
}

}  // namespace opp
