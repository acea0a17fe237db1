#pragma once

#include "core/portable.hpp"

namespace opp {

/// The inverse of a matrix times its determinant, and the determinant.
OPP_HD double adjugate(const Array<double, 9>& m, Array<double, 9>& result) {
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      const auto at = [&](int r, int c) { return m[(column + r) % 3 * 3 + (row + c) % 3]; };
      result[3 * row + column] = at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
    }
  }
  return m[0] * result[0] + m[1] * result[3] + m[2] * result[6];
}

}  // namespace opp
