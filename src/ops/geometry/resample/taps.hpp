#pragma once

// Resampling along one axis: which source pixels make a destination pixel, and with what weights.
// Nothing here calls a mathematics library, so every device computes the same weights to the last bit.

#include "core/element.hpp"
#include "opp/geometry.hpp"

namespace opp {

struct Axis {
  /// Destination pixel i is centred at (i + dst_anchor) * step + src_anchor, where source pixel j spans j to j + 1.
  double step = 1;
  double src_anchor = 0;
  float dst_anchor = 0.5;
  float cubic_b = 0;
  float cubic_c = 0;
  int src_length = 0;
  int dst_length = 0;
  /// The most source pixels that make one destination pixel. It is never more than src_length.
  int taps = 1;
  Filter filter = Filter::nearest;
  bool antialias = false;
  bool zero_outside = false;
  /// Whether real weights add up to the next number after 1, which tips a tie away from zero.
  bool tips_ties = false;

  bool operator==(const Axis&) const = default;

  OPP_HD double center(int i) const { return (i + double{dst_anchor}) * step + src_anchor; }
};

/// How far a filter reaches from its centre before antialiasing widens it.
OPP_HD constexpr double filter_radius(Filter filter) {
  switch (filter) {
    case Filter::linear:
      return 1;
    case Filter::cubic:
    case Filter::lagrange:
      return 2;
    case Filter::lanczos3:
      return 3;
    case Filter::lanczos4:
      return 4;
    default:
      return 0.5;
  }
}

/// floor() of a number that fits an int.
OPP_HD int floor_to_int(double value) {
  const auto truncated = static_cast<int>(value);
  return truncated - (value < truncated ? 1 : 0);
}

OPP_HD int nearest_pixel(const Axis& axis, int i) {
  return static_cast<int>(clamped(axis.center(i), 0.0, axis.src_length - 1.0));
}

/// sin(pi x) / (pi x) for x >= 0.
template <class Real>
OPP_HD Real sinc(Real x) {
  const auto whole = static_cast<int>(x + Real{0.5});
  const Real rest = x - static_cast<Real>(whole);
  const Real angle = rest * static_cast<Real>(3.14159265358979323846);
  const Real square = angle * angle;
  // Taylor's series of sin(angle) / angle, which reaches Real's precision for an angle of up to pi / 2.
  Real series = 1;
  OPP_UNROLL
  for (int n = sizeof(Real) == 4 ? 12 : 20; n > 0; n -= 2)
    series = 1 - series * (square * (Real{1} / static_cast<Real>(n * (n + 1))));
  if (whole == 0) return series;
  return (whole % 2 == 0 ? series : -series) * rest / x;
}

/// The same for x from 0 to 1, with no branch and no division.
template <class Real>
OPP_HD Real first_lobe_of_sinc(Real x) {
  // The series of sin(pi x) / (pi x (1 - x^2)), whose terms follow from those of the sine by a running sum.
  constexpr int kTerms = sizeof(Real) == 4 ? 8 : 14;
  constexpr auto kSeries = [] {
    Array<double, kTerms + 8> sine{1};
    for (int n = 1; n < kTerms + 8; ++n) sine[n] = sine[n - 1] * -9.86960440108935861883 / (2 * n * (2 * n + 1));
    Array<Real, kTerms> series{};
    double tail = 0;
    for (int n = kTerms + 7; n > 0; --n) {
      tail -= sine[n];
      if (n <= kTerms) series[n - 1] = static_cast<Real>(tail);
    }
    return series;
  }();
  const Real square = x * x;
  Real sum = 0;
  OPP_UNROLL_ALL
  for (int n = kTerms - 1; n >= 0; --n) sum = std::fma(sum, square, kSeries[n]);
  return sum * (1 - square);
}

/// The value of an interpolating filter at a distance from its centre.
template <class Real>
OPP_HD Real filter_value(const Axis& axis, Real distance) {
  const Real x = std::fabs(distance);
  switch (axis.filter) {
    case Filter::cubic: {
      // Six times the usual values: weights are divided by their sum anyway.
      const Real b = axis.cubic_b;
      const Real c = axis.cubic_c;
      if (x < 1) return ((12 - 9 * b - 6 * c) * x + (12 * b + 6 * c - 18)) * x * x + (6 - 2 * b);
      return x < 2 ? (2 - x) * (2 - x) * (b * (2 - x) + 6 * c * (1 - x)) : 0;
    }
    case Filter::lagrange:
      if (x < 1) return 3 * (1 - x) * (1 + x) * (2 - x);
      return x < 2 ? (1 - x) * (2 - x) * (3 - x) : 0;
    case Filter::lanczos3:
      return x < 3 ? sinc(x) * sinc(x * (Real{1} / 3)) : 0;
    case Filter::lanczos4:
      return x < 4 ? sinc(x) * sinc(x * Real{0.25}) : 0;
    default:
      return larger(1 - x, Real{0});
  }
}

/// The source pixels under one destination pixel, some of which may lie outside the source.
template <class Real>
class Footprint {
 public:
  OPP_HD Footprint(const Axis& axis, int i) : axis_(axis) {
    const double length = axis.src_length;
    if (axis.filter == Filter::nearest) {
      first = nearest_pixel(axis, i);
    } else if (axis.antialias) {
      // Pillow's window, from the same operations in the same order. It ends at the edges, and the rest is
      // renormalised.
      const double widening = larger(axis.step, 1.0);
      const double radius = filter_radius(axis.filter) * widening;
      const double center = clamped(axis.center(i), 0.0, length - 0x1p-20);
      first = static_cast<int>(larger(center - radius + 0.5, 0.0));
      count = smaller(static_cast<int>(smaller(center + radius + 0.5, length)) - first, axis.taps);
      offset_ = center;
      scale_ = 1 / widening;
    } else if (axis.filter == Filter::area) {
      const double start = clamped(axis.center(i) - axis.step * 0.5, -axis.step, length);
      // Rounding must not add a pixel of which next to nothing is covered.
      const double sliver = smaller(axis.step, 1.0) * kAreaSliver;
      first = floor_to_int(start + sliver);
      count = floor_to_int(start + axis.step - sliver) + 1 - first;
      offset_ = start - first;
      scale_ = axis.step;
    } else {
      const auto radius = static_cast<int>(filter_radius(axis.filter));
      const double position = clamped(axis.center(i) - 0.5, -1.0 - radius, length + radius);
      first = floor_to_int(position) + 1 - radius;
      count = 2 * radius;
      offset_ = position - first;
    }
  }

  /// The weight of pixel first + j, before division by the sum.
  OPP_HD Real weight(int j) const {
    if (axis_.filter == Filter::nearest) return 1;
    if (axis_.filter == Filter::area && !axis_.antialias)
      return static_cast<Real>(smaller(j + 1.0, offset_ + scale_) - larger(j + 0.0, offset_));
    const double distance = axis_.antialias ? (j + first - offset_ + 0.5) * scale_ : j - offset_;
    // Rounded to a float, the distance of the only pixel in a box may fall on the edge that the box leaves out.
    if (axis_.filter == Filter::area) return distance > -0.5 && distance <= 0.5 ? 1 : 0;
    return filter_value(axis_, static_cast<Real>(distance));
  }

  static constexpr double kAreaSliver = 0x1p-24;

  int first = 0;
  int count = 1;

 private:
  const Axis& axis_;
  double offset_ = 0;
  double scale_ = 1;
};

/// Computes the weights of destination pixel i for a window of `window` source pixels, at least axis.taps and at most
/// axis.src_length, and returns where the window starts. It lies inside the source: an edge pixel takes the weights of
/// those beyond it. Weight k goes to weights[k * stride].
///
/// Weighting is one of the classes of resample_arithmetic.hpp. The loops are unrolled kUnroll times on the GPU.
template <class Weighting, int kUnroll = 1>
OPP_HD int compute_taps(const Axis& axis, int i, int window, typename Weighting::Weight* weights, s64 stride) {
  using Real = typename Weighting::Real;
  const Footprint<Real> footprint(axis, i);
  const auto value_of = [&](int j) {
    const Real value = footprint.weight(j);
    // A distance that rounding took a hair off a root of the filter must not let a NaN or a huge pixel in. Floats round
    // such a distance to the root, and integer weights round its value to 0.
    return std::is_same_v<typename Weighting::Weight, double> && std::fabs(value) < Real{0x1p-38} ? 0 : value;
  };
  // The sum is needed first, so only the values of a short filter are not computed twice.
  constexpr int kRemembered = 8;
  Real values[kRemembered];
  Real sum = 0;
  OPP_UNROLL_BY(kUnroll)
  for (int j = 0; j < footprint.count; ++j) sum += values[j % kRemembered] = value_of(j);

  const int start = clamped(footprint.first, 0, axis.src_length - window);
  for (int k = 0; k < window; ++k) weights[k * stride] = 0;
  Weighting quantize(axis.tips_ties ? sum * (1 - Real{sizeof(Real) == 4 ? 0x1p-23 : 0x1p-52}) : sum);
  OPP_UNROLL_BY(kUnroll)
  for (int j = 0; j < footprint.count; ++j) {
    const int pixel = footprint.first + j;
    const auto weight = quantize(footprint.count <= kRemembered ? values[j] : value_of(j));
    if (!axis.zero_outside || (pixel >= 0 && pixel < axis.src_length))
      weights[clamped(pixel - start, 0, window - 1) * stride] += weight;
  }
  return start;
}

/// The same, but with code of its own for the interpolating filters kFilters, which is several times as fast.
template <class Weighting, Filter... kFilters>
OPP_HD int compute_taps_favoring(const Axis& axis, int i, int window, typename Weighting::Weight* weights) {
  int start = 0;
  const auto compute_if = [&]<Filter kFilter>() {
    if (axis.filter != kFilter || axis.antialias || axis.zero_outside) return false;
    Axis known = axis;
    known.filter = kFilter;
    known.antialias = known.zero_outside = false;
    start = compute_taps<Weighting, 2 * static_cast<int>(filter_radius(kFilter))>(known, i, window, weights, 1);
    return true;
  };
  return (compute_if.template operator()<kFilters>() || ...) ? start
                                                             : compute_taps<Weighting>(axis, i, window, weights, 1);
}

}  // namespace opp
