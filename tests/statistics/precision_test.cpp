// Statistics of windows under an offset, on two plateaus, and beside a wild pixel.

#include <algorithm>
#include <cmath>

#include "support/harness.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(Precision);

/// Noise on a plateau to the left and another to the right, and perhaps one wild pixel.
struct Terrain {
  Type type;
  Number left;
  Number right;
  Number amplitude;
  std::optional<Number> wild = {};

  Pixels pixels(Size size, int channels, Random& random) const {
    return Pixels::from(size, channels, [&](Index x, Index y, int c) {
      if (wild && x == size.width / 3 && y == size.height / 2 && c == 0) return round_to(type, *wild);
      return round_to(type, (x < size.width / 2 ? left : right) + amplitude * random.real(0, 1));
    });
  }
};

constexpr Terrain kTerrains[] = {{Type::f32, 101325, 101325, 0.1},   {Type::f32, 0, 1e6, 4},
                                 {Type::f32, 0, 0, 1, -3e38},        {Type::f32, 1000, 1000, 1, NAN},
                                 {Type::f32, 0, 0, 1, INFINITY},     {Type::f64, -1e14, 3, 1},
                                 {Type::f64, 1e9, 0, 1e-3, 1e100},   {Type::u16, 65000, 10, 4},
                                 {Type::s32, 2e9, -2e9, 5},          {Type::s64, 0x1p62L, -0x1p62L, 9},
                                 {Type::u64, 0x1.fp63L, 0x1p53L, 9}, {Type::f16, 1000, 0, 8}};

/// One channel of a window, with zeros outside the image.
std::vector<Number> window_of(const Pixels& image, Rect window, int c) {
  std::vector<Number> values;
  for (Index y = window.y; y < window.y + window.height; ++y) {
    for (Index x = window.x; x < window.x + window.width; ++x)
      values.push_back(x >= 0 && y >= 0 && x < image.size.width && y < image.size.height ? image.at(x, y, c) : 0);
  }
  return values;
}

std::vector<Number> centred(std::vector<Number> values) {
  const Number first = values[0];
  Number sum = 0;
  for (Number& value : values) sum += value -= first;
  for (Number& value : values) value -= sum / static_cast<Number>(values.size());
  return values;
}

Number dot(const std::vector<Number>& a, const std::vector<Number>& b) {
  Number sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

testing::AssertionResult is_near(Number actual, Number expected, Number tolerance) {
  if (std::isfinite(expected) ? std::abs(actual - expected) <= tolerance : !std::isfinite(actual))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << actual << " should be " << expected << " within " << tolerance;
}

TEST_P(Precision, DeviationsOfWindows) {
  for (int round = 0; round < 4 * std::ssize(kTerrains); ++round) {
    const Terrain& terrain = kTerrains[round / 4];
    const Size window = round % 4 == 0 ? Size{3, 3} : random.size(20, 12);
    const TestImage dst = noise(random.size(50, 30), Type::f64, random.count(1, 4));
    const Pixels pixels =
        terrain.pixels({dst.width() + window.width - 1, dst.height() + window.height - 1}, dst.channels(), random);
    window_deviation(image(pixels, terrain.type), window, dst);
    const Pixels results = dst.read();
    for (Index y = 0; y < dst.height(); ++y) {
      for (Index i = 0; i < dst.width() * dst.channels(); ++i) {
        const int c = static_cast<int>(i % dst.channels());
        const auto values = centred(window_of(pixels, {i / dst.channels(), y, window.width, window.height}, c));
        const Number expected = std::sqrt(dot(values, values) / static_cast<Number>(values.size()));
        ASSERT_TRUE(is_near(results.at(i / dst.channels(), y, c), expected, 1e-11 * expected)) << round;
      }
    }
  }
}

TEST_P(Precision, ACheckerboardOfPressures) {
  const TestImage dst = noise({199, 99}, Type::f64, 1);
  const Pixels board = Pixels::from({200, 100}, 1, [](Index x, Index y, int) { return 101325 + (x + y) % 2 * 0.02L; });
  window_deviation(image(board, Type::f64), {2, 2}, dst);
  EXPECT_TRUE(matches(dst.read(), Pixels::from(dst.size(), 1, [](Index, Index, int) { return 0.01; }), 1e-10));
}

/// A score, and the size of which its error may be a small part.
std::pair<Number, Number> defined_score(const Pixels& src, const Pixels& pattern, Offset corner, int first, int last,
                                        MatchMethod method) {
  using enum MatchMethod;
  Number above = 0;
  Number energies[2] = {};
  for (int c = first; c < last; ++c) {
    auto w = window_of(src, {corner.x, corner.y, pattern.size.width, pattern.size.height}, c);
    auto p = window_of(pattern, {0, 0, pattern.size.width, pattern.size.height}, c);
    if (method == covariance || method == normalized_covariance) {
      w = centred(w);
      p = centred(p);
    }
    energies[0] += dot(w, w);
    energies[1] += dot(p, p);
    for (std::size_t i = 0; i < w.size(); ++i)
      above += method >= squared_distance ? (w[i] - p[i]) * (w[i] - p[i]) : w[i] * p[i];
  }
  const Number norms = std::sqrt(energies[0] * energies[1]);
  const Number size = method >= squared_distance ? above : norms;
  if (static_cast<int>(method) % 2 == 0) return {above, size};
  return norms == 0 ? std::pair<Number, Number>(-7, 0) : std::pair(above / norms, size / norms);
}

// The larger pattern goes through a Fourier transform on the CPU, and through planes on a GPU.
TEST_P(Precision, MatchingOfSmallAndLargePatterns) {
  for (int round = 0; round < 12 * std::ssize(kTerrains); ++round) {
    const Terrain& terrain = kTerrains[round / 12];
    const bool is_large = round % 12 >= 6;
    const MatchOptions options{.method = static_cast<MatchMethod>(round % 6),
                               .extent = random.pick<MatchExtent>({MatchExtent::valid, MatchExtent::full}),
                               .undefined = -7};
    const Size side = is_large ? Size{random.between(33, 40), 32} : Size{random.between(2, 7), random.between(1, 7)};
    const Pixels src =
        terrain.pixels(is_large ? Size{130, 70} : Size{40, 20}, random.count(1, is_large ? 2 : 3), random);
    // A pattern from the right plateau, or from across the step, matches one window exactly.
    const Offset found{random.chance(3) ? src.size.width / 2 - 1 : src.size.width - side.width, 2};
    const Pixels pattern =
        Pixels::from(side, src.channels, [&](Index x, Index y, int c) { return src.at(found.x + x, found.y + y, c); });
    const int growth = options.extent == MatchExtent::full ? 1 : -1;
    const Offset lead = growth > 0 ? Offset{side.width - 1, side.height - 1} : Offset{};
    const TestImage dst =
        noise({src.size.width + growth * (side.width - 1), src.size.height + growth * (side.height - 1)}, Type::f64,
              random.chance(2) ? 1 : src.channels);
    match_template(image(src, terrain.type), image(pattern, terrain.type), dst, options);
    const Pixels scores = dst.read();
    for (int sample = 0; sample < (is_large ? 40 : 200); ++sample) {
      const Index x = sample == 0 ? found.x + lead.x : random.between(0, dst.width() - 1);
      const Index y = sample == 0 ? found.y + lead.y : random.between(0, dst.height() - 1);
      const int c = random.count(0, dst.channels() - 1);
      const auto [expected, size] = defined_score(src, pattern, {x - lead.x, y - lead.y}, c,
                                                  dst.channels() == 1 ? src.channels : c + 1, options.method);
      ASSERT_TRUE(is_near(scores.at(x, y, c), expected, 1e-9 * size)) << "round " << round << " at " << x << ", " << y;
    }
  }
}

/// The mean over the windows at one scale, for a peak of 1.
Number defined_ssim(const Pixels& a, const Pixels& b, bool is_uniform, bool has_brightness) {
  const Index side = is_uniform ? 7 : 11;
  std::vector<Number> weights;
  Number total_weight = 0;
  for (Index k = 0; k < side * side; ++k) {
    const Index square = (k % side - 5) * (k % side - 5) + (k / side - 5) * (k / side - 5);
    total_weight += weights.emplace_back(is_uniform ? 1 : std::exp(static_cast<Number>(square) / -4.5L));
  }
  const Number correction = (is_uniform ? 49.0L / 48 : 1) / total_weight;
  const Size count{a.size.width - side + 1, a.size.height - side + 1};
  Number total = 0;
  for (Index y = 0; y < count.height; ++y) {
    for (Index x = 0; x < count.width; ++x) {
      const auto p = window_of(a, {x, y, side, side}, 0);
      const auto q = window_of(b, {x, y, side, side}, 0);
      const Number means[] = {dot(p, weights) / total_weight, dot(q, weights) / total_weight};
      Number covariance = 0;
      Number variances = 0;
      for (std::size_t k = 0; k < p.size(); ++k) {
        covariance += weights[k] * (p[k] - means[0]) * (q[k] - means[1]);
        variances += weights[k] * ((p[k] - means[0]) * (p[k] - means[0]) + (q[k] - means[1]) * (q[k] - means[1]));
      }
      const Number brightness = (2 * means[0] * means[1] + 1e-4) / (means[0] * means[0] + means[1] * means[1] + 1e-4);
      total +=
          (has_brightness ? brightness : 1) * (2 * covariance * correction + 9e-4) / (variances * correction + 9e-4);
    }
  }
  return total / static_cast<Number>(count.width * count.height);
}

Pixels disturbed(const Pixels& pixels, const Terrain& terrain, Random& random) {
  return Pixels::from(pixels.size, 1, [&](Index x, Index y, int) {
    return round_to(terrain.type, pixels.at(x, y, 0) + terrain.amplitude * random.real(0, 0.5));
  });
}

TEST_P(Precision, Ssim) {
  std::vector<Terrain> terrains(std::begin(kTerrains), std::end(kTerrains));
  std::erase_if(terrains, [](const Terrain& terrain) { return is_integer(terrain.type) && size_of(terrain.type) > 2; });
  terrains.push_back({Type::f64, 0, 0, 1, -1.7e308});
  terrains.push_back({Type::u8, 250, 0, 2});
  for (int round = 0; round < 2 * std::ssize(terrains); ++round) {
    const Terrain& terrain = terrains[round / 2];
    const Pixels a = terrain.pixels({random.between(30, 90), random.between(12, 34)}, 1, random);
    const Pixels b = disturbed(a, terrain, random);
    const SsimOptions options{1, static_cast<SsimWindow>(round % 2)};
    ASSERT_TRUE(is_near(ssim(image(a, terrain.type), image(b, terrain.type), options)[0],
                        defined_ssim(a, b, round % 2 == 1, true), 2e-5))
        << round;
  }
}

TEST_P(Precision, MultiscaleSsim) {
  const Terrain terrain{Type::f32, 4e6, 0, 2, -3e38};
  Pixels a = terrain.pixels({176, 176}, 1, random);
  Pixels b = disturbed(a, terrain, random);
  const double result = ssim(image(a, Type::f32), image(b, Type::f32), {.peak = 1, .multiscale = true})[0];
  Number expected = 1;
  for (const Number weight : {0.0448, 0.2856, 0.3001, 0.2363, 0.1333}) {
    expected *= std::pow(defined_ssim(a, b, false, a.size.width == 11), weight);
    for (Pixels* pixels : {&a, &b}) {
      *pixels = Pixels::from({pixels->size.width / 2, pixels->size.height / 2}, 1, [&](Index x, Index y, int) {
        return dot(window_of(*pixels, {2 * x, 2 * y, 2, 2}, 0), {0.25, 0.25, 0.25, 0.25});
      });
    }
  }
  EXPECT_NEAR(result, expected, 2e-5);
}

TEST_P(Precision, FloatsAskForTheirPeak) {
  const TestImage floats = noise({12, 12}, Type::f32, 1);
  EXPECT_TRUE(refuses(ErrorCode::option, "options.peak", [&] { ssim(floats, floats); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "options.peak", [&] { measure(floats, Statistic::psnr, {.other = floats}); }));
}

TEST_P(Precision, RingsAndWholeImages) {
  for (const Terrain& terrain :
       {Terrain{Type::f32, 1e6, 1e6, 1}, Terrain{Type::f64, 1e11, 1e11, 1}, Terrain{Type::s32, 2e9, 2e9, 3},
        Terrain{Type::s64, 0x1p62L, 0x1p62L, 9}, Terrain{Type::u64, 0x1.fp63L, 0x1.fp63L, 9}}) {
    const Pixels pixels = terrain.pixels({90, 70}, 1, random);
    const Pixels others = Pixels::from(pixels.size, 1, [&](Index x, Index y, int) {
      return round_to(terrain.type, pixels.at(x, y, 0) - terrain.left / 2 + random.real(0, 2));
    });
    const TestImage src = image(pixels, terrain.type);
    const auto a = centred(pixels.values);
    const auto b = centred(others.values);
    const Number deviation = std::sqrt(dot(a, a) / 6300);
    EXPECT_NEAR(measure(src, Statistic::deviation)[0], deviation, 1e-6 * deviation) << terrain.left;
    const TestImage other = image(others, terrain.type);
    const bool fits_double = terrain.left < 0x1p53;
    if (fits_double) {
      EXPECT_NEAR(measure(src, Statistic::quality_index, {.other = other})[0],
                  1.6 * dot(a, b) / (dot(a, a) + dot(b, b)), 1e-5)
          << terrain.left;
    }
    const TestImage ring = noise({1, 1}, Type::f64, 3);
    radial_profile(src.crop({0, 0, 1, 70}), 0, 0, ring, {.stretch = 100});
    const auto column = centred(window_of(pixels, {0, 0, 1, 70}, 0));
    EXPECT_NEAR(ring.read().values[2], std::sqrt(dot(column, column) / 70), 1e-12) << terrain.left;
  }
}

TEST_P(Precision, SumsOfLongIntegersAreExact) {
  for (const Type type : {Type::s64, Type::u64}) {
    const Pixels pixels = Terrain{type, 0x1p59L, type == Type::s64 ? -0x1p59L : 0, 1000}.pixels({20, 9}, 2, random);
    const TestImage dst = noise(pixels.size, type, 2);
    window_sum(image(pixels, type), {5, 3}, dst, {.border = Border::constant});
    EXPECT_TRUE(matches(dst.read(), Pixels::from(dst.size(), 2, [&](Index x, Index y, int c) {
                          return dot(window_of(pixels, {x - 2, y - 1, 5, 3}, c), std::vector<Number>(15, 1));
                        })));
  }
}

TEST_P(Precision, EvenBinsHaveNumPysEdges) {
  for (int round = 0; round < 60; ++round) {
    const auto type = random.pick<Type>({Type::f16, Type::f32, Type::f32, Type::f64, Type::f64});
    const double low = round < 10 ? 1 : random.real(-1, 1) * random.pick<double>({1, 1000});
    const double high = round < 10 ? 2 : low + random.real(0.001, 1) * random.pick<double>({0.01, 1, 1000});
    const Index bins = round < 10 ? 10 : random.length(500);
    std::vector<Number> edges;
    for (Index i = 0; i <= bins; ++i)
      edges.push_back(
          round_to(type, i == bins ? high : static_cast<double>(i) * ((high - low) / static_cast<double>(bins)) + low));
    // Each edge, and its neighbours on both sides.
    const Number last_place = type == Type::f16 ? 0x1p-10 : type == Type::f32 ? 0x1p-23 : 0x1p-52;
    const Pixels values = Pixels::from({bins + 1, 3}, 1, [&](Index x, Index y, int) {
      return round_to(type, edges[x] * (1 + static_cast<Number>(y - 1) * 0.75 * last_place));
    });
    Pixels expected({bins, 1}, 1);
    for (const Number value : values.values) {
      if (value >= edges.front() && value <= edges.back())
        ++expected.values[std::min(std::ranges::upper_bound(edges, value) - edges.begin(), bins) - 1];
    }
    const TestImage counts = noise({bins, 1}, Type::s32, 1);
    histogram(image(values, type), {{{counts.data(), bins, Type::s32, device}, low, high}}, {.include_high = true});
    ASSERT_TRUE(matches(counts.read(), expected)) << round;
  }
}

TEST_P(Precision, EveryInstructionSetGivesTheSameBits) {
  if (device.is_cuda()) GTEST_SKIP() << "a GPU sums in another order";
  for (const Terrain& terrain :
       {Terrain{Type::u8, 0, 0, 255}, Terrain{Type::f32, 0, 0, 1}, Terrain{Type::f64, 0, 1e9, 1}}) {
    const TestImage src = image(terrain.pixels({101, 96}, 1, random), terrain.type);
    const auto results = [&] {
      std::vector<Number> all{ssim(src, src.upside_down(), {.peak = terrain.amplitude})[0]};
      for (const auto& each :
           measure(src, {Statistic::deviation, Statistic::dot, Statistic::quality_index}, {.other = src.upside_down()}))
        all.push_back(each[0]);
      for (const Index side : {5, 24}) {
        const TestImage dst = noise({102 - side, 97 - side}, Type::f64, 1);
        match_template(src, src.crop({3, 4, side, side}), dst);
        const Pixels scores = dst.read();
        all.insert(all.end(), scores.values.begin(), scores.values.end());
      }
      return all;
    };
    std::vector<Number> simplest;
    on_simplest_back_end([&] { simplest = results(); });
    EXPECT_TRUE(results() == simplest) << terrain.amplitude << ", " << terrain.right;
  }
}

}  // namespace
}  // namespace opp::test
