// The conventions of NPP's filters.

#include "npp/arguments.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(DropInFilters);

TEST_P(DropInFilters, EveryBorderAndAnyAnchor) {
  const TestImage src = image(row_of({30, 60, 90, 181}), Type::u8);
  const TestImage dst = noise({3, 1}, Type::u8, 1);
  const auto mean = [&](NppiBorderType border, int anchor) {
    EXPECT_EQ(nppiFilterBoxBorder_8u_C1R(pointer(src) + 1, step(src), {4, 1}, {1, 0}, pointer(dst), step(dst), {3, 1},
                                         {3, 1}, {anchor, 0}, border),
              NPP_SUCCESS);
    return dst.read().values;
  };
  EXPECT_EQ(mean(NPP_BORDER_CONSTANT, 1), std::vector<Number>({60, 110, 90}));
  EXPECT_EQ(mean(NPP_BORDER_WRAP, 1), std::vector<Number>({60, 110, 100}));
  EXPECT_EQ(mean(NPP_BORDER_MIRROR, 1), std::vector<Number>({60, 110, 120}));
  EXPECT_EQ(mean(NPP_BORDER_REPLICATE, -1), std::vector<Number>({150, 181, 181}));
}

TEST_P(DropInFilters, AKernelIsTurnedAndReadsAroundTheRoi) {
  const TestImage src = image(row_of({0, 0, 10, 0, 0}), Type::u8);
  const TestImage taps = image(row_of({1, 2, 3}), Type::s32);
  const TestImage dst = noise({3, 1}, Type::u8, 1);
  const auto filter = [&](int length, int divisor) {
    return nppiFilterRow_8u_C1R(pointer(src) + 1, step(src), pointer(dst), step(dst), {3, 1}, pointer<int>(taps),
                                length, 1, divisor);
  };
  ASSERT_EQ(filter(3, 4), NPP_SUCCESS);
  EXPECT_TRUE(matches(dst.read(), row_of({2, 5, 7})));
  EXPECT_EQ(filter(4096, 4), NPP_MASK_SIZE_ERROR);
  EXPECT_EQ(filter(3, 0), NPP_DIVISOR_ERROR);
}

TEST_P(DropInFilters, WienerWithANoiseOfZeroGivesTheVariance) {
  const Pixels pixels{{3, 1}, 3, {10, 10, 0, 13, 13, 0, 10, 10, 90}};
  float variances[] = {0, 1, 0};
  const TestImage floats = image(pixels, Type::f32);
  const TestImage dst = noise({3, 1}, Type::f32, 3);
  ASSERT_EQ(nppiFilterWienerBorder_32f_C3R(pointer<float>(floats), step(floats), {3, 1}, {0, 0}, pointer<float>(dst),
                                           step(dst), {3, 1}, {3, 1}, {1, 0}, variances, NPP_BORDER_REPLICATE),
            NPP_SUCCESS);
  EXPECT_TRUE(matches(dst.read(), {{3, 1}, 3, {2, 10.5, 0, 2, 12, 1800, 2, 10.5, 1800}}, 1e-3));

  const TestImage bytes = image(row_of({10, 14, 10, 100}), Type::u8);
  const TestImage clamped = noise({4, 1}, Type::u8, 1);
  ASSERT_EQ(nppiFilterWienerBorder_8u_C1R(pointer(bytes), step(bytes), {4, 1}, {0, 0}, pointer(clamped), step(clamped),
                                          {4, 1}, {3, 1}, {1, 0}, variances, NPP_BORDER_REPLICATE),
            NPP_SUCCESS);
  EXPECT_TRUE(matches(clamped.read(), row_of({3, 3, 255, 255})));
}

TEST_P(DropInFilters, MorphologyKeepsWithinItsScratch) {
  const TestImage src = image(row_of({1, 9, 1, 5, 5, 5}), Type::u16);
  const TestImage mask = image(row_of({1, 1, 1}), Type::u8);
  const TestImage dst = noise(src.size(), Type::u16, 1);
  int bytes = 0;
  ASSERT_EQ(nppiMorphGetBufferSize_16u_C1R(size(src), &bytes), NPP_SUCCESS);
  const TestImage scratch = noise({bytes / 2, 1}, Type::u16, 1);
  ASSERT_EQ(
      nppiMorphTopHatBorder_16u_C1R(pointer<Npp16u>(src), step(src), size(src), {0, 0}, pointer<Npp16u>(dst), step(dst),
                                    size(dst), pointer(mask), {3, 1}, {1, 0}, pointer(scratch), NPP_BORDER_REPLICATE),
      NPP_SUCCESS);
  EXPECT_TRUE(matches(dst.read(), row_of({0, 8, 0, 0, 0, 0})));
  // Reading checks the bytes around it.
  scratch.read();
}

}  // namespace
}  // namespace opp::test
