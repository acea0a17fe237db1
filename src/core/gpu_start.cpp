// Whether CUDA works in this process, and if not, whether there is a GPU at all.

#include <dlfcn.h>
#include <pthread.h>

#include "core/check.hpp"
#include "core/gpu.hpp"
#include "core/gpu_driver.hpp"

namespace opp::gpu {
namespace {

struct Start {
  int device_count = 0;
  cudaError_t failure = cudaSuccess;
  /// Null on a machine without a GPU.
  void* driver = nullptr;
};

Start& start() noexcept;

void forget_devices_after_fork() { start() = {0, cudaErrorInitializationError, start().driver}; }

Start start_cuda() noexcept {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (status == cudaSuccess) {
    pthread_atfork(nullptr, nullptr, forget_devices_after_fork);
    return {count, cudaSuccess, driver};
  }
  if (driver == nullptr) return {};
  // The runtime refuses an old driver before it looks for GPUs, so the driver is asked whether there are any.
  const auto initialise = reinterpret_cast<PFN_cuInit_v2000>(dlsym(driver, "cuInit"));
  const CUresult answer = initialise != nullptr ? initialise(0) : CUDA_ERROR_STUB_LIBRARY;
  if (answer == CUDA_ERROR_NO_DEVICE || answer == CUDA_ERROR_STUB_LIBRARY) return {};
  return {0, status, driver};
}

Start& start() noexcept {
  static Start outcome = start_cuda();
  return outcome;
}

}  // namespace

int device_count() noexcept { return start().device_count; }

void require_no_start_failure() {
  const cudaError_t failure = start().failure;
  if (failure == cudaSuccess) return;
  const char* remedy = failure == cudaErrorInitializationError
                           ? "the child of a fork() cannot use a GPU once its parent has, so spawn the process instead"
                           : "update or repair the driver, or set CUDA_VISIBLE_DEVICES to -1 to use the CPU alone";
  Check("CUDA").fail(ErrorCode::cuda, "the GPU cannot be used (", cudaGetErrorString(failure), "); ", remedy);
}

void* raw_driver_function(const char* name) noexcept {
  return start().driver != nullptr ? dlsym(start().driver, name) : nullptr;
}

}  // namespace opp::gpu
