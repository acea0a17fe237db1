#include "ops/geometry/resample/resample_cpu.hpp"

#include <cstring>
#include <optional>
#include <tuple>
#include <vector>

#include "cpu/instruction_set.hpp"
#include "cpu/parallel.hpp"
#include "cpu/short_rows.hpp"
#include "opp/memory.hpp"
#include "ops/geometry/resample/block_means.hpp"
#include "ops/geometry/resample/passes_cpu.hpp"

namespace opp::cpu {
namespace {

/// One thread's memory: `count` rows, each aligned and with room for a vector that runs over its end.
class Scratch {
 public:
  Scratch(s64 bytes, s64 count)
      : step_(bytes == 0 ? 0 : round_up(bytes, 64) + 64), buffer_(step_ * count, Device::cpu()) {}
  u8* row(s64 index) const { return static_cast<u8*>(buffer_.data()) + index * step_; }

 private:
  s64 step_;
  Buffer buffer_;
};

/// One thread's access to the rows of `bundle` consecutive items, which it sees side by side as one wide image.
class BundleRows {
 public:
  /// Up to `at_once` source rows are in use at a time.
  BundleRows(const RowSource& source, const RowSink& sink, const Resampling& job, int bundle, int at_once)
      : source_(source),
        sink_(sink),
        job_(job),
        bundle_(bundle),
        src_bytes_(s64{job.x.src_length} * job.channels * size_of(job.type)),
        dst_bytes_(s64{job.x.dst_length} * job.channels * size_of(job.type)),
        made_(bundle > 1 || source.first_row({}) == nullptr ? bundle * src_bytes_ : 0, at_once),
        results_(bundle > 1 || sink.first_row({}) == nullptr ? bundle * dst_bytes_ * sizeof(float) : 0, 2) {}

  /// The last item fills up the last bundle.
  void move_to(s64 index) {
    members_.clear();
    for (s64 i = index * bundle_; i < (index + 1) * bundle_; ++i) {
      const Item item = item_at(i);
      members_.push_back({item, source_.first_row(item), sink_.first_row(item)});
    }
    src_spacing_ = spacing_of(&Member::src);
    dst_spacing_ = spacing_of(&Member::dst);
  }

  const u8* stored_row(int y) const {
    return bundle_ == 1 && members_[0].src != nullptr ? members_[0].src + y * source_.step : nullptr;
  }

  const u8* row(int y, int place) const {
    if (const u8* stored = stored_row(y)) return stored;
    const s64 bytes = src_bytes_;
    const s64 offset = y * source_.step;
    if (src_spacing_) {
      copy_short_rows({members_[0].src + offset, *src_spacing_, *src_spacing_ * bundle_}, {made_.row(place), bytes},
                      bytes, bundle_);
      return made_.row(place);
    }
    for (u8* pixels = made_.row(place); const Member& member : members_) {
      member.src != nullptr ? copy_short_rows({member.src + offset, 0}, {pixels, 0}, bytes, 1)
                            : source_.make_row(member.item, y, pixels);
      pixels += bytes;
    }
    return made_.row(place);
  }

  /// Calls make(pixels) for a row of the destination, and returns where they stay until the next row is made.
  template <class Make>
  const u8* write(int y, const Make& make) const {
    u8* stored = bundle_ == 1 && members_[0].dst != nullptr ? members_[0].dst + y * sink_.step : nullptr;
    make(stored != nullptr ? stored : results_.row(0));
    return stored != nullptr ? stored : put(y, results_.row(0));
  }

  const u8* put(int y, const u8* pixels) const {
    const s64 bytes = dst_bytes_;
    const s64 offset = y * sink_.step;
    if (dst_spacing_) {
      copy_short_rows({pixels, bytes}, {members_[0].dst + offset, *dst_spacing_, *dst_spacing_ * bundle_}, bytes,
                      bundle_);
      return pixels;
    }
    for (const u8* own = pixels; const Member& member : members_) {
      if (member.dst != nullptr && bundle_ > 1) {
        copy_short_rows({own, 0}, {member.dst + offset, 0}, bytes, 1);
      } else {
        sink_.put(member.item, y, own, results_.row(1));
      }
      own += bytes;
    }
    return pixels;
  }

 private:
  /// An item with its first rows.
  struct Member {
    Item item;
    const u8* src;
    u8* dst;
  };

  Item item_at(s64 index) const {
    const auto item = static_cast<u32>(smaller(index, job_.images * job_.planes - 1));
    return {item / static_cast<u32>(job_.planes), item % static_cast<u32>(job_.planes)};
  }

  /// The bytes from each member's rows to the next one's, if they are in memory and evenly spaced.
  template <class Pointer>
  std::optional<s64> spacing_of(Pointer Member::* rows) const {
    if (bundle_ == 1 || members_[0].*rows == nullptr) return std::nullopt;
    const s64 spacing = members_[1].*rows - members_[0].*rows;
    for (int i = 2; i < bundle_; ++i) {
      if (members_[i].*rows - members_[i - 1].*rows != spacing) return std::nullopt;
    }
    return spacing;
  }

  const RowSource& source_;
  const RowSink& sink_;
  const Resampling& job_;
  int bundle_;
  s64 src_bytes_;
  s64 dst_bytes_;
  Scratch made_;
  Scratch results_;
  std::vector<Member> members_;
  std::optional<s64> src_spacing_;
  std::optional<s64> dst_spacing_;
};

/// Calls work(rows, begin, end) on bands that cover the destination's rows. Each bundle is cut in at most `pieces`.
template <class Work>
void for_each_band(const RowSource& source, const RowSink& sink, const Resampling& job, int bundle, int at_once,
                   s64 pieces, s64 cost_per_item, const Work& work) {
  const s64 items = job.images * job.planes;
  parallel_for(divide_up(items, bundle) * pieces, items * cost_per_item, [&](s64 begin, s64 end) {
    BundleRows rows(source, sink, job, bundle, at_once);
    for (s64 index = begin / pieces; index * pieces < end; ++index) {
      const auto row_at = [&](s64 piece) {
        return job.top + static_cast<int>(clamped<s64>(piece - index * pieces, 0, pieces) * job.rows / pieces);
      };
      rows.move_to(index);
      work(rows, row_at(begin), row_at(end));
    }
  });
}

/// Makes destination rows `begin` to `end`.
template <class Weight>
void resample_band(const Passes<Weight>& passes, const TapTable<Weight>& vertical, s64 elements,
                   const BundleRows& image, int begin, int end) {
  const int batch = passes.batch;
  const int taps = vertical.taps;

  // Source rows are filtered in order, and those that no window covers are skipped. A row's place in that order names
  // its row of the ring.
  std::vector<int> needed;
  std::vector<int> window_ends;
  for (int y = begin; y < end; ++y) {
    const int start = vertical.starts[y];
    for (int row = needed.empty() ? start : larger(start, needed.back() + 1); row < start + taps; ++row)
      needed.push_back(row);
    window_ends.push_back(static_cast<int>(needed.size()));
  }
  const int ring_rows = taps + batch - 1;
  const Scratch ring(elements * passes.middle_bytes, ring_rows + 1);
  std::vector<u8*> middle_of(needed.size());
  for (int i = 0; i < std::ssize(needed); ++i) middle_of[i] = i < ring_rows ? ring.row(i) : middle_of[i - ring_rows];
  const Scratch pass_scratch(passes.scratch_bytes, 1);

  std::vector<const u8*> window(taps);
  std::vector<Weight> weights(taps);
  int filtered = 0;
  for (int y = begin; y < end; ++y) {
    const int window_end = window_ends[y - begin];
    while (filtered < window_end) {
      const int count = smaller(batch, static_cast<int>(needed.size()) - filtered);
      const u8* rows[2 * Passes<Weight>::kMaxBatch] = {};
      u8* middles[Passes<Weight>::kMaxBatch] = {};
      for (int r = 0; r < batch; ++r) {
        // A short batch is filled up with copies that go to a spare row.
        rows[r] = r < count ? image.row(needed[filtered + r], r) : rows[0];
        const u8* next = image.stored_row(needed[smaller<s64>(filtered + batch + r, std::ssize(needed) - 1)]);
        rows[batch + r] = next != nullptr ? next : rows[r];
        middles[r] = r < count ? middle_of[filtered + r] : ring.row(ring_rows);
      }
      passes.across(rows, middles, count, pass_scratch.row(0));
      filtered += count;
    }
    int used = 0;
    window[0] = middle_of[window_end - 1];
    for (int k = 0; k < taps; ++k) {
      if (vertical.weights_of(y)[k] == 0) continue;
      window[used] = middle_of[window_end - taps + k];
      weights[used++] = vertical.weights_of(y)[k];
    }
    image.write(y, [&](u8* out) { passes.down(window.data(), weights.data(), used, out); });
  }
}

template <class Weight>
void resample_with(const Passes<Weight>& passes, const TapTable<Weight>& vertical, const RowSource& source,
                   const RowSink& sink, const Resampling& job, int bundle) {
  const Axis& x = job.x;
  const s64 elements = s64{x.dst_length} * job.channels;
  const s64 source_rows = smaller<s64>(vertical.src_length, s64{vertical.length()} * vertical.taps);
  const s64 reading = source_rows * smaller<s64>(x.src_length, 16 * s64{x.dst_length} * x.taps) * job.channels;
  const s64 cost =
      (reading + elements * (source_rows * x.taps + s64{vertical.length()} * vertical.taps)) * passes.middle_bytes / 2;
  // Neighbouring bands filter the rows between them twice, so a band is never much shorter than that overlap.
  const s64 overlap = s64{vertical.taps} * vertical.length() / vertical.src_length;
  const s64 pieces = larger<s64>(job.rows / larger<s64>(2 * overlap, passes.batch), 1);
  for_each_band(source, sink, job, bundle, passes.batch, pieces, cost, [&](const BundleRows& rows, int begin, int end) {
    resample_band(passes, vertical, bundle * elements, rows, begin, end);
  });
}

template <int kPixelBytes>
void pick_pixels(const u8* row, const int* columns, int count, int src_length, u8* out) {
  // One wider move is cheaper than two exact ones, and the next pixel overwrites the excess.
  constexpr int kMoved = kPixelBytes % 3 == 0 ? kPixelBytes / 3 * 4 : kPixelBytes;
  int wide = count - 1;
  while (kMoved != kPixelBytes && wide > 0 && columns[wide - 1] == src_length - 1) --wide;
  s64 x = 0;
#pragma GCC unroll 4
  for (; x < wide; ++x) std::memcpy(out + x * kPixelBytes, row + s64{columns[x]} * kPixelBytes, kMoved);
  for (; x < count; ++x) std::memcpy(out + x * kPixelBytes, row + s64{columns[x]} * kPixelBytes, kPixelBytes);
}

void resample_nearest(const RowSource& source, const RowSink& sink, const Resampling& job) {
  const Axis& x = job.x;
  const int pixel_bytes = size_of(job.type) * job.channels;
  std::vector<int> columns(x.dst_length);
  for (int i = 0; i < x.dst_length; ++i) columns[i] = nearest_pixel(x, i);
  const bool consecutive = x.step == 1 && columns.back() - columns.front() == x.dst_length - 1;
  const s64 cost = (2 * pixel_bytes + 4) * s64{x.dst_length} * job.y.dst_length;
  for_each_band(source, sink, job, 1, 1, job.rows, cost, [&](const BundleRows& rows, int begin, int end) {
    const u8* last_pixels = nullptr;
    for (int y = begin, last_row = -1; y < end; ++y) {
      const int row = nearest_pixel(job.y, y);
      if (row == std::exchange(last_row, row)) {
        rows.put(y, last_pixels);
      } else if (const u8* in = rows.row(row, 0); consecutive) {
        last_pixels = rows.put(y, in + s64{columns.front()} * pixel_bytes);
      } else {
        last_pixels = rows.write(y, [&](u8* out) {
          visit_pixel_bytes(pixel_bytes, [&](auto bytes) {
            pick_pixels<bytes>(in, columns.data(), x.dst_length, x.src_length, out);
          });
        });
      }
    }
  });
}

void average_blocks(const RowSource& source, const RowSink& sink, const Resampling& job, int bundle, int side) {
  const BlockMeans average = block_means(side, job.channels);
  const s64 elements = s64{job.x.dst_length} * job.channels;
  const s64 cost = (side * side + 1) * elements * job.rows;
  constexpr s64 kCachedBytes = 1 << 20;
  const bool prefetches = cost > kCachedBytes / (job.images * job.planes);
  for_each_band(source, sink, job, bundle, side, job.rows, cost, [&](const BundleRows& image, int begin, int end) {
    const u8* stored = image.stored_row(0);
    const s64 step = source.step;
    const s64 ahead = stored != nullptr && prefetches ? side * step : 0;
    for (int y = begin; y < end; ++y) {
      const u8* rows[kLargestBlockSide];
      for (int r = 0; r < side; ++r)
        rows[r] = stored != nullptr ? stored + (y * side + r) * step : image.row(y * side + r, r);
      image.write(y, [&](u8* out) { average(rows, ahead, bundle * elements, out); });
    }
  });
}

/// For `bundle` images side by side.
template <class Weighting>
TapTable<typename Weighting::Weight> tabulate(const Axis& axis, int bundle) {
  const int length = axis.dst_length;
  TapTable<typename Weighting::Weight> table{
      axis.taps, bundle * axis.src_length, std::vector<int>(bundle * length), {}};
  table.weights.resize(s64{table.length()} * axis.taps);
  for (int i = 0; i < table.length(); ++i) {
    table.starts[i] =
        i / length * axis.src_length +
        compute_taps_favoring<Weighting, Filter::linear, Filter::cubic, Filter::lagrange, Filter::lanczos3>(
            axis, i % length, axis.taps, table.weights.data() + s64{i} * axis.taps);
  }
  return table;
}

/// All that a resampling needs besides its pixels.
template <class Weight>
struct Tables {
  using Key = std::tuple<Axis, Axis, Type, int, int, int>;

  Key key;
  PassesPointer<Weight> passes;
  TapTable<Weight> vertical;
};

/// The tables take as long as the pixels do on 16 threads, and video asks for the same ones frame after frame. So each
/// thread keeps the last that it made, unless they are large.
template <class Weighting>
auto tables_for(const Resampling& job, int bundle) {
  using Made = Tables<typename Weighting::Weight>;
  thread_local std::shared_ptr<const Made> last;
  const auto& [type, channels, x, y, images, planes, top, rows] = job;
  const typename Made::Key key{x, y, type, channels, bundle, instruction_set_changes()};
  if (last != nullptr && last->key == key) return last;
  auto made = std::make_shared<const Made>(
      Made{key, make_passes(tabulate<Weighting>(x, bundle), channels, type), tabulate<Weighting>(y, 1)});
  if (keeps_weights(x, y)) last = made;
  return made;
}

/// The ends of a row are filtered without vectors. In a narrow image that costs more than copying its rows together.
int bundle_size(const Resampling& job) {
  constexpr int kWidestBundled = 128;
  constexpr int kBundleElements = 1536;
  const int width = larger(job.x.src_length, job.x.dst_length);
  if (width > kWidestBundled) return 1;
  const s64 items = job.images * job.planes;
  const int fitting = kBundleElements / smaller(job.channels, 3) / width;
  // Bundles of equal size leave the least to fill up.
  return static_cast<int>(divide_up(items, divide_up(items, fitting)));
}

}  // namespace

void resample(const RowSource& source, const RowSink& sink, const Resampling& resampling) {
  const ArithmeticKind kind = arithmetic_for(resampling.type, resampling.x, resampling.y);
  if (kind == ArithmeticKind::nearest) return resample_nearest(source, sink, resampling);
  const int bundle = bundle_size(resampling);
  const int side = kind == ArithmeticKind::fixed ? block_side(resampling.x) : 0;
  if (side != 0 && side == block_side(resampling.y)) return average_blocks(source, sink, resampling, bundle, side);
  ResampleTypes::visit(resampling.type, [&]<class T>(T) {
    visit_arithmetic<T>(kind, [&]<class Arithmetic>(Arithmetic) {
      const auto tables = tables_for<typename Arithmetic::Weighting>(resampling, bundle);
      resample_with(*tables->passes, tables->vertical, source, sink, resampling, bundle);
    });
  });
}

}  // namespace opp::cpu
