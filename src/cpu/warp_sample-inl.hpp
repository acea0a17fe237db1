// Sums the windows of a warp's block. None uses a gather instruction, which is slow on many processors.

#if defined(OPP_CPU_WARP_SAMPLE_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef OPP_CPU_WARP_SAMPLE_INL_HPP
#undef OPP_CPU_WARP_SAMPLE_INL_HPP
#else
#define OPP_CPU_WARP_SAMPLE_INL_HPP
#endif

#include <hwy/highway.h>

#include <cstring>

#include "cpu/vector-inl.hpp"
#include "cpu/warp_block.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

template <int kBytes>
void pick_windows(const WarpJob& job, const WarpBlock& block, int begin, int end, u8* pixels) {
  // One wider move is cheaper than two exact ones, and the next pixel overwrites the excess.
  constexpr int kMoved = kBytes % 3 == 0 ? kBytes / 3 * 4 : kBytes;
  const u8* source = job.image.src.first;
#pragma GCC unroll 4
  for (s64 i = begin; i < end; ++i) std::memcpy(pixels + i * kBytes, source + block.offsets[i], kMoved);
}

#if HWY_TARGET != HWY_SCALAR

using Floats = hn::CappedTag<float, kWarpGroup>;
using FloatVector = hn::Vec<Floats>;
inline constexpr int kFloatLanes = hn::MaxLanes(Floats());

/// Hides a number's range from the compiler, which would otherwise unroll a loop for each value.
HWY_INLINE int opaque(int value) {
  asm("" : "+r"(value));
  return value;
}

template <class T>
HWY_INLINE FloatVector add_taps(FloatVector sum, FloatVector weight, FloatVector value) {
  const FloatVector added = fused_multiply_add(Floats(), weight, value, sum);
  return std::is_integral_v<T> ? added : hn::IfThenElse(hn::Eq(weight, hn::Zero(Floats())), sum, added);
}

template <class T>
HWY_INLINE auto to_elements(FloatVector sums) {
  if constexpr (std::is_integral_v<T>) {
    return hn::DemoteTo(hn::Rebind<T, Floats>(), hn::NearestInt(sums));
  } else {
    return sums;
  }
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
  } else {
    const auto shifted = hn::BitCast(di, hn::ShiftRightSame(words, index * 8 * int{sizeof(T)}));
    return hn::ConvertTo(Floats(), (index + 1) * sizeof(T) == 4 ? shifted : hn::And(shifted, hn::Set(di, kHighest<T>)));
  }
}

/// One or two channels: a lane for each pixel. The windows are first copied side by side. K of 0 is the job's taps.
template <class T, int C, int K>
void sum_windows_by_lane(const WarpJob& job, const WarpBlock& block, int begin, int end, u8* pixels) {
  constexpr int kTapsAtOnce = K == 4 && C * sizeof(T) <= 4 ? 4 : 2;
  constexpr int kPieceBytes = kTapsAtOnce * C * sizeof(T);
  constexpr int kWords = divide_up(kPieceBytes, 4);
  constexpr int kMostTaps = K > 0 ? K : kMostWarpTaps;
  constexpr int kChunk = K == 2 ? 64 : 32;
  const int taps = K > 0 ? K : opaque(job.taps());
  const int per_row = taps / kTapsAtOnce;
  const SourceRows src = job.image.src;
  const Floats d;
  const hn::RebindToUnsigned<Floats> du;
  alignas(64) u32 pieces[kMostTaps * kMostTaps / kTapsAtOnce][kChunk * kWords];

  for (int first = begin; first < end; first += kChunk) {
    const int count = smaller(kChunk, end - first);
#pragma GCC unroll 1
    for (int piece = 0; piece < (K == 2 ? 1 : taps * per_row); ++piece) {
      const u8* base = src.row(piece / per_row) + piece % per_row * kPieceBytes;
#pragma GCC unroll 4
      for (s64 i = 0; i < count; ++i) {
        const u8* window = base + block.offsets[first + i];
        std::memcpy(&pieces[piece][i * kWords], window, 4 * kWords);
        if constexpr (K == 2) std::memcpy(&pieces[1][i * kWords], window + src.step, 4 * kWords);
      }
    }
    for (s64 i = 0; i < count; i += kFloatLanes) {
      FloatVector sums[2] = {hn::Set(d, kEmptySum), hn::Set(d, kEmptySum)};
      for (int r = 0; r < taps; ++r) {
        FloatVector row[2] = {hn::Set(d, kEmptySum), hn::Set(d, kEmptySum)};
        for (int piece = 0; piece < per_row; ++piece) {
          hn::Vec<decltype(du)> words[kWords];
          const u32* from = &pieces[r * per_row + piece][i * kWords];
          if constexpr (kWords == 1) words[0] = hn::Load(du, from);
          if constexpr (kWords == 2) {
            words[0] = hn::ConcatEven(du, hn::Load(du, from + kFloatLanes), hn::Load(du, from));
            words[1] = hn::ConcatOdd(du, hn::Load(du, from + kFloatLanes), hn::Load(du, from));
          }
          if constexpr (kWords == 4) hn::LoadInterleaved4(du, from, words[0], words[1], words[2], words[3]);
#pragma GCC unroll 8
          for (int e = 0; e < kTapsAtOnce * C; ++e) {
            constexpr int kPerWord = 4 / sizeof(T);
            row[e % C] = add_taps<T>(row[e % C], hn::Load(d, &block.across[piece * kTapsAtOnce + e / C][first + i]),
                                     element_in_lanes<T>(words[e / kPerWord], e % kPerWord));
          }
        }
        for (int c = 0; c < C; ++c) sums[c] = add_taps<T>(sums[c], hn::Load(d, &block.down[r][first + i]), row[c]);
      }
      const hn::Rebind<T, Floats> dt;
      T* to = reinterpret_cast<T*>(pixels) + (first + i) * C;
      if constexpr (C == 1) hn::StoreU(to_elements<T>(sums[0]), dt, to);
      if constexpr (C == 2) hn::StoreInterleaved2(to_elements<T>(sums[0]), to_elements<T>(sums[1]), dt, to);
    }
  }
}

/// Three or four channels: a 16-byte block of the vector for each pixel. K of 0 is the job's taps.
template <class T, int C, int K>
void sum_windows_by_block(const WarpJob& job, const WarpBlock& block, int begin, int end, u8* pixels) {
  constexpr int kSize = sizeof(T);
  constexpr int kTapsAtOnce = kSize == 4 ? 1 : kSize == 1 && K == 4 ? 4 : 2;
  constexpr int kPixelsAtOnce = kFloatLanes / 4;
  const int taps = K > 0 ? K : opaque(job.taps());
  const SourceRows src = job.image.src;
  const Floats d;
  const hn::Repartition<u8, Floats> d8;
  const hn::RebindToSigned<Floats> di;

  // Shuffles that widen each tap of a load, that give each pixel its weight, and that drop a fourth channel.
  static constexpr auto kTables = [] {
    Array<Array<u8, 64>, kTapsAtOnce + 2> tables{};
    for (int i = 0; i < 64; ++i) {
      // A signed element goes to the top of its lane, from where a shift extends its sign.
      const int part = i % 4 - (std::is_signed_v<T> ? 4 - kSize : 0);
      const int channel = i % 16 / 4;
      for (int k = 0; k < kTapsAtOnce; ++k)
        tables[k][i] =
            static_cast<u8>(part >= 0 && part < kSize && channel < C ? (k * C + channel) * kSize + part : 0x80);
      tables[kTapsAtOnce][i] = static_cast<u8>(i / 16 * 4 + i % 4);
      tables[kTapsAtOnce + 1][i] = static_cast<u8>((i / (3 * kSize) * 4 * kSize + i % (3 * kSize)) % 16);
    }
    return tables;
  }();
  const auto spread = hn::LoadU(d8, kTables[kTapsAtOnce].values);
  const auto weights = [&](const float* first) {
    return hn::BitCast(d, hn::TableLookupBytes(hn::LoadDup128(d8, reinterpret_cast<const u8*>(first)), spread));
  };

  alignas(64) T padded[C == 3 ? 4 * kWarpBlock : 1];
  T* results = C == 3 ? padded : reinterpret_cast<T*>(pixels);
  for (s64 i = begin; i < end; i += kPixelsAtOnce) {
    FloatVector across[K > 0 ? K : kMostWarpTaps];
    for (int k = 0; k < taps; ++k) across[k] = weights(&block.across[k][i]);
    s64 offsets[kPixelsAtOnce];
    for (int p = 0; p < kPixelsAtOnce; ++p) offsets[p] = block.offsets[i + p];
    FloatVector sum = hn::Set(d, kEmptySum);
    for (int r = 0; r < taps; ++r) {
      FloatVector row = hn::Set(d, kEmptySum);
      for (s64 first = 0; first < taps; first += kTapsAtOnce) {
        const auto bytes = load_blocks(d8, src.row(r) + first * C * kSize, offsets);
#pragma GCC unroll 4
        for (int k = 0; k < kTapsAtOnce; ++k) {
          FloatVector values = hn::BitCast(d, bytes);
          if constexpr (std::is_integral_v<T>) {
            const auto lanes = hn::BitCast(di, hn::TableLookupBytesOr0(bytes, hn::LoadU(d8, kTables[k].values)));
            values = hn::ConvertTo(d, std::is_signed_v<T> ? hn::ShiftRight<16>(lanes) : lanes);
          }
          row = add_taps<T>(row, across[first + k], values);
        }
      }
      sum = add_taps<T>(sum, weights(&block.down[r][i]), row);
    }
    hn::StoreU(to_elements<T>(sum), hn::Rebind<T, Floats>(), results + 4 * i);
  }
  if constexpr (C == 3) {
    const hn::Full128<u8> d16;
    const auto drop_fourth = hn::LoadU(d16, kTables[kTapsAtOnce + 1].values);
#pragma GCC unroll 4
    for (s64 i = begin; i < end; i += 4 / kSize)
      hn::StoreU(hn::TableLookupBytes(hn::Load(d16, reinterpret_cast<const u8*>(padded + 4 * i)), drop_fourth), d16,
                 pixels + 3 * kSize * i);
  }
}

#endif

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
