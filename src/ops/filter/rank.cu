#include "ops/filter/padded.cuh"
#include "ops/filter/rank.hpp"
#include "ops/filter/reals.cuh"

namespace opp::cuda {
namespace {

/// Two keys of up to 16 bits, which sm_90 compares in one instruction. A byte fills its half twice.
struct KeyPair {
  friend OPP_DEVICE KeyPair smaller(KeyPair a, KeyPair b) { return {__vminu2(a.bits, b.bits)}; }
  friend OPP_DEVICE KeyPair larger(KeyPair a, KeyPair b) { return {__vmaxu2(a.bits, b.bits)}; }

  u32 bits;
};

/// The median or the least of K x K. A thread makes four rows of eight, with pixels x and x + 4 as a pair.
template <class Key, int K, bool kMedian>
struct Network : TileOperation<Key> {
  static constexpr bool kKeepsSize = true;
  static constexpr int kLeastBlocks = kMedian && K == 5 ? 2 : 4;
  static constexpr int kLanes = sizeof(Key) == 4 ? 8 : 4;
  using Lane = std::conditional_t<sizeof(Key) == 4, u32, KeyPair>;
  using Row = Array<Lane, kLanes + K - 1>;

  static OPP_DEVICE Row load(const Key* from) {
    const auto words = load_samples<8 + K - 1>(from);
    Row row;
#pragma unroll
    for (int x = 0; x < kLanes + K - 1; ++x) {
      if constexpr (sizeof(Key) == 4) row[x] = words[x];
      if constexpr (sizeof(Key) == 2) row[x] = {__byte_perm(words[x / 2], words[x / 2 + 2], 0x5410 + 0x2222 * (x % 2))};
      if constexpr (sizeof(Key) == 1) row[x] = {__byte_perm(words[x / 4], words[x / 4 + 1], 0x4400 + 0x1111 * (x % 4))};
    }
    return row;
  }

  static OPP_DEVICE void store(const Array<Lane, kLanes>& lanes, u8* to) {
    const auto words = bits_as<Words<4 * kLanes>>(lanes);
    AlignedWords<8 * sizeof(Key)> row;
    if constexpr (sizeof(Key) == 1) {
      const u32 first = __byte_perm(words[0], words[1], 0x6240);
      const u32 second = __byte_perm(words[2], words[3], 0x6240);
      row = {__byte_perm(first, second, 0x5410), __byte_perm(first, second, 0x7632)};
    } else if constexpr (sizeof(Key) == 2) {
      row.words = bits_as<Words<16>>(split_run<2, 8, 2>(words));
    } else {
      row.words = words;
    }
    *reinterpret_cast<decltype(row)*>(to) = row;
  }

  /// The results of a row, from its K rows of samples.
  static OPP_DEVICE Array<Lane, kLanes> select(const Row* rows) {
    Array<Array<Lane, K>, kLanes + K - 1> columns;
#pragma unroll
    for (int x = 0; x < kLanes + K - 1; ++x) {
#pragma unroll
      for (int y = 0; y < K; ++y)
        columns[x][y] = kMedian || y == 0 ? rows[y][x] : smaller(columns[x][y - 1], rows[y][x]);
      if constexpr (kMedian) columns[x] = sorted(columns[x]);
    }
    Array<Lane, kLanes> results;
#pragma unroll
    for (int x = 0; x < kLanes; ++x) {
      if constexpr (kMedian) {
        results[x] = medians_of_pair<K, Lane>(columns.values + x / 2 * 2)[x % 2];
      } else {
#pragma unroll
        for (int k = 0; k < K; ++k)
          results[x] = k == 0 ? columns[x][K - 1] : smaller(results[x], columns[x + k][K - 1]);
      }
    }
    return results;
  }

  OPP_DEVICE void compute(const WindowJob& /*job*/, const Tile& tile) const {
    tile.for_each(divide_up(tile.width, 8), divide_up(tile.height, 4), [&](int plane, int i, int j) {
      Row rows[K];
#pragma unroll
      for (int y = 1; y < K; ++y) rows[y] = load(tile.row<Key>(plane, 4 * j + y - 1) + 8 * i);
      constexpr int kUnrolled = kMedian && K == 5 ? 1 : 4;
#pragma unroll kUnrolled
      for (int y = 4 * j; y < 4 * j + 4; ++y) {
#pragma unroll
        for (int k = 1; k < K; ++k) rows[k - 1] = rows[k];
        rows[K - 1] = load(tile.row<Key>(plane, y + K - 1) + 8 * i);
        store(select(rows), tile.result_row(plane, y) + 8 * i * sizeof(Key));
      }
    });
  }
};

/// A thread moves its window down a column of bytes, and keeps the window's histogram in shared memory, in counters of
/// kBits bits. Adding atomically does not wait for the old count.
template <int kBits>
__global__ void __launch_bounds__(1024 / kBits)
    histogram_kernel(const __grid_constant__ Padded padded, const Keying keying, int rank, int rows, u32 across) {
  constexpr int kThreads = 1024 / kBits;
  constexpr int kPerWord = 32 / kBits;
  __shared__ u32 counters[256 / kPerWord][kThreads];
  const WindowJob& job = padded.job;
  const s64 x = s64{blockIdx.x % across} * kThreads + threadIdx.x;
  const s64 top = s64{blockIdx.x / across} * rows;
  for (auto& words : counters) words[threadIdx.x] = 0;
  await_earlier_work();
  if (x >= job.size.width * job.channels) return;

  // `below` of the window's keys are less than `level`.
  u32 level = 128;
  int below = 0;
  const auto count_row = [&]<int kSign>(s64 y) {
    const u8* row = job.src.row(y) + x;
#pragma unroll 3
    for (int i = 0; i < job.width * job.channels; i += job.channels) {
      const u32 key = row[i] ^ static_cast<u8>(keying.flip);
      atomicAdd(&counters[key / kPerWord][threadIdx.x], static_cast<u32>(kSign) << (key % kPerWord * kBits));
      below += key < level ? kSign : 0;
    }
  };
  const auto count_of = [&](u32 key) {
    return static_cast<int>(counters[key / kPerWord][threadIdx.x] >> (key % kPerWord * kBits) & ((1U << kBits) - 1));
  };
  for (int j = 0; j < job.height - 1; ++j) count_row.template operator()<1>(top + j);
  for (s64 y = top; y < smaller<s64>(top + rows, job.size.height); ++y) {
    count_row.template operator()<1>(y + job.height - 1);
    while (below > rank) below -= count_of(--level);
    for (int here = count_of(level); below + here <= rank; here = count_of(++level)) below += here;
    padded.put_bits(x, y, keying.bits<1>(static_cast<u8>(level)));
    count_row.template operator()<-1>(y);
  }
}

constexpr int kSortThreads = 256;

struct SortedTiling {
  /// A tile's sides, and the results that it gives.
  int width;
  int height;
  int columns;
  int rows;
  u32 across;
  u32 tiles;
  /// Each block's room for a tile that shared memory cannot hold, or null.
  u8* scratch;
};

constexpr int kSortedBytes = sizeof(u64) + sizeof(u32);

template <class Key>
__global__ void __launch_bounds__(kSortThreads)
    sorted_tile_kernel(const __grid_constant__ Padded padded, const Keying keying, int rank,
                       const SortedTiling tiling) {
  extern __shared__ u64 sorted_memory[];
  const WindowJob& job = padded.job;
  const int size = tiling.width * tiling.height;
  u64* entries = tiling.scratch != nullptr
                     ? reinterpret_cast<u64*>(tiling.scratch + s64{blockIdx.x} * size * kSortedBytes)
                     : sorted_memory;
  auto* ordinals = reinterpret_cast<u32*>(entries + size);
  const auto each = [&](int count, const auto& work) {
    for (int i = static_cast<int>(threadIdx.x); i < count; i += kSortThreads) work(i);
    __syncthreads();
  };
  await_earlier_work();
  for (u32 tile = blockIdx.x; tile < tiling.tiles; tile += gridDim.x) {
    const u32 place = tile / job.channels;
    const s64 left = s64{place % tiling.across} * tiling.columns;
    const s64 top = s64{place / tiling.across} * tiling.rows;
    const s64 element = left * job.channels + tile % job.channels;
    each(size, [&](int i) {
      const int x = i % tiling.width;
      const int y = i / tiling.width;
      const bool exists = left + x < job.src_size.width && top + y < job.src_size.height;
      entries[i] = SortedTile::entry(
          exists ? keying.key<sizeof(Key)>(padded.bits<Key>(element, top, x, y)) : kHighest<Key>, x, y);
    });
    // A bitonic sort.
    for (int run = 2; run <= size; run *= 2) {
      for (int distance = run / 2; distance > 0; distance /= 2) {
        each(size / 2, [&](int pair) {
          const int i = 2 * pair - (pair & (distance - 1));
          const u64 first = entries[i];
          const u64 second = entries[i + distance];
          if ((first > second) != ((i & run) == 0)) return;
          entries[i] = second;
          entries[i + distance] = first;
        });
      }
    }
    each(size, [&](int i) { ordinals[SortedTile::place_of(entries[i], tiling.width)] = i; });
    const auto columns = static_cast<int>(smaller<s64>(tiling.columns, job.size.width - left));
    const auto rows = static_cast<int>(smaller<s64>(tiling.rows, job.size.height - top));
    const int band = divide_up(rows, larger(kSortThreads / columns, 1));
    const SortedTile sorted{entries, ordinals, static_cast<u32>(size), tiling.width, job.width, job.height};
    each(columns * divide_up(rows, band), [&](int i) {
      const int x = i % columns;
      sorted.walk(x, i / columns * band, smaller(band, rows - i / columns * band), rank, [&](int y, u32 key) {
        padded.put_bits(element + x * job.channels, top + y, keying.bits<sizeof(Key)>(static_cast<Key>(key)));
      });
    });
  }
}

void select_in_sorted_tiles(const WindowJob& job, const Keying& keying, int rank, Stream stream) {
  constexpr s64 kRoomBytes = 48 << 10;
  constexpr s64 kMostScratchBytes = 256 << 20;
  SortedTiling tiling{sorted_tile_length(job.width), sorted_tile_length(job.height)};
  tiling.columns = tiling.width - job.width + 1;
  tiling.rows = tiling.height - job.height + 1;
  tiling.across = grid_size(divide_up(job.size.width, tiling.columns));
  tiling.tiles = grid_size(tiling.across * divide_up(job.size.height, tiling.rows) * job.channels);
  const int bytes = tiling.width * tiling.height * kSortedBytes;
  const bool fits = bytes <= kRoomBytes;
  const u32 blocks =
      fits ? tiling.tiles : static_cast<u32>(std::min<s64>({tiling.tiles, kMostScratchBytes / bytes, 512}));
  const Buffer scratch = fits ? Buffer() : Buffer::temporary(s64{blocks} * bytes, Device::best(), stream);
  tiling.scratch = static_cast<u8*>(scratch.data());
  launch(size_of(job.src_type) == 2 ? sorted_tile_kernel<u16> : sorted_tile_kernel<u32>,
         {blocks, kSortThreads, fits ? bytes : 0}, stream, Padded{job}, keying, rank, tiling);
}

}  // namespace

void select_by_network(const WindowJob& job, const Keying& keying, bool median, Stream stream) {
  visit_int<1, 2, 4>(size_of(job.src_type), [&](auto size) {
    using Key = std::conditional_t<size.value == 1, u8, std::conditional_t<size.value == 2, u16, u32>>;
    visit_int<3, 5>(job.width, [&]<int K>(std::integral_constant<int, K>) {
      median ? run_tiles(job, Network<Key, K, true>{{keying, keying}}, stream)
             : run_tiles(job, Network<Key, K, false>{{keying, keying}}, stream);
    });
  });
}

void select_rank(const WindowJob& job, int rank, Stream stream) {
  const Keying keying(job.src_type, false);
  if (has_network(job.width, job.height, rank)) return select_by_network(job, keying, true, stream);
  WindowJob rest = job;
  const Image padded = pad_source(rest, stream);
  if (size_of(job.src_type) > 1) return select_in_sorted_tiles(rest, keying, rank, stream);
  const bool counts_in_bytes = job.area() < 256;
  const int threads = counts_in_bytes ? 128 : 64;
  const int rows = larger(job.size.width * job.size.height < 1 << 21 ? 16 : 48, 2 * job.height);
  const s64 across = divide_up(job.size.width * job.channels, threads);
  launch(counts_in_bytes ? histogram_kernel<8> : histogram_kernel<16>,
         {grid_size(across * divide_up(job.size.height, rows)), static_cast<unsigned>(threads)}, stream, Padded{rest},
         keying, rank, rows, grid_size(across));
}

}  // namespace opp::cuda
