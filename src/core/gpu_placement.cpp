// Which GPU a pointer or a stream belongs to.

#include <cstring>

#include "core/check.hpp"
#include "core/gpu.hpp"
#include "core/gpu_driver.hpp"
#include "core/placement.hpp"

namespace opp::gpu {
namespace {

/// Calls `ask` with the stream's context current. Returns false instead for a default stream with no context.
template <class Ask>
bool in_context_of(Stream stream, const Ask& ask) {
  static const auto context_of = driver_function<PFN_cuStreamGetCtx_v9020>("cuStreamGetCtx");
  static const auto push = driver_function<PFN_cuCtxPushCurrent_v4000>("cuCtxPushCurrent");
  static const auto pop = driver_function<PFN_cuCtxPopCurrent_v4000>("cuCtxPopCurrent");
  CUcontext context = nullptr;
  if (context_of(stream.handle(), &context) != CUDA_SUCCESS) return false;
  const bool is_pushed = context != current_context() && push(context) == CUDA_SUCCESS;
  ask();
  if (is_pushed) pop(&context);
  return true;
}

}  // namespace

Device owner_of(const void* pointer) { return allocation_of(pointer).device; }

detail::Allocation allocation_of(const void* pointer) {
  // Every call of the drop-in asks this of each image, and the runtime would fetch more attributes.
  static const auto get =
      reinterpret_cast<PFN_cuPointerGetAttributes_v7000>(raw_driver_function("cuPointerGetAttributes"));
  if (get == nullptr || pointer == nullptr) return {};
  CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                  CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                  CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  unsigned type = 0;
  unsigned is_managed = 0;
  int device = 0;
  CUdeviceptr first = 0;
  std::size_t bytes = 0;
  void* answers[] = {&type, &is_managed, &device, &first, &bytes};
  const CUresult status = get(std::size(wanted), wanted, answers, reinterpret_cast<CUdeviceptr>(pointer));
  // The driver has no answer in the child of a fork, or after a kernel's fault. Host memory still works then.
  if (status == CUDA_SUCCESS ? type == 0 : is_readable_on_host(pointer)) return {};
  require_no_start_failure();
  if (status != CUDA_SUCCESS) check(status, "locating a pointer");
  if (type != CU_MEMORYTYPE_DEVICE || is_managed != 0) return {Device::cuda(current_device())};
  return {Device::cuda(device), first, bytes};
}

bool is_array_handle(const void* host_pointer) {
  // CUDA cannot be asked: cudaArrayGetInfo crashes on a pointer to pixels. But a handle points at the address of its
  // context, and pixels do not. If a driver changes that, handles go unnoticed, and nothing else changes.
  if (host_pointer == nullptr || reinterpret_cast<std::uintptr_t>(host_pointer) % alignof(CUcontext) != 0) return false;
  CUcontext context = current_context();
  return context != nullptr && std::memcmp(host_pointer, static_cast<const void*>(&context), sizeof(CUcontext)) == 0;
}

Device device_of_stream(Stream stream) {
  int device = -1;
  if (stream.handle() != nullptr && device_count() > 1) in_context_of(stream, [&] { device = device_of_context(); });
  return Device::cuda(device >= 0 ? device : current_device());
}

bool stream_reaches(Stream stream, const void* pointer) {
  static const auto get = driver_function<PFN_cuPointerGetAttribute_v4000>("cuPointerGetAttribute");
  CUdeviceptr mapped = 0;
  in_context_of(stream,
                [&] { get(&mapped, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, reinterpret_cast<CUdeviceptr>(pointer)); });
  return mapped != 0;
}

bool reaches_host_memory(int device) {
  int reaches = 0;
  return cudaDeviceGetAttribute(&reaches, cudaDevAttrPageableMemoryAccess, device) == cudaSuccess && reaches != 0;
}

bool is_capturing(Stream stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream.handle(), &status), "examining a stream");
  return status != cudaStreamCaptureStatusNone;
}

}  // namespace opp::gpu
