#pragma once

// The masks on which labelling, filling and distances go wrong or slow.

#include <algorithm>

#include "support/harness.hpp"

namespace opp::test {

/// One path, a pixel wide, that winds from the top left corner to the middle. `pitch` is the distance between turns.
inline bool on_spiral(Size size, Index x, Index y, Index pitch = 2) {
  const Index to_right_or_bottom = std::min(size.width - 1 - x, size.height - 1 - y);
  // A ring's top reaches back to the ring outside it.
  return (y <= std::min(x + pitch, to_right_or_bottom) ? y : std::min(x, to_right_or_bottom)) % pitch == 0;
}

inline constexpr int kShapes = 9;

/// Zeros and ones. Noise has the densities at which regions first span the image, for 4 and for 8 neighbours.
inline Pixels shape(int kind, Size size, Random& random) {
  return Pixels::from(size, 1, [&](Index x, Index y, int) -> Number {
    const bool bits[kShapes] = {false,
                                true,
                                (x + y) % 2 == 0,
                                y % 2 == 0 || x == (y % 4 == 1 ? size.width - 1 : 0),
                                x % 2 == 0 || y == (x % 4 == 1 ? size.height - 1 : 0),
                                on_spiral(size, x, y),
                                random.real(0, 1) < 0.5927,
                                random.real(0, 1) < 0.4073,
                                random.chance(300)};
    return bits[kind] ? 1 : 0;
  });
}

/// Calls work(mask) for each shape: as one row, as one column, over several tiles, and at random sizes.
template <class Work>
void for_each_shape(Random& random, const Work& work) {
  for (int kind = 0; kind < kShapes; ++kind) {
    for (const Size size :
         {Size{random.length(700), 1}, {1, random.length(300)}, {131, 70}, random.size(9, 9), random.size(150, 70)}) {
      SCOPED_TRACE(testing::Message() << "shape " << kind << " of " << size.width << " x " << size.height);
      work(shape(kind, size, random));
    }
  }
}

inline bool is_inside(Size size, Offset place) {
  return place.x >= 0 && place.y >= 0 && place.x < size.width && place.y < size.height;
}

/// In raster order.
inline std::vector<Offset> neighbours(Size size, Offset place, Connectivity connectivity) {
  std::vector<Offset> found;
  for (int i = 0; i < 9; ++i) {
    const Offset other{place.x + i % 3 - 1, place.y + i / 3 - 1};
    if (i != 4 && (i % 2 == 1 || connectivity == Connectivity::eight) && is_inside(size, other)) found.push_back(other);
  }
  return found;
}

/// Gives `value` to the seed, and to the zeros of `marks` that it reaches through pixels that `joins`.
template <class Joins>
void spread(Pixels& marks, Offset seed, Number value, Connectivity connectivity, const Joins& joins) {
  marks.at(seed.x, seed.y, 0) = value;
  for (std::vector<Offset> pending{seed}; !pending.empty();) {
    const Offset next = pending.back();
    pending.pop_back();
    for (const auto [x, y] : neighbours(marks.size, next, connectivity)) {
      if (marks.at(x, y, 0) != 0 || !joins(x, y)) continue;
      marks.at(x, y, 0) = value;
      pending.push_back({x, y});
    }
  }
}

inline Pixels reference_labels(const Pixels& src, Connectivity connectivity, std::optional<Number> background) {
  Pixels labels(src.size, 1);
  Number count = 0;
  for (Index i = 0; i < std::ssize(src.values); ++i) {
    if (labels.values[i] != 0 || src.values[i] == background) continue;
    spread(labels, {i % src.size.width, i / src.size.width}, ++count, connectivity,
           [&](Index x, Index y) { return src.at(x, y, 0) == src.values[i]; });
  }
  return labels;
}

}  // namespace opp::test
