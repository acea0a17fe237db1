#pragma once

// A pixel with a lower neighbour drains to the lowest. The others form flats, each of which drains as a whole, or else
// is a minimum. Following the drains is then a search for roots.

#include "core/window_job.hpp"
#include "ops/regions/labels.hpp"

namespace opp {

using HeightTypes = TypeSet<u8, s8, u16, s16, u32, s32, Half, BFloat16, float>;

struct Basins {
  /// Numbers in the order of the heights, with NaN beyond the infinities.
  OPP_HD u32 height(s64 x, s64 y) const {
    const u32 bits = element_bytes == 1 ? src.at<u8>(x, y) : element_bytes == 2 ? src.at<u16>(x, y) : src.at(x, y);
    const u32 sign = 1U << (8 * element_bytes - 1);
    const u32 unsigned_zero = keying.signs != 0 && bits == sign ? 0 : bits;
    return element_bytes == 4   ? keying.key<4>(unsigned_zero)
           : element_bytes == 2 ? keying.key<2>(static_cast<u16>(unsigned_zero))
                                : keying.key<1>(static_cast<u8>(unsigned_zero));
  }

  /// In raster order.
  template <class Work>
  OPP_HD void for_each_neighbour(s64 x, s64 y, const Work& work) const {
    OPP_UNROLL_ALL
    for (int i = 0; i < 9; ++i) {
      const bool counts = i % 2 == 1 || (joins_corners && i != 4);
      if (counts && src.has(x + i % 3 - 1, y + i / 3 - 1)) work(x + i % 3 - 1, y + i / 3 - 1);
    }
  }

  Plane src;
  int element_bytes;
  Keying keying;
  bool joins_corners;
  /// Not 0 where a pixel has no lower neighbour. Two such that touch have one height.
  Plane is_flat;
  /// The roots of the flats.
  Plane flats;
  Plane drains;
};

struct FindDrain : Basins {
  OPP_HD void operator()(s64 x, s64 y) const {
    u32 lowest = height(x, y);
    u32 drain = kNoRoot;
    for_each_neighbour(x, y, [&](s64 other_x, s64 other_y) {
      const u32 other = height(other_x, other_y);
      drain = other < lowest ? src.number(other_x, other_y) : drain;
      lowest = smaller(lowest, other);
    });
    is_flat.at<u8>(x, y) = drain == kNoRoot ? 1 : 0;
    drains.at(x, y) = drain;
  }
};

/// A flat's root gets the flat's way out, and its other pixels drain to the root.
struct FindWayOut : Basins {
  OPP_HD void operator()(s64 x, s64 y) const {
    const u32 root = flats.at(x, y);
    if (root == kNoRoot) return;
    if (root != src.number(x, y)) drains.at(x, y) = root;
    const u32 own = height(x, y);
    u32 way_out = kNoRoot;
    for_each_neighbour(x, y, [&](s64 other_x, s64 other_y) {
      if (is_flat.at<u8>(other_x, other_y) == 0 && height(other_x, other_y) == own)
        way_out = smaller(way_out, src.number(other_x, other_y));
    });
    if (way_out != kNoRoot && way_out < drains.read(root)) lower_atomically(drains.parent(root), way_out);
  }
};

/// Replaces a pixel's flat by the root of its minimum, and shortens the way there for the others.
struct FollowDrains : Basins {
  OPP_HD void operator()(s64 x, s64 y) const {
    u32 node = src.number(x, y);
    for (u32 next = drains.read(node); next != kNoRoot;) {
      const u32 after = drains.read(next);
      if (after != kNoRoot) replace_if_equal(drains.parent(node), next, after);
      node = after == kNoRoot ? next : after;
      next = after == kNoRoot ? after : drains.read(after);
    }
    flats.at(x, y) = node;
  }
};

enum class BasinEdges { none, black, white, contrasting, black_on_white };

/// Gives a pixel the height of its minimum. It is on an edge if the pixel before or above it gets another.
struct PaintBasin {
  OPP_HD u32 floor_at(s64 x, s64 y) const {
    const u32 root = minima.at(x, y);
    return highest == 255 ? heights.at<u8>(root % heights.width, root / heights.width)
                          : heights.at<u16>(root % heights.width, root / heights.width);
  }

  OPP_HD void operator()(s64 x, s64 y) const {
    using enum BasinEdges;
    u32 value = floor_at(x, y);
    if (edges != none && ((x > 0 && floor_at(x - 1, y) != value) || (y > 0 && floor_at(x, y - 1) != value))) {
      value = edges == white || (edges == contrasting && value <= highest / 2) ? highest : 0;
    } else if (edges == black_on_white) {
      value = highest;
    }
    if (highest == 255) dst.at<u8>(x, y) = static_cast<u8>(value);
    if (highest != 255) dst.at<u16>(x, y) = static_cast<u16>(value);
  }

  Plane heights;
  Plane minima;
  BasinEdges edges;
  u32 highest;
  Plane dst;
};

namespace detail {
/// `image` has u8 or u16. `minima` gets the root of each pixel's minimum.
OPP_API void watershed_as_npp(const ImageView& image, const ImageView& minima, Connectivity connectivity,
                              BasinEdges edges, Stream stream);
}  // namespace detail

}  // namespace opp
