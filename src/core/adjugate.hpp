#pragma once

#include <cmath>

#include "core/portable.hpp"

namespace opp {

/// a b - c d to within 2 units of its own last place, however much of the products cancels, by Kahan's algorithm.
OPP_HD double difference_of_products(double a, double b, double c, double d) {
  const double product = c * d;
  return std::fma(a, b, -product) + std::fma(-c, d, product);
}

/// The inverse of a matrix times its determinant, and the determinant.
OPP_HD double adjugate(const Array<double, 9>& m, Array<double, 9>& result) {
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      const auto at = [&](int r, int c) { return m[(column + r) % 3 * 3 + (row + c) % 3]; };
      result[3 * row + column] = difference_of_products(at(1, 1), at(2, 2), at(1, 2), at(2, 1));
    }
  }
  // Along the last row, so that the inverse of an affine matrix ends in exactly 1.
  return m[6] * result[2] + m[7] * result[5] + m[8] * result[8];
}

}  // namespace opp
