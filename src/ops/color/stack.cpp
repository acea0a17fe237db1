#include "ops/color/stack.hpp"

#include "core/byte_range.hpp"
#include "core/temporary.hpp"
#include "ops/color/own_twists.hpp"
#include "ops/color/precise.hpp"
#include "ops/device_copy.hpp"
#include "ops/each_place.hpp"
#include "ops/items.hpp"

namespace opp {
namespace {

using Tables = std::span<const ConstImageView>;

template <class Real>
BasicColorJob<Real> job_for(const Picture& src, const Picture& dst, const BasicColorProgram<Real>& program,
                            bool keep_alpha, bool averages, bool has_own_mixings) {
  return {{src.arrangement, src.type()},
          {dst.arrangement, dst.type()},
          keep_alpha ? size_of(dst.type()) : 0,
          averages,
          has_own_mixings,
          program};
}

/// Makes images that lie one below another one tall image, and rows with no gaps one long row, so that small images
/// fill warps and vectors. Returns the stream for the items that remain.
template <class Job>
Stream coalesce(const Job& job, const Picture& src, const Picture& dst, bool images_are_alike, ColorImages& images,
                Stream stream) {
  Size& size = images.size;
  bool is_tall = images_are_alike && stream.items().planes == 1 && size.height % (1 << job.band_shift()) == 0;
  bool is_long = job.band_shift() == 0 && size.width % (1 << larger(job.src.shift_x, job.dst.shift_x)) == 0;
  for (const auto& [picture, layout] : {std::pair{&src, &job.src}, {&dst, &job.dst}}) {
    for (int p = 0; p < layout->plane_count; ++p) {
      const ConstImageView& view = picture->planes[p];
      is_tall &=
          view.step() > 0 && view.spacing().image_step == (size.height >> layout->planes[p].shift_y) * view.step();
      is_long &= view.step() == layout->planes[p].bytes_of(size.width);
    }
  }
  if (is_tall) {
    const s64 more_rows = (stream.items().images - s64{1}) * size.height;
    for (int p = 0; p < 4; ++p) {
      images.src[p].first = images.src[p].row(0);
      images.src[p].extent += (more_rows >> job.src.planes[p].shift_y) * images.src[p].step;
      images.dst[p].first = images.dst[p].row(0);
    }
    size.height += more_rows;
  }
  if (is_long) size = {size.width * size.height, 1};
  return is_tall ? once(stream) : stream;
}

template <class Real>
void run_program(const ColorWork& work, const BasicColorProgram<Real>& program, const Picture& src, const Picture& dst,
                 Tables tables, GpuShortcut shortcut, Stream stream) {
  const Device device = dst.device();
  const auto job = job_for(src, dst, program, work.keep_alpha && dst.arrangement.packing != Packing::planar,
                           work.averages, !tables.empty() && !work.cube);
  ColorImages images(src, dst);
  std::array<DeviceCopy, 2> copies;
  for (std::size_t k = 0; k < tables.size(); ++k) copies[k] = DeviceCopy(tables[k], device, stream);
  std::optional<ColorCube> cube = work.cube;
  Temporary<Real> numbers;
  if (cube) {
    images.table = ItemPointer<const u8>(copies[0].view());
    cube->step = copies[0].view().step();
  } else if (job.has_own_mixings) {
    const Size size{job.table_rows() + 1, job.table_rows()};
    numbers = Temporary<Real>(size.width * size.height, device, stream);
    for_each_place(device, size, stream, OwnTwist<Real>(job, copies[0].view(), copies[1].view(), numbers.items()));
    images.table = numbers.items().template moved_by<const u8>(0);
  }
  const bool images_are_alike = tables.empty() || (cube && tables[0].spacing().image_step == 0);
  const Stream own = coalesce(job, src, dst, images_are_alike, images, stream);
  if (work.extension) return work.extension->run(job, images, device, own);
  if constexpr (std::is_same_v<Real, double>) {
    const PreciseBlock block{job, images};
    for_each_place(device, block.blocks(), own, block, 256);
  } else {
    const ColorCube* given = cube ? &*cube : nullptr;
    run_on(
        device, [&] { cpu::map_colors(job, images, own.items().images, given); },
        [&] {
          const cuda::ColorBatch batch{job, images, nullptr, own};
          if (cube || shortcut == nullptr || !shortcut(batch)) cuda::map_colors(batch, given);
        });
  }
}

}  // namespace

void run_stack(const ColorWork& work, const Picture& src, const Picture& dst, Tables tables, GpuShortcut shortcut,
               Stream stream) {
  std::visit([&](const auto& program) { run_program(work, program, src, dst, tables, shortcut, stream); },
             work.program);
}

void run_on_views(const ColorWork& work, const Picture& src, const Picture& dst, GpuShortcut shortcut, Stream stream) {
  for (const auto& [name, picture] : {std::pair{"src", &src}, {"dst", &dst}}) {
    for (const ConstImageView& plane : picture->used_planes()) {
      if (!is_plainly_sound(plane)) Check(work.operation).view({name, plane});
    }
  }
  if (dst.size.width == 0 || dst.size.height == 0) return;
  work.keep_alpha ? run_stack(work, src, written_part(dst, work), {}, shortcut, stream)
                  : run_stack(work, src, dst, {}, shortcut, stream);
}

void detail::convert_colors(const Picture& src, const Picture& dst, const ColorProgram& program, bool averages,
                            bool keep_alpha, Stream stream) {
  run_on_views({"convert_color", program, keep_alpha, averages}, src, dst, nullptr, stream);
}

void detail::map_listed_colors(const ColorList& list, const Picture& src, const Picture& dst,
                               const ColorProgram& program, bool keep_alpha, Stream stream) {
  if (dst.size.width == 0 || dst.size.height == 0) return;
  const ColorJob job = job_for(src, dst, program, keep_alpha, true, static_cast<bool>(list.twists));
  const ColorImages largest(src, dst);
  if (dst.device().is_cuda())
    return on_gpu(dst.device(), [&] { cuda::map_colors({job, largest, &list, stream}, nullptr); });
  const s64 bytes = smaller(dst.size.width * dst.size.height, s64{1} << 24) * 4 * list.count;
  run_items(list.count, bytes, dst.device(), stream, [&](s64 i, Stream /*stream*/) {
    if (ColorImages images = largest; list.take(i, job.src, job.dst, images)) cpu::map_colors(job, images, 1, nullptr);
  });
}

}  // namespace opp
