#pragma once

// What the filters that read straight from memory share.

#include "cuda/direct.cuh"
#include "ops/filter/backends.hpp"

namespace opp::cuda {

/// Whether the kernels for floats take this type. Halves are too rare.
inline bool has_direct_floats(Type type) { return type <= Type::s16 || type == Type::f32; }

/// Whether most warps would be away from the edges, or there is too little work for that to matter.
inline bool has_few_edges(const WindowJob& job, Stream stream) {
  constexpr s64 kLeastElements = 512;
  return job.channels != 2 && (job.size.width * job.channels >= kLeastElements || planned_items(stream) == 1);
}

/// Integers are converted, unless the caller takes them as they are.
template <int kWidth, int N, int V>
OPP_DEVICE auto load_floats(const DirectColumns<V>& columns, bool converts, int channel = 0) {
  auto samples = columns.template load<u32, kWidth, N>(channel);
  if (converts) {
#pragma unroll
    for (int k = 0; k < V * kWidth * N; ++k)
      samples[k / N][k % N] = bits_as<u32>(static_cast<float>(static_cast<s32>(samples[k / N][k % N])));
  }
  return bits_as<Array<Array<float, N>, V * kWidth>>(samples);
}

/// The bits of values in such a type. One instruction rounds and saturates.
template <int N>
OPP_DEVICE Array<u32, N> narrowed(const Array<float, N>& values, Type type, bool truncates) {
  auto words = bits_as<Array<u32, N>>(values);
#define OPP_NARROW(to)                                                                                        \
  if (truncates) {                                                                                            \
    OPP_UNROLL_ALL                                                                                            \
    for (int i = 0; i < N; ++i) asm volatile("cvt.rzi." to ".f32 %0, %1;" : "=r"(words[i]) : "f"(values[i])); \
  } else {                                                                                                    \
    OPP_UNROLL_ALL                                                                                            \
    for (int i = 0; i < N; ++i) asm volatile("cvt.rni." to ".f32 %0, %1;" : "=r"(words[i]) : "f"(values[i])); \
  }
  if (type == Type::u8) {
    OPP_NARROW("u8")
  } else if (type == Type::s8) {
    OPP_NARROW("s8")
  } else if (type == Type::u16) {
    OPP_NARROW("u16")
  } else if (type == Type::s16) {
    OPP_NARROW("s16")
  }
#undef OPP_NARROW
  return words;
}

}  // namespace opp::cuda
