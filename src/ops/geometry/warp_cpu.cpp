#include <cstring>

#include "cpu/copy_bytes.hpp"
#include "cpu/parallel.hpp"
#include "cpu/prefetch.hpp"
#include "opp/runtime.hpp"
#include "ops/geometry/warp.hpp"
#include "ops/geometry/warp/block_cpu.hpp"
#include "ops/items.hpp"

namespace opp::cpu {
namespace {

constexpr int kMostPixelBytes = 16;
/// The room for copies of windows, which takes a group of the largest.
constexpr int kWindowsBytes = kWarpGroup * kMostWarpTaps * kMostWarpTaps * kMostPixelBytes;

/// A block's results, and what sampling writes past them.
using Pixels = u8[kWarpBlock * kMostPixelBytes + 64];

/// Repeats the job's fill over `bytes`.
void write_fill(const WarpJob& job, u8* to, s64 bytes) {
  std::memcpy(to, job.fill.values, job.pixel_bytes);
  for (s64 filled = job.pixel_bytes; filled < bytes; filled *= 2)
    std::memcpy(to + filled, to, smaller(filled, bytes - filled));
}

/// One thread's part of an image.
class Warper {
 public:
  Warper(const WarpJob& job, const WarpKernels& kernels, bool prefetches)
      : job_(job), of_copies_(job), kernels_(kernels), prefetches_(prefetches) {
    const s64 window_row = s64{job.taps()} * job.pixel_bytes;
    of_copies_.image.src = {windows_, window_row, window_row, job.taps()};
    if (kernels.plan != nullptr && !job.keeps_outside) write_fill(job, fill_, kWarpBlock * job.pixel_bytes);
  }

  /// `continues` says that this thread goes on to the next block of the row, if there is one.
  void make_block(int x, int y, bool continues) {
    const int count = smaller(kWarpBlock, job_.image.width - x);
    if (kernels_.plan == nullptr) return kernels_.general(job_, x, y, count);
    if (kernels_.plan(job_, x, y, count, block_)) {
      prefetch_next_block(x, y, count);
      // What a block writes past its end does no harm if the next block makes those pixels again.
      const SinkRows& dst = job_.image.dst;
      const bool direct = job_.channels != 3
                              ? count == kWarpBlock
                              : continues && !job_.keeps_outside && x + kWarpBlock + kWarpGroup <= job_.image.width;
      if (direct && dst.alpha_bytes == 0)
        return kernels_.sample(job_, block_, 0, kWarpBlock, dst.row(y) + s64{x} * job_.pixel_bytes);
      kernels_.sample(job_, block_, 0, round_up(count, kWarpGroup), pixels_);
      return put(pixels_, x, y, count);
    }
    const Place* places = block_.places;
    if (const auto* first = static_cast<const Place*>(std::memchr(places, kInside, count)); first != nullptr) {
      const auto* last = static_cast<const Place*>(memrchr(places, kInside, count));
      if (places[0] == kInside && places[count - 1] == kInside) prefetch_next_block(x, y, count);
      kernels_.sample(job_, block_, static_cast<int>(first - places) / kWarpGroup * kWarpGroup,
                      round_up(static_cast<int>(last - places) + 1, kWarpGroup), pixels_);
    }
    for (int begin = 0, end = 0; begin < count; begin = end) {
      end = end_of_run(begin, count);
      if (places[begin] == kInside) put(pixels_ + s64{begin} * job_.pixel_bytes, x + begin, y, end - begin);
      if (places[begin] == kNearEdge) make_near_edge(x, y, begin, end);
      if (places[begin] == kOutside && !job_.keeps_outside) put(fill_, x + begin, y, end - begin);
    }
  }

 private:
  /// The block's pixels `begin` to `end`. Those inside must have been sampled, because this takes their weights' place.
  void make_near_edge(int x, int y, int begin, int end) {
    if (kernels_.plan_copies == nullptr) return kernels_.general(job_, x + begin, y, end - begin);
    const int window_bytes = job_.taps() * job_.taps() * job_.pixel_bytes;
    for (int count = 0; begin < end; begin += count) {
      count = (end - begin) * window_bytes <= kWindowsBytes ? end - begin : kWarpGroup;
      kernels_.plan_copies(job_, begin, count, block_, windows_);
      alignas(64) Pixels pixels;
      kernels_.sample(of_copies_, block_, 0, round_up(count, kWarpGroup), pixels);
      put(pixels, x + begin, y, count);
    }
  }

  /// The processor's own prefetcher does not follow a slanted run. The next block is taken to go on as this one does.
  void prefetch_next_block(int x, int y, int count) const {
    if (!prefetches_) return;
    const auto ahead = reinterpret_cast<std::uintptr_t>(job_.image.src.first.get()) +
                       (block_.offsets[count - 1] - block_.offsets[0]) +
                       (y % 2 == 0 ? 0 : (job_.taps() - 1) * job_.image.src.step);
    for (int i = y / 2 % 2 * 4; i < count; i += 8) prefetch_for_later(bits_as<const void*>(ahead + block_.offsets[i]));
    const auto next = reinterpret_cast<std::uintptr_t>(job_.image.dst.row(y)) + s64{x + count} * job_.pixel_bytes;
    for (int byte = 0; byte < count * job_.pixel_bytes; byte += 64)
      prefetch_for_later(bits_as<const void*>(next + byte));
  }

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
  /// The same with `windows_` as its source.
  WarpJob of_copies_;
  const WarpKernels& kernels_;
  bool prefetches_;
  WarpBlock block_;
  alignas(64) Pixels pixels_;
  alignas(64) u8 windows_[kWindowsBytes + 64];
  alignas(64) u8 fill_[kWarpBlock * kMostPixelBytes];
};

s64 cost_of(const WarpJob& job) {
  return s64{job.image.width} * job.image.height * job.taps() * (8 + 2 * job.pixel_bytes);
}

/// A small image has short rows and many pixels near an edge. So its source is copied with the constant border around
/// it, and a block takes several rows. Returns false, having done nothing, for a job that this does not serve.
bool warp_padded(WarpJob& job, const WarpKernels& kernels) {
  constexpr s64 kMostPaddedBytes = 32 << 10;
  WarpImage& image = job.image;
  const s64 margin = job.taps();
  const s64 step = (image.src_width + 2 * margin) * job.pixel_bytes;
  const s64 bytes = step * (image.src_height + 2 * margin);
  // A filter that blurs at whole positions would not give a float's fill exactly.
  const bool fills_exactly = is_integer(job.type) || margin != 4 || job.floats.cubic[0] == 0;
  if (kernels.plan == nullptr || job.border != Border::constant || job.keeps_outside || !fills_exactly ||
      larger(image.width, image.height) > kWarpBlock || bytes > kMostPaddedBytes)
    return false;

  alignas(64) u8 padded[kMostPaddedBytes + 64];
  write_fill(job, padded, bytes + kernels.spare_bytes);
  u8* first = padded + margin * (step + job.pixel_bytes);
  for (int y = 0; y < image.src_height; ++y)
    std::memcpy(first + y * step, image.src.row(y), s64{image.src_width} * job.pixel_bytes);
  image.src = {first, step, step, image.src_height};

  WarpBlock block;
  block.is_padded = true;
  alignas(64) Pixels pixels;
  const s64 row_bytes = s64{image.width} * job.pixel_bytes;
  const int rows_at_once = kWarpBlock / image.width;
  for (int y = 0; y < image.height; y += rows_at_once) {
    const int rows = smaller(rows_at_once, image.height - y);
    kernels.plan(job, 0, y, rows * image.width, block);
    kernels.sample(job, block, 0, round_up(rows * image.width, kWarpGroup), pixels);
    const int joined = image.dst.step == row_bytes ? rows : 1;
    for (int row = 0; row < rows; row += joined)
      copy_bytes(pixels + row * row_bytes, image.dst.row(y + row), joined * row_bytes, image.dst.alpha_bytes);
  }
  return true;
}

void warp_image(WarpJob& job, const WarpKernels& kernels) {
  const WarpImage& image = job.image;
  // The blocks' offsets have 32 bits, so all windows of a larger source are copied.
  if ((std::abs(image.src.step) + 1) * image.src_height > kHighest<s32> / 2) job.inner = {1, 1, 0, 0};

  // A row that runs across the source's rows shares its cache lines with the next, so those go block by block.
  constexpr s64 kCachedBytes = 1 << 20;
  const int tallest_band = clamped(image.height / (2 * cpu_threads()), 8, 128);
  const bool slanted = job.has_matrix() && std::fabs(job.doubles.matrix[3]) > std::fabs(job.doubles.matrix[8]) / 32;
  const int band_rows = slanted ? tallest_band : 1;
  const int columns = divide_up(image.width, kWarpBlock);
  const auto make_tiles = [&](s64 begin, s64 end) {
    Warper warper(job, kernels, slanted && s64{image.src_width} * image.src_height * job.pixel_bytes > kCachedBytes);
    auto column = static_cast<int>(begin % columns);
    for (s64 band = begin / columns; band * columns < end; ++band, column = 0) {
      const auto top = static_cast<int>(band * band_rows);
      for (; column < smaller<s64>(columns, end - band * columns); ++column) {
        for (int y = top; y < smaller(top + band_rows, image.height); ++y)
          warper.make_block(column * kWarpBlock, y, band * columns + column + 1 < end);
      }
    }
  };
  // A tile at an edge of the source takes many times as long as one inside, and one outside next to nothing.
  parallel_for(s64{columns} * divide_up(image.height, band_rows), cost_of(job), make_tiles, Load::uneven);
}

}  // namespace

int warp_spare_bytes(const WarpJob& job) { return warp_kernels(job).spare_bytes; }

void warp(const WarpJob& job, const ImageList* list, Stream stream) {
  const WarpKernels kernels = warp_kernels(job);
  const s64 count = list != nullptr ? list->count : item_count(stream);
  const s64 planes = stream.items().planes;
  // The bytes that most operations would take as long for.
  const s64 bytes = count * smaller(cost_of(job) / 4, s64{1} << 30);
  run_items(count, bytes, Device::cpu(), stream, [&](s64 i, Stream /*stream*/) {
    WarpJob own = job;
    if (own.has_items) own.take_item(i / planes, i % planes);
    if (list != nullptr && !take_listed(own, *list, i)) return;
    const WarpKernels chosen = own.in_double == job.in_double ? kernels : warp_kernels(own);
    if (!warp_padded(own, chosen)) warp_image(own, chosen);
  });
}

}  // namespace opp::cpu
