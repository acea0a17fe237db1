#include <cstring>

#include "cuda/inputs.cuh"
#include "ops/arithmetic/word_functors.cuh"

namespace opp::cuda {

void compute_typed(Type type, const ArithmeticJob& job, Stream stream) {
  IntegerTypes::visit(type, [&]<class T>(T) {
    constexpr int kBytes = (sizeof(T) <= 2 ? 2 : 1) * kChunkBytes;
    map(job.size, stream, Identity{}, PackedSink<T>{job.dst},
        ComputedSource<T, T, 2, IntegerFamily<T>, kBytes>{{job.inputs[0], job.inputs[1]}, {job.operation}});
  });
}

void scale_typed(const ArithmeticJob& job, Stream stream) {
  const Input& factors = job.inputs[1];
  Array<float, 4> values;
  std::memcpy(&values, &factors.pattern, sizeof(values));
  ScaledTypes::visit(job.operation.result, [&]<class T>(T) {
    map(job.size, stream, TimesFloat<T>{}, PackedSink<T>{job.dst}, PackedSource<T>{job.inputs[0].rows},
        ConstantSource(values, factors.period / sizeof(float)));
  });
}

}  // namespace opp::cuda
