#include "cuda/launch.cuh"

#include <atomic>
#include <vector>

#include "opp/error.hpp"

namespace opp::cuda {
namespace {

__global__ void probe() {}

/// Whether the code that the current device runs has the wait of await_earlier_work(). A new GPU that runs the PTX of
/// an old architecture does not, so the device's own generation does not tell.
bool kernels_can_wait() {
  static auto* const versions = new std::vector<std::atomic<int>>(gpu::device_count());
  std::atomic<int>& version = (*versions)[gpu::current_device()];
  if (version == 0) {
    cudaFuncAttributes attributes{};
    gpu::check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(probe)), "loading kernels");
    version = attributes.ptxVersion;
  }
  return version >= 90;
}

}  // namespace

unsigned grid_size(s64 blocks) {
  if (blocks > 0x7fffffff)
    throw Error(ErrorCode::size, "the image is too large for one launch on a GPU; process it in parts");
  return static_cast<unsigned>(blocks);
}

void launch_untyped(const void* kernel, const LaunchShape& shape, Stream stream, void** arguments) {
  cudaLaunchAttribute start_early{};
  start_early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  start_early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{shape.grid,      shape.block,  static_cast<std::size_t>(shape.shared_bytes),
                                  stream.handle(), &start_early, kernels_can_wait() ? 1U : 0U};
  gpu::check(cudaLaunchKernelExC(&config, kernel, arguments), "launching a kernel");
}

}  // namespace opp::cuda
