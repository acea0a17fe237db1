#pragma once

// Resizing from the filters' definitions, with the C library's sine and no rounding.

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "support/harness.hpp"

namespace opp::test {

inline Number lanczos(Number x, int lobes) {
  const Number angle = std::numbers::pi_v<Number> * x;
  return x == 0 ? 1 : x < lobes ? lobes * std::sin(angle) * std::sin(angle / lobes) / (angle * angle) : 0;
}

inline Number kernel(Number distance, const ResizeOptions& options) {
  const Number x = std::fabs(distance);
  const Number b = options.cubic.b;
  const Number c = options.cubic.c;
  switch (options.filter) {
    case Filter::cubic:
      if (x < 1) return ((12 - 9 * b - 6 * c) * x * x * x + (-18 + 12 * b + 6 * c) * x * x + 6 - 2 * b) / 6;
      return x < 2 ? ((-b - 6 * c) * x * x * x + (6 * b + 30 * c) * x * x + (-12 * b - 48 * c) * x + 8 * b + 24 * c) / 6
                   : 0;
    case Filter::lagrange:
      return x < 1 ? x * x * x / 2 - x * x - x / 2 + 1 : x < 2 ? -x * x * x / 6 + x * x - 11 * x / 6 + 1 : 0;
    case Filter::lanczos3:
      return lanczos(x, 3);
    case Filter::lanczos4:
      return lanczos(x, 4);
    default:
      return std::max<Number>(1 - x, 0);
  }
}

/// The source pixels of destination pixel i, with their weights. `options.antialias` is given.
inline std::map<Index, Number> weights_of(Index i, Index src, Index dst, const ResizeOptions& options,
                                          const AxisSampling* sampling) {
  // Positions are quotients of whole numbers, so that one on a pixel's edge is exactly there.
  const auto ratio = [](Index a, Index b) { return static_cast<Number>(a) / static_cast<Number>(b); };
  Number step = ratio(src, dst);
  Number position = options.centers == Centers::origin ? ratio(i * src, dst) : ratio((2 * i + 1) * src - dst, 2 * dst);
  if (options.centers == Centers::corners) {
    position = dst > 1 ? ratio(i * (src - 1), dst - 1) : 0;
    if (dst > 1) step = ratio(src - 1, dst - 1);
  }
  if (sampling != nullptr) {
    step = sampling->step;
    position = sampling->first + static_cast<Number>(i) * step;
  }
  if (options.filter == Filter::nearest || step == 0)
    return {{std::clamp<Index>(static_cast<Index>(std::floor(position + 0.5)), 0, src - 1), 1}};

  const Number widening = options.antialias == true ? std::max<Number>(step, 1) : 1;
  const Number reach = std::max(4 * widening, step) + 1;
  std::map<Index, Number> weights;
  Number sum = 0;
  for (auto j = static_cast<Index>(position - reach); j <= position + reach; ++j) {
    const bool outside = j < 0 || j >= src;
    if (outside && options.antialias == true) continue;
    const Number covered =
        std::min<Number>(j + 0.5L, position + step / 2) - std::max<Number>(j - 0.5L, position - step / 2);
    const Number weight =
        options.filter == Filter::area ? std::max<Number>(covered, 0) : kernel((j - position) / widening, options);
    sum += weight;
    if (weight != 0 && !(outside && options.zero_outside)) weights[std::clamp<Index>(j, 0, src - 1)] += weight;
  }
  for (auto& [j, weight] : weights) weight /= sum;
  return weights;
}

inline Pixels resize_axis(const Pixels& src, Index length, bool vertical, const ResizeOptions& options) {
  const AxisSampling* sampling = !options.sampling ? nullptr : vertical ? &options.sampling->y : &options.sampling->x;
  Pixels dst(vertical ? Size{src.size.width, length} : Size{length, src.size.height}, src.channels);
  for (Index i = 0; i < length; ++i) {
    for (const auto& [j, weight] :
         weights_of(i, vertical ? src.size.height : src.size.width, length, options, sampling)) {
      for (Index across = 0; across < (vertical ? src.size.width : src.size.height); ++across) {
        for (int c = 0; c < src.channels; ++c) {
          (vertical ? dst.at(across, i, c) : dst.at(i, across, c)) +=
              weight * (vertical ? src.at(across, j, c) : src.at(j, across, c));
        }
      }
    }
  }
  return dst;
}

inline Pixels reference_resize(const Pixels& src, Size size, Type type, const ResizeOptions& options) {
  Pixels result = resize_axis(resize_axis(src, size.width, false, options), size.height, true, options);
  for (Number& value : result.values) value = std::clamp(value, lowest(type), highest(type));
  return result;
}

}  // namespace opp::test
