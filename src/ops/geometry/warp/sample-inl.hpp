// Sums the windows of a warp's block.

#if defined(OPP_CPU_WARP_SAMPLE_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef OPP_CPU_WARP_SAMPLE_INL_HPP
#undef OPP_CPU_WARP_SAMPLE_INL_HPP
#else
#define OPP_CPU_WARP_SAMPLE_INL_HPP
#endif

#include <hwy/highway.h>

#include <cstring>

#include "ops/geometry/warp/block_cpu.hpp"
#include "ops/geometry/warp/gather-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

/// Hides what the compiler knows of a value, such as the few for each of which it would unroll a loop.
template <class T>
HWY_INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

/// A copy that the compiler leaves as one load and one store. It would otherwise assemble vectors, which is slower.
template <int kBytes>
HWY_INLINE void copy_piece(const u8* from, void* to) {
  std::memcpy(to, from, kBytes);
  asm volatile("");
}

template <int kBytes>
void pick_windows(const WarpJob& job, const WarpBlock& block, int begin, int end, u8* pixels) {
  // One wider move is cheaper than two exact ones, and the next pixel overwrites the excess.
  constexpr int kMoved = kBytes % 3 == 0 ? kBytes / 3 * 4 : kBytes;
  const u8* source = job.image.src.first;
  const s32* offsets = block.offsets + begin;
#pragma GCC unroll 1
  for (u8* to = pixels + s64{begin} * kBytes; offsets < block.offsets + end;
       offsets += kWarpGroup, to += s64{kWarpGroup} * kBytes) {
#pragma GCC unroll 16
    for (s64 i = 0; i < kWarpGroup; ++i) copy_piece<kMoved>(source + offsets[i], to + i * kBytes);
  }
}

#if HWY_TARGET != HWY_SCALAR

using Floats = hn::CappedTag<float, kWarpGroup>;
using FloatVector = hn::Vec<Floats>;
inline constexpr int kFloatLanes = hn::MaxLanes(Floats());

template <bool kSkipsZeros>
HWY_INLINE FloatVector add_taps(FloatVector sum, FloatVector weight, FloatVector value) {
  const FloatVector added = fused_multiply_add(Floats(), weight, value, sum);
  return kSkipsZeros ? hn::IfThenElse(hn::Eq(weight, hn::Zero(Floats())), sum, added) : added;
}

/// The nearest whole numbers, which are small.
HWY_INLINE auto round_sums(FloatVector sums, FloatVector gain) {
  const hn::RebindToSigned<Floats> di;
  const FloatVector magic = hn::Set(Floats(), kWholeMagic);
  return hn::Sub(hn::BitCast(di, fused_multiply_add(Floats(), sums, gain, magic)), hn::BitCast(di, magic));
}

template <class T>
HWY_INLINE auto to_elements(FloatVector sums, FloatVector gain) {
  if constexpr (std::is_integral_v<T>) {
    return hn::DemoteTo(hn::Rebind<T, Floats>(), round_sums(sums, gain));
  } else {
    return sums;
  }
}

/// The order that packs a block's pixels of four elements into pixels of three.
template <int kSize>
inline constexpr auto kWithoutFourth = [] {
  Array<u8, 16> order{};
  for (int i = 0; i < 12; ++i) order[i] = static_cast<u8>(i / (3 * kSize) * 4 * kSize + i % (3 * kSize));
  return order;
}();

/// Packs pixels `begin` to `end` so.
template <int kSize>
HWY_INLINE void drop_fourth(const void* padded, s64 begin, s64 end, u8* pixels) {
  const hn::Full128<u8> d;
  const auto order = hn::LoadU(d, kWithoutFourth<kSize>.values);
#pragma GCC unroll 4
  for (s64 i = begin; i < end; i += 4 / kSize)
    hn::StoreU(hn::TableLookupBytes(hn::Load(d, static_cast<const u8*>(padded) + 4 * kSize * i), order), d,
               pixels + 3 * kSize * i);
}

/// The weights of tap k, where load(k) reads those that a block holds.
template <int K, class Load>
HWY_INLINE FloatVector weights_of_tap(s64 k, const Load& load) {
  return K == 2 && k == 0 ? hn::Sub(hn::Set(Floats(), 1), load(1)) : load(k);
}

/// Element `index` of the bytes in each 32-bit lane.
template <class T, class V>
HWY_INLINE FloatVector element_in_lanes(V words, int index) {
  const hn::RebindToSigned<Floats> di;
  if constexpr (std::is_floating_point_v<T>) {
    return hn::BitCast(Floats(), words);
  } else if constexpr (std::is_signed_v<T>) {
    const auto lanes = hn::BitCast(di, words);
    return hn::ConvertTo(Floats(), hn::ShiftRight<16>(index == 0 ? hn::ShiftLeft<16>(lanes) : lanes));
  } else if (sizeof(T) == 1 && (index == 1 || index == 2)) {
    static constexpr u32 kOrders[2][4] = {{0x80808001, 0x80808005, 0x80808009, 0x8080800d},
                                          {0x80808002, 0x80808006, 0x8080800a, 0x8080800e}};
    const auto order = hn::LoadDup128(hn::RebindToUnsigned<Floats>(), kOrders[index - 1]);
    return hn::ConvertTo(Floats(), hn::BitCast(di, hn::TableLookupBytesOr0(words, order)));
  } else {
    const auto shifted = hn::BitCast(di, hn::ShiftRightSame(words, index * 8 * int{sizeof(T)}));
    return hn::ConvertTo(Floats(), (index + 1) * sizeof(T) == 4 ? shifted : hn::And(shifted, hn::Set(di, kHighest<T>)));
  }
}

/// Each lane's channels as its first bytes. Only a filter with negative weights overshoots.
template <bool kOvershoots, int C>
HWY_INLINE auto pack_bytes(const FloatVector (&sums)[C], FloatVector gain) {
  const Floats d;
  const hn::RebindToUnsigned<Floats> du;
  auto word = hn::Zero(du);
#pragma GCC unroll 4
  for (int c = 0; c < C; ++c) {
    const FloatVector level = kOvershoots ? hn::Min(hn::Max(sums[c], hn::Zero(d)), hn::Set(d, 255)) : sums[c];
    // This sum has the rounded level in its lowest byte, and other bits only in its highest.
    const auto bits = hn::BitCast(du, fused_multiply_add(d, level, gain, hn::Set(d, 0x1p23F)));
    word = hn::Or(word, c == 0 && C == 4 ? hn::And(bits, hn::Set(du, 255)) : hn::ShiftLeftSame(bits, 8 * c));
  }
  return word;
}

/// A lane for each pixel, which suits small ones. K of 0 is the job's taps.
template <class T, int C, int K, bool kSkipsZeros>
HWY_NOINLINE void sum_windows_by_lane(const WarpJob& job, const WarpBlock& block, int begin, int end, u8* pixels) {
  constexpr int kTapsAtOnce = K == 4 && C * sizeof(T) <= 4 ? 4 : 2;
  constexpr int kPieceBytes = kTapsAtOnce * C * sizeof(T);
  constexpr int kWords = kPieceBytes <= 4 ? 1 : kPieceBytes <= 8 ? 2 : 4;
  const int taps = K > 0 ? K : opaque(job.taps());
  const int per_row = taps / kTapsAtOnce;
  const SourceRows src = job.image.src;
  const Floats d;
  const FloatVector gain = hn::Set(d, job.floats.gain);
  const hn::RebindToUnsigned<Floats> du;

#pragma GCC unroll 1
  for (s64 i = begin; i < end; i += kFloatLanes) {
    s64 offsets[kFloatLanes];
    OPP_UNROLL_ALL
    for (int lane = 0; lane < kFloatLanes; ++lane) offsets[lane] = block.offsets[i + lane];
    const auto across = [&](s64 k) HWY_ATTR { return hn::Load(d, &block.across[k][i]); };
    const auto down = [&](s64 r) HWY_ATTR { return hn::Load(d, &block.down[r][i]); };
    FloatVector sums[C];
    for (FloatVector& sum : sums) sum = hn::Set(d, kEmptySum);
    const auto add_row = [&](int r) HWY_ATTR __attribute__((always_inline)) {
      FloatVector row[C];
      for (FloatVector& sum : row) sum = hn::Set(d, kEmptySum);
      for (s64 piece = 0; piece < per_row; ++piece) {
        hn::Vec<decltype(du)> words[kWords];
        // The compiler would otherwise add the step to each lane's offset.
        gather_words(du, opaque(src.row(r) + piece * kPieceBytes), offsets, words);
#pragma GCC unroll 16
        for (int e = 0; e < kTapsAtOnce * C; ++e) {
          constexpr int kPerWord = 4 / sizeof(T);
          row[e % C] = add_taps<kSkipsZeros>(row[e % C], weights_of_tap<K>(piece * kTapsAtOnce + e / C, across),
                                             element_in_lanes<T>(words[e / kPerWord], e % kPerWord));
        }
      }
#pragma GCC unroll 4
      for (int c = 0; c < C; ++c) sums[c] = add_taps<kSkipsZeros>(sums[c], weights_of_tap<K>(r, down), row[c]);
    };
    if constexpr (K == 2) add_row(0);
    for (int r = K == 2 ? 1 : 0; r < taps; ++r) add_row(r);
    const hn::Rebind<T, Floats> dt;
    T* to = reinterpret_cast<T*>(pixels) + i * C;
    if constexpr (C == 1) hn::StoreU(to_elements<T>(sums[0], gain), dt, to);
    if constexpr (C == 2) hn::StoreInterleaved2(to_elements<T>(sums[0], gain), to_elements<T>(sums[1], gain), dt, to);
    if constexpr (C > 2) {
      const hn::Repartition<u8, Floats> d8;
      const auto bytes = hn::BitCast(d8, pack_bytes<(K != 2)>(sums, gain));
      C == 4
          ? hn::StoreU(bytes, d8, to)
          : store_blocks(hn::TableLookupBytes(bytes, hn::LoadDup128(d8, kWithoutFourth<1>.values)), d8, to, kEvery<12>);
    }
  }
}

/// A 16-byte block of the vector for each pixel, which suits large ones. K of 0 is the job's taps.
template <class T, int C, int K, bool kSkipsZeros>
HWY_NOINLINE void sum_windows_by_block(const WarpJob& job, const WarpBlock& block, int begin, int end, u8* pixels) {
  constexpr int kSize = sizeof(T);
  constexpr int kTapsAtOnce = kSize == 4 ? 1 : 2;
  constexpr int kPixelsAtOnce = kFloatLanes / 4;
  const int taps = K > 0 ? K : opaque(job.taps());
  const SourceRows src = job.image.src;
  const Floats d;
  const FloatVector gain = hn::Set(d, job.floats.gain);
  const hn::Repartition<u8, Floats> d8;
  const hn::RebindToSigned<Floats> di;

  // Shuffles that widen each tap of a load, and one that gives each pixel its weight.
  static constexpr auto kTables = [] {
    Array<Array<u8, 64>, kTapsAtOnce + 1> tables{};
    for (int i = 0; i < 64; ++i) {
      // A signed element goes to the top of its lane, from where a shift extends its sign.
      const int part = i % 4 - (std::is_signed_v<T> ? 4 - kSize : 0);
      const int channel = i % 16 / 4;
      for (int k = 0; k < kTapsAtOnce; ++k)
        tables[k][i] =
            static_cast<u8>(part >= 0 && part < kSize && channel < C ? (k * C + channel) * kSize + part : 0x80);
      tables[kTapsAtOnce][i] = static_cast<u8>(i / 16 * 4 + i % 4);
    }
    return tables;
  }();
  const auto spread = hn::LoadU(d8, kTables[kTapsAtOnce].values);
  const auto weights = [&](const float* first) {
    return hn::BitCast(d, hn::TableLookupBytes(hn::LoadDup128(d8, reinterpret_cast<const u8*>(first)), spread));
  };

  // Floats lose their fourth lane in the register, and shorter elements in a pass of their own.
  constexpr bool kPadded = C == 3 && kSize < 4;
  alignas(64) T padded[kPadded ? 4 * kWarpBlock : 1];
  alignas(64) static constexpr s32 kThreeOfFour[16] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14};
  const auto without_fourth = hn::IndicesFromVec(d, hn::And(hn::Load(di, kThreeOfFour), hn::Set(di, kFloatLanes - 1)));
#pragma GCC unroll 1
  for (s64 i = begin; i < end; i += kPixelsAtOnce) {
    FloatVector across[K > 0 ? K : kMostWarpTaps];
    for (int k = 0; k < taps; ++k)
      across[k] = weights_of_tap<K>(k, [&](s64 held) HWY_ATTR { return weights(&block.across[held][i]); });
    const auto down = [&](s64 held) HWY_ATTR { return weights(&block.down[held][i]); };
    s64 offsets[kPixelsAtOnce];
    for (int p = 0; p < kPixelsAtOnce; ++p) offsets[p] = block.offsets[i + p];
    FloatVector sum = hn::Set(d, kEmptySum);
    for (int r = 0; r < taps; ++r) {
      FloatVector row = hn::Set(d, kEmptySum);
      for (s64 first = 0; first < taps; first += kTapsAtOnce) {
        const auto bytes = load_blocks(d8, opaque(src.row(r)) + first * C * kSize, offsets);
#pragma GCC unroll 4
        for (int k = 0; k < kTapsAtOnce; ++k) {
          FloatVector values = hn::BitCast(d, bytes);
          if constexpr (std::is_integral_v<T>) {
            const auto lanes = hn::BitCast(di, hn::TableLookupBytesOr0(bytes, hn::LoadU(d8, kTables[k].values)));
            values = hn::ConvertTo(d, std::is_signed_v<T> ? hn::ShiftRight<16>(lanes) : lanes);
          }
          row = add_taps<kSkipsZeros>(row, across[first + k], values);
        }
      }
      sum = add_taps<kSkipsZeros>(sum, weights_of_tap<K>(r, down), row);
    }
    if constexpr (C == 3 && !kPadded) sum = hn::TableLookupLanes(sum, without_fourth);
    hn::StoreU(to_elements<T>(sum, gain), hn::Rebind<T, Floats>(),
               kPadded ? padded + 4 * i : reinterpret_cast<T*>(pixels) + C * i);
  }
  if constexpr (kPadded) drop_fourth<kSize>(padded, begin, end, pixels);
}

template <int K>
HWY_INLINE bool has_zero_weight(const WarpBlock& block, int begin, int end) {
  const Floats d;
  auto found = hn::FirstN(d, 0);
  for (s64 i = begin; i < end; i += kFloatLanes) {
    OPP_UNROLL_ALL
    for (int k = 0; k < 2 * K; ++k) {
      const auto load = [&](s64 held) HWY_ATTR { return hn::Load(d, &(k < K ? block.across : block.down)[held][i]); };
      found = hn::Or(found, hn::Eq(weights_of_tap<K>(k % K, load), hn::Zero(d)));
    }
  }
  return !hn::AllFalse(d, found);
}

template <class T, int C>
inline constexpr bool kIsSummedByLane = C <= 2 || C * sizeof(T) <= 4;

/// A float of weight 0 is skipped. That takes a third of the instructions, and most blocks have no such weight.
template <class T, int C, int K, bool kSkipsZeros = std::is_floating_point_v<T>>
void sum_windows(const WarpJob& job, const WarpBlock& block, int begin, int end, u8* pixels) {
  if constexpr (kSkipsZeros && K * C > 2) {
    if (!has_zero_weight<K>(block, begin, end)) return sum_windows<T, C, K, false>(job, block, begin, end, pixels);
  }
  if constexpr (kIsSummedByLane<T, C>) {
    sum_windows_by_lane<T, C, K, kSkipsZeros>(job, block, begin, end, pixels);
  } else {
    sum_windows_by_block<T, C, K, kSkipsZeros>(job, block, begin, end, pixels);
  }
}

#endif

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
