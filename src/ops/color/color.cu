#include "cuda/map.cuh"
#include "ops/color/nv12.cuh"

namespace opp::cuda {
namespace {

/// NV12, read as pixels of C channels.
template <int C>
struct Nv12Source {
  using Unit = Array<u8, C>;
  static constexpr int kRun = kChunkBytes;

  template <int N>
  OPP_DEVICE Array<Unit, N> load(s64 x, s64 y, int count) const {
    const auto ys = load_run<N>(luma.row(y) + x, count, luma.end);
    const auto uvs = load_run<N>(chroma.row(y / 2) + x, round_up(count, 2), chroma.end);
    return bits_as<Array<Unit, N>>(pack_rgb<N, C>(matrix, [&](int i) {
      return Array<u8, 3>{element_of<u8>(ys, i), element_of<u8>(uvs, i & ~1), element_of<u8>(uvs, i | 1)};
    }));
  }

  SourceRows luma;
  SourceRows chroma;
  YuvToRgb matrix;
};

}  // namespace

void nv12_to_rgb(const YuvToRgb& matrix, const ConstFrame& src, const ImageView& dst, Stream stream) {
  visit_int<3, 4>(dst.channels(), [&]<int C>(std::integral_constant<int, C>) {
    map(dst.size(), stream, Identity{}, PackedSink<Array<u8, C>>{SinkRows(dst)},
        Nv12Source<C>{SourceRows(src.plane(0)), SourceRows(src.plane(1)), matrix});
  });
}

}  // namespace opp::cuda
