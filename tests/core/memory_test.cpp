#include <sys/mman.h>

#include "support/harness.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(Allocation);

struct Place {
  Device device;
  Memory memory;
};

std::vector<Place> places_for(Device device) {
  if (!device.is_cuda()) return {{device, Memory::host}};
  return {{Device::cpu(), Memory::host}, {Device::cpu(), Memory::pinned}, {device, Memory::pinned},
          {device, Memory::device},      {device, Memory::managed},       {Device::cpu(), Memory::managed}};
}

TEST_P(Allocation, IsPitchedUnlessPacked) {
  for (const auto& [where, memory] : places_for(device)) {
    const Image pitched({33, 5}, Type::u16, 3, where, {.memory = memory});
    EXPECT_EQ(pitched.step(), memory == Memory::host ? 256 : 512);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(pitched.data()) % 256, 0U);
    EXPECT_EQ(Device::of(pitched.data()), memory == Memory::host ? Device::cpu() : device);
    EXPECT_EQ(Image({33, 5}, Type::u16, 3, where, {.memory = memory, .packed = true}).step(), 198);
  }
}

TEST_P(Allocation, CopiesBetweenAllKindsInAnyDirection) {
  const OwnedStream stream(device);
  for (const Place& a : places_for(device)) {
    for (const Place& b : places_for(device)) {
      for (int flips = 0; flips < 4; ++flips) {
        const Type type = random.pick<Type>({Type::u8, Type::f16, Type::s64, Type::f64c});
        const Pixels pixels = random.noise(random.size(70, 9), type, 3);
        const TestImage start(pixels, type, Device::cpu(), random);
        const TestImage end(random.noise(pixels.size, type, 3), type, Device::cpu(), random);
        const Image first(pixels.size, type, 3, a.device, {.memory = a.memory, .packed = random.chance(2)});
        const Image second(pixels.size, type, 3, b.device, {.memory = b.memory, .packed = random.chance(2)});
        const ImageView chain[] = {start, (flips & 1) != 0 ? first.upside_down() : first.view(),
                                   (flips & 2) != 0 ? second.upside_down() : second.view(), end};
        for (int i = 0; i < 3; ++i) {
          copy(chain[i], chain[i + 1], {}, stream);
          stream.synchronize();
        }
        ASSERT_TRUE(matches(end.read(), pixels));
      }
    }
  }
}

TEST_P(Allocation, TemporariesLiveInStreamOrder) {
  const TestImage src = noise({300, 40}, Type::u8, 3);
  const TestImage dst = noise({300, 40}, Type::u8, 3);
  const OwnedStream stream(device);
  for (int round = 0; round < 50; ++round) {
    const Image middle = Image::temporary(src.size(), Type::f32, 3, device, stream);
    convert(round == 0 ? src : dst, middle, {}, stream);
    convert(middle, dst, {}, stream);
  }
  stream.synchronize();
  EXPECT_TRUE(matches(dst.read(), src.read()));
}

TEST_P(Allocation, MovingLeavesAnEmptyImage) {
  Image image({8, 8}, Type::u8, 1, device);
  const void* data = image.data();
  const ImageView& old_view = image;
  const Image moved = std::move(image);
  EXPECT_EQ(moved.data(), data);
  EXPECT_TRUE(old_view.empty());
  EXPECT_EQ(Signal(0, Type::f32, device).data(), nullptr);
}

TEST_P(Allocation, RefusesWhatCannotBe) {
  EXPECT_TRUE(refuses(ErrorCode::size, "negative", [&] { Image({-1, 4}, Type::u8, 1, device); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "limit", [&] { Image({Index{1} << 40, Index{1} << 40}, Type::u8, 1, device); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "limit", [&] { Signal((Index{1} << 62) + 4, Type::f32, device); }));
  EXPECT_TRUE(refuses(ErrorCode::device, "cannot reach",
                      [&] { Signal(4, Type::u8, device, device.is_cuda() ? Memory::host : Memory::device); }));
  EXPECT_TRUE(refuses(ErrorCode::out_of_memory, "memory", [&] { Signal(Index{1} << 48, Type::u8, device); }));
  EXPECT_NE(Signal(16, Type::u8, device).data(), nullptr);
}

TEST_P(Allocation, RowsPastTwoGigabytesArrive) {
  // Only the pages under the narrow view are touched.
  const Size size{48, 32769};
  const Signal memory(65536 * size.height, Type::u8, device);
  if (!device.is_cuda())
    madvise(memory.row(0) - reinterpret_cast<std::uintptr_t>(memory.data()) % 4096, memory.length(), MADV_NOHUGEPAGE);
  const ImageView far(memory.data(), size, 65536, Type::u8, 1, device);
  const TestImage near = noise(size, Type::u8, 1);
  const Pixels pixels = near.read();
  copy(near, far);
  const TestImage last_row = noise({48, 1}, Type::u8, 1);
  copy(ImageView(memory.row(0) + (Index{1} << 31), {48, 1}, 48, Type::u8, 1, device), last_row);
  EXPECT_TRUE(
      matches(last_row.read(), Pixels::from({48, 1}, 1, [&](Index x, Index, int) { return pixels.at(x, 32768, 0); })));

  for (const bool antialias : {false, true}) {
    const TestImage from_far = noise({20, 32000}, Type::u8, 1);
    const TestImage from_near = noise({20, 32000}, Type::u8, 1);
    resize(far, from_far, {.antialias = antialias});
    resize(near, from_near, {.antialias = antialias});
    EXPECT_TRUE(matches(from_far.read(), from_near.read()));
  }
}

}  // namespace
}  // namespace opp::test
