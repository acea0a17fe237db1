// Shrinking with two taps along each axis. Windows then share few voxels, so each is read straight from memory, and
// nothing is stored between the passes.

#include "ops/geometry/resample/tiles.cuh"
#include "ops/volume/resize.hpp"

namespace opp::cuda {
namespace {

/// A block makes so many elements of so many rows of one slice.
constexpr int kTileWidth = 64;
constexpr int kTileHeight = 32;
constexpr int kThreads = 128;
constexpr int kThreadsDown = kThreads / kTileWidth;
constexpr int kRowsAtOnce = 4;

template <class Arithmetic>
__global__ void __launch_bounds__(kThreads, blocks_that_fit(kThreads, 8))
    shrink_volume_kernel(const __grid_constant__ VolumeResizeJob job, u32 tiles_across, u32 tiles_down) {
  using T = typename Arithmetic::Element;
  using Taps = TileTaps<typename Arithmetic::Weight, 2>;
  __shared__ Taps taps[kTileWidth + kTileHeight + 1];
  const auto own = static_cast<int>(threadIdx.x);
  const int element = static_cast<int>(blockIdx.x % tiles_across) * kTileWidth + own % kTileWidth;
  const int top = static_cast<int>(blockIdx.x / tiles_across % tiles_down) * kTileHeight;
  const auto z = static_cast<int>(blockIdx.x / tiles_across / tiles_down);
  const int x = element / job.channels;
  if (own <= kTileWidth + kTileHeight) {
    const int axis = own < kTileWidth ? 0 : own < kTileWidth + kTileHeight ? 1 : 2;
    const int i = axis == 0 ? x : axis == 1 ? top + own - kTileWidth : z;
    compute_tile_taps<Arithmetic, 2>(job.axes[axis], smaller(i, job.axes[axis].dst_length - 1), taps[own]);
  }
  __syncthreads();
  const Taps across = taps[own % kTileWidth];
  const Taps along = taps[kTileWidth + kTileHeight];
  const s64 slice_step = job.src.step * job.axes[1].src_length;
  const u8* const src =
      job.src.first + along.start * slice_step + (element + (across.start - x) * job.channels) * s64{sizeof(T)};
  u8* const dst = job.dst.row(s64{z} * job.axes[1].dst_length + top) + element * s64{sizeof(T)};
  const int rows = x < job.axes[0].dst_length ? smaller(kTileHeight, job.axes[1].dst_length - top) : 0;

  const auto sum = [](const Taps& window, auto a, auto b) {
    return Arithmetic::add(Arithmetic::add(0, window.weights[0], a), window.weights[1], b);
  };
  const auto in_slice = [&](const Taps& down, T a, T b, T c, T d) {
    return Arithmetic::to_element(
        sum(down, Arithmetic::to_middle(sum(across, a, b)), Arithmetic::to_middle(sum(across, c, d))));
  };
  // The image of sheets keeps its width, so its horizontal pass has one tap.
  const auto in_depth = [&, whole = typename Arithmetic::Weighting(1)(1)](T a, T b) {
    const auto middle = [&](T value) { return Arithmetic::to_middle(Arithmetic::add(0, whole, value)); };
    return Arithmetic::to_element(sum(along, middle(a), middle(b)));
  };
  await_earlier_work();
#pragma unroll 1
  for (int first = own / kTileWidth; first < rows; first += kRowsAtOnce * kThreadsDown) {
    T windows[kRowsAtOnce][8];
#pragma unroll
    for (int i = 0; i < 8 * kRowsAtOnce; ++i) {
      const u8* row = src + (taps[kTileWidth + first + i / 8 * kThreadsDown].start + i / 2 % 2) * job.src.step;
      windows[i / 8][i % 8] = reinterpret_cast<const T*>(row + i / 4 % 2 * slice_step)[i % 2 * job.channels];
    }
#pragma unroll
    for (int i = 0; i < kRowsAtOnce; ++i) {
      const int row = first + i * kThreadsDown;
      const Taps down = taps[kTileWidth + row];
      const T* v = windows[i];
      const T result =
          job.depth_first
              ? in_slice(down, in_depth(v[0], v[4]), in_depth(v[1], v[5]), in_depth(v[2], v[6]), in_depth(v[3], v[7]))
              : in_depth(in_slice(down, v[0], v[1], v[2], v[3]), in_slice(down, v[4], v[5], v[6], v[7]));
      if (row < rows) *reinterpret_cast<T*>(dst + row * job.dst.step) = result;
    }
  }
}

}  // namespace

bool shrink_volume(const VolumeResizeJob& job, Type type, Stream stream) {
  const auto& [x, y, z] = job.axes.values;
  const auto suits = [](const Axis& axis) { return axis.taps <= 2 && axis.src_length >= 2; };
  // A pass that only picks voxels has another arithmetic.
  if (!suits(x) || !suits(y) || !suits(z) || larger(x.taps, y.taps) == 1 || z.taps == 1 ||
      x.step * y.step * z.step < 2 || (type != Type::u8 && type != Type::u16 && type != Type::s16 && type != Type::f32))
    return false;
  const int across = divide_up(x.dst_length * job.channels, kTileWidth);
  const int down = divide_up(y.dst_length, kTileHeight);
  TypeSet<u8, u16, s16, float>::visit(type, [&]<class T>(T) {
    launch(shrink_volume_kernel<std::conditional_t<std::is_same_v<T, u8>, FixedArithmetic, RealArithmetic<T>>>,
           {grid_size(s64{across} * down * z.dst_length), kThreads}, stream, job, across, down);
  });
  return true;
}

}  // namespace opp::cuda
