// A block makes a brick of voxels, so that its source is compact however the volume is turned.

#include "cuda/for_each.cuh"
#include "cuda/texels.cuh"
#include "ops/volume/warp.hpp"

OPP_FOR_EACH(opp::BackwardMatrix3x4);

namespace opp::cuda {
namespace {

constexpr int kBrickWidth = 32;
constexpr int kBrickHeight = 8;
/// A thread makes a column of them.
constexpr int kBrickDepth = 4;

/// With a linear filter, a thread makes every 16th voxel of a row instead. On an H200, a turned volume took up to a
/// fifth longer with 8 or 32 lanes across.
constexpr int kLanesAcross = 16;
constexpr int kLinearWidth = 128;
constexpr int kLinearDepth = kBrickWidth / kLanesAcross;

template <int kWidth, int kDepth>
OPP_DEVICE int3 brick_corner(const VolumeWarpJob& job) {
  const u32 across = divide_up(job.size[0], kWidth);
  const u32 down = divide_up(job.size[1], kBrickHeight);
  return {static_cast<int>(blockIdx.x % across * kWidth), static_cast<int>(blockIdx.x / across % down * kBrickHeight),
          static_cast<int>(blockIdx.x / across / down * kDepth)};
}

// NOLINTNEXTLINE(misc-unused-parameters): clang-tidy does not see the PTX
OPP_DEVICE Array<u32, 4> fetch_3d(u64 texture, float x, float y, float z) {
  Array<u32, 4> v;
  asm volatile("tex.3d.v4.u32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}];"
               : "=r"(v[0]), "=r"(v[1]), "=r"(v[2]), "=r"(v[3])
               : "l"(texture), "f"(x + 0.5F), "f"(y + 0.5F), "f"(z + 0.5F));
  return v;
}

/// The hardware filters only where no border comes into it, so that the addressing is always OPP's own.
OPP_DEVICE bool filter_in_hardware(const VolumeWarpJob& job, const Position3& at, u8* to) {
  bool is_inside = job.filtered_texture != 0;
#pragma unroll
  for (int axis = 0; axis < 3; ++axis) is_inside &= at[axis] >= 0 && at[axis] <= job.lengths[axis] - 1;
  if (!is_inside) return false;
  const Array<u32, 4> texel =
      fetch_3d(job.filtered_texture, static_cast<float>(at[0]), static_cast<float>(at[1]), static_cast<float>(at[2]));
  visit_anywhere(FloatSizedTypes{}, job.type, [&]<class T>(T) {
    for (int c = 0; c < job.channels; ++c)
      reinterpret_cast<T*>(to)[c] = saturate<T>(bits_as<float>(channel_of(texel, c)) * filtered_scale(kTypeOf<T>));
  });
  return true;
}

template <class Warp>
__global__ void __launch_bounds__(kBrickWidth* kBrickHeight)
    warp_volume_kernel(const __grid_constant__ PerItem<VolumeWarpJob> item) {
  const VolumeWarpJob& job = item.own_in_place();
  const int3 corner = brick_corner<kBrickWidth, kBrickDepth>(job);
  const int x = corner.x + static_cast<int>(threadIdx.x % kBrickWidth);
  const int y = corner.y + static_cast<int>(threadIdx.x / kBrickWidth);
  await_earlier_work();
  if (x >= job.size[0] || y >= job.size[1]) return;
  const auto fetch = [&](int i, int j, int k, int c) -> u32 {
    const u32 channel =
        channel_of(fetch_3d(job.texture, static_cast<float>(i), static_cast<float>(j), static_cast<float>(k)), c);
    return job.element_bytes == 2 ? narrow_channel<u16>(channel, job.type == Type::f16) : channel;
  };
  const Matrix3x4 matrix = job.own_matrix();
#pragma unroll 1
  for (int z = corner.z; z < smaller(corner.z + kBrickDepth, job.size[2]); ++z) {
    const Position3 at = job.position(matrix, x, y, z);
    u8* to = job.destination(x, y, z);
    if constexpr (std::is_same_v<Warp, VoxelWarp<AnyElement, float, 2>>) {
      if (filter_in_hardware(job, at, to)) continue;
    }
    Warp::make(job, at, to, fetch);
  }
}

/// Finds the floor of a position and what is left of it, and whether a linear filter there needs no border.
OPP_DEVICE bool split_position(double at, int length, int& whole, float& fraction) {
  // This sum has the floor in its low word, which spares two slow conversions.
  constexpr double kMagic = 0x1.8p52;
  const double sum = __dadd_rd(at, kMagic);
  whole = __double2loint(sum);
  fraction = static_cast<float>(at - (sum - kMagic));
  return (__double2hiint(sum) == __double2hiint(kMagic)) & (static_cast<u32>(whole) < static_cast<u32>(length - 1));
}

OPP_DEVICE bool split_position(float at, int length, int& whole, float& fraction) {
  whole = __float2int_rd(at);
  fraction = at - static_cast<float>(whole);
  return (at >= 0) & (whole < length - 1);
}

/// What VoxelWarp<T, float, 2>::make() does. Here a voxel at an edge only finds other addresses, and then shares the
/// loads and the sums with the rest of its warp.
template <class T, class Real>
OPP_DEVICE void make_linear(const VolumeWarpJob& job, const u8* from, const Array<Real, 3>& at, T* to) {
  const int voxel = job.channels * int{sizeof(T)};
  Array<int, 3> first;
  Array<float, 3> fractions;
  bool is_inside = true;
#pragma unroll
  for (int axis = 0; axis < 3; ++axis)
    is_inside &= split_position(at[axis], job.lengths[axis], first[axis], fractions[axis]);
  Array<s64, 3> steps{voxel, job.src.step, job.slice_step};
  // A bit for each corner of the window that is the fill.
  u32 filled = 0;
  const auto fill = [&](int c) { return bits_as<Array<T, 8 / sizeof(T)>>(channel_of(job.fill, c))[0]; };
  if (!is_inside) {
    const bool is_constant = job.border == Border::constant;
    bool has_place = true;
    bool is_in_source = true;
    bool meets_source = true;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      has_place &= std::fabs(at[axis]) <= kHighest<Real>;
      is_in_source &= (at[axis] >= 0) & (at[axis] <= static_cast<Real>(job.lengths[axis] - 1));
      meets_source &= (at[axis] >= -1) & (at[axis] < static_cast<Real>(job.lengths[axis]));
    }
    if (job.keep_outside && !is_in_source) return;
    if (!(is_constant ? meets_source : has_place)) {
#pragma unroll 1
      for (int c = 0; c < job.channels; ++c) to[c] = fill(c);
      return;
    }
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      const int length = job.lengths[axis];
      int second = 0;
      if (is_constant) {
        const u32 firsts = axis == 0 ? 0x55 : axis == 1 ? 0x33 : 0x0f;
        filled |= (first[axis] < 0 ? firsts : 0) | (first[axis] == length - 1 ? 0xff ^ firsts : 0);
        second = smaller(first[axis] + 1, length - 1);
        first[axis] = larger(first[axis], 0);
      } else {
        WarpAxis<float, 2> window;
        window.interpolate_at(at[axis], 2);
        fractions[axis] = window.weights[0];
        first[axis] = border_index(window.first, length, job.border);
        second = border_index(window.first + 1, length, job.border);
      }
      steps[axis] *= second - first[axis];
    }
  }
  from += static_cast<u32>(first[2]) * job.slice_step + static_cast<u32>(first[1]) * job.src.step + first[0] * voxel;
  const auto mix = [&](int axis, float a, float b) {
    return add_tap<T>(add_tap<T>(kEmptySum, 1 - fractions[axis], a), fractions[axis], b);
  };
#pragma unroll 1
  for (int c = 0; c < job.channels; ++c, from += sizeof(T)) {
    Array<float, 8> taps;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const u8* tap = from + i / 4 * steps[2] + i / 2 % 2 * steps[1] + i % 2 * steps[0];
      taps[i] = *reinterpret_cast<const T*>(tap);
    }
    if (filled != 0) {
#pragma unroll
      for (int i = 0; i < 8; ++i) taps[i] = (filled >> i & 1) != 0 ? fill(c) : taps[i];
    }
    const auto row = [&](int i) { return mix(0, taps[i], taps[i + 1]); };
    to[c] = saturate<T>(mix(2, mix(1, row(0), row(2)), mix(1, row(4), row(6))));
  }
}

/// Map is the type of a map's numbers, or void for a matrix.
template <class T, class Map>
OPP_DEVICE void make_linear_row(const VolumeWarpJob& job) {
  const int3 corner = brick_corner<kLinearWidth, kLinearDepth>(job);
  int x = corner.x + static_cast<int>(threadIdx.x % kLanesAcross);
  const int y = corner.y + static_cast<int>(threadIdx.x / kLanesAcross % kBrickHeight);
  const int z = corner.z + static_cast<int>(threadIdx.x / kLanesAcross / kBrickHeight);
  const int end = smaller(corner.x + kLinearWidth, job.size[0]);
  await_earlier_work();
  if (x >= end || y >= job.size[1] || z >= job.size[2]) return;
  const u8* const src = job.src.row(0);
  T* const dst = reinterpret_cast<T*>(job.destination(0, y, z));
  if constexpr (std::is_void_v<Map>) {
    const Matrix3x4& m = *job.matrix;
    Position3 slopes;
    Position3 starts;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      slopes[axis] = m[4 * axis];
      starts[axis] = std::fma(m[4 * axis + 1], static_cast<double>(y),
                              std::fma(m[4 * axis + 2], static_cast<double>(z), m[4 * axis + 3]));
    }
#pragma unroll 1
    for (; x < end; x += kLanesAcross) {
      const auto along = [&](int axis) { return std::fma(slopes[axis], static_cast<double>(x), starts[axis]); };
      make_linear(job, src, Position3{along(0), along(1), along(2)}, dst + x * job.channels);
    }
  } else {
    const auto* map = reinterpret_cast<const Array<Map, 3>*>(job.map.row(s64{z} * job.size[1] + y));
    Array<Map, 3> next = map[x];
#pragma unroll 1
    for (; x < end; x += kLanesAcross) {
      const Array<Map, 3> at = next;
      if (x + kLanesAcross < end) next = map[x + kLanesAcross];
      make_linear(job, src, at, dst + x * job.channels);
    }
  }
}

template <class T, class Map>
__global__ void __launch_bounds__(kBrickWidth* kBrickHeight, blocks_that_fit(kBrickWidth* kBrickHeight, 5))
    warp_linear_kernel(const __grid_constant__ PerItem<VolumeWarpJob> item) {
  // Instructions take parameters as operands, which own_in_place() would have to load.
  item.table == nullptr ? make_linear_row<T, Map>(item.value) : make_linear_row<T, Map>(item.entry());
}

}  // namespace

void warp_volume(const VolumeWarpJob& job, Stream stream) {
  const auto run = [&](auto kernel, int width, int depth) {
    const s64 bricks =
        s64{divide_up(job.size[0], width)} * divide_up(job.size[1], kBrickHeight) * divide_up(job.size[2], depth);
    launch(kernel, {grid_size(bricks), kBrickWidth * kBrickHeight}, stream, job);
  };
  visit_voxel_warp(job, [&]<class T, class Real, int K>(VoxelWarp<T, Real, K>) {
    if constexpr (K == 2 && !std::is_same_v<T, AnyElement>) {
      run(job.matrix != nullptr ? warp_linear_kernel<T, void>
          : job.has_double_map  ? warp_linear_kernel<T, double>
                                : warp_linear_kernel<T, float>,
          kLinearWidth, kLinearDepth);
    } else {
      run(warp_volume_kernel<VoxelWarp<T, Real, K>>, kBrickWidth, kBrickDepth);
    }
  });
}

}  // namespace opp::cuda
