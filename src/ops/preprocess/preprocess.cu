#include <bit>

#include "core/temporary.hpp"
#include "cuda/for_each.cuh"
#include "cuda/texels.cuh"
#include "ops/preprocess/tensor.cuh"

namespace opp::cuda {
namespace {

constexpr int kThreads = 256;

template <class T>
OPP_DEVICE Array<float, 3> widened(const Array<T, 3>& levels) {
  return {as_float(levels[0]), as_float(levels[1]), as_float(levels[2])};
}

// A reader gives the three levels of a frame's pixel. Neighbouring threads share cache lines, which makes loads of
// single elements quick enough, and they need no care about alignment or the end of the frame.

template <class T, bool kIsInterleaved = false>
struct StoredReader {
  using Level = T;

  static OPP_DEVICE Array<T, 3> read(const FramePixels& frame, int x, int y) {
    const u8* pixel = frame.rows.row(y) + static_cast<u32>(x * frame.pixel_bytes);
    const auto channel = [&](int c) {
      return *reinterpret_cast<const T*>(pixel + c * (kIsInterleaved ? s64{sizeof(T)} : frame.channel_step));
    };
    return {channel(0), channel(1), channel(2)};
  }
};

struct Nv12Reader {
  using Level = u8;

  static OPP_DEVICE Array<u8, 3> to_rgb(const YuvToRgb& matrix, int y, int u, int v) {
    const auto channel = [&](int c) { return saturate<u8>(matrix.level(c, y, u, v)); };
    return {channel(0), channel(1), channel(2)};
  }

  static OPP_DEVICE Array<u8, 3> read(const FramePixels& frame, int x, int y) {
    const u8* pair = frame.chroma.row(y >> 1) + (x & ~1);
    return to_rgb(frame.matrix, frame.rows.row(y)[x], pair[0], pair[1]);
  }
};

/// For the types and textures that are too rare for kernels of their own.
struct AnyReader {
  using Level = float;

  static OPP_DEVICE Array<float, 3> read(const FramePixels& frame, int x, int y) {
    if (frame.texels) {
      const Array<u32, 4> first = fetch_channels(frame.texels, x, y);
      if (frame.channel_step != 0) return widened<u32>({first[0], first[1], first[2]});
      if (!frame.is_nv12) return widened<u32>({first[0], first[0], first[0]});
      const Array<u32, 4> pair = fetch_channels(frame.chroma_texels, x >> 1, y >> 1);
      return widened(Nv12Reader::to_rgb(frame.matrix, first[0], pair[0], pair[1]));
    }
    if (frame.is_nv12) return widened(Nv12Reader::read(frame, x, y));
    Array<float, 3> levels{};
    visit_anywhere(LevelTypes(), frame.type, [&]<class T>(T) { levels = widened(StoredReader<T>::read(frame, x, y)); });
    return levels;
  }
};

struct NormalizeJob : PreprocessJob {
  u32 runs_per_row;
  /// The runs that a thread makes. More of them spread the cost of starting it.
  int rounds;
};

/// The levels of the run from (x, y) on, which are relative to the picture.
template <class Reader>
OPP_DEVICE Channels<kTensorRun> load_run(const PreprocessJob& job, Flips flips, const Array<float, 3>& fill, int x,
                                         int y) {
  const int width = job.plan.x.dst_length;
  const int height = job.plan.y.dst_length;
  const bool meets_picture = y >= 0 && y < height && x > -kTensorRun && x < width;
  Channels<kTensorRun> levels{};
  if (meets_picture) {
    const int row = job.crop_top + (flips.top_bottom ? height - 1 - y : y);
    const int first = job.crop_left + (flips.left_right ? width - 1 : 0);
#pragma unroll
    for (int i = 0; i < kTensorRun; ++i) {
      const int column = first + (flips.left_right ? -1 : 1) * clamped(x + i, 0, width - 1);
      const auto pixel = Reader::read(job.frame, column, row);
#pragma unroll
      for (int c = 0; c < 3; ++c) levels[c][i] = as_float(pixel[c]);
    }
    if (x >= 0 && x + kTensorRun <= width) return levels;
  }
#pragma unroll
  for (int i = 0; i < 3 * kTensorRun; ++i) {
    if (!meets_picture || static_cast<u32>(x + i % kTensorRun) >= width)
      levels[i / kTensorRun][i % kTensorRun] = fill[i / kTensorRun];
  }
  return levels;
}

template <class Reader>
__global__ void __launch_bounds__(kThreads)
    normalize_kernel(const __grid_constant__ PerItem<NormalizeJob> item, const Normalization normalization) {
  const NormalizeJob job = item.own();
  const TensorImage& tensor = job.tensor;
  await_earlier_work();
  const Flips flips = job.flips();
#pragma unroll 1
  for (int round = 0; round < job.rounds; ++round) {
    const u32 run = (blockIdx.x * job.rounds + round) * kThreads + threadIdx.x;
    const u32 y = run / job.runs_per_row;
    const int x = (run - y * job.runs_per_row) * kTensorRun;
    if (y >= tensor.height) return;
    Channels<kTensorRun> values = load_run<Reader>(job, flips, normalization.fill, x - job.left, y - job.top);
    normalize<typename Reader::Level>(normalization, values);
    store_run(tensor, x, y, values);
  }
}

constexpr int kMostTileHeight = 64;
constexpr int kMostWindows = kWarp + kMostTileHeight;

struct GatherJob : PreprocessJob {
  /// A tile has 2^width_shift columns.
  int width_shift;
  int tile_height;
  u32 tiles_across;
  /// From the weights of one window to those of the next. It is odd, which spreads them over the banks.
  int stride;
  /// If not null, what an earlier kernel has made of this job for each image. Unlike a table of launch_listed(), that
  /// leaves the launches of a list's images free to merge.
  ItemPointer<GatherJob> planned = {};
};

// A sampler keeps the windows of a tile's columns and rows in shared memory. prepare() computes window t, which is that
// of pixel i along an axis of the crop that starts at `origin`. A thread's sampler then makes pixels of one column.
// kBatch of them are sampled before any is stored, so that their loads are in flight together.

/// For bytes, with up to 2 taps in fixed point and the direct route.
template <class Reader>
class BilinearSampler {
 public:
  using Level = u8;
  static constexpr int kBatch = 2;

  static OPP_DEVICE void prepare(const GatherJob& /*job*/, const Axis& axis, int i, int origin, int t) {
    Window& window = windows()[t];
    window.weights[1] = 0;
    window.first =
        origin + compute_taps_favoring<FixedWeighting, Filter::linear>(axis, i, axis.taps, window.weights.values);
    window.second = window.first + axis.taps - 1;
  }

  OPP_DEVICE explicit BilinearSampler(int column) : across_(windows()[column]) {}

  OPP_DEVICE Array<float, 3> operator()(const GatherJob& job, int t) const {
    using Fixed = FixedArithmetic;
    const Window down = windows()[t];
    Array<s32, 3> sums{};
#pragma unroll
    for (int j = 0; j < 2; ++j) {
      const Array<u8, 3> left = Reader::read(job.frame, across_.first, j == 0 ? down.first : down.second);
      const Array<u8, 3> right = Reader::read(job.frame, across_.second, j == 0 ? down.first : down.second);
#pragma unroll
      for (int c = 0; c < 3; ++c) {
        // This is to_middle(), without the narrowing that would only cost an instruction here.
        const s32 line =
            across_.weights[0] * left[c] + across_.weights[1] * right[c] + (1 << (Fixed::kMiddleShift - 1));
        sums[c] = Fixed::add(sums[c], down.weights[j], line >> Fixed::kMiddleShift);
      }
    }
    return widened<u8>({Fixed::to_element(sums[0]), Fixed::to_element(sums[1]), Fixed::to_element(sums[2])});
  }

 private:
  struct alignas(16) Window {
    int first;
    int second;
    Array<s16, 2> weights;
  };

  static OPP_DEVICE Window* windows() {
    __shared__ Window all[kMostWindows];
    return all;
  }

  Window across_;
};

/// For any plan, with the roundings of the two passes in the order of its route.
template <class Reader>
class GeneralSampler {
 public:
  using Level = typename Reader::Level;
  static constexpr int kBatch = 1;

  static OPP_DEVICE void prepare(const GatherJob& job, const Axis& axis, int i, int origin, int t) {
    visit_arithmetic(job, [&]<class Arithmetic>(Arithmetic) {
      starts()[t] =
          origin + compute_taps<typename Arithmetic::Weighting>(axis, i, axis.taps, weights<Arithmetic>(job, t), 1);
    });
  }

  OPP_DEVICE explicit GeneralSampler(int column) : column_(column) {}

  OPP_DEVICE Array<float, 3> operator()(const GatherJob& job, int t) const {
    Array<float, 3> levels{};
    visit_arithmetic(job, [&]<class Arithmetic>(Arithmetic) {
      const auto sums = job.plan.route == ResizePlan::Route::direct ? sum<Arithmetic, false>(job, column_, t)
                                                                    : sum<Arithmetic, true>(job, t, column_);
      if constexpr (std::is_integral_v<typename Arithmetic::Sum>) {
        levels = widened<u8>(
            {Arithmetic::to_element(sums[0]), Arithmetic::to_element(sums[1]), Arithmetic::to_element(sums[2])});
      } else {
        visit_anywhere(LevelTypes(), job.frame.type, [&]<class T>(T) {
          levels = widened<T>({saturate<T>(sums[0]), saturate<T>(sums[1]), saturate<T>(sums[2])});
        });
      }
    });
    return levels;
  }

 private:
  /// A weight of 1 is exact in each arithmetic, so picking pixels needs none of its own.
  template <class Visitor>
  static OPP_DEVICE void visit_arithmetic(const GatherJob& job, const Visitor& visitor) {
    const ArithmeticKind kind = arithmetic_for(job.frame.type, job.plan.x, job.plan.y);
    if (kind == ArithmeticKind::extended) return visitor(RealArithmetic<float, double>());
    if (kind == ArithmeticKind::pillow) return visitor(PillowArithmetic());
    if constexpr (!std::is_same_v<Level, u8>) {
      if (job.frame.type != Type::u8) return visitor(RealArithmetic<float>());
    }
    visitor(FixedArithmetic());
  }

  /// Sums lines along window `inner`, and those along window `outer`.
  template <class Arithmetic, bool kIsVerticalFirst>
  static OPP_DEVICE auto sum(const GatherJob& job, int inner, int outer) {
    using Sum = typename Arithmetic::Sum;
    const int along = starts()[inner];
    const int beside = starts()[outer];
    Array<Sum, 3> sums{};
#pragma unroll 1
    for (int j = 0; j < (kIsVerticalFirst ? job.plan.x.taps : job.plan.y.taps); ++j) {
      Array<Sum, 3> line{};
#pragma unroll(std::is_same_v<Level, u8> ? 4 : 1)
      for (int k = 0; k < (kIsVerticalFirst ? job.plan.y.taps : job.plan.x.taps); ++k) {
        const auto pixel = kIsVerticalFirst ? Reader::read(job.frame, beside + j, along + k)
                                            : Reader::read(job.frame, along + k, beside + j);
#pragma unroll
        for (int c = 0; c < 3; ++c)
          line[c] = Arithmetic::add(line[c], weights<Arithmetic>(job, inner)[k], static_cast<Sum>(pixel[c]));
      }
#pragma unroll
      for (int c = 0; c < 3; ++c)
        sums[c] = Arithmetic::add(sums[c], weights<Arithmetic>(job, outer)[j], Arithmetic::to_middle(line[c]));
    }
    return sums;
  }

  static OPP_DEVICE int* starts() {
    __shared__ int all[kMostWindows];
    return all;
  }

  template <class Arithmetic>
  static OPP_DEVICE auto* weights(const GatherJob& job, int t) {
    extern __shared__ double weight_memory[];
    return reinterpret_cast<typename Arithmetic::Weight*>(weight_memory) + t * job.stride;
  }

  int column_;
};

template <bool kMayHaveSurface>
OPP_DEVICE void store_pixel(const TensorImage& tensor, int x, int y, const Channels<1>& values) {
  visit_anywhere(TensorTypes(), tensor.type, [&]<class T>(T) {
    u8* to = tensor.rows.row(y) + static_cast<u32>(x * sizeof(T));
#pragma unroll
    for (int c = 0; c < 3 && (c == 0 || tensor.channels > 1); ++c, to += tensor.channel_step) {
      const T element = saturate<T>(values[c][0]);
      if (kMayHaveSurface && tensor.texels) {
        write_texel<sizeof(T)>(tensor.texels, x, y + c * static_cast<int>(tensor.channel_step),
                               bits_as<Words<4>>(Array<T, 4 / sizeof(T)>{element}), 0);
      } else {
        *reinterpret_cast<T*>(to) = element;
      }
    }
  });
}

/// A block makes a tile of the tensor. Positions are those before any flip, which only changes where a pixel is stored.
template <class Sampler>
__global__ void __launch_bounds__(kThreads, blocks_that_fit(kThreads, 4))
    gather_kernel(const __grid_constant__ PerItem<GatherJob> item, const Normalization normalization) {
  constexpr bool kMayHaveSurface = std::is_same_v<Sampler, GeneralSampler<AnyReader>>;
  GatherJob job = item.own();
  if (job.planned != nullptr) {
    await_earlier_work();
    job = *job.planned.get();
  }
  const int width = job.plan.x.dst_length;
  const int height = job.plan.y.dst_length;
  const int tile_width = 1 << job.width_shift;
  const int tile_row = blockIdx.x / job.tiles_across;
  const int rows = smaller(job.tile_height, job.tensor.height - tile_row * job.tile_height);
  // From here on, positions are relative to the picture.
  const int tile_x = ((blockIdx.x - tile_row * job.tiles_across) << job.width_shift) - job.left;
  const int tile_y = tile_row * job.tile_height - job.top;
  const bool meets_picture = tile_x > -tile_width && tile_x < width && tile_y > -rows && tile_y < height;
  if (const int t = threadIdx.x; meets_picture && t < tile_width + rows) {
    Axis axis = job.plan.x;
    if (t >= tile_width) axis = job.plan.y;
    const int i = clamped(t < tile_width ? tile_x + t : tile_y + t - tile_width, 0, axis.dst_length - 1);
    Sampler::prepare(job, axis, i, t < tile_width ? job.crop_left : job.crop_top, t);
  }
  __syncthreads();
  await_earlier_work();

  const int column = threadIdx.x & (tile_width - 1);
  const int x = tile_x + column;
  if (job.left + x >= job.tensor.width) return;
  const int first_row = threadIdx.x >> job.width_shift;
  const int rows_at_once = kThreads >> job.width_shift;
  // The rows of this column that show the picture.
  const int begin = clamped(-tile_y, 0, rows);
  const int end = meets_picture && x >= 0 && x < width ? smaller(height - tile_y, rows) : begin;
  if (end - begin < rows) {
    Channels<1> fill{{{normalization.fill[0]}, {normalization.fill[1]}, {normalization.fill[2]}}};
    normalize<typename Sampler::Level>(normalization, fill);
    for (int row = first_row; row < rows; row += rows_at_once) {
      if (row < begin || row >= end)
        store_pixel<kMayHaveSurface>(job.tensor, job.left + x, job.top + tile_y + row, fill);
    }
  }
  if (begin + first_row >= end) return;

  const Flips flips = job.flips();
  const int dst_x = job.left + (flips.left_right ? width - 1 - x : x);
  const int dst_y = job.top + (flips.top_bottom ? height - 1 - tile_y : tile_y);
  const Sampler sample(column);
#pragma unroll 1
  for (int first = begin + first_row; first < end; first += Sampler::kBatch * rows_at_once) {
    // The first row of the batch stands in for any past the end, and is then stored twice.
    const auto row = [&](int i) { return first + i * rows_at_once < end ? first + i * rows_at_once : first; };
    Channels<1> values[Sampler::kBatch];
#pragma unroll
    for (int i = 0; i < Sampler::kBatch; ++i) values[i] = bits_as<Channels<1>>(sample(job, tile_width + row(i)));
#pragma unroll
    for (int i = 0; i < Sampler::kBatch; ++i) {
      normalize<typename Sampler::Level>(normalization, values[i]);
      store_pixel<kMayHaveSurface>(job.tensor, dst_x, dst_y + (flips.top_bottom ? -row(i) : row(i)), values[i]);
    }
  }
}

struct PlanItem {
  OPP_DEVICE void operator()(s64 i, s64 /*y*/) const {
    GatherJob job = common;
    items.plan(job, i);
    *job.planned.at(i, 0) = job;
  }

  GatherJob common;
  ItemPlanner items;
};

bool has_interleaved_bytes(const FramePixels& frame) { return frame.type == Type::u8 && frame.pixel_bytes > 1; }

auto gather_kernel_for(const PreprocessJob& job, bool is_bilinear) {
  using Interleaved = StoredReader<u8, true>;
  const FramePixels& frame = job.frame;
  const bool has_bytes = frame.type == Type::u8 && !frame.texels && !job.tensor.texels;
  if (has_bytes && has_interleaved_bytes(frame))
    return is_bilinear ? gather_kernel<BilinearSampler<Interleaved>> : gather_kernel<GeneralSampler<Interleaved>>;
  if (!has_bytes || !is_bilinear) return gather_kernel<GeneralSampler<AnyReader>>;
  return frame.is_nv12 ? gather_kernel<BilinearSampler<Nv12Reader>> : gather_kernel<BilinearSampler<StoredReader<u8>>>;
}

bool has_many_pixels(const TensorImage& tensor, Stream stream) {
  return s64{tensor.width} * tensor.height * item_count(stream) >= 1 << 21;
}

}  // namespace

void normalize_pictures(const PreprocessJob& job, const Normalization& normalization, Stream stream) {
  auto* kernel = job.frame.is_nv12 ? normalize_kernel<Nv12Reader> : normalize_kernel<StoredReader<u8, true>>;
  if (!job.frame.is_nv12 && !has_interleaved_bytes(job.frame))
    LevelTypes::visit(job.frame.type, [&]<class T>(T) { kernel = normalize_kernel<StoredReader<T>>; });
  const u32 runs_per_row = divide_up(job.tensor.width, kTensorRun);
  const int rounds = has_many_pixels(job.tensor, stream) ? 4 : 1;
  launch(kernel, {divide_up(grid_size(s64{runs_per_row} * job.tensor.height), rounds * kThreads), kThreads}, stream,
         NormalizeJob{job, runs_per_row, rounds}, normalization);
}

void gather_pictures(const PreprocessJob& job, const Normalization& normalization, const ItemPlanner* items,
                     int most_taps, Stream stream) {
  // With more, few blocks would share a multiprocessor.
  constexpr int kSharedBytes = 32 << 10;
  const TensorImage& tensor = job.tensor;
  const int stride = larger(most_taps, 2) | 1;
  // Only longer windows have weights in double precision.
  const int window_bytes = stride * (most_taps > 64 ? sizeof(double) : sizeof(float));
  int width = smaller<int>(std::bit_ceil<u32>(tensor.width), kWarp);
  // Tall tiles compute fewer weights for each pixel, but a lone image needs many tiles to occupy the GPU.
  int height = smaller(has_many_pixels(tensor, stream) ? kMostTileHeight : kMostTileHeight / 4, tensor.height);
  while ((width + height) * window_bytes > kSharedBytes && width + height > 2)
    (4 * height > width && height > 1 ? height : width) /= 2;
  GatherJob tiled{job, lowest_bit(width), height, grid_size(divide_up(tensor.width, width)), stride};
  Temporary<GatherJob> planned;
  if (items != nullptr) {
    planned = {1, Device::cuda(gpu::current_device()), stream};
    tiled.planned = planned.items();
    for_each({item_count(stream), 1}, once(stream), PlanItem{tiled, *items});
  }
  launch(gather_kernel_for(job, most_taps <= 2 && job.plan.route == ResizePlan::Route::direct),
         {grid_size(s64{tiled.tiles_across} * divide_up(tensor.height, height)), kThreads,
          (width + height) * window_bytes},
         stream, tiled, normalization);
}

}  // namespace opp::cuda
