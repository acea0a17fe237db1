#include <map>

#include "ops/geometry/resize.cuh"

namespace opp::cuda {
namespace {

using Group = std::span<const ResizeJob* const>;

/// Calls run(jobs) for as many at a time as a launch holds, and as have about `most_middle_values` between the passes.
template <class Source, class Run, class... Extra>
void in_launches(Group group, bool keep_alpha, s64 most_middle_values, const Run& run, Extra... extra) {
  std::vector<ResampleJob<Source, PixelSink>> jobs;
  s64 middle_values = 0;
  for (const ResizeJob* job : group) {
    jobs.push_back(resample_job<Source>(*job, keep_alpha, extra...));
    middle_values += job->dst.width() * job->src.height() * job->src.channels();
    if (jobs.size() < kBatchCapacity && middle_values < most_middle_values && job != group.back()) continue;
    run(std::span<const ResampleJob<Source, PixelSink>>(jobs));
    jobs.clear();
    middle_values = 0;
  }
}

/// `tile_taps` is 0 for the general kernels.
template <class Arithmetic>
void resize_group(Group group, int tile_taps, bool keep_alpha, Stream stream) {
  // The general kernels keep their middle values in memory. With this many, sharing a launch has nothing more to gain.
  constexpr s64 kMostMiddleValues = 1 << 25;
  const int channels = group[0]->src.channels();
  const auto by_pixel = [&](s64 most_middle_values, const auto& run) {
    visit_int<1, 2, 3, 4>(channels, [&]<int C>(std::integral_constant<int, C>) {
      in_launches<PixelSource<typename Arithmetic::Element, C>>(group, keep_alpha, most_middle_values, run);
    });
  };
  if constexpr (!std::is_same_v<Arithmetic, PillowArithmetic>) {
    if (tile_taps != 0) {
      return visit_int<2, 4, 6>(tile_taps, [&]<int K>(std::integral_constant<int, K>) {
        by_pixel(kHighest<s64>, [&](auto jobs) { resample_tiles<Arithmetic, K, kBatchCapacity>(jobs, stream); });
      });
    }
  }
  const auto run_wide = [&](auto jobs) { resample_wide<Arithmetic, kBatchCapacity>(jobs, stream); };
  if constexpr (std::is_integral_v<typename Arithmetic::Weight>) {
    by_pixel(kMostMiddleValues, run_wide);
  } else {
    in_launches<ElementSource>(group, keep_alpha, kMostMiddleValues, run_wide, channels);
  }
}

}  // namespace

std::vector<ResizeJob> resize_together(std::span<const ResizeJob> jobs, bool keep_alpha, Stream stream) {
  std::vector<ResizeJob> others;
  std::map<std::pair<ArithmeticKind, int>, std::vector<const ResizeJob*>> groups;
  const Type type = jobs[0].src.type();
  for (const ResizeJob& job : jobs) {
    // A weight of 1 is exact in both kinds of arithmetic, but a float sum would change a NaN's bits or a zero's sign.
    const ArithmeticKind kind = arithmetic_for(type, job.plan.x, job.plan.y);
    const bool shares =
        type == Type::u8 ? kind <= ArithmeticKind::pillow : type == Type::f32 && kind == ArithmeticKind::natural;
    if (shares && job.plan.route == ResizePlan::Route::direct) {
      const int tile_taps = kind == ArithmeticKind::pillow ? 0 : tile_taps_for(geometry_of(job.plan));
      groups[{larger(kind, ArithmeticKind::fixed), tile_taps}].push_back(&job);
    } else {
      others.push_back(job);
    }
  }
  for (const auto& [key, group] : groups) {
    const auto run = key.first == ArithmeticKind::pillow  ? resize_group<PillowArithmetic>
                     : key.first == ArithmeticKind::fixed ? resize_group<FixedArithmetic>
                                                          : resize_group<RealArithmetic<float>>;
    run(group, key.second, keep_alpha, stream);
  }
  return others;
}

}  // namespace opp::cuda
