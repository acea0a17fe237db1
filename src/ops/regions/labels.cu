// Union-find in the label image. A block unites the pixels of a tile in shared memory, a second kernel those on either
// side of the seams, and a third gives each pixel its root. A volume takes one more before that, to unite its slices.

#include "cuda/listed_items.cuh"
#include "cuda/reduce.cuh"
#include "ops/regions/labels.hpp"

namespace opp::cuda {
namespace {

constexpr int kSide = kWarp;
constexpr int kRowsEach = 8;
constexpr int kThreads = kWarp * kSide / kRowsEach;

/// An empty plane has one too, whose block writes the count.
OPP_HD u32 tiles_along(u32 length) { return length == 0 ? 1 : (length - 1) / kSide + 1; }
OPP_HD u32 tiles_of(const Plane& plane) { return tiles_along(plane.width) * tiles_along(plane.height); }

/// The corner of a block's tile.
struct Place {
  OPP_DEVICE explicit Place(const Plane& plane)
      : left(s64{blockIdx.x % tiles_along(plane.width)} * kSide),
        top(s64{blockIdx.x / tiles_along(plane.width)} * kSide) {}

  s64 left;
  s64 top;
};

/// The kRowsEach pixels of a tile's column that a thread has, all loaded before the first is used.
struct OwnPixels {
  OPP_DEVICE explicit OwnPixels(const Plane& plane)
      : x(Place(plane).left + lane_in_warp()),
        top(Place(plane).top + threadIdx.x / kWarp * kRowsEach),
        rows(x < plane.width ? static_cast<int>(clamped<s64>(plane.height - top, 0, kRowsEach)) : 0) {
#pragma unroll
    for (int r = 0; r < kRowsEach; ++r) labels[r] = r < rows ? plane.at(x, top + r) : kNoRoot;
  }

  s64 x;
  s64 top;
  int rows;
  u32 labels[kRowsEach];
};

struct TileNodes : NodeArray {
  /// Atomic, like the writes that it races with.
  OPP_DEVICE u32 read(u32 node) const { return atomicOr(parents + node, 0U); }
};

/// The pixels of a large region all read its root, so they take the links from the first-level cache. One that is out
/// of date still leads to an ancestor.
struct CachedNodes {
  OPP_DEVICE u32& parent(u32 node) const { return plane.parent(node); }
  OPP_DEVICE u32 read(u32 node) const { return load_maybe_stale(parent(node)); }

  const Plane& plane;
};

OPP_DEVICE void unite_pixels(const Plane& plane, u32 a, u32 b) {
  a = root_of(CachedNodes{plane}, a);
  b = root_of(CachedNodes{plane}, b);
  if (a != b) unite(plane, a, b);
}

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
__global__ void __launch_bounds__(kThreads) tile_kernel(const __grid_constant__ PerItem<LabelJob> item) {
  using Value = std::conditional_t<sizeof(T) == 8, u64, u32>;
  __shared__ u32 parents[kSide * kSide];
  const TileNodes nodes{{parents}};
  const LabelJob job = item.own();
  const Place place(job.src);
  await_earlier_work();
  const int lane = lane_in_warp();
  const int first_row = static_cast<int>(threadIdx.x / kWarp) * kRowsEach;
  const int width = static_cast<int>(smaller<s64>(job.src.width - place.left, kSide));
  const int rows = static_cast<int>(smaller<s64>(job.src.height - place.top, kSide)) - first_row;
  // The first is the row above the warp's own.
  Value values[kRowsEach + 1];
#pragma unroll
  for (int r = -1; r < kRowsEach; ++r) {
    const bool exists = lane < width && r < rows && first_row + r >= 0;
    values[r + 1] = exists ? job.src.at<T>(place.left + lane, place.top + first_row + r) : 0;
  }
  const auto counts = [&](int r) {
    return lane < width && r < rows && !(job.has_background && values[r + 1] == static_cast<Value>(job.background));
  };

  // A bit for each of the warp's rows that has a row above it in the tile and in its slice.
  u32 joins = first_row > 0 ? ~0U : ~1U;
  if (job.depth > 1) {
    const u32 height = job.src.height / job.depth;
    const u32 row = static_cast<u32>(place.top + first_row) % height;
    for (u64 r = row == 0 ? 0 : height - row; r < kRowsEach; r += height) joins &= ~(1U << r);
  }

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
    const bool continues = (joins >> r & 1) != 0 && values[r] == values[r + 1];
    parents[(first_row + r) * kSide + lane] = continues ? node_at(r - 1, lane) : node_at(r, lane);
  }
  __syncthreads();
#pragma unroll
  for (int r = 0; r < kRowsEach; ++r) {
    const Value own = values[r + 1];
    const Value above_before = __shfl_up_sync(~0U, values[r], 1);
    const Value above_after = __shfl_down_sync(~0U, values[r], 1);
    const Alike alike{(starts[r + 1] >> lane & 1) == 0, lane < kSide - 1 && (starts[r + 1] >> lane & 2) == 0,
                      lane > 0 && above_before == own, values[r] == own, lane + 1 < width && above_after == own};
    if ((joins >> r & 1) != 0 && counts(r) && (alike.before || !alike.across))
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
      job.dst.at(place.left + lane, place.top + first_row + r) =
          counts(r) ? job.dst.number(place.left + root % kSide, place.top + root / kSide) : kNoRoot;
  }
}

/// One warp has the tile's top edge, and the other its left one.
template <class T>
__global__ void __launch_bounds__(2 * kWarp) seam_kernel(const __grid_constant__ PerItem<LabelJob> item) {
  const LabelJob job = item.own();
  const Place place(job.src);
  await_earlier_work();
  const int lane = lane_in_warp();
  const int along_x = threadIdx.x < kWarp ? 1 : 0;
  const int along_y = 1 - along_x;
  const s64 x = place.left + lane * along_x;
  const s64 y = place.top + lane * along_y;
  if (!job.src.has(x, y) || !job.src.has(x - along_y, y - along_x)) return;
  const T own = job.src.at<T>(x, y);
  const u32 height = job.depth > 1 ? job.src.height / job.depth : job.src.height;
  const s64 top = job.depth > 1 ? y - static_cast<u32>(y) % height : 0;
  const auto equals = [&](int shift, int line) {
    const s64 other_x = x + shift * along_x - line * along_y;
    const s64 other_y = y + shift * along_y - line * along_x;
    const bool exists = job.src.has(other_x, other_y) && other_y >= top && other_y < top + height;
    return exists && job.src.at<T>(other_x, other_y) == own;
  };
  const Alike alike{lane > 0 && equals(-1, 0), lane < kSide - 1 && equals(1, 0), equals(-1, 1), equals(0, 1),
                    equals(1, 1)};
  if (job.has_background && own == static_cast<T>(job.background)) return;
  alike.for_each_link(job.joins_corners, [&](int shift) {
    unite(job.dst, job.dst.number(x, y), job.dst.number(x + shift * along_x - along_y, y + shift * along_y - along_x));
  });
}

/// Unites each voxel with its neighbours in the slice before, unless other unions already join the two.
template <class T>
__global__ void __launch_bounds__(kThreads) slices_kernel(const __grid_constant__ PerItem<LabelJob> item) {
  const LabelJob job = item.own();
  const Place place(job.src);
  const u32 height = job.src.height / job.depth;
  const s64 x = place.left + lane_in_warp();
  const s64 top = larger<s64>(place.top + threadIdx.x / kWarp * kRowsEach, height);
  const s64 end = smaller<s64>(place.top + (threadIdx.x / kWarp + 1) * kRowsEach, job.src.height);
  await_earlier_work();
  if (x >= job.src.width) return;
  u32 due = 0;
#pragma unroll
  for (int r = 0; r < kRowsEach; ++r) {
    const bool counts =
        top + r < end && !(job.has_background && job.src.at<T>(x, top + r) == static_cast<T>(job.background));
    due |= counts ? 1U << r : 0;
  }
  for (; due != 0; due &= due - 1) {
    const s64 y = top + lowest_bit(due);
    const s64 row = static_cast<u32>(y) % height;
    const T own = job.src.at<T>(x, y);
    const auto equals = [&](int dx, int dy, int dz) {
      const bool exists = x + dx >= 0 && x + dx < job.src.width && row + dy >= 0 && row + dy < height;
      return exists && job.src.at<T>(x + dx, y + dy + dz * s64{height}) == own;
    };
    const auto link = [&](int dx, int dy) {
      // The pair on the left, or the one above, is joined, and so is each of the two to its neighbour there.
      if ((equals(-1, 0, 0) && equals(dx - 1, dy, -1)) || (equals(0, -1, 0) && equals(dx, dy - 1, -1))) return;
      unite_pixels(job.dst, job.dst.number(x, y), job.dst.number(x + dx, y + dy - height));
    };
    // The voxel straight before, and one in the own slice, each lead to the oblique neighbours beside them.
    const bool is_straight = equals(0, 0, -1);
    u32 links = is_straight ? 1 << 4 : 0;
    if (!is_straight && job.axes > 1) {
#pragma unroll
      for (int k = 0; k < 9; ++k) {
        const bool is_neighbour = k != 4 && (k % 2 == 1 || job.axes == 3);
        links |= is_neighbour && equals(k % 3 - 1, k / 3 - 1, -1) && !equals(k % 3 - 1, k / 3 - 1, 0) ? 1U << k : 0;
      }
    }
    for (; links != 0; links &= links - 1) link(lowest_bit(links) % 3 - 1, lowest_bit(links) / 3 - 1);
  }
}

__global__ void __launch_bounds__(kThreads) root_kernel(const __grid_constant__ PerItem<LabelJob> item) {
  const Plane roots = item.own().dst;
  await_earlier_work();
  const OwnPixels own(roots);
  u32 known = kNoRoot;
  u32 root = kNoRoot;
#pragma unroll
  for (int r = 0; r < kRowsEach; ++r) {
    if (own.labels[r] == kNoRoot) continue;
    if (own.labels[r] != known) root = root_of(CachedNodes{roots}, known = own.labels[r]);
    if (root != known) roots.at(own.x, own.top + r) = root;
  }
}

__global__ void __launch_bounds__(kThreads) mark_kernel(const __grid_constant__ PerItem<Renumbering> item) {
  const Renumbering job = item.own();
  await_earlier_work();
  const OwnPixels own(job.src);
  u32 due = 0;
#pragma unroll
  for (int r = 0; r < kRowsEach; ++r) {
    const bool is_new = r < own.rows && (r == 0 || own.labels[r - 1] != own.labels[r]);
    due |= is_new && job.has_to_mark(own.x, own.top + r, own.labels[r]) ? 1U << r : 0;
  }
#pragma unroll
  for (int r = 0; r < kRowsEach; ++r) {
    if ((due >> r & 1) != 0) job.mark(own.labels[r]);
  }
}

__global__ void __launch_bounds__(kThreads) rank_kernel(const __grid_constant__ PerItem<Renumbering> item) {
  const Renumbering job = item.own();
  await_earlier_work();
  OwnPixels own(job.src);
#pragma unroll
  for (u32& label : own.labels) label = job.rank_of(label);
#pragma unroll
  for (int r = 0; r < kRowsEach; ++r) {
    if (r < own.rows) put_label(job.dst, own.x, own.top + r, own.labels[r]);
  }
  if (blockIdx.x == 0 && threadIdx.x == 0) job.put_count();
}

struct DescribeListed {
  OPP_DEVICE u32 operator()(s64 i, LabelJob& job) const { return list.take(i, job) ? tiles_of(job.src) : 0; }
  OPP_DEVICE u32 operator()(s64 i, Renumbering& job) const {
    list.take(i, job);
    return tiles_of(job.src);
  }

  ListedLabels list;
};

/// Calls work(items, stream) for the job, or for the images of the list if there is one.
template <class Job, class Work>
void with_items(const Job& job, const ListedLabels* list, Stream stream, const Work& work) {
  list != nullptr ? launch_listed(list->count, job, DescribeListed{*list}, stream, work) : work(job, stream);
}

}  // namespace

void find_roots(const LabelJob& job, const ListedLabels* list, Stream stream) {
  const u32 tiles = tiles_of(job.src);
  with_items(job, list, stream, [&](const PerItem<LabelJob>& items, Stream own) {
    visit_bits(job.src.element_bytes, [&]<class T>(T) {
      launch(tile_kernel<T>, {tiles, kThreads}, own, items);
      if (tiles > 1) launch(seam_kernel<T>, {tiles, 2 * kWarp}, own, items);
      if (job.depth > 1) launch(slices_kernel<T>, {tiles, kThreads}, own, items);
    });
    if (tiles > 1 || job.depth > 1) launch(root_kernel, {tiles, kThreads}, own, items);
  });
}

void renumber(Renumbering::Pass pass, const Renumbering& job, const ListedLabels* list, Stream stream) {
  with_items(job, list, stream, [&](const PerItem<Renumbering>& items, Stream own) {
    launch(pass == Renumbering::Pass::mark ? mark_kernel : rank_kernel, {tiles_of(job.src), kThreads}, own, items);
  });
}

}  // namespace opp::cuda
