#pragma once

// NPP's watershed. A pixel with a lower neighbour drains to the lowest, as in opp::watershed, but a plateau does not:
// its pixels that have no lower neighbour are a basin's floor, at any height. Each basin is painted with that height.
//
// NPP's labels are those of a cellular automaton (Quesada-Barriuso, Heras and Argüello, "Efficient 2D and 3D Watershed
// on Graphics Processing Unit"). In each of its steps a pixel takes the height and the label of the one that it drains
// to, and a pixel of a floor takes the least label among the neighbours that have its own height by then. The functors
// here compute where that ends, without the steps.

#include "ops/regions/watershed.hpp"

namespace opp {

enum class BasinEdges { none, black, white, contrasting, black_on_white };

struct Floors : Basins {
  OPP_HD u64 height_of(u32 pixel) const { return src.bits(pixel % src.width, pixel / src.width); }
};

/// Gives a pixel the height of its floor. It is on an edge if the pixel before or above it gets another.
struct PaintBasin : Floors {
  OPP_HD u32 floor_at(s64 x, s64 y) const { return static_cast<u32>(height_of(flats.at(x, y))); }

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

  BasinEdges edges;
  u32 highest;
  Plane dst;
};

struct FloorLabels : Floors {
  OPP_HD bool is_floor(u32 pixel) const { return is_flat.at<u8>(pixel % src.width, pixel / src.width) != 0; }

  /// The root of the floor with the least label that this floor is known to reach. Once the drains have been followed,
  /// those of the roots are free to hold it.
  OPP_HD u32 leader_of(u32 root) const {
    const u32 leader = drains.read(root);
    return leader == kNoRoot ? root : leader;
  }

  /// For the root of each floor, the label that it has before it takes another floor's.
  u32* own_labels;
  /// Not 0 for a pixel of a floor that has a neighbour in another basin of the same height.
  u8* is_linked;
};

/// Also makes a floor's pixels drain to its root.
struct StartLabel : FloorLabels {
  OPP_HD void operator()(s64 x, s64 y) const {
    const u32 pixel = src.number(x, y);
    const u32 root = flats.at(x, y);
    is_linked[pixel] = 0;
    if (root == kNoRoot) return;
    if (root != pixel) drains.at(x, y) = root;
    const u64 level = src.bits(x, y);
    u32 first_neighbour = src.width * src.height - 1;
    u32 first_higher = kNoRoot;
    u32 first_passed = kNoRoot;
    for_each_neighbour(x, y, [&](s64 other_x, s64 other_y) {
      u32 other = src.number(other_x, other_y);
      first_neighbour = smaller(first_neighbour, other);
      if (flats.at(other_x, other_y) == root) return;
      if (src.bits(other_x, other_y) > level) first_higher = smaller(first_higher, other);
      // On its way down a neighbour may have this floor's height, for one step or for good.
      while (height_of(other) > level && !is_floor(other)) other = drains.read(other);
      if (height_of(other) != level) return;
      if (!is_floor(other)) {
        first_passed = smaller(first_passed, other);
      } else if (flats.read(other) != root) {
        is_linked[pixel] = 1;
      }
    });
    const u32 label = smaller(first_passed, first_higher == kNoRoot ? first_neighbour : smaller(first_higher, pixel));
    if (label < load_atomically(own_labels[root])) lower_atomically(own_labels[root], label);
  }
};

/// A floor takes the least label that it reaches through its links. They have a direction, so union-find does not
/// serve.
struct FollowLinks : FloorLabels {
  /// Returns whether a floor has changed its leader. All pixels are taken again until none does.
  OPP_HD bool operator()(u32 pixel) const {
    if (is_linked[pixel] == 0) return false;
    const u32 root = flats.read(pixel);
    const u64 level = height_of(pixel);
    bool has_changed = false;
    for_each_neighbour(pixel % src.width, pixel / src.width, [&](s64 x, s64 y) {
      const u32 other = flats.at(x, y);
      if (other == root || height_of(other) != level) return;
      // Skipping to the leader's leader halves a chain of links in each round.
      const u32 leader = leader_of(leader_of(other));
      for (u32 old = leader_of(root); own_labels[leader] < own_labels[old]; old = leader_of(root)) {
        replace_if_equal(drains.parent(root), old == root ? kNoRoot : old, leader);
        has_changed = true;
      }
    });
    return has_changed;
  }
};

struct WriteBasinLabel : FloorLabels {
  OPP_HD void operator()(s64 x, s64 y) const { flats.at(x, y) = own_labels[leader_of(flats.at(x, y))]; }
};

namespace cuda {
void follow_links(const FollowLinks& links, Device device, Stream stream);
}

namespace detail {
/// `image` has u8 or u16, and `labels` u32.
OPP_API void segment_basins(const ImageView& image, const std::optional<ImageView>& labels, Connectivity connectivity,
                            BasinEdges edges, Stream stream);
}  // namespace detail

}  // namespace opp
