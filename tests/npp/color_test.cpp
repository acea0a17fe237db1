// The conventions of NPP's colour functions, and the lists of its batches.

#include "npp/arguments.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(DropInColor);

/// A copy of a list where the device reads it.
template <class Entry>
Signal listed(const std::vector<Entry>& entries, Device device) {
  const ConstSignalView bytes(entries.data(), std::ssize(entries) * sizeof(Entry), Type::u8);
  Signal result(bytes.length(), Type::u8, device);
  copy(bytes, result);
  synchronize(device, {});
  return result;
}

TEST_P(DropInColor, ANameTellsTheMatrixAndTheOrder) {
  const TestImage bgr = image(row_of({40, 100, 200, 40, 100, 200}, 3), Type::u8);
  const TestImage pairs = noise({2, 1}, Type::u8, 2);
  ASSERT_EQ(nppiBGRToYCbCr422_8u_C3C2R(pointer(bgr), step(bgr), pointer(pairs), step(pairs), {2, 1}), NPP_SUCCESS);
  EXPECT_TRUE(matches(pairs.read(), row_of({121, 86, 121, 176}, 2)));
  ASSERT_EQ(nppiBGRToCbYCr422_709HDTV_8u_C3C2R(pointer(bgr), step(bgr), pointer(pairs), step(pairs), {2, 1}),
            NPP_SUCCESS);
  EXPECT_TRUE(matches(pairs.read(), row_of({85, 116, 181, 116}, 2)));
}

TEST_P(DropInColor, AYuvBatchEqualsItsImages) {
  std::vector<TestImage> images;
  std::vector<NppiImageDescriptor> entries[4];
  for (int i = 0; i < 5 * 4; ++i) {
    const Size whole{3 + 150 * (i / 4), 10 - i / 4 * 2};
    const Size half{(whole.width + 1) / 2, (whole.height + 1) / 2};
    const TestImage& plane =
        images.emplace_back(noise(i % 4 == 1 || i % 4 == 2 ? half : whole, Type::u8, i % 4 == 3 ? 3 : 1));
    entries[i % 4].push_back({plane.data(), step(plane), size(plane)});
  }
  // An entry that makes no sense is skipped.
  for (auto& list : entries) list.push_back({nullptr, 0, {4, 4}});
  const Signal lists[] = {listed(entries[0], device), listed(entries[1], device), listed(entries[2], device),
                          listed(entries[3], device)};
  using Entry = NppiImageDescriptor;
  const Entry* planes[] = {pointer<Entry>(lists[0]), pointer<Entry>(lists[1]), pointer<Entry>(lists[2])};
  ASSERT_EQ(nppiYCbCr420ToBGRBatch_8u_P3C3R_Advanced_Ctx(planes, pointer<Entry>(lists[3]), 6, {700, 10}, kContext),
            NPP_SUCCESS);
  for (std::size_t i = 0; i < images.size(); i += 4) {
    const TestImage single = noise(images[i].size(), Type::u8, 3);
    const Npp8u* src[] = {pointer(images[i]), pointer(images[i + 1]), pointer(images[i + 2])};
    int steps[] = {step(images[i]), step(images[i + 1]), step(images[i + 2])};
    ASSERT_EQ(nppiYCbCr420ToBGR_8u_P3C3R(src, steps, pointer(single), step(single), size(single)), NPP_SUCCESS);
    EXPECT_TRUE(matches(images[i + 3].read(), single.read()));
  }
}

TEST_P(DropInColor, ATwistBatchHasAMatrixForEachImage) {
  const Signal matrices =
      listed<float>({0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 0, 2, 0, 0, 1, 0, 2, 0, 2, 0, 0, 2, 3}, device);
  const TestImage images[] = {image(row_of({1, 20, 30}, 3), Type::f32), image(row_of({1, 20, 30}, 3), Type::f32)};
  const Signal list = listed<NppiColorTwistBatchCXR>(
      {{images[0].data(), step(images[0]), images[0].data(), step(images[0]), pointer<float>(matrices)},
       {images[1].data(), step(images[1]), images[1].data(), step(images[1]), pointer<float>(matrices) + 12}},
      device);
  ASSERT_EQ(nppiColorTwistBatch_32f_C3IR(2, 50, {1, 1}, pointer<NppiColorTwistBatchCXR>(list), 2), NPP_SUCCESS);
  EXPECT_TRUE(matches(images[0].read(), row_of({30, 20, 2}, 3)));
  EXPECT_TRUE(matches(images[1].read(), row_of({3, 42, 50}, 3)));
}

TEST_P(DropInColor, ATwistBatchOfBytesKeepsToItsBounds) {
  const Signal swap = listed<float>({0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 0}, device);
  const TestImage src = noise({555, 3}, Type::u8, 3);
  const TestImage dst = noise(src.size(), Type::u8, 3);
  const NppiColorTwistBatchCXR entry{src.data(), step(src), dst.data(), step(dst), pointer<float>(swap)};
  const Signal list = listed<NppiColorTwistBatchCXR>({{}, entry}, device);
  ASSERT_EQ(nppiColorTwistBatch32f_8u_C3R(20, 200, size(src), pointer<NppiColorTwistBatchCXR>(list), 2), NPP_SUCCESS);
  const Pixels from = src.read();
  EXPECT_TRUE(matches(dst.read(), Pixels::from(src.size(), 3, [&](Index x, Index y, int c) {
                        return std::clamp<Number>(from.at(x, y, 2 - c), 20, 200);
                      })));
}

TEST_P(DropInColor, ALookUpLeavesWhatIsOutsideItsLevels) {
  const TestImage pixels = image(row_of({5, 10, 13, 20}), Type::u8);
  const Signal points = listed<int>({10, 20, 100, 95}, device);
  const auto look_up = [&](int count) {
    return nppiLUT_Linear_8u_C1IR(pointer(pixels), step(pixels), size(pixels), pointer<int>(points) + 2,
                                  pointer<int>(points), count);
  };
  EXPECT_EQ(look_up(1), NPP_LUT_NUMBER_OF_LEVELS_ERROR);
  ASSERT_EQ(look_up(2), NPP_SUCCESS);
  EXPECT_TRUE(matches(pixels.read(), row_of({5, 100, 99, 20})));
}

TEST_P(DropInColor, TheGridIsThatOfTheRoi) {
  const TestImage mosaic =
      image(Pixels::from({6, 6}, 1, [](Index x, Index y, int) { return 50 * (x % 2 + y % 2); }), Type::u8);
  const TestImage dst = noise({2, 1}, Type::u8, 3);
  ASSERT_EQ(nppiCFAToRGB_8u_C1C3R(pointer(mosaic), step(mosaic), {6, 6}, {1, 1, 2, 1}, pointer(dst), step(dst),
                                  NPPI_BAYER_RGGB, NPPI_INTER_UNDEFINED),
            NPP_SUCCESS);
  EXPECT_TRUE(matches(dst.read(), row_of({100, 50, 0, 100, 50, 0}, 3)));
}

}  // namespace
}  // namespace opp::test
