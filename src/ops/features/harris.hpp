#pragma once

// The window's sums of the derivatives' products: down the columns, and then along the rows.

#include "core/border.hpp"
#include "ops/filter/each_pixel.hpp"

namespace opp {

struct StructureTensors {
  /// Calls add(place) for the places of the window around `centre` that are not the constant.
  template <class Add>
  OPP_HD void for_each_in_window(s64 centre, s64 length, const Add& add) const {
    const s64 first = centre - window / 2;
    const bool is_inside = first >= 0 && first + window <= length;
    for (int i = 0; i < window; ++i) {
      const s64 place = is_inside ? first + i : border_index(first + i, length, border);
      if (place >= 0) add(place);
    }
  }

  /// A row has a plane each of xx, xy and yy.
  OPP_HD float& column_sum(s64 x, s64 y, int product) const { return column_sums[(3 * y + product) * size.width + x]; }

  Size size;
  int window;
  Border border;
  ItemPointer<float> column_sums;
};

struct SumProducts : StructureTensors {
  OPP_HD void operator()(s64 x, s64 y) const {
    Array<float, 3> sums{};
    for_each_in_window(y, size.height, [&](s64 row) {
      const float a = dx.at(x, row);
      const float b = dy.at(x, row);
      sums = {sums[0] + a * a, sums[1] + a * b, sums[2] + b * b};
    });
    for (int i = 0; i < 3; ++i) column_sum(x, y, i) = sums[i];
  }

  FloatRows dx;
  FloatRows dy;
};

struct HarrisResponse : StructureTensors {
  OPP_HD void operator()(s64 x, s64 y) const {
    Array<float, 3> sums{};
    for_each_in_window(x, size.width, [&](s64 column) {
      for (int i = 0; i < 3; ++i) sums[i] += column_sum(column, y, i);
    });
    put(x, y, sums);
  }

  OPP_HD void put(s64 x, s64 y, const Array<float, 3>& sums) const {
    // The two terms nearly cancel along an edge.
    const double xx = sums[0];
    const double xy = sums[1];
    const double yy = sums[2];
    reinterpret_cast<float*>(dst.row(y))[x] =
        static_cast<float>((xx * yy - xy * xy - k * (xx + yy) * (xx + yy)) * scale);
  }

  double k;
  double scale;
  SinkRows dst;
};

namespace cuda {
/// Both passes in one launch. It does nothing, and returns false, for a long window.
bool find_responses(const SumProducts& products, const HarrisResponse& response, Stream stream);
}  // namespace cuda

}  // namespace opp
