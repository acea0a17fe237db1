#include "ops/geometry/warp.cuh"

namespace opp::cuda {

WarpLauncher warp_launcher_for_floats(const WarpJob& job) {
  return fast_warp_launcher<TypeSet<Half, float>, 2, 4>(job.type, job);
}

}  // namespace opp::cuda
