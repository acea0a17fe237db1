// The label image is the forest. A block unites the pixels of a tile in shared memory, a second kernel those on either
// side of the seams, and a third gives each pixel its root.

#include "cuda/for_each.cuh"
#include "cuda/reduce.cuh"
#include "ops/regions/labels.hpp"

OPP_FOR_EACH(opp::MarkLabel);
OPP_FOR_EACH(opp::CountMarks);
OPP_FOR_EACH(opp::RenumberLabel);

namespace opp::cuda {
namespace {

constexpr int kSide = kWarp;
constexpr int kRowsEach = 8;
constexpr int kThreads = kWarp * kSide / kRowsEach;

/// The image and the tile of a block.
struct Place {
  OPP_DEVICE Place(const LabelJob& job, u32 across, u32 tiles)
      : src(job.src.at(blockIdx.x / tiles)),
        dst(job.dst.at(blockIdx.x / tiles)),
        left(s64{blockIdx.x % tiles % across} * kSide),
        top(s64{blockIdx.x % tiles / across} * kSide) {}

  OPP_DEVICE bool is_idle() const { return !src.has(left, top) || !dst.has(left, top); }

  Plane src;
  Plane dst;
  s64 left;
  s64 top;
};

struct TileNodes : NodeArray {
  /// Atomic, like the writes that it races with.
  OPP_DEVICE u32 read(u32 node) const { return atomicOr(parents + node, 0U); }
};

/// Which of a pixel's neighbours on a line, and on the line beside it, have its value.
struct Alike {
  /// Calls link(shift) for the pixels of the other line that its neighbours do not already join it to. `before` and
  /// `after` may only be set for pixels of its own tile.
  template <class Link>
  OPP_DEVICE void for_each_link(bool joins_corners, const Link& link) const {
    const bool is_due[] = {joins_corners && across_before && !across && !before, across && !(before && across_before),
                           joins_corners && across_after && !across && !after};
    for (u32 due = u32{is_due[0]} | u32{is_due[1]} << 1 | u32{is_due[2]} << 2; due != 0; due &= due - 1)
      link(lowest_bit(due) - 1);
  }

  bool before;
  bool after;
  bool across_before;
  bool across;
  bool across_after;
};

template <class T>
__global__ void __launch_bounds__(kThreads) tile_kernel(const __grid_constant__ LabelJob job, u32 across, u32 tiles) {
  using Value = std::conditional_t<sizeof(T) == 8, u64, u32>;
  __shared__ u32 parents[kSide * kSide];
  const TileNodes nodes{{parents}};
  await_earlier_work();
  const Place place(job, across, tiles);
  if (place.is_idle()) return;
  const int lane = lane_in_warp();
  const int first_row = static_cast<int>(threadIdx.x / kWarp) * kRowsEach;
  const int width = static_cast<int>(smaller<s64>(place.src.width - place.left, kSide));
  const int rows = static_cast<int>(smaller<s64>(place.src.height - place.top, kSide)) - first_row;
  // The first is the row above the warp's own.
  Value values[kRowsEach + 1];
#pragma unroll
  for (int r = -1; r < kRowsEach; ++r) {
    const bool exists = lane < width && r < rows && first_row + r >= 0;
    values[r + 1] = exists ? place.src.at<T>(place.left + lane, place.top + first_row + r) : 0;
  }
  const auto counts = [&](int r) {
    return lane < width && r < rows && !(job.has_background && values[r + 1] == static_cast<Value>(job.background));
  };

  // Only the first pixel of a run is a node. It starts under the run above it, which saves most unions.
  u32 starts[kRowsEach + 1] = {};
  const auto node_at = [&](int r, int x) {
    return static_cast<u32>((first_row + r) * kSide + highest_bit(starts[r + 1] & (~0U >> (31 - x))));
  };
#pragma unroll
  for (int r = -1; r < kRowsEach; ++r) {
    const Value left = __shfl_up_sync(~0U, values[r + 1], 1);
    starts[r + 1] = __ballot_sync(~0U, lane == 0 || lane >= width || left != values[r + 1]);
    if (r < 0) continue;
    const bool continues = first_row + r > 0 && values[r] == values[r + 1];
    parents[(first_row + r) * kSide + lane] = node_at(continues ? r - 1 : r, lane);
  }
  __syncthreads();
#pragma unroll
  for (int r = 0; r < kRowsEach; ++r) {
    const Value own = values[r + 1];
    const Value above_before = __shfl_up_sync(~0U, values[r], 1);
    const Value above_after = __shfl_down_sync(~0U, values[r], 1);
    const Alike alike{(starts[r + 1] >> lane & 1) == 0, lane < kSide - 1 && (starts[r + 1] >> lane & 2) == 0,
                      lane > 0 && above_before == own, values[r] == own, lane + 1 < width && above_after == own};
    if (first_row + r > 0 && counts(r) && (alike.before || !alike.across))
      alike.for_each_link(job.joins_corners,
                          [&](int shift) { unite(nodes, node_at(r, lane), node_at(r - 1, lane + shift)); });
  }
  __syncthreads();
#pragma unroll
  for (int r = 0; r < kRowsEach; ++r) {
    const u32 node = node_at(r, lane);
    const u32 found = counts(r) && node % kSide == lane ? root_of(nodes, node) : 0;
    const u32 root = __shfl_sync(~0U, found, static_cast<int>(node % kSide));
    if (lane < width && r < rows)
      place.dst.at(place.left + lane, place.top + first_row + r) =
          counts(r) ? place.dst.number(place.left + root % kSide, place.top + root / kSide) : kNoRoot;
  }
}

/// One warp has the tile's top edge, and the other its left one.
template <class T>
__global__ void __launch_bounds__(2 * kWarp) seam_kernel(const __grid_constant__ LabelJob job, u32 across, u32 tiles) {
  await_earlier_work();
  const Place place(job, across, tiles);
  const int lane = lane_in_warp();
  const int along_x = threadIdx.x < kWarp ? 1 : 0;
  const int along_y = 1 - along_x;
  const s64 x = place.left + lane * along_x;
  const s64 y = place.top + lane * along_y;
  if (place.is_idle() || !place.src.has(x, y) || !place.src.has(x - along_y, y - along_x)) return;
  const T own = place.src.at<T>(x, y);
  const auto equals = [&](int shift, int line) {
    const s64 other_x = x + shift * along_x - line * along_y;
    const s64 other_y = y + shift * along_y - line * along_x;
    return place.src.has(other_x, other_y) && place.src.at<T>(other_x, other_y) == own;
  };
  const Alike alike{lane > 0 && equals(-1, 0), lane < kSide - 1 && equals(1, 0), equals(-1, 1), equals(0, 1),
                    equals(1, 1)};
  if (job.has_background && own == static_cast<T>(job.background)) return;
  alike.for_each_link(job.joins_corners, [&](int shift) {
    unite(place.dst, place.dst.number(x, y),
          place.dst.number(x + shift * along_x - along_y, y + shift * along_y - along_x));
  });
}

__global__ void __launch_bounds__(kThreads) root_kernel(const __grid_constant__ LabelJob job, u32 across, u32 tiles) {
  await_earlier_work();
  const Place place(job, across, tiles);
  const s64 x = place.left + lane_in_warp();
  const s64 top = place.top + threadIdx.x / kWarp * kRowsEach;
  if (place.is_idle()) return;
  u32 parents[kRowsEach];
#pragma unroll
  for (int r = 0; r < kRowsEach; ++r) parents[r] = place.dst.has(x, top + r) ? place.dst.at(x, top + r) : kNoRoot;
  u32 known = kNoRoot;
  u32 root = kNoRoot;
#pragma unroll
  for (int r = 0; r < kRowsEach; ++r) {
    if (parents[r] == kNoRoot) continue;
    if (parents[r] != known) root = root_of(place.dst, known = parents[r]);
    if (root != known) place.dst.at(x, top + r) = root;
  }
}

}  // namespace

void find_roots(const LabelJob& job, Stream stream) {
  const s64 across = divide_up(s64{job.dst.single.width}, kSide);
  const u32 tiles = grid_size(across * divide_up(s64{job.dst.single.height}, kSide));
  const auto run = [&](void (*kernel)(LabelJob, u32, u32), unsigned threads) {
    launch(kernel, {grid_size(s64{tiles} * job.dst.count), threads}, stream, job, grid_size(across), tiles);
  };
  visit_bits(job.src.element_bytes, [&]<class T>(T) {
    run(tile_kernel<T>, kThreads);
    if (tiles > 1) run(seam_kernel<T>, 2 * kWarp);
  });
  if (tiles > 1) run(root_kernel, kThreads);
}

}  // namespace opp::cuda
