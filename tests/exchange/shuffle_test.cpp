#include "support/harness.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(Shuffles);

TEST_P(Shuffles, AnyOrderOfChannels) {
  for (int round = 0; round < 400; ++round) {
    const Type type = random.pick<Type>({Type::u8, Type::u8, Type::s16, Type::f32, Type::f64, Type::s16c});
    const int parts = type == Type::s16c ? 2 : 1;
    const TestImage src = noise(random.size(round % 19 == 0 ? 5000 : 300, 3), type, random.count(1, 4));
    const TestImage other = noise(src.size(), type, random.count(1, 4));
    const TestImage& dst = random.chance(4) ? src : other;
    std::vector<int> order(dst.channels());
    for (int& channel : order) channel = random.count(round % 2 == 0 ? 0 : kKeepChannel, src.channels() - 1);
    const Pixels from = src.read();
    const Pixels old = dst.read();
    shuffle_channels(src, dst, order, {.fill = 9});
    const Pixels expected = Pixels::from(src.size(), old.channels, [&](Index x, Index y, int c) {
      const int channel = order[c / parts];
      return channel == kKeepChannel   ? old.at(x, y, c)
             : channel == kFillChannel ? (c % parts == 0 ? 9 : 0)
                                       : from.at(x, y, channel * parts + c % parts);
    });
    ASSERT_TRUE(matches(dst.read(), expected)) << name_of(type) << ", round " << round;
  }
}

TEST_P(Shuffles, FillsAndMaskedCopies) {
  for (int round = 0; round < 300; ++round) {
    const Type type = random.pick(kRealTypes);
    const int channels = random.count(1, 4);
    const TestImage src = noise(random.size(400, 3), type, channels);
    const TestImage dst = noise(src.size(), type, channels);
    const Pixels where = Pixels::from(
        src.size(), 1, [&](Index, Index, int) { return round % 3 == 0 ? 1 : random.pick<int>({0, 0, 1, 128, 255}); });
    const TestImage mask = image(where, Type::u8);
    const CopyOptions options{.keep_alpha = channels == 4 && random.chance(2)};
    std::vector<double> color = {11, 22, 33, 44};
    color.resize(channels);
    const Pixels from = src.read();
    const Pixels old = dst.read();
    if (round % 3 == 0) fill(Scalar(color), dst, options);
    if (round % 3 == 1) fill_where(Scalar(color), mask, dst, options);
    if (round % 3 == 2) copy_where(src, mask, dst, options);
    const Pixels expected = Pixels::from(src.size(), channels, [&](Index x, Index y, int c) {
      return where.at(x, y, 0) == 0 || (options.keep_alpha && c == 3) ? old.at(x, y, c)
             : round % 3 == 2                                         ? from.at(x, y, c)
                                                                      : color[c];
    });
    ASSERT_TRUE(matches(dst.read(), expected)) << name_of(type) << ", round " << round;
  }
}

TEST_P(Shuffles, Transposes) {
  for (int round = 0; round < 120; ++round) {
    const Type type = random.pick<Type>({Type::u8, Type::u8, Type::s16, Type::f32, Type::f64});
    const Index side = random.length(150);
    const TestImage src = noise({side, round % 8 == 0 ? side : random.length(150)}, type, random.count(1, 4));
    const TestImage other = noise({src.height(), src.width()}, type, src.channels());
    const TestImage& dst = round % 8 == 0 ? src : other;
    const Pixels from = src.read();
    transpose(src, dst);
    ASSERT_TRUE(matches(dst.read(), Pixels::from(dst.size(), dst.channels(),
                                                 [&](Index x, Index y, int c) { return from.at(y, x, c); })))
        << name_of(type) << ", round " << round;
  }
}

TEST_P(Shuffles, RefuseBadArguments) {
  const TestImage rgb = noise({4, 3}, Type::u8, 3);
  EXPECT_TRUE(refuses(ErrorCode::option, "order has 3", [&] { shuffle_channels(rgb, rgb, {0, 1, 3}); }));
  EXPECT_TRUE(refuses(ErrorCode::channels, "order has 2 entries", [&] { shuffle_channels(rgb, rgb, {0, 1}); }));
  EXPECT_TRUE(refuses(ErrorCode::channels, "mask", [&] { fill_where(1, rgb, rgb); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "dst must be", [&] { transpose(rgb, rgb); }));
}

}  // namespace
}  // namespace opp::test
