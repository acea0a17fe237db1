#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <thread>

#include "support/harness.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(Measures);

struct Sample {
  Number a;
  Number b;
  Index x;
  Index y;
};

/// The definitions, on a list of samples that is not empty.
Number defined(Statistic statistic, const std::vector<Sample>& samples) {
  using enum Statistic;
  const auto total = [&](const std::function<Number(Number, Number)>& term) {
    Number result = 0;
    for (const Sample& sample : samples) result += term(sample.a, sample.b);
    return result;
  };
  const auto most = [&](const std::function<Number(Number, Number)>& term) {
    Number result = 0;
    for (const Sample& sample : samples) result = std::max(result, term(sample.a, sample.b));
    return result;
  };
  const auto of = [&](Statistic other) { return defined(other, samples); };
  const auto relative = [](Number a, Number b) {
    return a == b ? 0 : std::abs(a - b) / std::max(std::abs(a), std::abs(b));
  };
  const Sample low = *std::ranges::min_element(samples, {}, &Sample::a);
  const Sample high = *std::ranges::max_element(samples, {}, &Sample::a);
  // clang-format off
  switch (statistic) {
    case count: return static_cast<Number>(samples.size());
    case sum: return total([](Number a, Number) { return a; });
    case mean: return of(sum) / of(count);
    case variance: return total([middle = of(mean)](Number a, Number) { return (a - middle) * (a - middle); }) / of(count);
    case deviation: return std::sqrt(of(variance));
    case minimum: return low.a;
    case minimum_x: return static_cast<Number>(low.x);
    case minimum_y: return static_cast<Number>(low.y);
    case maximum: return high.a;
    case maximum_x: return static_cast<Number>(high.x);
    case maximum_y: return static_cast<Number>(high.y);
    case norm_l1: return total([](Number a, Number) { return std::abs(a); });
    case norm_l2: return std::sqrt(of(sum_of_squares));
    case norm_inf: return std::max(-low.a, high.a);
    case sum_of_squares: return total([](Number a, Number) { return a * a; });
    case sum_of_logarithms: return total([](Number a, Number) { return std::log(a); });
    case count_in_range: return total([](Number a, Number) { return a >= -3 && a <= 90 ? 1 : 0; });
    case dot: return total([](Number a, Number b) { return a * b; });
    case distance_l1: return total([](Number a, Number b) { return std::abs(a - b); });
    case distance_l2: return std::sqrt(of(squared_distance));
    case distance_inf: return most([](Number a, Number b) { return std::abs(a - b); });
    case squared_distance: return total([](Number a, Number b) { return (a - b) * (a - b); });
    case relative_distance_l1: return of(distance_l1) / total([](Number, Number b) { return std::abs(b); });
    case relative_distance_l2: return of(distance_l2) / std::sqrt(total([](Number, Number b) { return b * b; }));
    case relative_distance_inf: return of(distance_inf) / most([](Number, Number b) { return std::abs(b); });
    case mean_absolute_error: return of(distance_l1) / of(count);
    case mean_squared_error: return of(squared_distance) / of(count);
    case psnr: return 10 * std::log10(100 * 100 / of(mean_squared_error));
    case mean_relative_error: return total(relative) / of(count);
    case max_relative_error: return most(relative);
    default: return NAN;
  }
  // clang-format on
}

TEST_P(Measures, AnySetOfStatisticsFollowsTheDefinitions) {
  for (int round = 0; round < 400; ++round) {
    const Type type = random.chance(3) ? random.pick(kRealTypes)
                                       : random.pick<Type>({Type::u8, Type::u8, Type::u16, Type::s16, Type::f32});
    const Size size = round % 40 == 0 ? Size{random.between(500, 1500), random.between(40, 90)} : random.size(300, 12);
    const int channels = random.count(1, 4);
    const TestImage src = noise(size, type, channels);
    const TestImage other = noise(size, random.chance(8) ? Type::s16 : type, channels);
    const TestImage mask =
        image(Pixels::from(size, 1, [&](Index x, Index y, int) { return x + y == 0 ? 1 : 7 * random.count(0, 2); }),
              Type::u8);
    MeasureOptions options{.other = other,
                           .first_channel = random.chance(3) ? random.count(0, channels - 1) : 0,
                           .pool_channels = random.chance(5),
                           .low = -3,
                           .high = 90,
                           .peak = 100};
    const int lanes = random.chance(4) ? 1 : channels - options.first_channel;
    options.channel_count = lanes;
    if (random.chance(3)) options.mask = mask;
    std::vector<Statistic> statistics;
    while (statistics.empty() || random.chance(2)) {
      const auto statistic = static_cast<Statistic>(random.count(0, static_cast<int>(Statistic::max_relative_error)));
      if (statistic != Statistic::zero_crossings) statistics.push_back(statistic);
    }
    const auto results = measure(src, statistics, options);

    const Pixels a = src.read();
    const Pixels b = other.read();
    const Pixels selected = mask.read();
    std::vector<std::vector<Sample>> samples(options.pool_channels ? 1 : lanes);
    for (Index y = 0; y < size.height; ++y) {
      for (Index x = 0; x < size.width; ++x) {
        for (int lane = 0; lane < lanes && (!options.mask || selected.at(x, y, 0) != 0); ++lane)
          samples[lane % samples.size()].push_back(
              {a.at(x, y, options.first_channel + lane), b.at(x, y, options.first_channel + lane), x, y});
      }
    }
    for (std::size_t i = 0; i < statistics.size(); ++i) {
      ASSERT_EQ(results[i].size(), samples.size());
      for (std::size_t lane = 0; lane < samples.size(); ++lane) {
        const auto expected = static_cast<double>(defined(statistics[i], samples[lane]));
        if (!std::isfinite(expected)) continue;
        const bool is_exact = is_integer(type) && size_of(type) <= 2 &&
                              (statistics[i] == Statistic::sum || statistics[i] == Statistic::dot);
        ASSERT_NEAR(results[i][lane], expected, is_exact ? 0 : 1e-10 * (std::abs(expected) + 1))
            << "round " << round << ", statistic " << static_cast<int>(statistics[i]) << " of " << name_of(type);
      }
    }
  }
}

TEST_P(Measures, SumsAndExtremesOfLongRowsAndOfManyRows) {
  using enum Statistic;
  const std::vector<std::vector<Statistic>> sets{
      {sum}, {minimum, maximum}, {minimum_x, maximum_y}, {mean, deviation}, {norm_l2}};
  for (int round = 0; round < 120; ++round) {
    const Type type = random.pick<Type>({Type::u8, Type::u16, Type::s16, Type::f32});
    const Size size = round % 2 == 0 ? Size{random.between(1, 9000), 1} : random.size(150, 200);
    const int channels = random.count(1, 4);
    const TestImage src = noise(size, type, channels);
    const int first = random.chance(3) ? random.count(0, channels - 1) : 0;
    const std::vector<Statistic>& statistics = sets[round % sets.size()];
    const auto results = measure(src, statistics, {.first_channel = first});
    const Pixels pixels = src.read();
    for (int c = first; c < channels; ++c) {
      std::vector<Sample> samples;
      for (Index y = 0; y < size.height; ++y) {
        for (Index x = 0; x < size.width; ++x) samples.push_back({pixels.at(x, y, c), 0, x, y});
      }
      for (std::size_t i = 0; i < statistics.size(); ++i) {
        ASSERT_NEAR(results[i][c - first], static_cast<double>(defined(statistics[i], samples)), 1e-6)
            << "round " << round << " of " << name_of(type);
      }
    }
  }
}

TEST_P(Measures, DistancesAndProductsOfImagesThatAreAlignedAlike) {
  using enum Statistic;
  using Value = std::complex<Number>;
  for (int round = 0; round < 150; ++round) {
    const auto type = random.pick<Type>({Type::u8, Type::s8, Type::u16, Type::s16, Type::f32, Type::f64, Type::s16c,
                                         Type::s32c, Type::f32c, Type::f64c});
    const Size size = round % 2 == 0 ? Size{random.between(1, 5000), 1} : random.size(70, 90);
    const int channels = random.count(1, 4);
    const Index apart = (size.width + 15) / 16 * 16;
    const TestImage both = noise({apart + size.width, size.height}, type, channels);
    const TestImage reals = noise(size, real_type(type), channels);
    const bool is_complex = real_type(type) != type;
    const bool has_reals = is_complex && round % 3 == 0;
    const int first = random.chance(3) ? random.count(0, channels - 1) : 0;
    const ImageView src = has_reals ? ImageView(reals) : both.crop({0, 0, size.width, size.height});
    const MeasureOptions options{.other = both.crop({apart, 0, size.width, size.height}), .first_channel = first};
    const auto distances = measure(src, {distance_l1, squared_distance, distance_inf}, options);
    const auto norms = measure(src, {norm_l1, sum_of_squares}, {.first_channel = first});
    const std::vector<double> products = measure(src, std::vector{dot}, options)[0];

    const Pixels pixels = both.read();
    const Pixels real_pixels = reals.read();
    const auto at = [&](Index x, Index y, int c) {
      return is_complex ? Value(pixels.at(x, y, 2 * c), pixels.at(x, y, 2 * c + 1)) : Value(pixels.at(x, y, c));
    };
    for (int c = first; c < channels; ++c) {
      std::array<Number, 5> expected{};
      Value product;
      for (Index i = 0; i < size.width * size.height; ++i) {
        const Index x = i % size.width;
        const Index y = i / size.width;
        const Value a = has_reals ? Value(real_pixels.at(x, y, c)) : at(x, y, c);
        const Value b = at(apart + x, y, c);
        expected = {expected[0] + std::abs(a - b), expected[1] + std::norm(a - b),
                    std::max(expected[2], std::abs(a - b)), expected[3] + std::abs(a), expected[4] + std::norm(a)};
        product += a * b;
      }
      const int lane = c - first;
      for (int i = 0; i < 5; ++i) {
        const auto wanted = static_cast<double>(expected.at(i));
        ASSERT_NEAR(i < 3 ? distances[i][lane] : norms[i - 3][lane], wanted, 1e-12 * wanted) << round << ", " << i;
      }
      const Value found = is_complex ? Value(products[2 * lane], products[2 * lane + 1]) : Value(products[lane]);
      ASSERT_LE(std::abs(found - product), 1e-12 * (expected[1] + expected[4])) << round;
    }
  }
}

TEST_P(Measures, ALargeMeanKeepsASmallVariance) {
  const TestImage src = image(
      Pixels::from({700, 300}, 1, [&](Index, Index, int) { return 1e6 + random.count(-8, 8) / 16.0; }), Type::f32);
  std::vector<Sample> samples;
  for (const Number value : src.read().values) samples.push_back({value, 0, 0, 0});
  EXPECT_NEAR(measure(src, Statistic::variance)[0], static_cast<double>(defined(Statistic::variance, samples)), 1e-12);
}

TEST_P(Measures, FloatsGiveTheSameBitsOnAnyThreadsAndStreams) {
  const TestImage src = noise({1500, 400}, Type::f32, 1);
  const std::vector statistics{Statistic::sum, Statistic::deviation};
  const int threads = cpu_threads();
  set_cpu_threads(1);
  const auto expected = measure(src, statistics);
  set_cpu_threads(threads);
  std::vector<std::jthread> callers(8);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      const OwnedStream stream(device);
      for (int i = 0; i < 4; ++i) EXPECT_EQ(measure(src, statistics, {}, stream), expected);
    });
  }
}

TEST_P(Measures, TiesNaNAndNothing) {
  using enum Statistic;
  const TestImage src = image({{3, 2}, 1, {NAN, 4, -1, 4, -1, 0}}, Type::f32);
  const auto results = measure(src, {maximum, maximum_x, maximum_y, minimum_x, minimum_y, sum});
  EXPECT_EQ(std::vector(results.begin(), results.end() - 1),
            (std::vector<std::vector<double>>{{4}, {1}, {0}, {2}, {0}}));
  EXPECT_TRUE(std::isnan(results.back()[0]));
  const TestImage nothing = image({{3, 2}, 1}, Type::u8);
  EXPECT_TRUE(std::isnan(measure(src, mean, {.mask = nothing})[0]));
  EXPECT_EQ(measure(src, {sum, count, minimum_x}, {.mask = nothing}),
            (std::vector<std::vector<double>>{{0}, {0}, {-1}}));
  EXPECT_EQ(measure(src, maximum, {.mask = nothing, .undefined = 7})[0], 7);
}

TEST_P(Measures, CrossingsComplexNumbersAndQuality) {
  const TestImage wave = image({{6, 1}, 1, {1, -2, 0, 3, -1, -1}}, Type::s16);
  EXPECT_EQ(measure(wave, Statistic::zero_crossings)[0], 2);
  EXPECT_EQ(measure(wave, Statistic::zero_crossings, {.crossing = Crossing::sign_bits})[0], 3);
  EXPECT_EQ(measure(wave, Statistic::zero_crossings, {.crossing = Crossing::halves_at_zero})[0], 3);
  const TestImage pairs = image({{2, 1}, 2, {3, 4, 0, -2}}, Type::f32c);
  EXPECT_EQ(measure(pairs, {Statistic::sum, Statistic::norm_l1, Statistic::dot}, {.other = pairs}),
            (std::vector<std::vector<double>>{{3, 2}, {7}, {-11, 24}}));
  const TestImage doubled = image({{2, 1}, 1, {2, 6}}, Type::u8);
  EXPECT_NEAR(measure(image({{2, 1}, 1, {1, 3}}, Type::u8), Statistic::quality_index, {.other = doubled})[0], 0.64,
              1e-12);
}

TEST_P(Measures, ComplexSumsAndLongProductsAreExact) {
  for (int round = 0; round < 24; ++round) {
    const Size size = random.size(900, 5);
    const int channels = random.count(1, 3);
    // The products need more bits than a double has, and their sums fewer than a Number.
    const auto part = [&](Index, Index, int) { return random.between(-(1 << 28), 1 << 28); };
    const Pixels a = Pixels::from(size, 2 * channels, part);
    const Pixels b = Pixels::from(size, 2 * channels, part);
    const TestImage mask =
        image(Pixels::from(size, 1, [&](Index, Index, int) { return random.count(0, 2); }), Type::u8);
    const Pixels chosen = mask.read();
    const TestImage src = image(a, Type::s32c);
    const TestImage other = image(b, Type::s32c);
    MeasureOptions options{.other = other};
    options.first_channel = random.count(0, channels - 1);
    if (round % 2 == 0) options.mask = mask;
    const int lanes = channels - options.first_channel;
    Pixels sums({lanes, 1}, 2);
    Pixels products = sums;
    for (Index i = 0; i < size.width * size.height * lanes; ++i) {
      const Index lane = i % lanes;
      if (options.mask && chosen.values[i / lanes] == 0) continue;
      const Index place = 2 * (i / lanes * channels + options.first_channel + lane);
      const std::complex<Number> first(a.values[place], a.values[place + 1]);
      const std::complex<Number> product = first * std::complex<Number>(b.values[place], b.values[place + 1]);
      sums.values[2 * lane] += first.real();
      sums.values[2 * lane + 1] += first.imag();
      products.values[2 * lane] += product.real();
      products.values[2 * lane + 1] += product.imag();
    }
    for (const auto& [statistic, expected] : {std::pair{Statistic::sum, sums}, {Statistic::dot, products}}) {
      const TestImage result = image(Pixels({lanes, 1}, 2), Type::s64c);
      measure_into(src, {{statistic, {result.data(), lanes, Type::s64c, device}}}, options);
      ASSERT_TRUE(matches(result.read(), expected)) << round;
    }
  }
}

TEST_P(Measures, IntegerResultsAreExactAndScratchMayHoldAnything) {
  const TestImage src =
      image(Pixels::from({1001, 3}, 1, [](Index, Index, int) { return 4e15L / 3 - 1.0L / 3; }), Type::s64);
  const TestImage result = noise({1, 1}, Type::s64, 1);
  const TestImage scratch = noise({kMeasureScratchBytes / 8, 1}, Type::u64, 1);
  measure_into(src, {{Statistic::sum, {result.data(), 1, Type::s64, device}}},
               {.scratch = {scratch.data(), kMeasureScratchBytes, Type::u8, device}});
  EXPECT_EQ(result.read().values[0], 1333333333333333.0L * 3003);
  scratch.read();
}

TEST_P(Measures, Refusals) {
  const TestImage src = noise({4, 4}, Type::u8, 3);
  const Signal one(1, Type::f64, device);
  EXPECT_TRUE(refuses(ErrorCode::option, "options.other is not given", [&] { measure(src, Statistic::psnr); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "there are 3 results", [&] { measure_into(src, {{Statistic::sum, one}}); }));
  EXPECT_TRUE(
      refuses(ErrorCode::channels, "first_channel", [&] { measure(src, Statistic::sum, {.first_channel = 3}); }));
}

TEST_F(WithCuda, ASignalOfMoreThanFourBillionElements) {
  constexpr Index kLength = (Index{1} << 32) + 12345;
  const Signal signal(kLength, Type::u8, Device::cuda(0));
  fill(251, signal);
  fill(255, signal.slice(kLength - 2, 1));
  EXPECT_EQ(measure(signal, {Statistic::sum, Statistic::maximum_x}),
            (std::vector<std::vector<double>>{{251.0 * kLength + 4}, {kLength - 2}}));
}

}  // namespace
}  // namespace opp::test
