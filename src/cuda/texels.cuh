#pragma once

// Reading through a texture object and writing through a surface object, for every skeleton's sources and sinks.
// The instructions are volatile so that they stay behind await_earlier_work().

#include "core/element.hpp"
#include "core/texel_store.hpp"
#include "cuda/access.cuh"

namespace opp::cuda {

/// Whether a texel can have C channels of T.
template <class T, int C>
inline constexpr bool kIsTexel = sizeof(T) <= 4 && C != 3;

/// One texel, with each channel widened to 32 bits.
OPP_DEVICE Array<u32, 4> fetch_channels(const Texels& texels, int x, int y) {
  Array<u32, 4> channels;
  asm volatile("tex.2d.v4.u32.s32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
               : "=r"(channels[0]), "=r"(channels[1]), "=r"(channels[2]), "=r"(channels[3])
               : "l"(texels.object), "r"(texels.left + x), "r"(texels.top + y * texels.down));
  return channels;
}

/// The element whose bits a channel came from.
template <class T>
OPP_DEVICE T narrow_channel(u32 channel, bool is_half) {
  if constexpr (sizeof(T) == 2) {
    // The choice is made between words. ptxas 13.0 miscompiles one between a half and the low bits of its own float.
    u32 halved;
    asm("{ .reg .f16 h; cvt.rn.f16.f32 h, %1; mov.b32 %0, {h, h}; }" : "=r"(halved) : "f"(bits_as<float>(channel)));
    channel = std::is_same_v<T, Half> || (std::is_same_v<T, u16> && is_half) ? halved : channel;
  }
  return element_of<T>(Words<8>{channel, 0}, 0);
}

/// K pixels of a row, as they would lie in memory.
template <class T, int C, int K>
OPP_DEVICE Words<K * C * sizeof(T)> fetch_window(const Texels& texels, int x, int y) {
  using Result = Words<K * C * sizeof(T)>;
  Array<T, sizeof(Result) / sizeof(T)> elements{};
#pragma unroll
  for (int k = 0; k < K; ++k) {
    const Array<u32, 4> channels = fetch_channels(texels, x + k, y);
#pragma unroll
    for (int c = 0; c < C; ++c) elements[k * C + c] = narrow_channel<T>(channels[c], texels.is_half);
  }
  return bits_as<Result>(elements);
}

/// What the linear filter's results are multiplied by to give a type's own values.
OPP_HD constexpr float filtered_scale(Type type) {
  return type == Type::u8 ? 255 : type == Type::s8 ? 127 : type == Type::u16 ? 65535 : type == Type::s16 ? 32767 : 1;
}

/// The hardware's linear filter at a position in the view, where pixel (i, j) is centred at (i, j).
OPP_DEVICE Array<float, 4> fetch_filtered(const Texels& texels, float x, float y) {
  Array<float, 4> values;
  asm volatile("tex.2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
               : "=f"(values[0]), "=f"(values[1]), "=f"(values[2]), "=f"(values[3])
               : "l"(texels.object), "f"(x + (static_cast<float>(texels.left) + 0.5F)),
                 "f"(std::fma(y, static_cast<float>(texels.down), static_cast<float>(texels.top) + 0.5F)));
  return values;
}

/// Writes pixel `index` of a run of words to (x, y).
template <int kBytes, int N>
OPP_DEVICE void write_texel(const Texels& texels, int x, int y, const Array<u32, N>& words, int index) {
  const int byte = (texels.left + x) * kBytes;
  const int row = texels.top + y * texels.down;
  const int word = index * kBytes / 4;
  const auto part = static_cast<u16>(words[word] >> (index * kBytes % 4 * 8));
  if constexpr (kBytes == 1) {
    asm volatile("sust.b.2d.b8.trap [%0, {%1, %2}], {%3};" ::"l"(texels.object), "r"(byte), "r"(row), "h"(part));
  } else if constexpr (kBytes == 2) {
    asm volatile("sust.b.2d.b16.trap [%0, {%1, %2}], {%3};" ::"l"(texels.object), "r"(byte), "r"(row), "h"(part));
  } else if constexpr (kBytes == 4) {
    asm volatile("sust.b.2d.b32.trap [%0, {%1, %2}], {%3};" ::"l"(texels.object), "r"(byte), "r"(row),
                 "r"(words[word]));
  } else if constexpr (kBytes == 8) {
    asm volatile("sust.b.2d.v2.b32.trap [%0, {%1, %2}], {%3, %4};" ::"l"(texels.object), "r"(byte), "r"(row),
                 "r"(words[word]), "r"(words[word + 1]));
  } else {
    asm volatile("sust.b.2d.v4.b32.trap [%0, {%1, %2}], {%3, %4, %5, %6};" ::"l"(texels.object), "r"(byte), "r"(row),
                 "r"(words[word]), "r"(words[word + 1]), "r"(words[word + 2]), "r"(words[word + 3]));
  }
}

/// Writes the whole pixels of a run of words from (x, y) on, but no more than `count` of them.
template <int kBytes, int N>
OPP_DEVICE void write_texels(const Texels& texels, int x, int y, const Array<u32, N>& words, int count) {
#pragma unroll
  for (int i = 0; i < 4 * N / kBytes; ++i) {
    if (i < count) write_texel<kBytes>(texels, x + i, y, words, i);
  }
}

/// The same for pixels of any size, with `offset` and `bytes` counting bytes. It is kept out of the loops that call it.
template <int N>
__device__ __noinline__ void write_texel_bytes(const Texels texels, int offset, int y, Array<u32, N> words, int bytes) {
  const auto write_if = [&]<int kBytes>() {
    if constexpr (kBytes <= 4 * N) {
      if (texels.pixel_bytes == kBytes) write_texels<kBytes>(texels, offset / kBytes, y, words, bytes / kBytes);
    }
  };
  write_if.template operator()<1>();
  write_if.template operator()<2>();
  write_if.template operator()<4>();
  write_if.template operator()<8>();
  write_if.template operator()<16>();
}

/// store_words() to memory, or to a surface if there is one.
template <int kSize, int N>
OPP_DEVICE void store_words(const SinkRows& rows, const Texels& texels, int x, int y, const Array<u32, N>& words,
                            int count) {
  if (texels) return write_texel_bytes(texels, x * kSize, y, words, smaller(count * kSize, 4 * N));
  store_words<kSize>(rows, x, y, words, count);
}

}  // namespace opp::cuda
