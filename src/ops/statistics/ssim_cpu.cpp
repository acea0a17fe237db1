// A thread takes a row of tiles in strips. It filters a strip's moments down, a row at a time, and then across.

#include <memory>

#include "cpu/parallel.hpp"
#include "ops/statistics/ssim.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/statistics/ssim_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {
namespace {

constexpr int kStrip = 4 * kSsimTileWidth;
constexpr int kColumns = kStrip + 16;
constexpr int kRows = kSsimTileHeight + kSsimTaps - 1;

class Strip {
 public:
  double sum(const SsimJob& given, const SsimPlane& plane, bool is_last, s64 left, s64 top) {
    const SsimJob job = given;
    const Size windows = job.windows_in(plane.images.size);
    const int width = static_cast<int>(smaller<s64>(windows.width - left, kStrip));
    const int height = static_cast<int>(smaller<s64>(windows.height - top, kSsimTileHeight));
    const int lead = job.margin - kSsimTaps / 2;
    float sums[kStrip] = {};
    for (int y = 1 - kSsimTaps; y < height; ++y) {
      load_row(plane, job.unit, left + lead, top + lead + y + kSsimTaps - 1, round_up(width, 16) + 16,
               moments_[y + kSsimTaps - 1]);
      if (y < 0) continue;
      for (int m = 0; m < 4; ++m) {
        weigh(job, moments_[y][m], 4 * kColumns, round_up(width, 16) + 16, columns_);
        weigh(job, columns_, 1, round_up(width, 16), means_[m]);
      }
      for (int x = 0; x < width; ++x)
        sums[x] += job.similarity({means_[0][x], means_[1][x], means_[2][x], means_[3][x]}, is_last);
    }
    double total = 0;
    for (int x = 0; x < width; ++x) total += sums[x];
    return total;
  }

 private:
  static HWY_INLINE void weigh(const SsimJob& job, const float* from, int stride, int count, float* __restrict to) {
    const hn::ScalableTag<float> d;
    for (int x = 0; x < count; x += hn::MaxLanes(d)) {
      auto sum = hn::Zero(d);
      for (int k = 0; k < kSsimTaps; ++k)
        sum = hn::MulAdd(hn::Set(d, job.taps[k]), hn::LoadU(d, from + x + k * stride), sum);
      hn::StoreU(sum, d, to + x);
    }
  }

  static HWY_NOINLINE void load_row(const SsimPlane& plane, float unit, s64 left, s64 y, int count,
                                    float (&to)[4][kColumns]) {
    const int begin = static_cast<int>(clamped<s64>(-left, 0, count));
    const int end = static_cast<int>(clamped<s64>(plane.images.size.width - left, begin, count));
    SsimTypes::visit(plane.type, [&]<class T>(T) {
      const int stride = plane.pixel_bytes / sizeof(T);
      for (int image = 0; image < 2; ++image) {
        const SourceRows& rows = image == 0 ? plane.images.src : plane.images.other;
        const T* from =
            reinterpret_cast<const T*>(rows.row(clamped<s64>(y, 0, plane.images.size.height - 1)) + plane.offset);
        float* __restrict values = to[image];
        std::fill(values, values + begin, plane.at<T>(image, left, y));
        for (int x = begin; x < end && stride == 1; ++x) values[x] = saturate<float>(from[left + x]);
        for (int x = begin; x < end && stride != 1; ++x) values[x] = saturate<float>(from[(left + x) * stride]);
        std::fill(values + end, values + count, plane.at<T>(image, left + end, y));
      }
    });
    for (int x = 0; x < count; ++x) {
      const Moments moments = moments_of(to[0][x] * unit, to[1][x] * unit);
      for (int m = 0; m < 4; ++m) to[m][x] = moments[m];
    }
  }

  HWY_ALIGN float moments_[kRows][4][kColumns];
  HWY_ALIGN float columns_[kColumns];
  HWY_ALIGN float means_[4][kStrip];
};

}  // namespace

void sum_strips(const SsimJob& job, int scale) {
  const Size tiles = job.tiles_at(scale);
  const s64 rows = tiles.height * job.pairs.count * job.channels;
  std::fill_n(job.tile_sums[scale], rows * tiles.width, 0);
  parallel_for(rows, rows * tiles.width * kSsimTileWidth * kSsimTileHeight * 32, [&](s64 begin, s64 end) {
    const auto strip = std::make_unique_for_overwrite<Strip>();
    for (s64 row = begin; row < end; ++row) {
      const SsimPlane plane = job.plane_at(static_cast<int>(row / tiles.height), scale);
      const Size windows = job.windows_in(plane.images.size);
      const s64 top = row % tiles.height * kSsimTileHeight;
      for (s64 left = 0; left < windows.width && top < windows.height; left += kStrip)
        job.tile_sums[scale][row * tiles.width] += strip->sum(job, plane, scale == job.scales - 1, left, top);
    }
  });
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(sum_strips);

void sum_similarities(const SsimJob& job, int scale) { HWY_DYNAMIC_DISPATCH(sum_strips)(job, scale); }

}  // namespace opp::cpu
#endif
