#include "ops/sort.hpp"

#include <algorithm>
#include <numeric>

#include "core/gpu.hpp"

namespace opp {

Temporary<u32> stable_order(const u32* keys, s64 count, int bits, Device device, Stream stream) {
  Temporary<u32> order(count, device, stream);
  const auto on_cpu = [&] {
    std::iota(order.data(), order.data() + count, 0);
    std::stable_sort(order.data(), order.data() + count, [&](u32 a, u32 b) { return keys[a] < keys[b]; });
  };
  if (count > 0) run_on(device, on_cpu, [&] { cuda::stable_order(keys, count, bits, order.data(), stream); });
  return order;
}

}  // namespace opp
