// The conventions of NPP's statistics.

#include "npp/arguments.hpp"

namespace opp::test {
namespace {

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
  const Signal scratch(kMeasureScratchBytes, Type::u8, device);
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
  const Signal scratch(16, Type::u8, device);
  ASSERT_EQ(
      nppiHistogramEven_8u_C1R(pointer(src), step(src), size(src), pointer<int>(counts), 4, 0, 10, pointer(scratch)),
      NPP_SUCCESS);
  EXPECT_TRUE(matches(counts.read(), row_of({2, 1, 1})));
  std::vector<int> levels(4);
  ASSERT_EQ(nppiEvenLevelsHost_32s(levels.data(), 4, 0, 10), NPP_SUCCESS);
  EXPECT_EQ(levels, std::vector({0, 4, 7, 10}));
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
  const Signal scratch(kMeasureScratchBytes, Type::u8, device);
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
