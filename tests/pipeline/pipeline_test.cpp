#include <algorithm>
#include <deque>
#include <thread>

#include "support/random_chain.hpp"

namespace opp::test {
namespace {

using enum Type;

OPP_TEST_SUITE(PipelineTest);

/// The bytes of an image, with one kind of NaN.
std::vector<std::uint8_t> bytes_of(const ConstImageView& view) {
  std::vector<std::uint8_t> bytes(view.row_bytes() * view.height());
  const ImageView own(bytes.data(), view.size(), view.row_bytes(), view.type(), view.channels());
  copy(view, own);
  synchronize(view.device());
  if (view.type() < f16) return bytes;
  const Image numbers(view.size(), u8, view.channels());
  compare(own, Comparison::equal, own, numbers);
  const Index elements = view.width() * view.channels();
  for (Index i = 0; i < std::ssize(bytes); ++i) {
    const Index element = i / size_of(view.type());
    bytes[i] &= numbers.row<std::uint8_t>(element / elements)[element % elements];
  }
  return bytes;
}

testing::AssertionResult same_bytes(const ConstImageView& actual, const ConstImageView& expected) {
  const std::vector<std::uint8_t> first = bytes_of(actual);
  const std::vector<std::uint8_t> second = bytes_of(expected);
  const auto [one, other] = std::ranges::mismatch(first, second);
  if (one == first.end()) return testing::AssertionSuccess();
  const Index byte = one - first.begin();
  return testing::AssertionFailure() << "byte " << byte % actual.row_bytes() << " of row " << byte / actual.row_bytes()
                                     << " is " << int{*one} << " and not " << int{*other} << ", in " << actual.width()
                                     << " x " << actual.height() << " x " << actual.channels() << ' '
                                     << name_of(actual.type());
}

/// Images that last as long as this does.
class Workspace {
 public:
  explicit Workspace(Device device) : device_(device) {}
  ImageView operator()(const ImageFormat& format) {
    return images_.emplace_back(format.size, format.type, format.channels, device_);
  }

 private:
  Device device_;
  std::deque<Image> images_;
};

void sharpen(const ConstImageView& src, double amount, const MakeImage& make, const ImageView& dst) {
  const ImageView blurred = make(ImageFormat::of(src));
  const ImageView detail = make({src.size(), s16, src.channels()});
  gaussian_blur(src, {1}, blurred);
  subtract(src, blurred, detail);
  multiply(detail, amount, detail);
  add(src, detail, dst);
}

Pipeline sharpening(const ImageFormat& format) {
  return {{format}, [](Stages& stages) {
            const ImageView dst = stages.image_like(stages.input());
            sharpen(
                stages.input(), stages.constant("amount", 2),
                [&](const ImageFormat& wanted) { return stages.image(wanted); }, dst);
            stages.output(dst);
          }};
}

TEST_P(PipelineTest, RandomChainsEqualTheirSteps) {
  // A GPU compiles for each chain, so it takes few. With --gtest_random_seed=N it takes others.
  for (int skipped = 0; skipped < GTEST_FLAG_GET(random_seed); ++skipped) random.count(0, 1);
  for (int round = 0; round < (device.is_cuda() ? 30 : 240); ++round) {
    const RandomChain chain(random, round % 25 == 0 ? Size{2300, 260} : Size{300, 90},
                            round % 4 < 2 ? ChainKind::stencils : ChainKind::any);
    const Pipeline pipeline = chain.pipeline();
    SCOPED_TRACE("round " + std::to_string(round) + ": " + pipeline.explain(device));
    Workspace workspace(device);
    std::deque<TestImage> owned;
    PipelineImages images;
    for (const auto& [size, type, channels] : chain.inputs) {
      const ImageView aligned = workspace({size, type, channels});
      copy(owned.emplace_back(noise(size, type, channels)), aligned);
      // Aligned images have loads of their own.
      images.inputs.emplace_back(round % 2 == 0 ? aligned : owned.back());
    }
    for (const auto& [size, type, channels] : pipeline.outputs())
      images.outputs.push_back(owned.emplace_back(image({size, channels}, type)));
    pipeline.run(images);
    const std::vector<ConstImageView> expected = chain.apply(images.inputs, std::ref(workspace));
    for (std::size_t i = 0; i < expected.size(); ++i)
      EXPECT_TRUE(same_bytes(images.outputs[i], expected[i])) << "output " << i;
    for (const TestImage& checked : owned) checked.read();
  }
}

TEST_P(PipelineTest, ConstantsAndSizesChangeWithoutCompiling) {
  Pipeline pipeline = sharpening({{64, 48}, u8, 3});
  pipeline.compile(device);
  const Pipeline first = pipeline;
  Workspace workspace(device);
  const auto expect_amount = [&](const Pipeline& one, double amount) {
    const TestImage src = noise(random.size(500, 200), u8, 3);
    const ImageView dst = workspace(ImageFormat::of(src));
    const ImageView expected = workspace(ImageFormat::of(src));
    EXPECT_EQ(one.compile({{src}, {dst}}), 0);
    one.run(src, dst);
    sharpen(src, amount, std::ref(workspace), expected);
    EXPECT_TRUE(same_bytes(dst, expected)) << amount;
  };
  for (const double amount : {3.0, 0.37, -1.0, 0.0, 1e6}) {
    pipeline.set("amount", amount);
    expect_amount(pipeline, amount);
  }
  expect_amount(first, 2);
}

TEST_P(PipelineTest, BatchesEqualTheirItems) {
  const ImageFormat format{{70, 33}, u8, 3};
  const Pipeline pipeline({format, format}, [](Stages& stages) {
    const ImageView mixed = stages.image_like(stages.input());
    const ImageView smooth = stages.image_like(mixed);
    const SignalView sums = stages.signal(3, s64);
    weighted_sum(stages.input(0), 0.25, stages.input(1), 0.75, mixed);
    box_filter(mixed, {3, 5}, smooth);
    measure_into(smooth, {{Statistic::sum, sums}});
    stages.output(smooth);
    stages.output(sums);
  });
  // Five items are evenly spaced and share an input, and two are not.
  Workspace workspace(device);
  const TestImage stack = noise({70, Index{33} * 5}, u8, 3);
  const TestImage shared = noise(format.size, u8, 3);
  const TestImage small = noise({9, 4}, u8, 3);
  const ImageView results = workspace(ImageFormat::of(stack));
  const Signal sums(15, s64, device);
  std::vector<PipelineImages> items;
  items.reserve(5);
  for (Index i = 0; i < 5; ++i)
    items.push_back(
        {{stack.crop({0, 33 * i, 70, 33}), shared}, {results.crop({0, 33 * i, 70, 33}), sums.slice(3 * i, 3)}});
  for (const ConstImageView& src : {ConstImageView(shared), ConstImageView(small)})
    items.push_back({{src, src}, {workspace(ImageFormat::of(src)), workspace({{3, 1}, s64})}});
  pipeline.run_batch(items);
  for (const PipelineImages& item : items) {
    const PipelineImages alone{item.inputs, {workspace(ImageFormat::of(item.inputs[0])), workspace({{3, 1}, s64})}};
    pipeline.run(alone);
    for (int i = 0; i < 2; ++i) EXPECT_TRUE(same_bytes(item.outputs[i], alone.outputs[i]));
  }
}

TEST_P(PipelineTest, ReadsAndWritesTextures) {
  const ImageFormat format{{150, 41}, u8, 4};
  const Pipeline mirroring({format}, [](Stages& stages) {
    const ImageView dst = stages.image_like(stages.input());
    mirror(stages.input(), dst, Flip::both);
    stages.output(dst);
  });
  const Pipeline turning({format}, [](Stages& stages) {
    const ImageView inverse = stages.image_like(stages.input());
    const ImageView dst = stages.image_like(inverse);
    bitwise_not(stages.input(), inverse);
    rotate(inverse, dst, 20);
    stages.output(dst);
  });
  const TestImage src = noise(format.size, u8, 4);
  const TexelArray from({150, 41}, u8, 4, device);
  const TexelArray to({150, 41}, u8, 4, device);
  const Image expected(format.size, u8, 4, device);
  copy(src, from);
  for (const Pipeline& pipeline : {sharpening(format), turning, mirroring}) {
    pipeline.run(src, expected);
    pipeline.run(from, to);
    EXPECT_TRUE(same_bytes(to, expected));
  }
}

TEST_P(PipelineTest, AStatisticCanBeTheConstantOfALaterStage) {
  const TestImage src = noise({40, 30}, u8, 1);
  const Pipeline centring({ImageFormat::of(src)}, [](Stages& stages) {
    const SignalView mean = stages.signal(1, f32);
    const ImageView dst = stages.image_like(stages.input(), f32);
    measure_into(stages.input(), {{Statistic::mean, mean}});
    subtract(stages.input(), Operand::constant(mean), dst);
    multiply(dst, 0.5, dst);
    stages.output(dst);
  });
  const TestImage dst = noise(src.size(), f32, 1);
  centring.run(src, dst);
  const auto mean = static_cast<float>(measure(src, Statistic::mean)[0]);
  Pixels expected = src.read();
  for (Number& value : expected.values) value = (static_cast<float>(value) - mean) / 2;
  EXPECT_TRUE(matches(dst.read(), expected));
}

TEST_P(PipelineTest, PointwiseStagesWorkInPlaceAndOthersRefuseTo) {
  const TestImage image = noise({700, 300}, u8, 1);
  Pixels expected = image.read();
  for (Number& value : expected.values) value = std::min<Number>(255 - value, value);
  const Pipeline folding({ImageFormat::of(image)}, [](Stages& stages) {
    const ImageView dst = stages.image_like(stages.input());
    bitwise_not(stages.input(), dst);
    minimum(dst, stages.input(), dst);
    stages.output(dst);
  });
  folding.run(image, image);
  EXPECT_TRUE(refuses(ErrorCode::overlap, "inputs[0] and outputs[0] overlap",
                      [&] { sharpening(ImageFormat::of(image)).run(image, image); }));
  EXPECT_TRUE(matches(image.read(), expected));
}

TEST_P(PipelineTest, AnyWorkCanBeAStage) {
  const TestImage src = image(Pixels::from({20, 9}, 1, [](Index x, Index, int) { return x == 7 ? 9 : 0; }), u8);
  const Pipeline pipeline({ImageFormat::of(src)}, [](Stages& stages) {
    const ImageView dst = stages.image_like(stages.input());
    add(stages.input(), 1, dst);
    stages.custom("fill the left", {}, {dst},
                  [](auto /*src*/, auto images, Stream stream) { flood_fill(images[0], {0, 0}, 5, {}, stream); });
    stages.output(dst);
  });
  const TestImage dst = noise(src.size(), u8, 1);
  pipeline.run(src, dst);
  EXPECT_TRUE(matches(dst.read(), Pixels::from({20, 9}, 1, [](Index x, Index, int) {
                        return x < 7 ? 5 : x == 7 ? 10 : 1;
                      })));
}

TEST_P(PipelineTest, ThreadsShareOne) {
  const Pipeline pipeline = sharpening({{64, 48}, u8, 3});
  std::deque<TestImage> sources;
  std::deque<Image> results;
  for (int i = 0; i < 6; ++i)
    results.emplace_back(sources.emplace_back(noise({200 + i, 100}, u8, 3)).size(), u8, 3, device);
  {
    std::vector<std::jthread> threads(results.size());
    for (std::size_t i = 0; i < threads.size(); ++i)
      threads[i] = std::jthread([&, i] { pipeline.run(sources[i], results[i]); });
  }
  Workspace workspace(device);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const ImageView expected = workspace(ImageFormat::of(sources[i]));
    sharpen(sources[i], 2, std::ref(workspace), expected);
    EXPECT_TRUE(same_bytes(results[i], expected));
  }
}

TEST_P(PipelineTest, TilesWithTheMarginEqualTheWhole) {
  int tiled = 0;
  for (int round = 0; tiled < (device.is_cuda() ? 8 : 40); ++round) {
    const RandomChain chain(random, {120, 90});
    const Pipeline pipeline = chain.pipeline();
    Margin margin;
    if (refuses(ErrorCode::option, "cannot run on tiles", [&] { margin = pipeline.margin(); })) continue;
    ++tiled;
    const auto [width, height] = chain.inputs[0].size;
    Rect tile{random.between(0, width - 1), random.between(0, height - 1)};
    tile.width = random.between(1, width - tile.x);
    tile.height = random.between(1, height - tile.y);
    Rect around{std::max<Index>(tile.x - margin.x, 0) / margin.alignment * margin.alignment,
                std::max<Index>(tile.y - margin.y, 0) / margin.alignment * margin.alignment};
    around.width = std::min(tile.x + tile.width + margin.x, width) - around.x;
    around.height = std::min(tile.y + tile.height + margin.y, height) - around.y;
    Workspace workspace(device);
    std::deque<TestImage> inputs;
    PipelineImages whole;
    PipelineImages part;
    for (const auto& [size, type, channels] : chain.inputs) {
      whole.inputs.emplace_back(inputs.emplace_back(noise(size, type, channels)));
      part.inputs.push_back(whole.inputs.back().crop(around));
    }
    for (const auto& [size, type, channels] : pipeline.outputs()) {
      whole.outputs.push_back(workspace({size, type, channels}));
      part.outputs.push_back(workspace({around.size(), type, channels}));
    }
    pipeline.run(whole);
    pipeline.run(part);
    for (std::size_t i = 0; i < whole.outputs.size(); ++i) {
      EXPECT_TRUE(same_bytes(part.outputs[i].crop({tile.x - around.x, tile.y - around.y, tile.width, tile.height}),
                             whole.outputs[i].crop(tile)))
          << "round " << round << ": " << pipeline.explain(device);
    }
  }
}

TEST(PipelineDefinition, ExplainsItsPassesAndKnowsItsMargin) {
  const Pipeline pipeline = sharpening({{4000, 1000}, u8, 1});
  const std::string text = pipeline.explain(Device::cpu());
  EXPECT_TRUE(text.starts_with(
      "1 pass on cpu, moving 8.0 MB; step by step, 56.0 MB\npass 1: gaussian_blur, subtract, multiply, add\n"))
      << text;
  EXPECT_EQ(pipeline.margin().x, 4);
  EXPECT_EQ(pipeline.margin().y, 4);
}

TEST_P(PipelineTest, AResizeSharesAPassWithTheStagesAroundIt) {
  const TestImage src = noise({300, 800}, u8, 3);
  for (const auto& [filter, size] : {std::pair{Filter::linear, Size{133, 541}},
                                     {Filter::linear, {133, 241}},
                                     {Filter::nearest, {40, 2000}},
                                     {Filter::lanczos3, {310, 900}},
                                     {Filter::area, {70, 90}}}) {
    const auto apply = [&](const ConstImageView& src, const MakeImage& make) {
      const ImageView inverse = make(ImageFormat::of(src));
      const ImageView resized = make({size, u8, 3});
      const ImageView smooth = make({size, f32, 3});
      bitwise_not(src, inverse);
      resize(inverse, resized, {filter});
      box_filter(resized, {3, 3}, smooth);
      return smooth;
    };
    const Pipeline pipeline({ImageFormat::of(src)}, [&](Stages& stages) {
      stages.output(apply(stages.input(), [&](const ImageFormat& format) { return stages.image(format); }));
    });
    Workspace workspace(device);
    const ImageView dst = workspace({size, f32, 3});
    pipeline.run(src, dst);
    EXPECT_TRUE(same_bytes(dst, apply(src, std::ref(workspace))));
    // Pillow's bytes for a shrink that is mostly vertical take two resizes, with an image between them.
    EXPECT_TRUE(pipeline.explain(Device::cpu()).starts_with(size.height == 241 ? "3 passes" : "1 pass"));
  }
}

TEST(PipelineDefinition, ErrorsNameTheStage) {
  const auto is_refused = [](ErrorCode code, const std::string& text,
                             const std::function<void(Stages&, const ImageView&)>& second) {
    return refuses(code, text, [&] {
      Pipeline({{{8, 8}, u8, 1}}, [&](Stages& stages) {
        const ImageView first = stages.image_like(stages.input());
        add(stages.input(), 1, first);
        second(stages, first);
        stages.output(first);
      }).margin();
    });
  };
  const Image outside({8, 8}, u8, 1);
  EXPECT_TRUE(is_refused(ErrorCode::channels, "stage 2, subtract: value has 3 values",
                         [](Stages&, auto first) { subtract(first, {1, 2, 3}, first); }));
  EXPECT_TRUE(is_refused(ErrorCode::device, "stage 2, add: value is on cpu",
                         [&](Stages&, auto first) { add(first, outside, first); }));
  EXPECT_TRUE(is_refused(ErrorCode::option, "stage 2, add: it reads an image that no earlier stage has written",
                         [](Stages& stages, auto first) { add(first, stages.image_like(first), first); }));
  EXPECT_TRUE(is_refused(ErrorCode::device, "a stage has no result until",
                         [](Stages&, auto first) { measure(first, Statistic::sum); }));
  EXPECT_TRUE(is_refused(ErrorCode::option, "the stage mirror needs the whole image",
                         [](Stages&, auto first) { mirror(first, first, Flip::both); }));
  EXPECT_TRUE(is_refused(ErrorCode::size, "the limit is 1024 stages", [](Stages&, auto first) {
    for (int i = 0; i < kMaxStages; ++i) add(first, 1, first);
  }));
}

TEST(PipelineDefinition, RunsRefuseWrongImagesAndConstants) {
  Pipeline pipeline = sharpening({{8, 8}, u8, 3});
  const Image src({8, 8}, u8, 3);
  const Image gray({8, 8}, u8, 1);
  EXPECT_TRUE(refuses(ErrorCode::channels, "outputs[0] has 8 x 8 pixels of u8 x 1, but must have",
                      [&] { pipeline.run(src, gray); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "2 inputs are given", [&] { pipeline.run({{src, src}, {gray}}); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "0 outputs are given", [&] { pipeline.run({{src}, {}}); }));
  EXPECT_TRUE(
      refuses(ErrorCode::option, "no constant 'gain'; the definition has 'amount'", [&] { pipeline.set("gain", 1); }));
  EXPECT_TRUE(refuses(ErrorCode::size, "'amount' is given 2 numbers", [&] { pipeline.set("amount", {1, 2}); }));
}

}  // namespace
}  // namespace opp::test
