#pragma once

// Lets one source serve g++ and nvcc, so that arithmetic is written once for both back ends.

#include <cmath>
#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__
#define OPP_HD __host__ __device__ __forceinline__
#else
// Forced, so that the code takes on the instruction set of the loop that calls it.
#define OPP_HD inline __attribute__((always_inline))
#endif

#ifdef __CUDA_ARCH__
#define OPP_UNROLL _Pragma("unroll")
#define OPP_PRAGMA(text) _Pragma(#text)
#define OPP_UNROLL_BY(count) OPP_PRAGMA(unroll(count))
#else
#define OPP_UNROLL
#define OPP_UNROLL_BY(count)
#endif

// For a short loop inside one that the CPU's compiler is to vectorise.
#ifdef __CUDACC__
#define OPP_UNROLL_ALL OPP_UNROLL
#else
#define OPP_UNROLL_ALL _Pragma("GCC unroll 32")
#endif

namespace opp {

using u8 = std::uint8_t;
using s8 = std::int8_t;
using u16 = std::uint16_t;
using s16 = std::int16_t;
using u32 = std::uint32_t;
using s32 = std::int32_t;
using u64 = std::uint64_t;
using s64 = std::int64_t;

template <class T>
OPP_HD constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
OPP_HD constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

template <class T>
OPP_HD constexpr T clamped(T value, T low, T high) {
  return smaller(larger(value, low), high);
}

template <class T>
OPP_HD constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
OPP_HD constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

template <class To, class From>
OPP_HD To bits_as(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  return __builtin_bit_cast(To, from);
}

OPP_HD int count_bits(u32 bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return __builtin_popcount(bits);
#endif
}

/// The place of the highest bit that is set, of which there must be one.
OPP_HD int highest_bit(u32 bits) {
#ifdef __CUDA_ARCH__
  return 31 - __clz(static_cast<int>(bits));
#else
  return 31 - __builtin_clz(bits);
#endif
}

OPP_HD int lowest_bit(u32 bits) { return highest_bit(bits & (0 - bits)); }

/// std::array, for device code too.
template <class T, int N>
struct Array {
  T values[N];

  OPP_HD constexpr T& operator[](int i) { return values[i]; }
  OPP_HD constexpr const T& operator[](int i) const { return values[i]; }
};

}  // namespace opp
