#pragma once

// The skeleton for short windows that has no shared memory. A thread walks down a column of elements, or two that lie a
// warp apart, and reads the windows of a few rows at a time through the first-level cache. Away from the edges, a row
// takes one address and each sample one load, whatever the alignment, the type and the number of channels.
//
// An operation has the kWidth of the windows that it loads, which may exceed the job's, the kColumns and kRows that a
// thread makes at a time, the rows of its kTallest column, the kBlocksAtOnce on a multiprocessor that leave it
// registers enough, and
//     prepare(format)
//     compute(format, prepared, column, own...)
// Whole warps call both. `own` is at most one struct, with what else differs between the images of a list.

#include <algorithm>

#include "core/element.hpp"
#include "cuda/dependent_launch.cuh"
#include "cuda/slide.cuh"
#include "cuda/window.cuh"

namespace opp::cuda {

inline constexpr int kDirectThreads = 128;

/// first + row * step in one instruction. The compiler would share the products, and spend four on each address.
template <class T, class Byte>
OPP_DEVICE T& element_in_row(Byte* first, int row, int step) {
  T* address = nullptr;
  asm volatile("mad.wide.s32 %0, %1, %2, %3;" : "=l"(address) : "r"(row), "r"(step), "l"(first));
  __builtin_assume(__isGlobal(address));
  return *address;
}

/// The shuffle tells the compiler that all lanes agree, so that it need not expect them to part.
OPP_DEVICE int warp_in_block() { return __shfl_sync(~0U, static_cast<int>(threadIdx.x / kWarp), 0); }

/// A job in numbers of 32 bits, with which an address takes one instruction.
struct DirectItem {
  /// For a job that fits_direct().
  DirectItem(const WindowJob& job, s64 across, s64 rows)
      : src(job.src.first),
        dst(job.dst.first),
        src_step(static_cast<int>(job.src.step)),
        dst_step(static_cast<int>(job.dst.step)),
        src_width(static_cast<int>(job.src_size.width)),
        src_height(static_cast<int>(job.src_size.height)),
        left(static_cast<int>(job.left)),
        top(static_cast<int>(job.top)),
        count(static_cast<int>(job.size.width) * job.channels),
        height(static_cast<int>(job.size.height)),
        across(static_cast<u32>(across)),
        rows(static_cast<int>(rows)),
        fill(job.fill) {}

  // These are for warps that work by themselves.
  LaunchShape shape() const {
    return {grid_size(divide_up(s64{across} * divide_up(height, rows), kDirectThreads / kWarp)), kDirectThreads};
  }
  static OPP_DEVICE u32 own_warp() { return blockIdx.x * (kDirectThreads / kWarp) + warp_in_block(); }

  ItemPointer<const u8> src;
  ItemPointer<u8> dst;
  int src_step;
  int dst_step;
  int src_width;
  int src_height;
  int left;
  int top;
  /// The elements of a row of dst, and its rows.
  int count;
  int height;
  /// The warps or the blocks of a row, and the rows of each.
  u32 across;
  int rows;
  alignas(8) Array<u8, 32> fill;
};

/// border_index() out of line, for the few threads that need it.
inline __device__ __noinline__ int outer_index(int i, int length, Border border) {
  return border_index(i, length, border);
}

OPP_DEVICE int pixel_of(int element, const WindowFormat& format) {
  return format.channels == 3 ? element / 3 : element >> format.channels / 2;
}
OPP_DEVICE int channel_of(int element, const WindowFormat& format) {
  return element - pixel_of(element, format) * format.channels;
}

/// The element of the source in column i of the window of dst's element x. It is negative for the constant.
OPP_DEVICE int source_element(const DirectItem& item, const WindowFormat& format, int x, int i) {
  const int element = x + (item.left + i) * format.channels;
  if (static_cast<u32>(element) < static_cast<u32>(item.src_width * format.channels)) return element;
  return outer_index(pixel_of(x, format) + item.left + i, item.src_width, format.border) * format.channels +
         channel_of(x, format);
}

/// N rows of the source, from the first of the windows of dst's row y on. A whole warp finds them.
template <int N>
struct SourceRowsAt {
  OPP_DEVICE SourceRowsAt(const DirectItem& item, const WindowFormat& format, int y) {
#pragma unroll
    for (int j = 0; j < N; ++j) indices[j] = item.top + y + j;
    if (indices[0] >= 0 && indices[N - 1] < item.src_height) return;
    const int own = outer_index(indices[0] + static_cast<int>(threadIdx.x % kWarp), item.src_height, format.border);
    constants = __ballot_sync(~0U, own < 0);
#pragma unroll
    for (int j = 0; j < N; ++j) indices[j] = __shfl_sync(~0U, larger(own, 0), j);
  }

  Array<int, N> indices;
  /// A bit for each row of the constant, whose index is 0.
  u32 constants = 0;
};

/// Samples that are widened to words, as floats. Their type fits one.
template <int N>
OPP_DEVICE Array<float, N> reals_of(Array<u32, N> samples, Type type) {
  if (type <= Type::s16) {
    // The float whose low bits are the key of 0.
    const float zero = type == Type::s8 ? 0x1p23F + 0x80 : type == Type::s16 ? 0x1p23F + 0x8000 : 0x1p23F;
    for (u32& sample : samples.values) sample = bits_as<u32>(bits_as<float>(sample ^ bits_as<u32>(zero)) - zero);
  } else if (type == Type::f16) {
    for (u32& sample : samples.values) sample = bits_as<u32>(to_float(Half{static_cast<u16>(sample)}));
  } else if (type == Type::bf16) {
    for (u32& sample : samples.values) sample <<= 16;
  }
  return bits_as<Array<float, N>>(samples);
}

/// Calls visitor(Sample{}) with an integer that widens to a Word as the type does.
template <class Word, class Visitor>
OPP_DEVICE void visit_samples(Type type, const Visitor& visitor) {
  if constexpr (sizeof(Word) == 8) {
    visitor(Word{});
  } else if (type <= Type::s8) {
    type == Type::u8 ? visitor(u8{}) : visitor(s8{});
  } else if (type <= Type::s16) {
    type == Type::u16 ? visitor(u16{}) : visitor(s16{});
  } else {
    visitor(Word{});
  }
}

/// What one thread sees of its V columns.
template <int V>
struct DirectColumns {
  /// For each of them, kWidth columns of N samples from the corner of its first window on.
  template <class Word, int kWidth, int N>
  using Samples = Array<Array<Word, N>, V * kWidth>;

  /// With a `channel`, x is a pixel's first.
  template <class Word, int kWidth, int N>
  OPP_DEVICE Samples<Word, kWidth, N> load(int channel = 0) const {
    if (y < inner_begin || y + N > inner_end) return load_anywhere<Word, kWidth, N>(channel);
    Samples<Word, kWidth, N> samples;
    const auto load_inner = [&]<int C>() {
      visit_samples<Word>(format.src_type, [&]<class Sample>(Sample) {
        const u8* row = corner + channel * int{sizeof(Sample)};
#pragma unroll
        for (int j = 0; j < N; ++j, row += src_step) {
          __builtin_assume(__isGlobal(row));
#pragma unroll
          for (int i = 0; i < V * kWidth; ++i)
            samples[i][j] =
                static_cast<Word>(reinterpret_cast<const Sample*>(row)[i / kWidth * kWarp + i % kWidth * C]);
        }
      });
    };
    if (kWidth == 1 || format.channels == 1) {
      load_inner.template operator()<1>();
    } else {
      format.channels == 3 ? load_inner.template operator()<3>() : load_inner.template operator()<4>();
    }
    return samples;
  }

  template <class Word, int kWidth, int N>
  OPP_DEVICE Samples<Word, kWidth, N> load_anywhere(int channel) const {
    Array<int, V * kWidth> elements;
#pragma unroll
    for (int i = 0; i < V * kWidth; ++i)
      elements[i] = source_element(stored, format, x + channel + i / kWidth * kWarp, i % kWidth);
    const SourceRowsAt<N> rows(stored, format, y);
    const u8* src = stored.src;
    Samples<Word, kWidth, N> samples;
    Array<Word, V> fills;
    const auto load_as = [&]<class Bits>(Bits) {
#pragma unroll
      for (int v = 0; v < V; ++v)
        fills[v] = reinterpret_cast<const Bits*>(stored.fill.values)[channel_of(x + channel + v * kWarp, format)];
#pragma unroll
      for (int k = 0; k < V * kWidth * N; ++k) {
        const auto* row = reinterpret_cast<const Bits*>(src + rows.indices[k / (V * kWidth)] * src_step);
        samples[k % (V * kWidth)][k / (V * kWidth)] = row[static_cast<u32>(larger(elements[k % (V * kWidth)], 0))];
      }
    };
    const Type type = format.src_type;
    sizeof(Word) == 8 || type > Type::s16 ? load_as(Word{}) : type > Type::s8 ? load_as(u16{}) : load_as(u8{});
    if (format.border == Border::constant) {
#pragma unroll
      for (int i = 0; i < V * kWidth; ++i) {
        const u32 constants = elements[i] < 0 ? ~0U : rows.constants;
#pragma unroll
        for (int j = 0; j < N; ++j) samples[i][j] = (constants >> j & 1) != 0 ? fills[i / kWidth] : samples[i][j];
      }
    }
    if (sizeof(Word) == 4 && (type == Type::s8 || type == Type::s16)) {
      // The selector's high bits repeat a byte's sign.
      const u32 selector = type == Type::s8 ? 0x8880 : 0x9910;
#pragma unroll
      for (int k = 0; k < V * kWidth * N; ++k) {
        auto bits = static_cast<u32>(samples[k / N][k % N]);
        asm("prmt.b32 %0, %0, 0, %1;" : "+r"(bits) : "r"(selector));
        samples[k / N][k % N] = bits;
      }
    }
    return samples;
  }

  /// Stores the low bits of each word. The results of one column follow those of another.
  template <class Bits, class Word, int N>
  OPP_DEVICE void store(const Array<Word, N>& results) const {
    u8* row = dst;
#pragma unroll
    for (int i = 0; i < N / V; ++i, row += dst_step) {
      __builtin_assume(__isGlobal(row));
#pragma unroll
      for (int v = 0; v < V; ++v) {
        if (i < rows_left[v]) reinterpret_cast<Bits*>(row)[v * kWarp] = static_cast<Bits>(results[v * (N / V) + i]);
      }
    }
  }

  /// The same for any type of up to 32 bits.
  template <int N>
  OPP_DEVICE void store(const Array<u32, N>& results, Type type) const {
    type <= Type::s8 ? store<u8>(results) : type <= Type::s16 ? store<u16>(results) : store<u32>(results);
  }

  OPP_DEVICE void move_down(int rows, int stride) {
    corner += rows * stride * src_step;
    dst += rows * dst_step;
    y += rows * stride;
    for (int& left : rows_left.values) left -= rows;
  }

  /// In memory, which spares the registers that only the edges need.
  const DirectItem& stored;
  const WindowFormat& format;
  s64 src_step;
  s64 dst_step;
  /// An element and a row of the windows.
  int x;
  int y;
  /// Where the first window starts, and where its result goes.
  const u8* corner;
  u8* dst;
  /// The rows of the windows that the whole warp finds in the source itself.
  int inner_begin;
  int inner_end;
  /// The results that the thread has yet to store.
  Array<int, V> rows_left;
};

template <class... Own>
struct DirectWork : Own... {
  DirectItem windows;
};

struct DirectSizes {
  int sample;
  int result;
  /// The elements between the windows of neighbouring lanes: 1, or a pixel's if it has one result.
  int spacing;
};

/// The pixels between the windows of neighbouring results, if an operation of one column has a kStride.
template <class Operation>
inline constexpr int kStrideOf = 1;
template <class Operation>
  requires(Operation::kStride > 1)
inline constexpr int kStrideOf<Operation> = Operation::kStride;

template <class Operation, class... Own>
__global__ void __launch_bounds__(kDirectThreads, blocks_that_fit(kDirectThreads, Operation::kBlocksAtOnce))
    direct_kernel(const __grid_constant__ PerItem<DirectWork<Own...>> given,
                  const __grid_constant__ WindowFormat format, const __grid_constant__ Operation operation,
                  const DirectSizes sizes) {
  const DirectItem item = given.own().windows;
  const DirectWork<Own...>& stored = given.own_in_place();
  constexpr int V = Operation::kColumns;
  const u32 band = item.own_warp() / item.across;
  const auto own = static_cast<int>((item.own_warp() - band * item.across) * (V * kWarp) + threadIdx.x % kWarp);
  const int top = static_cast<int>(band) * item.rows;
  const int bottom = smaller(top + item.rows, item.height);
  constexpr int kStride = kStrideOf<Operation>;
  const int nearest = smaller(own, item.count - 1);
  const int x =
      kStride == 1 ? nearest * sizes.spacing : nearest + (kStride - 1) * pixel_of(nearest, format) * format.channels;
  const int first = x + item.left * format.channels;
  const int last = first + (V - 1) * kWarp + (Operation::kWidth - 1) * format.channels;
  const bool is_inner =
      first >= 0 && last < item.src_width * format.channels && (Operation::kWidth == 1 || format.channels != 2);
  DirectColumns<V> column{stored.windows,
                          format,
                          item.src_step,
                          item.dst_step,
                          x,
                          top * kStride,
                          item.src + s64{item.top + top * kStride} * item.src_step + s64{first} * sizes.sample,
                          item.dst + s64{top} * item.dst_step + s64{own} * sizes.result,
                          __all_sync(~0U, is_inner) ? -item.top : kHighest<int>,
                          item.src_height - item.top};
#pragma unroll
  for (int v = 0; v < V; ++v)
    column.rows_left[v] = own + v * kWarp < item.count && (format.alpha_bytes == 0 || own % 4 != 3) ? bottom - top : 0;
  await_earlier_work();
  const auto prepared = operation.prepare(format);
#pragma unroll 1
  for (; column.y < bottom * kStride; column.move_down(Operation::kRows, kStride))
    operation.compute(format, prepared, column, static_cast<const Own&>(stored)...);
}

inline bool fits_direct(const WindowJob& job) {
  constexpr s64 kLimit = 1 << 27;
  return std::max({job.src_size.width, job.src_size.height, job.size.width, job.size.height, std::abs(job.left),
                   std::abs(job.top), std::abs(job.src.step) / 8, std::abs(job.dst.step) / 8}) < kLimit &&
         job.size.width * job.size.height < kLimit * 256;
}

/// Whether bands would copy and store whole chunks, and so be quicker.
inline bool has_aligned_rows(const WindowJob& job) {
  const s64 centre = (job.left + job.width / 2) * job.channels * size_of(job.src_type);
  const s64 row_bytes = job.size.width * job.channels * size_of(job.dst_type);
  const s64 bits =
      (job.src.first.moved_by(centre).alignment_bits() | job.src.step) | job.dst.alignment_bits() | row_bytes;
  return bits % kChunkBytes == 0;
}

/// For a job that fits_direct(). With `own`, a thread has one column, and takes all channels of its pixels.
template <class Operation, class... Own>
void run_direct(const WindowJob& job, const Operation& operation, Stream stream, const Own&... own) {
  // Taller columns share the work of starting a thread, as long as they fill the GPU.
  constexpr s64 kWave = s64{kMultiprocessors} * Operation::kBlocksAtOnce * (kDirectThreads / kWarp);
  const int spacing = sizeof...(own) > 0 ? job.channels : 1;
  const s64 count = job.size.width * job.channels / spacing;
  const s64 across = divide_up(count, Operation::kColumns * kWarp);
  const s64 bands = larger<s64>(kWave / (across * planned_items(stream)), 1);
  const s64 rows = smaller<s64>(divide_up(job.size.height, bands), Operation::kTallest);
  DirectItem item(job, across, round_up<s64>(rows, Operation::kRows));
  item.count = static_cast<int>(count);
  launch(direct_kernel<Operation, Own...>, item.shape(), stream, DirectWork<Own...>{own..., item}, WindowFormat(job),
         operation, DirectSizes{size_of(job.src_type), size_of(job.dst_type), spacing});
}

}  // namespace opp::cuda
