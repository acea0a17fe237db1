#pragma once

// The skeleton for work that reads every element and keeps little. A thread stays with one channel, so what it keeps
// does not depend on how many there are.

#include "cuda/access.cuh"

namespace opp::cuda {

template <class V>
OPP_DEVICE V from_lane(const V& value, int lane) {
  auto words = bits_as<Words<sizeof(V)>>(value);
#pragma unroll
  for (u32& word : words.values) word = __shfl_sync(~0U, word, lane);
  return bits_as<V>(words);
}

OPP_DEVICE int lane_in_warp() { return static_cast<int>(threadIdx.x % kWarp); }

/// The lanes of a warp that have work, when each `channels` of them take a pixel.
OPP_HD int busy_lanes(int channels) { return channels == 3 ? 30 : kWarp; }

/// Leaves the merged values of each channel in the warp's first lanes.
template <class V, class Merge>
OPP_DEVICE V merge_lanes(V value, int channels, const Merge& merge, int lanes = kWarp) {
#pragma unroll 1
  for (int distance = channels; distance < lanes; distance *= 2) {
    const V other = from_lane(value, lane_in_warp() + distance);
    if (lane_in_warp() + distance < lanes) value = merge(value, other);
  }
  return value;
}

/// The sum of the values of this lane and of those before it.
template <class V>
OPP_DEVICE V sum_up_to_lane(V value) {
#pragma unroll
  for (int distance = 1; distance < kWarp; distance *= 2) {
    const V other = __shfl_up_sync(~0U, value, distance);
    if (lane_in_warp() >= distance) value += other;
  }
  return value;
}

/// Calls work(x, y) in the grid's warps for each stretch of `length` pixels. Each warp gets its own in raster order.
template <class Work>
OPP_DEVICE void for_each_stretch(Size size, int length, const Work& work) {
  const u32 warps = gridDim.x * blockDim.x / kWarp;
  const u32 warp = (blockIdx.x * blockDim.x + threadIdx.x) / kWarp;
  const u32 across = size.height == 1 ? warps : clamped<s64>(divide_up(size.width, length), 1, warps);
  const u32 down = warps / across;
  if (warp >= across * down) return;
  for (s64 y = warp / across; y < size.height; y += down) {
    for (s64 x = s64{warp % across} * length; x < size.width; x += s64{across} * length) work(x, y);
  }
}

/// The elements of one image that a grid walks over: `channels` in each pixel, from `offset` on.
struct Walked {
  SourceRows rows;
  int offset;
  int channel_bytes;
  int pixel_bytes;
};

/// A selection is a u32, or a constant that lets the compiler drop the tests.
template <class Selected>
OPP_DEVICE u32 bits_of(Selected selected) {
  if constexpr (std::is_integral_v<Selected>) {
    return selected;
  } else {
    return Selected::value;
  }
}

template <class Selected>
OPP_DEVICE bool is_selected(Selected selected, int i) {
  return (bits_of(selected) >> i & 1) != 0;
}

/// Chunks that a thread has on their way at a time.
inline constexpr int kWalkBatch = 4;

/// Calls add(runs, selected, place, stride) with a chunk's worth of the elements of this thread's channel, from each
/// image. Element i is pixel `place + i * stride` in raster order, and counts if `selected` has bit i. An image with no
/// rows gives zeros.
template <class T, int kImages, class Add>
OPP_DEVICE void walk_elements(const Array<Walked, kImages>& images, const SourceRows& mask, Size size, int channels,
                              const Add& add) {
  constexpr int kRun = kChunkBytes / sizeof(T);
  const int lane = lane_in_warp();
  if (lane >= busy_lanes(channels)) return;
  const bool is_dense = images[0].pixel_bytes == sizeof(T);
  const int pixels = busy_lanes(channels) / channels;
  const int stride = is_dense ? 1 : pixels;
  const int own_x = is_dense ? lane * kRun : lane / channels;
  const int channel = lane % channels;
  for_each_stretch(size, kWalkBatch * kRun * pixels, [&](s64 left, s64 y) {
    const int room = static_cast<int>(smaller<s64>(size.width - left, kWalkBatch * kRun * pixels));
    Array<Words<kChunkBytes>, kImages> runs[kWalkBatch] = {};
#pragma unroll
    for (int k = 0; k < kWalkBatch; ++k) {
      const int x = own_x + k * kRun * pixels;
#pragma unroll
      for (int m = 0; m < kImages; ++m) {
        const Walked& image = images[m];
        if (x >= room || image.rows.first == nullptr) continue;
        const u8* from =
            image.rows.row(y) + (left + x) * image.pixel_bytes + (image.offset + channel * image.channel_bytes);
        if (is_dense) {
          runs[k][m] = load_run<kChunkBytes>(from, smaller(room - x, kRun) * int{sizeof(T)}, image.rows.end);
          continue;
        }
        Array<T, kRun> elements;
#pragma unroll
        for (int i = 0; i < kRun; ++i)
          elements[i] =
              x + i * pixels < room ? *reinterpret_cast<const T*>(from + i * pixels * image.pixel_bytes) : T{};
        runs[k][m] = bits_as<Words<kChunkBytes>>(elements);
      }
    }
    // The runs move up instead of the loop being unrolled, because a short kernel pays for each instruction it fetches.
#pragma unroll 1
    for (int x = own_x; x < room; x += kRun * pixels) {
      u32 selected = (1U << (x + (kRun - 1) * stride < room ? kRun : divide_up(room - x, stride))) - 1;
      if (mask.first != nullptr) {
        const u8* bytes = mask.row(y) + left + x;
        u32 unmasked = 0;
#pragma unroll
        for (int i = 0; i < kRun; ++i) unmasked |= x + i * stride < room && bytes[i * stride] != 0 ? 1U << i : 0;
        selected = unmasked;
      }
      constexpr u32 kAll = (1U << kRun) - 1;
      const s64 place = y * size.width + left + x;
      selected == kAll ? add(runs[0], std::integral_constant<u32, kAll>{}, place, stride)
                       : add(runs[0], selected, place, stride);
#pragma unroll
      for (int k = 1; k < kWalkBatch; ++k) runs[k - 1] = runs[k];
    }
  });
}

/// How many blocks of `threads` have work in walk_elements().
inline int blocks_to_walk(Size size, int channels, int element_bytes, int threads, int most) {
  const s64 stretches =
      divide_up(size.width, kWalkBatch * kChunkBytes / element_bytes * (busy_lanes(channels) / channels));
  return static_cast<int>(clamped<s64>(divide_up(stretches * size.height, threads / kWarp), 1, most));
}

}  // namespace opp::cuda
