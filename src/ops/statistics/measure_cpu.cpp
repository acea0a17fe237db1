// The image is cut into chunks that depend only on its size, and their totals are merged in order. Within a chunk, a
// piece of a row becomes a short run for each channel, over which each total has a loop of its own.

#include <cstring>
#include <memory>

#include "cpu/parallel.hpp"
#include "ops/statistics/formulas.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/statistics/measure_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/channels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {
namespace {

constexpr int kPiece = 4096;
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

/// The index of the first lowest or highest value, if that beats `best`; or else -1.
template <bool kLowest, class V>
int index_of_extreme(const V* values, int count, const Total& best) {
  const hn::ScalableTag<V> d;
  constexpr int kLanes = hn::MaxLanes(d);
  const auto beats = [](V a, V b) { return kLowest ? a < b : b < a; };
  int first = 0;
  while (first < count && std::isnan(static_cast<double>(values[first]))) ++first;
  if (first == count) return -1;
  V extreme = best.place < 0 ? values[first] : static_cast<V>(best.value.high);
  const auto start = hn::Set(d, extreme);
  const auto pick = [](auto next, auto kept) HWY_ATTR {
    if constexpr (std::is_integral_v<V>) return kLowest ? hn::Min(next, kept) : hn::Max(next, kept);
    return hn::IfThenElse(kLowest ? hn::Lt(next, kept) : hn::Lt(kept, next), next, kept);
  };
  hn::Vec<decltype(d)> extremes[4] = {start, start, start, start};
  int i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    prefetch_ahead<sizeof(extremes)>(values + i);
    for (int k = 0; k < 4; ++k) extremes[k] = pick(hn::LoadU(d, values + i + k * kLanes), extremes[k]);
  }
  for (; i + kLanes <= count; i += kLanes) extremes[0] = pick(hn::LoadU(d, values + i), extremes[0]);
  const auto all = pick(pick(extremes[0], extremes[1]), pick(extremes[2], extremes[3]));
  if (!hn::AllTrue(d, hn::Eq(all, start))) {
    V lanes[kLanes];
    hn::StoreU(all, d, lanes);
    for (const V lane : lanes) extreme = beats(lane, extreme) ? lane : extreme;
  }
  for (; i < count; ++i) extreme = beats(values[i], extreme) ? values[i] : extreme;
  if (best.place >= 0 && !beats(extreme, static_cast<V>(best.value.high))) return -1;
  i = 0;
  while (i + kLanes <= count && hn::AllFalse(d, hn::Eq(hn::LoadU(d, values + i), hn::Set(d, extreme)))) i += kLanes;
  while (values[i] != extreme) ++i;
  return i;
}

class Measurer {
 public:
  Measurer(const MeasureJob& job, const ImagesToCompare& images) : job_(job), images_(images) {}

  /// `totals` has one for each lane of each slot.
  void add_piece(const std::vector<Pass>& passes, s64 x, s64 y, int length, Total* totals) {
    x_ = x;
    y_ = y;
    count_ = length;
    totals_ = totals;
    if (is_masked()) {
      const u8* mask = job_.mask.row(y) + x;
      int count = 0;
      for (int i = 0; i < length; ++i) {
        selected_[count] = static_cast<u16>(i);
        count += mask[i] != 0 ? 1 : 0;
      }
      count_ = count;
    }
    for (const Pass& pass : passes) {
      if (has_own_kernel(pass)) {
        MeasuredTypes::visit(pass.a.type, [&]<class T>(T) { add_typed<T>(pass); });
      } else {
        add_any(pass, length);
      }
    }
  }

 private:
  using Planes = Array<const void*, 4>;

  bool is_masked() const { return job_.mask.first != nullptr; }
  Total& total(const Pass& pass, int part, int lane) { return totals_[pass.slots[part] * job_.lanes + lane]; }

  HWY_NOINLINE void add_any(const Pass& pass, int length) {
    for (int lane = 0; lane < job_.lanes; ++lane) {
      AnyTotals own;
      for (int i = 0; i < length; ++i) own.add(job_, pass, images_, x_ + i, y_, lane);
      for (int part = 0; part < kParts; ++part) {
        if (pass.has(part)) total(pass, part, lane) = merged(part, total(pass, part, lane), own.totals[part]);
      }
    }
  }

  /// The selected elements of each lane, one after another.
  template <class Bits>
  HWY_NOINLINE Planes planes_of(const Reading& reading, u64 (&room)[4][kPiece]) const {
    if (reading.image == Reading::none) {
      std::memset(room[0], 0, count_ * sizeof(Bits));
      return {room[0], room[0], room[0], room[0]};
    }
    const auto* pixels = reinterpret_cast<const Bits*>(reading.element(images_, x_, y_, 0) - reading.offset);
    const int channels = reading.pixel_bytes / sizeof(Bits);
    if (channels == 1 && !is_masked()) return {pixels};
    const bool splits = channels <= 4 && !is_masked();
    if (splits) {
      visit_int<2, 3, 4>(channels, [&]<int C>(std::integral_constant<int, C>) {
        Array<Bits*, C> planes;
        for (int c = 0; c < C; ++c) planes[c] = reinterpret_cast<Bits*>(room[c]);
        split_row(pixels, planes, count_);
      });
    }
    Planes planes{};
    for (int lane = 0; lane < job_.lanes; ++lane) {
      const int c = (reading.offset + lane * reading.channel_bytes) / sizeof(Bits);
      planes[lane] = room[splits ? c : lane];
      for (int i = 0; !splits && i < count_; ++i)
        std::memcpy(reinterpret_cast<Bits*>(room[lane]) + i, &pixels[(is_masked() ? selected_[i] : i) * channels + c],
                    sizeof(Bits));
    }
    return planes;
  }

  template <class T>
  HWY_NOINLINE void add_typed(const Pass& pass) {
    using Bits = hwy::UnsignedFromSize<sizeof(T)>;
    const Planes first = planes_of<Bits>(pass.a, room_[0]);
    const Planes second = pass.term == Term::value ? first : planes_of<Bits>(pass.b, room_[1]);
    const int count = count_;
    for (int lane = 0; lane < job_.lanes; ++lane) {
      const auto* a = static_cast<const T*>(first[lane]);
      const auto* b = static_cast<const T*>(second[lane]);
      if (pass.has(kCount)) add_sum(pass, kCount, lane, count);
      if (pass.term == Term::value) {
        add_terms(pass, lane, a);
      } else if (pass.term == Term::product) {
        add_sum(pass, kSum, lane, sum_of_products(a, b, count));
      } else {
        using Distance = std::conditional_t<sizeof(T) <= 2, Bits, double>;
        auto* __restrict distances = reinterpret_cast<Distance*>(distances_);
        for (int i = 0; i < count; ++i) {
          distances[i] = sizeof(T) <= 2 ? static_cast<Distance>(larger(a[i], b[i]) - smaller(a[i], b[i]))
                                        : static_cast<Distance>(std::fabs(static_cast<double>(a[i]) - b[i]));
        }
        add_terms<Distance>(pass, lane, distances);
      }
    }
  }

  void add_sum(const Pass& pass, Part part, int lane, double high, double low = 0) {
    Precise& sum = total(pass, part, lane).value;
    sum = sum + Precise{high, low};
  }

  template <class V>
  HWY_NOINLINE void add_terms(const Pass& pass, int lane, const V* terms) {
    using Sum = SumOf<V>;
    const int count = count_;
    for (const Part part : {kLow, kHigh}) {
      if (!pass.has(part)) continue;
      Total& best = total(pass, part, lane);
      const int i =
          part == kLow ? index_of_extreme<true>(terms, count, best) : index_of_extreme<false>(terms, count, best);
      if (i >= 0) best = {Precise::of(terms[i]), y_ * images_.size.width + x_ + (is_masked() ? selected_[i] : i)};
    }
    if (pass.has(kMagnitudes)) {
      add_sum(pass, kMagnitudes, lane,
              std::is_unsigned_v<V> ? sum_of_values(terms, count)
                                    : sum_in<Sum>(count, [&](int i) { return std::abs(static_cast<Sum>(terms[i])); }));
    }
    if (pass.has(kInside) && job_.low[lane] <= job_.high[lane]) {
      const auto least = saturate<Sum>(sizeof(V) <= 2 ? std::ceil(job_.low[lane]) : job_.low[lane]);
      const auto most = saturate<Sum>(sizeof(V) <= 2 ? std::floor(job_.high[lane]) : job_.high[lane]);
      add_sum(pass, kInside, lane, sum_in<s32>(count, [&](int i) { return (terms[i] >= least) & (terms[i] <= most); }));
    }
    if constexpr (std::is_floating_point_v<V>) {
      // Only beside the sum do the squares make a variance, which needs the pivot.
      if (pass.has(kSquares) && pass.has(kSum) && count > 0) {
        const double pivot = std::isfinite(terms[0]) ? terms[0] : 0;
        const PivotedSums sums{pivot, static_cast<double>(count),
                               sum_of_floats(count, [&](int i) { return terms[i] - pivot; }),
                               sum_of_floats(count, [&](int i) { return (terms[i] - pivot) * (terms[i] - pivot); })};
        add_sum(pass, kSum, lane, sums.of_values().high, sums.of_values().low);
        add_sum(pass, kSquares, lane, sums.of_squares().high, sums.of_squares().low);
        return;
      }
    }
    if (pass.has(kSum)) add_sum(pass, kSum, lane, sum_of_values(terms, count));
    if (pass.has(kSquares)) add_sum(pass, kSquares, lane, sum_of_products(terms, terms, count));
  }

  const MeasureJob& job_;
  const ImagesToCompare& images_;
  s64 x_;
  s64 y_;
  /// Of the piece's selected pixels.
  int count_;
  Total* totals_;
  u16 selected_[kPiece];
  HWY_ALIGN u64 room_[2][4][kPiece];
  HWY_ALIGN u64 distances_[kPiece];
};

}  // namespace

std::vector<Total> measure_image(const MeasurePlan& plan, const ImagesToCompare& images) {
  constexpr s64 kChunk = 1 << 16;
  const auto [width, height] = images.size;
  const s64 chunks = divide_up(width * height, kChunk);
  const int each = plan.job.slots * plan.job.lanes;
  std::vector<Total> totals(larger<s64>(chunks, 1) * each);
  s64 cost = 0;
  for (const Pass& pass : plan.passes) cost += width * height * pass.a.pixel_bytes * (has_own_kernel(pass) ? 1 : 16);
  parallel_for(chunks, cost, [&](s64 begin, s64 end) {
    const auto measurer = std::make_unique<Measurer>(plan.job, images);
    std::vector<Total> own;
    for (s64 chunk = begin; chunk < end; ++chunk) {
      own.assign(each, {});
      const s64 last = smaller((chunk + 1) * kChunk, width * height);
      for (s64 place = chunk * kChunk, length = 0; place < last; place += length) {
        length = std::min<s64>({kPiece, width - place % width, last - place});
        measurer->add_piece(plan.passes, place % width, place / width, static_cast<int>(length), own.data());
      }
      std::ranges::copy(own, totals.begin() + chunk * each);
    }
  });
  for (s64 i = each; i < std::ssize(totals); ++i) {
    Total& total = totals[i % each];
    total = merged(plan.formulas.parts[i % each / plan.job.lanes], total, totals[i]);
    total.value = total.value.normalized();
  }
  return totals;
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(measure_image);

void measure(const MeasurePlan& plan) {
  for (int image = 0; image < plan.job.images.count; ++image) {
    const ImagesToCompare images = plan.job.images.at(image);
    const std::vector<Total> totals = HWY_DYNAMIC_DISPATCH(measure_image)(plan, images);
    for (const Request& request : plan.requests) {
      for (int lane = 0; lane < plan.formulas.results(); ++lane)
        plan.formulas.write(request, totals.data(), image, lane, images.size.width * images.size.height);
    }
  }
}

}  // namespace opp::cpu
#endif
