#include "ops/geometry/resize.cuh"

namespace opp::cuda {

void resize_bytes(const ResizeJob& job, Stream stream) {
  const ArithmeticKind kind = arithmetic_for(job.src.type(), job.plan.x, job.plan.y);
  if (kind == ArithmeticKind::nearest) {
    visit_bits(job.src.type(),
               [&]<class T>(T) { resize_with<NearestArithmetic<T>, Tiled::stacks_and_lists>(job, stream); });
  } else {
    visit_arithmetic<u8>(kind, [&]<class Arithmetic>(Arithmetic) {
      constexpr Tiled kTiled = std::is_same_v<Arithmetic, FixedArithmetic>    ? Tiled::stacks_and_lists
                               : std::is_same_v<Arithmetic, PillowArithmetic> ? Tiled::stacks
                                                                              : Tiled::none;
      resize_with<Arithmetic, kTiled>(job, stream);
    });
  }
}

}  // namespace opp::cuda
