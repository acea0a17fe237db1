#include "ops/regions/cleaning.hpp"

#include "opp/segmentation.hpp"
#include "ops/each_place.hpp"
#include "ops/regions/arguments.hpp"
#include "ops/volume/arguments.hpp"

namespace opp {
namespace {

/// Without `least_area` it fills holes.
struct Clean {
  void check(const Check& check, const Task& task) const {
    const Argument src{"src", task.src[0]};
    check_plane(check, src, IntegerTypes::kTypes);
    check.same_format(src, {"dst", task.dst[0]});
    check.same_size(src, {"dst", task.dst[0]});
    if (least_area.value_or(0) < 0)
      check.fail(ErrorCode::option, "`min_area` is ", least_area.value_or(0), ", but cannot be negative");
  }

  void run(const Task& task) const {
    const Size size = task.src[0].size();
    const Neighbourhood around(size, depths[task.first_image], connectivity);
    if (!coincide(task.src[0], task.dst[0])) copy(task.src[0], task.dst[0], {}, task.stream);
    if (least_area && !task.device.is_cuda())
      return cpu::clear_small_regions(around.label_job(Plane(task.src[0]), Plane(task.dst[0]), true), *least_area);
    const Temporary<u32> roots(size.width * size.height, task.device, task.stream);
    const Cleaning planes{Plane(roots.image(size)), Plane(task.dst[0])};
    const auto for_each = [&](Size places, const auto& work) {
      for_each_place(task.device, places, task.stream, work);
    };
    const Size runs{divide_up(size.width, Cleaning::kRun), size.height};
    find_roots(around.label_job(Plane(task.src[0]), planes.roots, least_area.has_value()), task.device, task.stream);
    if (least_area) {
      for_each(runs, CountAreas{planes, *least_area});
      return for_each(runs, ClearSmallRegions{planes, *least_area});
    }
    for_each({2, size.height}, DropOpenRegions{planes, around, 0});
    for_each({size.width, s64{2} * around.depth}, DropOpenRegions{planes, around, 1});
    if (around.depth > 1) for_each({size.width, s64{2} * around.rows}, DropOpenRegions{planes, around, 2});
    for_each(runs, FillHoles{planes});
  }

  Connectivity connectivity;
  std::optional<s64> least_area;
  detail::Depths depths = {};
};

void submit_cleaning(const char* name, const Clean& clean, const ConstImageBatch& src, const ImageBatch& dst,
                     Stream stream, bool are_volumes = false) {
  check_connectivity(Check(name), clean.connectivity, are_volumes);
  submit({.name = name, .channels = Channels::interleaved, .works_in_place = true}, clean, {{"src", src}},
         {{"dst", dst}}, stream);
}

void submit_cleaning(const char* name, Clean clean, const ConstVolumeBatch& src, const VolumeBatch& dst,
                     Stream stream) {
  check_same_depths(Check(name), {"src", src}, {"dst", dst});
  clean.depths = dst.depths();
  submit_cleaning(name, clean, src.stacked(), dst.stacked(), stream, true);
}

}  // namespace

void fill_holes(const ConstImageBatch& src, const ImageBatch& dst, const HoleOptions& options, Stream stream) {
  submit_cleaning("fill_holes", {options.connectivity, {}}, src, dst, stream);
}

void fill_holes(const ConstVolumeBatch& src, const VolumeBatch& dst, const HoleOptions& options, Stream stream) {
  submit_cleaning("fill_holes", {options.connectivity, {}}, src, dst, stream);
}

void remove_small_regions(const ConstImageBatch& src, s64 min_area, const ImageBatch& dst,
                          const SmallRegionOptions& options, Stream stream) {
  submit_cleaning("remove_small_regions", {options.connectivity, min_area}, src, dst, stream);
}

void remove_small_regions(const ConstVolumeBatch& src, s64 min_area, const VolumeBatch& dst,
                          const SmallRegionOptions& options, Stream stream) {
  submit_cleaning("remove_small_regions", {options.connectivity, min_area}, src, dst, stream);
}

}  // namespace opp
