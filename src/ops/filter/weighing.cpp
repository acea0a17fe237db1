#include "ops/filter/weighing.hpp"

#include "cpu/parallel.hpp"
#include "opp/exchange.hpp"
#include "ops/alpha/weighing.hpp"
#include "ops/filter/passes.hpp"
#include "ops/geometry/weighing.hpp"

namespace opp {
namespace {

/// The same filter for a source of weighed pixels, which are no integers.
WindowFilter for_weighed_pixels(WindowFilter filter) {
  if (const auto* box = std::get_if<BoxJob>(&filter))
    filter = SeparableJob{Taps::ones(), Taps::ones(), Finish(box->finish)};
  auto* separable = std::get_if<SeparableJob>(&filter);
  (separable != nullptr ? separable->finish : std::get<DenseJob>(filter).finish).divides_exactly = false;
  return filter;
}

/// Takes the three steps for a tile at a time, whose floats stay in the cache.
void filter_tiles(const Task& task, const WindowJob& job, const WindowFilter& filter, const Scalar& fill) {
  const Size margin{job.width - 1, job.height - 1};
  const Size tile{smaller(job.size.width, larger<s64>(256, round_up(4 * margin.width, 64))),
                  smaller(job.size.height, larger<s64>(32, 4 * margin.height))};
  const s64 across = divide_up(job.size.width, tile.width);
  const s64 cost = job.size.width * job.size.height * job.channels * (16 + job.width + job.height);
  cpu::parallel_for(across * divide_up(job.size.height, tile.height), cost, [&](s64 begin, s64 end) {
    const cpu::OneThread alone;
    const auto temporary = [&](Size size, Type type) {
      return Image::temporary(size, type, job.channels, task.device, {});
    };
    const Size covered{tile.width + margin.width, tile.height + margin.height};
    const Image padded = temporary(covered, job.src_type);
    const Image weighed = temporary(covered, StraightAlpha::real_type(task));
    const Image mixed = temporary(tile, weighed.type());
    for (s64 i = begin; i < end; ++i) {
      const s64 x = i % across * tile.width;
      const s64 y = i / across * tile.height;
      const Size size{smaller(tile.width, job.size.width - x), smaller(tile.height, job.size.height - y)};
      pad(task.src[0], padded, {-job.left - x, -job.top - y, job.border, fill});
      cpu::weigh(padded, weighed, {});
      WindowJob part = job;
      read_from(part, weighed);
      part.dst = SinkRows(mixed);
      part.dst_type = mixed.type();
      part.size = size;
      run_filter(part, filter, task.device, {});
      cpu::unweigh(mixed.crop({0, 0, size.width, size.height}), task.dst[0].crop({x, y, size.width, size.height}), {});
    }
  });
}

}  // namespace

bool LinearFiltering::run_weighing(const Task& task) const {
  const FilterPlan plan = check(Check("filter"), task);
  const WindowJob& job = plan.work.job;
  if (plan.sigmas || is_long(job) || task.src[0].is_opaque()) return false;
  const WindowFilter filter = for_weighed_pixels(plan.work.filter);
  const auto* separable = std::get_if<SeparableJob>(&filter);
  if (separable != nullptr ? separable->across.needs_upload || separable->down.needs_upload
                           : std::get<DenseJob>(filter).taps.needs_upload)
    return false;
  bool is_done = true;
  run_on(
      task.device, [&] { filter_tiles(task, job, filter, options.fill); },
      [&] {
        is_done =
            separable != nullptr && has_pixels_in_words(task) && cuda::filter_weighing(job, *separable, task.stream);
      });
  return is_done;
}

}  // namespace opp
