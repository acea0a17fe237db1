// These need NVRTC, but no GPU.

#include "support/random_chain.hpp"

namespace opp::test {
namespace {

TEST(PipelineKernels, RandomChainsCompile) {
  Random random;
  int fused = 0;
  for (int round = 0; round < 18; ++round) {
    const Pipeline pipeline =
        RandomChain(random, {300, 90}, round % 3 == 0 ? ChainKind::stencils : ChainKind::any).pipeline();
    const auto target = PipelineTarget::gpu_architecture(round % 4 == 0 ? 75 : 90);
    const std::string text = pipeline.explain(target);
    if (text.find("NVRTC was not found") != std::string::npos) GTEST_SKIP() << text;
    fused += text.find("one kernel") != std::string::npos ? 1 : 0;
    pipeline.compile(target);
    EXPECT_EQ(pipeline.compile(target), 0);
  }
  EXPECT_GE(fused, 12);
}

TEST(PipelineKernels, TheStencilsOfAllPlanesShareOne) {
  const Pipeline pipeline({{{64, 96}, Type::f32}}, [](Stages& stages) {
    const auto as_planes = [](const ConstImageView& tall) {
      return ImageBatch::planar(detail::writable(tall.crop({0, 0, 64, 32})), 3, 32 * tall.step());
    };
    const ImageView blurred = stages.image_like(stages.input());
    const ImageView slopes = stages.image_like(blurred);
    gaussian_blur(as_planes(stages.input()), {1}, as_planes(blurred));
    differentiate(as_planes(blurred), {1, 0}, as_planes(slopes));
    stages.output(slopes);
  });
  const std::string text = pipeline.explain(PipelineTarget::gpu_architecture(90));
  if (text.find("NVRTC was not found") != std::string::npos) GTEST_SKIP() << text;
  EXPECT_TRUE(text.starts_with("1 pass on sm_90")) << text;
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
