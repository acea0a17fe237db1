#pragma once

// From levels to the tensor's memory.

#include "cuda/access.cuh"
#include "ops/preprocess/job.hpp"

namespace opp::cuda {

/// N pixels, channel by channel.
template <int N>
using Channels = Array<Array<float, N>, 3>;

template <class Level, int N>
OPP_DEVICE void normalize(const Normalization& normalization, Channels<N>& values) {
  const bool multiplies = std::is_integral_v<Level> && normalization.reciprocal[0] != 0;
  const auto for_each_value = [&](const auto& result) {
#pragma unroll
    for (int i = 0; i < 3 * N; ++i) values[i / N][i % N] = result(i / N, values[i / N][i % N]);
  };
  if (!multiplies) return for_each_value(normalization);
  // One correction by the exact remainder gives the correctly rounded quotient, and so the bits of a division.
  for_each_value([&](int c, float level) {
    const float dividend = level * normalization.scale - normalization.mean[c];
    const float quotient = dividend * normalization.reciprocal[c];
    return std::fma(std::fma(-quotient, normalization.stddev[c], dividend), normalization.reciprocal[c], quotient);
  });
}

/// The pixels of a row that a thread makes at once. As floats they fill a chunk of each plane.
inline constexpr int kTensorRun = 4;

/// The run may reach past the end of the row.
OPP_DEVICE void store_run(const TensorImage& tensor, int x, int y, const Channels<kTensorRun>& values) {
  const s64 alignment_bits = tensor.rows.alignment_bits() | tensor.channel_step;
  visit_anywhere(TensorTypes(), tensor.type, [&]<class T>(T) {
    using Run = AlignedWords<kTensorRun * sizeof(T)>;
    const auto store_planes = [&](const auto& store) {
#pragma unroll
      for (int c = 0; c < 3 && (c == 0 || tensor.channels > 1); ++c) {
        const auto element = [&](int i) { return saturate<T>(values[c][i]); };
        store(tensor.rows.row(y) + c * tensor.channel_step + x * sizeof(T),
              bits_as<Run>(Array<T, kTensorRun>{element(0), element(1), element(2), element(3)}));
      }
    };
    if (x + kTensorRun <= tensor.width && alignment_bits % sizeof(Run) == 0)
      return store_planes([](u8* to, Run elements) { *reinterpret_cast<Run*>(to) = elements; });
    store_planes([&](u8* to, Run elements) {
      SinkRows rest;
      rest.first = to;
      store_words<sizeof(T)>(rest, 0, 0, elements.words, tensor.width - x);
    });
  });
}

}  // namespace opp::cuda
