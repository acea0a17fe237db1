#include "cuda/for_each.cuh"
#include "ops/noise/noise.hpp"

namespace opp::cuda {
namespace {

/// A thread makes a run in each of several rows, which spreads the cost of reading its image's values.
struct AddNoiseToRuns {
  static constexpr int kRows = 8;

  OPP_DEVICE void operator()(s64 place, s64 band) const {
    const NoiseJob::Own own = job.own();
    const s64 run = place / job.channels;
    const auto channel = static_cast<int>(place - run * job.channels);
#pragma unroll 1
    for (s64 y = band * kRows; y < smaller((band + 1) * kRows, job.size.height); ++y)
      job.add<1>(own, blockIdx.y, channel, run * NoiseJob::kRun, y);
  }

  NoiseJob job;
};

}  // namespace

void add_noise(const NoiseJob& job, Stream stream) {
  const Size places{divide_up(job.size.width, NoiseJob::kRun) * job.channels,
                    divide_up(job.size.height, AddNoiseToRuns::kRows)};
  for_each(places, stream, AddNoiseToRuns{job});
}

}  // namespace opp::cuda
