// Short separable filters of bytes or floats, in two passes: from the source's rows to sums of columns, and from those
// to dst. Sums that are whole numbers of 16 bits give what floats give, twice as many at a time.

#include <algorithm>
#include <vector>

#include "cpu/strips.hpp"
#include "ops/filter/backends.hpp"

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

/// Sums start from this, which leaves even the sign of a zero as it is.
template <class Sum>
constexpr Sum kEmpty = static_cast<Sum>(-0.0);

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

  /// All taps of a small window, if they are whole.
  Array<s8, kLargestColumnWindow> as_bytes() const {
    Array<s8, kLargestColumnWindow> all{};
    for (int k = 0; k < count; ++k) all[places[k]] = static_cast<s8>(taps[k]);
    return all;
  }

  int places[kMostTaps];
  float taps[kMostTaps];
  int count = 0;
  float total = 0;
  bool is_whole = true;
  bool only_adds = true;
};

template <class Sum, class T>
HWY_INLINE hn::Vec<hn::ScalableTag<Sum>> load_as(const T* from) {
  const hn::ScalableTag<Sum> d;
  const auto elements = hn::LoadU(hn::Rebind<T, decltype(d)>(), from);
  if constexpr (std::is_same_v<T, Sum>) {
    return elements;
  } else if constexpr (std::is_integral_v<Sum>) {
    return hn::PromoteTo(d, elements);
  } else {
    return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<decltype(d)>(), elements));
  }
}

/// Calls store(i, sums) with four vectors at a time, of which the last overlap those before if there are any. kTerms is
/// the pass's count, or 0 to read that at run time.
template <class Sum, int kTerms, class T, class Store>
HWY_NOINLINE void weigh_terms(const Pass& pass, const Array<const T*, kMostTaps>& given, int count,
                              const RowAhead ahead, const Store store) {
  const hn::ScalableTag<Sum> d;
  constexpr int kLanes = hn::MaxLanes(d);
  const int terms = kTerms != 0 ? kTerms : pass.count;
  const bool only_adds = std::is_integral_v<Sum> && pass.only_adds;
  hn::Vec<decltype(d)> taps[kTerms != 0 ? kTerms : kMostTaps];
  const T* rows[kTerms != 0 ? kTerms : kMostTaps];
  for (int k = 0; k < terms; ++k) {
    taps[k] = hn::Set(d, static_cast<Sum>(pass.taps[k]));
    rows[k] = given[k];
  }
  const RowAhead known{ahead.address, sizeof(T) == 1 ? 1 : Store::kBytes};
  const auto make_block = [&](s64 i) HWY_ATTR __attribute__((always_inline)) {
    known.fetch(static_cast<int>(i), 4 * kLanes);
    const auto empty = hn::Set(d, kEmpty<Sum>);
    Sums<Sum> sums = {empty, empty, empty, empty};
    const auto add = [&](const auto& joined) HWY_ATTR {
#pragma GCC unroll 5
      for (int k = 0; k < terms; ++k) {
        OPP_UNROLL_ALL
        for (s64 v = 0; v < 4; ++v) sums[v] = joined(sums[v], taps[k], load_as<Sum>(rows[k] + i + v * kLanes));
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
  };
  constexpr int kBlock = 4 * kLanes;
  for (s64 i = 0; i < count - kBlock; i += kBlock) make_block(i);
  make_block(larger(count - kBlock, 0));
}

template <class Sum, class T, class Store>
HWY_INLINE void weigh(const Pass& pass, const Array<const T*, kMostTaps>& rows, int count, RowAhead ahead,
                      const Store& store) {
  const auto loop = pass.count == 2   ? weigh_terms<Sum, 2, T, Store>
                    : pass.count == 3 ? weigh_terms<Sum, 3, T, Store>
                    : pass.count == 5 ? weigh_terms<Sum, 5, T, Store>
                                      : weigh_terms<Sum, 0, T, Store>;
  loop(pass, rows, count, ahead, store);
}

template <class Sum>
struct AsSums {
  static constexpr int kBytes = sizeof(Sum);

  HWY_INLINE void operator()(s64 i, const Sums<Sum>& sums) const {
    const hn::ScalableTag<Sum> d;
    OPP_UNROLL_ALL
    for (int v = 0; v < 4; ++v) hn::StoreU(sums[v], d, reinterpret_cast<Sum*>(to) + i + v * hn::MaxLanes(d));
  }

  u8* to = nullptr;
};

/// The pass down for two rows of results, which load and convert the rows that they share only once. `given` has one
/// row more than there are terms.
template <int kTerms, class T>
HWY_NOINLINE void weigh_two_rows(const Pass& pass, const Array<const T*, kMostTaps>& given, int count,
                                 const Array<RowAhead, 2> ahead, const Array<AsSums<float>, 2> stores) {
  const hn::ScalableTag<float> d;
  constexpr int kLanes = hn::MaxLanes(d);
  constexpr int kBlock = 4 * kLanes;
  hn::Vec<decltype(d)> taps[kTerms];
  const T* rows[kTerms + 1];
  for (int k = 0; k < kTerms; ++k) taps[k] = hn::Set(d, pass.taps[k]);
  std::copy_n(given.values, kTerms + 1, rows);
  for (s64 next = 0; next < count; next += kBlock) {
    const s64 i = smaller<s64>(next, count - kBlock);
    const auto empty = hn::Set(d, kEmpty<float>);
    Sums<float> upper = {empty, empty, empty, empty};
    Sums<float> lower = {empty, empty, empty, empty};
    OPP_UNROLL_ALL
    for (int term = 0; term < 4 * (kTerms + 1); ++term) {
      const int k = term / 4;
      const s64 v = term % 4;
      const auto value = after_loop(load_as<float>(rows[k] + i + v * kLanes));
      if (k < kTerms) upper[v] = fused_multiply_add(d, taps[k], value, upper[v]);
      if (k > 0) lower[v] = fused_multiply_add(d, taps[k - 1], value, lower[v]);
    }
    OPP_UNROLL_ALL
    for (int row = 0; row < 2; ++row) {
      RowAhead{ahead[row].address, sizeof(T)}.fetch(static_cast<int>(i), kBlock);
      stores[row](i, row == 0 ? upper : lower);
    }
  }
}

struct ShortsAsBytes {
  static constexpr int kBytes = 1;

  HWY_INLINE void operator()(s64 i, const Sums<s16>& sums) const {
    const hn::ScalableTag<s16> d;
    OPP_UNROLL_ALL
    for (int v = 0; v < 4; v += 2) {
      store_narrowed<2>(join_halves(hn::ScalableTag<u8>(), divided_shorts(d, sums[v], division),
                                    divided_shorts(d, sums[v + 1], division)),
                        to + i + v * hn::MaxLanes(d));
    }
  }

  ShortDivision division;
  u8* to = nullptr;
};

/// For quotients that are within 32 bits.
struct FloatsAsBytes {
  static constexpr int kBytes = 1;

  HWY_INLINE void operator()(s64 i, const Sums<float>& sums) const {
    const hn::ScalableTag<float> d;
    hn::Vec<hn::RebindToSigned<decltype(d)>> levels[4];
    const auto round = [&](bool is_plain) HWY_ATTR __attribute__((always_inline)) {
      OPP_UNROLL_ALL
      for (int v = 0; v < 4; ++v)
        levels[v] = whole_numbers(d, !is_plain && divides ? divided_floats(d, sums[v], finish) : sums[v],
                                  !is_plain && finish.truncates);
      store_as_bytes(levels, to + i);
    };
    only_rounds ? round(true) : round(false);
  }

  Finish finish;
  bool divides = finish.divisor != 1;
  bool only_rounds = !divides && !finish.truncates;
  u8* to = nullptr;
};

struct AsQuotients {
  static constexpr int kBytes = sizeof(float);

  HWY_INLINE void operator()(s64 i, const Sums<float>& sums) const {
    const auto divided = [&](int v) HWY_ATTR { return divided_floats(hn::ScalableTag<float>(), sums[v], finish); };
    const Sums<float> quotients = {divided(0), divided(1), divided(2), divided(3)};
    AsSums<float>{to}(i, quotients);
  }

  Finish finish;
  u8* to = nullptr;
};

/// The sums of a strip's columns. Those in the source are made where they lie, so that no row is copied for its border.
template <class Sum, class T>
class ColumnSums {
 public:
  ColumnSums(const Strip& strip, const Pass& down)
      : strip_(strip), down_(down), copies_(strip.job.height, strip.samples) {
    const WindowJob& job = strip.job;
    const s64 left = (job.left + strip.x) * job.channels;
    begin_ = static_cast<int>(clamped<s64>(-left, 0, strip.samples));
    end_ = static_cast<int>(clamped<s64>(job.src_size.width * job.channels - left, begin_, strip.samples));
    for (int k = 0; k < strip.samples - (end_ - begin_); ++k) {
      const int i = k < begin_ ? k : k + end_ - begin_;
      const s64 column = job.source_column(strip.x + i / job.channels);
      outside_.push_back({i, column < 0 ? -1 : column * job.channels + i % job.channels});
    }
  }

  void make(s64 y, Sum* sums) const {
    Array<const T*, kMostTaps> rows{};
    if (!find_rows(y, down_.count, rows.values)) {
      for (int k = 0; k < down_.count; ++k)
        rows[k] = reinterpret_cast<const T*>(strip_.source_row(y + down_.places[k], copies_[k]));
      return weigh<Sum>(down_, rows, strip_.samples, {}, AsSums<Sum>{reinterpret_cast<u8*>(sums)});
    }
    make_outside(rows.values, sums);
    move_inside(rows, down_.count);
    weigh<Sum>(down_, rows, end_ - begin_, strip_.source_ahead(y), inside_of(sums));
  }

  /// Those of rows y and y + 1.
  void make(s64 y, Sum* upper, Sum* lower) const {
    if constexpr (std::is_same_v<Sum, float>) {
      const int terms = down_.count;
      Array<const T*, kMostTaps> rows{};
      if (terms == strip_.job.height && (terms == 3 || terms == 5) && find_rows(y, terms, rows.values) &&
          find_rows(y + terms, 1, rows.values + terms)) {
        make_outside(rows.values, upper);
        make_outside(rows.values + 1, lower);
        move_inside(rows, terms + 1);
        return (terms == 3 ? weigh_two_rows<3, T>
                           : weigh_two_rows<5, T>)(down_, rows, end_ - begin_,
                                                   {strip_.source_ahead(y), strip_.source_ahead(y + 1)},
                                                   {inside_of(upper), inside_of(lower)});
      }
    }
    make(y, upper);
    make(y + 1, lower);
  }

 private:
  /// Finds the source's rows for the first terms of row y, and returns whether they can be read where they lie.
  bool find_rows(s64 y, int terms, const T** rows) const {
    bool is_direct = end_ - begin_ >= kRowBlock;
    for (int k = 0; k < terms; ++k) {
      const s64 row = strip_.job.source_row(strip_.top + y + down_.places[k]);
      is_direct = is_direct && row >= 0;
      rows[k] = reinterpret_cast<const T*>(strip_.job.src.row(larger<s64>(row, 0)));
    }
    return is_direct;
  }

  void move_inside(Array<const T*, kMostTaps>& rows, int count) const {
    for (int k = 0; k < count; ++k) rows[k] += (strip_.job.left + strip_.x) * strip_.job.channels + begin_;
  }

  AsSums<Sum> inside_of(Sum* sums) const { return {reinterpret_cast<u8*>(sums + begin_)}; }

  void make_outside(const T* const* rows, Sum* sums) const {
    const WindowJob& job = strip_.job;
    for (const auto& [place, element] : outside_) {
      Sum sum = kEmpty<Sum>;
      for (int k = 0; k < down_.count; ++k) {
        const Sum value =
            element < 0 ? reinterpret_cast<const T*>(job.fill.values)[place % job.channels] : rows[k][element];
        const auto tap = static_cast<Sum>(down_.taps[k]);
        if constexpr (std::is_integral_v<Sum>)
          sum = static_cast<Sum>(sum + tap * value);
        else
          sum = std::fma(tap, value, sum);
      }
      sums[place] = sum;
    }
  }

  /// A sample beside the source, and the element of a row that stands for it, or -1 for the constant.
  struct Outside {
    int place;
    s64 element;
  };

  const Strip& strip_;
  const Pass& down_;
  Rows<T> copies_;
  int begin_;
  int end_;
  std::vector<Outside> outside_;
};

template <class Sum, class T = u8, class Store>
void filter_strips(const WindowStack& job, const Pass& across, const Pass& down, const Store& first_store) {
  const s64 cost = s64{sizeof(Sum)} * (4 + (job.width + job.height) / 2) / 4;
  for_each_strip(job, job.height * sizeof(T) + 2 * sizeof(Sum), cost, [&](const Strip& strip) HWY_ATTR {
    const ColumnSums<Sum, T> columns(strip, down);
    constexpr int kRing = 3;
    const Rows<Sum> sums(kRing + 1, strip.samples);
    Array<const Sum*, kMostTaps> shifted[kRing] = {};
    for (int k = 0; k < kRing * across.count; ++k)
      shifted[k % kRing][k / kRing] = sums[k % kRing] + across.places[k / kRing] * job.channels;
    Store store = first_store;
    // The columns are at least a row ahead, because a load waits long for the two stores that it straddles.
    columns.make(0, sums[0]);
    for (s64 y = 0; y < strip.height; ++y) {
      if (y % 2 == 0 && y + 2 < strip.height) columns.make(y + 1, sums[(y + 1) % kRing], sums[(y + 2) % kRing]);
      if (y % 2 == 0 && y + 2 == strip.height) columns.make(y + 1, sums[(y + 1) % kRing]);
      store.to = strip.result_row(y, sums[kRing], true);
      weigh<Sum>(across, shifted[y % kRing], strip.results, strip.result_ahead(y), store);
      strip.finish_row(y, store.to);
    }
  });
}

}  // namespace

bool short_separable_rows(const WindowStack& job, const SeparableJob& separable) {
  const Finish& finish = separable.finish;
  const bool of_floats = job.src_type == Type::f32 && job.dst_type == Type::f32;
  if ((job.src_type != Type::u8 && !of_floats) || finish.kind != Finish::Kind::plain ||
      larger(job.width, job.height) > kMostTaps)
    return false;
  const Pass across(separable.across, job.width);
  const Pass down(separable.down, job.height);
  if (of_floats) {
    // A tap of 0 still spreads a NaN.
    if (across.count < job.width || down.count < job.height) return false;
    finish.divisor == 1 ? filter_strips<float, float>(job, across, down, AsSums<float>())
                        : filter_strips<float, float>(job, across, down, AsQuotients{finish});
    return true;
  }
  const float gain = larger(across.total, 1.0F) * larger(down.total, 1.0F);
  const bool fits_shorts = across.is_whole && down.is_whole && gain <= kHighest<s8>;
  // An even divisor has ties, which go to the even side.
  const bool divides_shorts = finish.divisor >= 1 && finish.divisor <= kHighest<u8> &&
                              std::fmod(finish.divisor, finish.truncates ? 1 : 2) == (finish.truncates ? 0 : 1);
  if (fits_shorts && (job.dst_type == Type::s16 ? finish.divisor == 1 : job.dst_type == Type::u8 && divides_shorts)) {
    const ShortDivision division(static_cast<int>(finish.divisor), finish.truncates);
    if (is_small_square(job) && weigh_small_window(job, {across.as_bytes(), down.as_bytes(), division})) return true;
    job.dst_type == Type::s16 ? filter_strips<s16>(job, across, down, AsSums<s16>())
                              : filter_strips<s16>(job, across, down, ShortsAsBytes{division});
  } else if (job.dst_type == Type::u8 && job.height <= kMostFloatRows && std::isfinite(across.total + down.total) &&
             std::fabs(256 * gain * finish.reciprocal) < 0x1p30F) {
    filter_strips<float>(job, across, down, FloatsAsBytes{finish});
  } else {
    return false;
  }
  return true;
}
#else
bool short_separable_rows(const WindowStack& /*job*/, const SeparableJob& /*separable*/) { return false; }
#endif

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(short_separable_rows);

bool filter_with_few_taps(const WindowStack& job, const SeparableJob& separable) {
  return HWY_DYNAMIC_DISPATCH(short_separable_rows)(job, separable);
}

}  // namespace opp::cpu
#endif
