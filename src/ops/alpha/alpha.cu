#include "cuda/map.cuh"
#include "ops/alpha/blend.hpp"

namespace opp::cuda {
namespace {

template <class T, int C>
struct BlendElements {
  OPP_DEVICE Array<T, C> operator()(const Array<T, C>& top, const Array<T, C>& bottom) const {
    Array<RealFor<T>, C> first;
    Array<RealFor<T>, C> second;
#pragma unroll
    for (int c = 0; c < C; ++c) {
      first[c] = saturate<RealFor<T>>(top[c]);
      second[c] = saturate<RealFor<T>>(bottom[c]);
    }
    const Array<RealFor<T>, C> blended = blend(first, second);
    Array<T, C> result;
#pragma unroll
    for (int c = 0; c < C; ++c) result[c] = saturate<T>(blended[c]);
    return result;
  }

  Blend<RealFor<T>, C> blend;
};

}  // namespace

void blend(const BlendJob& job, Stream stream) {
  BlendTypes::visit(job.dst.type(), [&]<class T>(T) {
    visit_int<2, 4>(job.dst.channels(), [&]<int C>(std::integral_constant<int, C>) {
      using Source = PackedSource<Array<T, C>>;
      map(walk_size(1, job.dst, job.top, job.bottom), stream, BlendElements<T, C>{Blend<RealFor<T>, C>(job)},
          PackedSink<Array<T, C>>{SinkRows(job.dst)}, Source{SourceRows(job.top)}, Source{SourceRows(job.bottom)});
    });
  });
}

}  // namespace opp::cuda
