#include <cmath>

#include "support/harness.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(Thresholds);

/// Levels that a double and the type both hold, or for short integers any near their range.
std::vector<double> levels_for(Random& random, Type type, int channels) {
  std::vector<double> levels;
  for (const Number value : random.noise({1, 1}, type, random.chance(2) ? 1 : channels).values)
    levels.push_back(static_cast<double>(value) *
                     (is_integer(type) && size_of(type) <= 2 && random.chance(3) ? 1.25 : 1));
  return levels;
}

Number of_channel(const std::vector<double>& levels, int c) { return levels[levels.size() == 1 ? 0 : c]; }

TEST_P(Thresholds, ReplaceWhatIsBeyondTheLevels) {
  for (int round = 0; round < 300; ++round) {
    const Type type = random.pick(kRealTypes);
    const int channels = random.count(1, 4);
    const TestImage src = image(random.hard_values(random.size(300, 3), type, channels), type);
    const TestImage other = noise(src.size(), type, channels);
    const TestImage& dst = random.chance(3) ? src : other;
    const std::vector<double> low = levels_for(random, type, channels);
    const std::vector<double> high = levels_for(random, type, channels);
    const bool has_values = random.chance(2);
    const bool of_difference = round % 5 == 0;
    ThresholdOptions options{.keep_alpha = channels == 4 && random.chance(2)};
    if (round % 3 != 0) options.below = {Scalar(low), has_values ? std::optional<Scalar>(3) : std::nullopt};
    if (round % 3 != 1) options.above = {Scalar(high), has_values ? std::optional<Scalar>(100) : std::nullopt};
    const Pixels pixels = src.read();
    const Pixels subtracted = other.read();
    Pixels expected = Pixels::from(src.size(), channels, [&](Index x, Index y, int c) -> Number {
      const Number value =
          of_difference ? round_to(type, std::fabs(pixels.at(x, y, c) - subtracted.at(x, y, c))) : pixels.at(x, y, c);
      if (options.below && value < of_channel(low, c))
        return has_values ? 3 : round_to(type, is_integer(type) ? std::ceil(of_channel(low, c)) : of_channel(low, c));
      if (options.above && value > of_channel(high, c))
        return has_values ? 100
                          : round_to(type, is_integer(type) ? std::floor(of_channel(high, c)) : of_channel(high, c));
      return value;
    });
    if (options.keep_alpha) expected = with_alpha_of(dst.read(), expected);
    of_difference ? threshold_difference(src, other, dst, options) : threshold(src, dst, options);
    ASSERT_TRUE(matches(dst.read(), expected)) << name_of(type) << ", round " << round;
  }
}

TEST_P(Thresholds, AComplexValueKeepsItsPhase) {
  const TestImage values = image({{3, 1}, 2, {30, -40, 3, 4, 6, 8}}, Type::f32c);
  threshold(values, values, {.below = Limit{6, std::complex<double>(1, 2)}, .above = Limit{25}});
  EXPECT_TRUE(matches(values.read(), {{3, 1}, 2, {15, -20, 1, 2, 6, 8}}, 1e-5));
}

TEST_P(Thresholds, CompareEachChannelOrAll) {
  for (int round = 0; round < 420; ++round) {
    const Type type = random.pick(kRealTypes);
    const int channels = random.count(1, 4);
    const int relation = round % 7;
    const TestImage src = image(random.hard_values(random.size(300, 3), type, channels), type);
    const Pixels left = src.read();
    const bool is_constant = relation == 6 || random.chance(2);
    const std::vector<double> low = levels_for(random, type, channels);
    const std::vector<double> high = levels_for(random, type, channels);
    Pixels right = random.noise(src.size(), type, channels);
    for (std::size_t i = 0; i < right.values.size(); ++i)
      right.values[i] = random.chance(4) ? right.values[i] : left.values[i];
    const TestImage other = image(right, type);
    const TestImage dst = noise(src.size(), Type::u8, random.chance(2) ? 1 : channels);
    const CompareOptions options{.ignore_alpha = channels == 4 && dst.channels() == 1 && random.chance(2)};
    const auto holds = [&](Index x, Index y, int c) {
      const Number a = left.at(x, y, c);
      const Number b = is_constant ? of_channel(low, c) : right.at(x, y, c);
      return std::array{a < b, a <= b, a == b, a == b, a >= b, b < a, a >= b && a <= of_channel(high, c)}[relation];
    };
    const Pixels expected = Pixels::from(src.size(), dst.channels(), [&](Index x, Index y, int c) {
      bool all = holds(x, y, c);
      for (int k = 1; dst.channels() == 1 && k < (options.ignore_alpha ? 3 : channels); ++k)
        all = all && holds(x, y, k);
      return all != (relation == 3) ? 255 : 0;
    });
    if (relation == 6) {
      in_range(src, Scalar(low), Scalar(high), dst, options);
    } else {
      compare(src, static_cast<Comparison>(relation), is_constant ? Operand(Scalar(low)) : Operand(other), dst,
              options);
    }
    ASSERT_TRUE(matches(dst.read(), expected)) << name_of(type) << ", round " << round;
  }
}

TEST_P(Thresholds, EqualityWithinATolerance) {
  for (const Type type : {Type::s8, Type::f32}) {
    const TestImage src = image({{4, 1}, 1, {-128, 7, 8, 13}}, type);
    const TestImage dst = noise(src.size(), Type::u8, 1);
    compare(src, Comparison::equal, 10, dst, {.tolerance = 2.5});
    EXPECT_TRUE(matches(dst.read(), {{4, 1}, 1, {0, 0, 255, 0}}));
    EXPECT_TRUE(refuses(ErrorCode::option, "options.tolerance",
                        [&] { compare(src, Comparison::less, 1, dst, {.tolerance = 1}); }));
    EXPECT_TRUE(refuses(ErrorCode::option, "no level", [&] { threshold(src, src, {}); }));
  }
}

}  // namespace
}  // namespace opp::test
