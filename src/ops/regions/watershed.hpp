#pragma once

// A pixel with a lower neighbour drains to the lowest. The others form flats, each of which drains as a whole, or else
// is a minimum. Following the drains is then a search for roots.

#include "ops/regions/neighbours.hpp"

namespace opp {

struct Basins : Heights {
  OPP_HD bool is_inside(s64 x, s64 y) const { return mask.first == nullptr || mask.bits(x, y) != 0; }

  /// Those inside the mask, in raster order.
  template <class Work>
  OPP_HD void for_each_neighbour(s64 x, s64 y, const Work& work) const {
    around.for_each(static_cast<u32>(x), static_cast<u32>(y), [&](int dx, s64 dy) {
      if ((dx != 0 || dy != 0) && is_inside(x + dx, y + dy)) work(x + dx, y + dy);
    });
  }

  Neighbourhood around;
  /// Not 0 where a pixel has no lower neighbour. Two such that touch have one height.
  Plane is_flat;
  /// The roots of the flats.
  Plane flats;
  Plane drains;
  /// Of any integers, or empty.
  Plane mask = {};
};

struct FindDrain : Basins {
  OPP_HD void operator()(s64 x, s64 y) const {
    u64 lowest = height(x, y);
    u32 drain = kNoRoot;
    const bool counts = is_inside(x, y);
    if (counts) {
      for_each_neighbour(x, y, [&](s64 other_x, s64 other_y) {
        const u64 other = height(other_x, other_y);
        drain = other < lowest ? src.number(other_x, other_y) : drain;
        lowest = smaller(lowest, other);
      });
    }
    is_flat.at<u8>(x, y) = counts && drain == kNoRoot ? 1 : 0;
    drains.at(x, y) = drain;
  }
};

/// A flat's root gets the flat's way out, and its other pixels drain to the root.
struct FindWayOut : Basins {
  OPP_HD void operator()(s64 x, s64 y) const {
    const u32 root = flats.at(x, y);
    if (root == kNoRoot) return;
    if (root != src.number(x, y)) drains.at(x, y) = root;
    const u64 own = height(x, y);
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
    if (!is_inside(x, y)) return;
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

}  // namespace opp
