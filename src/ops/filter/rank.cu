#include "ops/filter/network.cuh"
#include "ops/filter/padded.cuh"

namespace opp::cuda {
namespace {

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

void filter(const WindowJob& job, const RankJob& selection, Stream stream) {
  const int rank = selection.rank;
  const Keying keying(job.src_type, false);
  if (has_network(job.width, job.height, rank)) {
    if (job.width == 3) return select_in_bands(job, keying, true, stream);
    return visit_keys(job.src_type, [&]<class Key>(Key) { run_tiles(job, Network<Key, 5>{{keying}}, stream); });
  }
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
