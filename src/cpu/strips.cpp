#include "cpu/strips.hpp"

#include <atomic>
#include <cstring>
#include <vector>

#include "cpu/copy_bytes.hpp"
#include "cpu/parallel.hpp"
#include "cpu/prefetch.hpp"
#include "cpu/short_rows.hpp"
#include "opp/runtime.hpp"

namespace opp::cpu {
namespace {

/// Some rows of several narrow items side by side, each with its border. They share what a kernel spends on a row.
class Mosaic {
 public:
  Mosaic(const WindowStack& stack, s64 items, s64 rows)
      : stack_(stack),
        columns_(stack.size.width + stack.width - 1),
        // Strips then read and write the mosaic where it lies.
        width_(round_up(items * columns_ - (stack.width - 1), kRowBlock)),
        src_bytes_(stack.channels * size_of(stack.src_type)),
        dst_bytes_(stack.dst_channels * size_of(stack.dst_type)),
        begin_(clamped<s64>(-stack.left, 0, columns_)),
        end_(clamped<s64>(stack.src_size.width - stack.left, begin_, columns_)),
        sources_(static_cast<int>(rows + stack.height - 1), (width_ + stack.width - 1 + kRowBlock) * src_bytes_),
        results_(static_cast<int>(rows), width_ * dst_bytes_) {
    for (s64 x = 0; x < columns_; ++x) {
      if (x < begin_ || x >= end_) outside_.push_back({x, stack.source_column(x)});
    }
  }

  void filter(s64 first, s64 items, s64 top, s64 rows, const std::function<void(const Strip&)>& work) const {
    visit_pixel_bytes(src_bytes_, [&](auto bytes) {
      for (s64 i = 0; i < items; ++i)
        gather<bytes.value>(rows_of(stack_.src, first + i), top, rows + stack_.height - 1,
                            sources_[0] + i * columns_ * bytes);
    });
    WindowJob job = stack_;
    job.src_size = {width_ + job.width - 1 + kRowBlock, rows + job.height - 1};
    job.src = {sources_[0], sources_.pitch(), job.src_size.width * src_bytes_, job.src_size.height};
    job.left = job.top = 0;
    job.size = {round_up(items * columns_ - (job.width - 1), kRowBlock), rows};
    job.dst = SinkRows({results_[0], job.size, results_.pitch(), job.dst_type, stack_.dst_channels});
    work(Strip(job, 0, 0, static_cast<int>(job.size.width), rows, {columns_, top}));
    for (s64 i = 0; i < items; ++i)
      scatter(results_[0] + i * columns_ * dst_bytes_, rows_of(stack_.dst, first + i), top, rows);
  }

 private:
  template <class ItemRows, class Byte = std::remove_pointer_t<decltype(ItemRows().row(0))>>
  ShortRows<Byte> rows_of(const ItemRows& rows, s64 item) const {
    constexpr s64 kImagesAhead = 2;
    const auto planes = static_cast<u32>(stack_.planes);
    const s64 image_step = stack_.items > planes ? rows.first.at(1, 0) - rows.first.at(0, 0) : 0;
    return {rows.first.at(static_cast<u32>(item) / planes, static_cast<u32>(item) % planes), rows.step,
            kImagesAhead * image_step};
  }

  template <int kBytes>
  void gather(ShortRows<const u8> item, s64 top, s64 rows, u8* to) const {
    const s64 pitch = sources_.pitch();
    const u8* fill = stack_.fill.values;
    for (s64 y = 0, count = 0; y < rows; y += count, to += count * pitch) {
      // The rows inside the source are taken together, and those of the border one by one.
      const s64 index = stack_.source_row(top + y);
      count = index >= 0 && index == stack_.top + top + y ? smaller(rows - y, stack_.src_size.height - index) : 1;
      if (index < 0) {
        for (s64 x = 0; x < columns_; ++x) std::memcpy(to + x * kBytes, fill, kBytes);
        continue;
      }
      const u8* row = item.first + index * item.step;
      if (end_ > begin_) {
        copy_short_rows({row + (stack_.left + begin_) * kBytes, item.step, item.ahead}, {to + begin_ * kBytes, pitch},
                        (end_ - begin_) * kBytes, count);
      }
      for (const auto [x, column] : outside_) {
        const u8* from = column < 0 ? fill : row + column * kBytes;
        const s64 step = column < 0 ? 0 : item.step;
#pragma GCC unroll 4
        for (s64 i = 0; i < count; ++i) std::memcpy(to + x * kBytes + i * pitch, from + i * step, kBytes);
      }
    }
  }

  void scatter(const u8* from, ShortRows<u8> item, s64 top, s64 rows) const {
    const s64 bytes = stack_.size.width * dst_bytes_;
    item.first += top * item.step;
    if (stack_.dst.alpha_bytes == 0) return copy_short_rows({from, results_.pitch()}, item, bytes, rows);
    for (s64 y = 0; y < rows; ++y)
      copy_bytes(from + y * results_.pitch(), item.first + y * item.step, bytes, stack_.dst.alpha_bytes);
  }

  struct Outside {
    s64 x;
    /// The source's column that stands for it, or -1 for the constant.
    s64 column;
  };

  const WindowStack& stack_;
  /// Those of one item, of which the source has the ones from `begin_` to `end_`.
  s64 columns_;
  s64 width_;
  int src_bytes_;
  int dst_bytes_;
  s64 begin_;
  s64 end_;
  std::vector<Outside> outside_;
  Rows<u8> sources_;
  Rows<u8> results_;
};

void for_each_mosaic(const WindowStack& job, s64 together, s64 threads, s64 cost,
                     const std::function<void(const Strip&)>& work) {
  const s64 rows = smaller<s64>(job.size.height, larger(64, 8 * job.height));
  const s64 bands = divide_up(job.size.height, rows);
  const s64 count = divide_up(job.items, together) * bands;
  // A thread keeps its mosaic, whose memory would otherwise be cleared again for every few uses.
  std::atomic<s64> next{0};
  parallel_for(smaller(threads, count), cost, [&](s64 /*begin*/, s64 /*end*/) {
    const Mosaic mosaic(job, together, rows);
    for (s64 i = next++; i < count; i = next++) {
      poll_interrupt();
      const s64 first = i / bands * together;
      const s64 top = i % bands * rows;
      mosaic.filter(first, smaller(together, job.items - first), top, smaller(rows, job.size.height - top), work);
    }
  });
}

}  // namespace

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
    const auto pixel_at = [&](s64 i) {
      const s64 column = row != nullptr ? job.source_column(x + i) : -1;
      Array<u8, decltype(bytes)::value> pixel;
      std::memcpy(&pixel, column >= 0 ? row + column * bytes : job.fill.values, bytes);
      return pixel;
    };
    // A long window has more pixels beside the source than in it, and with these borders a side's are all the same.
    const bool repeats = job.border == Border::constant || job.border == Border::replicate;
    auto* pixels = reinterpret_cast<decltype(pixel_at(0))*>(to);
    for (const auto& [first, last] : {std::pair(s64{0}, begin), std::pair(end, columns)}) {
      if (repeats && first < last) std::fill(pixels + first, pixels + last, pixel_at(first));
      for (s64 i = first; !repeats && i < last; ++i) pixels[i] = pixel_at(i);
    }
  });
  return to;
}

u8* Strip::result_row(s64 y, void* buffer, bool may_overlap) const {
  if ((may_overlap ? results < kRowBlock : results % kRowBlock != 0) || job.dst.alpha_bytes != 0)
    return static_cast<u8*>(buffer);
  return job.dst.row(top + y) + x * job.channels * size_of(job.dst_type);
}

void Strip::finish_row(s64 y, const void* made) const {
  poll_interrupt();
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

void for_each_strip(const WindowStack& job, s64 kept_bytes, s64 cost, const std::function<void(const Strip&)>& work) {
  constexpr s64 kCacheBytes = 28 << 10;
  // A strip much narrower than its margin would do most of its work twice.
  const s64 widest =
      larger(kCacheBytes / kept_bytes / job.channels, larger(s64{4} * job.width, s64{512} / job.channels));
  const s64 total = job.items * job.size.width * job.size.height * job.channels * cost;
  const s64 threads = total < 1 << 19 ? 1 : cpu_threads();
  // With fewer side by side, or with rows of over this many elements, the copies cost more than they save.
  constexpr s64 kLeastTogether = 3;
  constexpr s64 kWidestTogether = 256;
  const s64 fitting = (round_up(widest, kRowBlock) + job.width - 1) / (job.size.width + job.width - 1);
  const s64 together = smaller(fitting, job.items / threads);
  if (together >= kLeastTogether && job.size.width * job.channels <= kWidestTogether)
    return for_each_mosaic(job, together, threads, total, work);

  const s64 strips = divide_up(job.size.width, widest + widest / 4);
  const s64 width = round_up(divide_up(job.size.width, strips), kRowBlock);
  const s64 across = divide_up(job.size.width, width);
  const s64 wanted = threads == 1 ? 1 : divide_up(2 * threads, across * job.items);
  const s64 band = larger(divide_up(job.size.height, wanted), s64{2} * job.height);
  const s64 per_item = across * divide_up(job.size.height, band);
  parallel_for(
      job.items * per_item, total,
      [&](s64 begin, s64 end) {
        for (s64 i = begin; i < end; ++i) {
          const s64 x = i % across * width;
          const s64 top = i % per_item / across * band;
          work(Strip(job.item(i / per_item), x, top, static_cast<int>(smaller(width, job.size.width - x)),
                     smaller(band, job.size.height - top)));
        }
      },
      Load::uneven);
}

}  // namespace opp::cpu
