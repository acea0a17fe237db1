// Short separable filters of bytes, in two passes: from the source's rows to sums of columns, and from those to dst.
// Sums that are whole numbers of 16 bits give what floats give, twice as many at a time.

#include <bit>

#include "cpu/strips.hpp"
#include "ops/filter/linear.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/bytes_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ops/filter/divide-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR
namespace {

constexpr int kMostTaps = 11;
/// Past this, it is quicker to convert each row to floats once, and keep it.
constexpr int kMostFloatRows = 7;

template <class Sum>
using Sums = hn::Vec<hn::ScalableTag<Sum>>[4];

/// One pass, without its taps of 0.
struct Pass {
  Pass(const Taps& given, int length) {
    for (int i = 0; i < length; ++i) {
      const auto tap = given.at<float>(i, 0);
      if (tap == 0) continue;
      places[count] = i;
      taps[count++] = tap;
      total += std::fabs(tap);
      is_whole = is_whole && tap == std::trunc(tap);
      only_adds = only_adds && tap == 1;
    }
  }

  int places[kMostTaps];
  float taps[kMostTaps];
  int count = 0;
  float total = 0;
  bool is_whole = true;
  bool only_adds = true;
};

/// Calls store(i, sums) with four vectors at a time. kTerms is the pass's count, or 0 to read that at run time.
template <class Sum, int kTerms, class T, class Store>
HWY_NOINLINE void weigh_terms(const Pass& pass, const Array<const T*, kMostTaps> rows, int count, const RowAhead ahead,
                              const Store store) {
  const hn::ScalableTag<Sum> d;
  constexpr int kLanes = hn::MaxLanes(d);
  const auto load = [&](const T* from) HWY_ATTR {
    const auto elements = hn::LoadU(hn::Rebind<T, decltype(d)>(), from);
    if constexpr (std::is_same_v<T, Sum>) {
      return elements;
    } else if constexpr (std::is_integral_v<Sum>) {
      return hn::PromoteTo(d, elements);
    } else {
      return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<decltype(d)>(), elements));
    }
  };
  const int terms = kTerms != 0 ? kTerms : pass.count;
  const bool only_adds = std::is_integral_v<Sum> && pass.only_adds;
  hn::Vec<decltype(d)> taps[kTerms != 0 ? kTerms : kMostTaps];
  for (int k = 0; k < terms; ++k) taps[k] = hn::Set(d, static_cast<Sum>(pass.taps[k]));
  for (s64 i = 0; i < count; i += s64{4} * kLanes) {
    ahead.fetch(static_cast<int>(i), 4 * kLanes);
    Sums<Sum> sums = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    const auto add = [&](const auto& joined) HWY_ATTR {
#pragma GCC unroll 5
      for (int k = 0; k < terms; ++k) {
        OPP_UNROLL_ALL
        for (s64 v = 0; v < 4; ++v) sums[v] = joined(sums[v], taps[k], load(rows[k] + i + v * kLanes));
      }
    };
    if constexpr (std::is_floating_point_v<Sum>) {
      add([&](auto sum, auto tap, auto value) HWY_ATTR { return fused_multiply_add(d, tap, value, sum); });
    } else if (only_adds) {
      add([](auto sum, auto /*tap*/, auto value) HWY_ATTR { return hn::Add(sum, value); });
    } else {
      add([](auto sum, auto tap, auto value) HWY_ATTR { return hn::Add(sum, hn::Mul(tap, value)); });
    }
    store(i, sums);
  }
}

template <class Sum, class T, class Store>
void weigh(const Pass& pass, const Array<const T*, kMostTaps>& rows, int count, RowAhead ahead, const Store& store) {
  const bool is_common = pass.count == 2 || pass.count == 3 || pass.count == 5;
  visit_int<0, 2, 3, 5>(is_common ? pass.count : 0,
                        [&](auto terms) { weigh_terms<Sum, terms>(pass, rows, count, ahead, store); });
}

template <class Sum>
struct AsSums {
  HWY_INLINE void operator()(s64 i, const Sums<Sum>& sums) const {
    const hn::ScalableTag<Sum> d;
    OPP_UNROLL_ALL
    for (int v = 0; v < 4; ++v) hn::StoreU(sums[v], d, reinterpret_cast<Sum*>(to) + i + v * hn::MaxLanes(d));
  }

  u8* to = nullptr;
};

/// Undoes the order that narrowing kVectors vectors leaves, which is block by block.
template <int kVectors, class V>
HWY_INLINE void store_narrowed(V bytes, u8* to) {
  const hn::ScalableTag<s32> d;
  static constexpr auto kOrder = [] {
    constexpr int kEach = HWY_LANES(s32) / kVectors;
    constexpr int kTogether = 4 / kVectors;
    Array<s32, HWY_LANES(s32)> order{};
    for (int i = 0; i < kEach * kVectors; ++i)
      order[i] = i % kEach / kTogether * 4 + i / kEach * kTogether + i % kTogether;
    return order;
  }();
  const hn::ScalableTag<u8> d8;
  hn::StoreU(hn::BitCast(d8, hn::TableLookupLanes(hn::BitCast(d, bytes), hn::SetTableIndices(d, kOrder.values))), d8,
             to);
}

/// n / divisor is (n * multiplier) >> (16 + shift), for n under 2^15.
struct ShortsAsBytes {
  ShortsAsBytes(int divisor, bool truncates)
      : half(static_cast<s16>(truncates ? 0 : divisor / 2)),
        shift(static_cast<int>(std::bit_width(static_cast<u32>(larger(divisor, 2) - 1))) - 1),
        multiplier(divisor == 1 ? 0 : static_cast<u16>(divide_up(1 << (16 + shift), divisor))) {}

  HWY_INLINE void operator()(s64 i, const Sums<s16>& sums) const {
    const hn::ScalableTag<s16> d;
    const hn::RebindToUnsigned<decltype(d)> du;
    const auto divided = [&](auto sum) HWY_ATTR {
      if (multiplier == 0) return sum;
      const auto positive = hn::BitCast(du, hn::Max(hn::Add(sum, hn::Set(d, half)), hn::Zero(d)));
      return hn::BitCast(d, hn::ShiftRightSame(hn::MulHigh(positive, hn::Set(du, multiplier)), shift));
    };
    OPP_UNROLL_ALL
    for (int v = 0; v < 4; v += 2) {
      store_narrowed<2>(join_halves(hn::ScalableTag<u8>(), divided(sums[v]), divided(sums[v + 1])),
                        to + i + v * hn::MaxLanes(d));
    }
  }

  s16 half;
  int shift;
  u16 multiplier;
  u8* to = nullptr;
};

/// For quotients that are finite.
struct FloatsAsBytes {
  HWY_INLINE void operator()(s64 i, const Sums<float>& sums) const {
    const hn::ScalableTag<float> d;
    const hn::RebindToSigned<decltype(d)> whole;
    hn::Vec<decltype(whole)> levels[4];
    OPP_UNROLL_ALL
    for (int v = 0; v < 4; ++v) {
      const auto value = divides ? divided_floats(d, sums[v], finish) : sums[v];
      levels[v] = finish.truncates ? hn::ConvertTo(whole, value) : hn::NearestInt(value);
    }
    const hn::ScalableTag<s16> d16;
    store_narrowed<4>(join_halves(hn::ScalableTag<u8>(), join_interleaved(d16, levels[0], levels[1]),
                                  join_interleaved(d16, levels[2], levels[3])),
                      to + i);
  }

  Finish finish;
  bool divides = finish.divisor != 1;
  u8* to = nullptr;
};

template <class Sum, class Store>
void filter_strips(const WindowJob& job, const Pass& across, const Pass& down, const Store& first_store) {
  const s64 cost = s64{sizeof(Sum)} * (4 + (job.width + job.height) / 2) / 4;
  for_each_strip(job, job.height + 2 + sizeof(Sum), cost, [&](const Strip& strip) HWY_ATTR {
    const Rows<u8> copies(job.height, strip.samples);
    const Rows<Sum> sums(2, strip.samples);
    const u8* window[kMostTaps] = {};
    Array<const u8*, kMostTaps> rows{};
    Array<const Sum*, kMostTaps> shifted{};
    for (int k = 0; k < across.count; ++k) shifted[k] = sums[0] + across.places[k] * job.channels;
    Store store = first_store;
    for (s64 y = 1 - job.height, slot = 0; y < strip.height; ++y, slot = slot + 1 == job.height ? 0 : slot + 1) {
      std::copy(window + 1, window + job.height, window);
      window[job.height - 1] = strip.source_row(y + job.height - 1, copies[slot]);
      if (y < 0) continue;
      for (int k = 0; k < down.count; ++k) rows[k] = window[down.places[k]];
      weigh<Sum>(down, rows, strip.samples, strip.source_ahead(y), AsSums<Sum>{reinterpret_cast<u8*>(sums[0])});
      store.to = strip.result_row(y, sums[1]);
      weigh<Sum>(across, shifted, strip.results, strip.result_ahead(y), store);
      strip.finish_row(y, store.to);
    }
  });
}

}  // namespace

bool byte_rows(const WindowJob& job, const SeparableJob& separable) {
  const Finish& finish = separable.finish;
  if (job.src_type != Type::u8 || finish.kind != Finish::Kind::plain || larger(job.width, job.height) > kMostTaps)
    return false;
  const Pass across(separable.across, job.width);
  const Pass down(separable.down, job.height);
  const float gain = larger(across.total, 1.0F) * larger(down.total, 1.0F);
  const bool fits_shorts = across.is_whole && down.is_whole && gain <= kHighest<s8>;
  // An even divisor has ties, which go to the even side.
  const bool divides_shorts = finish.divisor >= 1 && finish.divisor <= kHighest<u8> &&
                              std::fmod(finish.divisor, finish.truncates ? 1 : 2) == (finish.truncates ? 0 : 1);
  if (fits_shorts && job.dst_type == Type::s16 && finish.divisor == 1) {
    filter_strips<s16>(job, across, down, AsSums<s16>());
  } else if (fits_shorts && job.dst_type == Type::u8 && divides_shorts) {
    filter_strips<s16>(job, across, down, ShortsAsBytes(static_cast<int>(finish.divisor), finish.truncates));
  } else if (job.dst_type == Type::u8 && job.height <= kMostFloatRows && std::isfinite(across.total + down.total) &&
             std::isfinite(256 * gain * finish.reciprocal)) {
    filter_strips<float>(job, across, down, FloatsAsBytes{finish});
  } else {
    return false;
  }
  return true;
}
#else
bool byte_rows(const WindowJob& /*job*/, const SeparableJob& /*separable*/) { return false; }
#endif

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(byte_rows);

bool filter_bytes(const WindowJob& job, const SeparableJob& separable) {
  return HWY_DYNAMIC_DISPATCH(byte_rows)(job, separable);
}

}  // namespace opp::cpu
#endif
