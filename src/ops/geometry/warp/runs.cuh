#pragma once

// A warp's arithmetic for a run of pixels whose windows need no border.

#include "cuda/access.cuh"
#include "ops/geometry/warp/arithmetic.hpp"

namespace opp::cuda {

/// A pixel whose window lies inside the source. load_row(x, y) gives the K pixels from there on.
template <class T, int C, int K, class LoadRow>
OPP_DEVICE Array<T, C> sample_inside(const Array<float, 6>& cubic, Position<float> at, const LoadRow& load_row,
                                     float gain = 1) {
  const float magic_x = __fadd_rd(K == 1 ? at.x + 0.5F : at.x, kWholeMagic);
  const float magic_y = __fadd_rd(K == 1 ? at.y + 0.5F : at.y, kWholeMagic);
  const int x = bits_as<int>(magic_x) - (kWholeMagicBits + (K - 1) / 2);
  const int y = bits_as<int>(magic_y) - (kWholeMagicBits + (K - 1) / 2);
  Words<K * C * sizeof(T)> rows[K];
#pragma unroll
  for (int r = 0; r < K; ++r) rows[r] = load_row(x, y + r);

  Array<T, C> pixel;
  if constexpr (K == 1) {
#pragma unroll
    for (int c = 0; c < C; ++c) pixel[c] = element_of<T>(rows[0], c);
  } else {
    // An unsigned integer's bits are those of a denormal float, which the GPU multiplies at full speed. That saves the
    // conversion, and scaling by powers of two changes no rounding.
    constexpr bool kAsDenormal = std::is_unsigned_v<T>;
    constexpr float kScale = kAsDenormal ? 0x1p120F : 1;
    const float fraction = at.x - (magic_x - kWholeMagic);
    Array<float, K> across = warp_weights<K>(cubic, fraction);
    const Array<float, K> down = warp_weights<K>(cubic, at.y - (magic_y - kWholeMagic));
#pragma unroll
    for (int k = 0; k < K; ++k) across[k] *= kScale;
    // The same weight in one instruction less.
    if constexpr (K == 2) across[0] = std::fma(fraction, -kScale, kScale);
    Array<s32, 4> levels{};
#pragma unroll
    for (int c = 0; c < C; ++c) {
      float sum = kEmptySum;
#pragma unroll
      for (int r = 0; r < K; ++r) {
        float row = kEmptySum;
#pragma unroll
        for (int k = 0; k < K; ++k) {
          if constexpr (kAsDenormal) {
            row = add_tap<T>(row, across[k], bits_as<float>(u32{element_of<T>(rows[r], k * C + c)}));
          } else {
            row = add_tap<T>(row, across[k], saturate<float>(element_of<T>(rows[r], k * C + c)));
          }
        }
        sum = add_tap<T>(sum, down[r], row);
      }
      if constexpr (std::is_integral_v<T>) {
        levels[c] = bits_as<s32>(std::fma(sum, kAsDenormal ? 0x1p29F * gain : gain, kWholeMagic)) - kWholeMagicBits;
        pixel[c] = K == 2 ? static_cast<T>(levels[c]) : saturate<T>(levels[c]);
      } else {
        pixel[c] = saturate<T>(sum);
      }
    }
    if constexpr (std::is_same_v<T, u8> && K > 2 && C > 2) {
      const Words<4> packed{pack_saturated(levels[0], levels[1], levels[2], levels[3])};
#pragma unroll
      for (int c = 0; c < C; ++c) pixel[c] = element_of<u8>(packed, c);
    }
  }
  return pixel;
}

template <bool kPerspective, int N>
OPP_DEVICE Array<Position<float>, N> matrix_positions(const Array<float, 9>& matrix, int x, int y) {
  Array<Position<float>, N> positions;
#pragma unroll
  for (int i = 0; i < N; ++i)
    positions[i] =
        transformed<kPerspective>(matrix, static_cast<float>(x) + static_cast<float>(i), static_cast<float>(y));
  return positions;
}

/// sample(position) for each of a run's positions, as words. Rolled up, the pixels move through the registers instead.
template <class T, int C, bool kUnrolled, class Place, int N, class Sample>
OPP_DEVICE Words<N * C * sizeof(T)> sample_run(Array<Place, N> positions, const Sample& sample) {
  using Result = Words<N * C * sizeof(T)>;
  if constexpr (kUnrolled || N == 1) {
    Array<Array<T, C>, N> pixels;
#pragma unroll
    for (int i = 0; i < N; ++i) pixels[i] = sample(positions[i]);
    return bits_as<Result>(pixels);
  } else {
    constexpr int kBytes = C * sizeof(T);
    constexpr int kWords = sizeof(Result) / 4;
    Array<u32, kWords + divide_up(kBytes, 4) + 1> words{};
#pragma unroll 1
    for (int i = 0; i < N; ++i) {
      const Array<T, C> pixel = sample(positions[0]);
      Array<T, sizeof(Words<kBytes>) / sizeof(T)> padded{};
#pragma unroll
      for (int c = 0; c < C; ++c) padded[c] = pixel[c];
#pragma unroll
      for (int w = 0; w < divide_up(kBytes, 4); ++w) words[kWords + w] = bits_as<Words<kBytes>>(padded)[w];
#pragma unroll
      for (int w = 0; w < kWords; ++w)
        words[w] = __funnelshift_r(words[w + kBytes / 4], words[w + kBytes / 4 + 1], kBytes % 4 * 8);
#pragma unroll
      for (int next = 1; next < N; ++next) positions[next - 1] = positions[next];
    }
    Result result;
#pragma unroll
    for (int w = 0; w < kWords; ++w) result[w] = words[w];
    return result;
  }
}

template <int N>
OPP_DEVICE bool are_inside(const WarpJob& job, const Array<Position<float>, N>& positions) {
  bool inside = true;
#pragma unroll
  for (const auto& [x, y] : positions.values) inside &= job.inner.contains(x, y);
  if (job.has_quad) {
#pragma unroll
    for (const auto& [x, y] : positions.values) inside &= job.floats.is_in_quad(x, y);
  }
  return inside;
}

template <int N>
OPP_DEVICE bool are_outside(const WarpJob& job, const Array<Position<float>, N>& positions) {
  bool outside = true;
#pragma unroll
  for (const auto& [x, y] : positions.values) outside &= job.floats.outer.excludes(x, y);
  return outside;
}

}  // namespace opp::cuda
