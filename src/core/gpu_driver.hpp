#pragma once

#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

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

}  // namespace opp::gpu
