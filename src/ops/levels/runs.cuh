#pragma once

// A thread's run of one chunk's worth of elements.

#include "cuda/access.cuh"
#include "ops/levels/levels.hpp"

namespace opp::cuda {

template <class Bits>
inline constexpr int kRunOf = kChunkBytes / sizeof(Bits);

template <class Bits, int N>
__device__ __noinline__ Words<N * sizeof(Bits)> gathered_words(const u8* row, s64 pixel_step, s64 x, int length,
                                                               s64 width) {
  return bits_as<Words<N * sizeof(Bits)>>(
      gathered<Bits, round_up<int>(N * sizeof(Bits), 4) / sizeof(Bits)>(row, pixel_step, x, length, width));
}

/// The elements past `length` are undefined.
template <class Bits, int N = kRunOf<Bits>>
OPP_DEVICE Words<N * sizeof(Bits)> load_samples(const Samples& samples, s64 x, s64 y, s64 z, int length, s64 width) {
  constexpr int kSize = sizeof(Bits);
  const u8* row = samples.row(y, z);
  if (samples.pixel_step != kSize || x + length > width)
    return gathered_words<Bits, N>(row, samples.pixel_step, x, length, width);
  const auto chunk = load_run<round_up(N * kSize, kChunkBytes)>(row + x * kSize, length * kSize, row + width * kSize);
  Words<N * kSize> words;
#pragma unroll
  for (int i = 0; i < divide_up(N * kSize, 4); ++i) words[i] = chunk[i];
  return words;
}

template <class Bits, int kWords>
OPP_DEVICE auto unpacked(const Array<u32, kWords>& words) {
  Array<Bits, 4 * kWords / sizeof(Bits)> run;
#pragma unroll
  for (int i = 0; i < 4 * kWords / int{sizeof(Bits)}; ++i) run[i] = element_of<Bits>(words, i);
  return run;
}

template <class Bits>
OPP_DEVICE bool has_short_integers(const Leveling& leveling) {
  return sizeof(Bits) == 1 || (sizeof(Bits) == 2 && leveling.keying.signs == 0);
}

/// Turns short integers into their keys, and back.
template <int kWords>
OPP_DEVICE Array<u32, kWords> flipped(Array<u32, kWords> words, const Leveling& leveling) {
#pragma unroll
  for (u32& word : words.values) word ^= static_cast<u32>(leveling.keying.flip);
  return words;
}

/// levels_of(), in a third of the instructions for short integers. Those outside the surveyed range get a level at its
/// end.
template <class Bits, int kWords>
OPP_DEVICE auto levels_in(const Array<u32, kWords>& words, const Leveling& leveling, const EvenLevels<Bits>& even) {
  constexpr int kRun = 4 * kWords / sizeof(Bits);
  if constexpr (sizeof(Bits) <= 2) {
    const Array<u32, kWords> keys = flipped(words, leveling);
    Array<int, kRun> levels;
    if (has_short_integers<Bits>(leveling) && leveling.kind == Leveling::Kind::even) {
      // Nothing is rounded before the product.
      const float offset = -(kWholeBits / 2 + even.half_low);
#pragma unroll
      for (int i = 0; i < kRun; ++i) {
        const auto shifted = bits_as<float>(__float_as_uint(kWholeBits) | element_of<Bits>(keys, i));
        levels[i] = smaller<u32>(__float2uint_rz(fmaf(shifted, 0.5F, offset) * even.scale), leveling.count - 1);
      }
      return levels;
    }
    if (has_short_integers<Bits>(leveling) && leveling.kind == Leveling::Kind::leading_digits && leveling.shift == 0) {
#pragma unroll
      for (int i = 0; i < kRun; ++i) levels[i] = element_of<Bits>(keys, i);
      return levels;
    }
  }
  return levels_of(unpacked<Bits>(words), leveling, even);
}

}  // namespace opp::cuda
