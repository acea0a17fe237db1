// Gathers, lane by lane. A gather instruction is slow on many processors, and so is assembling a vector in memory.

#if defined(OPP_CPU_WARP_GATHER_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef OPP_CPU_WARP_GATHER_INL_HPP
#undef OPP_CPU_WARP_GATHER_INL_HPP
#else
#define OPP_CPU_WARP_GATHER_INL_HPP
#endif

#include <hwy/highway.h>

#include <cstring>

#include "cpu/blocks-inl.hpp"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

/// Each lane takes its bytes from base + offsets[lane].
template <class D>
HWY_INLINE hn::Vec<D> gather_lanes(D d, const u8* base, const s64* offsets) {
  using Lane = hn::TFromD<D>;
  constexpr int kLanes = hn::MaxLanes(d);
  if constexpr (kBlocksIn<D> > 1) {
    const hn::Half<D> half;
    return hn::Combine(d, gather_lanes(half, base, offsets + kLanes / 2), gather_lanes(half, base, offsets));
  } else {
    // The compiler's own vector, of which it loads each lane in one instruction.
    using Block [[gnu::vector_size(16)]] = Lane;
    Block block{};
    OPP_UNROLL_ALL
    for (int lane = 0; lane < kLanes; ++lane) {
      Lane bits;
      std::memcpy(&bits, base + offsets[lane], sizeof(bits));
      block[lane] = bits;
    }
    Lane lanes[kLanes];
    std::memcpy(lanes, &block, sizeof(block));
    return hn::LoadU(d, lanes);
  }
}

/// Vector k gets the 32-bit word k from base + offsets[lane] on.
template <class D, int kWords>
HWY_INLINE void gather_words(D d, const u8* base, const s64* offsets, hn::Vec<D> (&words)[kWords]) {
  constexpr int kLanes = hn::MaxLanes(d);
  if constexpr (kWords == 1) {
    words[0] = gather_lanes(d, base, offsets);
  } else {
    // Load k has all words of every lane whose number leaves k when divided by kWords.
    s64 strided[kWords][kLanes / kWords];
    OPP_UNROLL_ALL
    for (int lane = 0; lane < kLanes; ++lane) strided[lane % kWords][lane / kWords] = offsets[lane];
    if constexpr (kWords == 2) {
      const hn::Repartition<u64, D> wide;
      const auto even = hn::BitCast(d, gather_lanes(wide, base, strided[0]));
      const auto odd = hn::BitCast(d, gather_lanes(wide, base, strided[1]));
      words[0] = hn::OddEven(hn::DupEven(odd), even);
      words[1] = hn::OddEven(odd, hn::DupOdd(even));
    } else {
      OPP_UNROLL_ALL
      for (int k = 0; k < kWords; ++k)
        words[k] = hn::BitCast(d, load_blocks(hn::Repartition<u8, D>(), base, strided[k]));
      transpose_blocks(d, words);
    }
  }
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
