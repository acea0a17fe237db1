#include <cmath>
#include <numbers>

#include "regions/shapes.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(Features);

constexpr double kPi = std::numbers::pi;

Number bordered(const Pixels& src, Index x, Index y, int c, Border border) {
  const Index column = source_index(x, src.size.width, border);
  const Index row = source_index(y, src.size.height, border);
  return column < 0 || row < 0 ? 0 : src.at(column, row, c);
}

struct Gradient {
  double length(Norm norm) const {
    return norm == Norm::l2   ? std::sqrt(x * x + y * y)
           : norm == Norm::l1 ? std::abs(x) + std::abs(y)
                              : std::max(std::abs(x), std::abs(y));
  }

  double x = 0;
  double y = 0;
};

struct Taps {
  Taps(std::vector<double> smoothing, std::vector<double> derivative)
      : smoothing(std::move(smoothing)), derivative(std::move(derivative)) {}
  Taps(Smoothing kind, int size)
      : Taps(size == 5                   ? Taps({1, 4, 6, 4, 1}, {-1, -2, 0, 2, 1})
             : kind == Smoothing::scharr ? Taps({3, 10, 3}, {-1, 0, 1})
                                         : Taps({1, kind == Smoothing::sobel ? 2.0 : 1.0, 1}, {-1, 0, 1})) {}

  /// That of the first channel with the longest.
  Gradient at(const Pixels& src, Index x, Index y, const WindowOptions& options, Norm norm = Norm::l2) const {
    const Index size = std::ssize(smoothing);
    Gradient best;
    for (int c = 0; c < src.channels; ++c) {
      Gradient own;
      for (Index k = 0; k < size * size; ++k) {
        const auto value = static_cast<double>(bordered(src, options.origin.x + x + k % size - size / 2,
                                                        options.origin.y + y + k / size - size / 2, c, options.border));
        own.x += value * derivative[k % size] * smoothing[k / size];
        own.y += value * smoothing[k % size] * derivative[k / size];
      }
      if (own.length(norm) > best.length(norm)) best = own;
    }
    return best;
  }

  std::vector<double> smoothing;
  std::vector<double> derivative;
};

Pixels reference_edges(const Pixels& src, const Canny& rule, Size size, const WindowOptions& options) {
  const Taps taps(rule.smoothing, rule.size);
  const Pixels slopes = [&] {
    Pixels made(size, 2);
    for (Index i = 0; i < size.width * size.height; ++i) {
      const Gradient gradient = taps.at(src, i % size.width, i / size.width, options, rule.norm);
      made.values[2 * i] = gradient.length(rule.norm);
      made.values[2 * i + 1] = (std::lround(std::atan2(gradient.y, gradient.x) * 4 / kPi) + 4) % 4;
    }
    return made;
  }();
  const auto is_ridge = [&](Index x, Index y) {
    const auto eighth = static_cast<int>(slopes.at(x, y, 1));
    const Offset step = std::array<Offset, 4>{{{1, 0}, {1, 1}, {0, 1}, {-1, 1}}}.at(eighth);
    const Number own = slopes.at(x, y, 0);
    const Number after = bordered(slopes, x + step.x, y + step.y, 0, Border::constant);
    return own > rule.low && own > bordered(slopes, x - step.x, y - step.y, 0, Border::constant) &&
           (own > after || (own == after && eighth % 2 == 0));
  };
  Pixels edges(size, 1);
  for (Index i = 0; i < size.width * size.height; ++i) {
    const Offset place{i % size.width, i / size.width};
    if (slopes.values[2 * i] > rule.high && is_ridge(place.x, place.y))
      spread(edges, place, 255, Connectivity::eight, is_ridge);
  }
  return edges;
}

TEST_P(Features, CannyFollowsItsDefinition) {
  for_each_shape(random, [&](const Pixels& mask) {
    const int roughness = random.pick<int>({0, 10, 40, 195});
    const Pixels from = Pixels::from(mask.size, random.chance(2) ? 1 : random.count(2, 4), [&](Index x, Index y, int) {
      return 60 * mask.at(x / 2, y / 2, 0) + random.count(0, roughness);
    });
    Canny rule{.norm = random.pick<Norm>({Norm::l1, Norm::l2, Norm::infinity}),
               .smoothing = random.pick<Smoothing>({Smoothing::sobel, Smoothing::scharr, Smoothing::prewitt})};
    if (rule.smoothing == Smoothing::sobel && random.chance(2)) rule.size = 5;
    rule.low = random.count(0, rule.size == 5 ? 1000 : 150);
    rule.high = rule.low * random.real(1, 5);
    WindowOptions options{.border = static_cast<Border>(random.count(0, 4))};
    const bool is_whole = random.chance(2);
    if (!is_whole) options.origin = {random.between(-3, 9), random.between(-3, 9)};
    const TestImage dst = noise(is_whole ? from.size : random.size(140, 60), Type::u8, 1);
    canny(image(from, Type::u8), rule, dst, options);
    ASSERT_TRUE(matches(dst.read(), reference_edges(from, rule, dst.size(), options)));
  });
}

TEST_P(Features, HysteresisReachesTheMiddleOfASpiral) {
  constexpr Size kSize{500, 420};
  constexpr Canny kRule{10, 300};
  Pixels from = Pixels::from(kSize, 1, [&](Index x, Index y, int) {
    return on_spiral({kSize.width / 4, kSize.height / 4}, x / 4, y / 4) ? 20 : 0;
  });
  const TestImage dst = noise(kSize, Type::u8, 1);
  canny(image(from, Type::u8), kRule, dst);
  EXPECT_EQ(std::ranges::max(dst.read().values), 0);
  // The path is bright at its start, and fades too slowly for an edge.
  for (Index x = 0; x < 120; ++x) {
    for (Index y = 0; y < 4; ++y) from.at(x, y, 0) = 140 - x;
  }
  canny(image(from, Type::u8), kRule, dst);
  const Pixels edges = dst.read();
  ASSERT_TRUE(matches(edges, reference_edges(from, kRule, kSize, {})));
  Number in_the_middle = 0;
  for (Index y = 204; y < 216; ++y) in_the_middle += edges.at(250, y, 0);
  EXPECT_GT(in_the_middle, 0);
}

TEST_P(Features, HarrisFollowsItsFormula) {
  for (int round = 0; round < 25; ++round) {
    const Type type = random.pick<Type>({Type::u8, Type::s16, Type::f32});
    const Pixels from = random.noise(random.size(70, 20), Type::u8, random.count(1, 3));
    const Harris rule{random.count(1, 6), random.real(0, 0.2), 1e-12, Smoothing::sobel, random.pick<int>({3, 5})};
    const WindowOptions options{.border = static_cast<Border>(random.count(0, 4))};
    const Taps taps(rule.smoothing, rule.size);
    const Pixels gradients = Pixels::from(from.size, 2, [&](Index x, Index y, int axis) {
      const Gradient gradient = taps.at(from, x, y, options);
      return axis == 0 ? gradient.x : gradient.y;
    });
    Number largest_trace = 0;
    const Pixels expected = Pixels::from(from.size, 1, [&](Index x, Index y, int) {
      Number sums[3] = {};
      for (int k = 0; k < rule.window * rule.window; ++k) {
        const auto along = [&](int axis) {
          return bordered(gradients, x + k % rule.window - rule.window / 2, y + k / rule.window - rule.window / 2, axis,
                          options.border);
        };
        for (int i = 0; i < 3; ++i) sums[i] += along(i / 2) * along((i + 1) / 2);
      }
      const Number trace = sums[0] + sums[2];
      largest_trace = std::max(largest_trace, trace);
      return rule.scale * (sums[0] * sums[2] - sums[1] * sums[1] - rule.k * trace * trace);
    });
    const TestImage dst = noise(from.size, Type::f32, 1);
    harris_response(image(from, type), rule, dst, options);
    ASSERT_TRUE(matches(dst.read(), expected, 1e-6 * rule.scale * largest_trace * largest_trace));
  }
}

TEST_P(Features, HoughFindsTheLinesThatWereDrawn) {
  for (int round = 0; round < 12; ++round) {
    const Size size{random.between(150, 300), random.between(150, 200)};
    const HoughOptions options{70, random.pick<double>({0.5, 1, 2}), kPi / random.pick<int>({12, 45})};
    const double angle = options.angle_step * random.count(0, 11);
    const double distance = 2 * std::round(40 * (std::cos(angle) + std::sin(angle)));
    Index drawn = 0;
    const Pixels from = Pixels::from(size, 1, [&](Index x, Index y, int) {
      const double off = std::abs(x * std::cos(angle) + y * std::sin(angle) - distance) / options.distance_step;
      drawn += off < 0.49 ? 1 : 0;
      return off < 0.49 ? random.count(1, 255) : off > 0.51 && random.chance(100) ? 255 : 0;
    });
    const TestImage src = image(from, Type::u8);
    const std::vector<Line> lines = hough_lines(src, 50, {drawn - 1, options.distance_step, options.angle_step});
    ASSERT_EQ(lines.size(), 1);
    EXPECT_EQ(std::tuple(lines[0].distance, lines[0].angle, lines[0].votes), std::tuple(distance, angle, drawn));
    EXPECT_TRUE(hough_lines(src, 50, {drawn, options.distance_step, options.angle_step}).empty());
    const std::vector<Line> many = hough_lines(src, 20, {0, options.distance_step, options.angle_step});
    EXPECT_EQ(many.size(), 20);
    EXPECT_TRUE(std::ranges::is_sorted(many, std::greater(), &Line::votes));
  }
}

TEST_P(Features, HoughTakesOneLongRow) {
  const TestImage src = image(shape(1, {40000, 1}, random), Type::u8);
  const TestImage table = noise({3, 2}, Type::f64, 1);
  hough_lines_into(src, table, {}, {.threshold = 1000, .angle_step = kPi / 4});
  EXPECT_TRUE(matches(table.read(), Pixels({3, 2}, 1, {0, kPi / 2, 40000, 0, 0, 0})));
}

std::vector<Number> reference_block(const Pixels& src, Offset corner, const Hog& rule, const WindowOptions& options) {
  const Taps taps({0, 1, 0}, {-1, 0, 1});
  const int side = rule.cell * rule.block;
  std::vector<Number> block(static_cast<Index>(rule.block) * rule.block * rule.bins);
  for (int k = 0; k < side * side; ++k) {
    const Gradient gradient = taps.at(src, corner.x + k % side, corner.y + k / side, options);
    const double place = (std::atan2(gradient.y, gradient.x) / kPi + 1) * rule.bins;
    const auto lower = static_cast<int>(place);
    const int first = (k / side / rule.cell * rule.block + k % side / rule.cell) * rule.bins;
    block[first + lower % rule.bins] += gradient.length(Norm::l2) * (lower + 1 - place);
    block[first + (lower + 1) % rule.bins] += gradient.length(Norm::l2) * (place - lower);
  }
  Number length = 0;
  for (const Number value : block) length = std::hypot(length, value);
  for (Number& value : block) value = length == 0 ? 0 : value / length;
  return block;
}

TEST_P(Features, HogFollowsItsDefinition) {
  for (int round = 0; round < 20; ++round) {
    const Pixels from = random.noise(random.size(60, 40), Type::u8, random.count(1, 4));
    const Hog rule{random.count(1, 8), random.count(1, 3), random.count(1, 12)};
    const Size blocks = random.size(4, 3);
    const Size window{(blocks.width + rule.block) * rule.cell - 1, (blocks.height + rule.block - 1) * rule.cell};
    const WindowOptions options{.border = static_cast<Border>(random.count(0, 4))};
    std::vector<Offset> corners(random.count(1, 3));
    std::vector<Number> expected;
    for (Offset& corner : corners) {
      corner = {random.between(-5, 30), random.between(-5, 20)};
      for (Index i = 0; i < blocks.width * blocks.height; ++i) {
        const Offset place{corner.x + i % blocks.width * rule.cell, corner.y + i / blocks.width * rule.cell};
        std::ranges::copy(reference_block(from, place, rule, options), std::back_inserter(expected));
      }
    }
    const TestImage dst = noise({hog_length(window, rule), std::ssize(corners)}, Type::f32, 1);
    hog(image(from, random.pick<Type>({Type::u8, Type::u16, Type::f32})), corners, window, rule, dst, options);
    ASSERT_EQ(std::ssize(expected), dst.width() * dst.height());
    ASSERT_TRUE(matches(dst.read(), Pixels(dst.size(), 1, expected), 2e-5));
  }
}

TEST_P(Features, BadArgumentsAreNamed) {
  const TestImage src = noise({20, 20}, Type::u8, 1);
  const Pixels before = random.noise({20, 20}, Type::u8, 1);
  const TestImage dst = image(before, Type::u8);
  EXPECT_TRUE(refuses(ErrorCode::option, "canny.low", [&] { canny(src, {5, 4}, dst); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "canny.size", [&] { canny(src, {.size = 7}, dst); }));
  EXPECT_TRUE(refuses(ErrorCode::type, "dst", [&] { harris_response(src, {}, dst); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "radians", [&] { hough_lines(src, 1, {.max_angle = 180}); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "2^28", [&] { hough_lines(src, 1, {.distance_step = 1e-9}); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "window.width", [&] { hog_length({15, 16}, {}); }));
  EXPECT_TRUE(matches(dst.read(), before));
}

}  // namespace
}  // namespace opp::test
