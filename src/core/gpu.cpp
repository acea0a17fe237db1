#include "core/gpu.hpp"

#include <cstring>
#include <mutex>
#include <vector>

#include "core/check.hpp"
#include "core/gpu_driver.hpp"
#include "core/gpu_texels.hpp"

namespace opp::gpu {
namespace {

void set_context(CUcontext context) noexcept {
  static const auto set = driver_function<PFN_cuCtxSetCurrent_v4000>("cuCtxSetCurrent");
  if (set != nullptr) set(context);
}

/// What is found out or made once for each device.
struct DeviceState {
  std::once_flag described;
  GpuProperties properties;
  std::once_flag pooled;
  cudaMemPool_t pool = nullptr;
};

DeviceState& state_of(int device) {
  // Never destroyed, because other static objects may still call the library while the process ends.
  static auto* const states = new std::vector<DeviceState>(device_count());
  return states->at(device);
}

int exchange_capture_mode(int mode) {
  auto exchanged = static_cast<cudaStreamCaptureMode>(mode);
  cudaThreadExchangeStreamCaptureMode(&exchanged);
  return exchanged;
}

/// The device's default pool gives its memory back at every synchronization, and its settings are the application's.
cudaMemPool_t create_pool(int device) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  std::uint64_t bytes_to_keep = std::uint64_t{256} << 20;
  cudaMemPool_t pool = nullptr;
  const RelaxedCapture relaxed;
  check(cudaMemPoolCreate(&pool, &properties), "creating a memory pool");
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes_to_keep), "creating a memory pool");
  return pool;
}

}  // namespace

void check(int status, const char* action) {
  const auto error = static_cast<cudaError_t>(status);
  if (error == cudaSuccess) return;
  cudaGetLastError();
  const char* remedy =
      error == cudaErrorNoKernelImageForDevice ? "; build OPP with this GPU in CMAKE_CUDA_ARCHITECTURES" : "";
  Check(action).fail(error == cudaErrorMemoryAllocation ? ErrorCode::out_of_memory : ErrorCode::cuda,
                     cudaGetErrorString(error), remedy);
}

RelaxedCapture::RelaxedCapture() : previous_mode_(exchange_capture_mode(cudaStreamCaptureModeRelaxed)) {}

RelaxedCapture::~RelaxedCapture() { exchange_capture_mode(previous_mode_); }

DeviceScope::DeviceScope(Device device) {
  if (current_device() == device.index()) return;
  previous_ = current_context();
  check(cudaSetDevice(device.index()), "choosing a GPU");
  switched_ = true;
}

DeviceScope::~DeviceScope() {
  if (switched_) set_context(previous_);
}

CUcontext current_context() noexcept {
  static const auto get = driver_function<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent");
  CUcontext context = nullptr;
  if (get != nullptr) get(&context);
  return context;
}

int device_count() noexcept {
  static const int count = [] {
    int found = 0;
    return cudaGetDeviceCount(&found) == cudaSuccess ? found : 0;
  }();
  return count;
}

int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "finding the current GPU");
  return device;
}

Device owner_of(const void* pointer) {
  // Every call of the drop-in asks this of each image, and the runtime would fetch twice as many attributes.
  static const auto get = driver_function<PFN_cuPointerGetAttributes_v7000>("cuPointerGetAttributes");
  CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                  CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  unsigned type = 0;
  unsigned is_managed = 0;
  int device = 0;
  void* answers[] = {&type, &is_managed, &device};
  // This fails in the child of a fork, which has only host memory.
  if (get(std::size(wanted), wanted, answers, reinterpret_cast<CUdeviceptr>(pointer)) != CUDA_SUCCESS || type == 0)
    return Device::cpu();
  return Device::cuda(type == CU_MEMORYTYPE_DEVICE && is_managed == 0 ? device : current_device());
}

bool is_array_handle(const void* host_pointer) {
  // CUDA cannot be asked: cudaArrayGetInfo crashes on a pointer to pixels. But a handle points at the address of its
  // context, and pixels do not. If a driver changes that, handles go unnoticed, and nothing else changes.
  if (host_pointer == nullptr || reinterpret_cast<std::uintptr_t>(host_pointer) % alignof(CUcontext) != 0) return false;
  CUcontext context = current_context();
  return context != nullptr && std::memcmp(host_pointer, static_cast<const void*>(&context), sizeof(CUcontext)) == 0;
}

const GpuProperties& properties(int device) {
  DeviceState& state = state_of(device);
  std::call_once(state.described, [&] {
    cudaDeviceProp found{};
    check(cudaGetDeviceProperties(&found, device), "describing a GPU");
    state.properties = {found.name,
                        found.multiProcessorCount,
                        found.maxThreadsPerMultiProcessor,
                        found.maxThreadsPerBlock,
                        static_cast<int>(found.sharedMemPerBlock),
                        found.major,
                        found.minor};
  });
  return state.properties;
}

void* allocate(std::size_t bytes, Memory memory) {
  void* data = nullptr;
  if (memory == Memory::pinned) {
    check(cudaHostAlloc(&data, bytes, cudaHostAllocPortable | cudaHostAllocMapped), "allocating pinned memory");
  } else if (memory == Memory::managed) {
    check(cudaMallocManaged(&data, bytes), "allocating managed memory");
  } else {
    check(cudaMalloc(&data, bytes), "allocating device memory");
  }
  return data;
}

void deallocate(void* data, Memory memory) noexcept { memory == Memory::pinned ? cudaFreeHost(data) : cudaFree(data); }

void* allocate_pooled(std::size_t bytes, Stream stream) {
  const int device = current_device();
  DeviceState& state = state_of(device);
  std::call_once(state.pooled, [&] { state.pool = create_pool(device); });
  void* data = nullptr;
  check(cudaMallocFromPoolAsync(&data, bytes, state.pool, stream.handle()), "allocating a temporary");
  return data;
}

void deallocate_pooled(void* data, Stream stream) noexcept { cudaFreeAsync(data, stream.handle()); }

Stream create_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return stream;
}

void destroy_stream(Stream stream) noexcept { cudaStreamDestroy(stream.handle()); }

unsigned stream_flags(Stream stream) {
  unsigned flags = 0;
  check(cudaStreamGetFlags(stream.handle(), &flags), "stream_flags");
  return flags;
}

void synchronize(Stream stream) { check(cudaStreamSynchronize(stream.handle()), "synchronize"); }

const void* load_kernel(const void* binary, const char* name) {
  static const auto load = driver_function<PFN_cuLibraryLoadData_v12000>("cuLibraryLoadData");
  static const auto find = driver_function<PFN_cuLibraryGetKernel_v12000>("cuLibraryGetKernel");
  constexpr const char* kAction = "loading a compiled kernel";
  const RelaxedCapture relaxed;
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  // The driver and the runtime number their errors alike.
  check(load(&library, binary, nullptr, nullptr, 0, nullptr, nullptr, 0), kAction);
  check(find(&kernel, library, name), kAction);
  // Loading is lazy, and this makes it happen.
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), kAction);
  return kernel;
}

void transfer(const ConstImageView& src, const ImageView& dst, Stream stream) {
  if (src.is_opaque() || dst.is_opaque()) return transfer_texels(src, dst, stream);
  const auto copy_run = [&](std::int64_t y, std::int64_t bytes) {
    check(cudaMemcpyAsync(dst.row(y), src.row(y), bytes, cudaMemcpyDefault, stream.handle()), "copy");
  };
  constexpr std::int64_t kLargestPitch = 0x7fffffff;
  if (src.step() == src.row_bytes() && dst.step() == dst.row_bytes()) {
    copy_run(0, src.row_bytes() * src.height());
  } else if (src.step() > kLargestPitch || dst.step() > kLargestPitch) {
    for (std::int64_t y = 0; y < src.height(); ++y) copy_run(y, src.row_bytes());
  } else {
    check(cudaMemcpy2DAsync(dst.data(), dst.step(), src.data(), src.step(), src.row_bytes(), src.height(),
                            cudaMemcpyDefault, stream.handle()),
          "copy");
  }
}

}  // namespace opp::gpu
