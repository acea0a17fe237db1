#include "core/temporary.hpp"
#include "cuda/dependent_launch.cuh"
#include "cuda/for_each.cuh"
#include "cuda/map.cuh"
#include "cuda/strided.cuh"
#include "ops/lookup/job.hpp"

namespace opp::cuda {
namespace {

constexpr int kLevels = 256;
/// A lane's bytes are whole pixels of 1 to 4 channels.
constexpr int kRunBytes = 48;
constexpr int kBlocksAtOnce = 4;

template <int C>
OPP_DEVICE Words<kRunBytes> load_repeated(const LookupJob& job, s64 x, s64 y, int count) {
  const auto pixels = load_run<round_up(kRunBytes / C, kChunkBytes)>(job.src.row(y) + x / C, count / C, job.src.end());
  Array<u8, kRunBytes> indices;
#pragma unroll
  for (int i = 0; i < kRunBytes; ++i) indices[i] = element_of<u8>(pixels, i / C);
  return bits_as<Words<kRunBytes>>(indices);
}

/// An index for each of dst's bytes.
OPP_DEVICE Words<kRunBytes> load_indices(const LookupJob& job, s64 x, s64 y, int count) {
  if (!job.is_palette) return load_run<kRunBytes>(job.src.row(y) + x, count, job.src.end());
  return job.channels == 3   ? load_repeated<3>(job, x, y, count)
         : job.channels == 4 ? load_repeated<4>(job, x, y, count)
                             : load_repeated<2>(job, x, y, count);
}

template <class Function>
struct ByteLookupItem {
  AlignedRuns grid;
  LookupJob job;
  Function function;
};

/// A block makes its tables while its pixels are on their way.
template <class Function>
__global__ void __launch_bounds__(kMapWarps* kWarp, blocks_that_fit(kMapWarps* kWarp, kBlocksAtOnce))
    byte_lookup_kernel(const __grid_constant__ PerItem<ByteLookupItem<Function>> item) {
  __shared__ u8 tables[4 * kLevels];
  extern __shared__ uint4 lookup_stages[];
  // Each part of the item is fetched where it is needed. A curve takes most registers, and pixels that were spilled
  // would have to be waited for.
  const AlignedRun run = item.own().grid.template own_run<kRunBytes>();
  if (run.count > 0 && is_in_first_wave(kBlocksAtOnce) && !item.own().job.is_palette)
    prefetch(item.own().job.src.row(run.y) + run.x);
  await_earlier_work();

  Words<kRunBytes> words{};
  if (run.count > 0) words = load_indices(item.own().job, run.x, run.y, smaller(run.count, kRunBytes));
  const int channels = item.own().job.channels;
  const auto tabulate = [&](const Function& function) {
#pragma unroll 1
    for (u32 i = threadIdx.x; i < channels * kLevels; i += blockDim.x)
      tables[i] = function(i / kLevels, static_cast<u8>(i));
  };
  // All wait for this, and it takes longer through an address that may be either.
  item.table == nullptr ? tabulate(item.value.function) : tabulate(item.entry().function);
  __syncthreads();
  // Finding the run again is cheaper than keeping it.
  const AlignedRun stored = item.own().grid.template own_run<kRunBytes>();
  if (__all_sync(kAllLanes, stored.count == 0)) return;

#pragma unroll
  for (int w = 0; w < kRunBytes / 4; ++w) {
    Array<u8, 4> results;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      results[i] = tables[__byte_perm(words[w], channels == 3 ? (4 * w + i) % 3 : i & (channels - 1), 0x5540 + i)];
    words[w] = bits_as<u32>(results);
  }
  PackedSink<u8>{item.own().job.dst}.store(stored, bits_as<Array<u8, kRunBytes>>(words),
                                           lookup_stages + threadIdx.x / kWarp * stage_chunks(kRunBytes));
}

template <class Function>
void look_up_bytes(const LookupJob& job, const Function& function, Stream stream) {
  const ByteLookupItem<Function> item{{job.size, kRunBytes, job.dst, 1, job.channels}, job, function};
  launch(byte_lookup_kernel<Function>,
         shape_for_warps(item.grid.warps(), kMapWarps, stream, stage_chunks(kRunBytes) * kChunkBytes), stream, item);
}

/// Three turns of a row's lanes are whole pixels of 1 to 4 channels, so a lane's channel comes round every third
/// element.
constexpr int kLaneElements = 12;

template <class Out>
OPP_DEVICE auto of_channel(const Tables& tables, int channel) {
  return [table = tables.tables[channel]](u32 index) { return table.entry<Out>(index); };
}

template <class T>
__device__ __noinline__ T through_curve(const Curves& curves, int channel, T pixel) {
  return curves(channel, pixel);
}

template <class Out>
OPP_DEVICE auto of_channel(const Curves& curves, int channel) {
  return [&curves, channel](Out pixel) { return through_curve(curves, channel, pixel); };
}

template <class In, class Out, class Function>
struct EachElement {
  static constexpr bool kSharesWarps = true;
  static_assert(kSharesWarps, "nvcc takes a member that only a requirement names for unused");
  static constexpr bool kIsReadInPlace = true;

  OPP_DEVICE void operator()(const LanePart& part) const {
    if (job.dst.alpha_bytes != 0 && part.lane % 4 == 3) return;
    const int channels = job.channels;
    const bool is_palette = job.is_palette;
    const auto pixels_in = [&](auto elements) { return channels == 3 ? elements / 3 : elements >> (channels / 2); };
    const In* from =
        reinterpret_cast<const In*>(job.src.row(part.y)) + (is_palette ? pixels_in(part.start) : part.start);
    Out* to = reinterpret_cast<Out*>(job.dst.row(part.y)) + part.start + part.lane;
    In loaded[kLaneElements];
#pragma unroll
    for (int i = 0; i < kLaneElements; ++i) {
      const u32 element = part.lane + i * part.lanes;
      loaded[i] = part.has(i) ? from[is_palette ? pixels_in(element) : element] : In{};
    }
    Out results[kLaneElements];
#pragma unroll
    for (int turn = 0; turn < 3; ++turn) {
      const u32 element = part.lane + turn * part.lanes;
      const auto look_up = of_channel<Out>(function, element - pixels_in(element) * channels);
#pragma unroll
      for (int i = turn; i < kLaneElements; i += 3) results[i] = look_up(loaded[i]);
    }
#pragma unroll
    for (int i = 0; i < kLaneElements; ++i) {
      if (part.has(i)) to[i * part.lanes] = results[i];
    }
  }

  LookupJob job;
  Function function;
};

constexpr int kShortLevels = 1 << 16;

template <class T>
struct Tabulate {
  static constexpr bool kIsReadInPlace = true;
  static_assert(kIsReadInPlace, "the curves are indexed at run time");

  OPP_DEVICE void operator()(s64 bits, s64 channel) const {
    tables.get()[channel * kShortLevels + bits] = curves(static_cast<int>(channel), static_cast<T>(bits));
  }

  Curves curves;
  ItemPointer<T> tables;
};

/// A large image of 16 bits has each level several times, so its curves are first made tables.
template <class T>
void look_up_tabulated(LookupJob job, const Curves& curves, Stream stream) {
  const int channels = job.dst.alpha_bytes != 0 ? smaller(job.channels, 3) : job.channels;
  const Temporary<T> entries(s64{kShortLevels} * channels, Device::best(), stream);
  for_each({kShortLevels, channels}, stream, Tabulate<T>{curves, entries.items()});
  Tables tables{};
  for (int c = 0; c < channels; ++c) {
    const auto first = entries.items().template moved_by<const u8>(s64{c} * kShortLevels * sizeof(T));
    tables.tables[c] = {first, sizeof(T), kShortLevels - 1, kHighest<u32>};
  }
  job.src_type = Type::u16;
  look_up(job, tables, stream);
}

}  // namespace

void look_up(const LookupJob& job, const Tables& tables, Stream stream) {
  if (job.is_of_bytes()) return look_up_bytes(job, tables, stream);
  TypeSet<u8, u16>::visit(job.src_type, [&]<class In>(In) {
    visit_bits(job.dst_type, [&]<class Out>(Out) {
      map_strided<kLaneElements>(job.size, stream, EachElement<In, Out, Tables>{job, tables});
    });
  });
}

void look_up(const LookupJob& job, const Curves& curves, Stream stream) {
  if (job.is_of_bytes()) return look_up_bytes(job, curves, stream);
  TypeSet<u16, s16, float>::visit(job.src_type, [&]<class T>(T) {
    if constexpr (sizeof(T) == 2) {
      if (job.size.width * job.size.height > s64{8} * kShortLevels * job.channels)
        return look_up_tabulated<T>(job, curves, stream);
    }
    map_strided<kLaneElements>(job.size, stream, EachElement<T, T, Curves>{job, curves});
  });
}

void look_up(const LookupJob& job, const TransferOfBytes& transfer, Stream stream) {
  look_up_bytes(job, transfer, stream);
}

}  // namespace opp::cuda
