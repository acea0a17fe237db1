// The conventions of NPP's statistics.

#include <cmath>

#include "npp/arguments.hpp"

namespace opp::test {
namespace {

/// More than any query asks for at the sizes here.
constexpr int kScratchBytes = 16 << 20;

OPP_TEST_SUITE(DropInStatistics);

TEST_P(DropInStatistics, ChannelsCountFromOneAndResultsMayBeNull) {
  const TestImage src = image(row_of({1, 7, 0, 2, 3, 0, 3, 7, 0}, 3), Type::u8);
  std::size_t bytes = 0;
  ASSERT_EQ(nppiMinMaxIndxGetBufferHostSize_8u_C3CR(size(src), &bytes), NPP_SUCCESS);
  const TestImage scratch = noise({static_cast<Index>(bytes), 1}, Type::u8, 1);
  const TestImage least = noise({1, 1}, Type::u8, 1);
  const TestImage place = noise({2, 1}, Type::s32, 1);
  const auto find = [&](int channel) {
    return nppiMinMaxIndx_8u_C3CR(pointer(src), step(src), size(src), channel, pointer(least), nullptr,
                                  pointer<NppiPoint>(place), nullptr, pointer(scratch));
  };
  EXPECT_EQ(find(0), NPP_COI_ERROR);
  ASSERT_EQ(find(2), NPP_SUCCESS);
  EXPECT_TRUE(matches(least.read(), row_of({3})));
  EXPECT_TRUE(matches(place.read(), row_of({1, 0})));
  scratch.read();
}

TEST_P(DropInStatistics, SignalsHaveSampleDeviationsAndExclusiveSums) {
  const Signal scratch(kScratchBytes, Type::u8, device);
  const TestImage floats = image(row_of({1, 3, 5}), Type::f32);
  const TestImage deviation = noise({1, 1}, Type::f32, 1);
  ASSERT_EQ(nppsStdDev_32f(pointer<float>(floats), 3, pointer<float>(deviation), pointer(scratch)), NPP_SUCCESS);
  EXPECT_TRUE(matches(deviation.read(), row_of({2})));
  EXPECT_EQ(nppsStdDev_32f(pointer<float>(floats), 0, pointer<float>(deviation), pointer(scratch)), NPP_SIZE_ERROR);
  const TestImage numbers = image(row_of({1, 3, 5}), Type::s32);
  ASSERT_EQ(nppsIntegral_32s(pointer<int>(numbers), pointer<int>(numbers), 3, pointer(scratch)), NPP_SUCCESS);
  EXPECT_TRUE(matches(numbers.read(), row_of({0, 1, 4})));
}

TEST_P(DropInStatistics, EvenBinsHaveAWholeWidth) {
  const TestImage src = image(row_of({0, 2, 3, 8, 9}), Type::u8);
  const TestImage counts = noise({3, 1}, Type::s32, 1);
  const Signal scratch(kScratchBytes, Type::u8, device);
  ASSERT_EQ(
      nppiHistogramEven_8u_C1R(pointer(src), step(src), size(src), pointer<int>(counts), 4, 0, 10, pointer(scratch)),
      NPP_SUCCESS);
  EXPECT_TRUE(matches(counts.read(), row_of({2, 1, 1})));
  std::vector<int> levels(4);
  ASSERT_EQ(nppiEvenLevelsHost_32s(levels.data(), 4, 0, 10), NPP_SUCCESS);
  EXPECT_EQ(levels, std::vector({0, 4, 7, 10}));
}

TEST_P(DropInStatistics, ALargePatternIsMatchedWithinItsScratch) {
  const TestImage src = noise({90, 70}, Type::f32, 1);
  const TestImage pattern = noise({40, 33}, Type::f32, 1);
  const TestImage dst = noise({129, 102}, Type::f32, 1);
  const TestImage expected = noise(dst.size(), Type::f32, 1);
  std::size_t bytes = 0;
  ASSERT_EQ(nppiCrossCorrFull_NormLevel_GetAdvancedScratchBufferSize(size(src), size(pattern), 4, 1, &bytes),
            NPP_SUCCESS);
  const Signal small_scratch(16, Type::u8, device);
  const TestImage scratch = noise({static_cast<Index>(bytes), 1}, Type::u8, 1);
  const Pixels before = scratch.read();
  ASSERT_EQ(nppiCrossCorrFull_NormLevelAdvanced_32f_C1R(
                pointer<float>(src), step(src), size(src), pointer<float>(pattern), step(pattern), size(pattern),
                pointer<float>(dst), step(dst), pointer(small_scratch), pointer(scratch)),
            NPP_SUCCESS);
  match_template(src, pattern, expected, {.extent = MatchExtent::full});
  EXPECT_TRUE(matches(dst.read(), expected.read()));
  EXPECT_EQ(scratch.read().values != before.values, device.is_cuda());
}

TEST_P(DropInStatistics, BinsNarrowerThanALevelHaveExactEdges) {
  const TestImage src = image(Pixels::from({30, 1}, 1, [](Index x, Index, int) { return x; }), Type::u8);
  const Signal scratch(kScratchBytes, Type::u8, device);
  for (int bins = 30; bins < 300; ++bins) {
    const TestImage counts = noise({bins, 1}, Type::s32, 1);
    ASSERT_EQ(nppiHistogramEven_8u_C1R(pointer(src), step(src), size(src), pointer<int>(counts), bins + 1, 1, 29,
                                       pointer(scratch)),
              NPP_SUCCESS);
    Pixels expected({bins, 1}, 1);
    for (int value = 1; value < 29; ++value) ++expected.values[(value - 1) * bins / 28];
    ASSERT_TRUE(matches(counts.read(), expected)) << bins;
  }
}

TEST_P(DropInStatistics, AConstantImageHasNoQualityIndex) {
  const Signal scratch(kScratchBytes, Type::u8, device);
  const TestImage flat = image(row_of({9, 9}), Type::u8);
  const TestImage rising = image(row_of({1, 3}), Type::u8);
  const TestImage index = image(row_of({-77}), Type::f32);
  const auto measure_pair = [&](const TestImage& a, const TestImage& b) {
    return nppiQualityIndex_8u32f_C1R(pointer(a), step(a), pointer(b), step(b), size(a), pointer<float>(index),
                                      pointer(scratch));
  };
  EXPECT_EQ(measure_pair(flat, rising), NPP_QUALITY_INDEX_ERROR);
  EXPECT_EQ(measure_pair(rising, flat), NPP_QUALITY_INDEX_ERROR);
  EXPECT_TRUE(matches(index.read(), row_of({-77})));
  ASSERT_EQ(measure_pair(rising, image(row_of({2, 6}), Type::u8)), NPP_SUCCESS);
  EXPECT_TRUE(matches(index.read(), row_of({0.64}), 1e-6));

  const TestImage opaque = image(row_of({1, 2, 3, 255, 4, 5, 6, 255}, 4), Type::u8);
  const TestImage indices = noise({3, 1}, Type::f32, 1);
  ASSERT_EQ(nppiQualityIndex_8u32f_AC4R(pointer(opaque), step(opaque), pointer(opaque), step(opaque), size(opaque),
                                        pointer<float>(indices), pointer(scratch)),
            NPP_SUCCESS);
  EXPECT_TRUE(matches(indices.read(), row_of({1, 1, 1}), 1e-6));
}

// The expected values are those of NPP 13.0.
TEST_P(DropInStatistics, StructuralSimilarityAtOneScaleAndAtFive) {
  std::mt19937 engine(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the inputs must be those that NPP was given
  const auto next_noise = [&] {
    Pixels pixels({192, 180}, 1);
    for (Number& value : pixels.values) value = engine() % 256;
    return pixels;
  };
  const Pixels a = next_noise();
  const Pixels b = next_noise();
  const Signal scratch(kScratchBytes, Type::u8, device);
  const auto expect = [&](const auto& first, const auto& second, const std::vector<Number>& expected) {
    const auto made_by = [&](const auto& mix) {
      return image(Pixels::from(a.size, 1, [&](Index x, Index y, int) { return mix(a.at(x, y, 0), b.at(x, y, 0)); }),
                   Type::u8);
    };
    const TestImage p = made_by(first);
    const TestImage q = made_by(second);
    const TestImage results = noise({3, 1}, Type::f32, 1);
    for (int i = 0; const auto function : {nppiSSIM_8u_C1R, nppiMSSSIM_8u_C1R, nppiWMSSSIM_8u_C1R}) {
      ASSERT_EQ(
          function(pointer(p), step(p), pointer(q), step(q), size(p), pointer<float>(results) + i++, pointer(scratch)),
          NPP_SUCCESS);
    }
    EXPECT_TRUE(matches(results.read(), row_of(expected), 1e-4));
  };
  const auto first = [](Number p, Number) { return p; };
  const auto half = [](Number p, Number) { return std::floor(p / 2); };
  expect(first, [](Number, Number q) { return q; }, {0.156671, 0.018856, 0.232557});
  expect(first, [](Number p, Number) { return 255 - p; }, {0.975869, 0.999956, 0.999745});
  expect(first, [](Number p, Number q) { return std::nearbyint((p + q) / 2); }, {0.657807, 0.648962, 0.707679});
  expect(half, [&](Number p, Number q) { return half(p, q) + 100; }, {0.672915, 0.949643, 0.948567});
  expect([](Number, Number) { return 128; }, first, {0.011414, 0, 0.131046});
}

TEST_P(DropInStatistics, ABatchEqualsItsPairs) {
  std::vector<TestImage> images;
  std::vector<NppiImageDescriptor> list;
  for (const Size each : {Size{200, 181}, Size{190, 230}, Size{200, 181}, Size{190, 230}}) {
    images.push_back(noise(each, Type::u8, 3));
    list.push_back({images.back().data(), step(images.back()), size(images.back())});
  }
  const Signal listed(4 * sizeof(NppiImageDescriptor), Type::u8, device);
  copy(ConstSignalView(list.data(), listed.length(), Type::u8), listed);
  const Signal scratch(kScratchBytes, Type::u8, device);
  const auto compare = [&](auto batch, auto single) {
    const TestImage together = noise({6, 1}, Type::f32, 1);
    const TestImage apart = noise({6, 1}, Type::f32, 1);
    auto* entries = pointer<NppiImageDescriptor>(listed);
    ASSERT_EQ(
        batch(entries, entries + 2, 2, {200, 230}, pointer<float>(together), pointer<NppiBufferDescriptor>(scratch)),
        NPP_SUCCESS);
    for (const int i : {0, 1}) {
      ASSERT_EQ(single(pointer(images[i]), step(images[i]), pointer(images[i + 2]), step(images[i + 2]),
                       size(images[i]), pointer<float>(apart) + 3 * i, pointer(scratch)),
                NPP_SUCCESS);
    }
    EXPECT_TRUE(matches(together.read(), apart.read(), 1e-6));
  };
  compare(nppiPSNRBatch_8u_C3R_Advanced, nppiPSNR_8u_C3R);
  compare(nppiWMSSSIMBatch_8u_C3R_Advanced, nppiWMSSSIM_8u_C3R);
}

}  // namespace
}  // namespace opp::test
