#pragma once

#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

#include <atomic>

namespace opp::gpu {

/// A driver function, found at run time so that libopp loads where there is no driver. It is null then.
template <class Function>
Function driver_function(const char* name) noexcept {
  void* function = nullptr;
  cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, nullptr);
  return reinterpret_cast<Function>(function);
}

/// The same where the runtime need not have started, as beside a driver that is too old for it. Null with no GPU.
void* raw_driver_function(const char* name) noexcept;

/// The device of this thread's context, or -1 if it has none that works.
int device_of_context() noexcept;

/// Sets the flag once the graph, its clones and its executables are all gone, and their launches have ended.
inline cudaError_t set_when_released(cudaGraph_t graph, std::atomic<bool>& flag) {
  // CUDA calls this on a thread of its own, where no CUDA function may be called.
  const auto release = [](void* given) { *static_cast<std::atomic<bool>*>(given) = true; };
  cudaUserObject_t keeper = nullptr;
  const cudaError_t status = cudaUserObjectCreate(&keeper, &flag, release, 1, cudaUserObjectNoDestructorSync);
  return status != cudaSuccess ? status : cudaGraphRetainUserObject(graph, keeper, 1, cudaGraphUserObjectMove);
}

}  // namespace opp::gpu
