#include <array>
#include <cstring>
#include <vector>

#include "core/atomics.hpp"
#include "cpu/parallel.hpp"
#include "cpu/prefetch.hpp"
#include "ops/statistics/channels.hpp"
#include "ops/statistics/histogram.hpp"

namespace opp::cpu {
namespace {

/// The bin of each value of bytes, for each lane.
struct BinsOfBytes {
  explicit BinsOfBytes(const HistogramJob& job) {
    for (int lane = 0; lane < job.lanes; ++lane) {
      for (int bits = 0; bits < 256; ++bits) {
        indices[lane][bits] = job.bins[lane].index_of(job.value_of(static_cast<u8>(bits)));
        are_values &= indices[lane][bits] == bits;
      }
    }
  }

  Array<Array<int, 256>, 4> indices;
  /// Whether each value is its own bin's index, as by default.
  bool are_values = true;
};

/// Counts the pixels of one item from `begin` to `end` in raster order, of which there are fewer than 2^32.
struct Counter {
  void count(const BinsOfBytes* of_bytes) const {
    // Below this, the tables take longer to clear and to add up than they save.
    constexpr s64 kLeastForTables = 8 << 10;
    if (of_bytes != nullptr && !job.mask.is_given() && job.src.pixel_bytes <= smaller(job.lanes + 1, 4) &&
        end - begin >= kLeastForTables)
      return count_in_tables(*of_bytes);
    for (int lane = 0; lane < job.lanes; ++lane) {
      const Bins& bins = job.bins[lane];
      if (of_bytes != nullptr && of_bytes->are_values && is_alone()) {
        // A small image takes hardly longer to count than a table would to clear and to add.
        visit_counts(bins, [&](auto* counts) { for_each_element<u8>(lane, [=](u8 bits) { ++counts[bits]; }); });
      } else if (of_bytes != nullptr) {
        std::array<u32, 256> table{};
        for_each_element<u8>(lane, [&](u8 bits) { ++table[bits]; });
        add_all(bins, table, [&](int bits) { return of_bytes->indices[lane][bits]; });
      } else if (size_of(job.type) == 2 && end - begin > s64{4} << 16) {
        std::vector<u32> table(1 << 16);
        for_each_element<u16>(lane, [&](u16 bits) { ++table[bits]; });
        add_all(bins, table, [&](int bits) { return bins.index_of(job.value_of(static_cast<u16>(bits))); });
      } else {
        RealTypes::visit(job.type, [&]<class T>(T) {
          if constexpr (sizeof(T) > 1) count_by_bin<T>(lane);
        });
      }
    }
  }

  bool is_alone() const { return end - begin == job.size.width * job.size.height; }

  template <class Visitor>
  static void visit_counts(const Bins& bins, const Visitor& visitor) {
    u8* counts = bins.counts;
    bins.count_bytes == 4 ? visitor(reinterpret_cast<u32*>(counts)) : visitor(reinterpret_cast<u64*>(counts));
  }

  /// Adds table[i] to bin index_of(i), unless that is -1.
  template <class IndexOf>
  void add_all(const Bins& bins, std::span<const u32> table, const IndexOf& index_of) const {
    visit_counts(bins, [&, is_shared = !is_alone()](auto* counts) {
      for (int i = 0; i < std::ssize(table); ++i) {
        const int index = index_of(i);
        if (index < 0) continue;
        if (!is_shared) {
          counts[index] += table[i];
        } else if (table[i] != 0) {
          add_atomically(counts[index], table[i]);
        }
      }
    });
  }

  /// Calls work(x, y, count) for each part of a row.
  template <class Work>
  void for_each_row(const Work& work) const {
    for (s64 place = begin, count = 0; place < end; place += count) {
      count = smaller(job.size.width - place % job.size.width, end - place);
      work(place % job.size.width, place / job.size.width, count);
    }
  }

  template <class T, class Count>
  void for_each_element(int lane, const Count& count) const {
    for_each_row([&](s64 x, s64 y, s64 length) {
      const auto* elements = reinterpret_cast<const T*>(job.src.at(x, y, first_channel + lane));
      const u8* mask = job.mask.at(x, y, first_channel);
      const s64 stride = job.src.pixel_bytes / sizeof(T);
      const s64 mask_stride = job.mask.pixel_bytes;
      if (mask == nullptr) {
#pragma GCC unroll 4
        for (s64 i = 0; i < length; ++i) count(elements[i * stride]);
      }
      for (s64 i = 0; mask != nullptr && i < length; ++i) {
        if (mask[i * mask_stride] != 0) count(elements[i * stride]);
      }
    });
  }

  /// Neighbours are often equal, so they go to different tables and do not wait for one another. Twelve are whole
  /// pixels.
  void count_in_tables(const BinsOfBytes& of_bytes) const {
    constexpr int kTables = 12;
    const int channels = job.src.pixel_bytes;
    // The tables are longer than they need be, so that a value's counters do not share their low address bits.
    u32 tables[kTables][256 + 16] = {};
    for_each_row([&](s64 x, s64 y, s64 pixels) {
      const u8* bytes = job.src.rows.row(y) + x * channels;
      const s64 count = pixels * channels;
      s64 i = 0;
      for (; i + kTables <= count; i += kTables) {
        for (int k = 0; k < kTables; ++k) ++tables[k][bytes[i + k]];
      }
      for (; i < count; ++i) ++tables[i % kTables][bytes[i]];
    });
    for (int lane = 0; lane < job.lanes; ++lane) {
      std::array<u32, 256> table{};
      for (s64 k = job.src.offset_of(0, first_channel + lane); k < kTables; k += channels) {
        for (int bits = 0; bits < 256; ++bits) table[bits] += tables[k][bits];
      }
      add_all(job.bins[lane], table, [&](int bits) { return of_bytes.indices[lane][bits]; });
    }
  }

  template <class T>
  void count_by_bin(int lane) const {
    const Bins bins = job.bins[lane];
    const auto index_of = [&](T value) { return bins.index_of(saturate<double>(value)); };
    if (bins.count > 4 * (end - begin)) {
      constexpr u32 kOne[] = {1};
      return for_each_element<T>(lane,
                                 [&](T value) { add_all(bins, kOne, [&](int /*i*/) { return index_of(value); }); });
    }
    // It has a bin beyond each end.
    std::vector<u32> table(bins.count + 2);
    if (bins.edges != nullptr) {
      for_each_element<T>(lane, [&](T value) { ++table[index_of(value) + 1]; });
    } else {
      // Bins::index_of() with its edges at hand, and with those two bins in place of its branches.
      std::vector<double> edges(bins.count + 1);
      for (int i = 0; i <= bins.count; ++i) edges[i] = bins.edge(i, kTypeOf<T>);
      if (bins.includes_high) edges.back() = std::nextafter(edges.back(), kHighest<double>);
      for_each_element<T>(lane,
                          [low = bins.low - bins.step / 2, scale = bins.scale, last = static_cast<double>(bins.count),
                           edge = edges.data(), counts = table.data()](T element) {
                            const auto value = saturate<double>(element);
                            const auto nearest = static_cast<s64>(smaller(larger(0.0, (value - low) * scale), last));
                            ++counts[nearest + (value >= edge[nearest] ? 1 : 0)];
                          });
    }
    add_all(bins, std::span(table).subspan(1, bins.count), std::identity());
  }

  const HistogramJob& job;
  int first_channel;
  s64 begin;
  s64 end;
};

}  // namespace

void count_bins(const HistogramJob& stack, Stream stream) {
  constexpr s64 kLongest = 1 << 30;
  const s64 pixels = stack.size.width * stack.size.height;
  const bool has_bytes = size_of(stack.type) == 1;
  std::optional<BinsOfBytes> shared;
  if (has_bytes && std::ranges::all_of(stack.bins.values, [](const Bins& bins) { return bins.edges == nullptr; }))
    shared.emplace(stack);
  for_each_plane(stream, 4 * pixels * stack.lanes, [&](s64 image, int plane) {
    HistogramJob job = stack;
    job.src = stack.src.item(image, plane);
    job.mask = stack.mask.item(image, plane);
    for (int lane = 0; lane < job.lanes; ++lane) {
      const Bins& bins = job.bins[lane] = stack.bins[lane].item(image, plane);
      const s64 bytes = s64{bins.count} * bins.count_bytes;
      std::memset(bins.counts, 0, bytes);
      // The counts of a small image may be larger than its pixels, so the next ones arrive while these are made.
      constexpr s64 kMostFetchedBytes = 4 << 10;
      const u8* next = stack.bins[lane].counts.at(smaller<s64>(image + 1, stream.items().images - 1), plane);
      for (s64 i = 0; i < smaller(bytes, kMostFetchedBytes); i += 64) prefetch_for_later(next + i);
      for (int i = 0; i <= bins.count && bins.edges != nullptr; ++i) bins.edges[i] = bins.edge(i, job.type);
    }
    std::optional<BinsOfBytes> own;
    const BinsOfBytes* of_bytes = shared ? &*shared : has_bytes ? &own.emplace(job) : nullptr;
    parallel_for(pixels, 4 * pixels * job.lanes, [&](s64 begin, s64 end) {
      for (; begin < end; begin += kLongest) Counter{job, plane, begin, smaller(begin + kLongest, end)}.count(of_bytes);
    });
  });
}

}  // namespace opp::cpu
