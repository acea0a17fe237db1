#pragma once

#include "ops/geometry/warp.hpp"
#include "ops/geometry/warp/kernel.cuh"

namespace opp::cuda {

using WarpLauncher = void (*)(const PerItem<WarpJob>&, Stream);

// The kernels are spread over files, which then compile side by side.
WarpLauncher warp_launcher_for_integers(const WarpJob& job);
WarpLauncher warp_launcher_for_floats(const WarpJob& job);
/// Not for the images of a list on the host. It is null if other kernels suit the job better.
WarpLauncher direct_warp_launcher(const WarpJob& job, bool is_lone);

/// The fast kernel for a job whose type is among Types, and whose window is one of kTaps.
template <class Types, int... kTaps>
WarpLauncher fast_warp_launcher(Type type, const WarpJob& job) {
  WarpLauncher launcher = nullptr;
  Types::visit(type, [&]<class T>(T) {
    visit_int<1, 2, 3, 4>(job.channels, [&]<int C>(std::integral_constant<int, C>) {
      visit_int<kTaps...>(job.taps(), [&]<int K>(std::integral_constant<int, K>) { launcher = launch_warp<T, C, K>; });
    });
  });
  return launcher;
}

}  // namespace opp::cuda
