#include "ops/geometry/warp.cuh"

namespace opp::cuda {

WarpLauncher warp_launcher_for_integers(const WarpJob& job) {
  return fast_warp_launcher<TypeSet<u8, u16, s16>, 2, 4>(job.type, job);
}

}  // namespace opp::cuda
