#include "cuda/for_each.cuh"
#include "cuda/map.cuh"
#include "ops/exchange/backends.hpp"
#include "ops/exchange/partial_run.cuh"

namespace opp::cuda {
namespace {

struct PaddedSource {
  using Unit = u8;
  static constexpr int kRun = kLongRunBytes;

  template <int N>
  OPP_DEVICE Array<u8, N> load(s64 x, s64 y, int count) const {
    const s64 row = border_index(y - job.top, job.src_size.height, job.border);
    const s64 first = x - job.left * job.pixel_bytes;
    // These bytes of the run lie in the source.
    const auto begin = static_cast<int>(clamped<s64>(-first, 0, count));
    const int stop =
        row < 0 ? begin : static_cast<int>(clamped<s64>(job.src_size.width * job.pixel_bytes - first, begin, count));
    Words<N> words{};
    if (begin < stop) words = load_partial_run<N>(job.src.row(row) + first, begin, stop, job.src.end());
    if (stop - begin == count) return bits_as<Array<u8, N>>(words);

    if (job.border != Border::constant)
      return bits_as<Array<u8, N>>(with_border(words, job.src.row(row), x, begin, stop, count));
    const auto byte = static_cast<int>(x - pixel_at(x) * job.pixel_bytes);
    const auto* pattern = reinterpret_cast<const u32*>(job.fill.of_item(blockIdx.z, blockIdx.y)) + byte / 4;
    const auto from_byte = [](int start) { return __funnelshift_lc(0, ~0U, larger(8 * start, 0)); };
#pragma unroll
    for (int i = 0; i < N / 4; ++i) {
      const u32 inside = from_byte(begin - 4 * i) & ~from_byte(stop - 4 * i);
      words[i] = (words[i] & inside) | (__funnelshift_r(pattern[i], pattern[i + 1], 8 * byte) & ~inside);
    }
    return bits_as<Array<u8, N>>(words);
  }

  /// The 64-bit division is slow, and only a signal is long enough to need it.
  OPP_DEVICE s64 pixel_at(s64 x) const {
    return x <= kHighest<u32> ? static_cast<u32>(x) / job.pixel_bytes : x / job.pixel_bytes;
  }

  /// Writes the bytes before `begin` and from `stop` on. The run passes through local memory, so that a narrow border
  /// costs only its own bytes.
  __device__ __noinline__ Words<kRun> with_border(Words<kRun> run, const u8* row, s64 x, int begin, int stop,
                                                  int count) const {
    AlignedWords<kRun> local{run};
    auto* bytes = reinterpret_cast<u8*>(&local);
    const int pixel_bytes = job.pixel_bytes;
    const auto copy_in = [&]<class Piece>(Piece) {
      for (int i = begin > 0 ? 0 : stop; i < count; i = larger(i, stop)) {
        const int end = i < begin ? begin : count;
        s64 pixel = pixel_at(x + i);
        for (auto byte = static_cast<int>(x + i - pixel * pixel_bytes); i < end; ++pixel, byte = 0) {
          const u8* from = row + border_index(pixel - job.left, job.src_size.width, job.border) * pixel_bytes;
#pragma unroll 1
          for (; byte < pixel_bytes && i < end; byte += sizeof(Piece), i += sizeof(Piece))
            *reinterpret_cast<Piece*>(bytes + i) = *reinterpret_cast<const Piece*>(from + byte);
        }
      }
    };
    ((pixel_bytes | static_cast<int>(x) | count | misalignment(row, 4)) & 3) == 0 ? copy_in(u32{}) : copy_in(u8{});
    return local.words;
  }

  PadJob job;
};

/// A constant whose period divides a run, so that all its runs are the same.
struct RepeatedSource {
  using Unit = u8;
  static constexpr int kRun = kLongRunBytes;

  template <int N>
  OPP_DEVICE Array<u8, N> load(s64 /*x*/, s64 /*y*/, int /*count*/) const {
    return bits_as<Array<u8, N>>(load_aligned<N>(pattern.of_item(blockIdx.z, blockIdx.y)));
  }

  int period() const { return pixel_bytes; }

  Pattern pattern;
  int pixel_bytes;
};

struct WritePattern {
  OPP_DEVICE void operator()(s64 /*x*/, s64 /*y*/) const { writer.write_stored(to, blockIdx.y, numbers); }

  PatternWriter writer;
  ItemPointer<const u8> numbers;
  ItemPointer<u8> to;
};

}  // namespace

void copy(const ConstImageView& src, const ImageView& dst, bool keep_alpha, Stream stream) {
  const Size size = walk_size(src.pixel_bytes(), src, dst);
  const SourceRows from(src);
  const PackedSink<u8> sink{SinkRows(dst, keep_alpha)};
  // Longer runs spread the cost of realigning. The images of a list share a launch only if they share a kernel.
  const bool is_aligned = (from.alignment_bits() | sink.rows.alignment_bits()) % kChunkBytes == 0;
  is_aligned || stream.items().merger != nullptr ? map(size, stream, Identity{}, sink, PackedSource<u8>{from})
                                                 : map(size, stream, Identity{}, sink, PackedSource<u8, 3>{from});
}

void copy_texels(const ConstImageView& src, const ImageView& dst, bool keep_alpha, Stream stream) {
  visit_bits(src.type(), [&]<class T>(T) {
    visit_int<1, 2, 4>(src.channels(), [&]<int C>(std::integral_constant<int, C>) {
      if constexpr (kIsTexel<T, C>) {
        using Pixel = Array<T, C>;
        const TextureSource<T, C> texture{Texels::to_read(src)};
        const SurfaceSink<Pixel> surface{Texels::to_write(dst)};
        if (!dst.is_opaque())
          return map(dst.size(), stream, Identity{}, PackedSink<Pixel>{SinkRows(dst, keep_alpha)}, texture);
        if (!src.is_opaque()) return map(dst.size(), stream, Identity{}, surface, PackedSource<Pixel>{SourceRows(src)});
        map(dst.size(), stream, Identity{}, surface, texture);
      }
    });
  });
}

void write_patterns(const PatternWriter& writer, ItemPointer<const u8> numbers, ItemPointer<u8> to, Stream stream) {
  for_each({1, 1}, stream, WritePattern{writer, numbers, to});
}

void pad(const PadJob& job, Stream stream) {
  const Size bytes{job.size.width * job.pixel_bytes, job.size.height};
  const PackedSink<u8> sink{job.dst};
  job.src_size.width == 0 && kLongRunBytes % job.pixel_bytes == 0
      ? map(bytes, stream, Identity{}, sink, RepeatedSource{job.fill, job.pixel_bytes})
      : map(bytes, stream, Identity{}, sink, PaddedSource{job});
}

void split_channels(const ConstImageView& src, std::span<const ImageView> planes, Stream stream) {
  visit_bits(src.type(), [&]<class T>(T) {
    visit_int<2, 3, 4>(src.channels(), [&]<int C>(std::integral_constant<int, C>) {
      PlanarSink<T, C> sink;
      for (int c = 0; c < C; ++c) sink.planes[c] = {SinkRows(planes[c])};
      map(walk_size(1, src, planes), stream, Identity{}, sink, PackedSource<Array<T, C>>{SourceRows(src)});
    });
  });
}

void merge_channels(std::span<const ConstImageView> planes, const ImageView& dst, Stream stream) {
  visit_bits(dst.type(), [&]<class T>(T) {
    visit_int<2, 3, 4>(dst.channels(), [&]<int C>(std::integral_constant<int, C>) {
      PlanarSource<T, C> source;
      for (int c = 0; c < C; ++c) source.planes[c] = {SourceRows(planes[c])};
      map(walk_size(1, dst, planes), stream, Identity{}, PackedSink<Array<T, C>>{SinkRows(dst)}, source);
    });
  });
}

}  // namespace opp::cuda
