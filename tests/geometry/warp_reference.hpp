#pragma once

// Warping from the filters' definitions, with no rounding.

#include "geometry/resize_reference.hpp"

namespace opp::test {

inline const std::vector<Type> kWarpTypes = {Type::u8,  Type::u8,   Type::u8,  Type::u8,  Type::s8,
                                             Type::u16, Type::u16,  Type::s16, Type::u32, Type::s32,
                                             Type::f16, Type::bf16, Type::f32, Type::f32, Type::f64};

inline Number reference_sample(const Pixels& src, Type type, Point at, int c, const WarpOptions& options) {
  const Number fill = round_to(type, options.fill[c].real());
  if (!std::isfinite(at.x) || !std::isfinite(at.y)) return fill;
  const auto value = [&](Index x, Index y) {
    const Index column = source_index(x, src.size.width, options.border);
    const Index row = source_index(y, src.size.height, options.border);
    return column < 0 || row < 0 ? fill : src.at(column, row, c);
  };
  const auto whole = [](double position) { return static_cast<Index>(std::floor(position)); };
  if (options.filter == Filter::nearest) return value(whole(at.x + 0.5), whole(at.y + 0.5));

  const int reach = options.filter == Filter::linear ? 1 : options.filter < Filter::lanczos3 ? 2 : 4;
  const auto weights_at = [&](double position) {
    std::vector<std::pair<Index, Number>> weights;
    for (Index i = whole(position) + 1 - reach; i <= whole(position) + reach; ++i)
      weights.emplace_back(
          i, kernel(static_cast<Number>(i) - position, {.filter = options.filter, .cubic = options.cubic}));
    return weights;
  };
  const auto across = weights_at(at.x);
  Number sum = 0;
  Number total = 0;
  for (const auto& [y, down] : weights_at(at.y)) {
    for (const auto& [x, weight] : across) {
      sum += down * weight * value(x, y);
      total += down * weight;
    }
  }
  return is_integer(type) ? std::clamp(sum / total, lowest(type), highest(type)) : sum / total;
}

/// What `before` becomes if each pixel is taken from position(x, y).
inline Pixels reference_warp(const Pixels& src, const Pixels& before, Type type, const WarpOptions& options,
                             const std::function<Point(Index, Index)>& position) {
  const Pixels result = Pixels::from(before.size, src.channels, [&](Index x, Index y, int c) {
    const Point at = position(x, y);
    const bool inside = at.x >= 0 && at.y >= 0 && at.x <= static_cast<double>(src.size.width - 1) &&
                        at.y <= static_cast<double>(src.size.height - 1);
    return options.keep_outside && !inside ? before.at(x, y, c) : reference_sample(src, type, at, c, options);
  });
  return options.keep_alpha ? with_alpha_of(before, result) : result;
}

inline WarpOptions random_warp_options(Random& random, int channels) {
  const std::vector<double> colour = {9, 20, 31, 42};
  return {.filter = random.chance(3) ? Filter::linear : static_cast<Filter>(random.count(0, random.chance(2) ? 3 : 5)),
          .cubic = random.pick<Cubic>({{0, 0.5}, {0, 0.75}, {1, 0}, {0.5, 0.25}}),
          .border = static_cast<Border>(random.count(0, 4)),
          .fill = Scalar(std::span(colour).first(channels)),
          .keep_outside = random.chance(4),
          .keep_alpha = channels == 4 && random.chance(4)};
}

/// From dst to src: any turn, some scaling, and at times perspective.
inline Transform random_transform(Random& random, Size src, Size dst) {
  const double scale = random.chance(5) ? random.real(0.2, 3) : random.real(0.8, 1.1);
  Transform tilt;
  if (random.chance(3))
    tilt.m[2][random.count(0, 1)] =
        random.real(-1, 1) / static_cast<double>(std::max(dst.width, dst.height)) * (random.chance(5) ? 3 : 0.2);
  return Transform::rotation(0, {1, 1}, src) * Transform::scaling(scale, scale) *
         Transform::rotation(random.real(-180, 180), dst, {1, 1}) * tilt;
}

}  // namespace opp::test
