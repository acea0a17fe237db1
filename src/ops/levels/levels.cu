// A block counts a part of one tile in shared memory, and adds that to the tile's histogram.

#include "core/atomics.hpp"
#include "cuda/team.cuh"
#include "ops/levels/runs.cuh"

namespace opp::cuda {
namespace {

constexpr int kWordsWithCopies = 8 << 10;

/// The cost of a step is spread over a longer run, as far as the registers allow.
template <class Bits, bool kHasBytes>
constexpr int kCountedRun = kRunOf<Bits> * (sizeof(Bits) > (kHasBytes ? 2 : 1) ? 2 : 1);
template <int kRun>
constexpr u32 kWholeRun = (1U << kRun) - 1;

struct Counting : LevelJob {
  /// The blocks of a tile, and the runs of one of its rows.
  u32 parts;
  u32 runs_across;
  /// Of the counters. With none, a counter is a byte.
  int copies;
};

/// Calls work(words, selected) with this thread's runs of its block's tile. `selected` has a bit for each element.
template <class Bits, int kRun, class Work>
OPP_DEVICE void for_each_run(const Counting& job, const Work& work) {
  constexpr int kBytes = kRun * sizeof(Bits);
  const Tiling& tiling = job.tiling;
  const Array<s64, 3> corner = tiling.corner(static_cast<int>(blockIdx.x / job.parts));
  const auto rows = static_cast<u32>(tiling.tile[1]);
  const auto slices = static_cast<u32>(tiling.tile[2]);
  const auto place_of = [&](u32 index) {
    const u32 row = index / job.runs_across;
    return uint3{index - row * job.runs_across, row % rows, row / rows};
  };
  // The runs, rows and slices that lie in the volume and have no mask, and so take a single load.
  const auto inside = [&](int axis) { return larger<s64>(tiling.whole[axis] - corner[axis], 0); };
  const bool is_plain = job.src.pixel_step == sizeof(Bits) && !job.mask.is_given();
  const uint3 plain{is_plain ? static_cast<u32>(inside(0) / kRun) : 0, static_cast<u32>(inside(1)),
                    static_cast<u32>(inside(2))};
  const u8* first = job.src.row(corner[1], corner[2]) + corner[0] * job.src.pixel_step;
  const auto last_length = static_cast<int>(tiling.tile[0] - s64{job.runs_across - 1} * kRun);
  Words<kBytes> next{};
  u32 next_selected = 0;
  const auto load = [&](uint3 at) {
    const int length = at.x + 1 == job.runs_across ? last_length : kRun;
    next_selected = (1U << length) - 1;
    if (at.x < plain.x && at.y < plain.y && at.z < plain.z) {
      const u8* row = first + (at.y * job.src.row_step + at.z * job.src.slice_step);
      next = load_run<kBytes>(row + s64{at.x} * kBytes, kBytes, row + s64{plain.x} * kBytes);
      return;
    }
    const s64 x = corner[0] + s64{at.x} * kRun;
    const s64 y = tiling.inside(1, corner[1] + at.y);
    const s64 z = tiling.inside(2, corner[2] + at.z);
    next = load_samples<Bits, kRun>(job.src, x, y, z, length, tiling.whole[0]);
    if (!job.mask.is_given()) return;
    const auto mask = load_samples<u8, kRun>(job.mask, x, y, z, length, tiling.whole[0]);
#pragma unroll
    for (int i = 0; i < kRun; ++i) next_selected &= element_of<u8>(mask, i) == 0 ? ~(1U << i) : ~0U;
  };
  const uint3 stride = place_of(job.parts * blockDim.x);
  uint3 at = place_of(blockIdx.x % job.parts * blockDim.x + threadIdx.x);
  // A run is on its way while the one before it is worked on.
#pragma unroll 1
  for (bool has_more = true; has_more;) {
    const Words<kBytes> words = next;
    const u32 selected = next_selected;
    has_more = at.z < slices;
    if (has_more) load(at);
    if (selected != 0) work(words, selected);
    // Each sum is tested before it is made, since it may not fit.
    const bool ends_row = at.x >= job.runs_across - stride.x;
    const bool ends_slice = at.y + (ends_row ? 1 : 0) >= rows - stride.y;
    at.x += stride.x - (ends_row ? job.runs_across : 0);
    at.y += stride.y + (ends_row ? 1 : 0) - (ends_slice ? rows : 0);
    at.z += stride.z + (ends_slice ? 1 : 0);
  }
}

/// A warp adds what its lanes have found.
OPP_DEVICE void widen(Extremes& shared, Extremes own) {
  own = merge_lanes(own, 1, [](const Extremes& a, const Extremes& b) { return a.with(b); });
  if (lane_in_warp() != 0) return;
  if (own.inverted_low > load_atomically(shared.inverted_low)) raise_atomically(shared.inverted_low, own.inverted_low);
  if (own.high > load_atomically(shared.high)) raise_atomically(shared.high, own.high);
}

template <class Bits, int kRun>
__global__ void __launch_bounds__(BlockTeam::kMostThreads)
    range_kernel(const __grid_constant__ PerItem<Counting> item) {
  const Counting job = item.own();
  await_earlier_work();
  Extremes keys{};
  // Whole runs of short integers and of floats have extremes of their own type, which are quicker to find.
  using Quick = std::conditional_t<sizeof(Bits) == 4, float, u32>;
  Quick low = kHighest<Quick>;
  Quick high = kLowest<Quick>;
  for_each_run<Bits, kRun>(job, [&](const auto& words, u32 selected) {
    if (selected != kWholeRun<kRun> || (sizeof(Bits) != 4 && !has_short_integers<Bits>(job.leveling))) {
      const auto mask = [&](int i) { return is_selected(selected, i) ? kHighest<Bits> : Bits{0}; };
      keys = keys.with(job.leveling.extremes_of(unpacked<Bits>(words), mask));
    } else if constexpr (sizeof(Bits) == 4) {
#pragma unroll
      for (const float value : unpacked<float>(words).values) {
        if (fabsf(value) < kInfinite<float>) low = fminf(low, value), high = fmaxf(high, value);
      }
    } else if constexpr (sizeof(Bits) <= 2) {
#pragma unroll
      for (const u32 key : unpacked<Bits>(flipped(words, job.leveling)).values)
        low = smaller(low, key), high = larger(high, key);
    }
  });
  const auto key_of = [&](Quick value) {
    return sizeof(Bits) == 4 ? job.leveling.keying.template key<4>(bits_as<u32>(value)) : bits_as<u32>(value);
  };
  if (low <= high) keys = keys.with(Extremes::of(key_of(low), key_of(high)));
  keys = BlockTeam().merged(keys, [](const Extremes& a, const Extremes& b) { return a.with(b); });
  if (threadIdx.x < kWarp) widen(job.survey->keys, keys);
}

/// Counters of one byte, so that 65,536 fit. A word has levels that are far apart, because near ones come together.
struct ByteCounters {
  static constexpr int kWords = kMostLevels / 4;

  static OPP_DEVICE u32 one_of(u32 level) { return 1U << level / kWords * 8; }

  /// Returns the word as it was, for settle().
  OPP_DEVICE u32 add(u32 level, u32 amount) const { return atomicAdd(words + level % kWords, amount * one_of(level)); }

  /// Adds 1 to each. No branch lies between the atomic operations, so they overlap.
  template <int N>
  OPP_DEVICE void add_all(const Array<int, N>& run) const {
    Array<u32, N> before;
    bool overflows = false;
#pragma unroll
    for (int i = 0; i < N; ++i) before[i] = add(run[i], 1);
#pragma unroll
    for (int i = 0; i < N; ++i) overflows |= (~before[i] & 255 * one_of(run[i])) == 0;
    if (!overflows) return;
#pragma unroll
    for (int i = 0; i < N; ++i) settle(run[i], 1, before[i]);
  }

  /// A byte that overflows gives the histogram its 256, and takes from it the 1 that the next byte has gained.
  OPP_DEVICE void settle(u32 level, u32 amount, u32 before) const {
#pragma unroll 1
    while (__byte_perm(before, 0, 0x4440 + level / kWords) + amount > 255) {
      atomicAdd(counts + level, 256U);
      level += kWords;
      amount = 1;
      if (level >= levels) return;
      atomicAdd(counts + level, ~0U);
    }
  }

  u32* words;
  u32* counts;
  u32 levels;
};

template <class Bits, bool kHasBytes>
__global__ void __launch_bounds__(BlockTeam::kMostThreads)
    count_kernel(const __grid_constant__ PerItem<Counting> item) {
  constexpr int kRun = kCountedRun<Bits, kHasBytes>;
  extern __shared__ uint4 level_memory[];
  auto* words = reinterpret_cast<u32*>(level_memory);
  const Counting job = item.own();
  const int levels = job.leveling.count;
  const int copies = job.copies;
  const int used_words = kHasBytes ? ByteCounters::kWords : (levels + 1) * copies;
  BlockTeam().share(0, divide_up(used_words, 4), [&](int i) { level_memory[i] = {}; });
  __syncthreads();
  await_earlier_work();
  u32* counts = job.counts_of(static_cast<int>(blockIdx.x / job.parts));
  const EvenLevels<Bits> even(job.leveling, job.leveling.kind == Leveling::Kind::even ? job.survey->keys : Extremes{});
  // kNoLevel has counters too, which spares the others a branch.
  u32* of_levels = words + copies;
  u32* own_copy = of_levels + (lane_in_warp() & (copies - 1));
  u32 lowest = kHighest<u32>;
  int highest = kNoLevel;
  for_each_run<Bits, kRun>(job, [&](const auto& run, u32 selected) {
    Array<int, kRun> own = levels_in(run, job.leveling, even);
    if (selected != kWholeRun<kRun>) {
#pragma unroll
      for (int i = 0; i < kRun; ++i) own[i] = is_selected(selected, i) ? own[i] : kNoLevel;
    }
    if (!kHasBytes) {
#pragma unroll
      for (const int level : own.values) atomicAdd(own_copy + level * copies, 1U);
      return;
    }
    int low = kMostLevels;
    int high = kNoLevel;
#pragma unroll
    for (const int level : own.values) low = smaller(low, level), high = larger(high, level);
    highest = larger(highest, high);
    const ByteCounters bytes{words, counts, static_cast<u32>(levels)};
    if (low != kNoLevel) {
      lowest = smaller<u32>(lowest, low);
      // The lanes would wait for one another all through a flat background.
      return low == high ? bytes.settle(high, kRun, bytes.add(high, kRun)) : bytes.add_all(own);
    }
#pragma unroll
    for (const int level : own.values) {
      lowest = smaller<u32>(lowest, level);
      if (level != kNoLevel) bytes.settle(level, 1, bytes.add(level, 1));
    }
  });
  __syncthreads();
  if (kHasBytes) {
    widen(job.survey->levels, highest == kNoLevel ? Extremes{} : Extremes::of(lowest, highest));
    BlockTeam().share(0, ByteCounters::kWords, [&](int level) {
      for (u32 word = words[level]; word != 0 && level < levels; word >>= 8, level += ByteCounters::kWords) {
        if ((word & 255) != 0) atomicAdd(counts + level, word & 255);
      }
    });
    return;
  }
  if (blockIdx.x == 0 && threadIdx.x == 0) job.survey->levels = Extremes::of(0, levels - 1);
  BlockTeam().share(0, levels, [&](int level) {
    u32 count = 0;
    // Each lane starts in another bank.
    for (int copy = 0; copy < copies; ++copy) count += of_levels[level * copies + ((copy + level) & (copies - 1))];
    if (count != 0) atomicAdd(counts + level, count);
  });
}

}  // namespace

void count_levels(const LevelJob& job, Stream stream) {
  const Tiling& tiling = job.tiling;
  const int levels = job.leveling.count;
  const int multiprocessors = gpu::properties(gpu::current_device()).multiprocessors;
  const bool has_bytes = levels > kWordsWithCopies;
  const int threads = BlockTeam::kMostThreads / (has_bytes ? 1 : 2);
  visit_bits(job.leveling.type, [&]<class Bits>(Bits) {
    constexpr int kRunWithBytes = kCountedRun<Bits, true>;
    constexpr int kRunWithWords = kCountedRun<Bits, false>;
    const s64 runs_across = divide_up<s64>(tiling.tile[0], has_bytes ? kRunWithBytes : kRunWithWords);
    const s64 runs = runs_across * tiling.tile[1] * tiling.tile[2];
    // One wave of blocks, or in a batch enough for the largest image not to end long after the others.
    constexpr s64 kMostRunsEach = 128;
    const s64 items = planned_items(stream);
    const s64 share = s64{multiprocessors} * (BlockTeam::kMostThreads / threads) / (items * tiling.count());
    const s64 wanted = items * tiling.count() == 1 ? share : larger(share, runs / (threads * kMostRunsEach));
    const s64 parts = larger<s64>(smaller(wanted, runs / threads), 1);
    int copies = has_bytes ? 0 : kWarp;
    while (copies > 1 && copies * levels > smaller<s64>(tiling.tile_elements() / parts / 2, kWordsWithCopies))
      copies /= 2;
    const Counting counting{job, static_cast<u32>(parts), static_cast<u32>(runs_across), copies};
    const unsigned blocks = grid_size(parts * tiling.count());
    if (job.leveling.kind == Leveling::Kind::even)
      launch(has_bytes ? range_kernel<Bits, kRunWithBytes> : range_kernel<Bits, kRunWithWords>,
             {blocks, static_cast<unsigned>(threads)}, stream, counting);
    launch(has_bytes ? count_kernel<Bits, true> : count_kernel<Bits, false>,
           {blocks, static_cast<unsigned>(threads), 4 * (has_bytes ? ByteCounters::kWords : kWordsWithCopies + kWarp)},
           stream, counting);
  });
}

}  // namespace opp::cuda
