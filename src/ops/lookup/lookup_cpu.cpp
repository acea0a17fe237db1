#include <vector>

#include "cpu/parallel.hpp"
#include "cpu/prefetch.hpp"
#include "ops/lookup/job.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/blocks-inl.hpp"
#include "cpu/channels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
namespace {

using Bytes = hn::ScalableTag<u8>;

/// 256 bytes, in which a vector of indices looks up.
class ByteTable {
 public:
#if HWY_TARGET <= HWY_AVX3
  void fill(const u8* table) {
    for (s64 i = 0; i < 4; ++i) parts_[i] = hn::LoadU(Bytes(), table + 64 * i);
  }

  /// Two permutations of words reach the whole table, as pairs of entries. Highway 1.0.3 has no operation for them.
  HWY_INLINE hn::Vec<Bytes> operator()(hn::Vec<Bytes> indices) const {
    const __m512i bytes = indices.raw;
    const auto pair_at = [&](__m512i index, __mmask32 upper) HWY_ATTR {
      return _mm512_mask_blend_epi16(upper, _mm512_permutex2var_epi16(parts_[0].raw, index, parts_[1].raw),
                                     _mm512_permutex2var_epi16(parts_[2].raw, index, parts_[3].raw));
    };
    const auto with_bit = [&](s16 bit) HWY_ATTR { return _mm512_test_epi16_mask(bytes, _mm512_set1_epi16(bit)); };
    const __m512i even = pair_at(_mm512_srli_epi16(bytes, 1), with_bit(0x80));
    const __m512i odd = pair_at(_mm512_srli_epi16(bytes, 9), _mm512_movepi16_mask(bytes));
    return hn::Vec<Bytes>{_mm512_mask_blend_epi8(0xaaaaaaaaaaaaaaaa, _mm512_mask_srli_epi16(even, with_bit(1), even, 8),
                                                 _mm512_mask_slli_epi16(odd, ~with_bit(0x100), odd, 8))};
  }

 private:
  hn::Vec<Bytes> parts_[4];
#else
  /// A part is the change from one block of 16 entries to the next, within each half of the table.
  void fill(const u8* table) {
    const auto block = [&](s64 i) HWY_ATTR { return hn::LoadDup128(Bytes(), table + 16 * i); };
    for (s64 i = 0; i < 16; ++i) parts_[i] = i % 8 == 0 ? block(i) : hn::Xor(block(i), block(i - 1));
  }

  /// A shuffle of x86 heeds an index's low four bits, and gives 0 if it is negative. So the changes add up as far as
  /// the index's own block.
  HWY_INLINE hn::Vec<Bytes> operator()(hn::Vec<Bytes> indices) const {
    const Bytes d;
    auto rest = hn::And(indices, hn::Set(d, 127));
    hn::Vec<Bytes> halves[] = {hn::Zero(d), hn::Zero(d)};
    OPP_UNROLL_ALL
    for (int i = 0; i < 8; ++i) {
      OPP_UNROLL_ALL
      for (int half = 0; half < 2; ++half)
        halves[half] = after_loop(hn::Xor(halves[half], hn::TableLookupBytesOr0(parts_[8 * half + i], rest)));
      rest = after_loop(hn::Sub(rest, hn::Set(d, 16)));
    }
    return hn::IfThenElse(hn::TestBit(indices, hn::Set(d, 128)), halves[1], halves[0]);
  }

 private:
  hn::Vec<Bytes> parts_[16];
#endif
};

template <int C>
s64 look_up_pixels(const u8* entries, const u8* from, u8* to, s64 count) {
  constexpr s64 kLanes = hn::MaxLanes(Bytes());
  if (count < kLanes) return 0;
  ByteTable tables[C];
  for (s64 c = 0; c < C; ++c) tables[c].fill(entries + 256 * c);
  s64 done = 0;
  for (; done + kLanes <= count; done += kLanes) {
    hn::Vec<Bytes> channels[C];
    load_pixels(Bytes(), from + done * C, channels);
    OPP_UNROLL_ALL
    for (int c = 0; c < C; ++c) channels[c] = tables[c](channels[c]);
    store_pixels(Bytes(), channels, to + done * C);
  }
  return done;
}

}  // namespace
#endif

/// Each channel has 256 entries. Returns how many pixels it has looked up: whole vectors, or none where a byte at a
/// time is quicker.
s64 look_up_vectors([[maybe_unused]] const u8* entries, [[maybe_unused]] int channels, [[maybe_unused]] const u8* from,
                    [[maybe_unused]] u8* to, [[maybe_unused]] s64 count) {
  s64 done = 0;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  visit_int<1, 2, 3, 4>(
      channels, [&]<int C>(std::integral_constant<int, C>) { done = look_up_pixels<C>(entries, from, to, count); });
#endif
  return done;
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(look_up_vectors);

namespace {

/// Calls function(channel, element) for each of dst's elements that is written, from the pixel that `skip` returns on.
template <class In, class Out, class Function, class Skip>
void each_element(const LookupJob& job, s64 cost, const Function& shared, const Skip& skip) {
  const bool keeps = job.dst.alpha_bytes != 0;
  visit_int<1, 2, 3, 4>(keeps ? 4 : job.channels, [&]<int C>(std::integral_constant<int, C>) {
    for_each_segment(job.size, cost, [&](s64 x, s64 y, s64 count) {
      // A copy, which the stores cannot be taken to change.
      const Function function = shared;
      const bool palette = job.is_palette;
      const int last = job.channels - 1;
      const int written = keeps ? 3 : C;
      const In* from = reinterpret_cast<const In*>(job.src.row(y)) + (palette ? x / C : x);
      Out* to = reinterpret_cast<Out*>(job.dst.row(y)) + x;
      const s64 pixels = count / C;
#pragma GCC unroll 4
      for (s64 i = keeps || (palette && C > 1) ? 0 : skip(from, to, pixels); i < pixels; ++i) {
        for (int c = 0; c < C; ++c) {
          if (C < 4 || c < written)
            to[i * C + c] = function(C < 4 ? c : smaller(c, last), from[palette ? i : i * C + c]);
        }
      }
    });
  });
}

constexpr auto kSkipNothing = [](const void* /*from*/, void* /*to*/, s64 /*count*/) { return s64{0}; };

/// Looks up in a table that has an entry for each value of In, for each channel.
template <class In, class Out>
void look_up_whole(const LookupJob& job, const Out* table) {
  const auto entry = [table](int channel, In index) { return table[(s64{channel} << (8 * sizeof(In))) + index]; };
  if constexpr (sizeof(In) == 1 && sizeof(Out) == 1) {
    each_element<u8, u8>(job, 4, entry, [&](const u8* from, u8* to, s64 count) {
      return HWY_DYNAMIC_DISPATCH(look_up_vectors)(table, job.channels, from, to, count);
    });
  } else {
    each_element<In, Out>(job, 8, entry, kSkipNothing);
  }
}

template <class Out, class Function>
void look_up_bytes(const LookupJob& job, const Function& function) {
  alignas(64) Out table[4 * 256];
  for (int i = 0; i < job.channels * 256; ++i) table[i] = function(i / 256, static_cast<u8>(i));
  look_up_whole<u8>(job, table);
}

}  // namespace

void look_up(const LookupJob& job, const Tables& tables) {
  visit_bits(job.dst_type, [&]<class Out>(Out) {
    const auto entry = [tables](int channel, u32 index) { return tables.tables[channel].entry<Out>(index); };
    job.src_type == Type::u8 ? look_up_bytes<Out>(job, entry) : each_element<u16, Out>(job, 8, entry, kSkipNothing);
  });
}

void look_up(const LookupJob& job, const Curves& curves) {
  constexpr s64 kCurveCost = 100;
  if (job.is_of_bytes()) return look_up_bytes<u8>(job, curves);
  TypeSet<u16, s16, float>::visit(job.src_type, [&]<class T>(T) {
    if constexpr (sizeof(T) == 2) {
      const s64 entries = s64{job.channels} << 16;
      if (job.size.width * job.size.height > 2 * entries) {
        std::vector<u16> table(entries);
        parallel_for(entries, entries * kCurveCost, [&](s64 begin, s64 end) {
          for (s64 i = begin; i < end; ++i)
            table[i] = static_cast<u16>(curves(static_cast<int>(i >> 16), static_cast<T>(i)));
        });
        return look_up_whole<u16>(job, table.data());
      }
    }
    each_element<T, T>(
        job, kCurveCost, [&](int channel, T pixel) __attribute__((noinline)) { return curves(channel, pixel); },
        kSkipNothing);
  });
}

void look_up(const LookupJob& job, const TransferOfBytes& transfer) { look_up_bytes<u8>(job, transfer); }

}  // namespace opp::cpu
#endif
