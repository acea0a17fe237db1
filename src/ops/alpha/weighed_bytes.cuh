#pragma once

// WeighPixel and UnweighPixel for a pixel of four bytes in a word, with the same results in fewer instructions.

#include "cuda/access.cuh"
#include "ops/color/steps.hpp"

namespace opp::cuda {

/// The weighed colours of a pixel and its alpha, or sums of those.
struct alignas(kChunkBytes) WeighedSums {
  OPP_DEVICE void add(float weight, const WeighedSums& other) {
#pragma unroll
    for (int c = 0; c < 4; ++c) of[c] = std::fma(weight, other.of[c], of[c]);
  }

  Array<float, 4> of;
};

OPP_DEVICE Array<u32, 4> weighed_levels(u32 pixel) {
  Array<u32, 4> levels{0, 0, 0, pixel >> 24};
  // A dot product with alpha in one half of a word picks a colour and multiplies it at once.
  asm("dp2a.lo.u32.u32 %0, %1, %2, 0;" : "=r"(levels[0]) : "r"(levels[3]), "r"(pixel));
  asm("dp2a.lo.u32.u32 %0, %1, %2, 0;" : "=r"(levels[1]) : "r"(__byte_perm(pixel, 0, 0x4344)), "r"(pixel));
  asm("dp2a.hi.u32.u32 %0, %1, %2, 0;" : "=r"(levels[2]) : "r"(levels[3]), "r"(pixel));
  return levels;
}

OPP_DEVICE WeighedSums weighed(u32 pixel) {
  const Array<u32, 4> levels = weighed_levels(pixel);
  const auto real = [&](int c) { return static_cast<float>(levels[c]); };
  return {{real(0), real(1), real(2), real(3)}};
}

/// A small integer's bits are those of a denormal float, which the GPU multiplies at full speed. With weights that are
/// kDenormalGain times their own, a level is kDenormalUnit in the sums, and powers of two change no rounding.
OPP_DEVICE WeighedSums weighed_as_denormals(u32 pixel) { return bits_as<WeighedSums>(weighed_levels(pixel)); }

inline constexpr float kDenormalGain = 0x1p120F;
inline constexpr float kDenormalUnit = 0x1p-29F;

/// `unit` is a constant: what a level is in the sums.
OPP_DEVICE u32 unweighed(const WeighedSums& sums, float unit = 1) {
  constexpr float kLeastDenormal = 0x1p-149F;
  const auto rounded = [](float value, float factor) { return bits_as<s32>(__saturatef(value * factor)); };
  const float alpha = sums.of[3];
  const float scale = alpha > unit / 2 ? reciprocal(alpha) : 0;
  const auto colour = [&](int c) { return rounded(sums.of[c] * scale, kLeastDenormal); };
  return pack_saturated(colour(0), colour(1), colour(2), rounded(alpha, kLeastDenormal / unit));
}

}  // namespace opp::cuda
