// A thread walks down a strip with three rows of slopes. Weak edges are then followed from the strong ones, in bands at
// first, and at last across the bands' borders.

#include <cstring>
#include <vector>

#include "cpu/parallel.hpp"
#include "cpu/strips.hpp"
#include "ops/features/canny.hpp"
#include "ops/items.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/channels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {
namespace {

template <int kSize>
HWY_NOINLINE void weigh_columns(const CannyRule rule, const Array<const u8*, 5> rows, int count,
                                s16* __restrict smoothed, s16* __restrict derived) {
  for (int i = 0; i < count; ++i) {
    int smooth = 0;
    int derivative = 0;
    OPP_UNROLL_ALL
    for (int k = 0; k < kSize; ++k) {
      smooth += static_cast<s16>(rule.smoothing[k]) * rows[k][i];
      derivative += static_cast<s16>(rule.derivative[k]) * rows[k][i];
    }
    smoothed[i] = static_cast<s16>(smooth);
    derived[i] = static_cast<s16>(derivative);
  }
}

template <int kSize>
HWY_NOINLINE void weigh_row(const Array<s32, 5> taps, const s16* from, int stride, int count, s16* __restrict to) {
  for (int i = 0; i < count; ++i) {
    int sum = 0;
    OPP_UNROLL_ALL
    for (int k = 0; k < kSize; ++k) sum += static_cast<s16>(taps[k]) * from[i + k * stride];
    to[i] = static_cast<s16>(sum);
  }
}

/// Most of a picture is too flat for an edge, which is quicker to tell than a slope.
constexpr int kBlock = 64;

HWY_NOINLINE void make_slopes(const CannyRule rule, const s16* dx, const s16* dy, int count, s32* __restrict slopes) {
  for (; count > 0; count -= kBlock, dx += kBlock, dy += kBlock, slopes += kBlock) {
    s16 longest = 0;
    for (int i = 0; i < kBlock; ++i) longest = larger(longest, static_cast<s16>(std::abs(dx[i]) + std::abs(dy[i])));
    if (rule.length_of(longest, 0) <= rule.low) {
      std::fill_n(slopes, kBlock, 0);
      continue;
    }
    const int length = smaller(round_up(count, 16), kBlock);
    for (int i = 0; i < length; ++i) slopes[i] = rule.slope_of(dx[i], dy[i]);
    for (int i = 0; i < length && rule.has_roots(); ++i) slopes[i] = rule.finished(slopes[i]);
  }
}

template <int kChannels>
HWY_NOINLINE void keep_longest(const CannyRule rule, const s16* dx, const s16* dy, int count, s16* __restrict best_dx,
                               s16* __restrict best_dy) {
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<s16> d;
  const hn::ScalableTag<s32> d32;
  const Norm norm = rule.ranks_by_l2 ? Norm::l2 : rule.norm;
  for (s64 i = 0; i < count; i += s64{hn::MaxLanes(d)}) {
    hn::Vec<decltype(d)> xs[kChannels];
    hn::Vec<decltype(d)> ys[kChannels];
    load_pixels(d, dx + i * kChannels, xs);
    load_pixels(d, dy + i * kChannels, ys);
    hn::Vec<decltype(d32)> longest[] = {hn::Zero(d32), hn::Zero(d32)};
    OPP_UNROLL_ALL
    for (int c = 0; c < kChannels; ++c) {
      // Every norm is ranked by its square.
      const auto a = hn::Abs(xs[c]);
      const auto b = hn::Abs(ys[c]);
      const auto first = norm == Norm::l2 ? a : norm == Norm::l1 ? hn::Add(a, b) : hn::Max(a, b);
      const auto second = norm == Norm::l2 ? b : hn::Zero(d);
      const auto lead = [&](int half, auto pairs) HWY_ATTR {
        const auto square = add_pair_products(d32, hn::Zero(d32), pairs, pairs);
        const auto excess = hn::Sub(square, longest[half]);
        longest[half] = hn::Max(longest[half], square);
        return excess;
      };
      const auto is_longer = hn::Gt(join_interleaved(d, lead(0, hn::InterleaveLower(d, first, second)),
                                                     lead(1, hn::InterleaveUpper(d, first, second))),
                                    hn::Zero(d));
      xs[0] = hn::IfThenElse(is_longer, xs[c], xs[0]);
      ys[0] = hn::IfThenElse(is_longer, ys[c], ys[0]);
    }
    hn::StoreU(xs[0], d, best_dx + i);
    hn::StoreU(ys[0], d, best_dy + i);
  }
#else
  for (int i = 0; i < count; ++i) {
    s32 x = dx[i * kChannels];
    s32 y = dy[i * kChannels];
    OPP_UNROLL_ALL
    for (int c = 1; c < kChannels; ++c) {
      const s32 other_x = dx[i * kChannels + c];
      const s32 other_y = dy[i * kChannels + c];
      const bool is_longer = rule.rank_of(other_x, other_y) > rule.rank_of(x, y);
      x = is_longer ? other_x : x;
      y = is_longer ? other_y : y;
    }
    best_dx[i] = static_cast<s16>(x);
    best_dy[i] = static_cast<s16>(y);
  }
#endif
}

/// CannyRule::mark(), of which g++ would make branches.
HWY_NOINLINE void mark_ridges(const CannyRule rule, const s32* up, const s32* own, const s32* down, int count,
                              u8* __restrict marks) {
  const hn::ScalableTag<s32> d;
  const hn::Rebind<u8, decltype(d)> bytes;
  const auto one = hn::Set(d, 1);
  const auto lead = hn::Set(d, rule.keeps_ties ? 1 : 0);
  for (int i = 0; i < count; i += hn::MaxLanes(d)) {
    const auto slope = hn::LoadU(d, own + i + 1);
    const auto is_odd = hn::TestBit(slope, one);
    const auto is_slanted = hn::TestBit(slope, hn::Set(d, 2));
    const auto pick = [&](const s32* across, const s32* downward, const s32* diagonal,
                          const s32* antidiagonal) HWY_ATTR {
      return hn::ShiftRight<2>(
          hn::IfThenElse(is_slanted, hn::IfThenElse(is_odd, hn::LoadU(d, antidiagonal + i), hn::LoadU(d, diagonal + i)),
                         hn::IfThenElse(is_odd, hn::LoadU(d, downward + i), hn::LoadU(d, across + i))));
    };
    const auto length = hn::ShiftRight<2>(slope);
    const auto is_ridge = hn::And(
        hn::Gt(hn::Add(length, lead), pick(own, up + 1, up, up + 2)),
        hn::Gt(hn::Add(length, hn::IfThenElse(is_slanted, lead, one)), pick(own + 2, down + 1, down + 2, down)));
    const auto mark =
        hn::IfThenElse(hn::Gt(length, hn::Set(d, rule.high)), hn::Set(d, kStrongEdge), hn::Set(d, kWeakEdge));
    hn::StoreU(hn::DemoteTo(bytes, hn::IfThenElseZero(hn::And(is_ridge, hn::Gt(slope, hn::Zero(d))), mark)), bytes,
               marks + i);
  }
}

template <int kSize>
void mark_strip_with(const Strip& strip, const CannyRule& rule, Size size) {
  const WindowJob& job = strip.job;
  const int width = strip.results / job.channels;
  const s64 top = strip.top + strip.mosaic.top;
  const s64 period = strip.mosaic.period != 0 ? strip.mosaic.period : size.width;
  const int elements = (width + 2) * job.channels;
  const Rows<u8> bytes(kSize + 1, strip.samples);
  const Rows<s16> shorts(4, strip.samples + kRowBlock);
  const Rows<s32> slopes(4, width + 2);
  Array<const u8*, 5> rows{};
  for (int k = 1; k < kSize; ++k) rows[k] = strip.source_row(k - 1, bytes[k - 1]);
  for (s64 y = -1; y <= strip.height; ++y) {
    std::rotate(rows.values, rows.values + 1, rows.values + kSize);
    rows[kSize - 1] = strip.source_row(y + kSize, bytes[(y + kSize) % kSize]);
    s32* made = slopes[(y + 1) % 3];
    weigh_columns<kSize>(rule, rows, round_up(strip.samples, kBlock), shorts[0], shorts[1]);
    weigh_row<kSize>(rule.derivative, shorts[0], job.channels, round_up(elements, kBlock), shorts[2]);
    weigh_row<kSize>(rule.smoothing, shorts[1], job.channels, round_up(elements, kBlock), shorts[3]);
    if (job.channels > 1) {
      visit_int<2, 3, 4>(job.channels, [&](auto channels) {
        keep_longest<channels.value>(rule, shorts[2], shorts[3], width + 2, shorts[0], shorts[1]);
      });
    }
    make_slopes(rule, shorts[job.channels > 1 ? 0 : 2], shorts[job.channels > 1 ? 1 : 3], width + 2, made);
    for (s64 left = -strip.x; left < width; left += period) {
      if (left >= 0) made[left] = rule.replicates_slopes ? made[left + 1] : 0;
      if (const s64 right = left + size.width; right <= width)
        made[right + 1] = rule.replicates_slopes ? made[right] : 0;
    }
    if (y < 1) continue;
    const s32* own = slopes[y % 3];
    const s32* outside = rule.replicates_slopes ? own : slopes[3];
    mark_ridges(rule, top + y == 1 ? outside : slopes[(y - 1) % 3], own, top + y == size.height ? outside : made, width,
                bytes[kSize]);
    std::memcpy(job.dst.row(strip.top + y - 1) + strip.x, bytes[kSize], width);
  }
}

}  // namespace

/// `size` is that of an image, around which the slopes are 0 or those on its edge.
void mark_strip(const Strip& strip, const CannyRule& rule, Size size) {
  rule.size == 3 ? mark_strip_with<3>(strip, rule, size) : mark_strip_with<5>(strip, rule, size);
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {
namespace {

/// Reads and writes only the rows from `begin` to `end`.
class Band {
 public:
  Band(const WindowJob& job, s64 begin, s64 end) : rows_(job.dst), width_(job.size.width), begin_(begin), end_(end) {}

  template <class Work>
  void for_each_weak(s64 y, const Work& work) const {
    u8* row = rows_.row(y);
    for (s64 x = 0; x < width_; ++x) {
      const auto* weak = static_cast<u8*>(std::memchr(row + x, kWeakEdge, width_ - x));
      if (weak == nullptr) return;
      work(x = weak - row);
    }
  }

  /// Makes the weak edges of a row strong if they touch a strong one, and all that they lead to.
  void promote(s64 y) {
    for_each_weak(y, [&](s64 x) {
      bool touches = false;
      for_each_around({x, y}, [&](Offset /*place*/, u8 mark) { touches = touches | (mark == kStrongEdge); });
      if (touches) pending_.push_back({x, y});
      while (!pending_.empty()) {
        const Offset next = pending_.back();
        pending_.pop_back();
        for_each_around(next, [&](Offset place, u8& mark) {
          if (mark != kWeakEdge) return;
          mark = kStrongEdge;
          if (place.x != next.x || place.y != next.y) pending_.push_back(place);
        });
      }
    });
  }

 private:
  template <class Work>
  void for_each_around(Offset centre, const Work& work) const {
    OPP_UNROLL_ALL
    for (int i = 0; i < 9; ++i) {
      const Offset place{clamped<s64>(centre.x + i % 3 - 1, 0, width_ - 1),
                         clamped(centre.y + i / 3 - 1, begin_, end_ - 1)};
      work(place, rows_.row(place.y)[place.x]);
    }
  }

  const SinkRows rows_;
  const s64 width_;
  const s64 begin_;
  const s64 end_;
  std::vector<Offset> pending_;
};

/// Hysteresis: weak edges become strong ones, or none.
void follow_edges(const WindowJob& job) {
  const auto [width, height] = job.size;
  // Without gaps, the rows are searched as one.
  const Size searched = job.dst.step == width ? Size{width * height, 1} : job.size;
  if (searched.height == 1 && std::memchr(job.dst.row(0), kWeakEdge, searched.width) == nullptr) return;
  std::vector<u8> ends_band(height);
  parallel_for(height, width * height, [&](s64 begin, s64 end) {
    Band band(job, begin, end);
    for (s64 y = begin; y < end; ++y) band.promote(y);
    if (end - begin < height) ends_band[begin] = ends_band[end - 1] = 1;
  });
  Band whole(job, 0, height);
  for (s64 y = 0; y < height; ++y) {
    if (ends_band[y] != 0) whole.promote(y);
  }
  for_each_segment(searched, 1, [&](s64 x, s64 y, s64 count) {
    u8* marks = job.dst.row(y) + x;
    if (std::memchr(marks, kWeakEdge, count) == nullptr) return;
    for (s64 i = 0; i < count; ++i) marks[i] = marks[i] == kWeakEdge ? 0 : marks[i];
  });
}

}  // namespace

HWY_EXPORT(mark_strip);

void canny(const WindowJob& job, CannyRule rule, const EachThreshold& each, Stream stream) {
  rule.take(each);
  WindowStack stack(job, stream);
  stack.dst_channels = 1;
  for_each_strip(stack, 14, 16, [&](const Strip& strip) { HWY_DYNAMIC_DISPATCH(mark_strip)(strip, rule, job.size); });
  run_items(stack.items, stack.items * job.size.width * job.size.height, Device::cpu(), stream,
            [&](s64 i, Stream /*own*/) { follow_edges(stack.item(i)); });
}

}  // namespace opp::cpu
#endif
