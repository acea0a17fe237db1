#pragma once

// Wide loads and stores at any alignment. A load takes whole aligned words that each hold a wanted byte, so it touches
// no page that the image does not, and it stops at the image's last byte. A store writes only the wanted bytes.

#include "core/element.hpp"
#include "core/rows.hpp"
#include "cuda/launch.cuh"

namespace opp::cuda {

template <int kBytes>
using Words = Array<u32, divide_up(kBytes, 4)>;

inline constexpr int kChunkBytes = 16;

OPP_DEVICE int misalignment(const void* pointer, int alignment) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(pointer)) & (alignment - 1);
}

template <int N>
OPP_DEVICE void set_chunk(Array<u32, N>& words, int index, uint4 chunk) {
  words[4 * index] = chunk.x;
  words[4 * index + 1] = chunk.y;
  words[4 * index + 2] = chunk.z;
  words[4 * index + 3] = chunk.w;
}

template <int N>
OPP_DEVICE uint4 get_chunk(const Array<u32, N>& words, int index) {
  return {words[4 * index], words[4 * index + 1], words[4 * index + 2], words[4 * index + 3]};
}

/// Element `index` of a run of words. The index must be known at compile time, or the words leave the registers.
template <class T, int N>
OPP_DEVICE T element_of(const Array<u32, N>& words, int index) {
  if constexpr (sizeof(T) == 1) {
    return static_cast<T>(__byte_perm(words[index / 4], 0, 0x4440 + index % 4));
  } else if constexpr (sizeof(T) == 2) {
    return bits_as<T>(static_cast<u16>(words[index / 2] >> (16 * (index % 2))));
  } else {
    Words<sizeof(T)> bits;
#pragma unroll
    for (int i = 0; i < int{sizeof(T)} / 4; ++i) bits[i] = words[index * (sizeof(T) / 4) + i];
    return bits_as<T>(bits);
  }
}

/// Adding this to a small number leaves its whole part in the low bits, quicker than a conversion does.
inline constexpr float kWholeBits = 0x1.8p23F;

/// For a type that fits a float.
template <class T>
OPP_DEVICE float as_float(T sample) {
  if constexpr (std::is_integral_v<T>) {
    return bits_as<float>(__float_as_int(kWholeBits) + sample) - kWholeBits;
  } else {
    return saturate<float>(sample);
  }
}

/// Four numbers, clamped to bytes, as one word: two instructions instead of eleven.
OPP_DEVICE u32 pack_saturated(s32 first, s32 second, s32 third, s32 fourth) {
  u32 word;
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(word) : "r"(fourth), "r"(third));
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(second), "r"(first));
  return word;
}

/// Drops the first 0 to 15 bytes of `words`. The stages are selections because registers cannot be indexed.
template <int N>
OPP_DEVICE Array<u32, N - 4> skip_bytes(Array<u32, N> words, int skip) {
#pragma unroll
  for (int i = 0; i < N - 2; ++i) words[i] = (skip & 8) != 0 ? words[i + 2] : words[i];
#pragma unroll
  for (int i = 0; i < N - 3; ++i) words[i] = (skip & 4) != 0 ? words[i + 1] : words[i];
  Array<u32, N - 4> result;
#pragma unroll
  for (int i = 0; i < N - 4; ++i) result[i] = __funnelshift_r(words[i], words[i + 1], 8 * skip);
  return result;
}

inline __device__ __noinline__ uint4 load_last_chunk(const u8* chunk, const u8* end) {
  Words<kChunkBytes> words{};
#pragma unroll
  for (int i = 0; i < kChunkBytes; ++i) {
    if (chunk + i < end) words[i / 4] |= u32{chunk[i]} << (8 * (i % 4));
  }
  return get_chunk(words, 0);
}

/// Loads `wanted` bytes, 1 to kBytes, in aligned 16-byte chunks. The rest of the result is undefined.
template <int kBytes>
OPP_DEVICE Words<kBytes> load_run(const u8* from, int wanted, const u8* end) {
  constexpr int kChunks = kBytes / kChunkBytes;
  const int skip = misalignment(from, kChunkBytes);
  const auto* chunks = reinterpret_cast<const uint4*>(from - skip);
  if (skip == 0 && wanted == kBytes) {
    Words<kBytes> words;
#pragma unroll
    for (int i = 0; i < kChunks; ++i) set_chunk(words, i, chunks[i]);
    return words;
  }
  const int last = (skip + wanted - 1) / kChunkBytes;
  const auto* last_chunk = reinterpret_cast<const u8*>(chunks + last);
  const bool past_end = last_chunk + kChunkBytes > end;
  const uint4 tail = past_end ? load_last_chunk(last_chunk, end) : uint4{};
  Words<kBytes + kChunkBytes> words;
#pragma unroll
  for (int i = 0; i <= kChunks; ++i) set_chunk(words, i, i + int{past_end} <= last ? chunks[i] : tail);
  return skip_bytes(words, skip);
}

template <int kBytes>
struct alignas(smaller(kBytes & -kBytes, kChunkBytes)) AlignedWords {
  Words<kBytes> words;
};

/// nvcc splits a load of AlignedWords from shared memory into words, but not one of its own vector types.
template <int kBytes>
OPP_DEVICE Words<kBytes> load_aligned(const void* from) {
  using Piece = std::conditional_t<kBytes % 16 == 0, uint4, std::conditional_t<kBytes % 8 == 0, uint2, u32>>;
  constexpr int kWords = sizeof(Piece) / 4;
  Words<kBytes> words;
#pragma unroll
  for (int i = 0; i < kBytes / 4; i += kWords) {
    const Piece piece = static_cast<const Piece*>(from)[i / kWords];
    if constexpr (kWords == 4) set_chunk(words, i / 4, piece);
    if constexpr (kWords == 2) {
      words[i] = piece.x;
      words[i + 1] = piece.y;
    }
    if constexpr (kWords == 1) words[i] = piece;
  }
  return words;
}

/// Whether load_window() may load a window that ends at `window_end`.
OPP_DEVICE bool can_load_words(const u8* window_end, const u8* end) {
  return window_end + (-misalignment(window_end, 4) & 3) <= end;
}

/// Loads a few bytes that are aligned to kAlignment: in 4-byte words, or else (without kWords) one at a time.
template <int kBytes, int kAlignment, bool kWords>
OPP_DEVICE Words<kBytes> load_window(const u8* from) {
  constexpr int kCount = divide_up(kBytes, 4);
  Words<kBytes> words{};
  if constexpr (kAlignment >= 4) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) words[i] = reinterpret_cast<const u32*>(from)[i];
  } else if constexpr (kWords && kBytes > 1) {
    const int skip = misalignment(from, 4);
    const auto* aligned = reinterpret_cast<const u32*>(from - (reinterpret_cast<std::uintptr_t>(from) & 3));
    u32 loaded[kCount + 1];
#pragma unroll
    for (int i = 0; i < kCount; ++i) loaded[i] = aligned[i];
    loaded[kCount] = skip + kBytes > 4 * kCount ? aligned[kCount] : 0;
#pragma unroll
    for (int i = 0; i < kCount; ++i) words[i] = __funnelshift_r(loaded[i], loaded[i + 1], 8 * skip);
  } else {
#pragma unroll
    for (int i = 0; i < kBytes; ++i) words[i / 4] |= u32{from[i]} << (8 * (i % 4));
  }
  return words;
}

/// The same from shared memory, of which a word more may be read. There, two bytes are quicker to load one by one.
template <int kBytes, int kAlignment>
OPP_DEVICE Words<kBytes> load_shared_window(const uint4* memory, int offset) {
  const auto* bytes = reinterpret_cast<const u8*>(memory);
  if constexpr (kAlignment >= 4 || kBytes <= 2) return load_window<kBytes, kAlignment, false>(bytes + offset);
  const auto* aligned = reinterpret_cast<const u32*>(bytes + (offset & ~3));
  Words<kBytes> words;
#pragma unroll
  for (int i = 0; i < divide_up(kBytes, 4); ++i) words[i] = __funnelshift_r(aligned[i], aligned[i + 1], 8 * offset);
  return words;
}

/// Starts to copy an aligned chunk to shared memory. It is there for this thread after finish_copies().
OPP_DEVICE void start_copy(uint4* to, const u8* from) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(static_cast<u32>(__cvta_generic_to_shared(to))),
               "l"(from));
#else
  *to = *reinterpret_cast<const uint4*>(from);
#endif
}

OPP_DEVICE void prefetch(const u8* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

/// Ends a group of copies, which may be empty.
OPP_DEVICE void group_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits for all but the last kPending groups.
template <int kPending>
OPP_DEVICE void finish_groups() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#endif
}

OPP_DEVICE void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// Ones in the bytes that keep their value, among those from `offset` in a row on.
template <int kBytes>
OPP_DEVICE Words<kBytes> kept_bytes(const SinkRows& rows, int offset) {
  const int size = rows.alpha_bytes;
  const u32 alpha = size == 0 ? 0 : ~0U << 8 * larger(4 - size, 0);
  const auto of_word = [&](int word) { return ((offset / 4 + word) & (size - 1)) * 4 + 4 > 3 * size ? alpha : 0; };
  Words<kBytes> mask;
#pragma unroll
  for (int i = 0; i < divide_up(kBytes, 4); ++i) mask[i] = __funnelshift_r(of_word(i), of_word(i + 1), 8 * offset);
  return mask;
}

template <int N>
OPP_DEVICE void keep_old_bytes(Array<u32, N>& words, const Array<u32, N>& old, const Array<u32, N>& mask) {
#pragma unroll
  for (int i = 0; i < N; ++i) words[i] = (words[i] & ~mask[i]) | (old[i] & mask[i]);
}

/// flush_stage() for aligned pixels of four elements, all but the last of which it stores. Pair is two elements.
template <class Element, class Pair>
OPP_DEVICE void flush_colors(const uint4* stage, u8* to, int bytes) {
  constexpr int kPixel = 4 * sizeof(Element);
#pragma unroll 2
  for (int byte = static_cast<int>(threadIdx.x % kWarp) * kPixel; byte < bytes; byte += kWarp * kPixel) {
    const auto pixel = load_aligned<kPixel>(reinterpret_cast<const u8*>(stage) + byte);
    *reinterpret_cast<Pair*>(to + byte) = element_of<Pair>(pixel, 0);
    reinterpret_cast<Element*>(to + byte)[2] = element_of<Element>(pixel, 2);
  }
}

/// A warp copies `bytes` from shared memory to `to`, which starts a pixel, in chunks aligned on the destination.
inline __device__ __noinline__ void flush_stage(const uint4* stage, u8* to, int bytes, int alpha_bytes) {
  __builtin_assume(__isShared(stage));
  __builtin_assume(__isGlobal(to));
  // Two stores are quicker than waiting for the old alpha, except with elements of 16 bits.
  if (alpha_bytes == 1 && misalignment(to, 4) == 0) return flush_colors<u8, u16>(stage, to, bytes);
  if (alpha_bytes == 4 && misalignment(to, 16) == 0) return flush_colors<u32, u64>(stage, to, bytes);
  SinkRows rows;
  rows.alpha_bytes = alpha_bytes;
  const int lane = static_cast<int>(threadIdx.x % kWarp);
  const int head = smaller(-misalignment(to, kChunkBytes) & (kChunkBytes - 1), bytes);
  const int chunks = (bytes - head) / kChunkBytes;
  // A lane's chunks lie 512 bytes apart, which is a whole number of four-channel pixels.
  const auto mask = alpha_bytes != 0 ? kept_bytes<kChunkBytes>(rows, head + lane * kChunkBytes) : Words<kChunkBytes>{};
  auto* aligned = reinterpret_cast<uint4*>(to + head);
  for (int i = lane; i < chunks; i += kWarp) {
    Words<2 * kChunkBytes> pair;
    set_chunk(pair, 0, stage[i]);
    set_chunk(pair, 1, stage[i + 1]);
    auto words = skip_bytes(pair, head);
    if (alpha_bytes != 0) keep_old_bytes(words, bits_as<Words<kChunkBytes>>(uint4{aligned[i]}), mask);
    aligned[i] = get_chunk(words, 0);
  }
  // Half the warp writes the bytes before the first chunk, and the other half those after the last.
  const int offset = lane < kChunkBytes ? lane : head + (chunks - 1) * kChunkBytes + lane;
  if (offset < (lane < kChunkBytes ? head : bytes) && !rows.keeps(offset))
    to[offset] = reinterpret_cast<const u8*>(stage)[offset];
}

/// The shared memory that a warp needs for store_runs(), in chunks.
OPP_HD constexpr int stage_chunks(int run_bytes) { return kWarp * run_bytes / kChunkBytes + 1; }

/// A whole warp stores its lanes' runs one after another, up to `bytes` in all. Runs longer than a chunk pass through
/// shared memory, so that each store instruction fills whole sectors.
template <int kBytes>
OPP_DEVICE void store_runs(u8* to, int bytes, int alpha_bytes, const Words<kBytes>& words, uint4* stage) {
  constexpr int kChunks = kBytes / kChunkBytes;
  const int lane = static_cast<int>(threadIdx.x % kWarp);
  const bool whole_chunks = (misalignment(to, kChunkBytes) | bytes % kChunkBytes | alpha_bytes) == 0;
  auto* aligned = reinterpret_cast<uint4*>(to);
  if (kChunks == 1 && whole_chunks) {
    if (lane * kChunkBytes < bytes) aligned[lane] = get_chunk(words, 0);
    return;
  }
#pragma unroll
  for (int i = 0; i < kChunks; ++i) stage[lane * kChunks + i] = get_chunk(words, i);
  __syncwarp();
  if (whole_chunks) {
#pragma unroll
    for (int i = lane; i < lane + kChunks * kWarp; i += kWarp) {
      if (i * kChunkBytes < bytes) aligned[i] = stage[i];
    }
  } else {
    flush_stage(stage, to, bytes, alpha_bytes);
  }
  __syncwarp();
}

/// The rare cases of store_words(), kept out of the loops that call it.
template <int kSize, int kBytes>
__device__ __noinline__ void store_words_with_care(u8* to, Words<kBytes> words, int bytes, int offset,
                                                   int alpha_bytes) {
  SinkRows rows;
  rows.alpha_bytes = alpha_bytes;
  if (bytes >= kBytes && misalignment(to, alignof(AlignedWords<kBytes>)) == 0) {
    auto* aligned = reinterpret_cast<AlignedWords<kBytes>*>(to);
    keep_old_bytes(words, AlignedWords<kBytes>{*aligned}.words, kept_bytes<kBytes>(rows, offset));
    *aligned = {words};
    return;
  }
  if (kSize < 4 && bytes >= kBytes && misalignment(to, 4) == 0) {
    auto* unaligned = reinterpret_cast<Words<kBytes>*>(to);
    keep_old_bytes(words, Words<kBytes>{*unaligned}, kept_bytes<kBytes>(rows, offset));
    *unaligned = words;
    return;
  }
  using Bits = std::conditional_t<kSize == 1, u8, std::conditional_t<kSize == 2, u16, u32>>;
#pragma unroll
  for (int i = 0; i < kBytes; i += sizeof(Bits)) {
    if (i < bytes && !rows.keeps(offset + i))
      *reinterpret_cast<Bits*>(to + i) = element_of<Bits>(words, i / sizeof(Bits));
  }
}

/// One thread stores elements of kSize bytes, from element `x` of row `y` on, but no more than `count` of them.
template <int kSize, int N>
OPP_DEVICE void store_words(const SinkRows& rows, int x, int y, const Array<u32, N>& words, int count) {
  constexpr int kBytes = 4 * N;
  u8* to = rows.row(y) + x * kSize;
  if (count * kSize < kBytes || rows.alpha_bytes != 0)
    return store_words_with_care<kSize, kBytes>(to, words, count * kSize, x * kSize, rows.alpha_bytes);
  if (misalignment(to, alignof(AlignedWords<kBytes>)) == 0) {
    *reinterpret_cast<AlignedWords<kBytes>*>(to) = {words};
    return;
  }
  // Whole words in the middle, and at most a byte and a half word at each end.
  const int head = kSize < 4 ? -misalignment(to, 4) & 3 : 0;
  if ((head & 1) != 0) to[0] = static_cast<u8>(words[0]);
  if ((head & 2) != 0) *reinterpret_cast<u16*>(to + (head & 1)) = static_cast<u16>(words[0] >> (8 * (head & 1)));
  auto* middle = reinterpret_cast<u32*>(to + head);
#pragma unroll
  for (int i = 0; i < N - 1; ++i) middle[i] = __funnelshift_r(words[i], words[i + 1], 8 * head);
  if (head == 0) middle[N - 1] = words[N - 1];
  if (head == 1 || head == 2) *reinterpret_cast<u16*>(middle + N - 1) = static_cast<u16>(words[N - 1] >> (8 * head));
  if ((head & 1) != 0) to[kBytes - 1] = static_cast<u8>(words[N - 1] >> 24);
}

}  // namespace opp::cuda
