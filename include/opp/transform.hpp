#pragma once

#include <array>

#include "opp/export.hpp"
#include "opp/types.hpp"

namespace opp {

/// A position in an image. Pixel (i, j) is centred at x = i, y = j, and y runs downwards.
struct Point {
  double x = 0;
  double y = 0;
};

/// An affine or perspective transform: (x, y, 1) times the rows of m gives (x' w, y' w, w).
struct OPP_API Transform {
  double m[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};

  /// x' = a x + b y + c and y' = d x + e y + f.
  static constexpr Transform affine(double a, double b, double c, double d, double e, double f) noexcept {
    return {{{a, b, c}, {d, e, f}, {0, 0, 1}}};
  }
  static constexpr Transform translation(double x, double y) noexcept { return affine(1, 0, x, 0, 1, y); }
  static constexpr Transform scaling(double x, double y) noexcept { return affine(x, 0, 0, 0, y, 0); }
  /// Anticlockwise as the image is seen. Multiples of 90 degrees are exact.
  static Transform rotation(double degrees, Point center = {});

  /// The same about the centre of one image, which goes to the centre of another.
  static Transform rotation(double degrees, Size from, Size to);

  /// The affine transform that takes three points to three others. Throws if either three lie on a line.
  static Transform from_triangles(const std::array<Point, 3>& from, const std::array<Point, 3>& to);
  /// The perspective transform that takes four points to four others. Throws if three of either lie on a line.
  static Transform from_quads(const std::array<Point, 4>& from, const std::array<Point, 4>& to);

  Point operator()(Point point) const noexcept;
  /// This after `first`.
  Transform operator*(const Transform& first) const noexcept;
  /// Throws if the matrix is singular or not finite.
  Transform inverse() const;
};

}  // namespace opp
