// The conventions of NPP's labels, fills, distances and features.

#include "npp/arguments.hpp"
#include "regions/shapes.hpp"

namespace opp::test {
namespace {

/// More than any query asks for at the sizes here.
constexpr int kScratchBytes = 4 << 20;

OPP_TEST_SUITE(DropInSegmentation);

/// An array of structures on a device.
template <class T>
class Records {
 public:
  Records(const std::vector<T>& values, Device device) : bytes_(std::ssize(values) * sizeof(T), Type::u8, device) {
    copy(ConstSignalView(values.data(), bytes_.length(), Type::u8), bytes_);
    synchronize(device);
  }
  Records(Index count, Device device) : Records(std::vector<T>(count), device) {}

  T* data() const { return static_cast<T*>(bytes_.data()); }
  std::vector<T> read() const {
    std::vector<T> values(bytes_.length() / sizeof(T));
    copy(bytes_, SignalView(values.data(), bytes_.length(), Type::u8));
    synchronize(bytes_.device());
    return values;
  }

 private:
  Signal bytes_;
};

TEST_P(DropInSegmentation, ALabelIsThePlaceOfItsFirstPixel) {
  const TestImage src = image(Pixels({3, 2}, 1, {1, 0, 0, 0, 1, 7}), Type::u8);
  const TestImage dst = noise(src.size(), Type::u32, 1);
  const Records<Npp8u> scratch(kScratchBytes, device);
  const auto run = [&](NppiNorm norm) {
    return nppiLabelMarkersUF_8u32u_C1R(pointer(src), step(src), pointer<Npp32u>(dst), step(dst), size(src), norm,
                                        scratch.data());
  };
  ASSERT_EQ(run(nppiNormInf), NPP_SUCCESS);
  EXPECT_EQ(dst.read().values, std::vector<Number>({0, 1, 1, 1, 0, 5}));
  ASSERT_EQ(run(nppiNormL1), NPP_SUCCESS);
  EXPECT_EQ(run(nppiNormL2), NPP_BAD_ARGUMENT_ERROR);
  EXPECT_EQ(dst.read().values, std::vector<Number>({0, 1, 1, 3, 4, 5}));
  int count = 0;
  ASSERT_EQ(nppiCompressMarkerLabelsUF_32u_C1IR(pointer<Npp32u>(dst), step(dst), size(dst), 6, &count, scratch.data()),
            NPP_SUCCESS);
  EXPECT_EQ(dst.read().values, std::vector<Number>({0, 1, 1, 2, 3, 4}));
  EXPECT_EQ(count, 5);
}

TEST_P(DropInSegmentation, ABatchHasItsOwnSizesAndCounts) {
  std::vector<Pixels> masks;
  std::vector<TestImage> images;
  std::vector<NppiImageDescriptor> lists[2];
  images.reserve(2 * Index{kShapes});
  for (int kind = 0; kind < kShapes; ++kind) {
    masks.push_back(shape(kind, random.size(90, 70), random));
    for (const int side : {0, 1}) {
      const ImageView view = images.emplace_back(masks.back(), side == 0 ? Type::u16 : Type::u32, device, random, true);
      lists[side].push_back({view.data(), step(view), size(view)});
    }
  }
  const Records sources(lists[0], device);
  const Records labels(lists[1], device);
  const Records<NppiBufferDescriptor> scratch(kShapes, device);
  const Records<unsigned> counts(kShapes, device);
  ASSERT_EQ(nppiLabelMarkersUFBatch_16u32u_C1R_Advanced(sources.data(), labels.data(), kShapes, {90, 70}, nppiNormInf),
            NPP_SUCCESS);
  ASSERT_EQ(nppiCompressMarkerLabelsUFBatch_32u_C1IR_Advanced(labels.data(), scratch.data(), counts.data(), kShapes,
                                                              {90, 70}, 1),
            NPP_SUCCESS);
  for (int kind = 0; kind < kShapes; ++kind) {
    Pixels expected = reference_labels(masks[kind], Connectivity::eight, {});
    for (Number& value : expected.values) --value;
    EXPECT_EQ(counts.read()[kind], std::ranges::max(expected.values));
    EXPECT_TRUE(matches(images[2 * kind + 1].read(), expected));
  }
}

TEST_P(DropInSegmentation, AFillReportsItsRegionAndPaintsItsBoundary) {
  const TestImage pixels = image(row_of({9, 9, 5, 4, 6, 7, 8, 5}), Type::u8);
  const Records<Npp8u> scratch(kScratchBytes, device);
  NppiConnectedRegion region{};
  const auto run = [&](int seed) {
    return nppiFloodFillGradientBoundary_8u_C1IR(pointer(pixels), step(pixels), {seed, 0}, 1, 2, 100, 200, nppiNormL1,
                                                 size(pixels), &region, scratch.data());
  };
  EXPECT_EQ(run(8), NPP_OUT_OFF_RANGE_ERROR);
  ASSERT_EQ(run(2), NPP_SUCCESS);
  EXPECT_TRUE(matches(pixels.read(), row_of({9, 9, 200, 100, 100, 200, 8, 5})));
  EXPECT_EQ(std::tuple(region.oBoundingBox.x, region.oBoundingBox.width, region.nConnectedPixelCount,
                       region.aSeedPixelValue[0]),
            std::tuple(2, 5, 4, 5));
}

TEST_P(DropInSegmentation, DistancesAreTruncatedAndComeWithTheirSites) {
  Pixels from({4, 5}, 1);
  from.at(3, 0, 0) = 9;
  const TestImage src = image(from, Type::u8);
  const TestImage sites = noise(src.size(), Type::s16, 2);
  const TestImage offsets = noise(src.size(), Type::s16, 2);
  const TestImage dst = noise(src.size(), Type::u16, 1);
  const Records<Npp8u> scratch(kScratchBytes, device);
  ASSERT_EQ(nppiDistanceTransformPBA_8u16u_C1R(pointer(src), step(src), 8, 9, pointer<Npp16s>(sites), step(sites),
                                               nullptr, 0, pointer<Npp16s>(offsets), step(offsets),
                                               pointer<Npp16u>(dst), step(dst), size(src), scratch.data()),
            NPP_SUCCESS);
  EXPECT_EQ(std::pair(dst.read().at(0, 4, 0), dst.read().at(1, 2, 0)), std::pair(5.0L, 2.0L));
  EXPECT_TRUE(matches(sites.read(), Pixels::from(src.size(), 2, [](Index, Index, int c) { return c == 0 ? 3 : 0; })));
  EXPECT_TRUE(
      matches(offsets.read(), Pixels::from(src.size(), 2, [](Index x, Index y, int c) { return c == 0 ? x - 3 : y; })));
}

TEST_P(DropInSegmentation, ASignedDistanceEndsWhereTheCoverageDoes) {
  const TestImage src = image(row_of({0, 0, 0.25, 1, 1}), Type::f32);
  const TestImage dst = noise(src.size(), Type::f32, 1);
  const Records<Npp8u> scratch(kScratchBytes, device);
  ASSERT_EQ(
      nppiSignedDistanceTransformPBA_32f_C1R(pointer<float>(src), step(src), 0.5F, 0, 0, nullptr, 0, nullptr, 0,
                                             nullptr, 0, pointer<float>(dst), step(dst), size(src), scratch.data()),
      NPP_SUCCESS);
  EXPECT_TRUE(matches(dst.read(), row_of({-2.25, -1.25, -0.25, 0.75, 1.75})));
}

TEST_P(DropInSegmentation, WatershedPaintsTheValueOfTheMinimum) {
  for (const auto& [edges, expected] : {std::pair{NPP_WATERSHED_SEGMENT_BOUNDARIES_NONE, row_of({3, 3, 2, 2, 2})},
                                        {NPP_WATERSHED_SEGMENT_BOUNDARIES_WHITE, row_of({3, 3, 255, 2, 2})},
                                        {NPP_WATERSHED_SEGMENT_BOUNDARIES_ONLY, row_of({255, 255, 0, 255, 255})}}) {
    const TestImage pixels = image(row_of({3, 5, 9, 4, 2}), Type::u8);
    const TestImage labels = noise(pixels.size(), Type::u32, 1);
    const Records<Npp8u> scratch(kScratchBytes, device);
    ASSERT_EQ(nppiSegmentWatershed_8u_C1IR(pointer(pixels), step(pixels), pointer<Npp32u>(labels), step(labels),
                                           nppiNormInf, edges, size(pixels), scratch.data()),
              NPP_SUCCESS);
    EXPECT_TRUE(matches(pixels.read(), expected));
    EXPECT_TRUE(matches(labels.read(), row_of({0, 0, 3, 3, 3})));
  }
}

TEST_P(DropInSegmentation, AStepHasTwoEqualRidgesAndALine) {
  const TestImage src =
      image(Pixels::from({64, 64}, 1, [](Index x, Index, int) { return x < 40 ? 0 : 255; }), Type::u8);
  const TestImage dst = noise(src.size(), Type::u8, 1);
  const Records<Npp8u> scratch(kScratchBytes, device);
  ASSERT_EQ(nppiFilterCannyBorder_8u_C1R(pointer(src), step(src), size(src), {0, 0}, pointer(dst), step(dst), size(dst),
                                         NPP_FILTER_SOBEL, NPP_MASK_SIZE_3_X_3, 80, 1020, nppiNormL2,
                                         NPP_BORDER_REPLICATE, scratch.data()),
            NPP_SUCCESS);
  EXPECT_TRUE(matches(dst.read(),
                      Pixels::from(src.size(), 1, [](Index x, Index, int) { return x == 39 || x == 40 ? 255 : 0; })));
  const Records<NppPointPolar> lines(9, device);
  const Records<int> count(1, device);
  ASSERT_EQ(nppiFilterHoughLine_8u32f_C1R(pointer(dst), step(dst), size(dst), {1, 30}, 64, lines.data(), 9,
                                          count.data(), scratch.data()),
            NPP_SUCCESS);
  ASSERT_EQ(count.read()[0], 2);
  // From the centre, plus half the diagonal.
  EXPECT_EQ(std::tuple(lines.read()[0].rho, lines.read()[1].rho, lines.read()[1].theta), std::tuple(52, 53, 0));
}

TEST_P(DropInSegmentation, ADescriptorHasRowsOfCells) {
  // Only the second of four cells in the upper row has a gradient.
  const TestImage src =
      image(Pixels::from({16, 8}, 1, [](Index x, Index y, int) { return x == 5 && y == 1; }), Type::u8);
  const NppiHOGConfig config{4, 8, 1, {16, 8}};
  const NppiPoint corner{0, 0};
  int bytes = 0;
  ASSERT_EQ(nppiHistogramOfGradientsBorderGetDescriptorsSize(config, 1, &bytes), NPP_SUCCESS);
  const TestImage dst = noise({bytes / 4, 1}, Type::f32, 1);
  const Records<Npp8u> scratch(kScratchBytes, device);
  ASSERT_EQ(nppiHistogramOfGradientsBorder_8u32f_C1R(pointer(src), step(src), size(src), {0, 0}, &corner, 1,
                                                     pointer<float>(dst), size(src), config, scratch.data(),
                                                     NPP_BORDER_REPLICATE),
            NPP_SUCCESS);
  EXPECT_TRUE(matches(dst.read(), row_of({0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0})));
}

TEST_P(DropInSegmentation, ContoursGoFromLabelsToPoints) {
  constexpr NppiSize kSize{8, 6};
  constexpr int kStep = kSize.width * sizeof(NppiContourPixelDirectionInfo);
  const TestImage labels = image(
      Pixels::from({8, 6}, 1, [](Index x, Index y, int) { return x >= 2 && x < 6 && y >= 1 && y < 4; }), Type::u32);
  const TestImage picture = noise(labels.size(), Type::u8, 1);
  const Records<NppiCompressedMarkerLabelsInfo> regions(2, device);
  const Records<NppiContourPixelDirectionInfo> directions(48, device);
  const Records<Npp32u> lengths(2, device);
  const Records<Npp32u> starts(2, device);
  NppiContourTotalsInfo totals{};
  Npp32u host_lengths[3] = {};
  Npp32u host_starts[3] = {};
  ASSERT_EQ(nppiCompressedMarkerLabelsUFInfo_32u_C1R(pointer<Npp32u>(labels), step(labels), kSize, 2, regions.data(),
                                                     pointer(picture), step(picture), directions.data(), kStep, &totals,
                                                     lengths.data(), host_lengths, starts.data(), host_starts),
            NPP_SUCCESS);
  const NppiCompressedMarkerLabelsInfo box = regions.read()[1];
  EXPECT_EQ(std::tuple(box.nMarkerLabelPixelCount, box.nContourPixelCount, box.oContourFirstPixelLocation.x),
            std::tuple(12, 10, 2));
  ASSERT_EQ(std::tuple(totals.nTotalImagePixelContourCount, host_starts[1]), std::tuple(28, 18));

  const Records<NppiContourPixelGeometryInfo> geometry(28, device);
  const Records<Npp32u> found(2, device);
  NppiCompressedMarkerLabelsInfo host_regions[2];
  NppiContourPixelGeometryInfo host_geometry[28];
  Npp32u host_found[2] = {};
  ASSERT_EQ(nppiCompressedMarkerLabelsUFContoursGenerateGeometryLists_C1R(
                regions.data(), host_regions, directions.data(), kStep, geometry.data(), host_geometry, nullptr, 0,
                lengths.data(), found.data(), host_found, starts.data(), host_starts, 28, 2, 1, 2, nullptr, nullptr, 0,
                kSize),
            NPP_SUCCESS);
  EXPECT_EQ(host_found[1], 10);
  std::vector<int> path;
  for (int i = 18; i < 28; ++i) {
    const NppiPoint point = host_geometry[i].oContourOrderedGeometryLocation;
    path.push_back(10 * point.x + point.y);
  }
  EXPECT_EQ(path, std::vector<int>({21, 31, 41, 51, 52, 53, 43, 33, 23, 22}));

  const TestImage moved = noise(labels.size(), Type::f32, 2);
  const Records<NppiPoint32f> points(28, device);
  ASSERT_EQ(nppiContoursImageMarchingSquaresInterpolation_32f_C1R(
                pointer(picture), step(picture), pointer<NppiPoint32f>(moved), step(moved), directions.data(), kStep,
                geometry.data(), host_geometry, points.data(), host_found, starts.data(), host_starts, 28, 2, 1, 2,
                nullptr, nullptr, kSize),
            NPP_SUCCESS);
  EXPECT_EQ(std::tuple(points.read()[19].x, points.read()[19].y, moved.read().at(5, 2, 1)), std::tuple(3.5, 2, 2.5));
}

}  // namespace
}  // namespace opp::test
