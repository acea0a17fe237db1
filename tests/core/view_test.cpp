#include <set>

#include "support/harness.hpp"

namespace opp::test {
namespace {

TEST(View, CropsAndFlips) {
  std::uint16_t data[4 * 10] = {};
  const ImageView view(data, {3, 4}, 20, Type::u16, 3);
  const ImageView region = view.crop({1, 2, 2, 2});
  EXPECT_EQ(region.data(), &data[23]);
  EXPECT_EQ(region.size(), (Size{2, 2}));
  EXPECT_EQ(region.upside_down().data(), &data[33]);
  EXPECT_EQ(region.upside_down().row<std::uint16_t>(1), &data[23]);
  EXPECT_TRUE(refuses(ErrorCode::size, "region is 3 x 1 at (1, 0)", [&] { view.crop({1, 0, 3, 1}); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "region", [&] { view.crop({-1, 0, 1, 1}); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "region", [&] { view.crop({1, 1, INT64_MAX, 1}); }));
}

TEST(View, SlicesSignals) {
  float data[8] = {};
  const SignalView slice = SignalView(data, 8, Type::f32).slice(2, 5);
  EXPECT_EQ(slice.data(), &data[2]);
  EXPECT_EQ(slice.length(), 5);
  EXPECT_TRUE(refuses(ErrorCode::size, "region", [&] { slice.slice(1, 5); }));
}

TEST(View, OverlapAgreesWithCountingBytes) {
  Random random;
  std::vector<std::byte> memory(400);
  for (int round = 0; round < 20000; ++round) {
    const Index shared_step = random.between(6, 12);
    std::set<const std::byte*> bytes;
    Index total = 0;
    const auto random_view = [&] {
      const ImageView view(&memory[random.between(0, 60)], random.size(6, 6),
                           random.chance(2) ? shared_step : random.between(6, 30), Type::u8, 1);
      for (Index i = 0; i < view.width() * view.height(); ++i, ++total)
        bytes.insert(view.row(i / view.width()) + i % view.width());
      return random.chance(3) ? view.upside_down() : view;
    };
    const ImageView a = random_view();
    const ImageView b = random_view();
    ASSERT_EQ(overlap(a, b), std::ssize(bytes) < total) << round;
  }
}

TEST(View, ErrorsNameTheArgument) {
  const Image good({64, 4}, Type::u8, 3);
  const Image other({64, 4}, Type::f32, 3);
  const auto to = [&](const ImageView& dst) { return [&good, dst] { convert(good, dst); }; };
  EXPECT_TRUE(refuses(ErrorCode::step, "convert: dst.step is 100 bytes, but a row of 64 u8 x 3 pixels needs 192",
                      to({other.data(), {64, 4}, 100, Type::u8, 3})));
  EXPECT_TRUE(refuses(ErrorCode::null_pointer, "dst.data", to({nullptr, {64, 4}, 192, Type::u8, 3})));
  EXPECT_TRUE(refuses(ErrorCode::size, "dst is -1 x 4", to({other.data(), {-1, 4}, 192, Type::u8, 3})));
  EXPECT_TRUE(refuses(ErrorCode::size, "limit", to({other.data(), {INT64_MAX, 4}, 192, Type::u8, 3})));
  EXPECT_TRUE(refuses(ErrorCode::step, "limit", to({other.data(), {64, 4}, INT64_MIN, Type::u8, 3})));
  EXPECT_TRUE(refuses(ErrorCode::alignment, "dst.step", to({other.data(), {64, 4}, 385, Type::u16, 3})));
  EXPECT_TRUE(refuses(ErrorCode::alignment, "dst.data", to({other.row(0) + 1, {64, 4}, 384, Type::u16, 3})));
  EXPECT_TRUE(refuses(ErrorCode::channels, "dst has 0 channels", to({other.data(), {64, 4}, 192, Type::u8, 0})));
  EXPECT_TRUE(refuses(ErrorCode::size, "one size", to(other.crop({0, 0, 63, 4}))));
  EXPECT_TRUE(refuses(ErrorCode::device, "dst on cuda:0", to(other.on(Device::cuda()))));
  EXPECT_TRUE(refuses(ErrorCode::overlap, "src and dst overlap", to(good.upside_down())));
  EXPECT_TRUE(
      refuses(ErrorCode::device, "cuda:99", [&] { convert(good.on(Device::cuda(99)), other.on(Device::cuda(99))); }));
}

}  // namespace
}  // namespace opp::test
