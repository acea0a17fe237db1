// Windows of up to 5 x 5 and short lines, which a GPU reads straight from memory, in another way near an edge.

#include "filter/windows.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(ShortWindows);

const std::vector<Type> kTypes = {Type::u8, Type::s8, Type::u16, Type::s16, Type::f32};

Size short_window(Random& random) {
  if (random.chance(3)) return random.chance(2) ? Size{random.between(1, 9), 1} : Size{1, random.between(1, 9)};
  const Index side = random.pick<Index>({2, 3, 5});
  return random.chance(2) ? Size{side, side} : Size{random.between(1, 5), random.between(1, 5)};
}

WindowOptions any_border(Random& random) {
  return {.border = static_cast<Border>(random.count(0, 4)),
          .fill = 7,
          .origin = {random.between(-3, 3), random.between(-3, 3)}};
}

/// Whether filter(src, dst) on the device gives the bits of the simplest back end.
template <class Filter>
testing::AssertionResult has_same_bits(const Pixels& pixels, Type type, const Pixels& before, Type dst_type,
                                       Device device, Random& random, const Filter& filter) {
  const TestImage expected(before, dst_type, Device::cpu(), random);
  on_simplest_back_end([&] { filter(TestImage(pixels, type, Device::cpu(), random), expected); });
  const TestImage dst(before, dst_type, device, random);
  filter(TestImage(pixels, type, device, random), dst);
  return matches(dst.read(), expected.read());
}

TEST_P(ShortWindows, SumsAndExtremesHaveTheBitsOfTheSimplestBackEnd) {
  for (int round = 0; round < 200; ++round) {
    const int kind = round % 5;
    const Type type = random.pick(kTypes);
    const Type dst_type = kind < 3 && random.chance(3) ? random.pick(kTypes) : type;
    // Only in a large image does a thread make more than a few rows.
    const Size size = round < 5 && device.is_cuda() ? Size{300, 3000} : random.size(200, 40);
    const Pixels pixels = random.noise(size, type, random.count(1, 4));
    const Size window = short_window(random);
    WindowOptions options = any_border(random);
    options.truncate = kind < 3 && is_integer(dst_type) && random.chance(2);
    options.keep_alpha = pixels.channels == 4 && random.chance(2);
    const auto numbers = [&](Size count, Index most, Number unit) {
      return Pixels::from(count, 1, [&](Index, Index, int) { return random.between(-most / 2, most) * unit; });
    };
    const Pixels whole = numbers(window, random.chance(4) ? 30000 : 3, 1);
    const Pixels real = numbers(window, 5, random.chance(4) ? 0x1p-30 : 0.125);
    const Pixels across = numbers({window.width, 1}, 5, 0.125);
    const Pixels down = numbers({window.height, 1}, 5, 0.125);
    Pixels mask = numbers(window, 1, 1);
    mask.values[random.between(0, std::ssize(mask.values) - 1)] = 1;
    const auto divisor = static_cast<double>(random.between(1, 9));
    const bool taps_are_near = random.chance(2);
    const auto filter = [&](const ConstImageView& src, const ImageView& dst) {
      const auto stored = [&](const Pixels& taps, Type own) {
        return TestImage(taps, own, taps_are_near ? src.device() : Device::cpu(), random);
      };
      if (kind == 0) correlate(src, {stored(whole, Type::s32), divisor}, dst, options);
      if (kind == 1) convolve(src, {stored(real, Type::f32)}, dst, options);
      if (kind == 2)
        separable_filter(src, {stored(across, Type::f32), divisor}, {stored(down, Type::f32)}, dst, options);
      if (kind == 3) erode(src, StructuringElement::mask(stored(mask, Type::u8)), dst, options);
      if (kind == 4) dilate(src, StructuringElement::mask(stored(mask, Type::u8)), dst, options);
    };
    ASSERT_TRUE(
        has_same_bits(pixels, type, random.noise(size, dst_type, pixels.channels), dst_type, device, random, filter))
        << round;
  }
}

TEST_P(ShortWindows, PyramidsAndBilateralFiltersHaveTheBitsOfTheSimplestBackEnd) {
  for (int round = 0; round < 60; ++round) {
    const Type type = random.pick(kTypes);
    const Pixels pixels = random.noise(random.size(250, 40), type, random.count(1, 4));
    const bool halves = round % 2 == 0;
    const Size size = halves ? Size{(pixels.size.width + 1) / 2, (pixels.size.height + 1) / 2} : pixels.size;
    const WindowOptions options = any_border(random);
    const Bilateral bilateral{random.count(1, 2), is_integer(type) ? static_cast<double>(highest(type)) / 20 : 5, 1.5,
                              random.chance(2)};
    const auto filter = [&](const ConstImageView& src, const ImageView& dst) {
      halves ? pyramid_down(src, dst, options) : bilateral_filter(src, bilateral, dst, options);
    };
    ASSERT_TRUE(has_same_bits(pixels, type, random.noise(size, type, pixels.channels), type, device, random, filter))
        << round;
  }
}

TEST_P(ShortWindows, GradientsOfAnySizeHaveTheBitsOfTheSimplestBackEnd) {
  for (int round = 0; round < 80; ++round) {
    const Type type = round % 3 == 0 ? Type::f32 : random.pick(kTypes);
    Pixels pixels = random.noise(random.size(150, 30), type, random.count(1, 4));
    // Few levels leave many derivatives 0.
    const Number unit = type == Type::f32 ? random.pick<Number>({1, 0x1p-41, 0x1p39, 0x1p-140, 0x1p100}) : 1;
    const bool has_few_levels = random.chance(2);
    for (Number& value : pixels.values) value = round_to(type, (has_few_levels ? random.count(0, 1) : value) * unit);
    const GradientKernel kernel{Smoothing::sobel, random.pick<int>({3, 3, 5, 7}),
                                random.pick<Norm>({Norm::l1, Norm::l2, Norm::l2, Norm::infinity})};
    const WindowOptions options = any_border(random);
    const auto filter = [&](const ConstImageView& src, const ImageView& dst) {
      const TestImage other(Pixels(dst.size(), 1), Type::f32, dst.device(), random);
      gradient(src, kernel,
               round % 4 < 2    ? Gradient{.angle = dst}
               : round % 4 == 2 ? Gradient{.magnitude = dst}
                                : Gradient{.x = dst, .y = ImageView(other)},
               options);
    };
    const Type dst_type = random.pick<Type>({Type::f32, Type::f32, Type::s16});
    ASSERT_TRUE(has_same_bits(pixels, type, random.noise(pixels.size, dst_type, 1), dst_type, device, random, filter))
        << round;
  }
}

}  // namespace
}  // namespace opp::test
