// A block counts in shared memory, in as many copies of the bins as fit, so that the lanes of a warp rarely collide.
// Bytes are counted by value, and find their bins afterwards.

#include <bit>

#include "core/atomics.hpp"
#include "core/elementary.hpp"
#include "cuda/for_each.cuh"
#include "cuda/reduce.cuh"
#include "ops/statistics/histogram.hpp"

namespace opp::cuda {
namespace {

/// Bytes are so quick that adding up the blocks takes as long as counting, so a multiprocessor has only one.
template <class Bits>
constexpr int kBlocksAtOnce = sizeof(Bits) == 1 ? 1 : 2;
/// With more than 512, a kernel that reads interleaved channels would run out of registers.
template <AtOnce kAtOnce>
constexpr int kMostThreads = kAtOnce == AtOnce::dense ? 640 : 512;
constexpr int kMostCounters = 256 * kWarp;
/// A block of a batch takes up to so many, against which its counters cost little.
constexpr int kMostSegmentsInBlock = 64;
/// Where blocks of bytes are many, they are so small that some count while others clear or add up.
constexpr int kBatchThreads = 128;

OPP_DEVICE void set_bin(const Bins& bins, s64 index, u32 count) {
  if (bins.count_bytes == 4) {
    reinterpret_cast<u32*>(bins.counts.get())[index] = count;
  } else {
    reinterpret_cast<u64*>(bins.counts.get())[index] = count;
  }
}

OPP_DEVICE void add_to_bin(const Bins& bins, int index, u32 count) {
  if (index < 0 || count == 0) return;
  if (bins.count_bytes == 4) {
    add_atomically(reinterpret_cast<u32*>(bins.counts.get())[index], count);
  } else {
    add_atomically(reinterpret_cast<u64*>(bins.counts.get())[index], count);
  }
}

}  // namespace

extern __shared__ uint4 counter_memory[];

/// Clears the counts, and lists the edges. x is a bin, and y a lane.
struct PrepareBins {
  static constexpr bool kIsReadInPlace = true;

  OPP_DEVICE void operator()(s64 x, s64 y) const {
    const Bins& own = bins[static_cast<int>(y)];
    if (x < own.count) set_bin(own, x, 0);
    if (x <= own.count && own.edges != nullptr) own.edges[x] = own.edge(static_cast<int>(x), type);
  }

  Array<Bins, 4> bins;
  Type type;
};

namespace {

struct Counting : HistogramJob {
  int blocks;
  /// Of each lane's bins. With none, there are too many bins for shared memory.
  int copies;
  /// The counters of one value of bytes.
  int pitch;
  int counters;
  /// Whether each counter has a bin of its own, as it has unless bytes have other bins than their values.
  bool counts_bins;
  /// An item's only block needs no launch of PrepareBins before it.
  bool is_unprepared;
};

/// Bins::index_of() for several values. Their searches go in step, so that their loads of edges are in flight together.
template <int N>
OPP_DEVICE Array<int, N> indices_of(const Bins& bins, const Array<double, N>& values) {
  Array<int, N> indices{};
  if (bins.edges == nullptr) {
#pragma unroll
    for (int i = 0; i < N; ++i) indices[i] = bins.index_of(values[i]);
    return indices;
  }
  const double* edges = bins.edges;
  const double first = edges[0];
  const double last = edges[bins.count];
#pragma unroll 1
  for (int length = bins.count; length > 1; length -= length / 2) {
#pragma unroll
    for (int i = 0; i < N; ++i) indices[i] += edges[indices[i] + length / 2] <= values[i] ? length / 2 : 0;
  }
#pragma unroll
  for (int i = 0; i < N; ++i) indices[i] = bins.spans(first, last, values[i]) ? indices[i] : -1;
  return indices;
}

/// Gives the bins what a block has counted.
template <class Bits>
OPP_DEVICE void add_up_copies(const Counting& job, const u32* counters) {
  constexpr bool kIsByValue = sizeof(Bits) == 1;
  const int thread = static_cast<int>(threadIdx.x);
  const int threads = static_cast<int>(blockDim.x);
  const int lane = lane_in_warp();
  const int lanes = job.lanes;
  const int copies = job.copies;
  const int pitch = job.pitch;
  for (int channel = 0; channel < lanes && copies != 0; ++channel) {
    const Bins bins = job.bins[channel].item(blockIdx.z, blockIdx.y);
    const bool counts_bins = job.counts_bins;
    const bool stores = counts_bins && job.is_unprepared;
    // Each lane starts in another bank.
    const int first_copy = lane % copies;
    for (int i = thread; i < (kIsByValue ? 256 : bins.count); i += threads) {
      const u32* first = counters + (kIsByValue ? i * pitch + channel : (bins.earlier + i) * copies);
      u32 count = 0;
#pragma unroll 8
      for (int copy = first_copy; copy < first_copy + copies; ++copy)
        count += first[(copy < copies ? copy : copy - copies) * (kIsByValue ? lanes : 1)];
      if (stores) {
        set_bin(bins, i, count);
      } else if (count != 0) {
        add_to_bin(bins, !kIsByValue || counts_bins ? i : bins.index_of(job.value_of(static_cast<Bits>(i))), count);
      }
    }
  }
}

template <class Bits, AtOnce kAtOnce>
__global__ void __launch_bounds__(kMostThreads<kAtOnce>, kBlocksAtOnce<Bits>)
    histogram_kernel(const __grid_constant__ PerItem<Counting> item) {
  auto* counters = reinterpret_cast<u32*>(counter_memory);
  constexpr bool kIsByValue = sizeof(Bits) == 1;
  const Counting& job = item.own_in_place();
  const int thread = static_cast<int>(threadIdx.x);
  const int threads = static_cast<int>(blockDim.x);
  const int lane = lane_in_warp();
  const int lanes = job.lanes;
  const int copies = job.copies;
  const int pitch = job.pitch;
  const Type type = job.type;
  for (int i = thread; 4 * i < job.counters; i += threads) counter_memory[i] = {};
  const bool clears = job.is_unprepared && !job.counts_bins;
  if (clears) await_earlier_work();
  for (int channel = 0; clears && channel < lanes; ++channel) {
    for (int i = thread; i < job.bins[channel].count; i += threads) set_bin(job.bins[channel], i, 0);
  }
  __syncthreads();
  constexpr int kRun = kChunkBytes / sizeof(Bits);
  const Bins own = job.bins[lane % lanes].item(blockIdx.z, blockIdx.y);
  u32* own_counters = counters + (kIsByValue ? lane % (copies * lanes) : own.earlier * copies + (lane & (copies - 1)));
  const auto count_run = [&](const auto& runs, auto selected, s64 /*place*/, int /*stride*/) {
    Array<double, kRun> values{};
    visit_anywhere(RealTypes{}, type, [&]<class T>(T) {
      if constexpr (sizeof(T) == sizeof(Bits) && !kIsByValue) {
#pragma unroll
        for (int i = 0; i < kRun; ++i) values[i] = saturate<double>(element_of<T>(runs[0], i));
      }
    });
    [[maybe_unused]] Array<int, kRun> indices{};
    if constexpr (!kIsByValue) indices = indices_of(own, values);
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      if (!is_selected(selected, i)) continue;
      if constexpr (kIsByValue) {
        atomicAdd(own_counters + element_of<Bits>(runs[0], i) * pitch, 1U);
      } else {
        const int index = indices[i];
        if (copies == 0) add_to_bin(own, index, 1);
        if (copies != 0 && index >= 0) atomicAdd(own_counters + index * copies, 1U);
      }
    }
  };
  walk_elements<Bits, kAtOnce>(Array<ChannelRows, 1>{job.src}, job.mask, job.size, lanes, job.blocks, count_run);
  __syncthreads();
  add_up_copies<Bits>(job, counters);
}

/// The elements of a thread in one segment, in the kernel for floats.
constexpr int kFloatsAtOnce = 16;
constexpr int kFloatThreads = 512;
/// Those of all lanes, which lie in shared memory after the counters.
constexpr int kMostFloatEdges = 3 << 10;

/// The bins of one lane, for values that fit floats. Each edge is rounded up to one, which changes no comparison.
struct FloatBins {
  /// Where a value would lie among the edges if they were even. It never falls as the value rises.
  OPP_DEVICE float even_place(float value) const { return (value - first) * scale; }

  /// For edges that are less than half a bin from even ones, so that the nearest of those decides.
  OPP_DEVICE int index_near(float value) const {
    const float place = std::fmin(std::fmax(even_place(value), 0.0F), static_cast<float>(count - 1));
    const int nearest = bits_as<int>(place + kWholeBits) - __float_as_int(kWholeBits);
    return nearest - (value < edges[nearest] ? 1 : 0);
  }

  const float* edges;
  int count;
  /// The lowest and the highest value that counts.
  float first;
  float last;
  float scale;
};

OPP_DEVICE FloatBins float_bins(const Bins& bins, const float* edges, Type type) {
  const double high = bins.edge(bins.count, type);
  const float below = __double2float_rd(high);
  const float last = bins.includes_high || below != high ? below
                     : below == -kInfinite<float>        ? kNotANumber<float>
                                                         : std::nextafter(below, -kInfinite<float>);
  return {edges, bins.count, edges[0], last, static_cast<float>(bins.count) / (edges[bins.count] - edges[0])};
}

/// For the types of 16 bits and for floats, with few enough bins. Doubles take several times the instructions.
template <class Bits>
__global__ void __launch_bounds__(kFloatThreads, 2)
    histogram_of_floats_kernel(const __grid_constant__ PerItem<Counting> item) {
  auto* counters = reinterpret_cast<u32*>(counter_memory);
  const Counting& job = item.own_in_place();
  const int thread = static_cast<int>(threadIdx.x);
  const int threads = static_cast<int>(blockDim.x);
  const int lanes = job.lanes;
  const int copies = job.copies;
  const Type type = job.type;
  const auto bins_of = [&](int channel) { return job.bins[channel].item(blockIdx.z, blockIdx.y); };
  const auto edges_of = [&](int channel) {
    return reinterpret_cast<float*>(counters) + round_up(job.counters, 4) + job.bins[channel].earlier + channel;
  };
  for (int i = thread; 4 * i < job.counters; i += threads) counter_memory[i] = {};
  await_earlier_work();
  // A thread serves one lane from here on. Those that are left over in a warp repeat others.
  const Walk walk(job.size, lanes, kFloatsAtOnce, kFloatsAtOnce, job.blocks);
  const Bins bins = bins_of(walk.channel);
  float* edges = edges_of(walk.channel);
  const int per_warp = per_channel(kWarp, lanes);
  const int own_edge = lane_in_warp() < busy_lanes(lanes)
                           ? thread / kWarp * per_warp + per_channel(lane_in_warp(), lanes)
                           : bins.count + 1;
  const int edge_stride = threads / kWarp * per_warp;
#pragma unroll 1
  for (int i = own_edge; i <= bins.count; i += edge_stride) edges[i] = __double2float_ru(bins.edge(i, type));
  __syncthreads();
  const FloatBins own = float_bins(bins, edges, type);
  bool is_even = own.scale > 0;
#pragma unroll 1
  for (int i = own_edge; i <= own.count; i += edge_stride)
    is_even &= std::fabs(own.even_place(edges[i]) - static_cast<float>(i)) < 0.49F;
  is_even = __syncthreads_and(int{is_even}) != 0;

  u32* own_counters = counters + bins.earlier * copies + (lane_in_warp() & (copies - 1));
  const int channel = static_cast<int>(blockIdx.y) * lanes + walk.channel;
  walk.for_each_segment([&](s64 left, s64 y, int room) {
    if (walk.column >= room) return;
    const int count = room == walk.width ? kFloatsAtOnce : divide_up(room - walk.column, walk.pixels);
    const u8* from = job.src.at(left + walk.column, y, channel);
    const int stride = walk.pixels * job.src.pixel_bytes;
    Array<u32, kFloatsAtOnce> loaded;
#pragma unroll
    for (int i = 0; i < kFloatsAtOnce; ++i)
      loaded[i] = *reinterpret_cast<const Bits*>(from + smaller(i, count - 1) * stride);
    const u32 selected = job.mask.is_given() ? gather_mask<kFloatsAtOnce>(job.mask.at(left + walk.column, y, channel),
                                                                          count, walk.pixels * job.mask.pixel_bytes)
                                             : (1U << count) - 1;
    auto values = bits_as<Array<float, kFloatsAtOnce>>(loaded);
    if constexpr (sizeof(Bits) == 2) {
      visit_anywhere(TypeSet<u16, s16, Half, BFloat16>{}, type, [&]<class T>(T) {
#pragma unroll
        for (int i = 0; i < kFloatsAtOnce; ++i) values[i] = as_float(bits_as<T>(static_cast<u16>(loaded[i])));
      });
    }
    Array<int, kFloatsAtOnce> indices{};
    if (is_even) {
#pragma unroll
      for (int i = 0; i < kFloatsAtOnce; ++i) indices[i] = own.index_near(values[i]);
    } else {
#pragma unroll 1
      for (int length = own.count; length > 1; length -= length / 2) {
#pragma unroll
        for (int i = 0; i < kFloatsAtOnce; ++i)
          indices[i] += own.edges[indices[i] + length / 2] <= values[i] ? length / 2 : 0;
      }
    }
#pragma unroll
    for (int i = 0; i < kFloatsAtOnce; ++i) {
      if (is_selected(selected, i) & (values[i] >= own.first) & (values[i] <= own.last))
        atomicAdd(own_counters + indices[i] * copies, 1U);
    }
  });
  __syncthreads();
  add_up_copies<Bits>(job, counters);
}

}  // namespace

void count_bins(const HistogramJob& given, Stream stream) {
  const int multiprocessors = gpu::properties(gpu::current_device()).multiprocessors;
  visit_bits(given.type, [&]<class Bits>(Bits) {
    constexpr bool kIsByValue = sizeof(Bits) == 1;
    const int edges = given.total_bins() + given.lanes;
    const bool in_floats = !kIsByValue && fits_float(given.type) && edges <= kMostFloatEdges;
    const WalkGrid grid(given.size,
                        in_floats ? SegmentShape(given.size, given.lanes, kFloatsAtOnce, kFloatsAtOnce)
                                  : walked_segments(given.size, given.lanes, sizeof(Bits), 1),
                        stream);
    Counting job{given,
                 grid.blocks(kBlocksAtOnce<Bits> * multiprocessors, (in_floats ? 4 : 1) * kMostSegmentsInBlock),
                 kIsByValue ? kWarp / given.lanes : kWarp,
                 0,
                 0,
                 true,
                 true};
    // A small image would spend longer on clearing and adding up copies than they save.
    const s64 elements = job.size.width * job.size.height * job.lanes / job.blocks;
    const s64 bins = kIsByValue ? 256 * job.lanes : job.total_bins();
    while (job.copies * bins > (job.copies > 1 ? smaller<s64>(elements / 2, kMostCounters) : kMostCounters))
      job.copies /= 2;
    job.pitch = static_cast<int>(std::bit_ceil<u32>(job.copies * job.lanes));
    job.counters = static_cast<int>(kIsByValue ? 256 * job.pitch : job.copies * bins);
    int most_bins = 0;
    for (const Bins& own : std::span(job.bins.values, job.lanes)) {
      most_bins = larger(most_bins, own.count);
      job.is_unprepared &=
          job.blocks == 1 && job.copies > 0 && (in_floats || own.edges == nullptr) && own.count <= kMostCounters;
      job.counts_bins &= !kIsByValue || (job.type == Type::u8 && own.edges == nullptr && own.count == 256 &&
                                         own.low == 0 && own.high == 256);
    }
    if (!job.is_unprepared) for_each({most_bins + 1, job.lanes}, stream, PrepareBins{job.bins, job.type});
    if constexpr (sizeof(Bits) == 2 || sizeof(Bits) == 4) {
      if (in_floats) {
        return launch(
            histogram_of_floats_kernel<Bits>,
            {grid_size(job.blocks), grid.threads(job.blocks, kFloatThreads), (round_up(job.counters, 4) + edges) * 4},
            stream, job);
      }
    }
    constexpr AtOnce kDense = kIsByValue ? AtOnce::dense : AtOnce::none;
    constexpr AtOnce kStrided = kIsByValue ? AtOnce::strided : AtOnce::none;
    const bool is_dense = job.src.pixel_bytes == 1;
    const bool are_many = kIsByValue && job.blocks * item_count(stream) > 2 * multiprocessors;
    const unsigned threads = grid.threads(job.blocks, are_many   ? kBatchThreads
                                                      : is_dense ? kMostThreads<kDense>
                                                                 : kMostThreads<kStrided>);
    launch(is_dense ? histogram_kernel<Bits, kDense> : histogram_kernel<Bits, kStrided>,
           {grid_size(job.blocks), threads, round_up(job.counters, 4) * 4}, stream, job);
  });
}

}  // namespace opp::cuda
