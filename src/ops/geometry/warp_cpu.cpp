#include <cstring>

#include "cpu/copy_bytes.hpp"
#include "cpu/parallel.hpp"
#include "cpu/warp_block.hpp"
#include "ops/geometry/warp.hpp"

namespace opp::cpu {
namespace {

constexpr int kMostPixelBytes = 16;

/// One thread's part of an image.
class Warper {
 public:
  Warper(const WarpJob& job, const WarpKernels& kernels) : job_(job), kernels_(kernels) {
    if (kernels.plan == nullptr || job.keeps_outside) return;
    std::memcpy(fill_, job.fill.values, job.pixel_bytes);
    for (int filled = job.pixel_bytes; filled < kWarpBlock * job.pixel_bytes; filled *= 2)
      std::memcpy(fill_ + filled, fill_, filled);
  }

  void make_block(int x, int y) {
    const int count = smaller(kWarpBlock, job_.image.width - x);
    if (kernels_.plan == nullptr) return kernels_.with_care(job_, x, y, count);
    if (kernels_.plan(job_, x, y, count, block_)) {
      kernels_.sample(job_, block_, 0, round_up(count, kWarpGroup), pixels_);
      return put(pixels_, x, y, count);
    }
    const Place* places = block_.places;
    if (const auto* first = static_cast<const Place*>(std::memchr(places, kInside, count)); first != nullptr) {
      const auto* last = static_cast<const Place*>(memrchr(places, kInside, count));
      kernels_.sample(job_, block_, static_cast<int>(first - places) / kWarpGroup * kWarpGroup,
                      round_up(static_cast<int>(last - places) + 1, kWarpGroup), pixels_);
    }
    for (int begin = 0, end = 0; begin < count; begin = end) {
      end = end_of_run(begin, count);
      if (places[begin] == kInside) put(pixels_ + s64{begin} * job_.pixel_bytes, x + begin, y, end - begin);
      if (places[begin] == kNearEdge) kernels_.with_care(job_, x + begin, y, end - begin);
      if (places[begin] == kOutside && !job_.keeps_outside) put(fill_, x + begin, y, end - begin);
    }
  }

 private:
  int end_of_run(int begin, int count) const {
    const Place* places = block_.places;
    int end = begin + 1;
    while (end + 8 <= count && std::memcmp(places + end - 1, places + end, 8) == 0) end += 8;
    while (end < count && places[end] == places[begin]) ++end;
    return end;
  }

  void put(const u8* pixels, int x, int y, int count) const {
    const SinkRows& dst = job_.image.dst;
    copy_bytes(pixels, dst.row(y) + s64{x} * job_.pixel_bytes, s64{count} * job_.pixel_bytes, dst.alpha_bytes);
  }

  const WarpJob& job_;
  const WarpKernels& kernels_;
  WarpBlock block_;
  alignas(64) u8 pixels_[kWarpBlock * kMostPixelBytes + 64];
  alignas(64) u8 fill_[kWarpBlock * kMostPixelBytes];
};

s64 cost_of(const WarpJob& job, Size size) { return size.width * size.height * job.taps() * (8 + 2 * job.pixel_bytes); }

void warp_image(const WarpJob& job, WarpKernels kernels) {
  const WarpImage& image = job.image;
  // The blocks' offsets have 32 bits.
  if ((std::abs(image.src.step) + 1) * image.src_height > kHighest<s32> / 2) kernels.plan = nullptr;

  // A row that runs across the source's rows shares its cache lines with the next, so those go block by block.
  constexpr int kBandRows = 16;
  const bool slanted = job.has_matrix() && std::fabs(image.matrix[3]) > std::fabs(image.matrix[8]) / 32;
  const int band_rows = slanted ? kBandRows : 1;
  parallel_for(divide_up(image.height, band_rows), cost_of(job, {image.width, image.height}), [&](s64 begin, s64 end) {
    Warper warper(job, kernels);
    for (auto top = static_cast<int>(begin * band_rows); top < end * band_rows; top += band_rows) {
      for (int x = 0; x < image.width; x += kWarpBlock) {
        for (int y = top; y < smaller(top + band_rows, image.height); ++y) warper.make_block(x, y);
      }
    }
  });
}

}  // namespace

void warp(WarpJob job, const WarpWork& work) {
  const WarpKernels kernels = warp_kernels(job);
  job.spare_bytes = kernels.spare_bytes;
  parallel_for(work.count(), work.count() * cost_of(job, work.most), [&](s64 begin, s64 end) {
    WarpJob own = job;
    for (s64 i = begin; i < end; ++i) {
      own.set_image(work.images.empty() ? listed_image(work.list, i, job) : work.images[i]);
      if (own.image.width > 0) warp_image(own, kernels);
    }
  });
}

}  // namespace opp::cpu
