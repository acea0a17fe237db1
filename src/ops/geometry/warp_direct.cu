// Images that are read straight from memory with a lane for each pixel, so that no alignment of the rows makes them
// slower. The job of a single one stays in the kernel's parameters and no thread waits for another, so a block starts
// at once.

#include "cuda/pixel_access.cuh"
#include "ops/geometry/warp.cuh"

namespace opp::cuda {
namespace {

/// The threads of a block.
constexpr int kThreadsAcross = 64;
constexpr int kThreadsDown = 4;
constexpr int kDirectThreads = kThreadsAcross * kThreadsDown;

/// The rows of a thread whose loads are in flight together.
template <class T, int C, int K>
constexpr int kRowsAtOnce = K * K * divide_up<int>(C * sizeof(T), 4) <= 8 ? 4
                            : K * K * C * sizeof(T) <= 64                 ? 2
                                                                          : 1;

/// Those on a multiprocessor. Large pixels wait for memory the most, and gain from more warps.
template <class T, int C, int K>
constexpr int kBlocksAtOnce = K > 2                                                               ? 3
                              : (C == 1 && kFitsFloat<T>) || (C == 4 && std::is_same_v<T, float>) ? 5
                              : K == 2 && C * sizeof(T) > 16                                      ? 6
                                                                                                  : 4;

template <class Real>
struct DirectGrid {
  /// 2^63 / tiles_across, rounded up, to divide by multiplying.
  u64 per_tiles_across;
  u32 tiles_across;
  int tile_height;
  /// A warp has 2^lanes_shift lanes across.
  int lanes_shift;
  /// The positions that are written, and whose windows these kernels can load with no border.
  Box<Real> inner;
};

/// A conversion takes four times as long as this subtraction.
OPP_DEVICE double as_double(s32 value) {
  return __hiloint2double(0x43300000, value ^ kLowest<s32>) - (0x1p52 + 0x1p31);
}
OPP_DEVICE double as_double(double value) { return value; }

/// sample_inside() for a type that needs doubles.
template <class T, int C, int K, class LoadRow>
OPP_DEVICE Array<T, C> sample_in_doubles(const WarpNumbers<double>& numbers, Position<double> at,
                                         const LoadRow& load_row) {
  // This leaves a double's whole part in the low word.
  constexpr double kMagic = 0x1.8p52;
  const double magic_x = __dadd_rd(K == 1 ? at.x + 0.5 : at.x, kMagic);
  const double magic_y = __dadd_rd(K == 1 ? at.y + 0.5 : at.y, kMagic);
  const auto row_of = [&](int r) {
    return load_row(__double2loint(magic_x) - (K - 1) / 2, __double2loint(magic_y) - (K - 1) / 2 + r);
  };
  if constexpr (K == 1) {
    return bits_as<Array<T, C>>(row_of(0));
  } else {
    const auto across = warp_weights<K>(numbers.cubic, at.x - (magic_x - kMagic));
    const auto down = warp_weights<K>(numbers.cubic, at.y - (magic_y - kMagic));
    Array<double, C> sums;
#pragma unroll
    for (int r = 0; r < K; ++r) {
      const auto pixels = row_of(r);
#pragma unroll
      for (int c = 0; c < C; ++c) {
        double row = kEmptySum;
#pragma unroll
        for (int k = 0; k < K; ++k)
          row = add_tap<T, double>(row, across[k], as_double(element_of<T>(pixels, k * C + c)));
        sums[c] = add_tap<T, double>(r == 0 ? kEmptySum : sums[c], down[r], row);
      }
    }
    Array<T, C> pixel;
#pragma unroll
    for (int c = 0; c < C; ++c) pixel[c] = element_of_sum<T>(sums[c], numbers.gain);
    return pixel;
  }
}

OPP_DEVICE const u8* source_pixel(const WarpJob& job, int x, int y, int pixel_bytes) {
  return own_rows(job.image.src).first + s64{x} * pixel_bytes + s64{y} * static_cast<int>(job.image.src.step);
}

template <class T, int C, int K, class Real, class LoadRow>
OPP_DEVICE Array<T, C> sample(const WarpJob& job, Position<Real> at, const LoadRow& load_row) {
  if constexpr (std::is_same_v<Real, double>) {
    return sample_in_doubles<T, C, K>(job.doubles, at, load_row);
  } else {
    return sample_inside<T, C, K>(job.floats.cubic, at, load_row, job.floats.gain);
  }
}

/// A pixel near the source, whose edges are replicated. The general code takes several times as long.
template <class T, int C, int K, class Real>
OPP_DEVICE Array<T, C> sample_replicated(const WarpJob& job, Position<Real> at) {
  const WarpNumbers<Real>& numbers = numbers_of<Real>(job);
  const auto load_row = [&](int x, int y) {
    Array<T, sizeof(Words<K * C * sizeof(T)>) / sizeof(T)> elements{};
#pragma unroll
    for (int i = 0; i < K * C; ++i) {
      elements[i] =
          reinterpret_cast<const T*>(source_pixel(job, clamped(x + i / C, 0, job.image.src_width - 1),
                                                  clamped(y, 0, job.image.src_height - 1), C * sizeof(T)))[i % C];
    }
    return bits_as<Words<K * C * sizeof(T)>>(elements);
  };
  return sample<T, C, K>(job, Position<Real>{larger(at.x, numbers.lowest_x), larger(at.y, numbers.lowest_y)}, load_row);
}

/// Those of the pixels at x in the rows row(0), row(1) and so on.
template <class Real, int N, class Row>
OPP_DEVICE Array<Position<Real>, N> column_positions(const WarpJob& job, int x, const Row& row) {
  Array<Position<Real>, N> positions;
  const auto find = [&]<Positions kForm>() {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if constexpr (kForm <= Positions::perspective) {
        positions[i] = transformed < kForm == Positions::perspective, Real > (numbers_of<Real>(job).matrix, x, row(i));
      } else {
        positions[i] =
            mapped<Real>(kForm, job.has_double_maps, own_rows(job.maps[0]), own_rows(job.maps[1]), x, row(i));
      }
    }
  };
  using enum Positions;
  if (job.positions == affine)
    find.template operator()<affine>();
  else if (job.positions == planes)
    find.template operator()<planes>();
  else if (job.positions == perspective)
    find.template operator()<perspective>();
  else if (job.positions == pairs)
    find.template operator()<pairs>();
  else
    find.template operator()<fixed>();
  return positions;
}

/// A warp has 2^shift lanes across. A row of lanes that is steep in the source would lie in too many lines of the
/// cache.
OPP_HD int lanes_shift_for(const WarpJob& job) {
  return job.has_matrix() && std::fabs(job.floats.matrix[3]) > 0.4F * std::fabs(job.floats.matrix[0]) ? 3 : 5;
}

/// Without `is_plain`, all pixels take the general code.
template <class T, int C, int K, class Real>
OPP_DEVICE void warp_tile(const WarpJob& job, const DirectGrid<Real>& grid, bool is_plain) {
  constexpr int kRows = kRowsAtOnce<T, C, K>;
  constexpr int kBytes = C * sizeof(T);
  const WarpImage& image = job.image;
  const WarpNumbers<Real>& numbers = numbers_of<Real>(job);
  const auto tile_row = static_cast<u32>(__umul64hi(2 * blockIdx.x, grid.per_tiles_across));
  const u32 lane = threadIdx.x % kWarp;
  const u32 warp_start = threadIdx.x / kWarp << grid.lanes_shift;
  const auto x = static_cast<int>((blockIdx.x - tile_row * grid.tiles_across) * kThreadsAcross +
                                  warp_start % kThreadsAcross + (lane & ((1U << grid.lanes_shift) - 1)));
  const auto own_row =
      static_cast<int>(warp_start / kThreadsAcross * (kWarp >> grid.lanes_shift) + (lane >> grid.lanes_shift));
  const int tile_top = static_cast<int>(tile_row) * grid.tile_height;
  // Adjacent rows share their source. That matters for large pixels, of which a warp's row already fills whole lines.
  constexpr int kRowStride = kBytes >= 12 ? 1 : kThreadsDown;
  const int top = tile_top + own_row * (kRowStride == 1 ? kRows : 1);
  u8* const dst = own_rows(image.dst).first + s64{x} * kBytes;
  const int end = x < image.width ? smaller(tile_top + grid.tile_height, image.height) : 0;
  const auto is_inner = [&](Position<Real> at) { return grid.inner.contains(at.x, at.y); };
  const auto sample_inner = [&](Position<Real> at) {
    return sample<T, C, K>(
        job, at, [&](int column, int row) { return load_pixels<T, C, K>(source_pixel(job, column, row, kBytes)); });
  };
  // Large pixels leave too few loads in flight to hide the wait for a map.
  if (kBytes >= 12 && job.positions == Positions::planes && !job.has_double_maps) {
#pragma unroll 1
    for (int y = tile_top + own_row; y < end; y += kThreadsDown) {
      for (const SourceRows& map : job.maps) prefetch(own_rows(map).row(y) + x * sizeof(float));
    }
  }
  await_earlier_work();

#pragma unroll 1
  for (int first = top; first < end; first += kRows * kThreadsDown) {
    // Past the image, its last row is made again.
    const auto row = [&](int i) { return smaller(first + i * kRowStride, image.height - 1); };
    const auto store = [&](int i, const Array<T, C>& pixel) {
      store_pixel(dst + s64{row(i)} * static_cast<int>(image.dst.step), pixel, image.dst.alpha_bytes != 0);
    };
    auto positions = column_positions<Real, kRows>(job, x, row);
    const auto all = [&](const auto& test) {
      bool holds = true;
#pragma unroll
      for (const Position<Real>& at : positions.values) holds &= test(at);
      return holds;
    };
    if (is_plain && all(is_inner) &&
        (!job.has_quad || all([&](Position<Real> at) { return numbers.is_in_quad(at.x, at.y); }))) {
      Array<T, C> pixels[kRows];
#pragma unroll
      for (int i = 0; i < kRows; ++i) pixels[i] = sample_inner(positions[i]);
#pragma unroll
      for (int i = 0; i < kRows; ++i) store(i, pixels[i]);
      continue;
    }
#pragma unroll 1
    for (int i = 0; i < kRows; ++i) {
      const Position<Real> at = positions[0];
#pragma unroll
      for (int next = 1; next < kRows; ++next) positions[next - 1] = positions[next];
      // Up to here, a position's whole part is found as for one inside.
      constexpr Real kNear = 1 << 21;
      if (is_plain && (numbers.outer.excludes(at.x, at.y) || (job.has_quad && !numbers.is_in_quad(at.x, at.y)))) {
        if (!job.keeps_outside) store(i, fill_of<T, C>(job));
      } else if (is_plain && K <= 2 &&
                 (job.border == Border::replicate ? std::fabs(at.x) + std::fabs(at.y) < kNear : is_inner(at))) {
        store(i, sample_replicated<T, C, K>(job, at));
      } else {
        warp_general_pixel<T, C, K>(job, x, row(i));
      }
    }
  }
}

template <class T, int C, int K, class Real = RealFor<T>>
__global__ void __launch_bounds__(kDirectThreads, blocks_that_fit(kDirectThreads, kBlocksAtOnce<T, C, K>))
    warp_direct_kernel(const __grid_constant__ WarpJob job, const __grid_constant__ DirectGrid<Real> grid) {
  warp_tile<T, C, K>(job, grid, true);
}

/// For floats in a stack, or in a list that only the GPU knows. The grid is that of the largest image.
template <int C, int K>
__global__ void __launch_bounds__(kDirectThreads, blocks_that_fit(kDirectThreads, 4))
    warp_direct_items_kernel(const __grid_constant__ PerItem<WarpJob> item, DirectGrid<float> grid) {
  const WarpJob& job = share_job(item, [](const WarpJob& /*job*/) {});
  grid.inner = job.inner;
  grid.lanes_shift = lanes_shift_for(job);
  const s64 bits = job.image.src.alignment_bits() | job.image.dst.alignment_bits();
  warp_tile<float, C, K>(job, grid, !job.in_double && (C != 4 || bits % kChunkBytes == 0));
}

/// `spare` pixels after a window must lie in its row too.
template <class Real>
Box<Real> inner_positions(const WarpJob& job, int spare) {
  const WarpNumbers<Real>& numbers = numbers_of<Real>(job);
  const auto before = static_cast<Real>(larger(filter_radius(job.filter) - 1, 0.0));
  const auto last = [&](int length) { return std::nextafter(static_cast<Real>(length - 1) - before, kLowest<Real>); };
  return {std::max({before, numbers.outer.left, numbers.lowest_x}),
          std::max({before, numbers.outer.top, numbers.lowest_y}),
          smaller(last(job.image.src_width - spare), numbers.outer.right),
          smaller(last(job.image.src_height), numbers.outer.bottom)};
}

template <class T, int C, int K, bool kHasItems = false>
void launch_direct(const PerItem<WarpJob>& item, Stream stream) {
  using Real = RealFor<T>;
  // A small image is cut finer, to occupy the whole GPU.
  constexpr s64 kEnoughTiles = kBlocksAtOnce<T, C, K> == 6 ? 4000 : 2000;
  constexpr int kTallest = 32;
  const WarpJob& job = item.value;
  const s64 across = divide_up(job.image.width, kThreadsAcross);
  int height = kTallest;
  const auto tiles = [&] { return across * divide_up(job.image.height, height); };
  while (height > kRowsAtOnce<T, C, K> * kThreadsDown && tiles() * item_count(stream) < kEnoughTiles) height /= 2;
  const DirectGrid<Real> grid{(u64{1} << 63) / across + 1, static_cast<u32>(across), height, lanes_shift_for(job),
                              inner_positions<Real>(job, kLoadsSpareBytes<T, C> ? 1 : 0)};
  if constexpr (kHasItems) {
    launch(warp_direct_items_kernel<C, K>, {grid_size(tiles()), kDirectThreads}, stream, item, grid);
  } else {
    launch(warp_direct_kernel<T, C, K>, {grid_size(tiles()), kDirectThreads}, stream, job, grid);
  }
}

template <int K, class... T>
WarpLauncher launcher_among(Type type, int channels) {
  WarpLauncher launcher = nullptr;
  ((launcher = type != kTypeOf<T> ? launcher
               : channels == 1    ? launch_direct<T, 1, K>
               : channels == 3    ? launch_direct<T, 3, K>
                                  : launch_direct<T, 4, K>),
   ...);
  return launcher;
}

}  // namespace

WarpLauncher direct_warp_launcher(const WarpJob& job, bool is_lone) {
  const WarpImage& image = job.image;
  if (image.src_texels || image.dst_texels || job.filter == Filter::area ||
      !suits_pixel_access(image.src, image.dst, job.channels, job.pixel_bytes))
    return nullptr;
  const int taps = job.taps();
  if (!is_lone) {
    if (job.type != Type::f32 || job.in_double || taps != 2 || job.channels == 1) return nullptr;
    return job.channels == 3 ? launch_direct<float, 3, 2, true> : launch_direct<float, 4, 2, true>;
  }
  if (job.in_double) {
    return taps == 1   ? launcher_among<1, double>(job.type, job.channels)
           : taps == 2 ? launcher_among<2, s32, double>(job.type, job.channels)
           : taps == 4 ? launcher_among<4, s32, double>(job.type, job.channels)
                       : nullptr;
  }
  // Small pixels are quicker from a stage, unless they are few or keep their alpha. Three bytes take three stores here.
  constexpr s64 kFewPixels = 1 << 22;
  const bool is_plain = job.keeps_outside || job.border == Border::constant || job.border == Border::replicate;
  const bool are_few = (job.channels != 3 || taps == 1) && s64{image.width} * image.height <= kFewPixels;
  const bool beats_stage = taps <= 2 && is_plain && (are_few || image.dst.alpha_bytes != 0);
  if (job.has_matrix() ? job.pixel_bytes <= 4 && !beats_stage : taps == 1 && size_of(job.type) == 1) return nullptr;
  // With a matrix, these take a fifth less time in the tiles.
  if (job.has_matrix() && taps == 4 && job.channels == 4) return nullptr;
  // With one tap the pixels are only moved, so their size is all that matters.
  const int size = size_of(job.type);
  return taps == 1 ? launcher_among<1, u8, u16, float>(size == 2   ? Type::u16
                                                       : size == 4 ? Type::f32
                                                                   : job.type,
                                                       job.channels)
         : taps == 2 ? launcher_among<2, u8, u16, s16, Half, float>(job.type, job.channels)
         : taps == 4 ? launcher_among<4, float>(job.type, job.channels)
                     : nullptr;
}

}  // namespace opp::cuda
