#include "cuda/for_each.cuh"
#include "ops/statistics/deviation.hpp"

OPP_FOR_EACH(opp::SweepColumns);
OPP_FOR_EACH(opp::DeviationOfMoments);

namespace opp::cuda {
namespace {

/// A warp has one channel of as many whole blocks of a row as it has lanes for, or of one that is longer. It scans each
/// block's own columns backward, and those of the next forward.
struct ScanRows {
  /// The windows of a warp.
  OPP_HD int span() const { return static_cast<int>(job.window.width) * blocks; }

  OPP_DEVICE void operator()(s64 place, s64 y) const {
    const int channels = job.src.channels;
    const auto length = static_cast<int>(job.window.width);
    const auto lane = static_cast<int>(place % kWarp);
    const auto warp = static_cast<u32>(place / kWarp);
    const auto channel = static_cast<int>(warp % channels);
    const int block = blocks == 1 ? 0 : lane / SmallDivisor(length);
    const int phase = lane - block * length;
    const s64 left = s64{warp / channels} * span() + block * length;
    const s64 results = block < blocks ? smaller<s64>(job.count.width - left, length) : 0;
    const s64 pivot_row = WindowMoments::shared_by(y, job.window.height);
    const Moments* columns = job.of_columns + y * job.column_count() + left * channels + channel;
    Moments* to = job.at(left, y, channel);
    const auto part_at = [&](int i, bool exists) {
      if (!exists) return Moments{};
      const Moments column = columns[s64{i} * channels];
      double step = 0;
      visit_anywhere(RealTypes{}, job.src.type, [&]<class T>(T) {
        step = difference_of(job.src.at<T>(left + i, pivot_row, channel),
                             job.src.at<T>(left + length - 1, pivot_row, channel));
      });
      return column.moved(step, static_cast<double>(job.window.height));
    };
    const auto of_lane = [](Moments moments, int other) {
      return Moments{__shfl_sync(~0U, moments.sum, other), __shfl_sync(~0U, moments.squares, other)};
    };
    const int lanes = smaller(length, kWarp);
    const int last = (length - 1) & -kWarp;
    Moments carried{};
#pragma unroll 1
    for (int i = last + phase; i >= 0; i -= kWarp) {
      Moments run = part_at(i, results > 0 && i < length);
      for (int distance = 1; distance < lanes; distance *= 2) {
        const Moments other = of_lane(run, lane + distance);
        if (phase + distance < lanes) run = run + other;
      }
      run = run + carried;
      carried = of_lane(run, 0);
      if (i < results) to[s64{i} * channels] = run;
    }
    carried = {};
#pragma unroll 1
    for (int i = phase; i - phase <= last; i += kWarp) {
      const Moments before = i < results ? to[s64{i} * channels] : Moments{};
      Moments run = part_at(length - 1 + i, i > 0 && i < results);
      for (int distance = 1; distance < lanes; distance *= 2) {
        const Moments other = of_lane(run, lane - distance);
        if (phase >= distance) run = run + other;
      }
      run = run + carried;
      carried = of_lane(run, kWarp - 1);
      if (i < results) to[s64{i} * channels] = before + run;
    }
  }

  WindowMoments job;
  int blocks;
};

}  // namespace

void scan_rows(const WindowMoments& job, Stream stream) {
  const ScanRows scan{job, static_cast<int>(larger<s64>(kWarp / job.window.width, 1))};
  for_each({divide_up(job.count.width, scan.span()) * job.src.channels * kWarp, job.count.height}, stream, scan);
}

}  // namespace opp::cuda
