#include <map>

#include "ops/geometry/resize.cuh"

namespace opp::cuda {
namespace {

template <class Arithmetic, int K>
void resize_group(std::span<const ResizeJob* const> group, bool keep_alpha, Stream stream) {
  visit_int<1, 2, 3, 4>(group[0]->src.channels(), [&]<int C>(std::integral_constant<int, C>) {
    using Source = PixelSource<typename Arithmetic::Element, C>;
    std::vector<ResampleJob<Source, PixelSink>> jobs;
    for (std::size_t i = 0; i < group.size(); ++i) {
      jobs.push_back(resample_job<Source>(*group[i], keep_alpha));
      if (jobs.size() < kBatchCapacity && i + 1 < group.size()) continue;
      resample_tiles<Arithmetic, K, kBatchCapacity, Source, PixelSink>(jobs, stream);
      jobs.clear();
    }
  });
}

}  // namespace

std::vector<ResizeJob> resize_together(std::span<const ResizeJob> jobs, bool keep_alpha, Stream stream) {
  std::vector<ResizeJob> others;
  std::map<int, std::vector<const ResizeJob*>> by_taps;
  const Type type = jobs[0].src.type();
  for (const ResizeJob& job : jobs) {
    // A weight of 1 is exact in both kinds of arithmetic, but a float sum would change a NaN's bits or a zero's sign.
    const ArithmeticKind kind = arithmetic_for(type, job.plan.x, job.plan.y);
    const bool shares =
        type == Type::u8 ? kind <= ArithmeticKind::fixed : type == Type::f32 && kind == ArithmeticKind::natural;
    const int taps = shares && !job.plan.vertical_first ? tile_taps_for(geometry_of(job.plan)) : 0;
    taps == 0 ? others.push_back(job) : by_taps[taps].push_back(&job);
  }
  for (const auto& entry : by_taps) {
    visit_int<2, 4, 6>(entry.first, [&]<int K>(std::integral_constant<int, K>) {
      (type == Type::u8 ? resize_group<FixedArithmetic, K>
                        : resize_group<RealArithmetic<float>, K>)(entry.second, keep_alpha, stream);
    });
  }
  return others;
}

}  // namespace opp::cuda
