#include "cuda/listed_items.cuh"
#include "cuda/map.cuh"
#include "ops/exchange/partial_run.cuh"
#include "ops/geometry/mirror.hpp"

namespace opp::cuda {
namespace {

/// The run that lies `offset` pixels into a segment, which has `count` more from there, and may be read backwards.
template <int kBytes, int N>
OPP_DEVICE Words<N * kBytes> load_in_segment(const u8* segment, int offset, int count, bool backwards, const u8* end) {
  if (count == 0) return {};
  const int missing = larger(N - count, 0) * kBytes;
  const Words<N * kBytes> words =
      load_partial_run<N * kBytes>(segment + (backwards ? count - N : offset) * kBytes, backwards ? missing : 0,
                                   N * kBytes - (backwards ? 0 : missing), end);
  if (!backwards) return words;
  const auto source_of = [](int byte) { return (N - 1 - byte / kBytes) * kBytes + byte % kBytes; };
  Words<N * kBytes> reversed;
#pragma unroll
  for (int w = 0; w < N * kBytes / 4; ++w) {
    // Each half of a word is one permutation, which the compiler drops where it can.
    const auto half = [&](int byte) {
      const int a = source_of(byte);
      const int b = source_of(byte + 1);
      return __byte_perm(words[a / 4], words[b / 4], a % 4 | (4 + b % 4) << 4);
    };
    reversed[w] = kBytes % 4 == 0 ? words[source_of(4 * w) / 4] : __byte_perm(half(4 * w), half(4 * w + 2), 0x5410);
  }
  return reversed;
}

template <int N>
struct MirrorItem {
  RunGrid<N> grid;
  MirrorJob job;
};

/// A warp makes a segment of a row, or of each of several narrow ones. In place it also makes the opposite segments,
/// and reads both before it writes either.
template <int kBytes, int N>
__global__ void __launch_bounds__(kMapWarps* kWarp) mirror_kernel(const __grid_constant__ PerItem<MirrorItem<N>> item) {
  extern __shared__ uint4 mirror_stages[];
  uint4* stage = mirror_stages + threadIdx.x / kWarp * stage_chunks(N * kBytes);
  auto [grid, job] = item.own();
  auto [x, y, count] = grid.own_run();
  await_earlier_work();

  job.read_flip();
  const bool in_place = job.is_in_place();
  const bool backwards = job.reverses_rows();
  if (in_place) count = static_cast<int>(clamped<s64>(job.swaps_in_row(y) - x, 0, count));
  const auto offset = static_cast<int>(smaller<s64>(x, threadIdx.x % kWarp * N));
  const s64 here = y * job.dst.step + (x - offset) * kBytes;
  const s64 opposite =
      job.opposite_row(y) * job.src.step + (backwards ? job.size.width - x - count : x - offset) * kBytes;
  const auto load = [&](s64 segment) {
    return load_in_segment<kBytes, N>(job.src.first + segment, offset, count, backwards, job.src.end());
  };
  const auto store = [&](s64 segment, const Words<N * kBytes>& run) {
    store_segments<N * kBytes>(job.dst.first + segment, offset * kBytes, count * kBytes, job.dst.alpha_bytes, run,
                               stage);
  };
  const Words<N * kBytes> from_opposite = load(opposite);
  if (in_place) {
    const Words<N * kBytes> from_here = load(here);
    __syncwarp();
    store(opposite, from_here);
  }
  store(here, from_opposite);
}

template <int N>
struct DescribeMirror {
  OPP_DEVICE u32 operator()(s64 i, MirrorItem<N>& item) const { return item.job.take(list, i) ? blocks : 0; }

  ImageList list;
  u32 blocks;
};

/// For pixels that are 1 or 3 aligned units of 4 bytes or more. A thread moves one unit of some rows, so alignment
/// to chunks makes no difference. In place, the grid covers only the first of each pair of pixels.
template <int kBytes>
struct MirrorUnits {
  static constexpr int kRows = kBytes == 4 ? 8 : 4;

  OPP_DEVICE void operator()(s64 x, s64 group) const {
    using Unit = AlignedWords<kBytes>;
    const auto own = static_cast<int>(x);
    const int pixel = are_thirds ? own / 3 : own;
    const int opposite = reverses_rows ? own + (width - 1 - 2 * pixel) * (are_thirds ? 3 : 1) : own;
    const int top = static_cast<int>(group) * kRows;
    const s64 opposite_top = turns_over ? height - 1 - top : top;
    const s64 opposite_step = turns_over ? -src.step : src.step;
    const u8* from = src.row(opposite_top) + s64{opposite} * kBytes;
    u8* to = dst.row(top) + x * kBytes;
    // In the middle row, the second half is the first one's to move.
    const int count = smaller(rows - top, kRows) -
                      int{in_place && turns_over && 2 * smaller(top + kRows, rows) > height && opposite <= own};
    Unit theirs[kRows];
    Unit ours[kRows];
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      if (i < count) theirs[i] = *reinterpret_cast<const Unit*>(from + i * opposite_step);
      if (i < count && in_place) ours[i] = *reinterpret_cast<const Unit*>(to + i * dst.step);
    }
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      if (i >= count) break;
      if (in_place) {
        // Alpha, if it stays, is in the last word.
        u32& first = ours[i].words[kBytes / 4 - 1];
        u32& second = theirs[i].words[kBytes / 4 - 1];
        const u32 traded = (first ^ second) & alpha_bits;
        first ^= traded;
        second ^= traded;
        *reinterpret_cast<Unit*>(const_cast<u8*>(from) + i * opposite_step) = ours[i];
      }
      *reinterpret_cast<Unit*>(to + i * dst.step) = theirs[i];
    }
  }

  SourceRows src;
  SinkRows dst;
  int width;
  int height;
  /// Those that the grid covers.
  int rows;
  u32 alpha_bits;
  bool are_thirds;
  bool reverses_rows;
  bool turns_over;
  bool in_place;
};

/// Does nothing, and returns false, if runs suit the job better.
bool mirror_units(const MirrorJob& job, Stream stream) {
  const s64 bits = job.src.alignment_bits() | job.dst.alignment_bits();
  const bool are_thirds = job.pixel_bytes % 3 == 0;
  const int bytes = job.pixel_bytes / (are_thirds ? 3 : 1);
  const bool in_place = job.is_in_place();
  const bool has_whole_chunks = (bits | job.size.width * job.pixel_bytes) % kChunkBytes == 0;
  if (job.flip_of_item.is_given() || stream.items().merger != nullptr || bytes < 4 || bytes > kChunkBytes ||
      bits % bytes != 0 || larger(job.size.width * 3, job.size.height * 2) > kHighest<int> ||
      (!in_place && (has_whole_chunks || job.dst.alpha_bytes != 0)))
    return false;
  // Other items of a stack may not be in place.
  if (in_place &&
      (job.src.first.at(1, 0) != job.dst.first.at(1, 0) || job.src.first.at(0, 1) != job.dst.first.at(0, 1)))
    return false;
  const bool turns_over = (job.axes & MirrorJob::kTopBottom) != 0;
  const s64 columns = in_place && !turns_over ? job.size.width / 2 : job.size.width;
  const s64 rows = in_place && turns_over ? divide_up(job.size.height, 2) : job.size.height;
  if (columns == 0) return false;
  visit_int<4, 8, 16>(bytes, [&]<int kBytes>(std::integral_constant<int, kBytes>) {
    for_each({columns * (are_thirds ? 3 : 1), divide_up(rows, MirrorUnits<kBytes>::kRows)}, stream,
             MirrorUnits<kBytes>{job.src, job.dst, static_cast<int>(job.size.width), static_cast<int>(job.size.height),
                                 static_cast<int>(rows),
                                 job.dst.alpha_bytes == 0 ? 0 : ~0U << (32 - 8 * job.dst.alpha_bytes), are_thirds,
                                 job.reverses_rows(), turns_over, in_place});
  });
  return true;
}

}  // namespace

void mirror(const MirrorJob& job, const ImageList* list, Stream stream) {
  if (list == nullptr && mirror_units(job, stream)) return;
  visit_pixel_bytes(job.pixel_bytes, [&]<int kBytes>(std::integral_constant<int, kBytes>) {
    constexpr int N = kLongRunBytes / kBytes;
    const MirrorItem<N> item{RunGrid<N>(job.size), job};
    const LaunchShape shape =
        shape_for_warps(item.grid.warps(), kMapWarps, stream, stage_chunks(N * kBytes) * kChunkBytes);
    const auto run = [&](const PerItem<MirrorItem<N>>& items, Stream own) {
      launch(mirror_kernel<kBytes, N>, shape, own, items);
    };
    list != nullptr ? launch_listed(list->count, item, DescribeMirror<N>{*list, shape.blocks}, stream, run)
                    : run(item, stream);
  });
}

}  // namespace opp::cuda
