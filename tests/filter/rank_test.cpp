#include "filter/windows.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(Ranks);

TEST_P(Ranks, ExtremesUnderRectanglesMasksAndHeights) {
  for (int round = 0; round < 180; ++round) {
    const int kind = round % 4;
    const Type type = kind != 3 && random.chance(2) ? random.pick(kRealTypes) : random.pick(kFloatSized);
    const WindowCase test(
        random, device, type, type,
        round % 15 == 14 ? Size{random.between(13, 255), random.between(13, 255)} : random_window(random));
    const Pixels numbers = Pixels::from(
        test.window, 1, [&](Index x, Index y, int) { return kind < 2 || x + y == 0 ? 200 : random.count(0, 2); });
    const TestImage stored(numbers, kind == 3 ? Type::s32 : Type::u8, random.chance(2) ? device : Device::cpu(),
                           random);
    const Number sign = random.chance(2) ? 1 : -1;
    morphology(test.src, sign > 0 ? Morphology::dilate : Morphology::erode,
               kind == 0   ? test.window
               : kind == 3 ? StructuringElement::heights(stored)
                           : StructuringElement::mask(stored),
               test.dst, test.options);
    ASSERT_TRUE(test.follows(
        [&](const auto& values, Number) {
          Number most = -INFINITY;
          for (std::size_t k = 0; k < values.size(); ++k) {
            if (kind == 3 || numbers.values[k] != 0)
              most = std::max(most, sign * values[k] + (kind == 3 ? numbers.values[k] : 0));
          }
          return sign * most;
        },
        kind == 3 && !is_integer(type) ? 1e-4 : 0))
        << round;
  }
}

TEST_P(Ranks, AnyRankOfAnyWindow) {
  for (int round = 0; round < 150; ++round) {
    const auto type =
        random.pick<Type>({Type::u8, Type::u8, Type::s8, Type::u16, Type::s16, Type::f16, Type::s32, Type::f32});
    const WindowCase test(
        random, device, type, type,
        round % 15 == 14 ? Size{random.between(13, 70), random.between(13, 70)} : random_window(random));
    const Index area = test.window.width * test.window.height;
    const Index rank = random.chance(3) ? random.between(0, area - 1) : area / 2;
    rank == area / 2 ? median_filter(test.src, test.window, test.dst, test.options)
                     : rank_filter(test.src, test.window, rank, test.dst, test.options);
    ASSERT_TRUE(test.follows([&](auto& values, Number) {
      std::ranges::nth_element(values, values.begin() + rank);
      return values[rank];
    })) << round;
  }
}

TEST_P(Ranks, TwoStepsOnARegionEqualThoseOnTheWhole) {
  for (int round = 0; round < 50; ++round) {
    const TestImage src = noise({random.between(20, 70), random.between(20, 40)},
                                random.pick<Type>({Type::u8, Type::s16, Type::f32}), random.count(1, 4));
    const auto operation = static_cast<Morphology>(2 + round % 5);
    const Size window{random.between(1, 6), random.between(1, 6)};
    WindowOptions options{static_cast<Border>(round / 10)};
    const TestImage whole = noise(src.size(), src.type(), src.channels());
    morphology(src, operation, window, whole, options);
    options.origin = {random.between(0, 15), random.between(0, 15)};
    const TestImage part = noise({5, 5}, src.type(), src.channels());
    morphology(src, operation, window, part, options);
    const Pixels all = whole.read();
    ASSERT_TRUE(matches(part.read(), Pixels::from(part.size(), src.channels(),
                                                  [&](Index x, Index y, int c) {
                                                    return all.at(x + options.origin.x, y + options.origin.y, c);
                                                  })))
        << round;
  }
}

TEST_P(Ranks, KnownAnswersAndRefusals) {
  const TestImage src = image({{3, 3}, 1, {10, 20, 30, 40, 250, 60, 70, 80, 90}}, Type::u8);
  const TestImage dst = noise({3, 3}, Type::u8, 1);
  median_filter(src, {3, 3}, dst);
  EXPECT_TRUE(matches(dst.read(), {{3, 3}, 1, {20, 30, 30, 40, 60, 60, 70, 80, 90}}));
  const TestImage floats = noise({3, 1}, Type::f32, 1);
  dilate(image({{3, 1}, 1, {NAN, INFINITY, 1}}, Type::f32), {3, 1}, floats);
  EXPECT_TRUE(matches(floats.read(), {{3, 1}, 1, {NAN, NAN, INFINITY}}));
  EXPECT_TRUE(refuses(ErrorCode::option, "rank is 9", [&] { rank_filter(src, {3, 3}, 9, dst); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "mask of zeros", [&] {
    erode(src, StructuringElement::mask(TestImage({{2, 2}, 1}, Type::u8, Device::cpu(), random)), dst);
  }));
}

}  // namespace
}  // namespace opp::test
