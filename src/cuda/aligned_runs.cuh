#pragma once

// Runs that start where the chunks of the destination do. A row that is not aligned is taken as two: a head of a few
// pixels, and the aligned rest. Only the warp with a row's ends then realigns what it stores, and a source that lies
// as the destination does, like a region of an image of the same shape, needs no realigning either.

#include "cuda/row_store.cuh"

namespace opp::cuda {

struct AlignedRun {
  /// For load_run(), which takes only the run's own units.
  template <int N>
  OPP_DEVICE int own_count() const {
    return smaller(count, N);
  }

  s64 x;
  s64 y;
  /// The units from x to the end of the warp's segment of the head or of the rest.
  int count;
  /// Where that part starts. It is a whole number of pixels, and x is a whole number of runs further on.
  int origin;
};

class AlignedRuns {
 public:
  /// `size` counts units, of which one takes `unit_bytes` in dst. No head splits a pixel of `pixel_units`.
  AlignedRuns(Size size, int run_units, const SinkRows& dst, int unit_bytes, int pixel_units);

  s64 warps() const { return divide_up(across_ * size_.height, kWarp); }

  /// N is `run_units`.
  template <int N>
  OPP_DEVICE AlignedRun own_run() const {
    u64 column = u64{blockIdx.x} * blockDim.x + threadIdx.x;
    u64 row = 0;
    if (size_.height > 1) {
      // The quotient is exact or one too small.
      row = __umul64hi(column, reciprocal_);
      column -= row * across_;
      if (column >= static_cast<u64>(across_)) {
        column -= across_;
        ++row;
      }
    }
    AlignedRun run{static_cast<s64>(column * N), static_cast<s64>(row), 0, 0};
    s64 end = size_.width;
    if (head_room_ != 0) {
      const u32 key = first_ + blockIdx.z * image_step_ + blockIdx.y * plane_step_ + static_cast<u32>(row) * step_;
      const auto head = static_cast<int>(key >> shift_) * pixel_units_;
      const bool is_in_head = run.x < head_room_;
      run.origin = is_in_head ? 0 : head;
      run.x += is_in_head ? 0 : head - head_room_;
      end = is_in_head ? head : end;
    }
    const int in_warp = (kWarp - static_cast<int>(threadIdx.x % kWarp)) * N;
    run.count = run.y < size_.height ? static_cast<int>(clamped<s64>(end - run.x, 0, in_warp)) : 0;
    return run;
  }

 private:
  Size size_;
  s64 across_;
  u64 reciprocal_;
  /// The units of the runs that are set aside for a head, or 0 if rows are taken whole.
  int head_room_ = 0;
  int pixel_units_ = 0;
  /// dst's address and steps, each times a factor that leaves the head's pixels in the bits from shift_ on.
  u32 first_ = 0;
  u32 step_ = 0;
  u32 image_step_ = 0;
  u32 plane_step_ = 0;
  int shift_ = 0;
};

/// All lanes of a warp store their runs of units of kSize bytes in their rows. Aligned chunks take their old alpha in
/// registers, and are stored whole.
template <int kSize, int N>
OPP_DEVICE void store_run(u8* row, const AlignedRun& run, int alpha_bytes, Array<u32, N> words, uint4* stage) {
  u8* part = row + run.origin * kSize;
  const s64 offset = (run.x - run.origin) * kSize;
  const int bytes = run.count * kSize;
  // A unit that is no power of two is a pixel of three channels.
  if constexpr ((kSize & (kSize - 1)) != 0) alpha_bytes = 0;
  if (alpha_bytes != 0 && alpha_bytes <= 4 &&
      __all_sync(kAllLanes, (misalignment(part, kChunkBytes) | (bytes & (kChunkBytes - 1))) == 0)) {
    const u32 last = ~0U << 8 * (4 - alpha_bytes);
    const u32 first = alpha_bytes == 1 ? last : 0;
    const Words<kChunkBytes> mask{first, alpha_bytes == 4 ? 0 : last, first, last};
    Array<u32, N> old{};
#pragma unroll
    for (int i = 0; i < N / 4; ++i) {
      if (i * kChunkBytes < bytes) set_chunk(old, i, reinterpret_cast<const uint4*>(part + offset)[i]);
    }
#pragma unroll
    for (int i = 0; i < N; ++i) words[i] = (words[i] & ~mask[i % 4]) | (old[i] & mask[i % 4]);
    alpha_bytes = 0;
  }
  store_segments<4 * N>(part, offset, bytes, alpha_bytes, words, stage);
}

}  // namespace opp::cuda
