// Whether CUDA works in this process, and if not, whether there is a GPU at all.

#include <dlfcn.h>
#include <pthread.h>

#include <cstdlib>
#include <string>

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
  /// Whether there is a driver, which answers that it has no GPU.
  bool is_driver_idle = false;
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
  if (answer == CUDA_ERROR_NO_DEVICE) return {.is_driver_idle = true};
  if (answer == CUDA_ERROR_STUB_LIBRARY) return {};
  return {0, status, driver};
}

Start& start() noexcept {
  static Start outcome = start_cuda();
  return outcome;
}

std::string cuda_version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

std::string remedy_for(cudaError_t failure) {
  if (failure == cudaErrorInitializationError) {
    return "the child of a fork() cannot use a GPU once its parent has, so spawn the process instead";
  }
  std::string remedy = "update or repair the driver";
  const auto get_version = reinterpret_cast<PFN_cuDriverGetVersion_v2020>(raw_driver_function("cuDriverGetVersion"));
  int version = 0;
  if (failure == cudaErrorInsufficientDriver && get_version != nullptr && get_version(&version) == CUDA_SUCCESS) {
    remedy = "the driver is for CUDA " + cuda_version_text(version) + " and OPP was built with " +
             cuda_version_text(CUDART_VERSION) + ", so update the driver";
    if (version / 1000 == 12) remedy += ", use a build of OPP for CUDA 12";
  }
  return remedy + ", or set CUDA_VISIBLE_DEVICES to -1 to use the CPU alone";
}

}  // namespace

int device_count() noexcept { return start().device_count; }

std::string why_no_device() {
  if (const cudaError_t failure = start().failure; failure != cudaSuccess) {
    return std::string("the GPU cannot be used (") + cudaGetErrorString(failure) + "); " + remedy_for(failure);
  }
  if (!start().is_driver_idle) {
    return "NVIDIA's driver (libcuda.so.1) was not found; install it, or start the container with its GPUs";
  }
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible == nullptr) return "NVIDIA's driver finds no GPU; see whether nvidia-smi lists one";
  return std::string("NVIDIA's driver finds no GPU while CUDA_VISIBLE_DEVICES is '") + visible +
         "'; unset that to use every GPU";
}

void require_no_start_failure() {
  if (start().failure != cudaSuccess) Check("CUDA").fail(ErrorCode::cuda, why_no_device());
}

void* raw_driver_function(const char* name) noexcept {
  return start().driver != nullptr ? dlsym(start().driver, name) : nullptr;
}

}  // namespace opp::gpu
