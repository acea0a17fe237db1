#include <algorithm>
#include <cmath>

#include "support/harness.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(Demosaic);

/// The paper's filters, times 8: green at red or blue, a colour from beside a green pixel, and red at blue.
constexpr double kMalvar[3][5][5] = {
    {{0, 0, -1, 0, 0}, {0, 0, 2, 0, 0}, {-1, 2, 4, 2, -1}, {0, 0, 2, 0, 0}, {0, 0, -1, 0, 0}},
    {{0, 0, 0.5, 0, 0}, {0, -1, 0, -1, 0}, {-1, 4, 5, 4, -1}, {0, -1, 0, -1, 0}, {0, 0, 0.5, 0, 0}},
    {{0, 0, -1.5, 0, 0}, {0, 2, 0, 2, 0}, {-1.5, 0, 6, 0, -1.5}, {0, 2, 0, 2, 0}, {0, 0, -1.5, 0, 0}}};

char color_at(PixelFormat grid, Index x, Index y) { return name_of(grid)[6 + y % 2 * 2 + x % 2]; }

Number reference(const Pixels& mosaic, PixelFormat grid, Index x, Index y, char color, Demosaicing method,
                 Number white) {
  const auto at = [&](Index right, Index down) {
    return mosaic.at(source_index(x + right, mosaic.size.width, Border::mirror),
                     source_index(y + down, mosaic.size.height, Border::mirror), 0);
  };
  const char own = color_at(grid, x, y);
  const bool beside = color_at(grid, x + 1, y) == color;
  if (own == color) return at(0, 0);
  if (method == Demosaicing::malvar) {
    const auto& filter = kMalvar[color == 'g' ? 0 : own == 'g' ? 1 : 2];
    Number sum = 0;
    for (int k = 0; k < 25; ++k)
      sum += (beside ? filter[k / 5][k % 5] : filter[k % 5][k / 5]) * at(k % 5 - 2, k / 5 - 2);
    return std::clamp<Number>(std::floor(sum / 8 + 0.5), 0, white);
  }
  const Number across = (at(-1, 0) + at(1, 0)) / 2;
  const Number down = (at(0, -1) + at(0, 1)) / 2;
  if (own == 'g') return std::floor(beside ? across : down);
  if (color != 'g') return std::floor((at(-1, -1) + at(1, -1) + at(-1, 1) + at(1, 1)) / 4);
  const Number more = std::abs(at(0, 0) - (at(-2, 0) + at(2, 0)) / 2) - std::abs(at(0, 0) - (at(0, -2) + at(0, 2)) / 2);
  return std::floor(more < 0 ? across : more > 0 ? down : (across + down) / 2);
}

PixelFormat grid_number(int number) {
  return static_cast<PixelFormat>(static_cast<int>(PixelFormat::bayer_rggb) + number % 4);
}

TEST_P(Demosaic, FollowsItsFiltersInAnyRegion) {
  for (int round = 0; round < 160; ++round) {
    const TestImage src = noise(random.size(round % 10 == 0 ? 1300 : 200, 7),
                                random.pick<Type>({Type::u8, Type::u8, Type::u16, Type::u32}), 1);
    const auto format = static_cast<PixelFormat>(random.count(1, 4));
    Rect region{0, 0, src.width(), src.height()};
    if (random.chance(2)) {
      region.x = random.between(0, std::min<Index>(src.width() - 1, 5));
      region.y = random.between(0, src.height() - 1);
      region.width = std::max<Index>(src.width() - region.x - random.between(0, 4), 1);
      region.height = random.between(1, src.height() - region.y);
    }
    const DemosaicOptions options{static_cast<Demosaicing>(random.count(0, 1)), region,
                                  random.chance(3) ? std::optional(200U) : std::nullopt, 77};
    const TestImage dst = noise(region.size(), src.type(), format >= PixelFormat::rgba ? 4 : 3);
    demosaic({grid_number(round), src}, {format, dst}, options);
    const Pixels mosaic = src.read();
    ASSERT_TRUE(matches(dst.read(), Pixels::from(dst.size(), dst.channels(),
                                                 [&](Index x, Index y, int c) {
                                                   return c == 3 ? 77
                                                                 : reference(mosaic, grid_number(round), region.x + x,
                                                                             region.y + y, name_of(format)[c],
                                                                             options.method,
                                                                             options.white ? 200 : highest(src.type()));
                                                 })))
        << round;
  }
}

TEST_P(Demosaic, AFlatColourStaysToTheEdges) {
  const auto level = [](char color) { return color == 'r' ? 1023 : color == 'g' ? 341 : 0; };
  for (int round = 0; round < 8; ++round) {
    const Size size{random.between(2, 9), random.between(2, 9)};
    const TestImage src =
        image(Pixels::from(size, 1, [&](Index x, Index y, int) { return level(color_at(grid_number(round), x, y)); }),
              Type::u16);
    const TestImage dst = noise(size, Type::u8, 3);
    convert_color({grid_number(round), src}, {PixelFormat::bgr, dst},
                  {.demosaicing = static_cast<Demosaicing>(round / 4), .src_bits = 10});
    EXPECT_TRUE(matches(dst.read(), Pixels::from(size, 3, [](Index, Index, int c) { return c == 2 ? 255 : 85 * c; })));
  }
}

TEST_P(Demosaic, NamesWhatIsWrong) {
  const TestImage mosaic = noise({4, 4}, Type::u8, 1);
  const TestImage rgb = noise({4, 4}, Type::u8, 3);
  EXPECT_TRUE(refuses(ErrorCode::option, "src is gray",
                      [&] { demosaic({PixelFormat::gray, mosaic}, {PixelFormat::rgb, rgb}); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "options.region", [&] {
    demosaic({grid_number(0), mosaic}, {PixelFormat::rgb, rgb}, {.region = Rect{1, 0, 4, 4}});
  }));
  EXPECT_TRUE(refuses(ErrorCode::option, "over 255",
                      [&] { demosaic({grid_number(0), mosaic}, {PixelFormat::rgb, rgb}, {.white = 256}); }));
}

}  // namespace
}  // namespace opp::test
