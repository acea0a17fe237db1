#pragma once

// What the rest of the library needs of CUDA's runtime, without its headers. A CPU-only build declares these and
// never calls them.

#include <cstddef>
#include <string>

#include "core/launch_merger.hpp"
#include "opp/device.hpp"
#include "opp/error.hpp"
#include "opp/memory.hpp"

struct CUctx_st;

namespace opp {

inline constexpr bool kHasCuda = OPP_HAS_CUDA;

/// Throws unless `device` is a GPU that exists.
void require_gpu(Device device);

namespace gpu {

/// Makes a device current, and then brings back the context that was, even one that the caller pushed.
class DeviceScope {
 public:
  explicit DeviceScope(Device device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  bool switched_ = false;
  CUctx_st* previous_ = nullptr;
};

/// Lets this thread make calls that are harmless, but forbidden while a graph is being captured.
class RelaxedCapture {
 public:
  RelaxedCapture();
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture();

 private:
  int previous_mode_;
};

/// Null if there is none.
CUctx_st* current_context() noexcept;
/// 0 if CUDA failed to start.
int device_count() noexcept;
/// Throws, with the cause, if there is a GPU that this process cannot use. The program may then hold pointers to its
/// memory, and expects more of them, unlike one on a machine without a GPU.
void require_no_start_failure();
/// The cause and the remedy, where device_count() is 0.
std::string why_no_device();
int current_device();
Device owner_of(const void* pointer);
bool is_array_handle(const void* host_pointer);
Device device_of_stream(Stream stream);
bool stream_reaches(Stream stream, const void* pointer);
bool reaches_host_memory(int device);
const GpuProperties& properties(int device);

// These act on the current device.

/// Throws for a cudaError_t other than success.
void check(int status, const char* action);
void* allocate(std::size_t bytes, Memory memory);
void deallocate(void* data, Memory memory) noexcept;
void* allocate_pooled(std::size_t bytes, Stream stream);
void deallocate_pooled(void* data, Stream stream) noexcept;
Stream create_stream();
void destroy_stream(Stream stream) noexcept;
unsigned stream_flags(Stream stream);
bool is_capturing(Stream stream);
void synchronize(Stream stream);

/// A kernel of a cubin, for any device that it suits.
const void* load_kernel(const void* binary, const char* name);

/// Copies host memory by DMA without waiting, also in a graph. The bytes are read before the call returns.
void upload_staged(const void* from, std::size_t bytes, void* to, Stream stream);

/// Copies by DMA between views with positive steps.
void transfer(const ConstImageView& src, const ImageView& dst, Stream stream);

}  // namespace gpu

/// Calls `work` with a GPU current.
template <class Work>
void on_gpu(Device device, [[maybe_unused]] Work&& work) {
  require_gpu(device);
  if constexpr (kHasCuda) {
    const gpu::DeviceScope scope(device);
    work();
  }
}

/// The same for giving something back, which cannot fail: if CUDA has shut down or failed for good, it is gone already.
template <class Work>
void release_on_gpu(Device device, Work&& work) noexcept {
  try {
    on_gpu(device, work);
  } catch (const Error&) {
    return;
  }
}

/// Calls whichever of the two belongs to `device`.
template <class OnCpu, class OnGpu>
void run_on(Device device, OnCpu&& cpu_work, OnGpu&& gpu_work) {
  if (device.is_cuda()) {
    on_gpu(device, gpu_work);
  } else {
    cpu_work();
  }
}

}  // namespace opp
