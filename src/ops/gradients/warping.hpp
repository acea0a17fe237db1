#pragma once

// The backward pass of sampling at positions. Nothing says which pixels read a given source pixel, so the transpose has
// to scatter. It adds integers, whose sum does not depend on the order in which threads arrive.

#include "core/atomics.hpp"
#include "ops/geometry/map.hpp"
#include "ops/geometry/warp/matrix.hpp"
#include "ops/gradients/item_places.hpp"

namespace opp {

/// An image's matrix from dst to src, in the precision that the warp itself has chosen for it.
struct ImageMatrix {
  Matrix3 doubles;
  Array<float, 9> floats;
  bool in_double;
  bool is_sound;
};

struct FindMatrices {
  OPP_HD void operator()(s64 image, s64 /*y*/) const {
    Matrix3 matrix;
    const bool is_sound = backward.find(image, matrix) == TransformFault::none;
    for (int i = 0; i < 9 && !is_sound; ++i) matrix[i] = kNotANumber<double>;
    WarpJob job{};
    job.set_transform(matrix, backward.dst);
    results[image] = {matrix, job.floats.matrix, job.in_double, is_sound};
  }

  BackwardMatrices backward;
  ImageMatrix* results;
};

/// Where a warp's pixels came from. K is at least its filter's number of taps.
template <class Real, int K>
struct WarpWindows {
  /// The window along one axis.
  struct Taps {
    WarpAxis<Real, K> axis;
    /// Those of the source, or -1 for the constant.
    Array<int, K> pixels;
  };

  struct Window {
    Taps across;
    Taps down;
    Position<Real> position;
  };

  /// Returns false for a pixel that was only filled. The axes are yet to be weighed.
  OPP_HD bool find(OwnItem item, int x, int y, Window& window) const {
    const ImageMatrix* matrix = matrices != nullptr ? item(matrices) : nullptr;
    if (sizeof(Real) == 8 || in_double || (matrix != nullptr && matrix->in_double))
      return place(matrix != nullptr ? transformed<true, double>(matrix->doubles, x, y) : mapped_at<double>(item, x, y),
                   window);
    const auto column = static_cast<float>(x);
    const auto row = static_cast<float>(y);
    return place(matrix != nullptr ? transformed<true>(matrix->floats, column, row) : mapped_at<float>(item, x, y),
                 window);
  }

  OPP_HD void weigh(Taps& own) const {
    own.axis.weigh(cubic);
    if (taps == 1) own.axis.weights[0] = 1;
  }

  ItemPointer<const ImageMatrix> matrices;
  MapForm form;
  SourceRows first_map;
  SourceRows second_map;
  bool in_double;
  int taps;
  Border border;
  Array<Real, 6> cubic;
  int src_width;
  int src_height;

 private:
  template <class Coordinate>
  OPP_HD Position<Coordinate> mapped_at(OwnItem item, int x, int y) const {
    const auto own = [&](SourceRows rows) {
      if (rows.first != nullptr) rows.first = item(rows.first);
      return rows;
    };
    if (form.positions != Positions::fixed)
      return mapped<Coordinate>(form.positions, form.in_double, own(first_map), own(second_map), x, y);
    // Such a map only marks a position that is far or not finite, and the warp then fills, unless its edge repeats.
    const auto position = mapped<Coordinate>(Positions::fixed, false, own(first_map), own(second_map), x, y);
    const Coordinate low = smaller(position.x, position.y);
    const bool is_known = border == Border::replicate
                              ? low >= -kFarPosition
                              : low >= 1 - kFarPosition && larger(position.x, position.y) < kFarPosition;
    return is_known ? position : Position<Coordinate>{kNotANumber<Coordinate>, 0};
  }

  template <class Coordinate>
  OPP_HD bool place(Position<Coordinate> position, Window& window) const {
    if (!(std::fabs(position.x) <= kHighest<Coordinate> && std::fabs(position.y) <= kHighest<Coordinate>)) return false;
    window.position = {static_cast<Real>(position.x), static_cast<Real>(position.y)};
    const auto place_axis = [&](Taps& own, Coordinate at, int length) {
      own.axis.interpolate_at(at, taps);
      const int first = own.axis.first;
      const bool is_inside = first >= 0 && first + K <= length;
      OPP_UNROLL_ALL
      for (int k = 0; k < K; ++k) own.pixels[k] = is_inside ? first + k : border_index(first + k, length, border);
      return border != Border::constant || (first + taps > 0 && first < length);
    };
    return place_axis(window.across, position.x, src_width) && place_axis(window.down, position.y, src_height);
  }
};

/// The exponent of the unit in which an image's sums count. No pixel gets more than 4 times the sum of the gradient's
/// magnitudes, whatever the filter, which leaves 63 bits room.
OPP_HD int unit_exponent(double magnitudes) {
  constexpr int kBits = 60;
  const auto exponent = static_cast<int>(bits_as<s64>(magnitudes) >> kFractionBits<double>) - kExponentBias<double>;
  return larger(exponent + 1 - kBits, 1 - kExponentBias<double>);
}

/// The places of a warp of threads cover 8 x 4 pixels, whose windows share more lines of the cache than a row's do
/// unless the image stays upright.
template <class Real, int K>
struct ScatterWarped {
  static constexpr int kPatchWidth = 8;
  static constexpr int kPatchHeight = 4;

  OPP_HD Size places() const {
    return {round_up(size.width, kPatchWidth) * kPatchHeight, divide_up(size.height, kPatchHeight)};
  }

  OPP_HD void operator()(OwnItem item, s64 place, s64 patch_row) const {
    const auto own = static_cast<u32>(place);
    const auto x = static_cast<int>(own / (kPatchWidth * kPatchHeight) * kPatchWidth + own % kPatchWidth);
    const auto y = static_cast<int>(patch_row * kPatchHeight + own / kPatchWidth % kPatchHeight);
    const double total = *item(magnitudes);
    typename WarpWindows<Real, K>::Window window{};
    if (x >= size.width || y >= size.height || !(total <= kHighest<double>) || !windows.find(item, x, y, window))
      return;
    auto& [across, down, position] = window;
    windows.weigh(across);
    windows.weigh(down);
    const auto scale = power_of_two<double>(-unit_exponent(total));
    const Real* from = gradient.pixel(item, x, y);
    u64* plane = item(sums);
    for (int c = 0; c < channels; ++c, plane += s64{windows.src_width} * windows.src_height) {
      const auto value = static_cast<Real>(from[c * gradient.channel_step] * scale);
      OPP_UNROLL_ALL
      for (int r = 0; r < K; ++r) {
        if (r >= windows.taps || down.pixels[r] < 0) continue;
        u64* row = plane + s64{down.pixels[r]} * windows.src_width;
        OPP_UNROLL_ALL
        for (int k = 0; k < K; ++k) {
          if (k < windows.taps && across.pixels[k] >= 0)
            add(row[across.pixels[k]], static_cast<s64>(value * down.axis.weights[r] * across.axis.weights[k]));
        }
      }
    }
  }

  /// On the CPU, one thread has the whole image.
  static OPP_HD void add(u64& sum, s64 term) {
#ifdef __CUDA_ARCH__
    if (term != 0) add_atomically(sum, term);
#else
    sum += term;
#endif
  }

  WarpWindows<Real, K> windows;
  Elements<const Real> gradient;
  Size size;
  int channels;
  ItemPointer<const double> magnitudes;
  /// A dense plane for each channel.
  ItemPointer<u64> sums;
};

/// Turns the sums into the result, and leaves them 0 for the next images.
template <class Real>
struct CollectSums {
  OPP_HD void operator()(OwnItem item, s64 x, s64 y) const {
    // Loads of several channels are in flight together.
    constexpr int kAtOnce = 4;
    const double total = *item(magnitudes);
    const double unit = total <= kHighest<double> ? power_of_two<double>(unit_exponent(total)) : kNotANumber<double>;
    const s64 area = size.width * size.height;
    u64* from = item(sums) + y * size.width + x;
    Real* to = dst.pixel(item, x, y);
    for (int first = 0; first < channels; first += kAtOnce) {
      s64 own[kAtOnce];
      OPP_UNROLL_ALL
      for (int c = 0; c < kAtOnce; ++c) own[c] = first + c < channels ? static_cast<s64>(from[(first + c) * area]) : 0;
      OPP_UNROLL_ALL
      for (int c = 0; c < kAtOnce; ++c) {
        if (first + c >= channels) break;
        from[(first + c) * area] = 0;
        to[(first + c) * dst.channel_step] = static_cast<Real>(static_cast<double>(own[c]) * unit);
      }
    }
  }

  ItemPointer<const double> magnitudes;
  ItemPointer<u64> sums;
  Elements<Real> dst;
  Size size;
  int channels;
};

/// The rows of which one place sums the terms of a matrix's gradient.
inline constexpr int kMatrixRunRows = 8;

/// The gradient with respect to each pixel's position. For a matrix, a place is a run of rows, and gives the 9 sums of
/// the gradient with respect to the matrix from dst to src.
template <class Real, int K>
struct PositionGradient {
  using Windows = WarpWindows<Real, K>;

  /// The derivatives of the weights, by a central difference in doubles, so that each filter is written only once. The
  /// weights are smooth to a little beyond a fraction of 0 and of 1, and the error is about 10^-10.
  OPP_HD Array<Real, K> slopes(const typename Windows::Taps& taps) const {
    if constexpr (K == 2) return {-1, 1};
    constexpr double kStep = 0x1p-17;
    WarpAxis<double, K> before{0, windows.taps, false, {taps.axis.weights[0] - kStep}};
    WarpAxis<double, K> after{0, windows.taps, false, {taps.axis.weights[0] + kStep}};
    before.weigh(cubic);
    after.weigh(cubic);
    Array<Real, K> result;
    OPP_UNROLL_ALL
    for (int k = 0; k < K; ++k) result[k] = static_cast<Real>((after.weights[k] - before.weights[k]) * (0.5 / kStep));
    return result;
  }

  OPP_HD Position<Real> at(OwnItem item, int x, int y, typename Windows::Window& window) const {
    auto& [across, down, position] = window;
    const Array<Real, K> slopes_across = slopes(across);
    const Array<Real, K> slopes_down = slopes(down);
    windows.weigh(across);
    windows.weigh(down);
    const Real* from = gradient.pixel(item, x, y);
    Position<Real> sum{};
    for (int c = 0; c < channels; ++c) {
      Position<Real> slope{};
      OPP_UNROLL_ALL
      for (int r = 0; r < K; ++r) {
        if (r >= windows.taps || down.pixels[r] < 0) continue;
        const Real* row = src.pixel(item, 0, down.pixels[r]) + c * src.channel_step;
        Real level = 0;
        Real rise = 0;
        OPP_UNROLL_ALL
        for (int k = 0; k < K; ++k) {
          if (k >= windows.taps) continue;
          const Real value = across.pixels[k] >= 0 ? row[across.pixels[k] * src.pixel_step] : 0;
          level += across.axis.weights[k] * value;
          rise += slopes_across[k] * value;
        }
        slope = {slope.x + down.axis.weights[r] * rise, slope.y + slopes_down[r] * level};
      }
      const Real own = from[c * gradient.channel_step];
      sum = {sum.x + own * slope.x, sum.y + own * slope.y};
    }
    return sum;
  }

  OPP_HD void operator()(OwnItem item, s64 x, s64 run) const {
    const bool has_matrix = windows.matrices != nullptr;
    const s64 rows = has_matrix ? kMatrixRunRows : 1;
    const auto column = static_cast<Real>(x);
    Array<Real, 9> sums{};
    OPP_UNROLL_BY(1)
    for (s64 y = run * rows; y < smaller(run * rows + rows, height); ++y) {
      typename Windows::Window window{};
      if (windows.taps == 1 || !windows.find(item, static_cast<int>(x), static_cast<int>(y), window)) continue;
      const Position<Real> own = at(item, static_cast<int>(x), static_cast<int>(y), window);
      if (!has_matrix) {
        sums[0] = own.x;
        sums[1] = own.y;
        continue;
      }
      const auto row = static_cast<Real>(y);
      const Matrix3& m = item(windows.matrices)->doubles;
      const Real scale =
          1 / (static_cast<Real>(m[6]) * column + static_cast<Real>(m[7]) * row + static_cast<Real>(m[8]));
      const Real terms[] = {own.x, own.y, -(own.x * window.position.x + own.y * window.position.y)};
      OPP_UNROLL_ALL
      for (int i = 0; i < 9; ++i) sums[i] += terms[i / 3] * scale * (i % 3 == 0 ? column : i % 3 == 1 ? row : 1);
    }
    Real* to = dst.pixel(item, x, run);
    OPP_UNROLL_ALL
    for (int i = 0; i < 9; ++i) {
      if (i < 2 || has_matrix) to[i * dst.channel_step] = sums[i];
    }
  }

  Windows windows;
  Array<double, 6> cubic;
  Elements<const Real> gradient;
  Elements<const Real> src;
  Elements<Real> dst;
  s64 height;
  int channels;
};

/// From the gradient with respect to an image's matrix from dst to src, to that with respect to the caller's numbers.
struct ChainToGivenNumbers {
  OPP_HD void operator()(s64 image, s64 /*y*/) const {
    const Matrix3& used = matrices[image].doubles;
    const Matrix3& gradient = of_matrices[image];
    ItemValue values = backward.values;
    values.first = values.first.at(image, 0);
    Matrix3 result{};
    if (backward.form == TransformForm::rotation) {
      // The derivative of a turn is a quarter turn more.
      const auto middle = [](s64 length) { return (static_cast<double>(length) - 1) / 2; };
      const Matrix3 slope =
          rotation_matrix(90 - values[0], middle(backward.dst.width), middle(backward.dst.height), 0, 0);
      for (int i = 0; i < 6; ++i) result[0] -= slope[i] * gradient[i] * (3.14159265358979323846 / 180);
    } else if (const Matrix3 given = matrix_of(values, backward.given); backward.form == TransformForm::backward) {
      // The matrix that was used is a multiple of the given one, or of its inverse.
      const auto last_rows = [&](const Matrix3& m) { return m[6] * used[6] + m[7] * used[7] + m[8] * used[8]; };
      for (int i = 0; i < 9; ++i) result[i] = gradient[i] * last_rows(used) / last_rows(given);
    } else {
      Matrix3 transposed;
      for (int i = 0; i < 9; ++i) transposed[i] = used[i % 3 * 3 + i / 3];
      const Matrix3 product = composed(transposed, composed(gradient, transposed));
      for (int i = 0; i < 9; ++i) result[i] = -product[i] / composed(used, given)[0];
    }
    for (int i = 0; i < backward.given; ++i) dst.at(image, 0)[i] = matrices[image].is_sound ? result[i] : 0;
  }

  BackwardMatrices backward;
  const ImageMatrix* matrices;
  const Matrix3* of_matrices;
  ItemPointer<double> dst;
};

}  // namespace opp
