// Rows to columns, and pixels to planes, which is the same for a matrix with a column for each channel.

#include <cstring>

#include "cpu/copy_bytes.hpp"
#include "ops/exchange/backends.hpp"
#include "ops/exchange/item_rows.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/channels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR
/// The side of a square whose rows fit 16 bytes. Pixels of three bytes are padded to four on the way.
template <int kBytes>
inline constexpr int kSquare = kBytes == 3                                                ? 4
                               : kBytes == 1 || kBytes == 2 || kBytes == 4 || kBytes == 8 ? 16 / kBytes
                                                                                          : 1;

/// Transposes kStack such squares, one below another, each in a block of the vectors. With three bytes, it reads and
/// writes four bytes past each row. It may be told to read or to write only the first rows of a square.
template <int kBytes, int kStack>
HWY_INLINE void turn_squares(const u8* from, s64 src_step, u8* to, s64 dst_step, int rows_read = 16,
                             int rows_written = 16) {
  constexpr int N = kSquare<kBytes>;
  alignas(16) static constexpr u8 kPad[16] = {0, 1, 2, 0, 3, 4, 5, 0, 6, 7, 8, 0, 9, 10, 11, 0};
  alignas(16) static constexpr u8 kPack[16] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14};
  const hn::CappedTag<u8, std::size_t{16} * kStack> d8;
  const hn::Repartition<hwy::UnsignedFromSize<16 / N>, decltype(d8)> d;
  const s64 offsets[] = {0, N * src_step, 2 * N * src_step, 3 * N * src_step};
  hn::Vec<decltype(d)> rows[N];
#pragma GCC unroll 16
  for (int i = 0; i < N; ++i) {
    const auto bytes = load_blocks(d8, from + smaller(i, rows_read - 1) * src_step, offsets);
    rows[i] = hn::BitCast(d, kBytes == 3 ? hn::TableLookupBytes(bytes, hn::LoadDup128(d8, kPad)) : bytes);
  }
  // A perfect shuffle, done once for each bit of a row index.
#pragma GCC unroll 4
  for (int round = 1; round < N; round *= 2) {
    hn::Vec<decltype(d)> mixed[N];
#pragma GCC unroll 8
    for (int i = 0; i < N / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, rows[i], rows[i + N / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, rows[i], rows[i + N / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < N; ++i) rows[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < N; ++i) {
    if (i >= rows_written) break;
    const auto bytes = hn::BitCast(d8, rows[i]);
    hn::StoreU(kBytes == 3 ? hn::TableLookupBytes(bytes, hn::LoadDup128(d8, kPack)) : bytes, d8, to + i * dst_step);
  }
}
#endif

/// A tile of `width` x `height` source pixels, of an image that goes on for `right` and `below` more.
template <int kBytes>
void turn_tile(const u8* from, s64 src_step, u8* to, s64 dst_step, int width, int height, [[maybe_unused]] s64 right,
               [[maybe_unused]] s64 below) {
  int columns = 0;
  int rows = 0;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (constexpr int N = kSquare<kBytes>; N > 1) {
    constexpr int kStack = kBytes == 3 ? 1 : HWY_MAX_BYTES / 16;
    constexpr int kSpare = kBytes == 3 ? 2 : 0;
    columns = static_cast<int>(clamped<s64>(width + right - kSpare, 0, width)) / N * N;
    rows = static_cast<int>(clamped<s64>(height + below - kSpare, 0, height)) / N * N;
    for (s64 x = 0; x < columns; x += N) {
      s64 y = 0;
      for (; y + N * kStack <= rows; y += N * kStack)
        turn_squares<kBytes, kStack>(from + y * src_step + x * kBytes, src_step, to + x * dst_step + y * kBytes,
                                     dst_step);
      for (; kStack > 1 && y < rows; y += N)
        turn_squares<kBytes, 1>(from + y * src_step + x * kBytes, src_step, to + x * dst_step + y * kBytes, dst_step);
    }
  }
#endif
  for (s64 x = rows < height ? 0 : columns; x < width; ++x) {
#pragma GCC unroll 4
    for (s64 y = x < columns ? rows : 0; y < height; ++y)
      std::memcpy(to + x * dst_step + y * kBytes, from + y * src_step + x * kBytes, kBytes);
  }
}

/// Between `count` pixels of any number of channels and their planes. A square that is wider than a pixel reaches into
/// the next, which a later store then writes again.
template <int kBytes, bool kSplits>
void turn_pixels(const u8* from, u8* to, s64 plane_step, int channels, s64 count) {
  const s64 pixel_bytes = s64{channels} * kBytes;
  const auto among_pixels = [&](s64 x, s64 c) { return x * pixel_bytes + c * kBytes; };
  const auto among_planes = [&](s64 x, s64 c) { return x * kBytes + c * plane_step; };
  s64 done = 0;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (constexpr int N = kSquare<kBytes>; N > 1) {
    constexpr int kStack = kSplits ? HWY_MAX_BYTES / 16 : 1;
    for (const int reach = N * kStack + (N - 1) / channels; done + reach <= count; done += s64{N} * kStack) {
      for (int next = 0; next < channels; next += N) {
        const int c = clamped(channels - N, 0, next);
        kSplits ? turn_squares<kBytes, kStack>(from + among_pixels(done, c), pixel_bytes, to + among_planes(done, c),
                                               plane_step, N, channels)
                : turn_squares<kBytes, kStack>(from + among_planes(done, c), plane_step, to + among_pixels(done, c),
                                               pixel_bytes, channels, N);
      }
    }
  }
#endif
  for (; done < count; ++done) {
    for (int c = 0; c < channels; ++c) {
      kSplits ? std::memcpy(to + among_planes(done, c), from + among_pixels(done, c), kBytes)
              : std::memcpy(to + among_pixels(done, c), from + among_planes(done, c), kBytes);
    }
  }
}

void prefetch_tile(const u8* first, s64 step, s64 bytes, s64 rows) {
  for (s64 byte = 0; byte < bytes; byte += 64) {
#pragma GCC unroll 4
    for (s64 y = 0; y < rows; ++y) prefetch_for_later(first + y * step + byte);
  }
}

/// Calls visitor(T{}, std::integral_constant<int, channels>{}).
template <class Visitor>
void visit_short_pixel(int element_bytes, int channels, const Visitor& visitor) {
  visit_bits(element_bytes,
             [&](auto element) { visit_int<2, 3, 4>(channels, [&](auto count) { visitor(element, count); }); });
}

}  // namespace

void split_rows(const ConstImageView& src, std::span<const ImageView> planes, Stream stream) {
  const Size size = walk_size(1, src, planes);
  const bool may_stream = is_streamed(job_bytes_of(size, src.pixel_bytes(), stream));
  visit_short_pixel(size_of(src.type()), src.channels(), [&]<class T, int C>(T, std::integral_constant<int, C>) {
    for_each_item_row(stream, size, 2 * src.pixel_bytes(), [&](s64 image, s64 plane) {
      return [&, image, plane](s64 x, s64 y, s64 count) {
        Array<T*, C> rows;
        for (int c = 0; c < C; ++c) rows[c] = planes[c].item(image, plane).template row<T>(y) + x;
        const auto is_like_first = [&](const T* row) {
          return (bits_as<std::uintptr_t>(row) ^ bits_as<std::uintptr_t>(rows[0])) % 64 == 0;
        };
        const bool streams = may_stream && std::ranges::all_of(rows.values, is_like_first);
        (streams ? split_row<T, C, true> : split_row<T, C, false>)(src.item(image, plane).template row<T>(y) + x * C,
                                                                   rows, count);
      };
    });
  });
}

void merge_rows(std::span<const ConstImageView> planes, const ImageView& dst, Stream stream) {
  visit_short_pixel(size_of(dst.type()), dst.channels(), [&]<class T, int C>(T, std::integral_constant<int, C>) {
    for_each_item_row(stream, walk_size(1, dst, planes), 2 * dst.pixel_bytes(), [&](s64 image, s64 plane) {
      return [&, image, plane](s64 x, s64 y, s64 count) {
        Array<const T*, C> rows;
        for (int c = 0; c < C; ++c) rows[c] = planes[c].item(image, plane).template row<T>(y) + x;
        merge_row<T, C>(rows, dst.item(image, plane).template row<T>(y) + x * C, count);
      };
    });
  });
}

void turn_segment(const ChannelJob& job, bool splits, const u8* from, u8* to, s64 plane_step, s64 count) {
  const int element_bytes = (splits ? job.from : job.to).element;
  if (job.channels > 4 || job.parts > 1) {
    return visit_int<1, 2, 4, 8, 16>(element_bytes, [&](auto bytes) {
      (splits ? turn_pixels<bytes, true> : turn_pixels<bytes, false>)(from, to, plane_step, job.channels, count);
    });
  }
  visit_short_pixel(element_bytes, job.channels, [&]<class T, int C>(T, std::integral_constant<int, C>) {
    const auto rows_from = [&]<class Element>(Element* first) {
      Array<Element*, C> rows;
      for (int c = 0; c < C; ++c) rows[c] = first + c * (plane_step / s64{sizeof(T)});
      return rows;
    };
    const auto* in = reinterpret_cast<const T*>(from);
    auto* out = reinterpret_cast<T*>(to);
    splits ? split_row<T, C>(in, rows_from(out), count) : merge_row<T, C>(rows_from(in), out, count);
  });
}

void transpose_tiles(const ConstImageView& sources, const ImageView& destinations, Stream stream) {
  const s64 bytes = sources.pixel_bytes();
  const s64 item_bytes = sources.row_bytes() * sources.height();
  // Memory is slow to give fewer than four cache lines of a row.
  const int side = bytes == 1 && item_bytes > (4 << 20) ? 256 : bytes <= 2 ? 128 : bytes <= 6 ? 64 : 32;
  const s64 across = divide_up(sources.width(), side);
  const s64 planes = stream.items().planes;
  const bool prefetches = item_bytes > (512 << 10);
  decltype(&turn_tile<1>) turn = nullptr;
  visit_pixel_bytes(static_cast<int>(bytes), [&](auto size) { turn = turn_tile<size>; });
  // A thread takes whole rows of dst from left to right, because a tile may write a little into the next.
  parallel_for(across * item_count(stream), bytes_of_items(4 * item_bytes, stream), [&](s64 begin, s64 end) {
    for (s64 strip = begin; strip < end; ++strip) {
      const s64 item = strip / across;
      const s64 x = strip % across * side;
      const ConstImageView src = sources.item(item / planes, item % planes);
      const ImageView dst = destinations.item(item / planes, item % planes);
      const auto width = static_cast<int>(smaller<s64>(side, src.width() - x));
      for (s64 y = 0; y < src.height(); y += side) {
        const auto height = static_cast<int>(smaller<s64>(side, src.height() - y));
        const s64 next_height = smaller<s64>(side, src.height() - y - height);
        // The next tile arrives while this one is turned, some rows of it with each slice of columns.
        constexpr int kSlice = 16;
        const int slice = prefetches && next_height > 0 ? kSlice : width;
        const s64 share = divide_up(next_height, divide_up(width, slice));
        for (s64 done = 0, sent = 0; done < width; done += slice, sent += share) {
          const auto columns = static_cast<int>(smaller<s64>(slice, width - done));
          if (prefetches && sent < next_height) {
            prefetch_tile(src.row<u8>(y + side + sent) + x * bytes, src.step(), width * bytes,
                          smaller(share, next_height - sent));
            prefetch_tile(dst.row<u8>(x + done) + (y + side) * bytes, dst.step(), next_height * bytes, columns);
          }
          turn(src.row<u8>(y) + (x + done) * bytes, src.step(), dst.row<u8>(x + done) + y * bytes, dst.step(), columns,
               height, src.width() - x - done - columns, src.height() - y - height);
        }
      }
    }
  });
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(split_rows);
HWY_EXPORT(merge_rows);
HWY_EXPORT(turn_segment);
HWY_EXPORT(transpose_tiles);

void split_channels(const ConstImageView& src, std::span<const ImageView> planes, Stream stream) {
  HWY_DYNAMIC_DISPATCH(split_rows)(src, planes, stream);
}
void merge_channels(std::span<const ConstImageView> planes, const ImageView& dst, Stream stream) {
  HWY_DYNAMIC_DISPATCH(merge_rows)(planes, dst, stream);
}
void split_pixels(const ChannelJob& job, const u8* pixels, u8* planes, s64 plane_step, s64 count) {
  HWY_DYNAMIC_DISPATCH(turn_segment)(job, true, pixels, planes, plane_step, count);
}
void merge_pixels(const ChannelJob& job, const u8* planes, s64 plane_step, u8* pixels, s64 count) {
  HWY_DYNAMIC_DISPATCH(turn_segment)(job, false, planes, pixels, plane_step, count);
}
void transpose(const ConstImageView& src, const ImageView& dst, Stream stream) {
  HWY_DYNAMIC_DISPATCH(transpose_tiles)(src, dst, stream);
}

}  // namespace opp::cpu
#endif
