#include "core/placement.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <ctime>

#include "core/gpu.hpp"
#include "core/recorder.hpp"
#include "opp/detail/capture.hpp"

namespace opp {

bool is_readable_on_host(const void* pointer) {
  // The kernel reads the futex's word, and answers EFAULT where the process itself would get a signal. Unless the word
  // happens to have this value, it does not even start the wait of no time.
  constexpr unsigned kUnlikelyWord = 0x9e3779b9;
  const timespec no_time{};
  const std::uintptr_t word = reinterpret_cast<std::uintptr_t>(pointer) / sizeof(unsigned) * sizeof(unsigned);
  return syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, kUnlikelyWord, &no_time) == 0 || errno != EFAULT;
}

detail::Allocation detail::allocation_of(const void* pointer) {
  if constexpr (kHasCuda) return gpu::allocation_of(pointer);
  return {Device::of(pointer)};
}

Device detail::device_of_stream([[maybe_unused]] Stream stream) {
  if constexpr (kHasCuda) return gpu::device_of_stream(stream);
  return Device::cpu();
}

bool detail::stream_reaches([[maybe_unused]] Stream stream, [[maybe_unused]] const void* pointer) {
  if constexpr (kHasCuda) return gpu::stream_reaches(stream, pointer);
  return false;
}

bool detail::reaches_host_memory([[maybe_unused]] Device device) {
  if constexpr (kHasCuda) return gpu::reaches_host_memory(device.index());
  return false;
}

bool detail::thread_uses_cuda() {
  if constexpr (kHasCuda) return gpu::device_count() > 0 && gpu::current_context() != nullptr;
  return false;
}

bool detail::can_wait_for(Device device, Stream stream) {
  if (device == kRecordingDevice) return false;
  bool is_captured = false;
  if (device.is_cuda()) on_gpu(device, [&] { is_captured = gpu::is_capturing(stream); });
  return !is_captured;
}

}  // namespace opp
