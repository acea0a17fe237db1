#include <algorithm>
#include <cmath>

#include "support/harness.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(Lookup);

TEST_P(Lookup, TakesTablesOfEveryShape) {
  for (int round = 0; round < 200; ++round) {
    const int channels = random.count(1, 4);
    const TestImage src =
        noise(random.size(1700, 3), random.chance(3) ? Type::u16 : Type::u8, random.chance(4) ? 1 : channels);
    const TestImage other = noise(src.size(), random.chance(2) ? Type::u8 : random.pick(kRealTypes), channels);
    const TestImage& dst = src.channels() == channels && random.chance(5) ? src : other;
    const LookupOptions options{random.chance(3), channels == 4 && random.chance(2)};
    const int count = random.chance(2) ? 1 : channels - (options.keep_alpha ? 1 : 0);
    const Index length = options.wrap ? 1 << random.count(0, 9) : random.between(1, 400);
    std::vector<TestImage> tables;
    std::vector<Pixels> entries;
    for (int i = 0; i < count; ++i) {
      tables.push_back(noise(random.chance(2) ? Size{length, 1} : Size{1, length}, dst.type(),
                             count == 1 && random.chance(2) ? channels : 1));
      entries.push_back(tables.back().read());
    }
    const Pixels from = src.read();
    const Pixels before = dst.read();
    lookup(src, std::vector<ConstImageView>(tables.begin(), tables.end()), dst, options);
    const Pixels expected = Pixels::from(src.size(), channels, [&](Index x, Index y, int c) {
      const auto index = static_cast<Index>(from.at(x, y, c % from.channels));
      const Pixels& table = entries[c % count];
      return table
          .values[(options.wrap ? index % length : std::min(index, length - 1)) * table.channels + c % table.channels];
    });
    ASSERT_TRUE(matches(dst.read(), options.keep_alpha ? with_alpha_of(before, expected) : expected)) << round;
  }
}

/// The natural spline through four points, between the middle two, with its second derivatives found by iteration.
Number spline(const Number* levels, const Number* values, Number x) {
  Number bends[4] = {};
  for (int turn = 0; turn < 60; ++turn) {
    const int i = 1 + turn % 2;
    const Number before = levels[i] - levels[i - 1];
    const Number after = levels[i + 1] - levels[i];
    bends[i] = (6 * ((values[i + 1] - values[i]) / after - (values[i] - values[i - 1]) / before) -
                before * bends[i - 1] - after * bends[i + 1]) /
               (2 * (before + after));
  }
  const Number width = levels[2] - levels[1];
  const Number b = (x - levels[1]) / width;
  const Number a = 1 - b;
  return a * values[1] + b * values[2] + ((a * a * a - a) * bends[1] + (b * b * b - b) * bends[2]) * width * width / 6;
}

Number through(std::vector<Number> levels, std::vector<Number> values, Number x, const CurveOptions& options) {
  if (x < levels.front() || x >= levels.back())
    return options.as_npp ? x : x < levels.front() ? values.front() : values.back();
  const auto k = std::ranges::upper_bound(levels, x) - levels.begin() - 1;
  if (options.shape == CurveShape::step) return values[k];
  if (options.shape == CurveShape::linear)
    return std::lerp(values[k], values[k + 1], (x - levels[k]) / (levels[k + 1] - levels[k]));
  for (std::vector<Number>* numbers : {&levels, &values}) {
    numbers->push_back(2 * numbers->back() - numbers->end()[-2]);
    numbers->insert(numbers->begin(), 2 * numbers->front() - (*numbers)[1]);
  }
  return spline(&levels[k], &values[k], x);
}

TEST_P(Lookup, CurvesPassThroughTheirPoints) {
  for (int round = 0; round < 72; ++round) {
    const Type type = std::array{Type::u8, Type::u16, Type::s16, Type::f32}[round % 4];
    // Large images of 16 bits go through a table.
    const TestImage src = round == 1 || round == 6 ? noise({1000, 530}, type, round == 1 ? 1 : 2)
                                                   : noise(random.size(500, 3), type, random.count(1, 4));
    const TestImage dst = noise(src.size(), type, src.channels());
    const CurveOptions options{static_cast<CurveShape>(std::max(round - 6, 0) % 3), random.chance(2)};
    const Type point_type = random.pick<Type>({Type::s32, Type::f32});
    const Index low = is_integer(type) ? static_cast<Index>(lowest(type)) : -100;
    const Index span = is_integer(type) ? static_cast<Index>(highest(type)) - low : 200;
    const int count = random.chance(2) ? 1 : src.channels();
    std::vector<TestImage> storage;
    std::vector<Curve> curves;
    std::vector<Pixels> points;
    const auto add = [&](Index length, const std::function<Number(Index, Index, int)>& number) {
      return ConstSignalView(
          storage.emplace_back(image(points.emplace_back(Pixels::from({length, 1}, 1, number)), point_type)).data(),
          length, point_type, device);
    };
    for (int c = 0; c < count; ++c) {
      const Index length = random.between(2, 20);
      const Index room = span / length;
      curves.push_back({add(length, [&](Index i, Index, int) { return low + i * room + random.between(0, room / 2); }),
                        add(length, [&](Index, Index, int) { return low + random.between(0, span); })});
    }
    apply_curves(src, curves, dst, options);
    const Pixels from = src.read();
    const Pixels expected = Pixels::from(src.size(), src.channels(), [&](Index x, Index y, int c) {
      const std::size_t first = std::size_t{2} * (c % count);
      return std::clamp(through(points[first].values, points[first + 1].values, from.at(x, y, c), options),
                        lowest(type), highest(type));
    });
    ASSERT_TRUE(matches(dst.read(), expected,
                        !is_integer(type) ? 1e-4
                        : options.as_npp  ? 1.000001
                                          : 0.500001))
        << round;
  }
}

TEST_P(Lookup, InvertsAndNamesABadTable) {
  const TestImage pixels = image({{4, 1}, 1, {0, 1, 254, 255}}, Type::u8);
  lookup(pixels, image(Pixels::from({256, 1}, 1, [](Index v, Index, int) { return 255 - v; }), Type::u8), pixels);
  EXPECT_TRUE(matches(pixels.read(), {{4, 1}, 1, {255, 254, 1, 0}}));
  EXPECT_TRUE(refuses(ErrorCode::size, "table is 2 x 2", [&] { lookup(pixels, noise({2, 2}, Type::u8, 1), pixels); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "power of two",
                      [&] { lookup(pixels, noise({3, 1}, Type::u8, 1), pixels, {.wrap = true}); }));
  EXPECT_TRUE(refuses(ErrorCode::channels, "0 curves", [&] { apply_curves(pixels, {}, pixels); }));
}

}  // namespace
}  // namespace opp::test
