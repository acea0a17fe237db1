#include "cuda/map.cuh"
#include "ops/color/demosaic.cuh"

namespace opp::cuda {

void demosaic(const DemosaicJob& job, const ImageView& dst, Stream stream) {
  visit_demosaicing(job, dst, [&]<class T>(T, auto channels, auto method) {
    using Source = MosaicSource<T, channels.value, method.value>;
    map(dst.size(), stream, Identity{}, PackedSink<typename Source::Unit>{SinkRows(dst)}, Source{job});
  });
}

}  // namespace opp::cuda
