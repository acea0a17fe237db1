// Copies and conversions between any two layouts, for any number of channels. A block has a tile of one row. An
// interleaved side passes through shared memory in whole chunks, and a warp takes one channel at a time from there, so
// that its accesses to a plane are consecutive and its lanes share a scale and an offset.

#include "cuda/access.cuh"
#include "ops/exchange/backends.hpp"
#include "ops/exchange/narrowing.cuh"

namespace opp::cuda {
namespace {

constexpr int kChannelWarps = 8;
constexpr int kMostTileBytes = kWarp * ChannelJob::kMostPixelBytes;

extern __shared__ uint4 channel_stages[];

/// A lane's elements of one channel on one side: every 32nd, where each part of a complex number counts as one.
struct LaneElements {
  /// Calls access(i, element) for each. A whole segment needs next to no arithmetic for its addresses, once its kind of
  /// memory is known.
  template <class T, int N, class Access>
  OPP_DEVICE void for_each(const Access& access) const {
    if (is_whole && is_staged) {
      const auto start = static_cast<u32>(__cvta_generic_to_shared(first));
#pragma unroll
      for (int i = 0; i < N; ++i) access(i, *static_cast<T*>(__cvta_shared_to_generic(start + i * step)));
    } else if (is_whole) {
#pragma unroll
      for (int i = 0; i < N; ++i) access(i, reinterpret_cast<T*>(first)[i * kWarp]);
    } else {
      // Past the end, a lane takes its last element again, which is cheaper than a predicate for each.
#pragma unroll
      for (int i = 0; i < N; ++i) access(i, *reinterpret_cast<T*>(first + static_cast<u32>(smaller(i, last) * step)));
    }
  }

  template <class T, int N>
  OPP_DEVICE Array<T, N> load() const {
    Array<T, N> elements;
    for_each<T, N>([&](int i, const T& element) { elements[i] = element; });
    return elements;
  }

  template <class T, int N>
  OPP_DEVICE void store(const Array<T, N>& elements) const {
    for_each<T, N>([&](int i, T& element) { element = elements[i]; });
  }

  u8* first;
  int step;
  int last;
  bool is_staged;
  bool is_whole;
};

template <class T>
struct CopyElements {
  static constexpr int N = sizeof(T) <= 2 ? 16 : 8;

  static OPP_DEVICE void apply(const Conversion& /*none*/, const LaneElements& from, const LaneElements& to) {
    to.store(from.load<T, N>());
  }
};

template <class Real>
struct ConvertElements {
  static constexpr int N = sizeof(Real) == 4 ? 16 : 4;

  static OPP_DEVICE void apply(const Conversion& conversion, const LaneElements& from, const LaneElements& to) {
    Array<Real, N> values;
    visit_anywhere(TypesThrough<Real>{}, conversion.from, [&]<class T>(T) {
      const auto elements = from.load<T, N>();
#pragma unroll
      for (int i = 0; i < N; ++i) {
        if constexpr (sizeof(Real) == 4) values[i] = as_float(elements[i]);
        if constexpr (sizeof(Real) == 8) values[i] = saturate<double>(elements[i]);
      }
    });
    narrow(conversion, values, [&](const auto& elements) { to.store(elements); });
  }
};

struct ChannelItem {
  ChannelJob job;
  int tile_pixels;
  u32 tiles_across;
  /// Where the results start in shared memory.
  int first_result_chunk;
};

/// The block copies bytes to the start of shared memory, where they keep their place within a chunk.
OPP_DEVICE void stage_bytes(const u8* from, int bytes, const u8* end) {
  const int skip = misalignment(from, kChunkBytes);
  for (u32 i = threadIdx.x; i * kChunkBytes < skip + bytes; i += blockDim.x) {
    const u8* chunk = from - skip + i * kChunkBytes;
    if (chunk + kChunkBytes <= end) {
      start_copy(channel_stages + i, chunk);
    } else {
      channel_stages[i] = load_last_chunk(chunk, end);
    }
  }
  finish_copies();
  __syncthreads();
}

template <class Work>
__global__ void __launch_bounds__(kChannelWarps* kWarp, blocks_that_fit(kChannelWarps* kWarp, 4))
    channels_kernel(const __grid_constant__ PerItem<ChannelItem> item) {
  const auto& [job, tile_pixels, tiles_across, first_result_chunk] = item.own_in_place();
  const auto warp = static_cast<int>(threadIdx.x / kWarp);
  const auto warps = static_cast<int>(blockDim.x / kWarp);
  const u32 y = blockIdx.x / tiles_across;
  const s64 x = s64{blockIdx.x - y * tiles_across} * tile_pixels;
  const auto pixels = static_cast<int>(smaller<s64>(job.size.width - x, tile_pixels));
  const ChannelJob::Steps from = job.from;
  const ChannelJob::Steps to = job.to;
  auto* const src = const_cast<u8*>(job.src.row(y)) + x * from.pixel;
  u8* const dst = job.dst.row(y) + x * to.pixel;
  await_earlier_work();
  if (from.is_interleaved()) stage_bytes(src, pixels * from.pixel, job.src.end());

  // Each warp takes some consecutive segments, in the order of the channels.
  const int shift = job.parts / 2;
  const int segments = divide_up(pixels << shift, kWarp * Work::N);
  const int channels = job.dst.alpha_bytes != 0 ? 3 : job.channels;
  uint4* const staged_results = channel_stages + first_result_chunk;
  u8* const sources =
      from.is_interleaved() ? reinterpret_cast<u8*>(channel_stages) + misalignment(src, kChunkBytes) : src;
  u8* const results = to.is_interleaved() ? reinterpret_cast<u8*>(staged_results) : dst;
  const int each = divide_up<u32>(segments * channels, warps);
  int channel = static_cast<u32>(warp * each) / segments;
  int segment = warp * each - channel * segments;
  for (int left = each; left > 0 && channel < channels; ++channel, segment = 0) {
    const Conversion conversion = job.conversion_of(job.scale, job.offset, channel);
    for (; left > 0 && segment < segments; ++segment, --left) {
      const int first = segment * kWarp * Work::N + static_cast<int>(threadIdx.x % kWarp);
      const int remaining = (pixels << shift) - first;
      const bool is_whole = (segment + 1) * kWarp * Work::N <= pixels << shift;
      const auto side = [&](u8* tile, const ChannelJob::Steps& steps) {
        const int in_channel = (first >> shift) * steps.pixel + (first & shift) * (steps.element / 2);
        return LaneElements{tile + channel * steps.channel + in_channel, (kWarp >> shift) * steps.pixel,
                            (remaining - 1) >> 5, steps.is_interleaved(), is_whole};
      };
      if (remaining > 0) Work::apply(conversion, side(sources, from), side(results, to));
    }
  }
  if (!to.is_interleaved()) return;

  __syncthreads();
  constexpr int kFlushedBytes = 2048;
  const int bytes = pixels * to.pixel;
  for (int done = warp * kFlushedBytes; done < bytes; done += warps * kFlushedBytes) {
    flush_stage(staged_results + done / kChunkBytes, dst + done, smaller(bytes - done, kFlushedBytes),
                job.dst.alpha_bytes);
  }
}

template <class Work>
void launch_channels(const ChannelJob& job, Stream stream) {
  const int segment = kWarp * Work::N / job.parts;
  const int src_bytes = job.from.is_interleaved() ? job.from.pixel : 0;
  const int dst_bytes = job.to.is_interleaved() ? job.to.pixel : 0;
  // A few segments for each warp spread what it does to start.
  int pixels = segment * larger(4 * kChannelWarps / job.channels, 1);
  if (const int fitting = kMostTileBytes / larger(src_bytes + dst_bytes, 1); fitting < pixels)
    pixels = fitting & -(fitting >= segment ? segment : kWarp);
  pixels = static_cast<int>(smaller<s64>(pixels, job.size.width));
  const auto chunks_of = [&](int pixel_bytes) { return pixels * pixel_bytes / kChunkBytes + 2; };
  const s64 tiles_across = divide_up<s64>(job.size.width, pixels);
  // The images of a list share a launch only if their blocks are alike.
  const s64 segments = s64{divide_up(pixels, segment)} * job.channels;
  const s64 warps =
      stream.items().merger != nullptr ? kChannelWarps : divide_up(segments, divide_up(segments, kChannelWarps));
  launch(channels_kernel<Work>,
         {grid_size(tiles_across * job.size.height), static_cast<unsigned>(warps * kWarp),
          (chunks_of(src_bytes) + chunks_of(dst_bytes)) * kChunkBytes},
         stream, ChannelItem{job, pixels, grid_size(tiles_across), chunks_of(src_bytes)});
}

}  // namespace

void copy_channels(const ChannelJob& job, Stream stream) {
  visit_bits(job.from.element / job.parts, [&]<class T>(T) { launch_channels<CopyElements<T>>(job, stream); });
}

void convert_channels(const ChannelJob& job, Stream stream) {
  job.conversion.visit_middle([&]<class Real>(Real) { launch_channels<ConvertElements<Real>>(job, stream); });
}

}  // namespace opp::cuda
