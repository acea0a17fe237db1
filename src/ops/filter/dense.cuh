#pragma once

// The operations on tiles that visit each place of a window.

#include "ops/filter/reals.cuh"

namespace opp::cuda {

/// Whether a float may not hold the sums of integers. Each warp finds this for itself, from a sum that is exact as long
/// as it matters.
OPP_DEVICE bool needs_doubles(const WindowJob& job, const DenseJob& dense, const float* taps) {
  if (!dense.is_of_integers(job.src_type)) return false;
  float total = 0;
  for (int i = static_cast<int>(threadIdx.x % kWarp); i < job.area(); i += kWarp) total += std::fabs(taps[i]);
  for (int distance = 1; distance < kWarp; distance *= 2) total += __shfl_xor_sync(~0U, total, distance);
  return total * magnitude_of(job.src_type) >= kExactInFloat;
}

/// The result of such a window, whose pixels are pixel_at(x, y).
template <class PixelAt>
__device__ __noinline__ float exact_result(const DenseJob& dense, int width, int height, Type dst_type,
                                           PixelAt pixel_at) {
  double sum = -0.0;
  for (int i = 0; i < width; ++i) {
    for (int j = 0; j < height; ++j) sum = std::fma(dense.taps.at<double>(i, j), double{pixel_at(i, j)}, sum);
  }
  return rounded_quotient(sum, dense.finish, dst_type <= Type::s16);
}

/// A thread slides down kSlide rows of two columns, which lie a warp apart, once for each column of taps.
template <class T>
struct Dense : OnReals<T> {
  using Sample = typename OnReals<T>::Sample;
  static constexpr int kLeastWidth = 2 * kWarp;
  static constexpr int kResults = 2 * kSlide;

  Dense(const WindowJob& job, const DenseJob& dense) : OnReals<T>(job, dense.finish), dense(dense) {}

  int shared_bytes(const WindowJob& job) const { return job.area() * 4; }

  OPP_DEVICE void prepare(const WindowJob& job, const Tile& tile) const {
#pragma unroll 1
    for (int i = static_cast<int>(threadIdx.x); i < job.area(); i += tile_threads())
      tile.shared<float>()[i] = dense.taps.template at<float>(i / job.height, i % job.height);
  }

  /// The results of the windows from `corner` on. The loops are unrolled if kSide is the window's side, and not 0. No
  /// tap may then be one to skip.
  template <Accumulation kAccumulation, int kSide = 0>
  OPP_DEVICE Array<float, kResults> accumulate(const WindowJob& job, const Tile& tile, const Sample* corner) const {
    const int width = kSide != 0 ? kSide : job.width;
    const int height = kSide != 0 ? kSide : job.height;
    const int pitch = tile.tiling.pitch / sizeof(Sample);
    Array<float, kResults> sums;
    for (float& sum : sums.values) sum = kIdentity<kAccumulation, float>;
    constexpr int kUnrolled = larger(kSide, 1);
#pragma unroll kUnrolled
    for (int i = 0; i < width; ++i) {
      const float* taps = tile.shared<float>() + i * height;
      const auto load = [&](int y) {
        const Sample* row = corner + y * pitch + i;
        return Array<float, 2>{this->real(row[0]), this->real(row[kWarp])};
      };
      slide(
          height, load, [&](int k) { return taps[k]; },
          [&](float tap, int y, const Array<float, 2>& values) {
            if (kSide == 0 && is_skipped(kAccumulation, tap, !std::is_integral_v<T>)) return;
#pragma unroll
            for (int v = 0; v < 2; ++v) sums[2 * y + v] = accumulated<kAccumulation>(sums[2 * y + v], tap, values[v]);
          });
    }
    return sums;
  }

  OPP_DEVICE void compute(const WindowJob& job, const Tile& tile) const {
    constexpr Accumulation kProducts = Accumulation::sum_of_products;
    const bool in_doubles = std::is_integral_v<T> && needs_doubles(job, dense, tile.shared<float>());
    bool skips = false;
#pragma unroll 1
    for (int i = static_cast<int>(threadIdx.x % kWarp); i < job.area(); i += kWarp)
      skips |= is_skipped(kProducts, tile.shared<float>()[i], !std::is_integral_v<T>);
    const bool is_full_square = dense.accumulation == kProducts && job.width == job.height && !__any_sync(~0U, skips);

    const int pitch = tile.tiling.pitch / sizeof(Sample);
    tile.for_each(tile.tiling.width / 2, divide_up(tile.height, kSlide), [&](int plane, int pair, int j) {
      const int x = pair + (pair & -kWarp);
      const Sample* corner = tile.row<Sample>(plane, kSlide * j) + x;
      Array<float, kResults> sums;
      if (in_doubles) {
#pragma unroll
        for (int k = 0; k < kResults; ++k) {
          const Sample* first = corner + k / 2 * pitch + k % 2 * kWarp;
          sums[k] = exact_result(dense, job.width, job.height, job.dst_type,
                                 [this, first, pitch](int i, int y) { return this->real(first[y * pitch + i]); });
        }
      } else {
        if (is_full_square && job.width == 5) {
          sums = accumulate<kProducts, 5>(job, tile, corner);
        } else if (is_full_square && job.width == 7) {
          sums = accumulate<kProducts, 7>(job, tile, corner);
        } else {
          visit_accumulation(dense.accumulation,
                             [&]<Accumulation kAccumulation>(std::integral_constant<Accumulation, kAccumulation>) {
                               sums = accumulate<kAccumulation>(job, tile, corner);
                             });
        }
        this->divide(sums);
      }
      this->put_columns(job, tile, plane, x, kSlide * j, sums);
    });
  }

  DenseJob dense;
};

/// Bytes take the weights of their differences from a table, which has a copy for each lane so that no two collide.
template <class T>
struct Bilateral : OnReals<T> {
  using Sample = typename OnReals<T>::Sample;
  static constexpr bool kFloats = !std::is_integral_v<T>;
  static constexpr int kResults = kSlide;
  static constexpr int kTableFloats = sizeof(T) == 1 ? 256 * kWarp : 0;

  Bilateral(const WindowJob& job, const BilateralJob& bilateral)
      : OnReals<T>(job, bilateral.finish), bilateral(bilateral) {}

  int shared_bytes(const WindowJob& job) const { return (kTableFloats + job.area()) * 4; }

  OPP_DEVICE void prepare(const WindowJob& job, const Tile& tile) const {
    const int thread = static_cast<int>(threadIdx.x);
#pragma unroll 1
    for (int level = thread; level < kTableFloats / kWarp; level += tile_threads()) {
      const float weight = bilateral.value_weight<false>(static_cast<float>(level));
      float* copies = tile.shared<float>() + level * kWarp;
      for (int i = 0; i < kWarp; i += 4)
        *reinterpret_cast<float4*>(copies + (i + 4 * level) % kWarp) = {weight, weight, weight, weight};
    }
#pragma unroll 1
    for (int i = thread; i < job.area(); i += tile_threads())
      tile.shared<float>()[kTableFloats + i] = bilateral.space_weight(i / job.height, i % job.height);
  }

  struct Pixel {
    float value;
    /// For bytes, two of these differ by how far into the table their weight lies.
    u32 place;
    /// Among those of the thread's windows.
    int row;
  };

  OPP_DEVICE Pixel pixel_of(Sample sample, int row) const {
    if constexpr (sizeof(T) > 1) return {this->real(sample), 0, row};
    // The bits of 2^16 + sample grow by a row of the table with each level.
    const u32 place = bits_as<u32>(0x1p16F) + sample * (4U * kWarp);
    return {bits_as<float>(place) - (this->zero - (0x1p23F - 0x1p16F)), place, row};
  }

  /// Makes kSlide results of a column. The loops are unrolled if kSide is the window's side, and not 0.
  /// Weights that are equal by symmetry are then written alike, so that the compiler finds each only once.
  template <int kSide>
  OPP_DEVICE Array<float, kSlide> means(const Tile& tile, const Sample* corner) const {
    const int width = kSide != 0 ? kSide : 2 * bilateral.radius + 1;
    const int height = kSide != 0 ? kSide : 2 * bilateral.radius_y + 1;
    const int pitch = tile.tiling.pitch / sizeof(Sample);
    // As an address in shared memory, so that finding a weight takes one instruction.
    const auto table = static_cast<u32>(__cvta_generic_to_shared(tile.shared<float>() + threadIdx.x % kWarp));
    Pixel centres[kSlide];
#pragma unroll
    for (int y = 0; y < kSlide; ++y)
      centres[y] = pixel_of(corner[(height / 2 + y) * pitch + width / 2], height / 2 + y);
    Array<float, kSlide> sums{};
    Array<float, kSlide> weights{};
    constexpr int kUnrolled = larger(kSide, 1);
#pragma unroll kUnrolled
    for (int i = 0; i < width; ++i) {
      const auto folded = [](int k) { return kSide != 0 ? smaller(k, kSide - 1 - k) : k; };
      const float* spatial = tile.shared<float>() + kTableFloats + folded(i) * height;
      slide(
          height, [&](int y) { return pixel_of(corner[y * pitch + i], y); }, [&](int k) { return spatial[folded(k)]; },
          [&](float near, int y, const Pixel& pixel) {
            if (kFloats && near == 0) return;
            const Pixel& centre = centres[y];
            const u32 address = kSide != 0 && pixel.row < centre.row ? __usad(pixel.place, centre.place, table)
                                                                     : __usad(centre.place, pixel.place, table);
            const float alike = sizeof(T) == 1 ? *static_cast<const float*>(__cvta_shared_to_generic(address))
                                               : bilateral.value_weight<kFloats>(pixel.value - centre.value);
            const bool is_centre = kSide != 0 && i == kSide / 2 && pixel.row == centre.row;
            const float weight = is_centre ? 1 : near * alike;
            sums[y] = BilateralJob::summed<kFloats>(sums[y], weight, pixel.value, centre.value);
            weights[y] += weight;
          });
    }
#pragma unroll
    for (int y = 0; y < kSlide; ++y) sums[y] = bilateral.result<kFloats>(sums[y], weights[y], centres[y].value);
    return sums;
  }

  OPP_DEVICE void compute(const WindowJob& job, const Tile& tile) const {
    const int side = sizeof(T) == 1 && job.width == job.height ? job.width : 0;
    tile.for_each(tile.tiling.width, divide_up(tile.height, kSlide), [&](int plane, int x, int j) {
      const Sample* corner = tile.row<Sample>(plane, kSlide * j) + x;
      this->put_columns(job, tile, plane, x, kSlide * j,
                        side == 3   ? means<3>(tile, corner)
                        : side == 5 ? means<5>(tile, corner)
                                    : means<0>(tile, corner));
    });
  }

  BilateralJob bilateral;
};

}  // namespace opp::cuda
