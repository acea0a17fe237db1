#include "cpu/strips.hpp"

#include <cstring>

#include "cpu/copy_bytes.hpp"
#include "cpu/parallel.hpp"
#include "cpu/prefetch.hpp"
#include "opp/runtime.hpp"

namespace opp::cpu {

const u8* Strip::source_row(s64 y, void* buffer) const {
  const s64 pixel_bytes = s64{job.channels} * size_of(job.src_type);
  const s64 columns = width_ + job.width - 1;
  const s64 left = job.left + x;
  const s64 index = job.source_row(top + y);
  const u8* row = index >= 0 ? job.src.row(index) : nullptr;
  const s64 begin = row != nullptr ? clamped<s64>(-left, 0, columns) : 0;
  const s64 end = row != nullptr ? clamped<s64>(job.src_size.width - left, begin, columns) : 0;
  if (width_ < job.size.width && index >= 0 && index + 2 < job.src_size.height) {
    for (s64 byte = begin * pixel_bytes; byte < end * pixel_bytes; byte += 64)
      prefetch_for_later(row + 2 * job.src.step + left * pixel_bytes + byte);
  }
  if (row != nullptr && left >= 0 && (job.src_size.width - left - columns) * job.channels >= kRowBlock)
    return row + left * pixel_bytes;
  auto* to = static_cast<u8*>(buffer);
  if (end > begin)
    std::memcpy(to + begin * pixel_bytes, row + (left + begin) * pixel_bytes, (end - begin) * pixel_bytes);
  visit_pixel_bytes(static_cast<int>(pixel_bytes), [&](auto bytes) {
    const auto copy_outside = [&](s64 i) {
      const s64 column = row != nullptr ? job.source_column(x + i) : -1;
      std::memcpy(to + i * bytes, column >= 0 ? row + column * bytes : job.fill.values, bytes);
    };
    for (s64 i = 0; i < begin; ++i) copy_outside(i);
    for (s64 i = end; i < columns; ++i) copy_outside(i);
  });
  return to;
}

u8* Strip::result_row(s64 y, void* buffer, bool may_overlap) const {
  if ((may_overlap ? results < kRowBlock : results % kRowBlock != 0) || job.dst.alpha_bytes != 0)
    return static_cast<u8*>(buffer);
  return job.dst.row(top + y) + x * job.channels * size_of(job.dst_type);
}

void Strip::finish_row(s64 y, const void* made) const {
  const s64 size = size_of(job.dst_type);
  u8* to = job.dst.row(top + y) + x * job.channels * size;
  if (made != to) copy_bytes(made, to, results * size, job.dst.alpha_bytes);
  if (width_ < job.size.width && y + 2 < height) {
    for (s64 byte = 0; byte < results * size; byte += 64) prefetch_for_later(to + 2 * job.dst.step + byte);
  }
}

RowAhead Strip::source_ahead(s64 y) const {
  const int size = size_of(job.src_type);
  const s64 row = job.top + top + y + job.height + 2;
  if (row < 0 || row >= job.src_size.height) return {};
  return {reinterpret_cast<std::uintptr_t>(job.src.row(row)) + (job.left + x) * job.channels * size, size};
}

RowAhead Strip::result_ahead(s64 y) const {
  const int size = size_of(job.dst_type);
  if (y + 3 >= height) return {};
  return {reinterpret_cast<std::uintptr_t>(job.dst.row(top + y + 3)) + x * job.channels * size, size};
}

void for_each_strip(const WindowJob& job, s64 kept_bytes, s64 cost, const std::function<void(const Strip&)>& work) {
  constexpr s64 kCacheBytes = 28 << 10;
  // A strip much narrower than its margin would do most of its work twice.
  const s64 widest =
      larger(kCacheBytes / kept_bytes / job.channels, larger(s64{4} * job.width, s64{512} / job.channels));
  const s64 strips = divide_up(job.size.width, widest + widest / 4);
  const s64 width = round_up(divide_up(job.size.width, strips), kRowBlock);
  const s64 across = divide_up(job.size.width, width);
  const s64 total = job.size.width * job.size.height * job.channels * cost;
  const s64 wanted = cpu_threads() == 1 || total < 1 << 19 ? 1 : divide_up(s64{2} * cpu_threads(), across);
  const s64 band = larger(divide_up(job.size.height, wanted), s64{2} * job.height);
  parallel_for(
      across * divide_up(job.size.height, band), total,
      [&](s64 begin, s64 end) {
        for (s64 i = begin; i < end; ++i) {
          const s64 x = i % across * width;
          const s64 top = i / across * band;
          work(Strip(job, x, top, static_cast<int>(smaller(width, job.size.width - x)),
                     smaller(band, job.size.height - top)));
        }
      },
      Load::uneven);
}

}  // namespace opp::cpu
