#include "npp/kernels/circles.hpp"

#include "ops/each_place.hpp"

namespace opp {

void detail::measure_circles(const MeasureCircle& circles, s64 count, Device device, Stream stream) {
  for_each_place(device, {count, 1}, stream, circles, 64 * count);
}

}  // namespace opp
