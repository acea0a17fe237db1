#include "cpu/parallel.hpp"
#include "ops/noise/noise.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

HWY_FLATTEN void add_noise_to_segment(NoiseJob job, const NoiseJob::Own& own, s64 first, s64 y, s64 count) {
  // A segment starts at a multiple of so many runs.
  constexpr int kRuns = 16;
  for (s64 x = first; x < first + count; x += s64{kRuns} * NoiseJob::kRun) {
    for (int channel = 0; channel < job.channels; ++channel) job.add<kRuns>(own, 0, channel, x, y);
  }
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(add_noise_to_segment);

void add_noise(const NoiseJob& job) {
  constexpr s64 kCostPerElement = 32;
  const NoiseJob::Own own = job.own();
  for_each_segment(job.size, kCostPerElement * job.channels, [&](s64 first, s64 y, s64 count) {
    HWY_DYNAMIC_DISPATCH(add_noise_to_segment)(job, own, first, y, count);
  });
}

}  // namespace opp::cpu
#endif
