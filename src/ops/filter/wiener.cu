#include "cuda/patch.cuh"
#include "ops/filter/backends.hpp"

namespace opp::cuda {
namespace {

/// The columns of kSlide windows that lie one below another, from pixel_at(row).
template <class PixelAt>
OPP_DEVICE Array<WienerColumn<float>, kSlide> spreads_down(int height, float share, const PixelAt& pixel_at) {
  Array<WienerColumn<float>, kSlide> columns;
  Array<WienerSums<float>, kSlide> moments;
#pragma unroll
  for (int y = 0; y < kSlide; ++y) columns[y].pivot = pixel_at(y);
  slide(
      height - 1, [&](int y) { return pixel_at(y + 1); }, [](int /*k*/) { return 0; },
      [&](int /*tap*/, int y, float value) { moments[y].add(value - columns[y].pivot, share); });
#pragma unroll
  for (int y = 0; y < kSlide; ++y) columns[y] = {columns[y].pivot, moments[y].mean, moments[y].variance(share)};
  return columns;
}

/// Each result measures all columns of its window for itself, which suits a small one.
struct WienerOnPatch {
  using Real = float;
  static constexpr int kRows = kSlide;

  static int table_size(const WindowJob& /*job*/) { return 0; }
  static OPP_DEVICE void prepare(const WindowJob& /*job*/, float* /*table*/) {}

  OPP_DEVICE void compute(const WindowJob& job, const Patch<float>& patch, const float* /*table*/) const {
    const auto columns_at = [&](int i) {
      return spreads_down(job.height, static_cast<float>(wiener.row_share),
                          [&](int y) { return patch.at(i * job.channels, y); });
    };
    const auto first = columns_at(0);
    Array<WienerWindow<float>, kSlide> windows;
#pragma unroll
    for (int y = 0; y < kSlide; ++y) windows[y] = {{}, first[y].variance};
#pragma unroll 1
    for (int i = 1; i < job.width; ++i) {
      const auto columns = columns_at(i);
#pragma unroll
      for (int y = 0; y < kSlide; ++y) windows[y].add(first[y], columns[y], static_cast<float>(wiener.column_share));
    }
    const Finish& finish = wiener.finish;
    const auto noise = static_cast<float>(wiener.noise[patch.channel(job)]);
    Array<float, kSlide> results;
#pragma unroll
    for (int y = 0; y < kSlide; ++y)
      results[y] =
          wiener.estimate(patch.at(finish.anchor_x * job.channels, finish.anchor_y + y), first[y], windows[y], noise);
    patch.put(job.dst, job.dst_type, results, finish.truncates);
  }

  WienerJob wiener;
};

}  // namespace

bool filter(const WindowJob& job, const WienerJob& wiener, Stream stream) {
  constexpr int kLargestDirectArea = 11 * 11;
  return computes_in_floats(job) && job.area() <= kLargestDirectArea && run_patches(job, WienerOnPatch{wiener}, stream);
}

}  // namespace opp::cuda
