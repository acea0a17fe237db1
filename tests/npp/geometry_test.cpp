// NPP's conventions for warps and batches, as its 13.0 release was measured to have them.

#include "npp/arguments.hpp"

namespace opp::test {
namespace {

class DropInGeometry : public OnEveryBackEnd {
 protected:
  TestImage nines(Size size) {
    return image(Pixels::from(size, 1, [](Index, Index, int) { return 9; }), Type::u8);
  }

  /// Entries in the memory of the device.
  template <class Entry>
  Entry* list_of(const std::vector<Entry>& entries) {
    const auto bytes = static_cast<Index>(entries.size() * sizeof(Entry));
    const Signal& list = lists_.emplace_back(bytes, Type::u8, device);
    copy(ConstSignalView(entries.data(), bytes, Type::u8), list);
    synchronize(device);
    return pointer<Entry>(list);
  }

 private:
  std::vector<Signal> lists_;
};

INSTANTIATE_TEST_SUITE_P(, DropInGeometry, testing::ValuesIn(OnEveryBackEnd::back_ends()),
                         [](const auto& test) { return test.param; });

TEST_P(DropInGeometry, EachFamilyWritesItsOwnEdge) {
  const TestImage src = image({{4, 2}, 1, {10, 20, 30, 40, 10, 20, 30, 40}}, Type::u8);
  const NppiRect roi{1, 0, 2, 2};
  const double shift[2][3] = {{1, 0, 0.5}, {0, 1, 0}};
  TestImage dst = nines({5, 1});
  EXPECT_EQ(nppiWarpAffine_8u_C1R(pointer(src), size(src), step(src), roi, pointer(dst), step(dst), whole(dst), shift,
                                  NPPI_INTER_LINEAR),
            NPP_SUCCESS);
  EXPECT_TRUE(matches(dst.read(), row_of({9, 9, 25, 9, 9})));

  dst = nines({5, 1});
  EXPECT_EQ(nppiRotate_8u_C1R(pointer(src), size(src), step(src), roi, pointer(dst), step(dst), whole(dst), 0, 0.5, 0,
                              NPPI_INTER_LINEAR),
            NPP_SUCCESS);
  EXPECT_TRUE(matches(dst.read(), row_of({9, 20, 25, 9, 9})));

  dst = nines({5, 1});
  const TestImage xs = image(row_of({0.25, 0.5, 1.5, 2.5, 3}), Type::f32);
  const TestImage ys = image(row_of({0, 0, 0, 0, 0}), Type::f32);
  EXPECT_EQ(
      nppiRemap_8u_C1R(pointer(src), size(src), step(src), roi, pointer<Npp32f>(xs), step(xs), pointer<Npp32f>(ys),
                       step(ys), pointer(dst), step(dst), size(dst), NPPI_INTER_CUBIC2P_BSPLINE),
      NPP_SUCCESS);
  EXPECT_TRUE(matches(dst.read(), row_of({9, 20, 25, 35, 9})));
}

TEST_P(DropInGeometry, AQuadClipsTheWarp) {
  const Pixels pixels = random.noise({200, 200}, Type::u8, 1);
  const TestImage src = image(pixels, Type::u8);
  double diamond[4][2] = {{99, 0}, {198, 99}, {99, 198}, {0, 99}};
  const Pixels expected = Pixels::from(src.size(), 1, [&](Index x, Index y, int) {
    return std::abs(x - 99) + std::abs(y - 99) <= 99 ? pixels.at(x, y, 0) : 9;
  });
  for (const auto function : {nppiWarpAffineQuad_8u_C1R, nppiWarpPerspectiveQuad_8u_C1R}) {
    const TestImage dst = nines(src.size());
    EXPECT_EQ(function(pointer(src), size(src), step(src), whole(src), diamond, pointer(dst), step(dst), whole(dst),
                       diamond, NPPI_INTER_LINEAR),
              NPP_SUCCESS);
    EXPECT_TRUE(matches(dst.read(), expected));
  }
}

TEST_P(DropInGeometry, StatusesSayWhyNothingIsWritten) {
  const TestImage src = noise({8, 8}, Type::u8, 1);
  const TestImage dst = nines({8, 8});
  const auto affine = [&](NppiRect roi, double scale, int mode) {
    const double matrix[2][3] = {{scale, 0, 0}, {0, 1, 0}};
    return nppiWarpAffine_8u_C1R(pointer(src), size(src), step(src), roi, pointer(dst), step(dst), whole(dst), matrix,
                                 mode);
  };
  EXPECT_EQ(affine(whole(src), 0, NPPI_INTER_NN), NPP_COEFFICIENT_ERROR);
  EXPECT_EQ(affine(whole(src), NAN, NPPI_INTER_NN), NPP_COEFFICIENT_ERROR);
  EXPECT_EQ(affine(whole(src), 1, NPPI_INTER_SUPER), NPP_INTERPOLATION_ERROR);
  EXPECT_EQ(affine({9, 0, 4, 4}, 1, NPPI_INTER_NN), NPP_WRONG_INTERSECTION_ROI_ERROR);
  EXPECT_EQ(affine({0, 0, 0, 4}, 1, NPPI_INTER_NN), NPP_RECTANGLE_ERROR);
  EXPECT_EQ(nppiRotate_8u_C1R(pointer(src), size(src), step(src), whole(src), pointer(dst), step(dst), whole(dst), 10,
                              100, 0, NPPI_INTER_NN),
            NPP_WRONG_INTERSECTION_QUAD_WARNING);
  const double square[4][2] = {{0, 0}, {7, 0}, {7, 7}, {0, 7}};
  const auto quad = [&](double x, double y) {
    const double corners[4][2] = {{0, 0}, {7, 0}, {7, 7}, {x, y}};
    return nppiWarpAffineQuad_8u_C1R(pointer(src), size(src), step(src), whole(src), square, pointer(dst), step(dst),
                                     whole(dst), corners, NPPI_INTER_NN);
  };
  EXPECT_EQ(quad(6, 1), NPP_QUADRANGLE_ERROR);
  EXPECT_EQ(nppiMirror_8u_C1IR(pointer(dst), step(dst), size(dst), static_cast<NppiAxis>(3)), NPP_MIRROR_FLIP_ERROR);
  EXPECT_TRUE(matches(dst.read(), nines({8, 8}).read()));
  EXPECT_EQ(quad(0.5, 7), NPP_AFFINE_QUAD_INCORRECT_WARNING);
  EXPECT_EQ(quad(1e-15, 7), NPP_SUCCESS);
}

TEST(DropInHelpers, ComputeTransformsAndOutlines) {
  const NppiRect roi{1, 2, 10, 6};
  double quad[4][2] = {};
  EXPECT_EQ(nppiGetRotateQuad(roi, quad, 90, 0, 20), NPP_SUCCESS);
  EXPECT_EQ(std::vector(quad[2], quad[2] + 2), (std::vector<double>{7, 10}));
  const double target[4][2] = {{0, 0}, {20, 0}, {20, 18}, {0, 18}};
  double matrix[3][3] = {};
  for (const auto function : {nppiGetAffineTransform, nppiGetPerspectiveTransform}) {
    EXPECT_EQ(function(roi, target, matrix), NPP_SUCCESS);
    double bound[2][2] = {};
    EXPECT_EQ(nppiGetAffineBound(roi, bound, matrix), NPP_SUCCESS);
    EXPECT_NEAR(bound[0][0], 0, 1e-12);
    EXPECT_NEAR(bound[1][0], 18, 1e-12);
    EXPECT_NEAR(bound[1][1], 15, 1e-12);
  }
  const double point[4][2] = {};
  EXPECT_EQ(nppiGetPerspectiveTransform(roi, point, matrix), NPP_COEFFICIENT_ERROR);
}

TEST_P(DropInGeometry, AWarpBatchCountsFromItsDestinationRoi) {
  const TestImage src = noise({150, 140}, Type::u8, 3);
  const TestImage results[] = {noise({140, 90}, Type::u8, 3), noise({140, 90}, Type::u8, 3),
                               noise({140, 90}, Type::u8, 3)};
  const TestImage expected = image(results[0].read(), Type::u8);
  const Pixels untouched = results[1].read();
  const double matrix[3][3] = {{1, 0.25, -20}, {0, 1, -10}, {0, 0, 1}};
  auto* numbers = list_of(std::vector<double>{1, 0.25, -20, 0, 1, -10, 0, 0, 1});
  auto* singular = list_of(std::vector<double>(9));
  const auto run = [&]<class Entry>(NppStatus (*init)(Entry*, unsigned), const auto& function) {
    // Entries that make no sense are skipped.
    Entry* list = list_of<Entry>({{src.data(), step(src), results[1].data(), step(results[1]), singular, {}},
                                  {nullptr, step(src), results[1].data(), step(results[1]), numbers, {}},
                                  {src.data(), step(src), results[1].data(), 3, numbers, {}},
                                  {src.data(), step(src), results[0].data(), step(results[0]), numbers, {}}});
    EXPECT_EQ(init(list, 4), NPP_SUCCESS);
    EXPECT_EQ(function(size(src), NppiRect{2, 3, 140, 130}, NppiRect{4, 2, 130, 80}, NPPI_INTER_CUBIC, list, 4),
              NPP_SUCCESS);
    EXPECT_TRUE(matches(results[0].read(), expected.read()));
    EXPECT_TRUE(matches(results[1].read(), untouched));
  };
  nppiWarpAffine_8u_C3R(pointer(src), size(src), step(src), {2, 3, 140, 130}, pointer(expected.crop({4, 2, 130, 80})),
                        step(expected), {0, 0, 130, 80}, matrix, NPPI_INTER_CUBIC);
  run(nppiWarpAffineBatchInit, nppiWarpAffineBatch_8u_C3R);
  run(nppiWarpPerspectiveBatchInit, nppiWarpPerspectiveBatch_8u_C3R);
}

TEST_P(DropInGeometry, AResizeBatchTakesImagesOfAnySize) {
  const TestImage sources[] = {image(row_of({0, 40, 80, 120}), Type::u8), image(row_of({7, 0, 120}), Type::u8)};
  const TestImage results[] = {nines({2, 1}), nines({5, 1})};
  const auto described = [&](const TestImage* images) {
    return list_of<NppiImageDescriptor>(
        {{images[0].data(), step(images[0]), size(images[0])}, {images[1].data(), step(images[1]), size(images[1])}});
  };
  auto* rois =
      list_of<NppiResizeBatchROI_Advanced>({{whole(sources[0]), whole(results[0])}, {{1, 0, 2, 1}, {1, 0, 4, 1}}});
  EXPECT_EQ(nppiResizeBatch_8u_C1R_Advanced(5, 1, described(sources), described(results), rois, 2, NPPI_INTER_LINEAR),
            NPP_SUCCESS);
  EXPECT_TRUE(matches(results[0].read(), row_of({0, 70})));
  EXPECT_TRUE(matches(results[1].read(), row_of({9, 2, 30, 90, 120})));

  auto* list =
      list_of<NppiResizeBatchCXR>({{sources[0].data(), step(sources[0]), results[0].data(), step(results[0])}});
  EXPECT_EQ(nppiResizeBatch_8u_C1R(size(sources[0]), whole(sources[0]), size(results[0]), whole(results[0]),
                                   NPPI_INTER_SUPER, list, 1),
            NPP_SUCCESS);
  EXPECT_TRUE(matches(results[0].read(), row_of({20, 100})));
}

TEST_P(DropInGeometry, MirrorsABatchOfOddSizeInPlace) {
  const TestImage images[] = {image(row_of({1, 2, 3}), Type::f32), image(row_of({4, 5, 6}), Type::f32)};
  auto* list = list_of<NppiMirrorBatchCXR>(
      {{nullptr, 0, images[0].data(), step(images[0])}, {nullptr, 0, images[1].data(), step(images[1])}});
  EXPECT_EQ(nppiMirrorBatch_32f_C1IR({3, 1}, NPP_BOTH_AXIS, list, 2), NPP_SUCCESS);
  EXPECT_TRUE(matches(images[0].read(), row_of({3, 2, 1})));
  EXPECT_TRUE(matches(images[1].read(), row_of({6, 5, 4})));
}

}  // namespace
}  // namespace opp::test
