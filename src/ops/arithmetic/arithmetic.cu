#include "cuda/map.cuh"
#include "ops/arithmetic/functors.hpp"

namespace opp::cuda {

void apply_constant(const ConstantOperation& operation, const ConstImageView& src, const ImageView& dst,
                    Stream stream) {
  operation.visit(src.type(), [&]<class T>(T, const auto& functor, const auto& constants) {
    map(walk_size(src.channels(), src, dst), stream, functor,
        PackedSink<T>{SinkRows(dst, operation.options.keep_alpha)}, PackedSource<T>{SourceRows(src)},
        ConstantSource(constants, smaller(src.channels(), 4)));
  });
}

}  // namespace opp::cuda
