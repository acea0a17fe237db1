#pragma once

// The three forms of a pointwise stage's Formula, on runs.

#include "ops/alpha/blend.hpp"
#include "ops/arithmetic/domains.hpp"
#include "ops/arithmetic/word_functors.cuh"
#include "ops/color/pixel.cuh"
#include "ops/exchange/conversion.hpp"
#include "ops/lookup/job.hpp"
#include "ops/threshold/word_functors.cuh"
#include "pipeline/kernels/runs.cuh"

namespace opp::cuda {

/// Whether a functor can take all the elements of a word at once.
template <class Functor, class... Runs>
concept OnWords = requires(Functor functor, Runs... runs) { on_words(functor, runs.words()[0]...); };

template <class Out, int C, int N, class Functor, class... Runs>
OPP_DEVICE Run<Out, C, N> on_elements(const Functor& functor, const Runs&... runs) {
  Run<Out, C, N> result{};
  if constexpr (OnWords<Functor, Runs...>) {
    auto words = result.words();
#pragma unroll
    for (int i = 0; i < int{sizeof(words)} / 4; ++i) words[i] = on_words(functor, runs.words()[i]...);
    return result.of(words);
  } else {
#pragma unroll
    for (int i = 0; i < N * C; ++i) result.elements[i] = functor(runs.elements[i]...);
    return result;
  }
}

template <class Out, int C, int N, class Functor, class... Runs>
OPP_DEVICE Run<Out, C, N> on_pixels(const Functor& functor, const Runs&... runs) {
  Run<Out, C, N> result{};
#pragma unroll
  for (int i = 0; i < N; ++i) result.set_pixel(i, functor(runs.pixel(i)...));
  return result;
}

template <class T, int C, int N>
OPP_DEVICE Run<T, 1, N> channel_of(const Run<T, C, N>& run, int channel) {
  Run<T, 1, N> result{};
#pragma unroll
  for (int i = 0; i < N; ++i) result.elements[i] = run.elements[i * C + channel];
  return result;
}

/// One channel of `run` may serve for all.
template <class Out, int C, int N, class Functor, class In>
OPP_DEVICE Run<Out, C, N> on_channels(const Functor& functor, const In& run) {
  Run<Out, C, N> result{};
#pragma unroll
  for (int i = 0; i < N * C; ++i) result.elements[i] = functor(i % C, run.elements[In::kChannels == 1 ? i / C : i]);
  return result;
}

/// A functor of bytes, as a table in the block's shared memory. Each stage has its own.
template <int kStage, int C, class Functor>
struct Tabulated {
  static constexpr int kLevels = 256;
  static constexpr int kTables = Functor::kIsUniform ? 1 : C;

  static OPP_DEVICE u8* table() {
    __shared__ u8 entries[kTables * kLevels];
    return entries;
  }

  /// The block synchronizes before it uses the table.
  OPP_DEVICE void fill() const {
#pragma unroll 1
    for (u32 i = threadIdx.x; i < kTables * kLevels; i += blockDim.x)
      table()[i] = functor(i / kLevels, static_cast<u8>(i));
  }

  OPP_DEVICE u8 operator()(int channel, u8 level) const { return table()[channel % kTables * kLevels + level]; }

  Functor functor;
};

}  // namespace opp::cuda
