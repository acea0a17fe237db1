#pragma once

#include "core/precise.hpp"
#include "ops/regions/labels.hpp"

namespace opp {

/// The values that may join the seed's region.
struct FloodRange {
  /// A range of a seed that is NaN or infinite has that value.
  template <class T>
  struct Of {
    /// A double does not hold every 64-bit integer.
    static constexpr bool kIsWide = std::is_integral_v<T> && sizeof(T) == 8;
    using Bound = std::conditional_t<kIsWide, Precise, double>;

    OPP_HD explicit Of(const FloodRange& range) : channels(range.channels) {
      // Unrolled, these loops leave the bounds in a GPU's registers.
      OPP_UNROLL
      for (int c = 0; c < 4; ++c) {
        if (c >= channels) break;
        const T base = range.relative ? range.pixel<T>(range.seed.x, range.seed.y)[c] : T{};
        low[c] = bound(base, range.low[c]);
        high[c] = bound(base, range.high[c]);
      }
    }

    static OPP_HD Bound bound(T base, Precise offset) {
      if constexpr (kIsWide) {
        return (Precise::of(base) + offset).normalized();
      } else {
        const auto value = saturate<double>(base);
        return std::isfinite(value) ? value + offset.high : value;
      }
    }

    OPP_HD bool admits(const T* pixel) const {
      OPP_UNROLL
      for (int c = 0; c < 4; ++c) {
        if (c >= channels) break;
        if constexpr (kIsWide) {
          const Precise value = Precise::of(pixel[c]).normalized();
          if (value < low[c] || high[c] < value) return false;
        } else {
          const auto value = saturate<double>(pixel[c]);
          if (!(value >= low[c] && value <= high[c]) && !(std::isnan(value) && std::isnan(low[c]))) return false;
        }
      }
      return true;
    }

    int channels;
    Array<Bound, 4> low = {};
    Array<Bound, 4> high = {};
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
  Array<Precise, 4> low;
  Array<Precise, 4> high;
};

/// 64-bit integers have a kernel of their own, because their bounds would cost the other types registers.
using WideFloodTypes = TypeSet<u64, s64>;
using NarrowFloodTypes = TypeSet<u8, s8, u16, s16, u32, s32, Half, BFloat16, float, double>;

template <class Types>
struct MarkInRange {
  OPP_HD void operator()(s64 x, s64 y) const {
    visit_anywhere(Types{}, range.type, [&]<class T>(T) {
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
