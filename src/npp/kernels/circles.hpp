#pragma once

// NPP's circular profile, which samples each circle where the rows cross it.

#include "ops/regions/plane.hpp"

namespace opp {

/// It has the layout of NppiProfileData.
struct CircleRecord {
  s32 count;
  float mean;
  float deviation;
};

struct MeasureCircle {
  /// Calls work(value) for the two pixels of each row that lie on the circle or just outside it. A radius of 0 has the
  /// pixels that are less than 1 from the centre.
  template <class Work>
  OPP_HD void for_each_sample(float radius, const Work& work) const {
    const float top = radius == 0 ? std::floor(center_y) : std::ceil(center_y - radius);
    const float bottom = radius == 0 ? std::ceil(center_y) : std::floor(center_y + radius);
    const s64 last_row = smaller<s64>(saturate<s32>(bottom), s64{src.height} - 1);
    for (s64 y = larger(saturate<s32>(top), 0); y <= last_row; ++y) {
      const float rise = static_cast<float>(y) - center_y;
      const float reach = std::sqrt(larger(radius * radius - rise * rise, 0.0F));
      const s64 left = saturate<s32>(std::floor(center_x - reach));
      const s64 right = saturate<s32>(std::ceil(center_x + reach));
      const auto sample = [&](s64 x) {
        const float run = static_cast<float>(x) - center_x;
        if (src.has(x, y) && (radius != 0 || run * run + rise * rise < 1)) work(double{src.at<float>(x, y)});
      };
      sample(left);
      if (right != left) sample(right);
    }
  }

  OPP_HD void operator()(s64 radius, s64 /*y*/) const {
    s32 count = 0;
    double sum = 0;
    for_each_sample(static_cast<float>(radius), [&](double value) {
      ++count;
      sum += value;
    });
    const double mean = sum / larger(count, 1);
    double squares = 0;
    for_each_sample(static_cast<float>(radius), [&](double value) { squares += (value - mean) * (value - mean); });
    records[radius] = {count, static_cast<float>(mean), static_cast<float>(std::sqrt(squares / larger(count, 1)))};
  }

  Plane src;
  float center_x;
  float center_y;
  CircleRecord* records;
};

namespace detail {
/// Measures the circles whose radii are the whole numbers under `count`.
OPP_API void measure_circles(const MeasureCircle& circles, s64 count, Device device, Stream stream);
}  // namespace detail

}  // namespace opp
