// Resampling with one or two taps, straight from memory. A thread makes one pixel of several rows. Where results share
// few source pixels, that is quicker than two passes through shared memory.

#include "cuda/pixel_access.cuh"
#include "ops/geometry/resample/tiles.cuh"
#include "ops/geometry/resize_plan.hpp"

namespace opp::cuda {
namespace {

constexpr int kDirectThreads = 128;
constexpr int kTallestBand = 32;

/// The rows whose loads are in flight together.
template <int kWindowBytes>
constexpr int kRowsAtOnce = kWindowBytes <= 4    ? 8
                            : kWindowBytes <= 32 ? 4
                            : kWindowBytes <= 64 ? 2
                                                 : 1;

struct DirectJob {
  SourceRows src;
  SinkRows dst;
  Array<Axis, 2> axes;
  u32 blocks_across;
  int band_height;
};

/// Arithmetic::add(). The compiler would make a branch of its test for a weight of 0, and move the loads of `value`
/// behind that, where each waits for the one before.
template <class Arithmetic, class Value>
OPP_DEVICE auto add_tap(typename Arithmetic::Sum sum, typename Arithmetic::Weight weight, Value value) {
  using Sum = typename Arithmetic::Sum;
  if constexpr (!std::is_floating_point_v<Sum>) {
    return Arithmetic::add(sum, weight, value);
  } else if constexpr (std::is_integral_v<typename Arithmetic::Element>) {
    // No integer is NaN. Conversions would take longer than all the rest.
    return std::fma(weight, as_float(value), sum);
  } else if constexpr (sizeof(Sum) == 4) {
    auto bits = bits_as<u32>(sum);
    asm("{.reg .pred p; setp.neu.f32 p, %1, 0f00000000; @p fma.rn.f32 %0, %1, %2, %0;}"
        : "+r"(bits)
        : "r"(bits_as<u32>(weight)), "r"(bits_as<u32>(as_float(value))));
    return bits_as<float>(bits);
  } else {
    asm("{.reg .pred p; setp.neu.f64 p, %1, 0d0000000000000000; @p fma.rn.f64 %0, %1, %2, %0;}"
        : "+d"(sum)
        : "d"(weight), "d"(value));
    return sum;
  }
}

template <class T, int C, int K>
using Window = Array<Words<K * C * sizeof(T)>, K>;

/// `column` is where the window starts in the first row of the source.
template <class T, int C, int K, bool kWords>
OPP_DEVICE Window<T, C, K> load_rows(const u8* column, int step, int top) {
  Window<T, C, K> window;
#pragma unroll
  for (int r = 0; r < K; ++r) window[r] = load_pixels<T, C, K, kWords>(column + s64{top + r} * step);
  return window;
}

template <class Arithmetic, int C, int K, class Weight, class T = typename Arithmetic::Element>
OPP_DEVICE Array<T, C> resampled(const Window<T, C, K>& window, const TileTaps<Weight, K>& across,
                                 const TileTaps<Weight, K>& down) {
  Array<typename Arithmetic::Sum, C> sums{};
#pragma unroll
  for (int r = 0; r < K; ++r) {
    Array<typename Arithmetic::Sum, C> row{};
    if constexpr (std::is_floating_point_v<Weight>) {
#pragma unroll
      for (int i = 0; i < K * C; ++i)
        row[i % C] = add_tap<Arithmetic>(row[i % C], across.weights[i / C], element_of<T>(window[r], i));
    } else {
      add_across<Arithmetic>(row, across.weights, window[r]);
    }
#pragma unroll
    for (int c = 0; c < C; ++c) sums[c] = add_tap<Arithmetic>(sums[c], down.weights[r], Arithmetic::to_middle(row[c]));
  }
  Array<T, C> pixel;
#pragma unroll
  for (int c = 0; c < C; ++c) pixel[c] = Arithmetic::to_element(sums[c]);
  return pixel;
}

/// Sums in integers have no branch to hold back their loads. They are a tenth quicker if the compiler orders those,
/// with as many registers as it likes.
template <class Arithmetic, int K>
constexpr bool kSumsIntegers = K > 1 && std::is_integral_v<typename Arithmetic::Weight>;

template <class Arithmetic, int C, int K>
__global__ void __launch_bounds__(kDirectThreads,
                                  kSumsIntegers<Arithmetic, K> ? 0 : blocks_that_fit(kDirectThreads, 10))
    resize_direct_kernel(const __grid_constant__ DirectJob job) {
  using T = typename Arithmetic::Element;
  using Taps = TileTaps<typename Arithmetic::Weight, K>;
  constexpr int kBytes = C * sizeof(T);
  constexpr int kRows = kRowsAtOnce<K * K * kBytes>;
  __shared__ Taps taps[kDirectThreads + kTallestBand];
  const u32 band = blockIdx.x / job.blocks_across;
  const auto x = static_cast<int>((blockIdx.x - band * job.blocks_across) * kDirectThreads + threadIdx.x);
  const int top = static_cast<int>(band) * job.band_height;
#pragma unroll 1
  for (int t = static_cast<int>(threadIdx.x); t < kDirectThreads + job.band_height; t += kDirectThreads) {
    const Axis& axis = job.axes[t < kDirectThreads ? 0 : 1];
    compute_tile_taps<Arithmetic, K>(
        axis, smaller(t < kDirectThreads ? x : top + t - kDirectThreads, axis.dst_length - 1), taps[t]);
  }
  __syncthreads();
  const Taps across = taps[threadIdx.x];
  const Taps* down = taps + kDirectThreads;
  const u8* const column = job.src.first + across.start * kBytes;
  const auto step = static_cast<int>(job.src.step);
  u8* const dst = job.dst.row(top) + x * kBytes;
  const auto store = [&](int row, const Array<T, C>& pixel) {
    store_pixel(dst + s64{row} * static_cast<int>(job.dst.step), pixel, job.dst.alpha_bytes != 0);
  };
  const int rows = x < job.axes[0].dst_length ? smaller(job.band_height, job.axes[1].dst_length - top) : 0;
  await_earlier_work();

  if constexpr (kLoadsSpareBytes<T, C>) {
    const auto has_room = [&](int y) { return can_load_words(column + K * kBytes + s64{y} * step, job.src.end()); };
    if (!has_room(down[0].start) || !has_room(down[job.band_height - 1].start + K - 1)) {
#pragma unroll 1
      for (int row = 0; row < rows; ++row)
        store(row,
              resampled<Arithmetic, C, K>(load_rows<T, C, K, false>(column, step, down[row].start), across, down[row]));
      return;
    }
  }
#pragma unroll 1
  for (int first = 0; first < rows; first += kRows) {
    if constexpr (kSumsIntegers<Arithmetic, K>) {
      Array<T, C> pixels[kRows];
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        const Taps taps = down[first + i];
        pixels[i] = resampled<Arithmetic, C, K>(load_rows<T, C, K, true>(column, step, taps.start), across, taps);
      }
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        if (first + i < rows) store(first + i, pixels[i]);
      }
    } else {
      Window<T, C, K> windows[kRows];
#pragma unroll
      for (int i = 0; i < kRows; ++i) windows[i] = load_rows<T, C, K, true>(column, step, down[first + i].start);
      // Past the image, its last row is made again. A test would take the loads along into its branch.
#pragma unroll
      for (int i = 0; i < kRows; ++i)
        store(smaller(first + i, rows - 1), resampled<Arithmetic, C, K>(windows[i], across, Taps{down[first + i]}));
    }
  }
}

template <class Arithmetic, int K>
void launch_direct(const ResizeJob& job, Stream stream) {
  // A small job is cut finer, to occupy the whole GPU. Three channels take several stores, and gain from more warps
  // where those outweigh the weights.
  const s64 enough_blocks = job.dst.channels() == 3 && (K == 1 || job.dst.pixel_bytes() == 12) ? 1600 : 800;
  const s64 across = divide_up(job.dst.width(), kDirectThreads);
  visit_int<1, 3, 4>(job.dst.channels(), [&]<int C>(std::integral_constant<int, C>) {
    int height = kTallestBand;
    const auto blocks = [&] { return across * divide_up(job.dst.height(), height); };
    while (height > kRowsAtOnce<K * K * C * sizeof(typename Arithmetic::Element)> &&
           blocks() * item_count(stream) < enough_blocks)
      height /= 2;
    launch(resize_direct_kernel<Arithmetic, C, K>, {grid_size(blocks()), kDirectThreads}, stream,
           DirectJob{SourceRows(job.src),
                     SinkRows(job.dst, job.keep_alpha),
                     {job.plan.x, job.plan.y},
                     grid_size(across),
                     height});
  });
}

/// Whether these kernels beat the tiled ones, as measured on an H200.
bool is_quicker_directly(const ResizeJob& job, s64 items) {
  const auto& [plan, src, dst, keep_alpha] = job;
  // Narrow images would leave too many of a block's threads idle.
  if (4 * dst.width() < 3 * round_up(dst.width(), kDirectThreads)) return false;
  // Doubles have no tiles, and those are slow to keep alpha.
  if (src.type() == Type::f64 || keep_alpha) return true;
  // For a stack of RGB images of 512 x 512, the tiles take two thirds of the time.
  if (items > 1) return false;
  if (src.pixel_bytes() == 16) return true;
  if (smaller(plan.x.step, plan.y.step) < 1) return false;
  // The tiles store three channels in whole runs, if the rows are aligned.
  return src.channels() != 3 || plan.y.taps == 1 || SinkRows(dst).alignment_bits() % 8 != 0 ||
         (src.pixel_bytes() == 3 && plan.x.step * plan.y.step >= 2);
}

}  // namespace

bool resize_directly(const ResizeJob& job, Stream stream) {
  const auto& [plan, src, dst, keep_alpha] = job;
  const Type type = src.type();
  if (!is_quicker_directly(job, item_count(stream)) || stream.items().merger != nullptr || src.is_opaque() ||
      dst.is_opaque() ||
      !suits_pixel_access(SourceRows(src), SinkRows(dst), src.channels(), static_cast<int>(src.pixel_bytes())))
    return false;
  const ArithmeticKind kind = arithmetic_for(type, plan.x, plan.y);
  if (kind == ArithmeticKind::nearest) {
    visit_bits(type, [&]<class T>(T) { launch_direct<NearestArithmetic<T>, 1>(job, stream); });
    return true;
  }
  if (larger(plan.x.taps, plan.y.taps) > 2 || smaller(src.width(), src.height()) < 2 ||
      kind == ArithmeticKind::pillow || type == Type::s8 || type == Type::bf16 || type == Type::u32 ||
      type == Type::s32)
    return false;
  TypeSet<u8, u16, s16, Half, float, double>::visit(type, [&]<class T>(T) {
    launch_direct<std::conditional_t<std::is_same_v<T, u8>, FixedArithmetic, RealArithmetic<T>>, 2>(job, stream);
  });
  return true;
}

}  // namespace opp::cuda
