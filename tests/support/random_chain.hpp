#pragma once

#include "support/harness.hpp"

namespace opp::test {

/// Makes the image for a step's result: in memory, or in a pipeline.
enum class ChainKind { any, stencils };

using MakeImage = std::function<ImageView(const ImageFormat&)>;

/// A few operations of every kind, on images of any type. It is the same chain whatever its images are.
class RandomChain {
 public:
  RandomChain(Random& random, Size most, ChainKind kind = ChainKind::any);

  /// Returns the outputs.
  std::vector<ConstImageView> apply(const std::vector<ConstImageView>& images, const MakeImage& make) const;
  Pipeline pipeline() const;

  std::vector<ImageFormat> inputs;

 private:
  Random random_;
  ChainKind kind_;
};

}  // namespace opp::test
