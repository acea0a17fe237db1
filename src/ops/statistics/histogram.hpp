#pragma once

#include "core/any_type.hpp"
#include "core/rows.hpp"

namespace opp {

/// The histogram of one channel.
struct Bins {
  /// -1 for a value that is in none.
  OPP_HD int index_of(double value) const {
    return index_of(value, [&](double dividend) { return dividend / (high - low); });
  }

  template <class OverRange>
  OPP_HD int index_of(double value, const OverRange& over_range) const {
    const double last = edges != nullptr ? edges[count] : high;
    if (!(value >= (edges != nullptr ? edges[0] : low) && (value < last || (includes_high && value == last))))
      return -1;
    // Dividing last is exact for whole numbers.
    if (edges == nullptr) return smaller(static_cast<int>(over_range((value - low) * count)), count - 1);
    int first = 0;
    for (int length = count; length > 1; length -= length / 2)
      first += edges[first + length / 2] <= value ? length / 2 : 0;
    return first;
  }

  int count;
  double low;
  double high;
  double* edges;
  bool includes_high;
  u8* counts;
  int count_bytes;
  /// The bins of the channels before it.
  int earlier;
};

struct HistogramJob {
  int total_bins() const { return bins[lanes - 1].earlier + bins[lanes - 1].count; }

  template <class Bits>
  OPP_HD double value_of(Bits bits) const {
    double value = 0;
    visit_anywhere(RealTypes{}, type, [&]<class T>(T) {
      if constexpr (sizeof(T) == sizeof(Bits)) value = saturate<double>(bits_as<T>(bits));
    });
    return value;
  }

  SourceRows src;
  SourceRows mask;
  Size size;
  Type type;
  int channels;
  /// The channels that are counted.
  int lanes;
  Array<Bins, 4> bins;
};

/// Clears the counts, and turns the edges into doubles. x is a bin, and y a channel.
struct PrepareBins {
  OPP_HD void operator()(s64 x, s64 y) const {
    const int lane = static_cast<int>(y);
    const Bins& own = bins[lane];
    if (x < own.count) write_as(own.counts + x * own.count_bytes, own.count_bytes == 4 ? Type::u32 : Type::u64, 0);
    if (x <= own.count && own.edges != nullptr)
      own.edges[x] = read_as<double>(edges[lane] + x * edge_bytes[lane], edge_types[lane]);
  }

  Array<Bins, 4> bins;
  Array<const u8*, 4> edges;
  Array<Type, 4> edge_types;
  Array<int, 4> edge_bytes;
};

namespace cpu {
void count_bins(const HistogramJob& job);
}

namespace cuda {
void count_bins(const HistogramJob& job, Stream stream);
}

}  // namespace opp
