// The conventions of NPP's pointwise functions, which the adapters add to the library's own.

#include "npp/arguments.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(DropInPointwise);

TEST_P(DropInPointwise, TheSecondSourceIsOnTheLeft) {
  const TestImage a = image(row_of({2, 0, 9}), Type::u8);
  const TestImage b = image(row_of({7, 0, 3}), Type::u8);
  const TestImage dst = noise(a.size(), Type::u8, 1);
  ASSERT_EQ(nppiDiv_8u_C1RSfs(pointer(a), step(a), pointer(b), step(b), pointer(dst), step(dst), size(a), 0),
            NPP_SUCCESS);
  EXPECT_TRUE(matches(dst.read(), row_of({4, 255, 0})));
  ASSERT_EQ(nppsSub_8u_ISfs(pointer(a), pointer(b), 3, 0), NPP_SUCCESS);
  EXPECT_TRUE(matches(b.read(), row_of({5, 0, 0})));
  EXPECT_EQ(nppsSub_8u_ISfs(pointer(a), pointer(b), SIZE_MAX, 0), NPP_SIZE_ERROR);
}

TEST_P(DropInPointwise, ConstantsOnTheDeviceLeaveAlpha) {
  const TestImage constants = image(row_of({1, 2, 3}, 3), Type::u8);
  const TestImage pixels = image(row_of({10, 10, 10, 10, 20, 20, 20, 20}, 4), Type::u8);
  ASSERT_EQ(nppiMulDeviceC_8u_AC4IRSfs(pointer(constants), pointer(pixels), step(pixels), size(pixels), 0),
            NPP_SUCCESS);
  EXPECT_TRUE(matches(pixels.read(), row_of({10, 20, 30, 10, 20, 40, 60, 20}, 4)));
}

TEST_P(DropInPointwise, APointerChoosesItsChannel) {
  const TestImage pixels = image(row_of({1, 2, 3, 4, 5, 6}, 3), Type::u8);
  ASSERT_EQ(nppiCopy_8u_C3CR(pointer(pixels) + 2, step(pixels), pointer(pixels), step(pixels), size(pixels)),
            NPP_SUCCESS);
  ASSERT_EQ(nppiSet_8u_C3CR(9, pointer(pixels) + 2, step(pixels), size(pixels)), NPP_SUCCESS);
  EXPECT_TRUE(matches(pixels.read(), row_of({3, 2, 9, 6, 5, 9}, 3)));
}

TEST_P(DropInPointwise, ScaleTruncates) {
  const TestImage wide = image(row_of({0, 256, 257, 65534, 65535}), Type::u16);
  const TestImage bytes = noise(wide.size(), Type::u8, 1);
  ASSERT_EQ(nppiScale_16u8u_C1R(pointer<Npp16u>(wide), step(wide), pointer(bytes), step(bytes), size(wide),
                                NPP_ALG_HINT_NONE),
            NPP_SUCCESS);
  EXPECT_TRUE(matches(bytes.read(), row_of({0, 0, 1, 254, 255})));
}

TEST_P(DropInPointwise, BadModesWriteNothing) {
  const TestImage pixels = image(row_of({1, 2, 3}, 3), Type::u8);
  const Npp8u levels[] = {9, 9, 9};
  const int order[] = {0, 1, 3};
  EXPECT_EQ(nppiThreshold_8u_C3IR(pointer(pixels), step(pixels), size(pixels), levels, NPP_CMP_EQ),
            NPP_NOT_SUPPORTED_MODE_ERROR);
  EXPECT_EQ(nppiSwapChannels_8u_C3IR(pointer(pixels), step(pixels), size(pixels), order), NPP_CHANNEL_ORDER_ERROR);
  EXPECT_TRUE(matches(pixels.read(), row_of({1, 2, 3}, 3)));
}

}  // namespace
}  // namespace opp::test
