// A block counts in shared memory, in as many copies of the bins as fit, so that the lanes of a warp rarely collide.
// Bytes are counted by value, and find their bins afterwards.

#include "cuda/for_each.cuh"
#include "cuda/reduce.cuh"
#include "ops/statistics/histogram.hpp"

OPP_FOR_EACH(opp::PrepareBins);

namespace opp::cuda {
namespace {

/// Bytes are so quick that adding up the blocks takes as long as counting, so a multiprocessor has only one.
template <class Bits>
constexpr int kBlocksAtOnce = sizeof(Bits) == 1 ? 1 : 2;
template <class Bits>
constexpr int kMostThreads = sizeof(Bits) == 1 ? 640 : 512;
constexpr int kCounters = 256 * kWarp;

OPP_DEVICE void add_to_bin(const Bins& bins, int index, u32 count) {
  if (index < 0 || count == 0) return;
  if (bins.count_bytes == 4) {
    atomicAdd(reinterpret_cast<u32*>(bins.counts) + index, count);
  } else {
    atomicAdd(reinterpret_cast<unsigned long long*>(bins.counts) + index, static_cast<unsigned long long>(count));
  }
}

/// With no `copies`, there are too many bins for shared memory.
template <class Bits, AtOnce kAtOnce>
__global__ void __launch_bounds__(kMostThreads<Bits>, kBlocksAtOnce<Bits>)
    histogram_kernel(const __grid_constant__ HistogramJob job, int copies) {
  __shared__ alignas(16) u32 counters[kCounters];
  const int thread = static_cast<int>(threadIdx.x);
  const int threads = static_cast<int>(blockDim.x);
  const int lane = lane_in_warp();
  for (int i = thread; i < kCounters / 4; i += threads) reinterpret_cast<uint4*>(counters)[i] = {};
  __syncthreads();
  constexpr int kRun = kChunkBytes / sizeof(Bits);
  // A copy, because lanes that read different parameters take turns.
  const Bins own = job.bins[lane % job.lanes];
  const Array<Walked, 1> image{{{job.src, 0, sizeof(Bits), job.channels * int{sizeof(Bits)}}}};
  const auto count_run = [&](const auto& runs, auto selected, s64 /*place*/, int /*stride*/) {
    Array<double, kRun> values{};
    visit_anywhere(RealTypes{}, job.type, [&]<class T>(T) {
      if constexpr (sizeof(T) == sizeof(Bits) && !std::is_same_v<Bits, u8>) {
#pragma unroll
        for (int i = 0; i < kRun; ++i) values[i] = saturate<double>(element_of<T>(runs[0], i));
      }
    });
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      if (!is_selected(selected, i)) continue;
      if constexpr (sizeof(Bits) == 1) {
        atomicAdd(&counters[element_of<Bits>(runs[0], i) * kWarp + lane], 1U);
      } else {
        const int index = own.index_of(values[i]);
        if (copies == 0) add_to_bin(own, index, 1);
        if (copies != 0 && index >= 0) atomicAdd(&counters[(own.earlier + index) * copies + (lane & (copies - 1))], 1U);
      }
    }
  };
  walk_elements<Bits, kAtOnce>(image, job.mask, job.size, job.lanes, count_run);
  __syncthreads();
  for (int channel = 0; channel < job.lanes && copies != 0; ++channel) {
    const Bins& bins = job.bins[channel];
    for (int i = thread; i < (sizeof(Bits) == 1 ? 256 : bins.count); i += threads) {
      const u32* first = counters + (sizeof(Bits) == 1 ? i : bins.earlier + i) * copies;
      const u32 own_copies = sizeof(Bits) > 1 || job.lanes == 1 ? ~0U
                                                                : (job.lanes == 2   ? 0x55555555U
                                                                   : job.lanes == 3 ? 0x9249249U
                                                                                    : 0x11111111U)
                                                                      << channel;
      u32 count = 0;
#pragma unroll 8
      for (int k = 0; k < copies; ++k) {
        // Each lane starts in another bank.
        const int copy = (k + lane) & (copies - 1);
        count += (own_copies >> copy & 1) != 0 ? first[copy] : 0;
      }
      add_to_bin(bins, sizeof(Bits) == 1 ? bins.index_of(job.value_of(static_cast<Bits>(i))) : i, count);
    }
  }
}

}  // namespace

void count_bins(const HistogramJob& job, Stream stream) {
  const int multiprocessors = gpu::properties(gpu::current_device()).multiprocessors;
  visit_bits(job.type, [&]<class Bits>(Bits) {
    int copies = kWarp;
    while (sizeof(Bits) > 1 && s64{copies} * job.total_bins() > kCounters) copies /= 2;
    const WalkExtent extent(job.size, job.lanes, walked_elements(sizeof(Bits)));
    const int blocks = extent.blocks(kBlocksAtOnce<Bits> * multiprocessors);
    constexpr AtOnce kDense = sizeof(Bits) == 1 ? AtOnce::dense : AtOnce::none;
    constexpr AtOnce kStrided = sizeof(Bits) == 1 ? AtOnce::strided : AtOnce::none;
    launch(job.channels == 1 ? histogram_kernel<Bits, kDense> : histogram_kernel<Bits, kStrided>,
           {grid_size(blocks), extent.threads(blocks, kMostThreads<Bits>)}, stream, job, copies);
  });
}

}  // namespace opp::cuda
