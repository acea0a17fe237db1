#include "cuda/inputs.cuh"
#include "ops/arithmetic/word_functors.cuh"

namespace opp::cuda {

void compute_typed(Type type, const Operation& operation, const PointwiseJob& job) {
  IntegerTypes::visit(type, [&]<class T>(T) {
    // An element may be several units: two parts, or the bytes of a bitwise operation.
    const int pixel_units = job.channels * (job.layouts[0].element_bytes / int{sizeof(T)});
    evaluate(Evaluator<T, T, 2 * run_length(sizeof(T)), 2, IntegerFamily<T>>({operation}, job), job, pixel_units);
  });
}

void scale_typed(Type type, const PointwiseJob& job) {
  ScaledTypes::visit(type, [&]<class T>(T) {
    evaluate(Evaluator<T, T, 2 * run_length(sizeof(T)), 2, Only<TimesFloat<T>>, 1, true>({}, job), job, job.channels);
  });
}

}  // namespace opp::cuda
