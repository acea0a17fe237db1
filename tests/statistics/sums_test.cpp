// Histograms, integral images and profiles.

#include <algorithm>
#include <cmath>
#include <deque>

#include "support/harness.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(Sums);

SignalView as_signal(const ImageView& row) { return {row.data(), row.width(), row.type(), row.device()}; }

TEST_P(Sums, HistogramsOfEvenAndOfGivenBins) {
  for (int round = 0; round < 150; ++round) {
    const auto type =
        random.pick<Type>({Type::u8, Type::u8, Type::s8, Type::u16, Type::s16, Type::f16, Type::f32, Type::f64});
    const Size size = round % 25 == 0 ? Size{1111, 130} : random.size(300, 12);
    const TestImage src = noise(size, type, random.count(1, 4));
    const TestImage mask =
        image(Pixels::from(size, 1, [&](Index, Index, int) { return random.count(0, 2); }), Type::u8);
    HistogramOptions options{.include_high = random.chance(2)};
    if (random.chance(3)) options.mask = mask;
    std::deque<TestImage> images;
    std::vector<Histogram> histograms;
    std::vector<Pixels> edges;
    for (int c = random.count(1, src.channels()); c > 0; --c) {
      const Index bins = random.chance(10) ? random.between(5000, 70000) : random.length(300);
      const bool is_even = random.chance(2);
      const Number width = std::ldexp(1, random.count(-2, 4));
      Number edge = random.count(-130, 20);
      edges.push_back(Pixels::from({bins + 1, 1}, 1,
                                   [&](Index, Index, int) { return edge += is_even ? width : random.count(0, 5); }));
      images.push_back(noise({bins, 1}, random.pick<Type>({Type::s32, Type::u64}), 1));
      histograms.push_back(
          {as_signal(images.back()), static_cast<double>(edges.back().values[0]), static_cast<double>(edge)});
      images.push_back(image(edges.back(), Type::f32));
      if (!is_even) histograms.back().edges = as_signal(images.back());
    }
    histogram(src, histograms, options);
    const Pixels pixels = src.read();
    const Pixels selected = mask.read();
    for (std::size_t c = 0; c < histograms.size(); ++c) {
      const std::vector<Number>& own = edges[c].values;
      Pixels expected(histograms[c].counts.size(), 1);
      for (std::size_t i = 0; i < selected.values.size(); ++i) {
        const Number value = pixels.values[i * src.channels() + c];
        const Index bin =
            std::ranges::upper_bound(own, value) - own.begin() - (options.include_high && value == own.back() ? 2 : 1);
        if (bin >= 0 && bin < expected.size.width && (!options.mask || selected.values[i] != 0)) ++expected.values[bin];
      }
      ASSERT_TRUE(matches(images[2 * c].read(), expected)) << round;
    }
  }
}

TEST_P(Sums, IntegralImages) {
  for (int round = 0; round < 160; ++round) {
    const auto type = random.pick<Type>({Type::u8, Type::u8, Type::s8, Type::u16, Type::s16, Type::f32, Type::f64});
    const Size size = round % 20 == 0 ? Size{random.between(1000, 5000), random.between(30, 70)} : random.size(200, 70);
    const TestImage src = noise(size, type, random.chance(2) ? 1 : random.count(2, 4));
    const Type sum = is_integer(type) ? random.pick<Type>({Type::u32, Type::s64, Type::f32, Type::f64}) : Type::f64;
    const TestImage dst = noise({size.width + 1, size.height + 1}, sum, src.channels());
    const IntegralOptions options{random.chance(3), static_cast<double>(random.count(0, 9))};
    integral(src, dst, options);
    const Pixels pixels = src.read();
    Pixels expected(dst.size(), src.channels());
    for (Index y = 0; y < size.height; ++y) {
      for (Index x = 0; x < size.width; ++x) {
        for (int c = 0; c < src.channels(); ++c) {
          expected.at(x + 1, y + 1, c) = expected.at(x, y + 1, c) + expected.at(x + 1, y, c) - expected.at(x, y, c) +
                                         pixels.at(x, y, c) * (options.squares ? pixels.at(x, y, c) : 1);
        }
      }
    }
    for (Number& value : expected.values)
      value = sum == Type::u32 ? static_cast<std::uint32_t>(static_cast<Index>(value + options.start))
                               : round_to(sum, value + options.start);
    ASSERT_TRUE(matches(dst.read(), expected, is_integer(type) ? 0 : 1e-4)) << round;
  }
}

TEST_P(Sums, RunningSums) {
  for (int round = 0; round < 60; ++round) {
    const auto type = random.pick<Type>({Type::u8, Type::s16, Type::u32, Type::f32, Type::f64});
    const TestImage src = noise({round % 6 == 0 ? random.between(100000, 400000) : random.length(9000), 1}, type, 1);
    const TestImage apart = noise(src.size(), !is_integer(type) ? Type::f64 : type == Type::u32 ? type : Type::s64, 1);
    const TestImage& dst = apart.type() == type && random.chance(2) ? src : apart;
    const bool exclusive = random.chance(2);
    Pixels expected = src.read();
    running_sum(as_signal(src), as_signal(dst), {exclusive});
    for (Number total = 0; Number & value : expected.values) {
      const Number before = std::exchange(total, total + value);
      if (type == Type::u32 && total >= 0x1p32L) total -= 0x1p32L;
      value = exclusive ? before : total;
    }
    ASSERT_TRUE(matches(dst.read(), expected, is_integer(type) ? 0 : 1e-7)) << round;
  }
}

/// The count, the mean and the deviation.
std::vector<Number> moments(const std::vector<Number>& values) {
  const auto count = static_cast<Number>(values.size());
  Number mean = 0;
  Number variance = 0;
  for (const Number value : values) mean += value / count;
  for (const Number value : values) variance += (value - mean) * (value - mean) / count;
  return {count, mean, std::sqrt(variance)};
}

TEST_P(Sums, DeviationsOfWindows) {
  for (int round = 0; round < 20; ++round) {
    const Rect window{random.between(0, 3), random.between(0, 3), random.between(1, 9), random.between(1, 9)};
    const TestImage dst = noise(random.size(40, 20), Type::f32, random.count(1, 4));
    const TestImage src = noise({dst.width() + 11, dst.height() + 11}, Type::u8, dst.channels());
    const Image sums({src.width() + 1, src.height() + 1}, Type::s32, src.channels(), device);
    const Image squares(sums.size(), Type::f64, src.channels(), device);
    integral(src, sums);
    integral(src, squares, {.squares = true});
    window_deviation(sums, squares, window, dst);
    const Pixels pixels = src.read();
    const Pixels expected = Pixels::from(dst.size(), dst.channels(), [&](Index x, Index y, int c) {
      return moments(Pixels::from(window.size(), 1, [&](Index i, Index j, int) {
                       return pixels.at(x + window.x + i, y + window.y + j, c);
                     }).values)[2];
    });
    ASSERT_TRUE(matches(dst.read(), expected, 1e-4)) << round;
  }
}

TEST_P(Sums, RadialProfiles) {
  for (int round = 0; round < 24; ++round) {
    const TestImage src = noise(random.size(90, 90), random.pick<Type>({Type::u8, Type::f32}), 1);
    const TestImage dst = noise({1, random.length(80)}, Type::f64, 3);
    const double center_x = round % 3 == 0 ? 7 : random.real(-10, 60);
    const double center_y = round % 3 == 0 ? 5 : random.real(-10, 60);
    const RadialOptions options =
        round % 3 == 2 ? RadialOptions{random.real(0.4, 3), random.real(-4, 4)} : RadialOptions();
    radial_profile(src, center_x, center_y, dst, options);
    std::vector<std::vector<Number>> rings(dst.height());
    const Pixels pixels = src.read();
    for (Index y = 0; y < src.height(); ++y) {
      for (Index x = 0; x < src.width(); ++x) {
        const double right = static_cast<double>(x) - center_x;
        const double up = center_y - static_cast<double>(y);
        const double along = (right * std::sin(options.angle) + up * std::cos(options.angle)) / options.stretch;
        const auto ring =
            static_cast<Index>(std::hypot(along, right * std::cos(options.angle) - up * std::sin(options.angle)));
        if (ring < dst.height()) rings[ring].push_back(pixels.at(x, y, 0));
      }
    }
    ASSERT_TRUE(matches(dst.read(),
                        Pixels::from(dst.size(), 3, [&](Index, Index ring, int c) { return moments(rings[ring])[c]; }),
                        1e-6))
        << round;
  }
}

TEST_P(Sums, Refusals) {
  const TestImage src = noise({4, 4}, Type::f32, 1);
  const Signal counts(4, Type::s32, device);
  EXPECT_TRUE(refuses(ErrorCode::size, "one pixel wider", [&] { integral(src, noise({4, 4}, Type::f64, 1)); }));
  EXPECT_TRUE(refuses(ErrorCode::type, "dst", [&] { integral(src, noise({5, 5}, Type::s32, 1)); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "must be finite and rise", [&] { histogram(src, {{counts, 3, 3}}); }));
}

}  // namespace
}  // namespace opp::test
