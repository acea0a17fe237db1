#pragma once

// The stencil skeleton of the CPU. The image is cut into strips so narrow that a window's rows stay in the cache, and a
// thread walks down a strip. It owns borders, tails and alpha; a kernel is a loop over whole vectors of rows.
// Narrow images of a stack are put side by side, as one strip.

#include <functional>
#include <memory>

#include "core/window_job.hpp"
#include "cpu/prefetch.hpp"

namespace opp::cpu {

/// Kernels work in whole blocks of up to this many elements, and rows have room for that.
inline constexpr int kRowBlock = 128;

/// Rows of elements, aligned for any vector.
template <class T>
class Rows {
 public:
  Rows(int count, s64 length)
      // An odd number of cache lines keeps the rows in different sets.
      : pitch_((divide_up((length + kRowBlock) * s64{sizeof(T)}, 64) | 1) * 64),
        lines_(new Line[count * pitch_ / 64]) {}

  s64 pitch() const { return pitch_; }
  T* operator[](s64 index) const { return reinterpret_cast<T*>(lines_[index * pitch_ / 64].bytes); }

 private:
  struct alignas(64) Line {
    // Floats that were never set could be denormal, and so slow.
    u8 bytes[64] = {};
  };

  s64 pitch_;
  std::unique_ptr<Line[]> lines_;
};

/// A row that a strip will reach soon. A kernel that sends for it bit by bit computes while it arrives.
struct RowAhead {
  OPP_HD void fetch(int first, int count) const {
    for (int byte = 0; byte < count * element_bytes; byte += 64)
      prefetch_for_later(bits_as<const void*>(address + s64{first} * element_bytes + byte));
  }

  std::uintptr_t address = 0;
  int element_bytes = 0;
};

/// Where the items lie in a strip that has several side by side.
struct MosaicPlace {
  /// The columns from one item to the next, or 0 in any other strip.
  s64 period = 0;
  /// The items' row that the strip starts with.
  s64 top = 0;
};

/// A rectangle of dst.
class Strip {
 public:
  Strip(const WindowJob& job, s64 x, s64 top, int width, s64 height, MosaicPlace mosaic = {})
      : job(job),
        x(x),
        top(top),
        height(height),
        results(width * job.channels),
        samples((width + job.width - 1) * job.channels),
        mosaic(mosaic),
        width_(width) {}

  /// The `samples` elements that the windows cover in their row y, of which the strip's first is 0. They lie in the
  /// source if it has them and a block more; otherwise they are put in `buffer`.
  const u8* source_row(s64 y, void* buffer) const;

  /// Where to make row y: in dst if whole blocks fit there, or else in `buffer`, which finish_row() then copies. A
  /// kernel whose blocks `may_overlap` needs room for only one.
  u8* result_row(s64 y, void* buffer, bool may_overlap = false) const;
  void finish_row(s64 y, const void* made) const;

  /// For a kernel that is making row y.
  RowAhead source_ahead(s64 y) const;
  RowAhead result_ahead(s64 y) const;

  const WindowJob& job;
  const s64 x;
  const s64 top;
  const s64 height;
  /// The elements in a row of dst, and of the source.
  const int results;
  const int samples;
  const MosaicPlace mosaic;

 private:
  int width_;
};

/// A job for all items that a stream carries.
struct WindowStack : WindowJob {
  WindowStack(const WindowJob& job, Stream stream = {})
      : WindowJob(job), items(item_count(stream)), planes(stream.items().planes) {}

  WindowJob item(s64 index) const {
    WindowJob job = *this;
    job.src = src.item(index / planes, index % planes);
    job.dst = dst.item(index / planes, index % planes);
    return job;
  }

  s64 items;
  s64 planes;
  /// An operation that has fewer than the source writes dst itself, without result_row().
  int dst_channels = channels;
};

/// Of the job, `work` may use only the strip's own for addresses and for the sizes of images.
/// `kept_bytes` is what a strip keeps for each element of its width, and `cost` is that of an element, in bytes copied.
void for_each_strip(const WindowStack& job, s64 kept_bytes, s64 cost, const std::function<void(const Strip&)>& work);

}  // namespace opp::cpu
