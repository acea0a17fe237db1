#pragma once

#include "core/any_type.hpp"
#include "core/rows.hpp"

namespace opp {

/// The histogram of one channel.
struct Bins {
  /// -1 for a value that is in none.
  OPP_HD int index_of(double value) const {
    const double last = edges != nullptr ? edges[count] : last_edge;
    if (!(value >= (edges != nullptr ? edges[0] : first_edge) && (value < last || (includes_high && value == last))))
      return -1;
    if (edges == nullptr) {
      // The quotient is only good for finding the nearest edge. That edge itself decides.
      constexpr double kRounder = 0x1.8p52;
      const double shifted = (value - low) * scale + kRounder;
      const double edge = (shifted - kRounder) * step + low;
      const bool is_below = value < (has_float_edges ? static_cast<float>(edge) : edge);
      return smaller(static_cast<int>(bits_as<u64>(shifted)) - (is_below ? 1 : 0), count - 1);
    }
    int first = 0;
    for (int length = count; length > 1; length -= length / 2)
      first += edges[first + length / 2] <= value ? length / 2 : 0;
    return first;
  }

  /// An edge of even bins, as numpy.linspace() makes it, before it is rounded to the type of an image of floats.
  OPP_HD double even_edge(int i) const {
    return i == count ? high : (step != 0 ? i * step : static_cast<double>(i) / count * (high - low)) + low;
  }

  int count;
  double low;
  double high;
  /// The width of a bin, and its reciprocal.
  double step;
  double scale;
  double first_edge;
  double last_edge;
  bool has_float_edges;
  /// Null for even bins, unless rounding moves their edges far.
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

OPP_HD double rounded_edge(double edge, Type type) {
  visit_anywhere(TypeSet<Half, BFloat16, float>{}, type,
                 [&]<class T>(T) { edge = saturate<double>(saturate<T>(edge)); });
  return edge;
}

/// Clears the counts, and lists the edges as doubles. x is a bin, and y a channel.
struct PrepareBins {
  OPP_HD void operator()(s64 x, s64 y) const {
    const int lane = static_cast<int>(y);
    const Bins& own = bins[lane];
    if (x < own.count) write_as(own.counts + x * own.count_bytes, own.count_bytes == 4 ? Type::u32 : Type::u64, 0);
    if (x > own.count || own.edges == nullptr) return;
    own.edges[x] = edges[lane] != nullptr ? read_as<double>(edges[lane] + x * edge_bytes[lane], edge_types[lane])
                                          : rounded_edge(own.even_edge(static_cast<int>(x)), src_type);
  }

  Array<Bins, 4> bins;
  Array<const u8*, 4> edges;
  Array<Type, 4> edge_types;
  Array<int, 4> edge_bytes;
  Type src_type;
};

namespace cpu {
void count_bins(const HistogramJob& job);
}

namespace cuda {
void count_bins(const HistogramJob& job, Stream stream);
}

}  // namespace opp
