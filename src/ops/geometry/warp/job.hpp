#pragma once

// What the warping skeletons are given: where each destination pixel lies in the source, and what it then becomes.

#include "core/rows.hpp"
#include "core/texel_store.hpp"
#include "ops/geometry/resample/taps.hpp"

namespace opp {

/// What gives the positions: a matrix, or one of the three forms of a Map.
enum class Positions { affine, perspective, planes, pairs, fixed };

inline constexpr int kMapFractionBits = 5;
/// In a fixed-point map, a whole part of plus or minus this stands for any position from there on, and the one number
/// below those for a position that is not finite.
inline constexpr int kFarPosition = 32767;

/// The edges count as inside. NaN is neither inside nor outside.
template <class Real>
struct Box {
  OPP_HD bool contains(Real x, Real y) const { return (x >= left) & (x <= right) & (y >= top) & (y <= bottom); }
  OPP_HD bool excludes(Real x, Real y) const { return (x < left) | (x > right) | (y < top) | (y > bottom); }

  Real left;
  Real top;
  Real right;
  Real bottom;
};

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Three rows of three numbers.
using Matrix3 = Array<double, 9>;

/// The matrix whose first 6 or all 9 numbers are given.
template <class Numbers>
OPP_HD Matrix3 matrix_of(const Numbers& numbers, int count) {
  Matrix3 matrix;
  OPP_UNROLL
  for (int i = 0; i < 9; ++i) matrix[i] = i < 6 || count == 9 ? numbers[i] : i == 8 ? 1 : 0;
  return matrix;
}

/// Rows of a job that has taken its item. The compiler then sees that the steps between items do not matter.
template <class Rows>
OPP_HD Rows own_rows(Rows rows) {
  rows.first = rows.first.at(0, 0);
  return rows;
}

/// A source and its destination.
struct WarpImage {
  SourceRows src;
  Texels src_texels;
  /// The texture object that filters, if the caller allows that.
  u64 filtered_texture;
  SinkRows dst;
  Texels dst_texels;
  int src_width;
  int src_height;
  int width;
  int height;
  /// The positions whose pixels are written, if the others are kept.
  Box<double> written;
};

/// The numbers of a job, in one precision.
template <class Real>
struct WarpNumbers {
  OPP_HD bool is_in_quad(Real x, Real y, Real margin = 0) const {
    bool inside = true;
    for (int i = 0; i < 12; i += 3) inside &= std::fma(quad[i], x, std::fma(quad[i + 1], y, quad[i + 2])) >= margin;
    return inside;
  }

  /// From dst to src.
  Array<Real, 9> matrix;
  /// Outside this a pixel is kept or filled, with no look at the source.
  Box<Real> outer;
  /// Positions before these move up to them.
  Real lowest_x;
  Real lowest_y;
  /// See cubic_weights().
  Array<Real, 6> cubic;
  /// For each of four edges, a, b and c, such that a x + b y + c is the distance inside it.
  Array<Real, 12> quad;
  /// The factor of a sum that becomes an integer. With 1, ties go to even; with the next number, away from zero.
  Real gain;
};

struct WarpJob {
  /// The width of the filter's window.
  OPP_HD int taps() const { return static_cast<int>(2 * filter_radius(filter)); }
  OPP_HD bool has_matrix() const { return positions <= Positions::perspective; }

  /// Takes an image, and works out all that follows from it.
  OPP_HD void set_image(const WarpImage& given) {
    image = given;
    const double reach = filter_radius(filter);
    const double last_x = image.src_width - 1;
    const double last_y = image.src_height - 1;
    doubles.outer = keeps_outside                ? image.written
                    : border == Border::constant ? Box<double>{-reach, -reach, last_x + reach, last_y + reach}
                                                 : known_positions();
    floats.outer = {float_above(doubles.outer.left), float_above(doubles.outer.top), -float_above(-doubles.outer.right),
                    -float_above(-doubles.outer.bottom)};

    const auto before = static_cast<float>(larger(reach - 1, 0.0));
    const auto spare = (spare_bytes + pixel_bytes - 1) / pixel_bytes;
    const auto last_start = [&](double last) { return -float_above(reach - last - 1 + 0x1p-20); };
    inner = {larger(larger(before, floats.outer.left), floats.lowest_x),
             larger(larger(before, floats.outer.top), floats.lowest_y),
             smaller(filter == Filter::nearest ? static_cast<float>(last_x - spare) : last_start(last_x - spare),
                     floats.outer.right),
             smaller(filter == Filter::nearest ? static_cast<float>(last_y) : last_start(last_y), floats.outer.bottom)};
  }

  OPP_HD void set_matrix(const Matrix3& matrix) {
    doubles.matrix = matrix;
    OPP_UNROLL
    for (int i = 0; i < 9; ++i) floats.matrix[i] = static_cast<float>(matrix[i]);
  }

  /// Takes a matrix after set_image(), and chooses how to compute the positions of a destination of this size.
  OPP_HD void set_transform(const Matrix3& m, Size dst) {
    set_matrix(m);
    positions = m[6] == 0 && m[7] == 0 && m[8] == 1 ? Positions::affine : Positions::perspective;
    const auto largest_term = [&](int row) {
      return std::fabs(m[3 * row]) * static_cast<double>(dst.width) +
             std::fabs(m[3 * row + 1]) * static_cast<double>(dst.height) + std::fabs(m[3 * row + 2]);
    };
    // Floats would lose the fractions, as with a matrix from a map's coordinates. No rotation has such terms.
    in_double |= larger(largest_term(0), largest_term(1)) > 0x1p17 * largest_term(2);
    if (!in_double) return;
    // A fast kernel then finds no pixel inside or outside, and leaves them all to the general code.
    constexpr auto kFar = static_cast<float>(kInfinity);
    inner = {1, 1, 0, 0};
    floats.outer = {-kFar, -kFar, kFar, kFar};
  }

  /// Turns the job of a stack into that of one of its items.
  OPP_HD void take_item(s64 index, s64 plane) {
    const auto move = [&](auto& rows) { rows.first = rows.first.at(index, plane); };
    move(image.src);
    move(image.dst);
    move(maps[0]);
    move(maps[1]);
    if (matrices != nullptr)
      set_transform(matrix_of(matrices.at(index, 0), matrix_numbers), {image.width, image.height});
    if (!fills_by_plane) return;
    const u8* element = (plane_fills != nullptr ? plane_fills : fill.values) + plane * pixel_bytes;
    u64 repeated = 0;
    for (int byte = 0; byte < 8; ++byte) repeated |= u64{element[byte & (pixel_bytes - 1)]} << (8 * byte);
    fill = bits_as<Array<u8, 32>>(Array<u64, 4>{repeated, repeated, repeated, repeated});
  }

  WarpImage image;
  SourceRows maps[2];
  /// The items' matrices, of 6 or 9 numbers, unless the job has the only one.
  ItemPointer<const double> matrices;
  int matrix_numbers;
  /// Whether take_item() has anything to do.
  bool has_items;
  /// Whether each plane has its own element to fill with. They lie in `fill` if they fit, and else at `plane_fills`.
  bool fills_by_plane;
  const u8* plane_fills;
  /// The pixel whose position a matrix gives for dst's first. Only the CPU's jobs may have another than (0, 0).
  int left;
  int top;
  Type type;
  int channels;
  int pixel_bytes;
  /// How far past a window the back end's fast loads reach.
  int spare_bytes;
  Filter filter;
  Border border;
  Positions positions;
  bool has_double_maps;
  /// Whether positions are computed in double, which only the general code does.
  bool in_double;
  bool keeps_outside;
  /// Whether pixels are also kept outside a convex quadrilateral of the source.
  bool has_quad;
  /// Whether a cubic filter gives way to the linear one where its window leaves the source.
  bool linear_at_edges;
  /// The colour as pixels, as many as fit.
  alignas(16) Array<u8, 32> fill;
  /// The positions of the fast paths: they are written, and their windows lie inside the source.
  Box<float> inner;
  WarpNumbers<float> floats;
  WarpNumbers<double> doubles;

 private:
  /// All but those that a fixed-point map only stands in for. How far a position is does not matter to a replicated
  /// edge.
  OPP_HD Box<double> known_positions() const {
    if (positions != Positions::fixed) return {-kInfinity, -kInfinity, kInfinity, kInfinity};
    if (border == Border::replicate) return {-kFarPosition, -kFarPosition, kInfinity, kInfinity};
    constexpr double kLast = kFarPosition - 1.0 / (1 << kMapFractionBits);
    return {1 - kFarPosition, 1 - kFarPosition, kLast, kLast};
  }

  /// The lowest float that is not below `value`.
  static OPP_HD float float_above(double value) {
    const auto nearest = static_cast<float>(value);
    return nearest >= value ? nearest : bits_as<float>(bits_as<s32>(nearest) + (nearest < 0 ? -1 : 1));
  }
};

/// Whether the fast paths, which each back end has for its common types, can take a job.
OPP_HD bool is_ordinary(const WarpJob& job) {
  return !job.in_double && job.type != Type::f64 && job.filter != Filter::area;
}

template <class Real>
OPP_HD const WarpNumbers<Real>& numbers_of(const WarpJob& job) {
  if constexpr (std::is_same_v<Real, float>) {
    return job.floats;
  } else {
    return job.doubles;
  }
}

}  // namespace opp
