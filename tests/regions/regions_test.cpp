#include <map>
#include <numeric>
#include <set>

#include "regions/shapes.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(Regions);

constexpr Connectivity kConnectivities[] = {Connectivity::four, Connectivity::eight};

Number most_of(const Pixels& pixels) { return std::ranges::max(pixels.values); }

TEST_P(Regions, AreNumberedInRasterOrder) {
  for_each_shape(random, [&](Pixels from) {
    const Type type = random.pick<Type>({Type::u8, Type::u8, Type::s8, Type::u16, Type::s32, Type::u64});
    const Number one = random.pick<Number>({1, highest(type)});
    const bool has_third = random.chance(4);
    for (Number& value : from.values) value = has_third && random.chance(4) ? 2 : value * one;
    const TestImage src = image(from, type);
    for (const Connectivity connectivity : kConnectivities) {
      const auto background = random.pick<std::optional<Index>>({0, 0, 1, 256, {}});
      const TestImage dst = noise(from.size, random.chance(2) ? Type::u32 : Type::s32, 1);
      const Pixels expected = reference_labels(from, connectivity, background);
      ASSERT_EQ(label(src, dst, {connectivity, background}), most_of(expected));
      ASSERT_TRUE(matches(dst.read(), expected));
    }
  });
}

TEST_P(Regions, SpanTheBandsOfManyThreads) {
  for (const int kind : {4, 5, 7}) {
    const Pixels from = shape(kind, {600, 520}, random);
    const TestImage dst = noise(from.size, Type::u32, 1);
    const Index count = label(image(from, Type::u8), dst);
    ASSERT_TRUE(matches(dst.read(), reference_labels(from, Connectivity::eight, 0)));
    EXPECT_EQ(count == 1, kind != 7);
  }
}

TEST_P(Regions, CompressionKeepsTheOrder) {
  for (int round = 0; round < 20; ++round) {
    const Index limit = random.length(5000);
    Pixels from =
        Pixels::from(random.size(90, 30), 1, [&](Index, Index, int) { return random.between(-2, limit + 2); });
    const TestImage labels = image(from, Type::s32);
    std::map<Number, Number> ranks;
    for (const Number value : from.values) {
      if (value >= 1 && value <= limit) ranks[value] = 0;
    }
    Number count = 0;
    for (auto& [value, rank] : ranks) rank = ++count;
    for (Number& value : from.values) value = ranks[value];
    ASSERT_EQ(compress_labels(labels, limit), count);
    ASSERT_TRUE(matches(labels.read(), from));
  }
}

TEST_P(Regions, HaveAreasBoxesAndCentroids) {
  for_each_shape(random, [&](const Pixels& mask) {
    const Pixels labels =
        reference_labels(mask, random.pick<Connectivity>({Connectivity::four, Connectivity::eight}), 0);
    const auto count = static_cast<Index>(most_of(labels));
    std::vector<std::vector<Index>> xs(count + 1);
    std::vector<std::vector<Index>> ys(count + 1);
    for (Index i = 0; i < std::ssize(labels.values); ++i) {
      xs[static_cast<Index>(labels.values[i])].push_back(i % mask.size.width);
      ys[static_cast<Index>(labels.values[i])].push_back(i / mask.size.width);
    }
    const std::vector<Region> regions = measure_regions(image(labels, Type::u32), count + 1);
    for (Index i = 1; i <= count; ++i) {
      const auto [area, box, centroid_x, centroid_y] = regions[i - 1];
      const auto [left, right] = std::ranges::minmax(xs[i]);
      const auto [top, bottom] = std::ranges::minmax(ys[i]);
      ASSERT_EQ(std::tuple(area, box.x, box.y, box.width, box.height),
                std::tuple(std::ssize(xs[i]), left, top, right - left + 1, bottom - top + 1));
      ASSERT_EQ(centroid_x, std::accumulate(xs[i].begin(), xs[i].end(), 0.0) / area);
      ASSERT_EQ(centroid_y, std::accumulate(ys[i].begin(), ys[i].end(), 0.0) / area);
    }
    EXPECT_TRUE(regions.back().area == 0 && std::isnan(regions.back().centroid_x));
  });
}

TEST_P(Regions, ContoursWalkEveryEdgeOnce) {
  for_each_shape(random, [&](const Pixels& mask) {
    const bool joins_corners = random.chance(2);
    const Connectivity connectivity = kConnectivities[joins_corners ? 1 : 0];
    const Pixels labels = reference_labels(mask, connectivity, 0);
    Pixels visited(mask.size, 1);
    Index outer = 0;
    Index holes = 0;
    for (const Contour& contour : find_contours(image(labels, Type::s32), {connectivity})) {
      ++(contour.is_hole ? holes : outer);
      ASSERT_EQ(contour.label, outer);
      Index twice_area = 0;
      Offset last = contour.points.back();
      for (const Offset point : contour.points) {
        ASSERT_LE(std::max(std::abs(point.x - last.x), std::abs(point.y - last.y)), 1);
        twice_area += last.x * point.y - point.x * last.y;
        visited.at(point.x, point.y, 0) = contour.label;
        last = point;
      }
      ASSERT_TRUE(contour.is_hole ? twice_area < 0 : twice_area >= 0);
    }
    const Pixels framed = Pixels::from({mask.size.width + 2, mask.size.height + 2}, 1, [&](Index x, Index y, int) {
      return is_inside(mask.size, {x - 1, y - 1}) ? mask.at(x - 1, y - 1, 0) : 0;
    });
    ASSERT_TRUE(matches(visited, Pixels::from(mask.size, 1, [&](Index x, Index y, int) {
                          const auto is_outside = [&](Offset at) { return framed.at(at.x, at.y, 0) == 0; };
                          const auto around = neighbours(framed.size, {x + 1, y + 1}, Connectivity::four);
                          return std::ranges::any_of(around, is_outside) ? labels.at(x, y, 0) : 0;
                        })));
    EXPECT_EQ(outer, most_of(labels));
    EXPECT_EQ(holes, most_of(reference_labels(framed, kConnectivities[joins_corners ? 0 : 1], 1)) - 1);
  });
}

TEST_P(Regions, AFloodReachesTheEnd) {
  for_each_shape(random, [&](const Pixels& mask) {
    const Type type = random.pick(kRealTypes);
    const int channels = random.count(1, 4);
    const int telling = random.count(0, channels - 1);
    const Pixels from = Pixels::from(mask.size, channels, [&](Index x, Index y, int c) {
      return (c == telling ? 20 - 10 * mask.at(x, y, 0) : 10) + random.count(0, 2);
    });
    const Offset seed =
        random.chance(2) ? Offset{} : Offset{random.between(0, mask.size.width - 1), mask.size.height / 2};
    const Connectivity connectivity = kConnectivities[random.count(0, 1)];
    const bool relative = random.chance(2);
    const FloodOptions options{connectivity, relative ? -2 : 10, relative ? 2 : 12, relative};
    Pixels expected(mask.size, 1);
    spread(expected, seed, 255, connectivity,
           [&](Index x, Index y) { return mask.at(x, y, 0) == (relative ? mask.at(seed.x, seed.y, 0) : 1); });
    const TestImage src = image(from, type);
    const TestImage dst = noise(mask.size, Type::u8, 1);
    flood(src, seed, dst, options);
    ASSERT_TRUE(matches(dst.read(), expected));
    flood_fill(src, seed, 11, options);
    ASSERT_TRUE(matches(src.read(), Pixels::from(mask.size, channels, [&](Index x, Index y, int c) {
                          return expected.at(x, y, 0) != 0 ? 11 : from.at(x, y, c);
                        })));
  });
}

Pixels reference_basins(const Pixels& heights, Connectivity connectivity) {
  const Size size = heights.size;
  const auto number = [&](Offset at) { return at.y * size.width + at.x; };
  const auto around = [&](Index i) { return neighbours(size, {i % size.width, i / size.width}, connectivity); };
  std::vector<Index> drains(heights.values.size());
  Pixels is_flat(size, 1);
  for (Index i = 0; i < std::ssize(drains); ++i) {
    drains[i] = i;
    for (const Offset other : around(i)) {
      if (heights.values[number(other)] < heights.values[drains[i]]) drains[i] = number(other);
    }
    is_flat.values[i] = drains[i] == i ? 1 : 0;
  }
  const Pixels flats = reference_labels(is_flat, connectivity, 0);
  std::map<Number, std::set<Index>> ways_out;
  for (Index i = 0; i < std::ssize(drains); ++i) {
    std::set<Index>& ways = ways_out[flats.values[i]];
    for (const Offset other : around(i)) {
      if (flats.values[number(other)] == 0 && heights.values[number(other)] == heights.values[i])
        ways.insert(number(other));
    }
  }
  std::map<Number, Number> minima;
  for (const auto& [flat, ways] : ways_out) {
    if (flat != 0 && ways.empty()) minima.emplace(flat, minima.size() + 1);
  }
  return Pixels::from(size, 1, [&](Index x, Index y, int) {
    Index i = number({x, y});
    while (!minima.contains(flats.values[i])) i = flats.values[i] == 0 ? drains[i] : *ways_out[flats.values[i]].begin();
    return minima[flats.values[i]];
  });
}

TEST_P(Regions, WaterRunsDownToItsMinimum) {
  for_each_shape(random, [&](Pixels from) {
    const Type type = random.pick<Type>({Type::u8, Type::s8, Type::u16, Type::s32, Type::f16, Type::f32});
    const int roughness = random.pick<int>({0, 1, 3, 50});
    for (Number& value : from.values) value = 5 * value + random.count(0, roughness) - (lowest(type) < 0 ? 3 : 0);
    const Connectivity connectivity = kConnectivities[random.count(0, 1)];
    const TestImage dst = noise(from.size, Type::u32, 1);
    const Pixels expected = reference_basins(from, connectivity);
    ASSERT_EQ(watershed(image(from, type), dst, {connectivity}), most_of(expected));
    ASSERT_TRUE(matches(dst.read(), expected));
  });
}

TEST_P(Regions, BadArgumentsAreNamed) {
  const TestImage src = noise({5, 4}, Type::u8, 1);
  const Pixels before = random.noise({5, 4}, Type::u32, 1);
  const TestImage dst = image(before, Type::u32);
  EXPECT_TRUE(refuses(ErrorCode::type, "src", [&] { label(noise({5, 4}, Type::f32, 1), dst); }));
  EXPECT_TRUE(refuses(ErrorCode::channels, "src", [&] { label(noise({5, 4}, Type::u8, 3), dst); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "dst", [&] { watershed(src.crop({0, 0, 4, 4}), dst); }));
  EXPECT_TRUE(refuses(ErrorCode::overlap, "dst", [&] { label(dst, dst); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "connectivity", [&] { label(src, dst, {static_cast<Connectivity>(8)}); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "highest", [&] { compress_labels(dst, -1); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "seed", [&] { flood_fill(dst, {5, 0}, 1); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "options.low", [&] { flood_fill(dst, {}, 1, {.low = 2, .high = 1}); }));
  EXPECT_TRUE(matches(dst.read(), before));
  EXPECT_EQ(label(src.crop({0, 0, 0, 4}), dst.crop({0, 0, 0, 4})), 0);
  EXPECT_TRUE(find_contours(dst.crop({0, 0, 0, 4})).empty());
}

}  // namespace
}  // namespace opp::test
