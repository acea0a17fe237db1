#include "cuda/map.cuh"
#include "ops/alpha/blend.hpp"

namespace opp::cuda {

void blend(const BlendJob& job, Stream stream) {
  BlendTypes::visit(job.dst.type(), [&]<class T>(T) {
    visit_int<2, 4>(job.dst.channels(), [&]<int C>(std::integral_constant<int, C>) {
      using Source = PackedSource<Array<T, C>>;
      map(walk_size(1, job.dst, job.top, job.bottom), stream, BlendedPixels<T, C>(job),
          PackedSink<Array<T, C>>{SinkRows(job.dst)}, Source{SourceRows(job.top)}, Source{SourceRows(job.bottom)});
    });
  });
}

}  // namespace opp::cuda
