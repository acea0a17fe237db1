#pragma once

// The lean skeleton for windows. A block widens a patch of the source to floats or doubles in shared memory, with its
// border and with the channels left interleaved, and a thread makes a few results of one column. Only the first and
// the last step know the types, so an operation is one short kernel. For sums in floats, tiles and bands are up to
// three times as fast.
//
// An operation has a Real, the kRows of a thread, and
//     int table_size(job)                   how many Reals the block needs beside the patch
//     void prepare(job, Real* table)        which all threads call
//     void compute(job, patch, const Real* table)     which whole warps call
// The last two also get the item's own part, if run_patches() is given one.

#include "cuda/slide.cuh"
#include "cuda/window.cuh"

namespace opp::cuda {

inline constexpr int kPatchThreads = 256;

/// What one thread sees.
template <class Real>
struct Patch {
  /// So many elements to the right of the first window's corner, and rows below it.
  OPP_DEVICE Real at(int element, int row) const { return corner[row * pitch + element]; }

  OPP_DEVICE int channel(const WindowJob& job) const {
    return job.channels == 3 ? modulo_three(x) : static_cast<int>(x) & (job.channels - 1);
  }

  /// Calls step(tap_at(k), i, value) for each row k of column `element` of the windows of each result i.
  template <class TapAt, class Step>
  OPP_DEVICE void slide_down(const WindowJob& job, int element, const TapAt& tap_at, const Step& step) const {
    slide(job.height, [&](int row) { return at(element, row); }, tap_at, step);
  }

  template <class Result, int N>
  OPP_DEVICE void put(const SinkRows& dst, Type type, Array<Result, N> results, bool truncates) const {
    if (truncates) {
      for (Result& result : results.values) result = std::trunc(result);
    }
    visit_anywhere(TypesThrough<Result>{}, type, [&]<class T>(T) {
      u8* to = dst.row(y) + x * sizeof(T);
#pragma unroll
      for (int i = 0; i < N; ++i, to += dst.step) {
        if (i < rows) *reinterpret_cast<T*>(to) = saturate<T>(results[i]);
      }
    });
  }

  const Real* corner;
  int pitch;
  /// Where the results go in dst, and how many of them exist.
  s64 x;
  s64 y;
  int rows;
};

struct PatchShape {
  OPP_HD int columns() const { return 1 << shift; }

  /// A row of results has 2^shift threads.
  int shift;
  int rows;
  /// With the margins.
  int pitch;
  int height;
  int element_bytes;
};

template <class... Own>
struct PatchItem : Own... {
  WindowJob job;
  u32 across;
};

/// A thread copies every so many rows of one column. `stored_job` is the same job in memory, where its fill has an
/// address.
template <class Real>
OPP_DEVICE void load_patch(const WindowJob& job, const WindowJob& stored_job, const PatchShape& shape, s64 left,
                           s64 top, Real* patch) {
  // Enough for a window of 5 x 5 to wait for memory only once.
  constexpr int kAtOnce = 12;
  const SmallDivisor per_row(shape.pitch);
  const int stride = larger(kPatchThreads / per_row, 1);
  const s64 src_top = job.top + top;
  const bool has_rows = src_top >= 0 && src_top + shape.height <= job.src_size.height;
#pragma unroll 1
  for (int share = static_cast<int>(threadIdx.x); share < stride * shape.pitch; share += kPatchThreads) {
    const int x = share - share / per_row * shape.pitch;
    const s64 pixel = job.channels == 3 ? (left + x) / 3 : (left + x) >> job.channels / 2;
    const int offset = static_cast<int>(left + x - pixel * job.channels) * shape.element_bytes;
    s64 column = job.left + pixel;
    if (column < 0 || column >= job.src_size.width) column = outer_index(column, job.src_size.width, job.border);
    const u8* fill = stored_job.fill.values + offset;
    const u8* first = column < 0 ? fill : job.src.first + column * (job.channels * shape.element_bytes) + offset;
    const s64 step = column < 0 ? 0 : job.src.step;
#pragma unroll 1
    for (int y = share / per_row; y < shape.height; y += kAtOnce * stride) {
      Array<const u8*, kAtOnce> places;
      if (has_rows) {
        const u8* place = first + (src_top + y) * step;
#pragma unroll
        for (int k = 0; k < kAtOnce; ++k, place += stride * step)
          places[k] = y + k * stride < shape.height ? place : first;
      } else {
#pragma unroll
        for (int k = 0; k < kAtOnce; ++k) {
          s64 row = src_top + y + k * stride;
          if (row < 0 || row >= job.src_size.height)
            row = job.border == Border::constant ? -1 : outer_index(row, job.src_size.height, job.border);
          places[k] = row < 0 ? fill : first + row * step;
        }
      }
      Array<Real, kAtOnce> values{};
      visit_anywhere(TypesThrough<Real>{}, job.src_type, [&]<class T>(T) {
#pragma unroll
        for (int k = 0; k < kAtOnce; ++k) values[k] = saturate<Real>(*reinterpret_cast<const T*>(places[k]));
      });
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) {
        if (y + k * stride < shape.height) patch[(y + k * stride) * shape.pitch + x] = values[k];
      }
    }
  }
}

template <class Operation, class... Own>
__global__ void __launch_bounds__(kPatchThreads, sizeof(typename Operation::Real) == 4 ? 4 : 3)
    patch_kernel(const __grid_constant__ PerItem<PatchItem<Own...>> item, const __grid_constant__ WindowFormat format,
                 const __grid_constant__ Operation operation, const PatchShape shape) {
  using Real = typename Operation::Real;
  extern __shared__ uint4 window_memory[];
  const PatchItem<Own...>& stored = item.own_in_place();
  const PatchItem<Own...> own = item.own();
  const WindowJob job = format.applied_to(own.job);
  auto* patch = reinterpret_cast<Real*>(window_memory);
  Real* table = patch + shape.pitch * shape.height;
  const s64 left = s64{blockIdx.x % own.across} * shape.columns();
  const s64 top = s64{blockIdx.x / own.across} * shape.rows;
  await_earlier_work();
  load_patch(job, stored.job, shape, left, top, patch);
  operation.prepare(job, table, static_cast<const Own&>(stored)...);
  __syncthreads();
  const int column = static_cast<int>(threadIdx.x) & (shape.columns() - 1);
  const int row = static_cast<int>(threadIdx.x >> shape.shift) * Operation::kRows;
  const bool is_written =
      left + column < job.size.width * job.channels && (job.dst.alpha_bytes == 0 || column % 4 != 3);
  const int rows = is_written ? static_cast<int>(smaller<s64>(job.size.height - top - row, Operation::kRows)) : 0;
  if (__all_sync(~0U, rows <= 0) != 0) return;
  // Reading the destination only now leaves its registers to the loads.
  operation.compute(format.applied_to(item.own().job),
                    Patch<Real>{patch + row * shape.pitch + column, shape.pitch, left + column, top + row, rows}, table,
                    static_cast<const Own&>(stored)...);
}

/// Does nothing, and returns false, if the window is too large. `own` is at most one struct, with what else differs
/// between the images of a list.
template <class Operation, class... Own>
bool run_patches(const WindowJob& job, const Operation& operation, Stream stream, const Own&... own) {
  const s64 width = job.size.width * job.channels;
  const auto shape_for = [&](int shift) {
    const int rows = (kPatchThreads >> shift) * Operation::kRows;
    return PatchShape{shift, rows, (1 << shift) + (job.width - 1) * job.channels, rows + job.height - 1,
                      size_of(job.src_type)};
  };
  const auto bytes_for = [&](const PatchShape& shape) {
    return (s64{shape.pitch} * shape.height + operation.table_size(job)) * s64{sizeof(typename Operation::Real)};
  };
  // Whether a window fits must not depend on the image's width, or a result could depend on how the image is cut.
  PatchShape shape = shape_for(6);
  if (bytes_for(shape) > kMostSharedBytes) shape = shape_for(7);
  if (bytes_for(shape) > kMostSharedBytes) return false;
  if (width <= 32 && bytes_for(shape_for(5)) <= kMostSharedBytes) shape = shape_for(5);
  const s64 across = divide_up(width, shape.columns());
  launch(
      patch_kernel<Operation, Own...>,
      {grid_size(across * divide_up(job.size.height, shape.rows)), kPatchThreads, static_cast<int>(bytes_for(shape))},
      stream, PatchItem<Own...>{own..., job, grid_size(across)}, WindowFormat(job), operation, shape);
  return true;
}

}  // namespace opp::cuda
