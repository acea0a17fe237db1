#include "cuda/inputs.cuh"
#include "ops/threshold/word_functors.cuh"

namespace opp::cuda {
namespace {

struct Joins {
  Joined<2> two;
  Joined<3> three;
  Joined<4> four;
  int count;
};

template <int C>
OPP_DEVICE Words<kChunkBytes> join(const uint4* results, const Joined<C>& joined) {
  Words<C * kChunkBytes> words;
#pragma unroll
  for (int c = 0; c < C; ++c) set_chunk(words, c, results[threadIdx.x % kWarp * C + c]);
  const auto pixels = bits_as<Array<Array<u8, C>, kChunkBytes>>(words);
  Array<u8, kChunkBytes> bytes;
#pragma unroll
  for (int i = 0; i < kChunkBytes; ++i) bytes[i] = joined(pixels[i]);
  return bits_as<Words<kChunkBytes>>(bytes);
}

/// The results pass through shared memory, so that both the loads and the stores are of neighbours, whatever the size
/// of the elements and the number of channels that are joined.
template <class Source>
__global__ void __launch_bounds__(kMapWarps* kWarp)
    compare_kernel(const MapExtent extent, const __grid_constant__ Source source, const Joins joins, const SinkRows dst,
                   int stretch) {
  __shared__ uint4 all_results[kMapWarps][4 * kWarp + 1];
  uint4* results = all_results[threadIdx.x / kWarp];
  const u32 warp = blockIdx.x * kMapWarps + threadIdx.x / kWarp;
  const u32 y = warp / extent.warps_per_row;
  const s64 x = s64{warp - y * extent.warps_per_row} * stretch;
  const auto count = static_cast<int>(smaller<s64>(extent.width - x, stretch));
  await_earlier_work();
  if (warp >= extent.warps) return;

  constexpr int kRun = Source::kRun;
  const int elements = count * joins.count;
#pragma unroll 1
  for (int first = static_cast<int>(threadIdx.x % kWarp) * kRun; first < elements; first += kWarp * kRun) {
    const auto words = source.compute(x * joins.count + first, y, smaller(elements - first, kRun));
    if constexpr (kRun >= 4) {
      reinterpret_cast<AlignedWords<kRun>*>(results)[first / kRun] = {words};
    } else {
      reinterpret_cast<u16*>(results)[first / kRun] = static_cast<u16>(words[0]);
    }
  }
  __syncwarp();
  const Words<kChunkBytes> words = joins.count == 1   ? bits_as<Words<kChunkBytes>>(uint4{results[threadIdx.x % kWarp]})
                                   : joins.count == 2 ? join(results, joins.two)
                                   : joins.count == 3 ? join(results, joins.three)
                                                      : join(results, joins.four);
  __syncwarp();
  store_runs<kChunkBytes>(dst.row(y) + x, count, 0, words, results);
}

}  // namespace

void threshold(Type type, const ThresholdJob& job, Stream stream) {
  RealTypes::visit(type, [&]<class T>(T) {
    const ThresholdFamily<T> family(job);
    constexpr int kRuns = sizeof(T) <= 2 ? 3 : 1;
    // With the same constants for all channels, the kernel has no other inputs to carry.
    if (job.input_count == 1)
      return map(job.size, stream, Limited<T, 1>{family.same}, PackedSink<T>{job.dst},
                 PackedSource<T, kRuns>{job.inputs[0].rows});
    if constexpr (sizeof(T) <= 4) {
      const auto constant = [&](int i) { return PixelsSource<T>(job.inputs[i]); };
      if (job.input_count == 5 && job.inputs[1].kind == Input::Kind::constant)
        return map(job.size, stream, Limited<T, 5>{}, PackedSink<T>{job.dst}, PackedSource<T>{job.inputs[0].rows},
                   constant(1), constant(2), constant(3), constant(4));
    }
    map(job.size, stream, Identity{}, PackedSink<T>{job.dst},
        ComputedSource<T, T, kMaxInputs, ThresholdFamily<T>>{job.inputs, family});
  });
}

void compare(Type type, const CompareJob& job, Stream stream) {
  // A warp's loads wait for one another, so it makes fewer of dst's elements from wide pixels.
  const int pixel_bytes = size_of(type) * job.joined;
  const int stretch = kWarp * kChunkBytes / (pixel_bytes > 8 ? 4 : pixel_bytes > 4 ? 2 : 1);
  const s64 warps_per_row = divide_up(job.size.width, stretch);
  const MapExtent extent{job.size.width, grid_size(warps_per_row), grid_size(warps_per_row * job.size.height)};
  const Joins joins{Joined<2>(job), Joined<3>(job), Joined<4>(job), job.joined};
  RealTypes::visit(type, [&]<class T>(T) {
    using Source = ComputedSource<T, u8, 3, CompareFamily<T>>;
    launch(compare_kernel<Source>, {divide_up(extent.warps, kMapWarps), kMapWarps * kWarp}, stream, extent,
           Source{job.inputs, CompareFamily<T>(job)}, joins, job.dst, stretch);
  });
}

}  // namespace opp::cuda
