#include "cuda/inputs.cuh"
#include "ops/alpha/blend.hpp"

namespace opp::cuda {

void blend(const BlendParameters& parameters, const PointwiseJob& job) {
  BlendTypes::visit(job.layouts[0].type, [&]<class T>(T) {
    visit_int<2, 4>(job.channels, [&]<int C>(std::integral_constant<int, C>) {
      using Pixel = Array<T, C>;
      using Own = Evaluator<Pixel, Pixel, run_length(sizeof(Pixel)), 2, Only<BlendedPixels<T, C>>>;
      evaluate(Own({BlendedPixels<T, C>(parameters)}, job), job, 1);
    });
  });
}

}  // namespace opp::cuda
