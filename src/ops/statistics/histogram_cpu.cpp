#include <atomic>
#include <cstring>
#include <vector>

#include "cpu/parallel.hpp"
#include "ops/statistics/histogram.hpp"

namespace opp::cpu {
namespace {

void add_to_bin(const Bins& bins, int index, u64 count) {
  if (index < 0 || count == 0) return;
  if (bins.count_bytes == 4) {
    std::atomic_ref(reinterpret_cast<u32*>(bins.counts)[index]) += static_cast<u32>(count);
  } else {
    std::atomic_ref(reinterpret_cast<u64*>(bins.counts)[index]) += count;
  }
}

/// The pixels from `begin` to `end` in raster order, of which there are fewer than 2^32.
template <class T>
struct Stretch {
  /// Calls work(elements, mask, count) for each part of a row. The mask may be null.
  template <class Work>
  void for_each_row(const Work& work) const {
    for (s64 place = begin, count = 0; place < end; place += count) {
      const s64 x = place % job.size.width;
      const s64 y = place / job.size.width;
      count = smaller(job.size.width - x, end - place);
      work(reinterpret_cast<const T*>(job.src.row(y)) + x * job.channels,
           job.mask.first != nullptr ? job.mask.row(y) + x : nullptr, count);
    }
  }

  template <class Count>
  void for_each_element(int lane, const Count& count) const {
    for_each_row([&, channels = job.channels](const T* elements, const u8* mask, s64 length) {
      for (s64 i = 0; i < length; ++i) {
        if (mask == nullptr || mask[i] != 0) count(elements[i * channels + lane]);
      }
    });
  }

  const HistogramJob& job;
  s64 begin;
  s64 end;
};

/// Neighbours are often equal, so they go to different tables and do not wait for one another. Twelve are whole pixels.
void count_bytes(const Stretch<u8>& stretch) {
  constexpr int kTables = 12;
  const HistogramJob& job = stretch.job;
  // The tables are longer than they need be, so that a value's counters do not share their low address bits.
  u32 tables[kTables][256 + 16] = {};
  stretch.for_each_row([&](const u8* bytes, const u8* /*mask*/, s64 pixels) {
    const s64 count = pixels * job.channels;
    s64 i = 0;
    for (; i + kTables <= count; i += kTables) {
      for (int k = 0; k < kTables; ++k) ++tables[k][bytes[i + k]];
    }
    for (; i < count; ++i) ++tables[i % kTables][bytes[i]];
  });
  for (int lane = 0; lane < job.lanes; ++lane) {
    for (int value = 0; value < 256; ++value) {
      u64 count = 0;
      for (int k = lane; k < kTables; k += job.channels) count += tables[k][value];
      add_to_bin(job.bins[lane], job.bins[lane].index_of(job.value_of(static_cast<u8>(value))), count);
    }
  }
}

template <class Bits>
void count_by_value(const Stretch<Bits>& stretch, int lane) {
  const Bins& bins = stretch.job.bins[lane];
  std::vector<u32> table(std::size_t{kHighest<Bits>} + 1);
  stretch.for_each_element(lane, [&](Bits bits) { ++table[bits]; });
  for (std::size_t bits = 0; bits < table.size(); ++bits) {
    if (table[bits] != 0) add_to_bin(bins, bins.index_of(stretch.job.value_of(static_cast<Bits>(bits))), table[bits]);
  }
}

/// Bins::index_of() with its edges at hand, and with a bin beyond each end in place of its branches.
template <class T>
void count_by_nearest_edge(const Stretch<T>& stretch, int lane) {
  const Bins& bins = stretch.job.bins[lane];
  std::vector<double> edges(bins.count + 1);
  for (int i = 0; i <= bins.count; ++i) edges[i] = rounded_edge(bins.even_edge(i), stretch.job.type);
  if (bins.includes_high) edges.back() = std::nextafter(edges.back(), kHighest<double>);
  std::vector<u32> table(bins.count + 2);
  const auto count = [low = bins.low - bins.step / 2, scale = bins.scale, last = static_cast<double>(bins.count),
                      edge = edges.data(), counts = table.data()](T element) {
    const auto value = saturate<double>(element);
    const double place = (value - low) * scale;
    const auto nearest = static_cast<s64>(smaller(larger(0.0, place), last));
    ++counts[nearest + (value >= edge[nearest] ? 1 : 0)];
  };
  stretch.for_each_element(lane, count);
  for (int i = 0; i < bins.count; ++i) add_to_bin(bins, i, table[i + 1]);
}

template <class T>
void count_by_bin(const Stretch<T>& stretch, int lane) {
  const Bins bins = stretch.job.bins[lane];
  const auto index_of = [&](T value) { return bins.index_of(saturate<double>(value)); };
  if (bins.count > 4 * (stretch.end - stretch.begin))
    return stretch.for_each_element(lane, [&](T value) { add_to_bin(bins, index_of(value), 1); });
  if (bins.edges == nullptr) return count_by_nearest_edge(stretch, lane);
  std::vector<u32> table(bins.count + 1);
  stretch.for_each_element(lane, [&](T value) { ++table[index_of(value) + 1]; });
  for (int i = 0; i < bins.count; ++i) add_to_bin(bins, i, table[i + 1]);
}

void count_stretch(const HistogramJob& job, s64 begin, s64 end) {
  const int bytes = size_of(job.type);
  if (bytes == 1 && job.mask.first == nullptr) return count_bytes({job, begin, end});
  for (int lane = 0; lane < job.lanes; ++lane) {
    if (bytes == 1) {
      count_by_value<u8>({job, begin, end}, lane);
    } else if (bytes == 2 && end - begin > s64{4} << 16) {
      count_by_value<u16>({job, begin, end}, lane);
    } else {
      RealTypes::visit(job.type, [&]<class T>(T) { count_by_bin<T>({job, begin, end}, lane); });
    }
  }
}

}  // namespace

void count_bins(const HistogramJob& job) {
  constexpr s64 kLongest = 1 << 30;
  const s64 pixels = job.size.width * job.size.height;
  parallel_for(pixels, pixels * job.channels * 4, [&](s64 begin, s64 end) {
    for (; begin < end; begin += kLongest) count_stretch(job, begin, smaller(begin + kLongest, end));
  });
}

}  // namespace opp::cpu
