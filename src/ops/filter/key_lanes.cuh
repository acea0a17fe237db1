#pragma once

// Keys in the form in which a GPU compares them fastest.

#include "cuda/interleave.cuh"
#include "ops/filter/rank.hpp"

namespace opp::cuda {

/// Two keys of up to 16 bits, which sm_90 compares in one instruction. A byte fills its half twice.
struct KeyPair {
  friend OPP_DEVICE KeyPair smaller(KeyPair a, KeyPair b) { return {__vminu2(a.bits, b.bits)}; }
  friend OPP_DEVICE KeyPair larger(KeyPair a, KeyPair b) { return {__vmaxu2(a.bits, b.bits)}; }

  u32 bits;
};

/// A run of N keys. The two of a pair lie half the run apart, so that their neighbours are a pair too.
template <class Key, int N>
struct KeyLanes {
  static constexpr int kCount = sizeof(Key) == 4 ? N : N / 2;
  using Lane = std::conditional_t<sizeof(Key) == 4, u32, KeyPair>;

  /// The lane that starts at key x of `words`.
  template <int M>
  static OPP_DEVICE Lane at(const Array<u32, M>& words, int x) {
    if constexpr (sizeof(Key) == 4) {
      return words[x];
    } else if constexpr (sizeof(Key) == 2) {
      return {__byte_perm(words[x / 2], words[(x + kCount) / 2], 0x5410 + 0x2222 * (x % 2))};
    } else {
      return {__byte_perm(words[x / 4], words[(x + kCount) / 4], 0x4400 + 0x1111 * (x % 4))};
    }
  }

  static OPP_DEVICE Words<N * sizeof(Key)> packed(const Array<Lane, kCount>& lanes) {
    const auto words = bits_as<Words<4 * kCount>>(lanes);
    if constexpr (sizeof(Key) == 4) {
      return words;
    } else if constexpr (sizeof(Key) == 2) {
      return bits_as<Words<2 * N>>(split_run<2, N, 2>(words));
    } else {
      Words<N> bytes;
#pragma unroll
      for (int i = 0; i < N / 8; ++i) {
        const u32 first = __byte_perm(words[4 * i], words[4 * i + 1], 0x6240);
        const u32 second = __byte_perm(words[4 * i + 2], words[4 * i + 3], 0x6240);
        bytes[i] = __byte_perm(first, second, 0x5410);
        bytes[N / 8 + i] = __byte_perm(first, second, 0x7632);
      }
      return bytes;
    }
  }
};

}  // namespace opp::cuda
