// These need NVRTC, but no GPU.

#include "support/random_chain.hpp"

namespace opp::test {
namespace {

TEST(PipelineKernels, RandomChainsCompile) {
  Random random;
  int fused = 0;
  for (int round = 0; round < 18; ++round) {
    const Pipeline pipeline = RandomChain(random, {300, 90}).pipeline();
    const auto target = PipelineTarget::gpu_architecture(round % 4 == 0 ? 75 : 90);
    const std::string text = pipeline.explain(target);
    if (text.find("NVRTC was not found") != std::string::npos) GTEST_SKIP() << text;
    fused += text.find("one kernel") != std::string::npos ? 1 : 0;
    pipeline.compile(target);
    EXPECT_EQ(pipeline.compile(target), 0);
  }
  EXPECT_GE(fused, 12);
}

TEST(PipelineKernels, CompileThrowsIfItCannot) {
  const Pipeline pipeline({{{8, 8}, Type::f32}}, [](Stages& stages) {
    const ImageView dst = stages.image_like(stages.input());
    square(stages.input(), dst);
    add(dst, 1, dst);
    stages.output(dst);
  });
  EXPECT_TRUE(refuses(ErrorCode::cuda, "NVRTC", [&] { pipeline.compile(PipelineTarget::gpu_architecture(999)); }));
}

}  // namespace
}  // namespace opp::test
