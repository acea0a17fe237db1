// Sums, extremes, distances and complex products of one image or one pair, with any channels and at any alignment.
//
// A thread reads one aligned chunk of rows that lie a multiple of 16 bytes apart, and keeps a total for each place in
// the chunk. Which channel a place has, and whether it lies in the image at all, is then the same in all of its rows.
// So the loop knows of neither, and both are sorted out once at the end.

#include <numeric>

#include "ops/statistics/column_totals.cuh"
#include "ops/statistics/finish.cuh"

namespace opp::cuda {
namespace {

constexpr int kColumnThreads = 512;
/// So many numbers of 16 bits have a sum that fits 32.
constexpr s64 kMostChunksInThread = 1 << 15;
/// With so many, a block's sum of products of 16 bits is exact in a double.
constexpr s64 kMostChunksOfProducts = 1 << 10;

struct Columns {
  /// Their strides are those of rows. The second has no address if there is only one image.
  Chunks src;
  Chunks other;
  /// 1 if the elements of the second have half the size.
  int other_shift;
  u32 rows;
  int row_bytes;
  /// Those of one more row, which is shorter.
  int rest_bytes;
  /// The threads in a row, and the rows that are read at once. The threads after those take the rest.
  u32 across;
  u32 down;
  int channels;
  int first_channel;
  /// For each kind of total, a bit for each of the pass's parts that gets it.
  Array<u32, 3> parts;
};

/// Merges each of four keys over a warp, and gives a lane number lane / 8. Lanes first trade halves of their keys, so
/// that there are few more shuffles than keys.
template <class Totals>
OPP_DEVICE auto merge_in_warp(int kind, Array<typename Totals::Key, 4> keys) {
#pragma unroll
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    const int half = 4 * distance / kWarp;
    const bool is_upper = (lane_in_warp() & distance) != 0;
#pragma unroll
    for (int i = 0; i < larger(half, 1); ++i) {
      keys[i] = Totals::merged(kind, is_upper ? keys[i + half] : keys[i],
                               __shfl_xor_sync(~0U, is_upper ? keys[i] : keys[i + half], distance));
    }
  }
  return keys[0];
}

/// A thread's keys of one kind, for four channels. Its chunks start at `element` of their rows, which may be negative.
template <class Totals>
OPP_DEVICE auto keys_by_channel(const Totals& totals, int kind, const Columns& columns, int element, int elements,
                                u32 first_row) {
  using Key = typename Totals::Key;
  const int channels = columns.channels;
  const auto pixel_of = [&](u32 number) { return channels == 3 ? number / 3 : number >> channels / 2; };
  const u32 width = pixel_of(columns.row_bytes / Totals::kSize);
  const Key none = Totals::none(kind);
  const auto merged = [&](Key a, Key b) { return Totals::merged(kind, a, b); };
  Array<Key, 4> keys;
  const auto gather = [&]<int kPeriod>() {
    const u32 phase = static_cast<u32>(element + 3 * kChunkBytes) % kPeriod;
    Key turned[4] = {none, none, none, none};
#pragma unroll
    for (int i = 0; i < kChunkBytes / Totals::kSize; ++i) {
      const auto place_of = [&](u32 index) {
        return (first_row + index * columns.down) * width + pixel_of(element + i);
      };
      if (static_cast<u32>(element + i) < static_cast<u32>(elements))
        turned[i % kPeriod] = merged(turned[i % kPeriod], totals.key(kind, i, place_of));
    }
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      keys[c] = turned[c];
#pragma unroll
      for (int by = 1; by < kPeriod && c < kPeriod; ++by)
        keys[c] = phase == by ? turned[(c + kPeriod - by) % kPeriod] : keys[c];
    }
  };
  channels == 3 ? gather.template operator()<3>() : gather.template operator()<4>();
  if (channels <= 2) {
    keys[1] = merged(keys[1], keys[3]);
    keys[0] = merged(merged(keys[0], keys[2]), channels == 1 ? keys[1] : none);
  }
  return keys;
}

template <class Totals>
__global__ void __launch_bounds__(kColumnThreads, 1)
    columns_kernel(const __grid_constant__ Columns columns, const __grid_constant__ MeasureJob job,
                   const __grid_constant__ Pass pass, const __grid_constant__ FinishJob ending) {
  const u32 thread = blockIdx.x * kColumnThreads + threadIdx.x;
  const u32 row = thread / columns.across;
  const u32 first_row = row < columns.down ? row : columns.rows;
  const int bytes = row < columns.down ? columns.row_bytes : row == columns.down ? columns.rest_bytes : 0;
  const int offset = static_cast<int>(thread - row * columns.across) * kChunkBytes -
                     misalignment(columns.src.first + first_row * columns.src.stride, kChunkBytes);
  const auto own_chunks = [&](const Chunks& rows, int own_offset) {
    return Chunks{rows.first + (first_row * rows.stride + own_offset), columns.down * rows.stride, rows.end};
  };
  const Column column{own_chunks(columns.src, offset),
                      Totals::kKinds == 3 && columns.other.first != nullptr
                          ? own_chunks(columns.other, offset >> columns.other_shift)
                          : Chunks{},
                      larger(offset, 0) < bytes ? larger(divide_up(columns.rows - first_row, columns.down), 1U) : 0};
  for (u32 i = threadIdx.x % 4; i < smaller<u32>(column.count, kChunksAtOnce); i += 4) {
    prefetch(column.src.first + i * column.src.stride);
    if (column.other.first != nullptr) prefetch(column.other.first + i * column.other.stride);
  }
  await_earlier_work();

  Totals totals;
  totals.read(column, pass);

  leave_and_finish<true>(job, ending, [&] {
    constexpr int kWarps = kColumnThreads / kWarp;
    __shared__ typename Totals::Key of_warps[Totals::kKinds][kWarps][4];
    const auto warp = static_cast<int>(threadIdx.x / kWarp);
    const int lane = lane_in_warp();
#pragma unroll
    for (int kind = 0; kind < Totals::kKinds; ++kind) {
      if (columns.parts[kind] == 0) continue;
      const auto key = merge_in_warp<Totals>(
          kind, keys_by_channel(totals, kind, columns, offset / Totals::kSize, bytes / Totals::kSize, first_row));
      if (lane % 8 == 0) of_warps[kind][warp][lane / 8] = key;
    }
    __syncthreads();
#pragma unroll
    for (int kind = 0; kind < Totals::kKinds; ++kind) {
      if (warp != kind || lane >= job.lanes || columns.parts[kind] == 0) continue;
      auto key = Totals::none(kind);
#pragma unroll
      for (int other = 0; other < kWarps; ++other)
        key = Totals::merged(kind, key, of_warps[kind][other][columns.first_channel + lane]);
#pragma unroll 1
      for (u32 parts = columns.parts[kind]; parts != 0; parts &= parts - 1)
        job.totals[(pass.slots[lowest_bit(parts)] * job.lanes + lane) * job.blocks + blockIdx.x] =
            Totals::total(kind, key);
    }
  });
}

int element_bytes(const Reading& reading) { return size_of(reading.type) * (reading.is_complex ? 2 : 1); }

/// Nothing if the job's threads are too few, the rows are not whole pixels side by side, or the elements of one chunk
/// of `a` do not lie aligned in `b`.
std::optional<Columns> columns_of(const MeasureJob& job, const Reading& a, const Reading& b, s64 most_chunks) {
  const int size = element_bytes(a);
  const auto [width, height] = job.images.size;
  const s64 row_bytes = width * a.pixel_bytes;
  const int channels = a.pixel_bytes / size;
  const auto is_plain = [&](const Reading& reading) {
    const int own = element_bytes(reading);
    const SourceRows rows = job.rows_of(reading).rows;
    return reading.pixel_bytes == channels * own && reading.offset * size == a.offset * own &&
           (job.lanes == 1 || reading.channel_bytes == own) && rows.alignment_bits() % own == 0 &&
           (height == 1 || rows.step >= width * reading.pixel_bytes);
  };
  const bool has_other = b.image != Reading::none;
  if (row_bytes == 0 || height == 0 || channels > 4 || width * height > kHighest<s32> || !is_plain(a) ||
      (has_other && !is_plain(b)))
    return std::nullopt;
  // One long row is cut into rows of whole pixels and whole chunks.
  constexpr s64 kCutBytes = 3 * kWarp * kChunkBytes;
  const bool is_cut = height == 1 && row_bytes > kCutBytes;
  const auto rows_of = [&](const Reading& reading, int shift) {
    const SourceRows rows = job.rows_of(reading).rows;
    return Chunks{rows.first, is_cut ? kCutBytes >> shift : height == 1 ? 0 : rows.step, rows.end()};
  };
  const int other_shift = has_other && element_bytes(b) < size ? 1 : 0;
  const Chunks src = rows_of(a, 0);
  const Chunks other = has_other ? rows_of(b, other_shift) : Chunks{};
  const auto agree = [&](s64 own, s64 others) { return (own - (others << other_shift)) % kChunkBytes == 0; };
  if (has_other && !(agree(bits_as<s64>(src.first), bits_as<s64>(other.first)) && agree(src.stride, other.stride)))
    return std::nullopt;
  const s64 bytes = is_cut ? kCutBytes : row_bytes;
  const s64 count = is_cut ? row_bytes / kCutBytes : height;
  const s64 rest = is_cut ? row_bytes % kCutBytes : 0;
  const s64 period = kChunkBytes / std::gcd<s64>(src.stride, kChunkBytes);
  const s64 lead = period > 1 ? kChunkBytes - size : bits_as<s64>(src.first) % kChunkBytes;
  const s64 across = divide_up(lead + bytes, kChunkBytes);
  const s64 fitting = s64{job.blocks} * kColumnThreads / across - (rest > 0 ? 1 : 0);
  const s64 down = fitting >= count ? count : fitting / period * period;
  if (down <= 0 || count / down >= most_chunks) return std::nullopt;
  return Columns{src,
                 other,
                 other_shift,
                 static_cast<u32>(count),
                 static_cast<int>(bytes),
                 static_cast<int>(rest),
                 static_cast<u32>(across),
                 static_cast<u32>(down),
                 channels,
                 a.offset / size,
                 {}};
}

struct ColumnsKernel {
  void (*function)(Columns, MeasureJob, Pass, FinishJob) = nullptr;
  /// The parts that each of its kinds of total can serve as.
  Array<u32, 3> parts = {};
};

/// For a pass that needs no places, unless those are of the extremes of floats. Without `needs_signs`, extremes only
/// serve to find the largest magnitude, which can then stand for both.
ColumnsKernel kernel_for(const Pass& pass, int size, bool needs_signs) {
  const u32 highest = 1 << kHigh | (needs_signs ? 0 : 1 << kLow);
  constexpr u32 kBothSums = 1 << kSum | 1 << kMagnitudes;
  const Type type = pass.a.type;
  const bool is_complex = pass.a.is_complex || pass.b.is_complex;
  if (pass.b.image != Reading::none &&
      (pass.b.type != type || (pass.term != Term::product && pass.b.is_complex != pass.a.is_complex)))
    return {};
  const auto terms = size == 4   ? columns_kernel<ChunkTerms<4>>
                     : size == 8 ? columns_kernel<ChunkTerms<8>>
                                 : columns_kernel<ChunkTerms<16>>;
  const bool is_float = type == Type::f32 || type == Type::f64;
  if (pass.term == Term::product)
    return {is_complex && (is_float || type == Type::s16) ? terms : nullptr, {1 << kSum, 1 << kImaginarySum}};
  if (pass.term == Term::logarithm) return {is_float ? terms : nullptr, {1 << kSum}};
  const auto distances = is_float || (is_complex && (type == Type::s16 || type == Type::s32)) ? terms
                         : is_complex || type > Type::s16                                     ? nullptr
                         : size == 1 ? columns_kernel<ChunkDistances<u8>>
                                     : columns_kernel<ChunkDistances<u16>>;
  if (pass.term == Term::distance) return {distances, {kBothSums, 1 << kSquares, highest}};
  if (pass.term != Term::value) return {};
  ColumnsKernel kernel;
  using Types = TypeSet<u8, u16, s16, float>;
  if (is_among(Types{}, type))
    Types::visit(type, [&]<class T>(T) {
      kernel = pass.has(kLow) || pass.has(kHigh)
                   ? ColumnsKernel{columns_kernel<ChunkExtremes<T>>, {1 << kLow, 1 << kHigh}}
                   : ColumnsKernel{columns_kernel<ChunkSums<T>>,
                                   {std::is_unsigned_v<T> ? kBothSums : 1 << kSum, is_float ? 0U : 1 << kSquares}};
    });
  // Norms are distances from 0.
  if (type != Type::u8 && type != Type::u16 && pass.has_only(1 << kMagnitudes | 1 << kSquares))
    return {distances, {1 << kMagnitudes, 1 << kSquares}};
  return type == Type::f64 && !needs_signs ? ColumnsKernel{distances, {0, 0, highest}} : kernel;
}

}  // namespace

bool measure_by_columns(const MeasurePlan& plan, const Pass& pass, const FinishJob& ending, Stream stream) {
  const MeasureJob& job = plan.job;
  const auto asks_for = [&](std::initializer_list<Statistic> statistics) {
    return std::ranges::find_first_of(plan.requests, statistics, {}, &Request::statistic) != plan.requests.end();
  };
  using enum Statistic;
  const bool needs_places =
      (pass.has(kLow) || pass.has(kHigh)) && asks_for({minimum_x, minimum_y, maximum_x, maximum_y});
  if (job.mask.first != nullptr || pass.is_centred ||
      (needs_places && (pass.term != Term::value || pass.a.type != Type::f32)))
    return false;
  // The factor with the larger elements sets the chunks.
  const bool swaps = pass.b.is_complex && !pass.a.is_complex;
  const Reading& first = swaps ? pass.b : pass.a;
  const ColumnsKernel kernel = kernel_for(pass, element_bytes(first), asks_for({minimum, maximum}));
  if (kernel.function == nullptr || !pass.has_only(kernel.parts[0] | kernel.parts[1] | kernel.parts[2])) return false;
  const bool has_whole_products = pass.term == Term::product && is_integer(pass.a.type);
  std::optional<Columns> columns =
      columns_of(job, first, swaps ? pass.a : pass.b, has_whole_products ? kMostChunksOfProducts : kMostChunksInThread);
  if (!columns) return false;
  for (int kind = 0; kind < 3; ++kind) columns->parts[kind] = kernel.parts[kind] & pass.parts;
  launch(kernel.function, {static_cast<unsigned>(job.blocks), kColumnThreads}, stream, *columns, job, pass, ending);
  return true;
}

}  // namespace opp::cuda
