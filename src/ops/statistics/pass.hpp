#pragma once

// A pass makes a term of each element, and keeps some totals of the terms. Every statistic is a formula of such totals.

#include <vector>

#include "core/any_type.hpp"
#include "core/elementary.hpp"
#include "opp/statistics.hpp"
#include "ops/statistics/image_pairs.hpp"

namespace opp {

/// With no second image, the distance is that from 0.
enum class Term { value, distance, product, relative_error, crossing, logarithm };

enum Part { kCount, kSum, kMagnitudes, kSquares, kInside, kLow, kHigh, kParts };

inline constexpr u32 kMoments = 1 << kCount | 1 << kSum | 1 << kSquares;
inline constexpr u32 kSums = kMoments | 1 << kMagnitudes;
inline constexpr u32 kExtremes = 1 << kCount | 1 << kLow | 1 << kHigh;
inline constexpr u32 kEverything = (1 << kParts) - 1;

/// A sum; or an extreme and its place in raster order, which is -1 while there is none.
struct Total {
  Precise value = {0, 0};
  s64 place = -1;
};

/// Whether the second of two extremes takes the place of the first. It has no branches, because a GPU waits for each.
OPP_HD bool replaces(bool is_better, bool is_equal, s64 first_place, s64 second_place) {
  return (first_place < 0) | ((second_place >= 0) & (is_better | (is_equal & (second_place < first_place))));
}

OPP_HD Total merged(int part, const Total& a, const Total& b) {
  if (part < kLow) return {a.value + b.value};
  const bool highs_agree = a.value.high == b.value.high;
  const bool is_equal = highs_agree & (a.value.low == b.value.low);
  const bool is_lower = (b.value.high < a.value.high) | (highs_agree & (b.value.low < a.value.low));
  const bool takes_b = replaces(!is_equal & (is_lower == (part == kLow)), is_equal, a.place, b.place);
  return {{takes_b ? b.value.high : a.value.high, takes_b ? b.value.low : a.value.low}, takes_b ? b.place : a.place};
}

/// How a pass reads an image.
struct Reading {
  enum Image { none, src, other };

  OPP_HD const SourceRows& rows(const ImagesToCompare& images) const {
    return image == other ? images.other : images.src;
  }
  OPP_HD const u8* element(const ImagesToCompare& images, s64 x, s64 y, int lane) const {
    return rows(images).row(y) + x * pixel_bytes + (offset + lane * channel_bytes);
  }

  OPP_HD Complex<Precise> number(const u8* element) const {
    if (image == none) return {};
    return {read_as<Precise>(element, type),
            is_complex ? read_as<Precise>(element + channel_bytes / 2, type) : Precise{}};
  }

  friend bool operator==(const Reading&, const Reading&) = default;

  Image image = none;
  /// A real type.
  Type type = Type::u8;
  bool is_complex = false;
  int offset = 0;
  int channel_bytes = 0;
  int pixel_bytes = 0;
};

struct Pass {
  OPP_HD bool has(int part) const { return (parts >> part & 1) != 0; }
  bool has_only(u32 some) const { return (parts & ~some) == 0; }

  Term term;
  Reading a;
  Reading b;
  /// Of a complex product.
  bool imaginary = false;
  u32 parts = 0;
  /// Where each part that it has lies among the totals of all passes.
  Array<int, kParts> slots = {};
};

/// What the passes of one call share. A lane is a channel that is measured.
struct MeasureJob {
  ImagePairs images;
  SourceRows mask;
  int lanes;
  int slots;
  Array<double, 4> low;
  Array<double, 4> high;
  Crossing crossing;
};

/// The types that have kernels of their own.
using MeasuredTypes = TypeSet<u8, s8, u16, s16, s32, float, double>;

template <class... T>
constexpr bool is_among(TypeSet<T...> /*types*/, Type type) {
  return ((type == kTypeOf<T>) || ...);
}

inline bool has_own_kernel(const Pass& pass) {
  const Type type = pass.a.type;
  const bool is_plain =
      !pass.a.is_complex && (pass.b.image == Reading::none || (pass.b.type == type && !pass.b.is_complex));
  // Those kernels sum s32 in doubles, which are too short for its products.
  const bool is_inexact = type == Type::s32 && (pass.term == Term::product || pass.has(kSquares));
  return is_plain && !is_inexact && pass.term <= Term::product && is_among(MeasuredTypes{}, type);
}

/// Whether a pass has a kernel of its own whose totals are the same in any order, as all are but sums of floats.
inline bool suits_any_order(const Pass& pass) {
  return has_own_kernel(pass) && (pass.a.type <= Type::s16 || pass.has_only(kExtremes | 1 << kInside));
}

/// Floats are summed as differences from a pivot, which is one of them. These are the sums of the floats themselves.
struct PivotedSums {
  OPP_HD Precise of_values() const { return Precise{pivot, 0} * Precise{count, 0} + Precise{sum, 0}; }
  OPP_HD Precise of_squares() const {
    if (!std::isfinite(squares)) return {squares, 0};
    return Precise{pivot, 0} * (of_values() + Precise{sum, 0}) + Precise{squares, 0};
  }

  double pivot;
  double count;
  double sum;
  double squares;
};

/// Any pass over any types, an element at a time.
struct AnyTotals {
  static OPP_HD Precise magnitude(Complex<Precise> number) {
    const Precise real = number.re.normalized();
    return number.im.nearest() == 0 ? real.magnitude() : Precise{hypotenuse(real.high, number.im.nearest()), 0};
  }

  static OPP_HD double crossings(double a, double b, Crossing crossing) {
    const int steps = int{a > 0} - int{a < 0} - int{b > 0} + int{b < 0};
    if (crossing == Crossing::sign_bits) return std::signbit(a) != std::signbit(b) ? 1 : 0;
    return crossing == Crossing::halves_at_zero ? std::abs(steps) / 2.0 : std::abs(steps) == 2 ? 1 : 0;
  }

  static OPP_HD Precise term_of(const Pass& pass, Crossing crossing, Complex<Precise> a, Complex<Precise> b) {
    if (pass.term == Term::value) return a.re;
    if (pass.term == Term::logarithm) return {logarithm(a.re.nearest()), 0};
    if (pass.term == Term::crossing) return {crossings(a.re.high, b.re.high, crossing), 0};
    if (pass.term == Term::product) return pass.imaginary ? a.re * b.im + a.im * b.re : a.re * b.re - a.im * b.im;
    const Precise distance = magnitude({a.re - b.re, a.im - b.im});
    if (pass.term == Term::distance || distance.high == 0) return distance;
    return {distance.high / larger(magnitude(a).high, magnitude(b).high), 0};
  }

  OPP_HD void add(const MeasureJob& job, const Pass& pass, const ImagesToCompare& images, s64 x, s64 y, int lane) {
    if (job.mask.first != nullptr && job.mask.row(y)[x] == 0) return;
    if (pass.term == Term::crossing && x + 1 == images.size.width) return;
    const Precise term = term_of(pass, job.crossing, pass.a.number(pass.a.element(images, x, y, lane)),
                                 pass.b.number(pass.b.element(images, x, y, lane)));
    const Total extreme{term, std::isnan(term.high) ? -1 : y * images.size.width + x};
    OPP_UNROLL_ALL
    for (int part = 0; part < kParts; ++part) {
      if (!pass.has(part)) continue;
      const bool counts = part == kCount || (term.high >= job.low[lane] && term.high <= job.high[lane]);
      totals[part] = merged(part, totals[part],
                            part == kMagnitudes                 ? Total{term.magnitude()}
                            : part == kSquares                  ? Total{term * term}
                            : part == kCount || part == kInside ? Total{{counts ? 1.0 : 0.0, 0}}
                                                                : extreme);
    }
  }

  Array<Total, kParts> totals;
};

}  // namespace opp
