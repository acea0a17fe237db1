#include "cuda/inputs.cuh"
#include "npp/kernels/fixed_alpha.hpp"

namespace opp::cuda {

void blend_fixed(const FixedCompositing& how, int unit_channels, const PointwiseJob& job) {
  visit_fixed_blend(
      how, job.layouts[0].type, unit_channels, [&]<class Unit, class Functor>(Unit, const Functor& functor) {
        evaluate(Evaluator<Unit, Unit, run_length(sizeof(Unit)), 2, Only<Functor>>({functor}, job), job, 1);
      });
}

}  // namespace opp::cuda
