#pragma once

// The arithmetic of a warp. A pixel is the sum, from the top row of its window down, of each row's sum from left to
// right, all by fused multiply-adds. The skeletons' fast paths do the same operations, and leave the rest to
// find_window() and sum_window().

#include "core/border.hpp"
#include "ops/geometry/resample/arithmetic.hpp"
#include "ops/geometry/warp/job.hpp"

namespace opp {

inline constexpr int kMostWarpTaps = 8;

template <class Real>
struct Position {
  Real x;
  Real y;
};

template <class Real>
OPP_HD Real matrix_row(const Array<Real, 9>& m, int row, Real x, Real y) {
  return std::fma(m[3 * row], x, std::fma(m[3 * row + 1], y, m[3 * row + 2]));
}

template <bool kPerspective, class Real>
OPP_HD Position<Real> transformed(const Array<Real, 9>& m, Real x, Real y) {
  if constexpr (!kPerspective) return {matrix_row(m, 0, x, y), matrix_row(m, 1, x, y)};
  const Real scale = 1 / matrix_row(m, 2, x, y);
  return {matrix_row(m, 0, x, y) * scale, matrix_row(m, 1, x, y) * scale};
}

OPP_HD Position<float> fixed_position(s16 x, s16 y, u32 fractions) {
  constexpr int kUnit = 1 << kMapFractionBits;
  const auto join = [](int whole, u32 bits) {
    return static_cast<float>(whole * kUnit + static_cast<int>(bits % kUnit)) * (1.0F / kUnit);
  };
  return {join(x, fractions), join(y, fractions >> kMapFractionBits)};
}

/// The position that a map gives. `second` has no rows if the map is one image.
template <class Real>
OPP_HD Position<Real> mapped(Positions form, bool in_double, const SourceRows& first, const SourceRows& second, s64 x,
                             s64 y) {
  if (form == Positions::fixed) {
    const auto* whole = reinterpret_cast<const s16*>(first.row(y)) + 2 * x;
    const u32 fractions = second.first != nullptr ? reinterpret_cast<const u16*>(second.row(y))[x] : 0;
    const Position<float> position = fixed_position(whole[0], whole[1], fractions);
    return {position.x, position.y};
  }
  const auto at = [&](const SourceRows& rows, s64 i) {
    return sizeof(Real) == 8 && in_double ? static_cast<Real>(reinterpret_cast<const double*>(rows.row(y))[i])
                                          : reinterpret_cast<const float*>(rows.row(y))[i];
  };
  return form == Positions::planes ? Position<Real>{at(first, x), at(second, x)}
                                   : Position<Real>{at(first, 2 * x), at(first, 2 * x + 1)};
}

template <class Real>
OPP_HD Position<Real> position_of(const WarpJob& job, int x, int y) {
  const Array<Real, 9>& matrix = numbers_of<Real>(job).matrix;
  if (job.positions == Positions::affine) return transformed<false, Real>(matrix, job.left + x, job.top + y);
  if (job.positions == Positions::perspective) return transformed<true, Real>(matrix, job.left + x, job.top + y);
  return mapped<Real>(job.positions, job.has_double_maps, own_rows(job.maps[0]), own_rows(job.maps[1]), x, y);
}

/// The six numbers that describe a cubic filter to cubic_weights().
inline Array<double, 6> cubic_terms(Filter filter, Cubic cubic) {
  if (filter == Filter::lagrange) return {0, -1.0 / 3, 1.0 / 6, 1, 0.5, -0.5};
  const auto [b, c] = cubic;
  return {b / 6, -b / 3 - c, b / 6 + c, 1 - b / 3, 1 - b / 2, 1.5 * b + c - 2};
}

/// The polynomials have their roots factored out, so that a whole position gives exactly 0, 1, 0, 0.
template <class Real>
OPP_HD Array<Real, 4> cubic_weights(const Array<Real, 6>& terms, Real f) {
  const Real g = 1 - f;
  const Real first = g * std::fma(std::fma(terms[2], f, terms[1]), f, terms[0]);
  const Real last = f * std::fma(std::fma(terms[2], g, terms[1]), g, terms[0]);
  const Real second = std::fma(g, std::fma(std::fma(terms[5], f, terms[4]), f, terms[3]), terms[0] * f);
  return {first, second, 1 - second - first - last, last};
}

/// The weights of the K pixels around a position that lies `f`, from 0 to 1, past the last of the first half.
template <int K, class Real>
OPP_HD Array<Real, K> warp_weights(const Array<Real, 6>& cubic, Real f) {
  const Real g = 1 - f;
  if constexpr (K == 2) {
    return {g, f};
  } else if constexpr (K == 4) {
    return cubic_weights(cubic, f);
  } else {
    // Lanczos. All taps share the size of sin(pi d), which dividing by the sum removes; f g stands in for it.
    constexpr int kLobes = K / 2;
    Array<Real, K> weights;
    Real sum = 0;
    OPP_UNROLL_ALL
    for (int k = 0; k < K; ++k) {
      const int whole = k < kLobes ? kLobes - 1 - k : k - kLobes;
      const Real distance = (k < kLobes ? f : g) + static_cast<Real>(whole);
      const Real lobe = whole == 0 ? (k < kLobes ? g : f) : (whole % 2 == 0 ? f : -f) * g / distance;
      sum += weights[k] = lobe * first_lobe_of_sinc(distance * (Real{1} / kLobes));
    }
    OPP_UNROLL_ALL
    for (int k = 0; k < K; ++k) weights[k] /= sum;
    return weights;
  }
}

/// sum + weight * value. A float of weight 0 is skipped, so that a NaN spreads no further than the filter does.
template <class T, class Real>
OPP_HD Real add_tap(Real sum, Real weight, Real value) {
  return std::is_integral_v<T> || weight != 0 ? std::fma(weight, value, sum) : sum;
}

/// Adding this leaves a float's whole part in the low bits of the sum.
inline constexpr float kWholeMagic = 0x1.8p23F;
inline constexpr int kWholeMagicBits = 0x4b400000;

/// Floats are rounded only once, as the fast paths do that.
template <class T, class Real>
OPP_HD T element_of_sum(Real sum, Real gain) {
  if constexpr (!std::is_integral_v<T>) return saturate<T>(sum);
  return saturate<T>(sizeof(Real) == 4 && sizeof(T) < 4 ? std::fma(sum, gain, Real{kWholeMagic}) - kWholeMagic
                                                        : sum * gain);
}

/// Sums start from this, which leaves even the sign of a zero as it is.
inline constexpr float kEmptySum = -0.0F;

/// One pixel's window along one axis. K is the job's taps(), or 0 for code that serves all.
template <class Real, int K>
struct WarpAxis {
  /// Places the window, and leaves the position's fraction in weights[0] for weigh().
  template <class Coordinate>
  OPP_HD void interpolate_at(Coordinate position, int taps) {
    // The source's length is at most 2^24, so any border has repeated long before this.
    constexpr int kFurthest = 1 << 30;
    const Coordinate bounded =
        clamped<Coordinate>(taps == 1 ? position + Coordinate{0.5} : position, -kFurthest, kFurthest);
    const Coordinate whole = std::floor(bounded);
    first = static_cast<int>(whole) - (taps - 1) / 2;
    count = taps;
    weights[0] = static_cast<Real>(bounded - whole);
  }

  OPP_HD void weigh(const Array<Real, 6>& cubic) {
    if (K == 0 && averages) return;
    const Real fraction = weights[0];
    weigh_if<2>(cubic, fraction);
    weigh_if<4>(cubic, fraction);
    weigh_if<6>(cubic, fraction);
    weigh_if<8>(cubic, fraction);
  }

  template <int kTaps>
  OPP_HD void weigh_if(const Array<Real, 6>& cubic, Real fraction) {
    if constexpr (K == 0 || kTaps <= K) {
      if (count != kTaps) return;
      const Array<Real, kTaps> computed = warp_weights<kTaps>(cubic, fraction);
      OPP_UNROLL
      for (int k = 0; k < kTaps; ++k) weights[k] = computed[k];
    }
  }

  /// Filter::area, whose window is `length` pixels wide. It has one weight for each end, and one for the rest.
  OPP_HD void average_around(double position, double length) {
    const double start = position + 0.5 - length / 2;
    const double sliver = smaller(length, 1.0) * 0x1p-10;
    first = floor_to_int(start + sliver);
    count = floor_to_int(start + length - sliver) + 1 - first;
    averages = true;
    weights[0] = static_cast<Real>(count == 1 ? 1 : (first + 1 - start) / length);
    weights[1] = static_cast<Real>(1 / length);
    weights[2] = static_cast<Real>((start + length - (first + count - 1)) / length);
  }

  OPP_HD Real weight(int k) const { return weights[K != 0 || !averages || k == 0 ? k : k < count - 1 ? 1 : 2]; }

  int first;
  int count;
  bool averages = false;
  Array<Real, K == 0 ? kMostWarpTaps : K> weights;
};

template <class Real, int K>
struct WarpWindow {
  OPP_HD void weigh(const WarpJob& job) {
    across.weigh(numbers_of<Real>(job).cubic);
    down.weigh(numbers_of<Real>(job).cubic);
  }

  WarpAxis<Real, K> across;
  WarpAxis<Real, K> down;
};

/// Places the window of any pixel of any job, or returns false if the pixel is kept or filled.
template <class Coordinate, class Real, int K>
OPP_HD bool place_window(const WarpJob& job, Position<Coordinate> position, int dst_x, int dst_y,
                         WarpWindow<Real, K>& window) {
  const WarpNumbers<Coordinate>& numbers = numbers_of<Coordinate>(job);
  auto [x, y] = position;
  const bool finite = std::fabs(x) <= kHighest<Coordinate> && std::fabs(y) <= kHighest<Coordinate>;
  if (!finite || numbers.outer.excludes(x, y) || (job.has_quad && !numbers.is_in_quad(x, y))) return false;
  x = larger(x, numbers.lowest_x);
  y = larger(y, numbers.lowest_y);

  if constexpr (K == 0) {
    if (job.filter == Filter::area) {
      const Position<double> center = transformed<false, double>(job.doubles.matrix, dst_x, dst_y);
      window.across.average_around(center.x, job.doubles.matrix[0]);
      window.down.average_around(center.y, job.doubles.matrix[4]);
      return true;
    }
  }
  int taps = K > 0 ? K : job.taps();
  if (taps == 4 && job.linear_at_edges &&
      !(x >= 1 && y >= 1 && x < static_cast<Coordinate>(job.image.src_width - 2) &&
        y < static_cast<Coordinate>(job.image.src_height - 2)))
    taps = 2;
  window.across.interpolate_at(x, taps);
  window.down.interpolate_at(y, taps);
  return true;
}

/// The same with its weights.
template <class Real, int K>
OPP_HD bool find_window_at(const WarpJob& job, Position<float> position, int dst_x, int dst_y,
                           WarpWindow<Real, K>& window) {
  const bool found = place_window(job, position, dst_x, dst_y, window);
  if (found) window.weigh(job);
  return found;
}

/// The same at the pixel's own position. `in_double` is the job's, or a constant where the caller knows that.
template <class Real, int K>
OPP_HD bool find_window(const WarpJob& job, bool in_double, int x, int y, WarpWindow<Real, K>& window) {
  const bool found = in_double ? place_window(job, position_of<double>(job, x, y), x, y, window)
                               : place_window(job, position_of<float>(job, x, y), x, y, window);
  if (found) window.weigh(job);
  return found;
}

template <class T, int C>
OPP_HD Array<T, C> fill_of(const WarpJob& job) {
  Array<T, C> pixel;
  __builtin_memcpy(&pixel, __builtin_assume_aligned(job.fill.values, 16), sizeof(pixel));
  return pixel;
}

/// Sums a window, wherever it is. read(x, y) gives a pixel of the source.
template <class T, int C, class Real, int K, class Read>
OPP_HD Array<T, C> sum_window(const WarpJob& job, const WarpWindow<Real, K>& window, const Read& read) {
  const auto& [across, down] = window;
  const auto column_of = [&](int k) { return border_index(window.across.first + k, job.image.src_width, job.border); };
  const auto row_of = [&](int r) { return border_index(window.down.first + r, job.image.src_height, job.border); };
  const auto pixel_at = [&](int x, int y) { return (x | y) < 0 ? fill_of<T, C>(job) : read(x, y); };
  if (K <= 1 && down.count == 1 && !down.averages) return pixel_at(column_of(0), row_of(0));

  Array<Real, C> sums;
  for (int c = 0; c < C; ++c) sums[c] = kEmptySum;
  OPP_UNROLL_BY(K == 2 ? 2 : 1)
  for (int r = 0; r < (K == 2 ? 2 : down.count); ++r) {
    const int y = row_of(r);
    Array<Real, C> row;
    for (int c = 0; c < C; ++c) row[c] = kEmptySum;
    OPP_UNROLL_BY(K == 2 ? 2 : 1)
    for (int k = 0; k < (K == 2 ? 2 : across.count); ++k) {
      const Array<T, C> pixel = pixel_at(column_of(k), y);
      for (int c = 0; c < C; ++c) row[c] = add_tap<T>(row[c], across.weight(k), saturate<Real>(pixel[c]));
    }
    for (int c = 0; c < C; ++c) sums[c] = add_tap<T>(sums[c], down.weight(r), row[c]);
  }
  Array<T, C> result;
  for (int c = 0; c < C; ++c) result[c] = element_of_sum<T>(sums[c], numbers_of<Real>(job).gain);
  return result;
}

/// Reads a pixel that has an address. With C of 4, the job may have fewer channels.
template <class T, int C>
OPP_HD Array<T, C> read_pixel(const WarpJob& job, int channels, int x, int y) {
  const T* from = reinterpret_cast<const T*>(own_rows(job.image.src).row(y)) + s64{x} * channels;
  Array<T, C> pixel{};
  for (int c = 0; c < C; ++c) {
    if (c < channels) pixel[c] = from[c];
  }
  return pixel;
}

template <class T, int C>
OPP_HD void write_pixel(const WarpJob& job, int channels, int x, int y, const Array<T, C>& pixel) {
  T* to = reinterpret_cast<T*>(own_rows(job.image.dst).row(y)) + s64{x} * channels;
  for (int c = 0; c < C; ++c) {
    if (c < channels && (c < 3 || job.image.dst.alpha_bytes == 0)) to[c] = pixel[c];
  }
}

}  // namespace opp
