#include "ops/color/job.hpp"

#include "core/gpu.hpp"
#include "cpu/parallel.hpp"

namespace opp {

PictureRows::PictureRows(const Picture& picture)
    : packing(picture.arrangement.packing),
      type(picture.type()),
      plane_count(picture.arrangement.planes()),
      component_count(picture.arrangement.components),
      shift_x(picture.arrangement.shift_x),
      shift_y(picture.arrangement.shift_y) {
  const int size = size_of(type);
  for (int p = 0; p < plane_count; ++p) {
    const ImageView view = writable(picture.planes[p]);
    const bool paired = packing == Packing::pairs;
    planes[p] = {static_cast<u8*>(view.data()),
                 view.step(),
                 view.data() != nullptr ? end_of(view) : nullptr,
                 view.channels() * size * (paired ? 2 : 1),
                 p > 0 || paired ? shift_x : 0,
                 p > 0 ? shift_y : 0};
  }
  for (int c = 0; c < component_count; ++c) {
    const int place = picture.arrangement.order[c];
    const int plane = packing == Packing::planar ? place : packing == Packing::semi_planar && c > 0 ? 1 : 0;
    components[c] = {plane, packing == Packing::planar ? 0 : place * size,
                     planes[plane].block_bytes / (packing == Packing::pairs && c == 0 ? 2 : 1)};
  }
}

ColorJob job_for(const Picture& src, const Picture& dst, const ColorProgram& program, bool averages, bool keep_alpha) {
  return {PictureRows(src), PictureRows(dst), dst.size, keep_alpha ? size_of(dst.type()) : 0, averages, program};
}

void run_color_job(const ColorJob& job, const ColorCube* cube, Device device, Stream stream) {
  if (job.size.width == 0 || job.size.height == 0) return;
  run_on(
      device, [&] { cpu::map_colors(job, cube); },
      [&] { cube != nullptr ? cuda::map_colors(job, *cube, stream) : cuda::map_colors(job, stream); });
}

namespace detail {

void map_colors(const Picture& src, const Picture& dst, const ColorProgram& program, bool averages, bool keep_alpha,
                Stream stream) {
  constexpr Check check("convert_color");
  for (const ConstImageView& plane : src.used_planes()) check.view({"src", plane});
  for (const ConstImageView& plane : dst.used_planes()) check.view({"dst", plane});
  run_color_job(job_for(src, dst, program, averages, keep_alpha), nullptr, dst.device(), stream);
}

void map_listed_colors(const ColorList& list, const Picture& src, const Picture& dst, const ColorProgram& program,
                       bool keep_alpha, Stream stream) {
  const ColorJob shared = job_for(src, dst, program, true, keep_alpha);
  if (dst.size.width == 0 || dst.size.height == 0) return;
  const auto map_entries = [&](s64 begin, s64 end) {
    for (s64 i = begin; i < end; ++i) {
      ColorJob job = shared;
      job.size = list.size_of(i, shared);
      if (job.size.height == 0) continue;
      const auto point = [&](PlaneRows& plane, const ListedImages& images) {
        plane.first = images.data[i];
        plane.step = images.steps[i];
      };
      for (int p = 0; p < job.src.plane_count; ++p) point(job.src.planes[p], list.src[p]);
      point(job.dst.planes[0], list.dst);
      job.program.mixings[0] = list.mixing_of(i, program);
      cpu::map_colors(job, nullptr);
    }
  };
  const s64 cost = smaller(dst.size.width * dst.size.height, s64{1} << 24) * 8 * list.count;
  run_on(
      dst.device(), [&] { cpu::parallel_for(list.count, cost, map_entries); },
      [&] { cuda::map_colors(shared, list, stream); });
}

}  // namespace detail
}  // namespace opp
