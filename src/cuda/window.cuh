#pragma once

// What the skeletons for windows share.

#include "core/window_job.hpp"
#include "cuda/launch.cuh"
#include "cuda/planned_items.hpp"

namespace opp::cuda {

/// The part of a job that all items of a launch have in common. As a parameter of its own it stays in the constant
/// bank, where an item's part takes registers.
struct WindowFormat {
  explicit WindowFormat(const WindowJob& job)
      : border(job.border),
        src_type(job.src_type),
        dst_type(job.dst_type),
        channels(job.channels),
        width(job.width),
        height(job.height),
        alpha_bytes(job.dst.alpha_bytes) {}

  OPP_DEVICE WindowJob applied_to(WindowJob job) const {
    job.border = border;
    job.src_type = src_type;
    job.dst_type = dst_type;
    job.channels = channels;
    job.width = width;
    job.height = height;
    job.dst.alpha_bytes = alpha_bytes;
    return job;
  }

  Border border;
  Type src_type;
  Type dst_type;
  int channels;
  int width;
  int height;
  int alpha_bytes;
};

/// border_index() out of line, which keeps its division from the loops that seldom need it.
inline __device__ __noinline__ s64 outer_index(s64 i, s64 length, Border border) {
  return border_index(i, length, border);
}

/// One channel of a column of the source, from row `top` on.
template <class Sample>
struct SourceColumn {
  /// Null for a column of the constant.
  const u8* first;
  s64 step;
  s64 top;
  s64 height;
  Border border;
  Sample fill;
};

/// The rows of a column that one thread copies, and their place in shared memory, in bytes.
struct ColumnShare {
  int first_row;
  int stride;
  int rows;
  int offset;
  int pitch;
};

template <class Sample>
__device__ __noinline__ void copy_column(SourceColumn<Sample> column, ColumnShare share) {
  extern __shared__ uint4 window_memory[];
  constexpr int kBatch = 4;
  u8* to = reinterpret_cast<u8*>(window_memory) + share.offset;
#pragma unroll 1
  for (int first = share.first_row; first < share.rows; first += kBatch * share.stride) {
    // All loads of a batch are on their way before the first is used.
    Array<Sample, kBatch> values;
#pragma unroll
    for (int b = 0, y = first; b < kBatch && y < share.rows; ++b, y += share.stride) {
      s64 row = column.top + y;
      if (row < 0 || row >= column.height) row = outer_index(row, column.height, column.border);
      const auto* from = reinterpret_cast<const Sample*>(column.first + row * column.step);
      values[b] = column.fill;
      if (row >= 0 && column.first != nullptr) {
        __builtin_assume(__isGlobal(from));
        values[b] = *from;
      }
    }
#pragma unroll
    for (int b = 0, y = first; b < kBatch && y < share.rows; ++b, y += share.stride)
      *reinterpret_cast<Sample*>(to + y * share.pitch) = values[b];
  }
}

/// Copies a share of the column that starts at the corner of the window of dst's pixel (x, y), wherever that lies. It
/// is for the edges of an image, where wide loads end.
template <class Sample>
OPP_DEVICE void stage_column(const WindowJob& job, s64 x, s64 y, int channel, const ColumnShare& share) {
  const s64 column = job.source_column(x);
  // An index that is not a constant would move the job from registers to local memory.
  const auto fills = *reinterpret_cast<const Array<Sample, 4>*>(job.fill.values);
  const Sample fill = channel == 0 ? fills[0] : channel == 1 ? fills[1] : channel == 2 ? fills[2] : fills[3];
  const u8* first = column < 0 ? nullptr : job.src.first + (column * job.channels + channel) * s64{sizeof(Sample)};
  copy_column<Sample>({first, job.src.step, job.top + y, job.src_size.height, job.border, fill}, share);
}

}  // namespace opp::cuda
