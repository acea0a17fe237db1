#include <cmath>

#include "support/harness.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(Exchange);

const std::vector<Rounding> kRoundings = {Rounding::nearest_even, Rounding::nearest_away, Rounding::toward_zero,
                                          Rounding::nearest_toward_zero};
const std::vector<Type> kTypesOfEverySize = {Type::u8,  Type::u8,   Type::s16, Type::f32,
                                             Type::u64, Type::s16c, Type::f64c};

TEST_P(Exchange, Copies) {
  for (int round = 0; round < 150; ++round) {
    const Type type = random.pick(kTypesOfEverySize);
    const int channels = random.count(1, 5);
    const bool keep_alpha = channels == 4 && !random.chance(3);
    const TestImage src = noise(random.size(700, 4), type, channels);
    const TestImage dst = noise(src.size(), type, channels);
    const Pixels expected = keep_alpha ? with_alpha_of(dst.read(), src.read()) : src.read();
    copy(src, dst, {.keep_alpha = keep_alpha});
    ASSERT_TRUE(matches(dst.read(), expected)) << round;
  }
}

TEST_P(Exchange, ConvertsEveryPairOfTypes) {
  for (const Type from : kRealTypes) {
    for (const Type to : kRealTypes) {
      for (int round = 0; round < 6; ++round) {
        ConvertOptions options{.rounding = round < 3 ? Rounding::nearest_even : kRoundings[round - 2]};
        // With these, the arithmetic is exact in a float or a double, so the result is too.
        const bool long_integer = is_integer(from) && size_of(from) == 8;
        if (round >= 2 && !long_integer && random.chance(2)) options.scale = random.pick<double>({0.5, -0.25, 4});
        if (round == 1 && is_integer(from) && !long_integer) options.offset = 2.5;
        const int channels = random.count(1, 4);
        options.keep_alpha = channels == 4 && random.chance(2);
        const TestImage src = image(random.hard_values(random.size(200, 3), from, channels), from);
        const TestImage dst = noise(src.size(), to, channels);
        Pixels expected = src.read();
        const bool in_float = (size_of(from) <= 2 || from == Type::f32) && (size_of(to) <= 2 || to == Type::f32);
        for (Number& value : expected.values) {
          value = value * options.scale + options.offset;
          if (options.scale != 1 || (long_integer && !is_integer(to) && to != Type::f32))
            value = round_to(in_float ? Type::f32 : Type::f64, value);
          value = round_to(to, value, to == Type::f32 || to == Type::f64 ? Rounding::nearest_even : options.rounding);
        }
        if (options.keep_alpha) expected = with_alpha_of(dst.read(), expected);
        convert(src, dst, options);
        ASSERT_TRUE(matches(dst.read(), expected)) << name_of(from) << " to " << name_of(to) << ", round " << round;
      }
    }
  }
}

TEST_P(Exchange, ConvertsEveryShortFloatBothWays) {
  for (const Type type : {Type::f16, Type::bf16}) {
    const Pixels all = Pixels::from({256, 256}, 1, [&](Index x, Index y, int) {
      const auto bits = static_cast<std::uint16_t>(256 * y + x);
      return read_number(type, &bits);
    });
    const TestImage wide = noise(all.size, Type::f32, 1);
    const TestImage back = noise(all.size, type, 1);
    convert(image(all, type), wide);
    convert(wide, back);
    EXPECT_TRUE(matches(wide.read(), all));
    EXPECT_TRUE(matches(back.read(), all));
  }
}

TEST_P(Exchange, ConvertsInPlaceAndComplexParts) {
  const TestImage pixels = image({{2, 1}, 2, {1, -2, 300, 7}}, Type::s16c);
  convert(pixels, pixels, {.scale = 2});
  const TestImage bytes = noise({2, 1}, Type::u8c, 1);
  convert(pixels, bytes);
  EXPECT_TRUE(matches(bytes.read(), {{2, 1}, 2, {2, 0, 255, 14}}));
  EXPECT_TRUE(refuses(ErrorCode::type, "both complex", [&] { convert(pixels, noise({2, 1}, Type::u8, 1)); }));
}

TEST_P(Exchange, Pads) {
  for (int round = 0; round < 300; ++round) {
    const Type type = random.pick(kTypesOfEverySize);
    const int channels = random.count(1, 4);
    const TestImage src = noise(random.size(300, 5), type, channels);
    const TestImage dst = noise(random.size(400, 12), type, channels);
    const std::vector<double> colour = {9, 20, 31, 42};
    const PadOptions options{random.between(-20, 60), random.between(-3, 8), static_cast<Border>(round % 5),
                             Scalar(std::span(colour).first(channels)), channels == 4 && random.chance(2)};
    const Pixels pixels = src.read();
    Pixels expected = Pixels::from(dst.size(), pixels.channels, [&](Index x, Index y, int c) -> Number {
      const Index column = source_index(x - options.left, src.width(), options.border);
      const Index row = source_index(y - options.top, src.height(), options.border);
      if (column >= 0 && row >= 0) return pixels.at(column, row, c);
      return !is_complex(type) ? colour[c] : c % 2 == 0 ? colour[c / 2] : 0;
    });
    if (options.keep_alpha) expected = with_alpha_of(dst.read(), expected);
    pad(src, dst, options);
    ASSERT_TRUE(matches(dst.read(), expected)) << round;
  }
}

TEST_P(Exchange, PadsAroundItsOwnInterior) {
  const TestImage row = image({{8, 1}, 1, {0, 0, 1, 2, 3, 4, 0, 0}}, Type::u8);
  pad(row.crop({2, 0, 4, 1}), row, {.left = 2, .border = Border::mirror});
  EXPECT_TRUE(matches(row.read(), {{8, 1}, 1, {3, 2, 1, 2, 3, 4, 3, 2}}));
  EXPECT_TRUE(refuses(ErrorCode::overlap, "overlap", [&] { pad(row.crop({2, 0, 4, 1}), row, {.left = 1}); }));
  EXPECT_TRUE(refuses(ErrorCode::channels, "options.value has 2 values",
                      [&] { pad(noise({1, 1}, Type::u8, 1), row, {.value = {1, 2}}); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "src is empty", [&] { pad(row.crop({}), row, {.border = Border::wrap}); }));
  pad(row.crop({}), row, {.value = 300});
  EXPECT_TRUE(matches(row.read(), {{8, 1}, 1, std::vector<Number>(8, 255)}));
}

TEST_P(Exchange, SplitsAndMergesChannels) {
  for (int round = 0; round < 120; ++round) {
    const Type type = random.pick<Type>({Type::u8, Type::f16, Type::s32, Type::f64});
    const TestImage src = noise(random.size(700, 4), type, random.count(1, 4));
    const Pixels pixels = src.read();
    std::vector<TestImage> planes;
    planes.reserve(src.channels());
    for (int c = 0; c < src.channels(); ++c) planes.push_back(noise(src.size(), type, 1));
    split_channels(src, std::vector<ImageView>(planes.begin(), planes.end()));
    for (int c = 0; c < src.channels(); ++c) {
      ASSERT_TRUE(matches(planes[c].read(),
                          Pixels::from(src.size(), 1, [&](Index x, Index y, int) { return pixels.at(x, y, c); })))
          << round;
    }
    const TestImage merged = noise(src.size(), type, src.channels());
    merge_channels(std::vector<ConstImageView>(planes.begin(), planes.end()), merged);
    ASSERT_TRUE(matches(merged.read(), pixels)) << round;
  }
}

TEST_P(Exchange, NamesABadPlane) {
  const TestImage src = noise({4, 4}, Type::u8, 2);
  const TestImage plane = noise({4, 4}, Type::u8, 1);
  const Pixels before = plane.read();
  EXPECT_TRUE(refuses(ErrorCode::channels, "1 planes", [&] { split_channels(src, {plane}); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "planes[1] is 4 x 3",
                      [&] { split_channels(src, {plane, noise({4, 3}, Type::u8, 1)}); }));
  EXPECT_TRUE(refuses(ErrorCode::overlap, "planes[0] and planes[1]", [&] { split_channels(src, {plane, plane}); }));
  EXPECT_TRUE(matches(plane.read(), before));
}

}  // namespace
}  // namespace opp::test
