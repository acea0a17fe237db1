// Regions, distances and features of batches.

#include "support/batches.hpp"

#include "regions/shapes.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(SegmentationBatch);

constexpr Size kMost{150, 70};

OperandFormat masks(Type type, Random& random, Number one = 1) {
  return {type, 1, {}, [&random, one](Size size) {
            Pixels mask = shape(random.count(0, kShapes - 1), size, random);
            for (Number& value : mask.values) value *= one;
            return mask;
          }};
}

OperandFormat table(Size size, Type type) {
  return {type, 1, [=](Size) { return size; }};
}

/// Calls work(count) with a signal, whose numbers then go to the images of the call's last destination.
void with_counts(const BatchCall& call, const std::function<void(const SignalView&)>& work) {
  const ImageBatch& to = call.dst.back();
  const Device device = to.view(0).device();
  const Image counts = Image::temporary({to.count(), 1}, Type::s16, 1, device, call.stream);
  work(SignalView(counts.view()));
  copy(ConstImageBatch::spaced(counts.crop({0, 0, 1, 1}), to.count(), 2), to, {}, call.stream);
}

/// The values of a call's images.
Each part_of(const ConstImageView& values, const BatchCall& call) {
  return Each(values.crop({0, call.first, values.width(), call.dst[0].count()}));
}

TEST_P(SegmentationBatch, LabelsAndBasinsAreCountedForEachImage) {
  for (const Type type : {Type::s32, Type::s64}) {
    const BatchTest test{{masks(Type::u8, random)}, {{type, 1}, table({1, 1}, Type::s16)}, {1, 1}, kMost};
    check_batches(test, device, random, [&](const BatchCall& call) {
      with_counts(call, [&](const SignalView& count) { label_into(call.src[0], call.dst[0], count, {}, call.stream); });
    });
    check_batches({{{type, 1}}, test.dst}, device, random, [&](const BatchCall& call) {
      with_counts(call,
                  [&](const SignalView& count) { watershed_into(call.src[0], call.dst[0], count, {}, call.stream); });
    });
  }
}

TEST_P(SegmentationBatch, LabelsAreCompressedWithBitsOrBySorting) {
  for (const Type type : {Type::u8, Type::s32, Type::u64}) {
    check_batches({{{type, 1}}, {{Type::u32, 1}, table({1, 1}, Type::s16)}}, device, random,
                  [&](const BatchCall& call) {
                    with_counts(call, [&](const SignalView& count) {
                      compress_labels_into(call.src[0], call.dst[0], count, Index{1} << 62, call.stream);
                    });
                  });
  }
}

TEST_P(SegmentationBatch, RegionsAreMeasured) {
  for (const Type type : {Type::u32, Type::s64}) {
    check_batches({{masks(type, random, 2)}, {table({7, 3}, Type::f64)}, {1, 1}, kMost}, device, random,
                  [&](const BatchCall& call) { measure_regions_into(call.src[0], call.dst[0], call.stream); });
  }
}

TEST_P(SegmentationBatch, ContoursAndLinesComeInAListForEachImage) {
  for (const BatchForm form : {BatchForm::spaced, BatchForm::list}) {
    std::vector<Pixels> images;
    images.reserve(kShapes);
    for (int kind = 0; kind < kShapes; ++kind)
      images.push_back(shape(kind, form == BatchForm::list ? random.size(70, 40) : Size{37, 21}, random));
    const TestBatch src(images, Type::u8, form, device, random);
    const auto contours = find_contours_of_each(src);
    const auto lines = hough_lines_of_each(src, 20, {.threshold = 5, .angle_step = 0.2});
    const std::vector<Region> regions = measure_regions(src, 2);
    for (int i = 0; i < kShapes; ++i) {
      const auto is_same_point = [](Offset a, Offset b) { return a.x == b.x && a.y == b.y; };
      EXPECT_TRUE(std::ranges::equal(contours[i], find_contours(src.view(i)), [&](const Contour& a, const Contour& b) {
        return a.label == b.label && a.is_hole == b.is_hole && std::ranges::equal(a.points, b.points, is_same_point);
      }));
      EXPECT_TRUE(std::ranges::equal(
          lines[i], hough_lines(src.view(i), 20, {.threshold = 5, .angle_step = 0.2}),
          [](Line a, Line b) { return a.distance == b.distance && a.angle == b.angle && a.votes == b.votes; }));
      EXPECT_EQ(regions[Index{2} * i].area, std::ranges::count(images[i].values, 1));
    }
  }
}

TEST_P(SegmentationBatch, FloodsHaveTheirOwnSeedsAndRanges) {
  const Pixels numbers = Pixels::from(
      {5, kMostTestImages}, 1, [&](Index x, Index, int) { return x < 2 ? random.count(0, 3) : random.count(50, 250); });
  for (const Device holder : {Device(), device}) {
    const TestImage values(numbers, Type::s16, holder, random);
    const auto seeds = [&](const BatchCall& call) { return part_of(values.crop({0, 0, 2, kMostTestImages}), call); };
    const auto options = [&](const BatchCall& call) {
      return FloodOptions{.low = -150, .each_high = part_of(values.crop({2, 0, 3, kMostTestImages}), call)};
    };
    check_batches({{{Type::u8, 3}}, {{Type::u8, 1}}, {4, 4}}, device, random, [&](const BatchCall& call) {
      flood(call.src[0], seeds(call), call.dst[0], options(call), call.stream);
    });
    check_batches({{{Type::u8, 3}}, {{Type::u8, 3}}, {4, 4}}, device, random, [&](const BatchCall& call) {
      copy(call.src[0], call.dst[0], {}, call.stream);
      flood_fill(call.dst[0], seeds(call), {1, 2, 3}, options(call), call.stream);
    });
  }
}

TEST_P(SegmentationBatch, DistancesAndSites) {
  for (const Type type : {Type::u8, Type::f32}) {
    check_batches({{masks(type, random)}, {{Type::f32, 1}, {Type::s32, 2}}, {1, 1}, kMost}, device, random,
                  [&](const BatchCall& call) {
                    distance_transform(call.src[0], {call.dst[0], call.dst[1]}, {.is_signed = true}, call.stream);
                  });
  }
  check_batches({{masks(Type::u8, random)}, {{Type::u16, 1}}, {8200, 1}, {8300, 2}}, device, random,
                [&](const BatchCall& call) { distance_transform(call.src[0], {call.dst[0]}, {}, call.stream); });
}

TEST_P(SegmentationBatch, EdgesAndLinesHaveTheirOwnThresholds) {
  const Pixels numbers = Pixels::from({1, kMostTestImages}, 1, [&](Index, Index, int) { return random.count(0, 9); });
  for (const Device holder : {Device(), device}) {
    const TestImage values(numbers, Type::f32, holder, random);
    check_batches({{{Type::u8, random.count(1, 4)}}, {{Type::u8, 1}}, {1, 1}, kMost}, device, random,
                  [&](const BatchCall& call) {
                    canny(call.src[0], {.high = 600, .each_low = part_of(values, call)}, call.dst[0], {}, call.stream);
                  });
    check_batches({{masks(Type::u8, random)}, {table({3, 9}, Type::f64), table({1, 1}, Type::s16)}}, device, random,
                  [&](const BatchCall& call) {
                    const HoughOptions options{.angle_step = 0.2, .each_threshold = part_of(values, call)};
                    with_counts(call, [&](const SignalView& count) {
                      hough_lines_into(call.src[0], call.dst[0], count, options, call.stream);
                    });
                  });
  }
}

// The CPU puts such images side by side, and tall ones in several bands.
TEST_P(SegmentationBatch, EdgesOfManySmallImages) {
  for (int round = 0; round < 12; ++round) {
    const int channels = random.count(1, 4);
    const Size size = round == 0 ? Size{9, 100} : random.size(40, 20);
    std::vector<Pixels> images;
    images.reserve(130);
    for (int i = 0; i < 130; ++i) images.push_back(i < 3 ? random.noise(size, Type::u8, channels) : images[i % 3]);
    const std::vector<Pixels> blank(images.size(), random.noise(size, Type::u8, 1));
    const TestBatch src(images, Type::u8, BatchForm::spaced, device, random);
    const TestBatch dst(blank, Type::u8, BatchForm::spaced, device, random);
    const Canny thresholds{.low = 200, .high = 500};
    const WindowOptions options{.border = static_cast<Border>(random.count(0, 4)), .fill = 7};
    canny(src, thresholds, dst, options);
    const std::vector<Pixels> results = dst.read();
    for (const int i : {0, 1, 65, 129}) {
      const TestImage alone = image(blank[i], Type::u8);
      canny(image(images[i], Type::u8), thresholds, alone, options);
      ASSERT_TRUE(matches(results[i], alone.read())) << i;
    }
  }
}

TEST_P(SegmentationBatch, CornersAndDescriptors) {
  const OperandFormat src{random.pick<Type>({Type::u8, Type::f32}), 3};
  check_batches({{src}, {{Type::f32, 1}}}, device, random,
                [&](const BatchCall& call) { harris_response(call.src[0], {}, call.dst[0], {}, call.stream); });
  const Hog cells{.cell = 3};
  const OperandFormat dst{Type::f32, 1, [&](Size size) { return Size{hog_length(size, cells), 2}; }};
  check_batches({{src}, {dst}, {6, 6}, {40, 20}}, device, random, [&](const BatchCall& call) {
    hog(call.src[0], {{0, 0}, {-2, 3}}, {}, cells, call.dst[0], {}, call.stream);
  });
}

TEST_P(SegmentationBatch, ACountForEachImageIsAskedFor) {
  const std::vector<Pixels> images(2, random.noise({5, 4}, Type::u32, 1));
  const TestBatch labels(images, Type::u32, BatchForm::spaced, device, random);
  const Signal count(3, Type::s32, device);
  EXPECT_TRUE(refuses(ErrorCode::size, "count has 3", [&] { compress_labels_into(labels, labels, count, 9); }));
  EXPECT_TRUE(matches(labels.read()[1], images[1]));
}

}  // namespace
}  // namespace opp::test
