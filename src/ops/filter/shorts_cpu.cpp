// Separable filters of bytes whose sums are whole numbers of 16 bits. They give what floats give, twice as many at a
// time.

#include <bit>

#include "cpu/strips.hpp"
#include "ops/filter/linear.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/shorts_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR
namespace {

constexpr int kMostTaps = 11;

/// One pass, without its taps of 0.
struct ShortTaps {
  /// Returns false if a tap is not a whole number.
  bool read(const Taps& given, int length) {
    for (int i = 0; i < length; ++i) {
      const auto tap = given.at<float>(i, 0);
      if (tap != std::trunc(tap) || std::fabs(tap) > kHighest<s8>) return false;
      if (tap == 0) continue;
      places[count] = i;
      taps[count++] = static_cast<s16>(tap);
      total += std::abs(static_cast<int>(tap));
    }
    return count > 0;
  }

  int places[kMostTaps];
  s16 taps[kMostTaps];
  int count = 0;
  int total = 0;
};

/// n / divisor is (n * multiplier) >> (16 + shift), for n under 2^15.
struct ShortDivision {
  ShortDivision(int divisor, bool truncates)
      : half(static_cast<s16>(truncates ? 0 : divisor / 2)),
        shift(static_cast<int>(std::bit_width(static_cast<u32>(larger(divisor, 2) - 1))) - 1),
        multiplier(divisor == 1 ? 0 : static_cast<u16>(divide_up(1 << (16 + shift), divisor))) {}

  s16 half;
  int shift;
  u16 multiplier;
};

/// Calls store(i, first, second) with two vectors of sums at a time.
template <class T, class Store>
HWY_INLINE void weigh(const ShortTaps& pass, const T* const* rows, int count, const RowAhead ahead,
                      const Store& store) {
  const hn::ScalableTag<s16> d;
  constexpr int kLanes = hn::MaxLanes(d);
  const auto load = [&](const T* from) HWY_ATTR {
    if constexpr (sizeof(T) == 1) {
      return hn::PromoteTo(d, hn::LoadU(hn::Rebind<u8, decltype(d)>(), from));
    } else {
      return hn::LoadU(d, from);
    }
  };
  const bool only_adds = std::count(pass.taps, pass.taps + pass.count, 1) == pass.count;
  for (int i = 0, terms = pass.count; i < count; i += 4 * kLanes) {
    ahead.fetch(i, 4 * kLanes);
    hn::Vec<decltype(d)> sums[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    for (int k = 0; k < terms; ++k) {
      const T* from = rows[k] + i;
      if (only_adds) {
        OPP_UNROLL_ALL
        for (int v = 0; v < 4; ++v) sums[v] = hn::Add(sums[v], load(from + v * kLanes));
      } else {
        const auto tap = hn::Set(d, pass.taps[k]);
        OPP_UNROLL_ALL
        for (int v = 0; v < 4; ++v) sums[v] = hn::Add(sums[v], hn::Mul(tap, load(from + v * kLanes)));
      }
    }
    store(i, sums[0], sums[1]);
    store(i + 2 * kLanes, sums[2], sums[3]);
  }
}

void filter_strip(const Strip& strip, const ShortTaps& across, const ShortTaps& down, const ShortDivision division) {
  const WindowJob& job = strip.job;
  const hn::ScalableTag<s16> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  const hn::Rebind<u8, decltype(d)> d8;
  constexpr int kLanes = hn::MaxLanes(d);
  const Rows<s16> storage(job.height + 2, strip.samples);
  s16* columns = storage[job.height];
  const u8* window[kMostTaps] = {};
  const u8* rows[kMostTaps];
  const s16* shifted[kMostTaps];
  for (int k = 0; k < across.count; ++k) shifted[k] = columns + across.places[k] * job.channels;
  const auto shorts_to = [&](s16* to) HWY_ATTR {
    return [=](int i, auto first, auto second) HWY_ATTR {
      hn::StoreU(first, d, to + i);
      hn::StoreU(second, d, to + i + kLanes);
    };
  };
  const auto bytes_of = [&](auto sum) HWY_ATTR {
    if (division.multiplier == 0) return hn::DemoteTo(d8, sum);
    const auto positive = hn::BitCast(du, hn::Max(hn::Add(sum, hn::Set(d, division.half)), hn::Zero(d)));
    return hn::DemoteTo(d8, hn::BitCast(d, hn::ShiftRightSame(hn::MulHigh(positive, hn::Set(du, division.multiplier)),
                                                              division.shift)));
  };
  for (s64 y = 1 - job.height, slot = 0; y < strip.height; ++y, slot = slot + 1 == job.height ? 0 : slot + 1) {
    std::copy(window + 1, window + job.height, window);
    window[job.height - 1] = strip.source_row(y + job.height - 1, storage[slot]);
    if (y < 0) continue;
    for (int k = 0; k < down.count; ++k) rows[k] = window[down.places[k]];
    weigh(down, rows, strip.samples, strip.source_ahead(y), shorts_to(columns));
    u8* to = strip.result_row(y, storage[job.height + 1]);
    if (job.dst_type == Type::s16) {
      weigh(across, shifted, strip.results, strip.result_ahead(y), shorts_to(reinterpret_cast<s16*>(to)));
    } else {
      weigh(across, shifted, strip.results, strip.result_ahead(y), [&](int i, auto first, auto second) HWY_ATTR {
        hn::StoreU(bytes_of(first), d8, to + i);
        hn::StoreU(bytes_of(second), d8, to + i + kLanes);
      });
    }
    strip.finish_row(y, to);
  }
}

}  // namespace

bool short_rows(const WindowJob& job, const SeparableJob& separable) {
  const Finish& finish = separable.finish;
  if (job.src_type != Type::u8 || finish.kind != Finish::Kind::plain || larger(job.width, job.height) > kMostTaps)
    return false;
  // An even divisor has ties, which go to the even side.
  const bool divides_bytes = job.dst_type == Type::u8 && finish.divisor >= 1 && finish.divisor <= kHighest<u8> &&
                             std::fmod(finish.divisor, finish.truncates ? 1 : 2) == (finish.truncates ? 0 : 1);
  if (!divides_bytes && (job.dst_type != Type::s16 || finish.divisor != 1)) return false;
  ShortTaps across;
  ShortTaps down;
  if (!across.read(separable.across, job.width) || !down.read(separable.down, job.height) ||
      across.total * down.total > kHighest<s8>)
    return false;
  const ShortDivision division(static_cast<int>(finish.divisor), finish.truncates);
  for_each_strip(job, job.height + 4, 2 + (job.width + job.height) / 4,
                 [&](const Strip& strip) { filter_strip(strip, across, down, division); });
  return true;
}
#else
bool short_rows(const WindowJob& /*job*/, const SeparableJob& /*separable*/) { return false; }
#endif

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(short_rows);

bool filter_in_shorts(const WindowJob& job, const SeparableJob& separable) {
  return HWY_DYNAMIC_DISPATCH(short_rows)(job, separable);
}

}  // namespace opp::cpu
#endif
