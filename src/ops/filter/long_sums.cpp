#include "ops/filter/long_sums.hpp"

#include "core/temporary.hpp"
#include "ops/each_place.hpp"

namespace opp {

void sum_long_windows(const WindowJob& job, Device device, Stream stream) {
  LongSums sums{job, nullptr, size_of(job.dst_type)};
  const Temporary<Array<u64, 2>> columns(sums.pitch() * job.size.height, device, stream);
  sums.columns = columns.data();
  for_each_place(device, {sums.pitch(), job.size.height}, stream, SumLongColumns{sums}, 16 * s64{job.height});
  for_each_place(device, {job.size.width * job.channels, job.size.height}, stream, SumLongRows{sums},
                 16 * s64{job.width});
}

}  // namespace opp
