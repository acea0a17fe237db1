#include <algorithm>

#include "support/harness.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(Color);

/// The standards' own equations, solved for R, G and B.
Number reference(Number y, Number u, Number v, int channel, const ColorOptions& options) {
  const bool limited = options.range == ColorRange::limited;
  const ColorMatrix& matrix = options.matrix;
  const Number luma = limited ? (y - 16) / 219 : y / 255;
  const Number red = luma + (v - 128) / (limited ? 224 : 255) / matrix.v_max * (1 - matrix.kr);
  const Number blue = luma + (u - 128) / (limited ? 224 : 255) / matrix.u_max * (1 - matrix.kb);
  const Number green = (luma - matrix.kr * red - matrix.kb * blue) / (1 - matrix.kr - matrix.kb);
  return std::clamp<Number>(255 * (channel == 0   ? red
                                   : channel == 1 ? green
                                                  : blue) -
                                (options.truncate ? 0.5 : 0),
                            0, 255);
}

TEST_P(Color, Nv12FollowsTheStandards) {
  for (int round = 0; round < 120; ++round) {
    const ColorOptions options{
        random.pick<ColorMatrix>(
            {ColorMatrix::bt601(), ColorMatrix::bt709(), ColorMatrix::bt2020(), {0.299, 0.114, 0.436, 0.615}}),
        random.pick<ColorRange>({ColorRange::limited, ColorRange::full}), random.chance(4)};
    const auto format =
        random.pick<PixelFormat>({PixelFormat::rgb, PixelFormat::bgr, PixelFormat::rgba, PixelFormat::bgra});
    const Size size = random.size(1100, 5);
    const TestImage luma = noise(size, Type::u8, 1);
    const TestImage chroma = noise({(size.width + 1) / 2, (size.height + 1) / 2}, Type::u8, 2);
    const TestImage dst = noise(size, Type::u8, format >= PixelFormat::rgba ? 4 : 3);
    convert_color({PixelFormat::nv12, luma, chroma}, {format, dst}, options);
    const Pixels ys = luma.read();
    const Pixels uvs = chroma.read();
    const Pixels expected = Pixels::from(size, dst.channels(), [&](Index x, Index y, int c) {
      return c == 3 ? 255
                    : reference(ys.at(x, y, 0), uvs.at(x / 2, y / 2, 0), uvs.at(x / 2, y / 2, 1),
                                name_of(format)[0] == 'b' ? 2 - c : c, options);
    });
    ASSERT_TRUE(matches(dst.read(), expected, 0.53)) << round;
  }
}

TEST_P(Color, KnownColours) {
  const auto rgb_of = [&](Number y, Number u, Number v, const ColorOptions& options) {
    const TestImage dst = noise({1, 1}, Type::u8, 3);
    convert_color({PixelFormat::nv12, image({{1, 1}, 1, {y}}, Type::u8), image({{1, 1}, 2, {u, v}}, Type::u8)},
                  {PixelFormat::rgb, dst}, options);
    return dst.read();
  };
  EXPECT_TRUE(matches(rgb_of(120, 90, 170, {}), {{1, 1}, 3, {188, 102, 44}}));
  EXPECT_TRUE(matches(rgb_of(120, 90, 170, {.range = ColorRange::full}), {{1, 1}, 3, {179, 103, 53}}));
  EXPECT_TRUE(matches(rgb_of(120, 90, 170, {ColorMatrix::bt709()}), {{1, 1}, 3, {196, 107, 41}}));
  EXPECT_TRUE(matches(rgb_of(120, 90, 170, {ColorMatrix::bt709(), ColorRange::full}), {{1, 1}, 3, {186, 107, 49}}));
  EXPECT_TRUE(matches(rgb_of(120, 90, 170, {ColorMatrix::bt2020()}), {{1, 1}, 3, {192, 101, 40}}));
  EXPECT_TRUE(matches(rgb_of(235, 128, 128, {.truncate = true}), {{1, 1}, 3, {255, 255, 255}}));
  EXPECT_TRUE(matches(rgb_of(16, 128, 128, {}), {{1, 1}, 3, {0, 0, 0}}));
}

TEST_P(Color, NamesABadPlane) {
  const TestImage luma = noise({3, 3}, Type::u8, 1);
  const TestImage chroma = noise({2, 2}, Type::u8, 2);
  const TestImage rgb = noise({3, 3}, Type::u8, 3);
  const Frame dst(PixelFormat::rgb, rgb);
  EXPECT_TRUE(
      refuses(ErrorCode::size, "src.plane(1) is 0 x 0", [&] { convert_color({PixelFormat::nv12, luma}, dst); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "needs 2 x 2 U, V pairs",
                      [&] { convert_color({PixelFormat::nv12, luma, chroma.crop({0, 0, 1, 1})}, dst); }));
  EXPECT_TRUE(refuses(ErrorCode::channels, "dst.plane(0) has 3 channels",
                      [&] { convert_color({PixelFormat::nv12, luma, chroma}, {PixelFormat::rgba, rgb}); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "matrix",
                      [&] { convert_color({PixelFormat::nv12, luma, chroma}, dst, {.matrix = {0.6, 0.4}}); }));
}

}  // namespace
}  // namespace opp::test
