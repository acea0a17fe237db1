#pragma once

#include "ops/regions/labels.hpp"

namespace opp {

/// The values that may join the seed's region. 64-bit integers are compared as doubles.
struct FloodRange {
  /// A range of a seed that is NaN or infinite has that value.
  template <class T>
  struct Of {
    OPP_HD explicit Of(const FloodRange& range) : channels(range.channels) {
      // Unrolled, these loops leave the bounds in a GPU's registers.
      OPP_UNROLL
      for (int c = 0; c < 4; ++c) {
        if (c >= channels) break;
        const double base = range.relative ? saturate<double>(range.pixel<T>(range.seed.x, range.seed.y)[c]) : 0;
        low[c] = std::isfinite(base) ? base + range.low[c] : base;
        high[c] = std::isfinite(base) ? base + range.high[c] : base;
      }
    }

    OPP_HD bool admits(const T* pixel) const {
      OPP_UNROLL
      for (int c = 0; c < 4; ++c) {
        if (c >= channels) break;
        const auto value = saturate<double>(pixel[c]);
        if (!(value >= low[c] && value <= high[c]) && !(std::isnan(value) && std::isnan(low[c]))) return false;
      }
      return true;
    }

    int channels;
    Array<double, 4> low = {};
    Array<double, 4> high = {};
  };

  template <class T>
  OPP_HD const T* pixel(s64 x, s64 y) const {
    return reinterpret_cast<const T*>(src.row(y)) + x * channels;
  }

  OPP_HD bool is_seed(s64 x, s64 y) const { return x == seed.x && y == seed.y; }

  SourceRows src;
  Type type;
  int channels;
  Offset seed;
  bool relative;
  Array<double, 4> low;
  Array<double, 4> high;
};

struct MarkInRange {
  OPP_HD void operator()(s64 x, s64 y) const {
    visit_anywhere(RealTypes{}, range.type, [&]<class T>(T) {
      mask.at<u8>(x, y) = range.is_seed(x, y) || FloodRange::Of<T>(range).admits(range.pixel<T>(x, y)) ? 255 : 0;
    });
  }

  FloodRange range;
  Plane mask;
};

struct KeepSeedsRegion {
  OPP_HD void operator()(s64 x, s64 y) const {
    if (roots.at(x, y) != roots.at(seed.x, seed.y)) mask.at<u8>(x, y) = 0;
  }

  Plane roots;
  Offset seed;
  Plane mask;
};

}  // namespace opp
