#include <cmath>

#include "volume/voxels.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(VolumeGeometry);

using Place = std::array<double, 3>;

/// The weight of a voxel at this distance. The cubic is Catmull and Rom's.
Number weight_at(Filter filter, Number offset) {
  const Number d = std::abs(offset);
  if (filter == Filter::nearest) return offset > -0.5 && offset <= 0.5 ? 1 : 0;
  if (filter == Filter::linear) return std::max<Number>(1 - d, 0);
  return d < 1 ? (1.5 * d - 2.5) * d * d + 1 : d < 2 ? ((-0.5 * d + 2.5) * d - 4) * d + 2 : 0;
}

Number interpolated(const Voxels& src, Place at, int c, Filter filter, Border border, Number fill) {
  Number sum = 0;
  for_each_voxel({4, 4, 4}, [&](Index i, Index j, Index k) {
    const auto near = [&](int axis, Index tap) { return static_cast<Index>(std::floor(at[axis])) + tap - 1; };
    const auto weight = [&](int axis, Index tap) { return weight_at(filter, near(axis, tap) - Number{at[axis]}); };
    const Number all = weight(0, i) * weight(1, j) * weight(2, k);
    if (all != 0) sum += all * src.extended(near(0, i), near(1, j), near(2, k), c, border, fill);
  });
  return sum;
}

Transform3 random_transform(Random& random) {
  Transform3 transform;
  for (auto& row : transform.m) {
    for (int i = 0; i < 4; ++i) row[i] += i < 3 ? random.real(-0.3, 0.3) : random.real(-2, 2);
  }
  return transform;
}

Place moved(const Transform3& transform, Index x, Index y, Index z) {
  Place to{};
  for (int i = 0; const auto& row : transform.m) to.at(i++) = row[0] * x + row[1] * y + row[2] * z + row[3];
  return to;
}

TEST_P(VolumeGeometry, WarpsAndMapsInterpolate) {
  for (int round = 0; round < 48; ++round) {
    const Type type = kRealTypes[round % 12];
    const bool only_picks = type == Type::u64 || type == Type::s64;
    const Filter filter =
        only_picks ? Filter::nearest : random.pick<Filter>({Filter::nearest, Filter::linear, Filter::cubic});
    const int channels = random.pick<int>({1, 1, 2, 3, 5});
    const Voxels from = random_voxels(random, random_size(random, {12, 9, 9}), type, channels);
    const Voxels before = random_voxels(random, random_size(random, {round % 4 == 0 ? 40 : 8, 9, 6}), type, channels);
    const Transform3 transform = random_transform(random);
    const WarpOptions options{
        .filter = filter, .border = random_border(random), .fill = 9, .keep_outside = random.chance(4)};
    const TestImage src = image(from.stacked, type);
    const TestImage dst = image(before.stacked, type);
    const Voxels places =
        Voxels::from(before.size, 3, [&](Index x, Index y, Index z, int c) { return moved(transform, x, y, z)[c]; });
    const ConstVolumeBatch source(src, from.size.depth);
    const VolumeBatch result(dst, before.size.depth);
    random.chance(2) ? warp_back(source, result, transform, options)
                     : remap(source, result, {image(places.stacked, Type::f64), before.size.depth}, options);
    const Voxels expected = Voxels::from(before.size, channels, [&](Index x, Index y, Index z, int c) {
      const Place at = moved(transform, x, y, z);
      const bool is_inside = std::ranges::min(at) >= 0 && at[0] <= from.size.width - 1 &&
                             at[1] <= from.size.height - 1 && at[2] <= from.size.depth - 1;
      if (options.keep_outside && !is_inside) return before.at(x, y, z, c);
      return std::clamp(interpolated(from, at, c, filter, options.border, 9), lowest(type), highest(type));
    });
    const Number tolerance = is_integer(type) ? (size_of(type) == 2 ? 0.55 : 0.501) : 1000 * epsilon(type);
    ASSERT_TRUE(matches(dst.read(), expected.stacked, filter == Filter::nearest ? 0 : tolerance)) << "round " << round;
  }
}

TEST_P(VolumeGeometry, LinearFiltersGiveTheSameBytesOnEveryBackEnd) {
  for (int round = 0; round < 90; ++round) {
    const Type type = random.pick<Type>({Type::u8, Type::u16, Type::s16, Type::f32});
    const int channels = random.pick<int>({1, 1, 2, 3});
    const Voxels from = random_voxels(random, random_size(random, {round % 2 == 0 ? 150 : 12, 12, 12}), type, channels);
    const Voxels before = random_voxels(random, random_size(random, {round % 2 == 0 ? 80 : 8, 9, 6}), type, channels);
    const Transform3 transform = random_transform(random);
    const Voxels places = Voxels::from(before.size, 3, [&](Index x, Index y, Index z, int c) {
      return random.chance(20) ? random.pick<double>({-1, 0, -1e-20, 7, 11, 3e9, -3e9, NAN})
                               : static_cast<float>(moved(transform, x, y, z)[c]);
    });
    const WarpOptions options{.border = random_border(random), .fill = 9, .keep_outside = random.chance(4)};
    const auto result_on = [&](Device own) {
      const TestImage src(from.stacked, type, own, random);
      const TestImage dst(before.stacked, type, own, random);
      const TestImage map(places.stacked, Type::f32, own, random);
      const ConstVolumeBatch source(src, from.size.depth);
      const VolumeBatch result(dst, before.size.depth);
      if (round % 3 == 0) warp_back(source, result, transform, options);
      if (round % 3 == 1) remap(source, result, {map, before.size.depth}, options);
      if (round % 3 == 2) resize(source, result, {.antialias = false});
      return dst.read();
    };
    const Pixels result = result_on(device);
    on_simplest_back_end([&] { EXPECT_TRUE(matches(result, result_on(Device::cpu()))) << "round " << round; });
  }
}

TEST_P(VolumeGeometry, AForwardTransformIsInverted) {
  const Voxels from = random_voxels(random, {5, 4, 3}, Type::u16);
  const TestImage dst = noise({3, 20}, Type::u16, 1);
  warp({image(from.stacked, Type::u16), 3}, VolumeBatch(dst, 4),
       Transform3{{{0, 0, 1, 0}, {-1, 0, 0, 4}, {0, 1, 0, 0}}});
  const auto turned = [&](Index x, Index y, Index z, int) { return from.at(4 - y, z, x); };
  EXPECT_TRUE(matches(dst.read(), Voxels::from({3, 5, 4}, 1, turned).stacked));
}

TEST_P(VolumeGeometry, APositionThatIsNotFiniteGetsTheFill) {
  const TestImage map = image({{3, 1}, 3, {0, 0, NAN, INFINITY, 0, 0, 0, -1e30, 0}}, Type::f32);
  const TestImage dst = noise({3, 1}, Type::u8, 1);
  remap({image({{1, 2}, 1, {5, 5}}, Type::u8), 2}, VolumeBatch(dst, 1), {map, 1}, {.border = Border::wrap, .fill = 9});
  EXPECT_TRUE(matches(dst.read(), {{3, 1}, 1, {9, 9, 5}}));
}

TEST_P(VolumeGeometry, ResizeInterpolatesBetweenCentres) {
  for (int round = 0; round < 30; ++round) {
    const Type type = random.pick<Type>({Type::u8, Type::u16, Type::f32});
    const int channels = random.pick<int>({1, 1, 3});
    const Voxels from = random_voxels(random, random_size(random, {20, 6, 7}), type, channels);
    Size3 size = random_size(random, {20, 6, 7});
    if (round % 5 == 0) size.depth = from.size.depth;
    if (round % 5 == 1) size = {from.size.width, from.size.height, size.depth};
    const TestImage dst = noise(Voxels::stacked_size(size), type, channels);
    resize({image(from.stacked, type), from.size.depth}, VolumeBatch(dst, size.depth), {.antialias = false});
    const auto place = [](Index i, Index src, Index to) { return (i + 0.5) * src / to - 0.5; };
    const Voxels expected = Voxels::from(size, channels, [&](Index x, Index y, Index z, int c) {
      const Place at{place(x, from.size.width, size.width), place(y, from.size.height, size.height),
                     place(z, from.size.depth, size.depth)};
      return interpolated(from, at, c, Filter::linear, Border::replicate, 0);
    });
    ASSERT_TRUE(matches(dst.read(), expected.stacked, is_integer(type) ? 1.25 : 1e-3)) << "round " << round;
  }
}

TEST_P(VolumeGeometry, ATextureGivesTheBytesOfMemory) {
  for (const Type type : {Type::u8, Type::s8, Type::u16, Type::s32, Type::f16, Type::f32}) {
    const int channels = random.pick<int>({1, 2, 4});
    const Voxels from = random_voxels(random, {9, 7, 5}, type, channels);
    const TestImage src(from.stacked, type, device, random, true);
    const TexelArray array({9, 7, 5}, type, channels, device);
    for (Index z = 0; z < 5; ++z) copy(src.crop({0, 7 * z, 9, 7}), array.slice(z));
    const Texture texture(array);
    const TestImage expected = noise({11, 24}, type, channels);
    const TestImage dst = noise({11, 24}, type, channels);
    const Transform3 transform = random_transform(random);
    for (const Filter filter : {Filter::nearest, Filter::cubic, Filter::linear}) {
      resize(ConstVolumeBatch(src, 5), VolumeBatch(expected, 4), {filter});
      resize(ConstVolumeBatch::of_array(array), VolumeBatch(dst, 4), {filter});
      ASSERT_TRUE(matches(dst.read(), expected.read())) << name_of(type);
      warp(ConstVolumeBatch(src, 5), VolumeBatch(expected, 4), transform, {filter});
      warp(ConstVolumeBatch::of_array(texture), VolumeBatch(dst, 4), transform, {filter});
      ASSERT_TRUE(matches(dst.read(), expected.read())) << name_of(type);
    }
    warp(ConstVolumeBatch::of_array(array), VolumeBatch(dst, 4), transform, {.precision = Precision::fast});
    const Number spread = is_integer(type) ? highest(type) - lowest(type) : 200;
    ASSERT_TRUE(matches(dst.read(), expected.read(), 3 * spread / 256 + 1)) << name_of(type);
  }
}

TEST_P(VolumeGeometry, EachTakesBatches) {
  std::vector<double> numbers;
  for (Index i = 0; i < kMostTestImages; ++i) {
    const Transform3 transform = random_transform(random);
    for (const auto& row : transform.m) numbers.insert(numbers.end(), std::begin(row), std::end(row));
  }
  const auto larger = [](Size slice) { return Size{slice.width + 2, 5 * slice.height}; };
  for (const bool warps : {false, true}) {
    const BatchTest test{{{Type::u8, 3, stack_of}}, {{Type::u8, 3, larger}}, {1, 1}, {20, 4}};
    check_batches(test, device, random, [&](const BatchCall& call) {
      const ConstVolumeBatch src(call.src[0], kTestDepth);
      const Each matrices({&numbers[12 * call.first], {12, src.count()}, 96, Type::f64, 1});
      warps ? warp(src, VolumeBatch(call.dst[0], 5), matrices, {.fill = {1, 2, 3}}, call.stream)
            : resize(src, VolumeBatch(call.dst[0], 5), {}, call.stream);
    });
  }
}

TEST_P(VolumeGeometry, BadArgumentsAreNamed) {
  const TestImage from = noise({5, 12}, Type::u8, 1);
  const Pixels before = random.noise({5, 12}, Type::u8, 1);
  const TestImage to = image(before, Type::u8);
  const ConstVolumeBatch src(from, 3);
  const VolumeBatch dst(to, 4);
  EXPECT_TRUE(refuses(ErrorCode::option, "singular", [&] { warp(src, dst, Transform3{{{1}, {0, 1}, {}}}); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "not affine", [&] { warp_back(src, dst, Each(std::vector(16, 1.0), 16)); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "transform has 9", [&] { warp(src, dst, Each(std::vector(9, 1.0), 9)); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "filter", [&] { warp(src, dst, Transform3(), {Filter::lanczos3}); }));
  EXPECT_TRUE(refuses(ErrorCode::channels, "map", [&] { remap(src, dst, {noise({5, 12}, Type::f32, 2), 4}); }));
  EXPECT_TRUE(
      refuses(ErrorCode::option, "cubic", [&] { resize(src, dst, {.filter = Filter::cubic, .cubic = {1, 0}}); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "empty", [&] { resize({from.crop({0, 0, 5, 0}), 0}, dst); }));
  EXPECT_TRUE(matches(to.read(), before));
}

}  // namespace
}  // namespace opp::test
