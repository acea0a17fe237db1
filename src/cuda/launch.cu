#include "cuda/launch.cuh"

#include <atomic>
#include <cstring>
#include <vector>

#include "core/gpu_driver.hpp"
#include "cuda/merging.hpp"
#include "opp/error.hpp"

namespace opp::cuda {
namespace {

__global__ void probe() {}

template <int N>
__global__ void upload_kernel(int count, uint4* to, const __grid_constant__ Array<uint4, N> chunks) {
  const auto i = static_cast<int>(blockIdx.x * kWarp + threadIdx.x);
  await_earlier_work();
  if (i < count) to[i] = chunks[i];
}

template <int N>
void upload_as_parameters(const void* from, s64 bytes, void* to, Stream stream) {
  Array<uint4, N> chunks;
  std::memcpy(&chunks, from, bytes);
  const auto count = static_cast<int>(divide_up(bytes, sizeof(uint4)));
  launch(upload_kernel<N>, {grid_size(divide_up(count, kWarp)), kWarp}, stream, count, static_cast<uint4*>(to), chunks);
}

/// Whether the code that this device, the current one, runs has the wait of await_earlier_work(). A new GPU that runs
/// the PTX of an old architecture does not, so the device's own generation does not tell.
bool kernels_can_wait(int device) {
  static auto* const versions = new std::vector<std::atomic<int>>(gpu::device_count());
  std::atomic<int>& version = (*versions)[device];
  if (version == 0) {
    cudaFuncAttributes attributes{};
    gpu::check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(probe)), "loading kernels");
    version = attributes.ptxVersion;
  }
  return version >= 90;
}

}  // namespace

unsigned grid_size(s64 blocks) {
  if (blocks > 0x7fffffff)
    throw Error(ErrorCode::size, "the image is too large for one launch on a GPU; process it in parts");
  return static_cast<unsigned>(blocks);
}

void upload(const void* from, s64 bytes, void* to, Stream stream) {
  if (bytes == 0) return;
  // A launch is quicker than a copy by DMA, but takes longer the more parameters it has, used or not.
  if (bytes <= 4000) return upload_as_parameters<250>(from, bytes, to, once(stream));
  if (bytes <= 16000) return upload_as_parameters<1000>(from, bytes, to, once(stream));
  if (bytes <= 32000) return upload_as_parameters<2000>(from, bytes, to, once(stream));
  gpu::upload_staged(from, bytes, to, stream);
}

const void* handle_of(const void* function) {
  struct Known {
    const void* function;
    cudaKernel_t handle;
  };
  // A handle suits every context, and so never goes stale.
  constinit thread_local Known recent[61] = {};
  Known& known = recent[reinterpret_cast<std::uintptr_t>(function) % std::size(recent)];
  if (known.function != function) {
    cudaKernel_t handle = nullptr;
    gpu::check(cudaGetKernel(&handle, function), "loading a kernel");
    known = {function, handle};
  }
  return known.handle;
}

void launch(const KernelCall& call, Stream stream) {
  const detail::StreamItems& items = stream.items();
  if (items.merger != nullptr) return static_cast<Merger*>(items.merger)->hold(call, items);
  const void* kernel = call.kernel;
  const LaunchShape& shape = call.shape;
  // The runtime's launch takes a quarter of a microsecond longer, but would give a new thread its context.
  static const auto launch_by_driver = gpu::driver_function<PFN_cuLaunchKernelEx_v11060>("cuLaunchKernelEx");
  int device = gpu::device_of_context();
  if (device < 0) {
    device = gpu::current_device();
    gpu::check(cudaSetDevice(device), "choosing a GPU");
  }
  // Always the same limit, so that threads cannot take it from one another.
  if (shape.shared_bytes > kUsualSharedBytes)
    gpu::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kMostSharedBytes),
               "preparing a kernel");
  CUlaunchAttribute start_early{};
  start_early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  start_early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{shape.blocks,
                              items.planes,
                              items.images,
                              shape.threads,
                              1,
                              1,
                              static_cast<unsigned>(shape.shared_bytes),
                              stream.handle(),
                              &start_early,
                              kernels_can_wait(device) ? 1U : 0U};
  // The driver and the runtime number their errors alike.
  gpu::check(launch_by_driver(&config, static_cast<CUfunction>(const_cast<void*>(kernel)), call.arguments, nullptr),
             "launching a kernel");
}

}  // namespace opp::cuda
