#include "cuda/map.cuh"
#include "ops/color/demosaic.cuh"

namespace opp::cuda {
namespace {

constexpr int kMosaicWarps = 4;

template <int N>
struct MosaicItem {
  /// Its rows are pairs of dst's.
  RunGrid<N> grid;
  DemosaicJob job;
  SinkRows dst;
  s64 height;
  /// From a level of the mosaic to one of dst, if that has another type.
  float gain;
};

template <int C, int N>
OPP_DEVICE Words<N * C> as_bytes(const Array<Array<u16, C>, N>& pixels, float gain) {
  const auto level = [&](int i) {
    const u32 sample = pixels[i / C][i % C];
    const float value = std::fma(static_cast<float>(sample), gain, 0.5F);
    return bits_as<s32>(__fmul_rz(value, 0x1p-149F));
  };
  Words<N * C> words;
#pragma unroll
  for (int i = 0; i < N * C; i += 4) words[i / 4] = pack_saturated(level(i), level(i + 1), level(i + 2), level(i + 3));
  return words;
}

/// store_segments() for runs that are no whole number of chunks, but of their halves.
template <int kWords>
OPP_DEVICE void store_in_halves(u8* row, s64 offset, int bytes, const Array<u32, kWords>& words, uint4* stage) {
  const auto lane = static_cast<int>(threadIdx.x % kWarp);
  if (__all_sync(kAllLanes, misalignment(row, sizeof(uint2)) == 0 && bytes == (kWarp - lane) * 4 * kWords) == 0) {
    SinkRows own;
    own.first = row + offset;
    if (bytes > 0) store_words<1>(own, 0, 0, words, bytes);
    return;
  }
  constexpr int kHalves = kWords / 2;
  auto* halves = reinterpret_cast<uint2*>(stage);
#pragma unroll
  for (int i = 0; i < kHalves; ++i) halves[lane * kHalves + i] = {words[2 * i], words[2 * i + 1]};
  __syncwarp();
  uint2* first = reinterpret_cast<uint2*>(row + offset) - lane * (kHalves - 1);
#pragma unroll
  for (int i = 0; i < kHalves; ++i) first[i * kWarp] = halves[lane + i * kWarp];
  __syncwarp();
}

/// A thread makes a run in each of two rows. They share four of the five rows that each needs, and all lanes of a warp
/// are in rows of the same colours at once, however narrow the image.
template <class Source, class Unit = typename Source::Unit, int N = Source::kRun>
__global__ void __launch_bounds__(kMosaicWarps* kWarp)
    demosaic_kernel(const __grid_constant__ PerItem<MosaicItem<N>> item) {
  extern __shared__ uint4 mosaic_stages[];
  constexpr int kPixelBytes = sizeof(Unit);
  constexpr int kRunBytes = N * kPixelBytes;
  const ThreadRun run = item.own().grid.own_run();
  await_earlier_work();
  Array<typename Source::Row, 6> rows{};
  if (run.count > 0) rows = Source{item.own().job}.template load_rows<6>(run.x, 2 * run.y);
#pragma unroll 1
  for (int row = 0; row < 2; ++row) {
    const auto [grid, job, dst, height, gain] = item.own();
    const s64 y = 2 * run.y + row;
    const auto pixels = Source{job}.pixels_of_rows({rows[0], rows[1], rows[2], rows[3], rows[4]}, row);
    Words<kRunBytes> words;
    if constexpr (std::is_same_v<Unit, typename Source::Unit>) {
      words = bits_as<Words<kRunBytes>>(pixels);
    } else {
      words = as_bytes(pixels, gain);
    }
    const int bytes = y < height ? run.count * kPixelBytes : 0;
    uint4* stage = mosaic_stages + threadIdx.x / kWarp * stage_chunks(kRunBytes);
    if constexpr (kRunBytes % kChunkBytes == 0) {
      store_segments<kRunBytes>(dst.row(y), run.x * kPixelBytes, bytes, 0, words, stage);
    } else {
      store_in_halves(dst.row(y), run.x * kPixelBytes, bytes, words, stage);
    }
#pragma unroll
    for (int r = 0; r < 5; ++r) rows[r] = rows[r + 1];
  }
}

template <class Source, class Unit = typename Source::Unit>
void launch_demosaic(const DemosaicJob& job, const ImageView& dst, float gain, Stream stream) {
  const RunGrid<Source::kRun> grid({dst.width(), divide_up(dst.height(), 2)});
  const int stage_bytes = stage_chunks(Source::kRun * sizeof(Unit)) * kChunkBytes;
  launch(demosaic_kernel<Source, Unit>, shape_for_warps(grid.warps(), kMosaicWarps, stream, stage_bytes), stream,
         MosaicItem<Source::kRun>{grid, job, SinkRows(dst), dst.height(), gain});
}

}  // namespace

void demosaic(const DemosaicJob& job, const ImageView& dst, Stream stream) {
  visit_demosaicing(job, dst, [&]<class T>(T, auto channels, auto method) {
    launch_demosaic<MosaicSource<T, channels.value, method.value>>(job, dst, 1, stream);
  });
}

void demosaic_to_bytes(const DemosaicJob& job, const ImageView& dst, float gain, Stream stream) {
  visit_demosaicing(job, dst, [&]<class T>(T, auto channels, auto method) {
    if constexpr (sizeof(T) == 1)
      launch_demosaic<MosaicSource<u16, channels.value, method.value>, Array<u8, channels.value>>(job, dst, gain,
                                                                                                  stream);
  });
}

}  // namespace opp::cuda
