#pragma once

// The sums of windows of 64-bit integers, which doubles would round: down and then across, in 128 bits.

#include "core/any_type.hpp"
#include "core/window_job.hpp"
#include "opp/device.hpp"

namespace opp {

struct LongSums {
  __extension__ using Wide = __int128;

  OPP_HD s64 pitch() const { return (job.size.width + job.width - 1) * job.channels; }

  WindowJob job;
  /// The low and the high half of each sum.
  Array<u64, 2>* columns;
  int dst_bytes;
};

/// In both, x counts elements.
struct SumLongColumns : LongSums {
  OPP_HD void operator()(s64 x, s64 y) const {
    const s64 column = job.source_column(x / job.channels);
    const s64 channel = x % job.channels;
    Wide sum = 0;
    for (int j = 0; j < job.height; ++j) {
      const s64 row = job.source_row(y + j);
      const u8* pixel = (column | row) < 0 ? job.fill.values : job.src.row(row) + column * job.channels * 8;
      const u64 bits = reinterpret_cast<const u64*>(pixel)[channel];
      sum += job.src_type == Type::s64 ? Wide{static_cast<s64>(bits)} : Wide{bits};
    }
    columns[y * pitch() + x] = {static_cast<u64>(sum), static_cast<u64>(sum >> 64)};
  }
};

struct SumLongRows : LongSums {
  OPP_HD void operator()(s64 x, s64 y) const {
    if (job.dst.alpha_bytes != 0 && x % 4 == 3) return;
    Wide sum = 0;
    for (s64 i = 0; i < job.width; ++i) {
      const Array<u64, 2> halves = columns[y * pitch() + x + i * job.channels];
      sum += (Wide{static_cast<s64>(halves[1])} << 64) + halves[0];
    }
    const Precise exact = Precise{static_cast<double>(static_cast<s64>(sum >> 32)) * 0x1p32, 0} +
                          Precise{static_cast<double>(static_cast<u32>(sum)), 0};
    write_as(job.dst.row(y) + x * dst_bytes, job.dst_type, exact, Rounding::nearest_even, 0);
  }
};

void sum_long_windows(const WindowJob& job, Device device, Stream stream);

}  // namespace opp
