#pragma once

// What the drop-in, which is given only pointers and a stream, asks to decide where a call runs.

#include <cstdint>

#include "opp/device.hpp"

namespace opp {

namespace detail {

/// Where a pointer lies, and the addresses around it that lie there too. Those are known only for a GPU's own memory.
struct Allocation {
  bool holds(const void* pointer) const { return reinterpret_cast<std::uintptr_t>(pointer) - first < bytes; }

  Device device;
  std::uintptr_t first = 0;
  std::size_t bytes = 0;
};

OPP_API Allocation allocation_of(const void* pointer);

/// The GPU that a stream belongs to, which for a default stream is the current one.
OPP_API Device device_of_stream(Stream stream);

/// Whether kernels on the stream can use the memory of another GPU at `pointer`, through peer access.
OPP_API bool stream_reaches(Stream stream, const void* pointer);

/// Whether kernels can use plain host memory, through HMM or ATS.
OPP_API bool reaches_host_memory(Device device);

/// Whether this thread has a CUDA context, and so may have queued work.
OPP_API bool thread_uses_cuda();

}  // namespace detail

namespace gpu {
detail::Allocation allocation_of(const void* pointer);
}

/// Whether the CPU can read the byte. GPU memory has addresses of the process too, but no pages behind them.
bool is_readable_on_host(const void* pointer);

}  // namespace opp
