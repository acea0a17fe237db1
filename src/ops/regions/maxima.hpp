#pragma once

// Regional maxima. A summit is a pixel above the image's lowest value with no higher neighbour, so summits that touch
// have one height. They are a maximum unless one of them is beside a pixel of that height which is no summit.

#include "ops/regions/neighbours.hpp"
#include "ops/regions/pixel_set.hpp"

namespace opp {

struct Summits : Heights {
  /// A summit's node is its number plus 1. The plateaus that are no maxima are joined to node 0.
  OPP_HD NodeArray nodes() const { return {parents}; }

  Neighbourhood around;
  PixelSet summits;
  ItemPointer<u32> parents;
  Plane dst;
};

/// Integers are read as unsigned ones.
template <class T>
struct SummitSearch : Summits {
  OPP_HD T ordered(T value) const {
    if constexpr (std::is_integral_v<T>) value ^= static_cast<T>(keying.flip);
    return value;
  }
  OPP_HD T floor() const { return ordered(*reinterpret_cast<const T*>(lowest.get())); }

  /// For a pixel that may be a summit. One whose neighbours are all lower is a maximum at once, and joins no set.
  OPP_HD void examine(u32 x, u32 y) const {
    const T own = ordered(src.at<T>(x, y));
    const u32 slice = around.slice_of(y);
    const T before = ordered(src.at<T>(x, slice > 0 ? y - around.rows : y));
    const T after = ordered(src.at<T>(x, slice + 1 < around.depth ? y + around.rows : y));
    // In a volume, these two turn most pixels away.
    if ((before > own) | (after > own)) return;
    bool has_higher = false;
    bool has_equal = false;
    around.for_each(x, y, [&](int dx, s64 dy) {
      const T other = ordered(src.at<T>(s64{x} + dx, y + dy));
      has_higher |= other > own;
      has_equal |= (other == own) & ((dx | dy) != 0);
    });
    if (has_higher) return;
    if (!has_equal) {
      dst.at<u8>(x, y) = 255;
      return;
    }
    const u32 pixel = src.number(x, y);
    parents[s64{pixel} + 1] = pixel + 1;
    set_bits_atomically(summits.bits[pixel / 32], 1U << pixel % 32);
  }

  /// The image's lowest value, of src's type.
  ItemPointer<u8> lowest;
  /// The least that is above the threshold, as ordered() gives it.
  T least;
};

/// Clears dst, and examines the pixels with no higher neighbour in their own slice. A place is a column of kRows.
template <class T>
struct SearchColumn : SummitSearch<T> {
  static constexpr int kRows = 16;

  OPP_HD static u32 bands_in(u32 rows) { return (rows - 1) / kRows + 1; }

  OPP_HD void operator()(s64 x, s64 band) const {
    const SummitSearch<T>& search = *this;
    const Neighbourhood& near = search.around;
    const u32 slice = static_cast<u32>(band) / bands_in(near.rows);
    const u32 first = (static_cast<u32>(band) - slice * bands_in(near.rows)) * kRows;
    const u32 top = slice * near.rows + first;
    const auto count = static_cast<int>(smaller<u32>(near.rows - first, kRows));
    // Past the slice's edges, the pixel at the edge repeats.
    const int left = x > 0 ? -1 : 0;
    const int right = x + 1 < near.width ? 1 : 0;
    const int last = near.rows - first > kRows ? kRows : count - 1;
    const u8* row = reinterpret_cast<const u8*>(&search.src.template at<T>(x, top - (first > 0 ? 1 : 0)));
    Array<T, kRows + 2> middles;
    Array<T, kRows + 2> highest;
    OPP_UNROLL
    for (int r = -1; r <= kRows; ++r) {
      const auto* pixel = reinterpret_cast<const T*>(row);
      middles[r + 1] = search.ordered(*pixel);
      highest[r + 1] = higher(higher(middles[r + 1], search.ordered(pixel[left])), search.ordered(pixel[right]));
      if (r < 0 ? first > 0 : r < last) row += search.src.step;
    }
    const T floor = search.floor();
    u8* mark = &search.dst.template at<u8>(x, top);
    u32 due = 0;
    OPP_UNROLL
    for (int r = 0; r < kRows; ++r, mark += search.dst.step) {
      const T own = middles[r + 1];
      const T across = near.axes > 1 ? higher(highest[r], highest[r + 2]) : higher(middles[r], middles[r + 2]);
      due |= (own > floor) & (own >= search.least) & !(higher(highest[r + 1], across) > own) ? 1U << r : 0;
      if (r < count) *mark = 0;
    }
    if (x == 0 && band == 0) search.parents[0] = 0;
    for (due &= (1U << count) - 1; due != 0; due &= due - 1) search.examine(static_cast<u32>(x), top + lowest_bit(due));
  }

  OPP_HD static T higher(T a, T b) {
    if constexpr (std::is_integral_v<T>) {
      return larger(a, b);
    } else {
      return std::fmax(a, b);
    }
  }
};

// These two are tests for keep_pixels(), of the summits that have a neighbour of their own height.

struct JoinSummits : Summits {
  OPP_HD bool operator()(u32 pixel) const {
    const u32 x = pixel % src.width;
    const u32 y = pixel / src.width;
    const u64 own = height(x, y);
    around.for_each(x, y, [&](int dx, s64 dy) {
      const u32 other = src.number(s64{x} + dx, y + dy);
      const bool is_summit = summits.has(other);
      if (is_summit ? other < pixel : height(s64{x} + dx, y + dy) == own)
        unite(nodes(), pixel + 1, is_summit ? other + 1 : 0);
    });
    return true;
  }
};

struct MarkMaxima : Summits {
  OPP_HD bool operator()(u32 pixel) const {
    if (root_of(nodes(), pixel + 1) != 0) dst.at<u8>(pixel % src.width, pixel / src.width) = 255;
    return true;
  }
};

}  // namespace opp
