#pragma once

#include "core/portable.hpp"
#include "cuda/upload.hpp"

// NVRTC has CUDA's types built in, and no use for its runtime.
#ifndef __CUDACC_RTC__
#include <cuda_runtime.h>

#include "core/gpu.hpp"
#endif

#define OPP_DEVICE __device__ __forceinline__

namespace opp::cuda {

inline constexpr int kWarp = 32;
/// The shared memory that a block has without asking, which takes a third of a microsecond.
inline constexpr int kUsualSharedBytes = 48 << 10;
/// The shared memory that a block can have on every supported GPU.
inline constexpr int kMostSharedBytes = 64 << 10;
/// The limit on the second and the third dimension of a grid.
inline constexpr s64 kMostGridDepth = 65535;

/// For __launch_bounds__, which must not ask an older GPU for more blocks or threads than a multiprocessor holds.
OPP_HD constexpr int blocks_that_fit([[maybe_unused]] int threads, int wanted) {
#if __CUDA_ARCH__ < 890
  return smaller(wanted, smaller(16, 1024 / threads));
#else
  return wanted;
#endif
}

/// Every thread of every kernel calls this before it touches global memory or returns. From sm_90 on, a kernel starts
/// while the one before it in the stream is ending, and here waits for it to finish, which hides the launch.
/// Loads must not be marked read-only (__ldg, const __restrict__), or the compiler may move them above the wait.
OPP_DEVICE void await_earlier_work() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Divides numbers under 2^19 by multiplying, which is exact for them.
class SmallDivisor {
 public:
  OPP_DEVICE explicit SmallDivisor(int divisor) {
    multiplier_ = __float2uint_ru(__fdividef(0x1.000008p31F, static_cast<float>(divisor)));
  }

  friend OPP_DEVICE int operator/(int number, SmallDivisor divisor) {
    return static_cast<int>(__umulhi(2 * number, divisor.multiplier_));
  }

 private:
  u32 multiplier_;
};

/// For a number from 0 to 2^63. 2^32 leaves 1, which spares a 64-bit division.
OPP_DEVICE int modulo_three(s64 number) {
  return static_cast<int>((static_cast<u32>(number) % 3 + static_cast<u32>(number >> 32)) % 3);
}

struct LaunchShape {
  dim3 grid;
  dim3 block;
  int shared_bytes = 0;
};

/// The size of a one-dimensional grid. Throws if CUDA cannot launch so many blocks.
unsigned grid_size(s64 blocks);

/// The driver's handle of a __global__ function.
const void* handle_of(const void* function);

/// `kernel` is such a handle.
void launch_untyped(const void* kernel, const LaunchShape& shape, Stream stream, void** arguments);

template <class... Parameters>
void launch(void (*kernel)(Parameters...), const LaunchShape& shape, Stream stream,
            const std::type_identity_t<Parameters>&... arguments) {
  void* pointers[] = {const_cast<Parameters*>(&arguments)...};
  launch_untyped(handle_of(reinterpret_cast<const void*>(kernel)), shape, stream, pointers);
}

}  // namespace opp::cuda
