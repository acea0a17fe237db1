#include "ops/filter/wiener.hpp"

#include "core/temporary.hpp"
#include "cuda/patch.cuh"
#include "ops/filter/padded.cuh"

namespace opp::cuda {
namespace {

/// The columns of kSlide windows that lie one below another, from pixel_at(row).
template <class PixelAt>
OPP_DEVICE Array<WienerColumn, kSlide> spreads_down(int height, float share, const PixelAt& pixel_at) {
  Array<WienerColumn, kSlide> columns;
  Array<WienerSums, kSlide> moments;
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
  static constexpr bool kJoinsChannels = false;

  static int table_size(const WindowJob& /*job*/) { return 0; }
  static OPP_DEVICE void prepare(const WindowJob& /*job*/, float* /*table*/) {}

  OPP_DEVICE void compute(const WindowJob& job, const Patch<float>& patch, const float* /*table*/) const {
    const auto columns_at = [&](int i) {
      return spreads_down(job.height, wiener.row_share, [&](int y) { return patch.at(i * job.channels, y); });
    };
    const auto first = columns_at(0);
    Array<WienerWindow, kSlide> windows;
#pragma unroll
    for (int y = 0; y < kSlide; ++y) windows[y] = {{}, first[y].variance};
#pragma unroll 1
    for (int i = 1; i < job.width; ++i) {
      const auto columns = columns_at(i);
#pragma unroll
      for (int y = 0; y < kSlide; ++y) windows[y].add(first[y], columns[y], wiener.column_share);
    }
    const Finish& finish = wiener.finish;
    const float noise = wiener.noise[patch.channel(job)];
    Array<float, kSlide> results;
#pragma unroll
    for (int y = 0; y < kSlide; ++y)
      results[y] =
          wiener.estimate(patch.at(finish.anchor_x * job.channels, finish.anchor_y + y), first[y], windows[y], noise);
    patch.put(job.dst, job.dst_type, results, finish.truncates);
  }

  WienerJob wiener;
};

/// What the two passes for a large window share.
struct WienerPass {
  /// Each row of dst has a row of `pitch` floats for each member of WienerColumn.
  OPP_DEVICE float* column_at(s64 x, s64 y) const { return columns + 3 * y * pitch + x; }

  Padded padded;
  WienerJob wiener;
  float* columns;
  s64 pitch;
};

struct MeasureColumns : WienerPass {
  OPP_DEVICE void operator()(s64 x, s64 band) const {
    const WindowJob& job = padded.job;
    const s64 top = band * kSlide;
    const auto spreads = spreads_down(job.height, wiener.row_share, [&](int y) {
      return padded.at<float>(x, smaller(top + y, job.src_size.height - 1), 0, 0);
    });
#pragma unroll
    for (int y = 0; y < kSlide; ++y) {
      if (top + y >= job.size.height) break;
      float* to = column_at(x, top + y);
      to[0] = spreads[y].pivot;
      to[pitch] = spreads[y].shift;
      to[2 * pitch] = spreads[y].variance;
    }
  }
};

struct PoolColumns : WienerPass {
  OPP_DEVICE void operator()(s64 x, s64 y) const {
    const WindowJob& job = padded.job;
    const auto column = [&, row = column_at(x, y)](int i) {
      return WienerColumn{row[i], row[pitch + i], row[2 * pitch + i]};
    };
    const WienerColumn first = column(0);
    WienerWindow window{{}, first.variance};
#pragma unroll 4
    for (int i = 1; i < job.width; ++i) window.add(first, column(i * job.channels), wiener.column_share);
    const auto pixel = padded.at<float>(x, y, wiener.finish.anchor_x, wiener.finish.anchor_y);
    padded.put(x, y, wiener.estimate(pixel, first, window, wiener.noise[static_cast<int>(x % job.channels)]),
               wiener.finish.truncates);
  }
};

}  // namespace

void filter(const WindowJob& job, const WienerJob& wiener, Stream stream) {
  constexpr int kLargestDirectArea = 11 * 11;
  if (job.area() <= kLargestDirectArea && run_patches(job, WienerOnPatch{wiener}, stream)) return;
  WindowJob rest = job;
  const Image padded = pad_source(rest, stream);
  const s64 pitch = padded.width() * job.channels;
  const Temporary<float> columns(3 * pitch * job.size.height, padded.device(), stream);
  const WienerPass pass{{rest}, wiener, columns.data(), pitch};
  for_each({pitch, divide_up(job.size.height, kSlide)}, stream, MeasureColumns{pass});
  for_each({job.size.width * job.channels, job.size.height}, stream, PoolColumns{pass});
}

}  // namespace opp::cuda
