// NPP's conventions, as its 13.0 release was measured to have them, and the places where the drop-in does better.

#include <climits>

#include "npp/arguments.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(DropIn);

TEST(Allocators, AlignAndRefuse) {
  int image_step = -7;
  for (const int width : {0, -1, INT_MAX}) EXPECT_EQ(nppiMalloc_32fc_C4(width, 4, &image_step), nullptr);
  EXPECT_EQ(nppiMalloc_8u_C1(1 << 30, INT_MAX, &image_step), nullptr);
  EXPECT_EQ(nppiMalloc_8u_C1(4, 4, nullptr), nullptr);
  EXPECT_EQ(image_step, -7);
  EXPECT_EQ(nppsMalloc_32f((std::size_t{1} << 62) + 4), nullptr);
  EXPECT_EQ(nppsMalloc_8u(0), nullptr);
  for (const auto& [width, expected] :
       {std::pair{1, 512}, {511, 1024}, {513, 1024}, {1024, 1536}, {1536, 1536}, {3840, 4096}}) {
    Npp8u* data = nppiMalloc_8u_C1(width, 3, &image_step);
    EXPECT_EQ(image_step, expected);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(data) % 512, 0U);
    EXPECT_EQ(Device::of(data), Device::best());
    nppiFree(data);
  }
  nppsFree(nullptr);
}

TEST(Core, DescribesTheDevice) {
  EXPECT_EQ(nppGetLibVersion()->major, 13);
  NppStreamContext context{};
  ASSERT_EQ(nppGetStreamContext(&context), NPP_SUCCESS);
  EXPECT_EQ(context.hStream, nppGetStream());
  EXPECT_GT(context.nMultiProcessorCount, 0);
  EXPECT_EQ(context.nMultiProcessorCount, nppGetGpuNumSMs());
  EXPECT_STRNE(nppGetGpuName(), "");
  EXPECT_EQ(nppGetStreamContext(nullptr), NPP_NULL_POINTER_ERROR);
}

TEST_P(DropIn, ResizeSamplesAsNppDoes) {
  const auto gives = [&](const std::vector<Number>& row, NppiRect roi, int mode, const std::vector<Number>& expected) {
    const TestImage src = image(row_of(row), Type::f32);
    const TestImage dst = noise({std::ssize(expected), 1}, Type::f32, 1);
    EXPECT_EQ(nppiResize_32f_C1R_Ctx(pointer<float>(src), step(src), size(src), roi, pointer<float>(dst), step(dst),
                                     size(dst), whole(dst), mode, kContext),
              NPP_SUCCESS);
    return matches(dst.read(), row_of(expected), 1e-4);
  };
  EXPECT_TRUE(gives({0, 80}, {0, 0, 2, 1}, NPPI_INTER_LINEAR, {0, 20, 60, 80}));
  EXPECT_TRUE(gives({0, 10, 20}, {0, 0, 3, 1}, NPPI_INTER_LINEAR, {0, 15}));
  EXPECT_TRUE(gives({0, 10, 20}, {0, 0, 3, 1}, NPPI_INTER_NN, {0, 20}));
  EXPECT_TRUE(gives({0, 90, 180}, {0, 0, 3, 1}, NPPI_INTER_SUPER, {30, 150}));
  EXPECT_TRUE(gives({0, 0, 16, 0, 0, 0}, {0, 0, 6, 1}, NPPI_INTER_CUBIC, {0, 9, 0, 0}));
  // The pixel before the ROI is not read, and the one after it is.
  EXPECT_TRUE(gives({400, 0, 80, 160}, {1, 0, 2, 1}, NPPI_INTER_LINEAR, {0, 20, 60, 100}));
}

TEST_P(DropIn, ResizeSqrPixelWritesOnlyWhatTheRoiCovers) {
  const TestImage src = image(row_of({0, 40, 80, 120}), Type::u8);
  const auto gives = [&](double factor, double shift, int mode, const std::vector<Number>& expected) {
    const TestImage dst = image(row_of(std::vector<Number>(expected.size(), 9)), Type::u8);
    EXPECT_EQ(nppiResizeSqrPixel_8u_C1R(pointer(src), size(src), step(src), whole(src), pointer(dst), step(dst),
                                        whole(dst), factor, 1, shift, 0, mode),
              NPP_SUCCESS);
    return matches(dst.read(), row_of(expected));
  };
  EXPECT_TRUE(gives(2, 0, NPPI_INTER_LINEAR, {0, 10, 30, 50, 70, 90, 110, 120, 120, 9}));
  EXPECT_TRUE(gives(1, 2, NPPI_INTER_NN, {9, 9, 0, 40, 80, 120, 9}));
  EXPECT_TRUE(gives(0.5, -0.5, NPPI_INTER_SUPER, {60, 60, 9}));
  EXPECT_TRUE(gives(1, 0, NPPI_INTER_CUBIC2P_BSPLINE, {7, 40, 80, 113}));
  EXPECT_TRUE(gives(1, 1e30, NPPI_INTER_LANCZOS, {9, 9}));
}

TEST_P(DropIn, AdvancedResizeIsAntialiasedLanczos) {
  const TestImage src = noise({30, 20}, Type::u8, 1);
  const TestImage dst = noise({12, 8}, Type::u8, 1);
  const TestImage expected = noise({12, 8}, Type::u8, 1);
  int bytes = 0;
  ASSERT_EQ(nppiResizeAdvancedGetBufferHostSize_8u_C1R(size(src), size(dst), &bytes, NPPI_INTER_LANCZOS3_ADVANCED),
            NPP_SUCCESS);
  const Signal scratch(bytes, Type::u8, device);
  ASSERT_EQ(nppiResizeSqrPixel_8u_C1R_Advanced(pointer(src), size(src), step(src), whole(src), pointer(dst), step(dst),
                                               whole(dst), 0.4, 0.4, pointer(scratch), NPPI_INTER_LANCZOS3_ADVANCED),
            NPP_SUCCESS);
  resize(src, expected, {.filter = Filter::lanczos3, .antialias = true});
  EXPECT_TRUE(matches(dst.read(), expected.read()));
}

TEST_P(DropIn, ResizesWithinOneAllocation) {
  const TestImage atlas = image(row_of({0, 10, 20, 30, 9, 9}), Type::u8);
  ASSERT_EQ(nppiResize_8u_C1R(pointer(atlas), step(atlas), size(atlas), {0, 0, 4, 1}, pointer(atlas), step(atlas),
                              size(atlas), {4, 0, 2, 1}, NPPI_INTER_SUPER),
            NPP_SUCCESS);
  EXPECT_TRUE(matches(atlas.read(), row_of({0, 10, 20, 30, 5, 25})));
}

TEST(Geometry, Helpers) {
  NppiRect rect{};
  ASSERT_EQ(nppiGetResizeRect({3, 1, 11, 7}, &rect, 1.7, 0.33, 2.6, -1.5, NPPI_INTER_LINEAR), NPP_SUCCESS);
  EXPECT_EQ((Rect{rect.x, rect.y, rect.width, rect.height}), (Rect{8, -1, 19, 2}));
  NppiPoint offset{};
  ASSERT_EQ(nppiGetResizeTiledSourceOffset({0, 0, 100, 50}, {7, 9, 30, 20}, &offset), NPP_SUCCESS);
  EXPECT_EQ(std::pair(offset.x, offset.y), std::pair(23, 22));
}

TEST_P(DropIn, ArithmeticRoundsTiesToEvenAndLeavesAlpha) {
  const TestImage pixel = image(row_of({0, 2, 255, 77}, 4), Type::u8);
  const Npp8u constants[] = {1, 1, 255};
  ASSERT_EQ(nppiAddC_8u_AC4IRSfs_Ctx(constants, pointer(pixel), step(pixel), size(pixel), 1, kContext), NPP_SUCCESS);
  EXPECT_TRUE(matches(pixel.read(), row_of({0, 2, 255, 77}, 4)));
  ASSERT_EQ(nppiSubC_8u_AC4IRSfs(constants, pointer(pixel), step(pixel), size(pixel), -1), NPP_SUCCESS);
  EXPECT_TRUE(matches(pixel.read(), row_of({0, 2, 0, 77}, 4)));
}

TEST_P(DropIn, Nv12OfOddSize) {
  const TestImage planes(Pixels::from({4, 5}, 1, [](Index, Index y, int) { return y < 3 ? 235 : 128; }), Type::u8,
                         device, random, true);
  const TestImage dst = noise({3, 3}, Type::u8, 3);
  const Npp8u* src[] = {planes.row<Npp8u>(0), planes.row<Npp8u>(3)};
  ASSERT_EQ(nppiNV12ToRGB_709CSC_8u_P2C3R_Ctx(src, step(planes), pointer(dst), step(dst), {3, 3}, kContext),
            NPP_SUCCESS);
  // NPP truncates 1.164 * 219 for white.
  EXPECT_TRUE(matches(dst.read(), {{3, 3}, 3, std::vector<Number>(27, 254)}));
}

TEST_P(DropIn, PadsConvertsAndSplits) {
  const TestImage src = image(row_of({1, 2, 3}, 3), Type::u8);
  const TestImage padded = noise({2, 1}, Type::u8, 3);
  const TestImage floats = noise({2, 1}, Type::f32, 3);
  const TestImage planes = noise({2, 3}, Type::f32, 1);
  const Npp8u grey[] = {7, 8, 9};
  float* const rows[] = {planes.row<float>(0), planes.row<float>(1), planes.row<float>(2)};
  ASSERT_EQ(nppiCopyConstBorder_8u_C3R(pointer(src), step(src), size(src), pointer(padded), step(padded), size(padded),
                                       0, 1, grey),
            NPP_SUCCESS);
  ASSERT_EQ(nppiConvert_8u32f_C3R(pointer(padded), step(padded), pointer<float>(floats), step(floats), size(floats)),
            NPP_SUCCESS);
  ASSERT_EQ(nppiCopy_32f_C3P3R(pointer<float>(floats), step(floats), rows, step(planes), size(floats)), NPP_SUCCESS);
  EXPECT_TRUE(matches(planes.read(), {{2, 3}, 1, {7, 1, 8, 2, 9, 3}}));
}

TEST_P(DropIn, BadArgumentsGiveAStatusAndWriteNothing) {
  const TestImage src(random.noise({8, 8}, Type::f32, 1), Type::f32, device, random, true);
  const TestImage dst(random.noise({8, 8}, Type::f32, 1), Type::f32, device, random, true);
  const Pixels before = dst.read();
  const auto* from = pointer<float>(src);
  auto* to = pointer<float>(dst);
  EXPECT_EQ(nppiCopy_32f_C1R(nullptr, 32, to, 32, {8, 8}), NPP_NULL_POINTER_ERROR);
  EXPECT_EQ(nppiCopy_32f_C3P3R(from, 32, nullptr, 32, {2, 8}), NPP_NULL_POINTER_ERROR);
  EXPECT_EQ(nppiAddC_32f_C3R(from, 32, nullptr, to, 32, {2, 8}), NPP_NULL_POINTER_ERROR);
  EXPECT_EQ(nppiCopy_32f_C1R(from, 32, to, 32, {-1, 8}), NPP_SIZE_ERROR);
  EXPECT_EQ(nppiCopy_32f_C1R(from, 32, to, 32, {0, 8}), NPP_SUCCESS);
  EXPECT_EQ(nppiCopy_32f_C1R(from, 32, to, 28, {8, 8}), NPP_STEP_ERROR);
  EXPECT_EQ(nppiCopy_32f_C1R(from, 32, to, 30, {4, 8}), NPP_NOT_EVEN_STEP_ERROR);
  EXPECT_EQ(nppiConvert_32f8u_C1R(from, 32, pointer(dst), 32, {8, 8}, static_cast<NppRoundMode>(3)),
            NPP_ROUND_MODE_NOT_SUPPORTED_ERROR);
  EXPECT_EQ(nppiResize_32f_C1R(from, 32, {8, 8}, {0, 0, 8, 8}, to, 32, {8, 8}, {0, 0, 4, 4}, 3),
            NPP_INTERPOLATION_ERROR);
  EXPECT_EQ(nppiResize_32f_C1R(from, 32, {8, 8}, {INT_MAX, 0, INT_MAX, 8}, to, 32, {8, 8}, {0, 0, 4, 4}, 2),
            NPP_RESIZE_NO_OPERATION_ERROR);
  EXPECT_EQ(nppiResizeSqrPixel_32f_C1R(from, {8, 8}, 32, {0, 0, 8, 8}, to, 32, {0, 0, 8, 8}, 0, 1, 0, 0, 2),
            NPP_RESIZE_FACTOR_ERROR);
  EXPECT_EQ(nppiResizeSqrPixel_32f_C1R(from, {8, 8}, 32, {9, 0, 8, 8}, to, 32, {0, 0, 8, 8}, 1, 1, 0, 0, 2),
            NPP_WRONG_INTERSECTION_ROI_WARNING);
  EXPECT_TRUE(matches(dst.read(), before));
}

}  // namespace
}  // namespace opp::test
