#include "ops/regions/watershed.hpp"

#include "ops/each_place.hpp"
#include "ops/regions/arguments.hpp"
#include "ops/regions/flooding.hpp"
#include "ops/volume/arguments.hpp"

namespace opp {
namespace {

/// Its sources are the heights, the markers and the mask, and its destinations the labels and the counts.
struct Watershed {
  void check(const Check& check, const Task& task) const {
    const Argument src{"src", task.src[0]};
    const Argument dst{"dst", task.dst[0]};
    check_plane(check, src, RealTypes::kTypes);
    check_labels(check, src, dst);
    if (task.has_src(1)) {
      const Argument markers{"options.markers", task.src[1]};
      check_plane(check, markers, IntegerTypes::kTypes);
      check.same_size(src, markers);
      if (highest_integer(markers.view.type()) > highest_integer(dst.view.type()))
        check.fail(ErrorCode::type, markers.name, " has ", markers.view.type(), ", which labels of ", dst.view.type(),
                   " cannot hold");
    }
    if (task.has_src(2)) {
      check_plane(check, {"options.mask", task.src[2]}, IntegerTypes::kTypes);
      check.same_size(src, {"options.mask", task.src[2]});
    }
  }

  void run(const Task& task) const {
    const ConstImageView& src = task.src[0];
    const Size size = src.size();
    const Neighbourhood around(size, depths[task.first_image], connectivity);
    if (task.has_src(1))
      return flood_from_markers({src, task.src[1], task.src[2], task.dst[0], task.dst[1], around}, task.stream);
    const Labels32 minima(task.dst[0], false, task.stream);
    const Temporary<u8> is_flat(size.width * size.height, task.device, task.stream);
    const Temporary<u32> drains(is_flat.count(), task.device, task.stream);
    const Basins basins{
        Heights(src),      around, Plane(is_flat.image(size)), minima.plane(), Plane(drains.image(size)),
        Plane(task.src[2])};
    for_each_place(task.device, size, task.stream, FindDrain{basins});
    find_roots(around.label_job(basins.is_flat, basins.flats, true), task.device, task.stream);
    for_each_place(task.device, size, task.stream, FindWayOut{basins});
    for_each_place(task.device, size, task.stream, FollowDrains{basins});
    number_roots(minima.plane(), task.dst[0], task.dst[1], task.stream);
  }

  Connectivity connectivity;
  detail::Depths depths = {};
};

constexpr Check kCheck("watershed");

void submit_watershed(const Watershed& operation, const ConstImageBatch& src, const ImageBatch& dst,
                      const SignalView& count, const WatershedOptions& options, Stream stream) {
  submit(on_whole_pixels("watershed"), operation,
         {{"src", src}, {"options.markers", options.markers}, {"options.mask", options.mask}},
         {{"dst", dst}, {"count", counts_for(kCheck, count, dst), Role::other}}, stream);
}

}  // namespace

void watershed_into(const ConstImageBatch& src, const ImageBatch& dst, const SignalView& count,
                    const WatershedOptions& options, Stream stream) {
  check_connectivity(kCheck, options.connectivity, false);
  submit_watershed({options.connectivity}, src, dst, count, options, stream);
}

void watershed_into(const ConstVolumeBatch& src, const VolumeBatch& dst, const SignalView& count,
                    const WatershedOptions& options, Stream stream) {
  check_connectivity(kCheck, options.connectivity, true);
  check_same_depths(kCheck, {"src", src}, {"dst", dst});
  submit_watershed({options.connectivity, dst.depths()}, src.stacked(), dst.stacked(), count, options, stream);
}

s64 watershed(const ConstImageBatch& src, const ImageBatch& dst, const WatershedOptions& options, Stream stream) {
  return fetch_highest_count(dst, stream,
                             [&](const SignalView& count) { watershed_into(src, dst, count, options, stream); });
}

s64 watershed(const ConstVolumeBatch& src, const VolumeBatch& dst, const WatershedOptions& options, Stream stream) {
  return fetch_highest_count(dst.stacked(), stream,
                             [&](const SignalView& count) { watershed_into(src, dst, count, options, stream); });
}

}  // namespace opp
