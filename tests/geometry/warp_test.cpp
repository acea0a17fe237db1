#include "geometry/warp_reference.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(Warp);

Number tolerance(Type type, Filter filter) {
  if (filter == Filter::nearest) return 0;
  if (is_integer(type)) return size_of(type) == 2 ? 0.54 : 0.501;
  return type == Type::f64 ? 1e-11 : 1e-4 + 128 * epsilon(type);
}

/// A number of 64ths, so that positions are exact in a float, and the reference has the same ties and edges.
double dyadic(Random& random, double low, double high) { return std::round(random.real(low, high) * 64) / 64; }

TEST_P(Warp, MatchesTheDefinition) {
  for (int round = 0; round < 250; ++round) {
    const Type type = random.pick(kWarpTypes);
    const int channels = random.count(1, 4);
    const Pixels pixels = random.noise(random.size(90, 40), type, channels);
    const TestImage dst = noise(random.size(round % 4 == 0 ? 160 : 40, 12), type, channels);
    const WarpOptions options = random_warp_options(random, channels);
    const auto back = Transform::affine(dyadic(random, -0.3, 1), dyadic(random, -1, 1), dyadic(random, -4, 10),
                                        dyadic(random, -0.2, 0.4), dyadic(random, -1, 2), dyadic(random, -4, 10));
    const Pixels expected = reference_warp(pixels, dst.read(), type, options, [&](Index x, Index y) {
      return back({static_cast<double>(x), static_cast<double>(y)});
    });
    warp_back(image(pixels, type), dst, back, options);
    ASSERT_TRUE(matches(dst.read(), expected, tolerance(type, options.filter))) << name_of(type) << ", round " << round;
  }
}

TEST_P(Warp, FollowsAPerspective) {
  for (int round = 0; round < 30; ++round) {
    const Type type = round % 2 == 0 ? Type::f32 : Type::f64;
    const Pixels pixels = random.noise({60, 50}, type, 1);
    const TestImage dst = noise({50, 40}, type, 1);
    const auto corner = [&](double x, double y) { return Point{x + random.real(-8, 8), y + random.real(-8, 8)}; };
    const std::array<Point, 4> from{corner(0, 0), corner(59, 0), corner(59, 49), corner(0, 49)};
    const std::array<Point, 4> to{Point{0, 0}, {49, 0}, {49, 39}, {0, 39}};
    const Transform back = Transform::from_quads(to, from);
    for (int i = 0; i < 4; ++i) ASSERT_NEAR(std::hypot(back(to[i]).x - from[i].x, back(to[i]).y - from[i].y), 0, 1e-10);
    const WarpOptions options{.filter = Filter::cubic, .border = Border::mirror};
    warp(image(pixels, type), dst, Transform::from_quads(from, to), options);
    const auto position = [&](Index x, Index y) { return back({static_cast<double>(x), static_cast<double>(y)}); };
    ASSERT_TRUE(matches(dst.read(), reference_warp(pixels, dst.read(), type, options, position),
                        type == Type::f32 ? 0.01 : 1e-8));
  }
}

TEST_P(Warp, GivesTheSameValuesAsTheSimplestBackEnd) {
  for (int round = 0; round < 120; ++round) {
    const Type type = random.pick(kWarpTypes);
    const int channels = random.count(1, 4);
    // Large enough for whole tiles to lie inside.
    const Pixels pixels = random.noise({random.between(100, 200), random.between(100, 160)}, type, channels);
    const TestImage dst = noise({random.between(130, 200), random.between(70, 140)}, type, channels);
    const TestImage expected(dst.read(), type, Device::cpu(), random);
    const WarpOptions options = random_warp_options(random, channels);
    const Transform back = round % 2 == 0 ? random_transform(random, pixels.size, dst.size())
                                          : Transform::rotation(random.real(-180, 180), {129, 65}, pixels.size) *
                                                Transform::scaling(0.7, 0.7);
    warp_back(image(pixels, type), dst, back, options);
    on_simplest_back_end([&] { warp_back(TestImage(pixels, type, Device::cpu(), random), expected, back, options); });
    ASSERT_TRUE(matches(dst.read(), expected.read())) << name_of(type) << ", round " << round;
  }
}

TEST_P(Warp, RemapsFromEveryFormOfMap) {
  for (int round = 0; round < 200; ++round) {
    const Type type = random.pick(kWarpTypes);
    const int channels = random.count(1, 4);
    const Pixels pixels = random.noise(random.size(70, 30), type, channels);
    const TestImage dst = noise(random.size(150, 5), type, channels);
    const WarpOptions options = random_warp_options(random, channels);
    const int form = round % 5;
    const double margin =
        random.chance(2)
            ? 9
            : -std::min<double>(4, static_cast<double>(std::min(pixels.size.width, pixels.size.height)) / 2);
    const Pixels positions = Pixels::from(dst.size(), 2, [&](Index, Index, int c) -> Number {
      if (form < 3 && random.chance(60)) return random.pick<Number>({NAN, INFINITY, -INFINITY});
      const double at =
          random.real(-margin, static_cast<double>(c == 0 ? pixels.size.width : pixels.size.height) + margin);
      return form == 4 ? std::round(at) : std::round(at * 32) / 32;
    });
    const auto plane = [&](int c) {
      return Pixels::from(dst.size(), 1, [&](Index x, Index y, int) { return positions.at(x, y, c); });
    };
    const Type map_type = form == 2 ? Type::f64 : Type::f32;
    const TestImage pairs = image(positions, map_type);
    const TestImage xs = image(plane(0), map_type);
    const TestImage ys = image(plane(1), map_type);
    const TestImage whole = noise(dst.size(), Type::s16, 2);
    const TestImage fractions = noise(dst.size(), Type::u16, 1);
    const Map floats = random.chance(2) ? Map{pairs} : Map{xs, ys};
    compact_map(floats, whole, fractions);

    const Pixels expected = reference_warp(pixels, dst.read(), type, options, [&](Index x, Index y) {
      return Point{static_cast<double>(positions.at(x, y, 0)), static_cast<double>(positions.at(x, y, 1))};
    });
    remap(image(pixels, type), dst, form < 3 ? floats : form == 3 ? Map{whole, fractions} : Map{whole}, options);
    ASSERT_TRUE(matches(dst.read(), expected, tolerance(type, options.filter))) << name_of(type) << ", round " << round;
  }
}

TEST_P(Warp, ABatchEqualsItsImages) {
  for (int round = 0; round < 24; ++round) {
    const Type type = random.pick(kWarpTypes);
    const int channels = random.count(1, 4);
    const WarpOptions options = random_warp_options(random, channels);
    const ResizeOptions resizing{.filter = static_cast<Filter>(random.count(0, 6)), .keep_alpha = options.keep_alpha};
    const Index count = round < 4 ? 170 : random.between(1, 6);
    const Index most = count > 100 ? 12 : 150;
    // With one large image, a GPU prepares all of them first.
    const auto dst_size = [&](Index i) { return round < 2 && i == 1 ? Size{130, 100} : random.size(most, most); };
    std::vector<TestImage> images;
    images.reserve(3 * count);
    std::vector<WarpItem> items;
    std::vector<ImagePair> pairs;
    for (Index i = 0; i < count; ++i) {
      const TestImage& src = images.emplace_back(noise(random.size(most, most), type, channels));
      const TestImage& dst = images.emplace_back(noise(dst_size(i), type, channels));
      images.push_back(image(dst.read(), type));
      items.push_back({src, dst, random_transform(random, src.size(), dst.size()).inverse()});
      pairs.push_back({src, dst});
    }
    const auto expect_same = [&](const std::function<void(const WarpItem&, const ImageView&)>& alone) {
      for (Index i = 0; i < count; ++i) {
        alone(items[i], images[3 * i + 2]);
        ASSERT_TRUE(matches(images[3 * i + 1].read(), images[3 * i + 2].read()))
            << "round " << round << ", image " << i;
      }
    };
    warp_batch(items, options);
    expect_same([&](const WarpItem& item, const ImageView& dst) { warp(item.src, dst, item.transform, options); });
    resize_batch(pairs, resizing);
    expect_same([&](const WarpItem& item, const ImageView& dst) { resize(item.src, dst, resizing); });
  }
}

TEST_P(Warp, KnownAnswers) {
  const TestImage one = noise({1, 1}, Type::f64, 1);
  remap(image({{2, 2}, 1, {0, 10, 100, 110}}, Type::f64), one, {image({{1, 1}, 2, {0.1, 0.1}}, Type::f64)});
  EXPECT_TRUE(matches(one.read(), {{1, 1}, 1, {11}}, 1e-12));

  const TestImage square = image({{2, 2}, 1, {1, 2, 3, 4}}, Type::u8);
  const TestImage nines = image({{2, 2}, 1, {9, 9, 9, 9}}, Type::u8);
  warp(square, nines, Transform::translation(1, 0), {.keep_outside = true});
  EXPECT_TRUE(matches(nines.read(), {{2, 2}, 1, {9, 1, 9, 3}}));
  warp(square, nines, Transform::translation(1, 0));
  EXPECT_TRUE(matches(nines.read(), {{2, 2}, 1, {0, 1, 0, 3}}));
}

TEST_P(Warp, QuarterTurnsMoveValuesUnchanged) {
  for (int round = 0; round < 60; ++round) {
    const Type type = random.pick(kWarpTypes);
    const Pixels pixels = random.hard_values(random.size(150, 100), type, random.count(1, 4));
    const Size size = rotated_size(pixels.size, 90);
    const TestImage dst = noise(size, type, pixels.channels);
    // A matrix from the C library's cosine is a hair off, which must not leave an edge out.
    const double c = std::cos(std::numbers::pi / 2);
    const bool by_hand = round % 4 == 0 && is_integer(type) && size_of(type) <= 2;
    const WarpOptions options{.filter = static_cast<Filter>(round % 6), .keep_outside = round % 8 < 4};
    by_hand ? warp(image(pixels, type), dst, Transform::affine(c, 1, 0, -1, c, static_cast<double>(size.height - 1)),
                   options)
            : rotate(image(pixels, type), dst, random.pick<double>({90, -270, 450}), options);
    ASSERT_TRUE(matches(dst.read(), Pixels::from(size, pixels.channels,
                                                 [&](Index x, Index y, int channel) {
                                                   return pixels.at(size.height - 1 - y, x, channel);
                                                 })))
        << name_of(type) << ", round " << round;
  }
}

TEST_P(Warp, WildPositionsReadNothingStray) {
  const std::vector<Number> wild = {1e9, -1e9, 3e38, -3e38, 0x1p31, -0x1p31, 0x1p24, 1e-30, -1e-30, NAN, INFINITY};
  const Pixels positions = Pixels::from(
      {121, 1}, 2, [&](Index x, Index, int c) { return round_to(Type::f32, wild[c == 0 ? x % 11 : x / 11]); });
  const Pixels flat = Pixels::from({7, 5}, 3, [](Index, Index, int) { return 77; });
  for (int round = 0; round < 30; ++round) {
    const WarpOptions options{
        .filter = static_cast<Filter>(round % 6), .border = static_cast<Border>(round % 5), .fill = 77};
    const TestImage dst = noise(positions.size, Type::u8, 3);
    const Pixels expected = Pixels::from(dst.size(), 3, [](Index, Index, int) { return 77; });
    remap(image(flat, Type::u8), dst, {image(positions, Type::f32)}, options);
    ASSERT_TRUE(matches(dst.read(), expected));
    // The horizon crosses this one, and the numbers of the next overflow a float.
    warp_back(image(flat, Type::u8), dst, {{{1, 0, 0}, {0, 1, 1}, {-1, 0, 60}}}, options);
    warp_back(image(flat, Type::u8), dst, Transform::affine(1e300, 0, -1e300, 1e30, 1, 0), options);
    ASSERT_TRUE(matches(dst.read(), expected));
  }
}

TEST_P(Warp, ALongImageKeepsItsFractions) {
  const Pixels ramp = Pixels::from({200000, 1}, 1, [](Index x, Index, int) { return x % 2 * 1000; });
  const TestImage dst = noise({2, 1}, Type::u16, 1);
  warp_back(image(ramp, Type::u16), dst, Transform::translation(199990.001, 0));
  EXPECT_TRUE(matches(dst.read(), {{2, 1}, 1, {1, 999}}));
}

TEST_P(Warp, FitsAndFollowsMapCoordinates) {
  const auto on_map = [](double x, double y) { return Point{500000.1 + x, 5400000.2 + y}; };
  const std::array<Point, 4> ground{on_map(0, 0), on_map(4, 0.3), on_map(3.6, 4.4), on_map(0.4, 3.1)};
  const std::array<Point, 4> corners{Point{0, 0}, {39, 0}, {39, 29}, {0, 29}};
  std::array<Point, 4> moved;
  for (int i = 0; i < 4; ++i) moved[i] = {ground[i].x + 3, ground[i].y + 4};
  for (const int count : {3, 4}) {
    const auto fit = [&](const std::array<Point, 4>& from, const std::array<Point, 4>& to) {
      return count == 4 ? Transform::from_quads(from, to)
                        : Transform::from_triangles({from[0], from[1], from[2]}, {to[0], to[1], to[2]});
    };
    const Transform shift = fit(ground, moved);
    for (int i = 0; i < 9; ++i) EXPECT_EQ(shift.m[i / 3][i % 3], Transform::translation(3, 4).m[i / 3][i % 3]);
    for (int i = 0; i < count; ++i) {
      const auto distance = [](Point a, Point b) { return std::hypot(a.x - b.x, a.y - b.y); };
      EXPECT_LT(distance(fit(ground, corners)(ground[i]), corners[i]), 1e-7);
      EXPECT_LT(distance(fit(corners, ground).inverse()(ground[i]), corners[i]), 1e-7);
      EXPECT_LT(distance(fit(ground, corners).inverse()(corners[i]), ground[i]), 1e-7);
    }
    // A texture that repeats over the map is read millions of pixels away.
    const Transform back = fit(corners, ground);
    const Pixels pixels = random.noise({7, 5}, Type::f32, 1);
    const TestImage dst = noise({40, 30}, Type::f32, 1);
    const WarpOptions options{.border = Border::wrap};
    const Pixels expected = reference_warp(pixels, dst.read(), Type::f32, options, [&](Index x, Index y) {
      const Point at = back({static_cast<double>(x), static_cast<double>(y)});
      return Point{std::fmod(at.x, 7), std::fmod(at.y, 5)};
    });
    warp(image(pixels, Type::f32), dst, fit(ground, corners), options);
    EXPECT_TRUE(matches(dst.read(), expected, 1e-3));
  }
  EXPECT_NO_THROW(Transform::from_triangles({on_map(0, 0), on_map(0.01, 0), on_map(0, 0.01)},
                                            {corners[0], corners[1], corners[2]}));
  EXPECT_TRUE(refuses(ErrorCode::option, "lie on a line", [&] {
    Transform::from_triangles({on_map(0, 0), on_map(0.1, 0.3), on_map(0.7, 2.1)}, {corners[0], corners[1], corners[2]});
  }));
}

TEST_P(Warp, ACompactMapMovesNoFarPosition) {
  const std::vector<Number> places = {2.5,   -32766, 32766.5, NAN,   -INFINITY, INFINITY,
                                      32767, -32767, -40000,  35000, 1e9};
  const auto map_of = [&](Index count) {
    return image(Pixels::from({count, count}, 2, [&](Index x, Index y, int c) { return places[c == 0 ? x : y]; }),
                 Type::f64);
  };
  const TestImage src = noise({7, 5}, Type::u8, 1);
  for (int round = 0; round < 30; ++round) {
    const WarpOptions options{
        .filter = static_cast<Filter>(round % 3), .border = static_cast<Border>(round % 5), .fill = 77};
    const bool repeats = options.border != Border::constant && options.border != Border::replicate;
    const TestImage floats = map_of(round < 15 ? 6 : std::ssize(places));
    const TestImage whole = noise(floats.size(), Type::s16, 2);
    const TestImage fractions = noise(floats.size(), Type::u16, 1);
    const TestImage dst = noise(floats.size(), Type::u8, 1);
    compact_map({floats}, whole, fractions);
    remap(src, dst, {floats}, options);
    const Pixels exact = dst.read();
    const auto run = [&] { remap(src, dst, {whole, fractions}, options); };
    if (repeats && round >= 15 && !device.is_cuda()) {
      EXPECT_TRUE(refuses(ErrorCode::option, "32767", run));
      continue;
    }
    run();
    ASSERT_TRUE(matches(dst.read(), Pixels::from(dst.size(), 1,
                                                 [&](Index x, Index y, int) {
                                                   return repeats && std::max(x, y) >= 6 ? 77 : exact.at(x, y, 0);
                                                 })))
        << round;
  }
  const TestImage origin = image(Pixels({1, 1}, 2), Type::s16);
  EXPECT_NO_THROW(remap(noise({32767, 1}, Type::u8, 1), noise({1, 1}, Type::u8, 1), {origin}));
  EXPECT_TRUE(refuses(ErrorCode::size, "map.first is s16",
                      [&] { remap(noise({40000, 1}, Type::u8, 1), noise({1, 1}, Type::u8, 1), {origin}); }));
}

TEST_P(Warp, RefusesBadArguments) {
  const TestImage src = noise({8, 8}, Type::u8, 3);
  const TestImage dst = noise({8, 8}, Type::u8, 3);
  const Pixels before = dst.read();
  EXPECT_TRUE(refuses(ErrorCode::option, "transform is singular",
                      [&] { warp(src, dst, Transform::affine(0.1, 0.3, 0, 0.2, 0.6, 0)); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "not finite", [&] { warp_back(src, dst, Transform::translation(NAN, 0)); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "last row", [&] { warp_back(src, dst, {{{1, 0, 0}, {0, 1, 0}}}); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "degrees is", [&] { rotate(src, dst, INFINITY); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "only resize", [&] { rotate(src, dst, 1, {.filter = Filter::area}); }));
  EXPECT_TRUE(refuses(ErrorCode::overlap, "overlap", [&] { rotate(dst, dst, 1); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "src is 0 x 0", [&] { rotate(src.crop({}), dst, 1); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "lie on a line",
                      [] { Transform::from_triangles({Point{0, 0}, {1, 1}, {3, 3}}, {Point{0, 0}, {1, 0}, {0, 1}}); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "map.first is 4 x 8", [&] { remap(src, dst, {noise({4, 8}, Type::f32, 2)}); }));
  EXPECT_TRUE(
      refuses(ErrorCode::channels, "map.second must hold y", [&] { remap(src, dst, {noise({8, 8}, Type::f32, 1)}); }));
  EXPECT_TRUE(refuses(ErrorCode::type, "map.second is f32",
                      [&] { remap(src, dst, {noise({8, 8}, Type::s16, 2), noise({8, 8}, Type::f32, 1)}); }));
  const WarpItem crossing[] = {{src, dst.crop({0, 0, 5, 8}), {}}, {src, dst.crop({4, 0, 4, 8}), {}}};
  EXPECT_TRUE(refuses(ErrorCode::overlap, "dst[1]", [&] { warp_batch(crossing); }));
  const WarpItem singular[] = {{src, dst.crop({0, 0, 4, 8}), {}},
                               {src, dst.crop({4, 0, 4, 8}), Transform::scaling(0, 1)}};
  EXPECT_TRUE(refuses(ErrorCode::option, "singular, so it leaves nothing of the image (in image 1",
                      [&] { warp_batch(singular); }));
  EXPECT_TRUE(matches(dst.read(), before));
}

TEST_P(Warp, Mirrors) {
  for (int round = 0; round < 300; ++round) {
    const Type type = random.pick<Type>({Type::u8, Type::u8, Type::s16, Type::f32, Type::u64});
    const int channels = random.count(1, 4);
    const Size most = round % 10 == 0 ? Size{7000, 3} : round % 2 == 0 ? Size{700, 6} : Size{50, 40};
    const TestImage src = noise(random.size(most.width, most.height), type, channels);
    const TestImage other = noise(src.size(), type, channels);
    const TestImage& dst = random.chance(2) ? src : other;
    const auto flip = static_cast<Flip>(round % 3);
    const bool keep_alpha = channels == 4 && random.chance(2);
    const Pixels pixels = src.read();
    Pixels expected = Pixels::from(src.size(), channels, [&](Index x, Index y, int c) {
      return pixels.at(flip == Flip::top_bottom ? x : src.width() - 1 - x,
                       flip == Flip::left_right ? y : src.height() - 1 - y, c);
    });
    if (keep_alpha) expected = with_alpha_of(dst.read(), expected);
    mirror(src, dst, flip, {keep_alpha});
    ASSERT_TRUE(matches(dst.read(), expected)) << round;
  }
}

TEST_P(Warp, ThreadsKeepToTheirOwnPixels) {
  const TestImage src = noise({700, 400}, Type::u8, 3);
  const TestImage dst = noise({640, 300}, Type::u8, 3);
  set_cpu_threads(1);
  rotate(src, dst, 4);
  const Pixels alone = dst.read();
  set_cpu_threads(0);
  for (int round = 0; round < 3; ++round) {
    rotate(src, dst, 4);
    ASSERT_TRUE(matches(dst.read(), alone));
  }
}

}  // namespace
}  // namespace opp::test
