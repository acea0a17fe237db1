#pragma once

/// @file
/// The matrices that warp() takes.

#include <array>

#include "opp/export.hpp"
#include "opp/types.hpp"

namespace opp {

/// A position in an image. Pixel (i, j) is centred at x = i, y = j, and y runs downwards.
struct Point {
  /// The distance to the right, in pixels.
  double x = 0;
  /// The distance downwards, in pixels.
  double y = 0;
};

/// An affine or perspective transform of the plane. The default moves nothing.
/// @code
/// const Transform zoom = Transform::translation(-320, -240) * Transform::scaling(2, 2);
/// assert(zoom({320, 240}).x == 320 && zoom.inverse()({0, 0}).x == 160);
/// @endcode
struct OPP_API Transform {
  /// The matrix, for positions in pixels: (x, y, 1) times its rows gives (x' w, y' w, w).
  double m[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};

  /// Makes the transform that takes (x, y) to `(a x + b y + c, d x + e y + f)`, in pixels.
  /// @code const Transform shear = Transform::affine(1, 0.2, 0, 0, 1, 0); @endcode
  static constexpr Transform affine(double a, double b, double c, double d, double e, double f) noexcept {
    return {{{a, b, c}, {d, e, f}, {0, 0, 1}}};
  }
  /// Moves by `x` pixels to the right and `y` downwards.
  static constexpr Transform translation(double x, double y) noexcept { return affine(1, 0, x, 0, 1, y); }
  /// Scales by the factors `x` and `y`, about the centre of the top left pixel.
  static constexpr Transform scaling(double x, double y) noexcept { return affine(x, 0, 0, 0, y, 0); }
  /// Turns about `center` by an angle in `degrees`, anticlockwise as the image is seen. Multiples of 90 degrees are
  /// exact.
  /// @code warp(photo, picture, Transform::rotation(15, {320, 240})); @endcode
  static Transform rotation(double degrees, Point center = {});

  /// Turns by an angle in `degrees` about the centre of an image of the size `from`, which goes to the centre of one of
  /// the size `to`.
  static Transform rotation(double degrees, Size from, Size to);

  /// Finds the affine transform that takes the three points `from` to the three points `to`, in pixels. Throws if
  /// either three lie on a line.
  /// @code
  /// const auto skew = Transform::from_triangles({{{0, 0}, {1, 0}, {0, 1}}}, {{{5, 5}, {7, 5}, {6, 7}}});
  /// @endcode
  static Transform from_triangles(const std::array<Point, 3>& from, const std::array<Point, 3>& to);
  /// Finds the perspective transform that takes the four points `from` to the four points `to`, in pixels. Throws if
  /// three of either lie on a line.
  /// @code
  /// const std::array<Point, 4> page = {{{90, 40}, {560, 70}, {600, 440}, {50, 400}}};
  /// warp(photo, thumbnail, Transform::from_quads(page, {{{0, 0}, {159, 0}, {159, 119}, {0, 119}}}));
  /// @endcode
  static Transform from_quads(const std::array<Point, 4>& from, const std::array<Point, 4>& to);

  /// Gives the place that a `point` goes to, in pixels.
  Point operator()(Point point) const noexcept;
  /// Makes the transform that applies `first`, and then this one.
  Transform operator*(const Transform& first) const noexcept;
  /// Makes the transform that undoes this one. Throws if the matrix is singular or not finite.
  Transform inverse() const;
};

}  // namespace opp
