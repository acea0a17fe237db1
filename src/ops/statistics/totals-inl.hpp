// The loops that make the totals of a short run of elements.

#if defined(OPP_OPS_STATISTICS_TOTALS_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef OPP_OPS_STATISTICS_TOTALS_INL_HPP
#undef OPP_OPS_STATISTICS_TOTALS_INL_HPP
#else
#define OPP_OPS_STATISTICS_TOTALS_INL_HPP
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "cpu/blocks-inl.hpp"
#include "cpu/channels-inl.hpp"
#include "ops/statistics/pass.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

/// Floats go to this many sums in turn, whatever the instruction set.
constexpr int kFloatSums = 32;

template <class Addend>
HWY_INLINE double sum_of_floats(int count, const Addend& addend) {
  double sums[kFloatSums] = {};
  int i = 0;
  for (; i + kFloatSums <= count; i += kFloatSums) {
#pragma GCC unroll 1
    for (int k = 0; k < kFloatSums; ++k) sums[k] += addend(i + k);
  }
  for (int k = 0; i + k < count; ++k) sums[k] += addend(i + k);
  for (int half = kFloatSums / 2; half > 0; half /= 2) {
    for (int k = 0; k < half; ++k) sums[k] += sums[k + half];
  }
  return sums[0];
}

template <class Sum, class Addend>
HWY_INLINE double sum_in(int count, const Addend& addend) {
  if constexpr (std::is_floating_point_v<Sum>) return sum_of_floats(count, addend);
  Sum sum = 0;
  for (int i = 0; i < count; ++i) sum += addend(i);
  return static_cast<double>(sum);
}

/// Short integers are compared and counted in lanes of their own size. There are fewer than 2^16.
template <class V, class Bound>
double count_within(const V* values, int count, Bound least, Bound most) {
  if constexpr (sizeof(V) <= 2) {
    if (least > most || least > kHighest<V> || most < kLowest<V>) return 0;
    const V low = saturate<V>(least);
    const V high = saturate<V>(most);
    int done = 0;
    double within = 0;
    if constexpr (sizeof(V) == 1) {
      const hn::ScalableTag<u8> d;
      const hn::Repartition<u64, decltype(d)> wide;
      auto outside = hn::Zero(wide);
#pragma GCC unroll 2
      for (constexpr int kLanes = hn::MaxLanes(d); done + kLanes <= count; done += kLanes) {
        const auto above =
            hn::Sub(hn::LoadU(d, reinterpret_cast<const u8*>(values) + done), hn::Set(d, static_cast<u8>(low)));
        const auto excess = hn::SaturatedSub(above, hn::Set(d, static_cast<u8>(high - low)));
        outside = hn::Add(outside, hn::SumsOf8(hn::Min(excess, hn::Set(d, 1))));
      }
      within = done - static_cast<double>(hn::GetLane(hn::SumOfLanes(wide, outside)));
    }
    values += done;
    return within +
           sum_in<u16>(count - done, [&](int i) { return static_cast<u8>((values[i] >= low) & (values[i] <= high)); });
  } else {
    return sum_in<s32>(count, [&](int i) { return (values[i] >= least) & (values[i] <= most); });
  }
}

/// The sums of the values less the pivot, or else of the distances to `others`, and those of their squares. `wanted` is
/// kSum or kSquares if the other is of no use, or else kParts. Distances take one of the two, and a sum alone takes no
/// pivot.
template <class T>
PivotedSums moments_of_floats(const T* values, const T* others, int count, double pivot, int wanted) {
  const hn::ScalableTag<double> d;
  constexpr int kLanes = hn::MaxLanes(d);
  constexpr int kSums = 16;
  const auto load = [&](const T* from) HWY_ATTR {
    if constexpr (std::is_same_v<T, double>) {
      return hn::LoadU(d, from);
    } else {
      return hn::PromoteTo(d, hn::LoadU(hn::Rebind<T, decltype(d)>(), from));
    }
  };
  hn::Vec<decltype(d)> vectors[2][kSums / kLanes];
  for (int k = 0; k < kSums / kLanes; ++k) vectors[0][k] = vectors[1][k] = hn::Zero(d);
  int i = 0;
  // Multiplying by 1 moves a sum from the adders, which also convert, to units that are idle.
  const auto one = hn::Set(d, 1);
  const auto add_all = [&](int part, const auto& term_at) HWY_ATTR __attribute__((always_inline)) {
    for (; i + kSums <= count; i += kSums) {
      prefetch_ahead<kSums * sizeof(T)>(values + i);
      if (others != nullptr) prefetch_ahead<kSums * sizeof(T)>(others + i);
      OPP_UNROLL_ALL
      for (int k = 0; k != kSums; k += kLanes) {
        const auto term = term_at(i + k);
        if (part != kSquares)
          vectors[0][k / kLanes] =
              k < kSums / 2 ? hn::MulAdd(term, one, vectors[0][k / kLanes]) : hn::Add(vectors[0][k / kLanes], term);
        if (part != kSum) vectors[1][k / kLanes] = hn::Add(vectors[1][k / kLanes], hn::Mul(term, term));
      }
    }
  };
  const auto value = [&](int at) HWY_ATTR { return load(values + at); };
  const auto difference = [&](int at) HWY_ATTR { return hn::MulSub(value(at), one, load(others + at)); };
  if (others != nullptr && wanted == kSquares) {
    add_all(kSquares, difference);
  } else if (others != nullptr) {
    add_all(kSum, [&](int at) HWY_ATTR { return hn::Abs(difference(at)); });
  } else if (wanted == kSum) {
    add_all(kSum, value);
  } else {
    add_all(kParts, [&](int at) HWY_ATTR { return hn::MulSub(value(at), one, hn::Set(d, pivot)); });
  }
  double sums[2][kSums];
  OPP_UNROLL_ALL
  for (int k = 0; k != 2 * kSums; k += kLanes)
    hn::StoreU(vectors[k / kSums][k % kSums / kLanes], d, &sums[k / kSums][k % kSums]);
  for (int k = 0; i + k < count; ++k) {
    const double term = others != nullptr ? std::fabs(double{values[i + k]} - others[i + k]) : values[i + k] - pivot;
    sums[0][k] += term;
    sums[1][k] += term * term;
  }
  for (int half = kSums / 2; half > 0; half /= 2) {
    for (auto& own : sums) {
      for (int k = 0; k < half; ++k) own[k] += own[k + half];
    }
  }
  return {pivot, static_cast<double>(count), sums[0][0], sums[1][0]};
}

/// Turns three vectors in a row into their three channels, in an order that needs no shuffles: the same lane of those
/// vectors has each channel once.
template <class D>
HWY_INLINE void split_unordered(D d, hn::Vec<D> (&v)[3]) {
  constexpr int kLanes = hn::MaxLanes(d);
  static constexpr auto kPhases = [] {
    std::array<u8, 64> phases{};
    for (int i = 0; i < 64; ++i) phases.at(i) = i % 3;
    return phases;
  }();
  const auto has = [&](int vector, int c) HWY_ATTR {
    return hn::Eq(hn::LoadU(d, kPhases.data()), hn::Set(d, (c + 2 * vector * kLanes) % 3));
  };
  const hn::Vec<D> loaded[] = {v[0], v[1], v[2]};
  for (int c = 0; c < 3; ++c)
    v[c] = hn::IfThenElse(has(0, c), loaded[0], hn::IfThenElse(has(1, c), loaded[1], loaded[2]));
}

struct ByteMoments {
  u64 count;
  Array<u64, 4> sums;
  Array<u64, 4> squares;
};

/// Those of up to 2^16 pixels, or else of their distances to `others`.
template <int C, bool kHasOthers, bool kIsMasked>
HWY_NOINLINE ByteMoments moments_of_bytes(const u8* pixels, const u8* others, const u8* mask, int count,
                                          bool needs_squares) {
  const hn::ScalableTag<u8> d;
  const hn::Repartition<s16, decltype(d)> shorts;
  const hn::Repartition<u16, decltype(d)> unsigned_shorts;
  const hn::Repartition<s32, decltype(d)> words;
  const hn::Repartition<u64, decltype(d)> wide;
  constexpr int kLanes = hn::MaxLanes(d);
  auto selected = hn::Zero(wide);
  hn::Vec<decltype(wide)> sums[C];
  hn::Vec<decltype(words)> squares[C];
  OPP_UNROLL_ALL
  for (int c = 0; c < C; ++c) {
    sums[c] = hn::Zero(wide);
    squares[c] = hn::Zero(words);
  }
  const auto load = [&](const u8* from, auto& v) HWY_ATTR {
    if constexpr (C == 3 && !kIsMasked) {
      prefetch_ahead<sizeof(v)>(from);
      OPP_UNROLL_ALL
      for (int k = 0; k < 3; ++k) {
        v[k] = hn::LoadU(d, from + k * kLanes);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
        // g++ would make masked loads of them, from the last to the first, which Zen 5's prefetcher does not follow.
        asm volatile("" : "+v"(v[k].raw));
#endif
      }
    } else {
      load_pixels(d, from, v);
    }
  };
  const auto add = [&](const u8* from, const u8* from_others, const u8* from_mask, bool with_squares) HWY_ATTR
      __attribute__((always_inline)) {
        hn::Vec<decltype(d)> v[C];
        load(from, v);
        if (kHasOthers) {
          hn::Vec<decltype(d)> w[C];
          load(from_others, w);
          for (int c = 0; c < C; ++c) v[c] = hn::Or(hn::SaturatedSub(v[c], w[c]), hn::SaturatedSub(w[c], v[c]));
        }
        if constexpr (C == 3 && !kIsMasked) split_unordered(d, v);
        if (kIsMasked) {
          prefetch_ahead<1>(from_mask);
          const auto ones = hn::Min(hn::LoadU(d, from_mask), hn::Set(d, 1));
          selected = hn::Add(selected, hn::SumsOf8(ones));
          for (int c = 0; c < C; ++c) v[c] = hn::And(v[c], hn::Sub(hn::Zero(d), ones));
        }
        OPP_UNROLL_ALL
        for (int c = 0; c < C; ++c) {
          sums[c] = hn::Add(sums[c], hn::SumsOf8(v[c]));
          if (!with_squares) continue;
          const auto even = hn::And(hn::BitCast(shorts, v[c]), hn::Set(shorts, 255));
          const auto odd = hn::BitCast(shorts, hn::ShiftRight<8>(hn::BitCast(unsigned_shorts, v[c])));
          squares[c] = hn::Add(
              squares[c], add_pair_products(words, add_pair_products(words, hn::Zero(words), even, even), odd, odd));
        }
      };
  const int whole = count - count % kLanes;
  const auto add_vectors = [&](bool with_squares) HWY_ATTR __attribute__((always_inline)) {
    for (s64 x = 0; x < whole; x += kLanes)
      add(pixels + x * C, kHasOthers ? others + x * C : nullptr, kIsMasked ? mask + x : nullptr, with_squares);
    OPP_UNROLL_ALL
    for (int c = 0; c < C; ++c) sums[c] = after_loop(sums[c]), squares[c] = after_loop(squares[c]);
  };
  needs_squares ? add_vectors(true) : add_vectors(false);
  if (whole < count) {
    u8 tails[3][C * kLanes] = {};
    std::copy(pixels + whole * C, pixels + count * C, tails[0]);
    if (kHasOthers) std::copy(others + whole * C, others + count * C, tails[1]);
    if (kIsMasked) std::copy(mask + whole, mask + count, tails[2]);
    add(tails[0], tails[1], tails[2], true);
  }
  ByteMoments moments{kIsMasked ? hn::GetLane(hn::SumOfLanes(wide, selected)) : static_cast<u64>(count), {}, {}};
  const hn::RebindToUnsigned<decltype(words)> unsigned_words;
  OPP_UNROLL_ALL
  for (int c = 0; c < C; ++c) {
    moments.sums[c] = hn::GetLane(hn::SumOfLanes(wide, sums[c]));
    moments.squares[c] = hn::GetLane(hn::SumOfLanes(unsigned_words, hn::BitCast(unsigned_words, squares[c])));
  }
  return moments;
}

template <class V>
using SumOf = std::conditional_t<sizeof(V) <= 2, s32, double>;

template <class V>
double sum_of_values(const V* values, int count) {
  int i = 0;
  double sum = 0;
  if constexpr (std::is_same_v<V, u8>) {
    const hn::ScalableTag<u8> d;
    const hn::Repartition<u64, decltype(d)> wide;
    auto sums = hn::Zero(wide);
    for (constexpr int kLanes = hn::MaxLanes(d); i + kLanes <= count; i += kLanes) {
      prefetch_ahead<1>(values + i);
      sums = hn::Add(sums, hn::SumsOf8(hn::LoadU(d, values + i)));
    }
    sum = static_cast<double>(hn::GetLane(hn::SumOfLanes(wide, sums)));
  }
  return sum + sum_in<SumOf<V>>(count - i, [&](int k) { return static_cast<SumOf<V>>(values[i + k]); });
}

template <class V>
double sum_of_products(const V* a, const V* b, int count) {
  using Factor = std::conditional_t<sizeof(V) == 1, s16, std::conditional_t<std::is_same_v<V, u16>, u32, SumOf<V>>>;
  using Sum = std::conditional_t<sizeof(V) == 2, s64, SumOf<V>>;
  return sum_in<Sum>(count, [&](int i) { return static_cast<Factor>(a[i]) * static_cast<Factor>(b[i]); });
}

/// The lower or the higher in each lane. A NaN in `next` loses, as it does in Min() and Max() only on x86.
template <bool kLowest, class Vector>
HWY_INLINE Vector more_extreme(Vector next, Vector kept) {
  if constexpr (HWY_ARCH_X86 || std::is_integral_v<hn::TFromV<Vector>>)
    return kLowest ? hn::Min(next, kept) : hn::Max(next, kept);
  return hn::IfThenElse(kLowest ? hn::Lt(next, kept) : hn::Lt(kept, next), next, kept);
}

template <class V>
struct Extremes {
  V low;
  V high;
};

/// The lowest and the highest of the values and of those known. A NaN among the values is passed over.
template <class V>
HWY_NOINLINE Extremes<V> widened(Extremes<V> known, const V* values, int count) {
  const hn::ScalableTag<V> d;
  constexpr s64 kLanes = hn::MaxLanes(d);
  const auto take = [&](V low, V high) { known = {smaller(known.low, low), larger(known.high, high)}; };
  if (count < kLanes) {
    for (int i = 0; i < count; ++i) take(values[i], values[i]);
    return known;
  }
  const auto low = hn::Set(d, known.low);
  const auto high = hn::Set(d, known.high);
  hn::Vec<decltype(d)> least[4] = {low, low, low, low};
  hn::Vec<decltype(d)> most[4] = {high, high, high, high};
  const auto look_at = [&](s64 i, int chain) HWY_ATTR {
    const auto next = hn::LoadU(d, values + i);
    least[chain] = more_extreme<true>(next, least[chain]);
    most[chain] = more_extreme<false>(next, most[chain]);
  };
  look_at(0, 0);
  // The loads in the middle are aligned, and overlap those at the ends.
  s64 i = kLanes - static_cast<s64>(reinterpret_cast<std::uintptr_t>(values) / sizeof(V) % kLanes);
  for (; i < count - 4 * kLanes; i += 4 * kLanes) {
    prefetch_ahead<4 * kLanes * sizeof(V)>(values + i);
    OPP_UNROLL_ALL
    for (int chain = 0; chain < 4; ++chain) look_at(i + chain * kLanes, chain);
  }
  OPP_UNROLL_ALL
  for (int chain = 0; chain < 4; ++chain) {
    least[chain] = after_loop(least[chain]);
    most[chain] = after_loop(most[chain]);
    look_at(smaller(i + chain * kLanes, count - kLanes), chain);
  }
  const auto lows = hn::Min(hn::Min(least[0], least[1]), hn::Min(least[2], least[3]));
  const auto highs = hn::Max(hn::Max(most[0], most[1]), hn::Max(most[2], most[3]));
  if (hn::AllTrue(d, hn::And(hn::Eq(lows, low), hn::Eq(highs, high)))) return known;
  V lanes[2][kLanes];
  hn::StoreU(lows, d, lanes[0]);
  hn::StoreU(highs, d, lanes[1]);
  for (int lane = 0; lane < kLanes; ++lane) take(lanes[0][lane], lanes[1][lane]);
  return known;
}

/// The first place of a value that is among them.
template <class V>
int index_of(V wanted, const V* values, int count) {
  const hn::ScalableTag<V> d;
  constexpr int kLanes = hn::MaxLanes(d);
  int i = 0;
  while (i + kLanes <= count && hn::AllFalse(d, hn::Eq(hn::LoadU(d, values + i), hn::Set(d, wanted)))) i += kLanes;
  while (values[i] != wanted) ++i;
  return i;
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
