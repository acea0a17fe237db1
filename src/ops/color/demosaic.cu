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
    Array<Lanes, 4> sides;
  };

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

  /// The rows of a run near a side of the mosaic, or its top or bottom.
  __device__ __noinline__ Row load_edge_row(s64 x, s64 y) const {
    const auto* row = reinterpret_cast<const T*>(job.row(y));
    const s64 room = job.src_size.width - job.left - x;
    const auto at = [&](int i) { return row[i < room + 2 ? job.column(x + i) : 0]; };
    Array<T, kRun> samples;
#pragma unroll
    for (int i = 0; i < kRun; ++i) samples[i] = at(i);
    return {bits_as<Words<kChunkBytes>>(samples), {at(-2), at(-1), at(kRun), at(kRun + 1)}};
  }

  template <int N>
  OPP_DEVICE Array<Unit, N> load(s64 x, s64 y, int /*count*/) const {
    const s64 start = job.left + x;
    const s64 room = job.src_size.width - start;
    const s64 step = job.src.step;
    Array<Row, 5> rows;
    if (job.top + y >= 2 && job.top + y + 2 < job.src_size.height && start != 1 && (room == N || room >= N + 2)) {
      const u8* first = job.src.row(job.top + y - 2) + start * sizeof(T);
      const bool aligned = (misalignment(first, kChunkBytes) | (step & (kChunkBytes - 1))) == 0;
#pragma unroll
      for (int r = 0; r < 5; ++r) {
        const auto* run = reinterpret_cast<const T*>(first + r * step);
        if (start != 0) {
          rows[r].sides[0] = run[-2];
          rows[r].sides[1] = run[-1];
        }
        if (room != N) {
          rows[r].sides[2] = run[N];
          rows[r].sides[3] = run[N + 1];
        }
      }
      if (aligned) {
#pragma unroll
        for (int r = 0; r < 5; ++r) set_chunk(rows[r].run, 0, *reinterpret_cast<const uint4*>(first + r * step));
      } else {
#pragma unroll
        for (int r = 0; r < 5; ++r) rows[r].run = load_run<kChunkBytes>(first + r * step, kChunkBytes, job.src.end);
      }
      // A run that starts or ends a row has its own mirror image.
#pragma unroll
      for (Row& row : rows.values) {
        if (start == 0) {
          row.sides[0] = row[2];
          row.sides[1] = row[1];
        }
        if (room == N) {
          row.sides[2] = row[N - 2];
          row.sides[3] = row[N - 3];
        }
      }
    } else {
#pragma unroll
      for (int r = 0; r < 5; ++r) rows[r] = load_edge_row(x, y + r - 2);
    }
    // For bytes, choosing between red and blue at each pixel would cost a tenth of the time.
    if (sizeof(T) == 1 && job.first_channel_x == 0)
      return job.starts_with_green(y) ? pixels<true>(rows, false) : pixels<false>(rows, true);
    if (sizeof(T) == 1) return job.starts_with_green(y) ? pixels<true>(rows, true) : pixels<false>(rows, false);
    return job.starts_with_green(y) ? pixels<true>(rows, job.first_channel_x != 0)
                                    : pixels<false>(rows, job.first_channel_x == 0);
  }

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
