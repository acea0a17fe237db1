// The image is cut into chunks that depend only on its size, and their totals are merged in order. Within a chunk, a
// piece of a row becomes a short run for each channel, over which each total has a loop of its own. The sums of bytes
// need no such runs.

#include <cstring>
#include <memory>
#include <utility>

#include "cpu/parallel.hpp"
#include "ops/statistics/formulas.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ops/statistics/totals-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {
namespace {

constexpr s64 kChunk = 1 << 16;
constexpr int kPiece = 4096;

class Measurer {
 public:
  /// `pools` says that the totals of all channels will be added up.
  Measurer(const MeasureJob& stack, bool pools) : stack_(stack), job_(stack), pools_(pools) {}

  /// Goes on to one group of channels of one image of the stack.
  void move_to(s64 image, int group) {
    job_.images.src.first = stack_.images.src.first.at(image, group);
    job_.images.other.first = stack_.images.other.first.at(image, group);
    job_.mask.first = stack_.mask.first.at(image, group);
    for (const auto value : {&MeasureJob::low, &MeasureJob::high, &MeasureJob::centres})
      (job_.*value).first = (stack_.*value).first.at(image, 0);
    first_channel_ = group * job_.lanes;
  }

  /// A part of a row. `totals` has one for each lane of each slot.
  void add_pixels(const Pass& pass, s64 left, s64 y, int length, Total* totals) {
    x_ = left;
    y_ = y;
    count_ = length;
    totals_ = totals;
    if (!has_own_kernel(pass)) return add_any(pass);
    if (is_masked()) find_mask({pass.mask, job_.mask});
    const bool are_alike = pass.b.image == Reading::none || ChannelSteps(pass.a) == ChannelSteps(pass.b);
    if (pass.a.type == Type::u8 && pass.term != Term::product && pass.a.pixel_bytes >= 1 && pass.a.pixel_bytes <= 4 &&
        are_alike && pass.has_only(kMoments))
      return add_bytes(pass);
    const bool needs_no_room = pass.term == Term::value && pass.a.pixel_bytes == size_of(pass.a.type) && !is_masked();
    // A piece that has a new extreme is read again, from a cache.
    const int piece = needs_no_room && pass.has_only(kExtremes) ? kChunk / smaller(pass.a.pixel_bytes, 4) : kPiece;
    for (s64 next = left; next < left + length; next += piece) {
      x_ = next;
      selected_ = count_ = static_cast<int>(smaller<s64>(left + length - next, piece));
      if (is_masked()) apply_mask();
      if (count_ > 0) MeasuredTypes::visit(pass.a.type, [&]<class T>(T) { add_typed<T>(pass); });
    }
  }

 private:
  using Planes = Array<const void*, 4>;

  bool is_masked() const { return job_.mask.first != nullptr; }
  const u8* mask() const { return is_masked() ? mask_ + (x_ - mask_left_) : nullptr; }
  const u8* pixels(const Reading& reading) const {
    return reading.image == Reading::none ? nullptr : job_.rows_of(reading).rows.row(y_) + x_ * reading.pixel_bytes;
  }
  Total& total(const Pass& pass, int part, int lane) { return totals_[pass.slots[part] * job_.lanes + lane]; }

  /// The loops need its bytes one after another.
  void find_mask(const ChannelRows& mask) {
    mask_left_ = x_;
    mask_ = mask.at(x_, y_, first_channel_);
    if (mask.pixel_bytes == 1) return;
    for (s64 i = 0; i < count_; ++i) gathered_mask_[i] = mask_[i * mask.pixel_bytes];
    mask_ = gathered_mask_;
  }

  HWY_NOINLINE void add_any(const Pass& pass) {
    for (int lane = 0; lane < job_.lanes; ++lane) {
      AnyTotals own;
      const Range range = job_.range_of(pass, first_channel_ + lane);
      for (int i = 0; i < count_; ++i) own.add(job_, pass, range, x_ + i, y_, first_channel_ + lane);
      for (int part = 0; part < kParts; ++part) {
        if (pass.has(part)) total(pass, part, lane) = merged(part, total(pass, part, lane), own.totals[part]);
      }
    }
  }

  void add_bytes(const Pass& pass) {
    if (pools_ && !is_masked() && job_.lanes == pass.a.pixel_bytes) {
      // It does not matter which lane has which bytes, so they need not be sorted.
      const u8* others = pixels(pass.b);
      for (int lane = 0; lane < job_.lanes; ++lane) {
        const s64 first = s64{lane} * count_;
        add_byte_moments(pass, lane, 0,
                         others != nullptr ? moments_of_bytes<1, true, false>(pixels(pass.a) + first, others + first,
                                                                              nullptr, count_, pass.has(kSquares))
                                           : moments_of_bytes<1, false, false>(pixels(pass.a) + first, nullptr, nullptr,
                                                                               count_, pass.has(kSquares)));
      }
      return;
    }
    visit_int<1, 2, 3, 4>(pass.a.pixel_bytes, [&]<int C>(std::integral_constant<int, C>) {
      constexpr decltype(&moments_of_bytes<C, false, false>) kLoops[2][2] = {
          {moments_of_bytes<C, false, false>, moments_of_bytes<C, false, true>},
          {moments_of_bytes<C, true, false>, moments_of_bytes<C, true, true>}};
      const u8* others = pixels(pass.b);
      const ByteMoments moments =
          kLoops[others != nullptr][is_masked()](pixels(pass.a), others, mask(), count_, pass.has(kSquares));
      for (int lane = 0; lane < job_.lanes; ++lane)
        add_byte_moments(pass, lane, static_cast<int>(pass.a.offset_of(0, first_channel_ + lane)), moments);
    });
  }

  void add_byte_moments(const Pass& pass, int lane, int channel, const ByteMoments& moments) {
    add_sum(pass, kCount, lane, static_cast<double>(moments.count));
    add_sum(pass, kSum, lane, static_cast<double>(moments.sums[channel]));
    add_sum(pass, kSquares, lane, static_cast<double>(moments.squares[channel]));
  }

  /// Makes the piece start with a selected pixel.
  void apply_mask() {
    const u8* bytes = mask();
    selected_ = static_cast<int>(sum_in<s32>(count_, [&](int i) { return bytes[i] != 0 ? 1 : 0; }));
    const auto skipped =
        selected_ == 0 ? count_ : static_cast<int>(std::find_if(bytes, bytes + count_, std::identity()) - bytes);
    x_ += skipped;
    count_ -= skipped;
  }

  /// The values, with `filler` in place of those that the mask leaves out. A later call with this `room` replaces them.
  template <class V>
  const V* filled(const V* values, V filler, int room = 0) {
    if (selected_ == count_) return values;
    const u8* bytes = mask();
    auto* __restrict to = reinterpret_cast<V*>(filled_[room]);
    for (int i = 0, count = count_; i < count; ++i) {
      const V value = values[i];
      to[i] = bytes[i] != 0 ? value : filler;
    }
    return to;
  }

  /// The elements of each lane, one after another.
  template <class Bits>
  HWY_NOINLINE Planes planes_of(const Reading& reading, u64 (&room)[4][kPiece]) const {
    if (reading.image == Reading::none) {
      std::memset(room[0], 0, count_ * sizeof(Bits));
      return {room[0], room[0], room[0], room[0]};
    }
    const auto* elements = reinterpret_cast<const Bits*>(pixels(reading));
    const int channels = reading.pixel_bytes / sizeof(Bits);
    if (channels == 1) return {elements, elements, elements, elements};
    const bool splits = channels >= 2 && channels <= 4;
    if (splits) {
      visit_int<2, 3, 4>(channels, [&]<int C>(std::integral_constant<int, C>) {
        Array<Bits*, C> planes;
        for (int c = 0; c < C; ++c) planes[c] = reinterpret_cast<Bits*>(room[c]);
        split_row(elements, planes, count_);
      });
    }
    Planes planes{};
    for (int lane = 0; lane < job_.lanes; ++lane) {
      const s64 c = reading.offset_of(0, first_channel_ + lane) / sizeof(Bits);
      planes[lane] = room[splits ? c : lane];
      for (int i = 0; !splits && i < count_; ++i)
        std::memcpy(reinterpret_cast<Bits*>(room[lane]) + i, &elements[i * channels + c], sizeof(Bits));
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
      add_sum(pass, kCount, lane, selected_);
      if (pass.term == Term::value) {
        add_terms(pass, lane, a);
      } else if (pass.term == Term::product) {
        add_sum(pass, kSum, lane, sum_of_products(filled(a, T{}), filled(b, T{}, 1), count));
      } else if (!add_float_distances(pass, lane, a, b)) {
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
    if (!pass.has(part)) return;
    Precise& sum = total(pass, part, lane).value;
    sum = sum + Precise{high, low};
  }

  /// In one loop, if only their sums are wanted.
  template <class T>
  bool add_float_distances(const Pass& pass, int lane, const T* a, const T* b) {
    if constexpr (std::is_floating_point_v<T>) {
      // Both together may be for a variance.
      if (!pass.has_only(kMoments) || (pass.has(kSum) && pass.has(kSquares))) return false;
      add_moments(pass, lane,
                  moments_of_floats(filled(a, T{}), filled(b, T{}, 1), count_, 0, pass.has(kSum) ? kSum : kSquares));
    }
    return std::is_floating_point_v<T>;
  }

  void add_moments(const Pass& pass, int lane, PivotedSums sums) {
    sums.count = selected_;
    add_sum(pass, kSum, lane, sums.of_values().high, sums.of_values().low);
    add_sum(pass, kSquares, lane, sums.of_squares().high, sums.of_squares().low);
  }

  template <class V>
  void add_extremes(const Pass& pass, int lane, const V* terms) {
    const V* first = std::find_if(terms, terms + count_, [](V term) { return !std::isnan(static_cast<double>(term)); });
    if (first == terms + count_) return;
    const auto is_known = [&](Part part) { return pass.has(part) && total(pass, part, lane).place >= 0; };
    const auto start = [&](Part part) {
      return is_known(part) ? static_cast<V>(total(pass, part, lane).value.high) : *first;
    };
    const Extremes<V> before{start(kLow), start(kHigh)};
    const Extremes<V> after = widened(before, terms, count_);
    const auto update = [&](Part part, V old, V extreme) {
      if (!pass.has(part) || (is_known(part) && extreme == old)) return;
      const int i = index_of(extreme, terms, count_);
      total(pass, part, lane) = {Precise::of(terms[i]), y_ * job_.images.size.width + x_ + i};
    };
    update(kLow, before.low, after.low);
    update(kHigh, before.high, after.high);
  }

  template <class V>
  HWY_NOINLINE void add_terms(const Pass& pass, int lane, const V* given) {
    using Sum = SumOf<V>;
    const int count = count_;
    // Copies of the first come after it, so they are never the first of equal extremes.
    if (pass.has(kLow) || pass.has(kHigh)) add_extremes(pass, lane, filled(given, given[0]));
    if (pass.has_only(kExtremes)) return;
    const V* terms = filled(given, V{});
    if (pass.has(kMagnitudes)) {
      add_sum(pass, kMagnitudes, lane,
              std::is_unsigned_v<V> ? sum_of_values(terms, count)
                                    : sum_in<Sum>(count, [&](int i) { return std::abs(static_cast<Sum>(terms[i])); }));
    }
    const Range range = pass.has(kInside) ? job_.range_of(pass, first_channel_ + lane) : Range{};
    if (pass.has(kInside) && range.low.high <= range.high.high) {
      const auto least = saturate<Sum>(sizeof(V) <= 2 ? std::ceil(range.low.high) : range.low.high);
      const auto most = saturate<Sum>(sizeof(V) <= 2 ? std::floor(range.high.high) : range.high.high);
      add_sum(pass, kInside, lane,
              count_within(terms, count, least, most) - (least <= 0 && most >= 0 ? count - selected_ : 0));
    }
    if constexpr (std::is_floating_point_v<V>) {
      // Only beside the sum do the squares make a variance, which needs the pivot.
      const V pivot = pass.has(kSquares) && pass.has(kSum) && std::isfinite(given[0]) ? given[0] : 0;
      if (pass.has(kSquares) || pass.has(kSum))
        add_moments(pass, lane,
                    moments_of_floats<V>(pivot == 0 ? terms : filled(given, pivot), nullptr, count, pivot,
                                         pass.has(kSquares) ? kParts : kSum));
    } else {
      if (pass.has(kSum)) add_sum(pass, kSum, lane, sum_of_values(terms, count));
      if (pass.has(kSquares)) add_sum(pass, kSquares, lane, sum_of_products(terms, terms, count));
    }
  }

  const MeasureJob& stack_;
  MeasureJob job_;
  bool pools_;
  int first_channel_;
  s64 x_;
  s64 y_;
  int count_;
  /// How many of those the mask has.
  int selected_;
  Total* totals_;
  /// The mask's byte for the pixel at `mask_left_`.
  const u8* mask_;
  s64 mask_left_;
  u8 gathered_mask_[kChunk];
  HWY_ALIGN u64 filled_[2][kPiece];
  HWY_ALIGN u64 room_[2][4][kPiece];
  HWY_ALIGN u64 distances_[kPiece];
};

}  // namespace

/// Returns a total for each channel of each slot of each image.
std::vector<Total> total_images(const MeasurePlan& plan, const MeasureJob& job, s64 images) {
  const s64 width = job.images.size.width;
  const s64 area = width * job.images.size.height;
  const s64 chunks = larger<s64>(divide_up(area, kChunk), 1);
  const s64 channels = s64{job.groups} * job.lanes;
  const s64 of_chunk = images * job.slots * channels;
  // The totals of the first chunk of all images come first, and then take in the others.
  std::vector<Total> totals(chunks * of_chunk);
  s64 cost = 0;
  for (const Pass& pass : plan.passes) cost += area * channels * size_of(pass.a.type) * (has_own_kernel(pass) ? 1 : 16);
  parallel_for(images * job.groups * chunks, smaller(cost, s64{1} << 40) * images, [&](s64 begin, s64 end) {
    const auto measurer = std::make_unique<Measurer>(job, plan.formulas.results == 1);
    std::vector<Total> own(static_cast<std::size_t>(job.slots) * job.lanes);
    s64 image = begin / chunks / job.groups;
    auto group = static_cast<int>(begin / chunks % job.groups);
    for (s64 i = begin, chunk = begin % chunks; i < end; ++i) {
      if (chunk == 0 || i == begin) measurer->move_to(image, group);
      for (s64 place = chunk * kChunk, last = smaller(place + kChunk, area), length = 0; place < last;
           place += length) {
        const s64 y = place < width ? 0 : place / width;
        length = smaller((y + 1) * width, last) - place;
        for (const Pass& pass : plan.passes)
          measurer->add_pixels(pass, place - y * width, y, static_cast<int>(length), own.data());
      }
      for (int slot = 0; slot < job.slots; ++slot) {
        Total* from = &own[slot * job.lanes];
        Total* to = &totals[chunk * of_chunk + (image * job.slots + slot) * channels + group * job.lanes];
        // Extremes go on to the next chunk, because they are the same in any order, and rarely change then.
        const bool goes_on = plan.formulas.parts[slot] >= kLow && chunk + 1 < chunks;
        for (int lane = 0; lane < job.lanes; ++lane) to[lane] = goes_on ? from[lane] : std::exchange(from[lane], {});
      }
      if (++chunk < chunks) continue;
      chunk = 0;
      if (++group < job.groups) continue;
      group = 0;
      ++image;
    }
  });
  for (s64 i = of_chunk; i < std::ssize(totals); ++i) {
    Total& total = totals[i % of_chunk];
    total = merged(plan.formulas.parts[i / channels % job.slots], total, totals[i]);
    total.value = total.value.normalized();
  }
  return totals;
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(total_images);

std::vector<Total> total(const MeasurePlan& plan, const ImagesToCompare& images) {
  MeasureJob job = plan.job;
  job.images = images;
  return HWY_DYNAMIC_DISPATCH(total_images)(plan, job, 1);
}

void write_results(const MeasurePlan& plan, Total* totals, s64 image) {
  const s64 channels = s64{plan.job.groups} * plan.job.lanes;
  const int results = plan.formulas.results;
  for (int slot = 0; slot < plan.job.slots; ++slot) {
    Total* own = totals + slot * channels;
    for (s64 c = results; c < channels; ++c) own[0] = merged(plan.formulas.parts[slot], own[0], own[c]);
    for (int c = 0; c < results; ++c) own[c].value = own[c].value.normalized();
  }
  for (const Request& request : plan.requests) {
    for (int c = 0; c < results; ++c) plan.formulas.write(request, totals + c, channels, image, c);
  }
}

void measure(const MeasurePlan& plan, s64 images) {
  // In bytes copied.
  constexpr s64 kCostOfTotal = 256;
  std::vector<Total> totals = HWY_DYNAMIC_DISPATCH(total_images)(plan, plan.job, images);
  const s64 each = s64{plan.job.slots} * plan.job.groups * plan.job.lanes;
  parallel_for(images, kCostOfTotal * each * images, [&](s64 begin, s64 end) {
    for (s64 image = begin; image < end; ++image) write_results(plan, &totals[image * each], image);
  });
}

}  // namespace opp::cpu
#endif
