#pragma once

// The watershed from markers, as the minimum spanning forest that is rooted in them (Cousty, Bertrand, Najman and
// Couprie, "Watershed cuts", 2009). Pixels are ordered by height, then by their distance from the nearest marker, and
// then in raster order; a pair of neighbours by its higher pixel and then its lower. No two pairs are equal, so there
// is one such forest, whatever the order of the work.
//
// Each pixel first drains to its lowest neighbour. Boruvka's rounds follow, in which each basin with no marker spills
// over its lowest pass. A round at least halves their number.

#include "ops/regions/neighbours.hpp"
#include "ops/regions/pixel_set.hpp"

namespace opp {

struct Flooding {
  enum Role : u8 { kOutside, kFree, kMarker };

  /// For two pixels with equal `heights`, of which b is inside the mask.
  OPP_HD bool wins_tie(u32 a, u32 b) const {
    if (a == b || roles[a] == kOutside) return false;
    if (fine_heights != nullptr && fine_heights[a] != fine_heights[b]) return fine_heights[a] < fine_heights[b];
    return distances[a] != distances[b] ? distances[a] < distances[b] : a < b;
  }
  OPP_HD bool is_lower(u32 a, u32 of_a, u32 b, u32 of_b) const { return of_a != of_b ? of_a < of_b : wins_tie(a, b); }
  OPP_HD bool is_lower(u32 a, u32 b) const { return is_lower(a, heights[a], b, heights[b]); }

  OPP_HD u32 beside(u32 node, int dx, s64 dy) const { return node + dx + static_cast<u32>(dy) * around.width; }

  /// Halves the path on the way. A link that is out of date still leads to the root.
  OPP_HD u32 root_of(u32 node) const {
    u32* own = links;
    for (u32 parent = load_maybe_stale(own[node]); parent != node;) {
      const u32 grandparent = load_maybe_stale(own[parent]);
      if (grandparent == parent) return parent;
      store_atomically(own[node], grandparent);
      node = grandparent;
      parent = load_maybe_stale(own[node]);
    }
    return node;
  }

  /// The same for a pixel that leads to its basin's first root, and that to its present one, as nearly all do between
  /// the rounds. So the branches are easy to predict.
  OPP_HD u32 root_beyond(u32 link) const { return root_of(load_maybe_stale(links[link])); }

  /// The lowest of the neighbours for which counts(other) holds, and of `lowest`, which may be kNoRoot.
  template <class Counts>
  OPP_HD u32 lowest_around(u32 node, u32 lowest, const Counts& counts) const {
    const u32 y = node / around.width;
    const u32 x = node - y * around.width;
    const u32* own = heights;
    u32 height = lowest == kNoRoot ? kHighest<u32> : own[lowest];
    u32 ties = 0;
    around.for_each(x, y, [&](int dx, s64 dy) {
      const u32 other = beside(node, dx, dy);
      const u32 is_in = counts(other) ? ~0U : 0;
      const u32 of_other = own[other] | ~is_in;
      const u32 is_below = of_other < height ? ~0U : 0;
      ties = (ties & ~is_below) | (of_other == height ? (other ^ node) & is_in : 0);
      lowest ^= (lowest ^ other) & is_below;
      height = smaller(height, of_other);
    });
    // Only a tie has branches between its loads.
    if (ties == 0) return lowest;
    around.for_each(x, y, [&](int dx, s64 dy) {
      const u32 other = beside(node, dx, dy);
      if (own[other] == height && counts(other) && (lowest == kNoRoot || wins_tie(other, lowest))) lowest = other;
    });
    return lowest;
  }

  Neighbourhood around;
  ItemPointer<u8> roles;
  /// The high 32 bits of the keys, and for keys of 64 the rest.
  ItemPointer<u32> heights;
  ItemPointer<u32> fine_heights;
  ItemPointer<float> distances;
  ItemPointer<u32> links;
  /// A marker has its label here. Any other root has its lowest pass so far, with the higher pixel in the high half, or
  /// else 0.
  ItemPointer<u64> passes;
  ItemPointer<u64> highest_label;
};

/// A place of the first pass and of the last is a column of so many pixels, whose loads are all on their way at once.
inline constexpr int kFloodedRows = 4;

struct SurveyGround : Flooding {
  OPP_HD void operator()(s64 x, s64 band) const {
    const auto row = [&](int r) { return smaller<s64>(band * kFloodedRows + r, src.src.height - 1); };
    Array<bool, kFloodedRows> are_inside;
    Array<u64, kFloodedRows> own{};
    Array<u64, kFloodedRows> labels{};
    bool has_any = false;
    OPP_UNROLL_ALL
    for (int r = 0; r < kFloodedRows; ++r)
      has_any |= are_inside[r] = mask.first == nullptr || mask.bits(x, row(r)) != 0;
    if (has_any) {
      OPP_UNROLL_ALL
      for (int r = 0; r < kFloodedRows; ++r) labels[r] = markers.bits(x, row(r));
      OPP_UNROLL_ALL
      for (int r = 0; r < kFloodedRows; ++r) own[r] = src.height(x, row(r));
    }
    OPP_UNROLL_ALL
    for (int r = 0; r < kFloodedRows; ++r) {
      const u32 node = src.src.number(x, row(r));
      const bool is_marker = are_inside[r] && labels[r] != 0 && labels[r] <= highest_marker;
      heights[node] = are_inside[r] ? static_cast<u32>(fine_heights != nullptr ? own[r] >> 32 : own[r]) : kHighest<u32>;
      if (fine_heights != nullptr) fine_heights[node] = static_cast<u32>(own[r]);
      links[node] = are_inside[r] ? node : kNoRoot;
      roles[node] = is_marker ? kMarker : are_inside[r] ? kFree : kOutside;
      if (!is_marker) continue;
      passes[node] = labels[r];
      if (labels[r] > load_maybe_stale(*highest_label)) raise_atomically(*highest_label, labels[r]);
    }
  }

  Heights src;
  Plane mask;
  Plane markers;
  /// That of their type. As bits, negative ones are above it.
  u64 highest_marker;
};

// The next four are tests for keep_pixels().

/// Keeps the free pixels.
struct DrainToLowest : Flooding {
  OPP_HD bool operator()(u32 node) const {
    if (roles[node] != kFree) return false;
    const u32 lowest = lowest_around(node, node, [](u32 /*other*/) { return true; });
    links[node] = lowest;
    if (lowest != node) return true;
    passes[node] = 0;
    set_bits_atomically(pits[node / 32], 1U << node % 32);
    return true;
  }

  /// A bit for each pixel that is lower than all its neighbours, and no marker.
  ItemPointer<u32> pits;
};

/// Links a pixel straight to its root, and keeps it unless that is a marker.
struct FindBasin : Flooding {
  OPP_HD bool operator()(u32 node) const {
    const u32 root = root_of(node);
    if (root != node) store_atomically(links[node], root);
    return roles[root] != kMarker;
  }
};

/// Keeps a pixel as long as it may be at a pass of a basin with no marker.
struct OfferPass : Flooding {
  OPP_HD bool operator()(u32 node) const {
    const u32 root = root_beyond(load_maybe_stale(links[node]));
    if (roles[root] == kMarker) return false;
    u64 known = load_atomically(passes[root]);
    if (known != 0 && heights[static_cast<u32>(known >> 32)] < heights[node]) return true;
    const u32 lowest = lowest_around(node, kNoRoot, [&](u32 other) {
      const u32 link = load_maybe_stale(links[other]);
      return root_beyond(link == kNoRoot ? root : link) != root;
    });
    if (lowest == kNoRoot) return false;
    const u32 low = is_lower(lowest, node) ? lowest : node;
    const u32 high = low == node ? lowest : node;
    while (true) {
      const auto known_high = static_cast<u32>(known >> 32);
      if (known != 0 && !(high != known_high ? is_lower(high, known_high) : is_lower(low, static_cast<u32>(known))))
        return true;
      const u64 seen = replace_long_if_equal(passes[root], known, u64{high} << 32 | low);
      if (seen == known) return true;
      known = seen;
    }
  }
};

/// For the pits. A root that another basin has just been joined to may leave its own pass for the next round.
struct Spill : Flooding {
  OPP_HD bool operator()(u32 node) const {
    if (load_maybe_stale(links[node]) != node) return true;
    const u64 pass = passes[node];
    if (pass == 0) return false;
    passes[node] = 0;
    auto a = static_cast<u32>(pass >> 32);
    auto b = static_cast<u32>(pass);
    while (true) {
      a = root_of(a);
      b = root_of(b);
      if (a == b) return true;
      const u32 child = roles[a] == kMarker ? b : roles[b] == kMarker ? a : larger(a, b);
      b = child == a ? b : a;
      a = replace_if_equal(links[child], child, b);
      if (a == child) return true;
    }
  }
};

struct PaintBasins : Flooding {
  OPP_HD void operator()(s64 x, s64 band) const {
    const auto row = [&](int r) { return smaller<s64>(band * kFloodedRows + r, dst.height - 1); };
    Array<u32, kFloodedRows> own;
    OPP_UNROLL_ALL
    for (int r = 0; r < kFloodedRows; ++r) own[r] = load_maybe_stale(links[dst.number(x, row(r))]);
    u64 label = 0;
    OPP_UNROLL_ALL
    for (int r = 0; r < kFloodedRows; ++r) {
      if (r == 0 || own[r] != own[r - 1]) label = own[r] == kNoRoot ? 0 : passes[root_beyond(own[r])];
      put_bits(dst, x, row(r), label);
    }
    if (x == 0 && band == 0 && count.to != nullptr) write_as(count.to, count.type, static_cast<double>(*highest_label));
  }

  Plane dst;
  Count count;
};

inline u64 highest_integer(Type type) {
  u64 highest = 0;
  IntegerTypes::visit(type, [&]<class T>(T) { highest = kHighest<T>; });
  return highest;
}

/// Checked views of one item or a stack. The mask and the count may be absent.
struct FloodingJob {
  ConstImageView src;
  ConstImageView markers;
  ConstImageView mask;
  ImageView dst;
  ImageView count;
  Neighbourhood around;
};

void flood_from_markers(const FloodingJob& job, Stream stream);

}  // namespace opp
