#pragma once

// Between interleaved and planar runs in registers. A run has N bytes of each of C channels, in elements of kSize
// bytes.

#include "cuda/access.cuh"

namespace opp::cuda {

template <class Visitor>
OPP_DEVICE void visit_channels(int channels, const Visitor& visitor) {
  if (channels == 1) return visitor(std::integral_constant<int, 1>{});
  if (channels == 3) return visitor(std::integral_constant<int, 3>{});
  channels == 4 ? visitor(std::integral_constant<int, 4>{}) : visitor(std::integral_constant<int, 2>{});
}

/// A word of the elements that `index(0)`, `index(1)` and so on name.
template <int kSize, int N, class Index>
OPP_DEVICE u32 gather_word(const Array<u32, N>& words, const Index& index) {
  constexpr int kPerWord = 4 / kSize;
  const auto word = [&](int i) { return words[index(i) / kPerWord]; };
  if constexpr (kSize == 4) {
    return word(0);
  } else if constexpr (kSize == 2) {
    return __byte_perm(word(0), word(1), (0x10 + 0x22 * (index(0) % 2)) | (0x54 + 0x22 * (index(1) % 2)) << 8);
  } else {
    // Each word that is new costs one permutation.
    int second = 0;
#pragma unroll
    for (int i = 3; i > 0; --i) second = index(i) / 4 != index(0) / 4 ? i : second;
    int selector = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) selector |= (index(i) % 4 + (index(i) / 4 == index(0) / 4 ? 0 : 4)) << (4 * i);
    u32 result = __byte_perm(word(0), word(second), selector);
#pragma unroll
    for (int i = 2; i < 4; ++i) {
      if (index(i) / 4 != index(0) / 4 && index(i) / 4 != index(second) / 4)
        result = __byte_perm(result, word(i), (0x3210 & ~(0xf << (4 * i))) | (4 + index(i) % 4) << (4 * i));
    }
    return result;
  }
}

template <int kSize, int N, int C>
OPP_DEVICE Array<Words<N>, C> split_run(const Words<N * C>& words) {
  Array<Words<N>, C> planes;
#pragma unroll
  for (int k = 0; k < C * N / 4; ++k)
    planes[k % C][k / C] =
        C == 1 ? words[k] : gather_word<kSize>(words, [&](int i) { return (k / C * (4 / kSize) + i) * C + k % C; });
  return planes;
}

template <int kSize, int N, int C>
OPP_DEVICE Words<N * C> merge_run(const Array<Words<N>, C>& planes) {
  const auto all = bits_as<Words<N * C>>(planes);
  Words<N * C> words;
#pragma unroll
  for (int k = 0; k < C * N / 4; ++k) {
    words[k] = C == 1 ? all[k] : gather_word<kSize>(all, [&](int i) {
      return (k * (4 / kSize) + i) % C * (N / kSize) + (k * (4 / kSize) + i) / C;
    });
  }
  return words;
}

}  // namespace opp::cuda
