#include "cuda/inputs.cuh"
#include "ops/threshold/comparisons.hpp"

namespace opp::cuda {
namespace {

/// A warp makes a segment of a row. A narrow row is one segment, and has only some of a warp's lanes.
struct Segments {
  /// That of all lanes which share the segment.
  template <int kUnused>
  OPP_DEVICE AlignedRun own_run() const {
    const u32 segment = blockIdx.x * (blockDim.x >> log2_lanes) + (threadIdx.x >> log2_lanes);
    const u32 y = segment / per_row;
    const s64 x = s64{segment - y * per_row} * length;
    return {x, y, y < size.height ? static_cast<int>(smaller<s64>(size.width - x, length)) : 0, 0};
  }

  Size size;
  int length;
  u32 per_row;
  int log2_lanes;
};

using SegmentItem = PointwiseItem<kChunkBytes, 3, Segments>;

/// A lane makes so many of dst's elements, and tests so many of the inputs' at a time.
constexpr int results_of_lane(int element_bytes) { return element_bytes <= 4 ? kChunkBytes : 4; }

template <int C>
OPP_DEVICE Words<kChunkBytes> reduce_channels(const uint4* results, const AllChannels& all) {
  Words<C * kChunkBytes> words;
#pragma unroll
  for (int c = 0; c < C; ++c) set_chunk(words, c, results[threadIdx.x % kWarp * C + c]);
  const auto pixels = bits_as<Array<Array<u8, C>, kChunkBytes>>(words);
  Array<u8, kChunkBytes> bytes;
#pragma unroll
  for (int i = 0; i < kChunkBytes; ++i) bytes[i] = all(pixels[i]);
  return bits_as<Words<kChunkBytes>>(bytes);
}

/// The results pass through shared memory, so that both the loads and the stores are of neighbours, whatever the size
/// of the elements and the number of channels that are reduced.
template <class Evaluator>
__global__ void __launch_bounds__(kMapWarps* kWarp)
    compare_kernel(const __grid_constant__ PerItem<SegmentItem> item, const __grid_constant__ Evaluator evaluator,
                   const AllChannels all, int channels) {
  __shared__ uint4 all_results[kMapWarps][4 * kWarp + 1];
  uint4* results = all_results[threadIdx.x / kWarp];
  const auto [segment, dst_row, alpha_bytes, inputs] = own_place(item);
  const s64 x = segment.x;
  const int count = segment.count;
  const int log2_lanes = item.own().grid.log2_lanes;
  const int lane = static_cast<int>(threadIdx.x) & ((1 << log2_lanes) - 1);
  await_earlier_work();

  constexpr int kRun = Evaluator::kRun;
  const int elements = count * channels;
  uint4* of_segment = results + (threadIdx.x % kWarp - lane) * channels;
#pragma unroll 1
  for (int first = lane * kRun; first < elements; first += kRun << log2_lanes) {
    const auto words = evaluator(inputs, {x * channels + first, segment.y, elements - first, 0});
    reinterpret_cast<AlignedWords<kRun>*>(of_segment)[first / kRun] = {words};
  }
  __syncwarp();
  const Words<kChunkBytes> words = channels == 1   ? bits_as<Words<kChunkBytes>>(uint4{results[threadIdx.x % kWarp]})
                                   : channels == 2 ? reduce_channels<2>(results, all)
                                   : channels == 3 ? reduce_channels<3>(results, all)
                                                   : reduce_channels<4>(results, all);
  __syncwarp();
  const int offset = lane * kChunkBytes;
  __builtin_assume(__isGlobal(dst_row));
  store_segments<kChunkBytes>(dst_row, x + offset, larger(count - offset, 0), alpha_bytes, words, results);
}

}  // namespace

void compare(Type type, const CompareParameters& parameters, const PointwiseJob& job) {
  const int per_lane = results_of_lane(size_of(type));
  const s64 per_row = divide_up(job.size.width, kWarp * per_lane);
  int log2_lanes = 5;
  while (log2_lanes > 0 && job.size.width <= per_lane << (log2_lanes - 1)) --log2_lanes;
  const SegmentItem item({job.size, kWarp * per_lane, grid_size(per_row), log2_lanes}, job);
  const s64 warps = divide_up(s64{grid_size(per_row * job.size.height)}, kWarp >> log2_lanes);
  RealTypes::visit(type, [&]<class T>(T) {
    using Own = Evaluator<T, u8, results_of_lane(sizeof(T)), 3, CompareFamily<T>>;
    launch(compare_kernel<Own>, shape_for_warps(warps, kMapWarps, job.stream), job.stream, item,
           Own(CompareFamily<T>(parameters), job), AllChannels(parameters), parameters.reduced_channels);
  });
}

}  // namespace opp::cuda
