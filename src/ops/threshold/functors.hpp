#pragma once

#include "core/input.hpp"

namespace opp {

/// An element as something that can be compared.
template <class T>
OPP_HD auto comparable(T value) {
  if constexpr (kIsShortFloat<T>) {
    return to_float(value);
  } else {
    return value;
  }
}

/// |a - b|, which for integers is unsigned and exact.
template <class T>
OPP_HD auto distance_between(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    using Unsigned = std::make_unsigned_t<T>;
    return static_cast<Unsigned>(static_cast<Unsigned>(larger(a, b)) - static_cast<Unsigned>(smaller(a, b)));
  } else {
    return std::fabs(comparable(a) - comparable(b));
  }
}

/// Its inputs are the image, the lower level and its value, the upper level and its value, and an image to subtract.
template <class T, int kCount>
struct Limited {
  static constexpr int kInputs = kCount;

  OPP_HD T operator()(T value) const { return (*this)(value, same[0], same[1], same[2], same[3]); }

  OPP_HD T operator()(T value, T low, T below, T high, T above) const {
    return comparable(value) < comparable(low) ? below : comparable(value) > comparable(high) ? above : value;
  }

  OPP_HD T operator()(T value, T low, T below, T high, T above, T other) const {
    return (*this)(saturate<T>(distance_between(value, other)), low, below, high, above);
  }

  /// The constants, if all channels have the same.
  Array<T, 4> same;
};

/// Checked arguments that are not empty. `size` counts elements.
struct ThresholdJob {
  Array<Input, kMaxInputs> inputs;
  /// 1, 5 or 6.
  int input_count;
  Array<u8, 32> same;
  SinkRows dst;
  Size size;
};

/// The thresholds whose constants differ between channels, or that have a second image.
template <class T>
struct ThresholdFamily {
  explicit ThresholdFamily(const ThresholdJob& job) : input_count(job.input_count) {
    __builtin_memcpy(&same, &job.same, sizeof(same));
  }

  template <class Visitor>
  OPP_HD void visit(const Visitor& visitor) const {
    input_count == 5 ? visitor(Limited<T, 5>{}) : visitor(Limited<T, 6>{});
  }

  int input_count;
  Array<T, 4> same;
};

/// The other comparisons follow from these by swapping the inputs, or by inverting the result.
enum class Test { less, less_equal, near, within };

template <class T, Test kTest>
struct Tested {
  static constexpr int kInputs = kTest == Test::within ? 3 : 2;

  OPP_HD u8 operator()(T first, T second, T third = {}) const {
    const auto a = comparable(first);
    const auto b = comparable(second);
    const bool passes = kTest == Test::less         ? a < b
                        : kTest == Test::less_equal ? a <= b
                        : kTest == Test::near       ? (a == b) | (distance_between(first, second) <= tolerance)
                                                    : (a >= b) & (a <= comparable(third));
    return passes ? if_true : static_cast<u8>(~if_true);
  }

  decltype(distance_between(T{}, T{})) tolerance;
  u8 if_true;
};

/// Checked arguments that are not empty. `size` counts dst's elements, each of which stands for `joined` of the
/// inputs'.
struct CompareJob {
  Array<Input, 3> inputs;
  Test test;
  double tolerance;
  bool inverts;
  int joined;
  /// How many of those count.
  int counted;
  SinkRows dst;
  Size size;
};

template <class T>
struct CompareFamily {
  using Distance = decltype(distance_between(T{}, T{}));

  explicit CompareFamily(const CompareJob& job)
      : test(job.test),
        tolerance(saturate<Distance>(std::is_integral_v<T> ? std::floor(job.tolerance) : job.tolerance)),
        // Channels are joined before the result is inverted.
        if_true(job.inverts && job.joined == 1 ? 0 : 255) {}

  template <class Visitor>
  OPP_HD void visit(const Visitor& visitor) const {
    if (test == Test::less) return visitor(Tested<T, Test::less>{tolerance, if_true});
    if (test == Test::less_equal) return visitor(Tested<T, Test::less_equal>{tolerance, if_true});
    test == Test::near ? visitor(Tested<T, Test::near>{tolerance, if_true})
                       : visitor(Tested<T, Test::within>{tolerance, if_true});
  }

  Test test;
  Distance tolerance;
  u8 if_true;
};

/// A pixel's result from those of its channels.
template <int C>
struct Joined {
  explicit Joined(const CompareJob& job) : ignored(job.counted < C ? 255 : 0), inversion(job.inverts ? 255 : 0) {}

  OPP_HD u8 operator()(const Array<u8, C>& results) const {
    u8 all = results[C - 1] | ignored;
    for (int c = 0; c < C - 1; ++c) all &= results[c];
    return all ^ inversion;
  }

  u8 ignored;
  u8 inversion;
};

/// A test of each of C channels, and their joining.
template <class Tests, int C>
struct JoinedTests {
  template <class... Pixels>
  OPP_HD Array<u8, 1> operator()(const Pixels&... pixels) const {
    Array<u8, C> results;
    OPP_UNROLL
    for (int c = 0; c < C; ++c) results[c] = test(pixels[c]...);
    return {joined(results)};
  }

  Tests test;
  Joined<C> joined;
};

namespace cpu {
void threshold(Type type, const ThresholdJob& job);
void compare(Type type, const CompareJob& job);
}  // namespace cpu

namespace cuda {
void threshold(Type type, const ThresholdJob& job, Stream stream);
void compare(Type type, const CompareJob& job, Stream stream);
}  // namespace cuda

}  // namespace opp
