#pragma once

// The Rules of DerivedConstants.

#include "opp/threshold.hpp"
#include "ops/constants/derived.hpp"

namespace opp {

/// A threshold's lower level and its value, and its upper level and its value.
struct ThresholdLevels {
  static constexpr int kResults = 4;

  OPP_HD Array<Precise, 4> operator()(int channel) const {
    const auto level = [&](int i, Precise otherwise) {
      const Precise value = given[i][channel];
      if (!is_given[i] || (range.has_integers && std::isnan(value.high))) return otherwise;
      return !range.has_integers ? value : i == 0 ? ceiling_of(value) : floor_of(value);
    };
    const Precise low = level(0, range.lowest);
    const Precise high = level(2, range.highest);
    const Precise below = is_given[1] ? given[1][channel] : low;
    const Precise above = is_given[3] ? given[3][channel] : high;
    // A level beyond the type's range takes in the last value too, which the other level then has to catch.
    if (range.highest < low) return {low, below, plus(range.highest, -1), below};
    if (high < range.lowest && !(range.lowest < low)) return {plus(range.lowest, 1), above, high, above};
    return {low, below, high, above};
  }

  ValueRange range;
  Array<GivenConstant, 4> given = {};
  Array<bool, 4> is_given = {};
};

/// The first and the last value of the type that are from `low` to `high`; 1 and 0 if an integer type has none.
OPP_HD Array<Precise, 2> bounds_within(const ValueRange& range, Precise low, Precise high) {
  if (!range.has_integers) return {low, high};
  const Precise first = ceiling_of(low);
  const Precise last = floor_of(high);
  if (std::isnan(first.high) || std::isnan(last.high) || last < first || range.highest < first || last < range.lowest)
    return {Precise{1, 0}, Precise{0, 0}};
  return {first, last};
}

/// The bounds of in_range().
struct RangeBounds {
  static constexpr int kResults = 2;

  OPP_HD Array<Precise, 2> operator()(int channel) const {
    return bounds_within(range, given[0][channel], given[1][channel]);
  }

  ValueRange range;
  Array<GivenConstant, 2> given;
};

/// A comparison of integers with a constant, as the bounds of those that pass.
struct ComparisonBounds {
  static constexpr int kResults = 2;

  OPP_HD Array<Precise, 2> operator()(int channel) const {
    const Precise value = given[0][channel];
    switch (comparison) {
      case Comparison::less:
        return bounds_within(range, range.lowest, plus(ceiling_of(value), -1));
      case Comparison::less_equal:
        return bounds_within(range, range.lowest, value);
      case Comparison::greater_equal:
        return bounds_within(range, value, range.highest);
      case Comparison::greater:
        return bounds_within(range, plus(floor_of(value), 1), range.highest);
      default:
        return bounds_within(range, plus(value, -tolerance), plus(value, tolerance));
    }
  }

  ValueRange range;
  Comparison comparison;
  double tolerance;
  Array<GivenConstant, 1> given;
};

/// The constant itself.
struct Saturated {
  static constexpr int kResults = 1;

  OPP_HD Array<Precise, 1> operator()(int channel) const { return {given[0][channel]}; }

  Array<GivenConstant, 1> given;
};

/// A pattern of bits that was written with the other sign, or a shift's count, which beyond the width does no more.
struct BitOperand {
  static constexpr int kResults = 1;

  OPP_HD Array<Precise, 1> operator()(int channel) const {
    const Precise value = given[0][channel];
    if (is_count) return {Precise{clamped<double>(value.high, 0, bits), 0}};
    const double modulus = std::ldexp(1.0, bits);
    return {range.highest < value ? plus(value, -modulus) : value < range.lowest ? plus(value, modulus) : value};
  }

  ValueRange range;
  int bits;
  bool is_count;
  Array<GivenConstant, 1> given;
};

}  // namespace opp
