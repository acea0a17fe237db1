#pragma once

// The lower envelope of the parabolas along a line. A parabola (x - c)^2 + g^2 is x^2 plus the line c^2 + g^2 - 2 c x,
// so the envelope is a convex hull, which takes one pass and no division.

#include <utility>
#include <vector>

#include "core/portable.hpp"

namespace opp::cpu {

/// Wide holds the cube of a side.
template <class Square, class Wide>
class Envelope {
 public:
  explicit Envelope(s64 length) : length_(length), hull_(length + 2) {}

  /// Replaces the squares of the distances across the line, which are negative with no site, by those of the whole
  /// distances. It calls found(x, column) for each place that is no site, unless the line has none.
  template <class Found>
  void solve(Square* squares, const Found& found) {
    // A site in the line hides all that lies behind it, so the spans between sites are solved apart.
    for (s64 begin = 0, end = 0; begin < length_; begin = end) {
      while (begin < length_ && squares[begin] == 0) ++begin;
      for (end = begin; end < length_ && squares[end] != 0;) ++end;
      if (begin < end) solve_span(squares, begin, end, found);
    }
  }

 private:
  struct Parabola {
    Square column;
    Square height;
    Square square;
  };

  template <class Found>
  [[gnu::noinline]] void solve_span(Square* squares, s64 begin, s64 end, const Found& found) {
    Parabola* const first = hull_.data() + 1;
    Parabola* last = first;
    // Copies of the last two, so that a test does not wait for a store.
    Parabola top{};
    Parabola second{};
    for (s64 i = larger<s64>(begin - 1, 0), stop = smaller(end + 1, length_); i < stop; ++i) {
      if (squares[i] < 0) continue;
      const auto x = static_cast<Square>(i);
      const Square height = x * x + squares[i];
      while (last - first > 1 && Wide{height - top.height} * (top.column - second.column) <=
                                     Wide{top.height - second.height} * (x - top.column)) {
        top = std::exchange(second, last[-3]);
        --last;
      }
      second = std::exchange(top, {x, height, squares[i]});
      *last++ = top;
    }
    const Parabola* lowest = first;
    for (s64 i = begin; i < end && last != first; ++i) {
      const auto x = static_cast<Square>(i);
      while (lowest + 1 < last && lowest[1].height - lowest->height < 2 * x * (lowest[1].column - lowest->column))
        ++lowest;
      squares[i] = (x - lowest->column) * (x - lowest->column) + lowest->square;
      found(i, lowest->column);
    }
  }

  s64 length_;
  std::vector<Parabola> hull_;
};

}  // namespace opp::cpu
