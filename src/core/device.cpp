#include "opp/device.hpp"

#include "core/check.hpp"
#include "core/gpu.hpp"
#include "core/placement.hpp"
#include "core/recorder.hpp"

namespace opp {

int cuda_device_count() noexcept {
  if constexpr (kHasCuda) return gpu::device_count();
  return 0;
}

std::string why_no_gpu() {
  if constexpr (kHasCuda) return gpu::device_count() > 0 ? "" : gpu::why_no_device();
  return "OPP was built without CUDA; build it with nvcc on PATH and OPP_CUDA on";
}

void require_gpu(Device device) {
  constexpr Check check("device");
  if (!device.is_cuda()) check.fail(ErrorCode::device, "a GPU is needed, but the device is the CPU");
  if (device == kRecordingDevice) check.fail(ErrorCode::device, "this operation cannot be a stage of a pipeline");
  if (device.index() < 0 || device.index() >= cuda_device_count()) {
    if constexpr (kHasCuda) gpu::require_no_start_failure();
    if (cuda_device_count() == 0) check.fail(ErrorCode::device, device, " was asked for, but ", why_no_gpu());
    check.fail(ErrorCode::device, device, " was asked for, but CUDA finds ", cuda_device_count(), " GPUs");
  }
}

Device Device::best() {
  if constexpr (kHasCuda) {
    if (cuda_device_count() > 0) return cuda(gpu::current_device());
    gpu::require_no_start_failure();
  }
  return cpu();
}

Device Device::of(const void* pointer) {
  if constexpr (kHasCuda) return gpu::owner_of(pointer);
  if (pointer != nullptr && !is_readable_on_host(pointer))
    Check("device").fail(ErrorCode::device, "a pointer is not to host memory, and OPP was built without CUDA");
  return cpu();
}

bool is_cuda_array([[maybe_unused]] const void* pointer) {
  if constexpr (kHasCuda)
    return cuda_device_count() > 0 && !Device::of(pointer).is_cuda() && gpu::is_array_handle(pointer);
  return false;
}

std::string Device::name() const {
  return *this == kRecordingDevice ? "a pipeline" : is_cuda_ ? "cuda:" + std::to_string(index_) : "cpu";
}

const GpuProperties& gpu_properties(Device device) {
  require_gpu(device);
  if constexpr (kHasCuda) return gpu::properties(device.index());
  __builtin_unreachable();
}

void synchronize(Device device, Stream stream) {
  if (device.is_cuda()) on_gpu(device, [&] { gpu::synchronize(stream); });
}

unsigned stream_flags(Device device, Stream stream) {
  unsigned flags = 0;
  on_gpu(device, [&] { flags = gpu::stream_flags(stream); });
  return flags;
}

OwnedStream::OwnedStream(Device device) : device_(device) {
  if (device.is_cuda()) on_gpu(device, [&] { stream_ = gpu::create_stream(); });
}

OwnedStream::~OwnedStream() {
  if constexpr (kHasCuda) {
    if (stream_.handle() != nullptr) gpu::destroy_stream(stream_);
  }
}

}  // namespace opp
