#include "cuda/map.cuh"
#include "ops/color/demosaic.hpp"

namespace opp::cuda {
namespace {

/// A mosaic, read as pixels of C channels.
template <class T, int C, Demosaicing kMethod>
struct MosaicSource {
  using Unit = Array<T, C>;
  using Lanes = std::conditional_t<sizeof(T) == 4, s64, s32>;
  static constexpr int kRun = kChunkBytes / sizeof(T);

  /// A run of a row, and the two samples on each side.
  struct Row {
    OPP_DEVICE Lanes operator[](int x) const {
      return x < 0 ? sides[x + 2] : x < kRun ? element_of<T>(run, x) : sides[x - kRun + 2];
    }

    Words<kChunkBytes> run;
    Array<T, 4> sides;
  };

  /// For a run that the mosaic ends in.
  __device__ __noinline__ uint4 load_mirrored(const T* row, s64 x) const {
    Array<T, kRun> samples;
#pragma unroll
    for (int i = 0; i < kRun; ++i) samples[i] = row[job.left + x + i < job.src_size.width + 2 ? job.column(x + i) : 0];
    return bits_as<uint4>(samples);
  }

  template <bool kStartsWithGreen>
  OPP_DEVICE Array<Unit, kRun> pixels(const Array<Row, 5>& rows, bool own_first) const {
    Array<Unit, kRun> result;
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      const auto at = [&](int x, int y) { return rows[y + 2][i + x]; };
      const Lanes white = job.white;
      const auto colors = (i % 2 == 0) == kStartsWithGreen ? demosaiced<kMethod, true>(at, white)
                                                           : demosaiced<kMethod, false>(at, white);
      result[i][0] = static_cast<T>(own_first ? colors[0] : colors[2]);
      result[i][1] = static_cast<T>(colors[1]);
      result[i][2] = static_cast<T>(own_first ? colors[2] : colors[0]);
      if constexpr (C == 4) result[i][3] = static_cast<T>(job.alpha);
    }
    return result;
  }

  template <int N>
  OPP_DEVICE Array<Unit, N> load(s64 x, s64 y, int /*count*/) const {
    const s64 start = job.left + x;
    const s64 room = job.src_size.width - start;
    Array<int, 4> sides{-2, -1, N, N + 1};
    if (start < 2 || room < N + 2) {
#pragma unroll
      for (int& side : sides.values) side = side < room + 2 ? static_cast<int>(job.column(x + side) - start) : 0;
    }
    const bool inside = job.top + y >= 2 && job.top + y + 2 < job.src_size.height;
    Array<Row, 5> rows;
#pragma unroll
    for (int r = 0; r < 5; ++r) {
      const auto* row = reinterpret_cast<const T*>(inside ? job.src.row(job.top + y - 2) + r * job.src.step
                                                          : mirrored_row(y + r - 2));
      if (room >= N) {
        rows[r].run = load_run<kChunkBytes>(reinterpret_cast<const u8*>(row + start), kChunkBytes, job.src.end);
      } else {
        set_chunk(rows[r].run, 0, load_mirrored(row, x));
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) rows[r].sides[i] = row[start + sides[i]];
    }
    return job.starts_with_green(y) ? pixels<true>(rows, job.first_channel_x != 0)
                                    : pixels<false>(rows, job.first_channel_x == 0);
  }

  __device__ __noinline__ const u8* mirrored_row(s64 y) const { return job.row(y); }

  DemosaicJob job;
};

}  // namespace

void demosaic(const DemosaicJob& job, const ImageView& dst, Stream stream) {
  visit_demosaicing(job, dst, [&]<class T>(T, auto channels, auto method) {
    using Source = MosaicSource<T, channels.value, method.value>;
    map(dst.size(), stream, Identity{}, PackedSink<typename Source::Unit>{SinkRows(dst)}, Source{job});
  });
}

}  // namespace opp::cuda
