// Constants of every type and size, given by value and in the memory of the device.

#include <cmath>

#include "support/harness.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(Constants);

/// The least integer that a double does not hold.
constexpr std::int64_t kBig = (std::int64_t{1} << 53) + 1;

TEST_P(Constants, KeepEveryBitOfA64BitInteger) {
  const TestImage src = image({{3, 1}, 1, {kBig - 1, kBig, kBig + 1}}, Type::s64);
  const TestImage dst = noise({3, 1}, Type::s64, 1);
  const TestImage mask = noise({3, 1}, Type::u8, 1);
  const auto is = [](const TestImage& result, std::vector<Number> values) {
    return matches(result.read(), {result.size(), result.channels(), std::move(values)});
  };
  threshold(src, dst, {.above = Limit{kBig}});
  EXPECT_TRUE(is(dst, {kBig - 1, kBig, kBig}));
  threshold(src, dst, {.below = Limit{kBig, -kBig}});
  EXPECT_TRUE(is(dst, {-kBig, kBig, kBig + 1}));
  pad(src.crop({0, 0, 1, 1}), dst, {.left = 1, .value = kBig + 2});
  EXPECT_TRUE(is(dst, {kBig + 2, kBig - 1, kBig + 2}));
  shuffle_channels(src, dst, std::array{kFillChannel}, {.fill = kBig});
  EXPECT_TRUE(is(dst, {kBig, kBig, kBig}));
  in_range(src, kBig, kBig, mask);
  EXPECT_TRUE(is(mask, {0, 255, 0}));
  compare(src, Comparison::equal, kBig + 2, mask, {.tolerance = 1});
  EXPECT_TRUE(is(mask, {0, 0, 255}));
  EXPECT_EQ(measure(src, Statistic::count_in_range, {.low = kBig, .high = kBig})[0], 1);
  flood(src, {0, 0}, mask);
  EXPECT_TRUE(is(mask, {255, 0, 0}));
  flood(src, {0, 0}, mask, {.low = kBig, .high = kBig, .relative = false});
  EXPECT_TRUE(is(mask, {255, 255, 0}));
  distance_transform(src, {.distance = mask}, {.low = kBig, .high = kBig});
  EXPECT_TRUE(is(mask, {1, 0, 1}));
  flood_fill(src, {2, 0}, kBig + 4);
  EXPECT_TRUE(is(src, {kBig - 1, kBig, kBig + 4}));

  constexpr std::uint64_t kTop = ~std::uint64_t{0};
  const TestImage pair = image({{1, 1}, 2, {0, 1}}, Type::u64);
  add(pair, {kTop - 2, kBig + 1}, pair);
  EXPECT_TRUE(is(pair, {kTop - 2, kBig + 2}));
}

// The other tests hold constants that are given by value to an independent reference.
TEST_P(Constants, InMemoryGiveWhatTheirValuesDo) {
  for (int round = 0; round < 700; ++round) {
    const Type type = random.pick(kRealTypes);
    const int channels = random.count(1, 4);
    const int operation = round % 7;
    const bool is_logic = operation == 4 || operation == 5;
    if ((is_logic && !test::is_integer(type)) || (operation == 6 && test::is_integer(type))) continue;
    const TestImage src = image(random.hard_values(random.size(100, 3), type, channels), type);
    const Pixels pixels = src.read();
    const TestImage mask = image(Pixels::from(src.size(), 1, [](Index x, Index, int) { return x % 2; }), Type::u8);

    std::vector<TestImage> memory;
    memory.reserve(2);
    std::vector<Operand> stored;
    std::vector<Operand> given;
    for (int i = 0; i < 2; ++i) {
      const Type own = is_logic ? Type::s16 : random.pick(kRealTypes);
      Pixels values = random.hard_values({1, 1}, own, random.chance(2) ? 1 : channels);
      for (int c = 0; Number & value : values.values) {
        if (random.chance(2)) value = round_to(own, pixels.at(0, 0, c++));
        if (is_logic) value = static_cast<Number>(operation == 4 ? random.count(-128, 255) : random.count(0, 70));
      }
      stored.push_back(Operand::constant(memory.emplace_back(image(values, own))));
      given.emplace_back(Scalar(std::span<const Number>(memory.back().read().values)));
    }

    const auto comparison = static_cast<Comparison>(random.count(0, 5));
    const bool is_masked = random.chance(2);
    const auto result_with = [&](const std::vector<Operand>& constants) {
      const Operand& a = constants[0];
      const Operand& b = constants[1];
      const bool is_test = operation == 1 || operation == 2;
      const TestImage dst = image(Pixels(src.size(), channels), is_test ? Type::u8 : type);
      if (operation == 0) threshold(src, dst, {.below = Limit{a}, .above = Limit{b, a}});
      if (operation == 1) compare(src, comparison, a, dst);
      if (operation == 2) in_range(src, a, b, dst);
      if (operation == 3) is_masked ? fill_where(a, mask, dst) : fill(a, dst);
      if (operation == 4) bitwise_xor(src, a, dst);
      if (operation == 5) shift_right(src, a, dst);
      if (operation == 6) normalize(src, a, b, dst);
      return dst.read();
    };
    ASSERT_TRUE(matches(result_with(stored), result_with(given))) << name_of(type) << ", round " << round;
  }
}

TEST_P(Constants, AMeasuredMeanIsALevelInAPipeline) {
  const TestImage src = image({{4, 1}, 1, {1, 2, 3, 8}}, Type::u8);
  const TestImage limited = noise({4, 1}, Type::u8, 1);
  const TestImage brighter = noise({4, 1}, Type::u8, 1);
  const Pipeline pipeline({ImageFormat::of(src)}, [](Stages& stages) {
    const SignalView mean = stages.signal(1, Type::f64);

    measure_into(stages.input(), {{Statistic::mean, mean}});
    const ImageView first = stages.image_like(stages.input());
    const ImageView second = stages.image_like(stages.input());
    threshold(stages.input(), first, {.above = Limit{Operand::constant(mean)}});
    compare(stages.input(), Comparison::greater, Operand::constant(mean), second);
    stages.output(first);
    stages.output(second);
  });
  pipeline.run({{src}, {limited, brighter}});
  EXPECT_TRUE(matches(limited.read(), {{4, 1}, 1, {1, 2, 3, 3}}));
  EXPECT_TRUE(matches(brighter.read(), {{4, 1}, 1, {0, 0, 0, 255}}));
}

}  // namespace
}  // namespace opp::test
