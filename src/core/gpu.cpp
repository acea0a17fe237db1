#include "core/gpu.hpp"

#include <mutex>
#include <string>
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

bool means_no_code_for_gpu(cudaError_t error) {
  return error == cudaErrorNoKernelImageForDevice || error == cudaErrorUnsupportedPtxVersion ||
         error == cudaErrorJitCompilerNotFound || error == cudaErrorJitCompilationDisabled;
}

[[noreturn]] void refuse_gpu_without_code(cudaError_t error, const char* action) {
  constexpr int kOldestArchitecture = 75;
  const int device = current_device();
  const GpuProperties& found = properties(device);
  const int architecture = 10 * found.compute_capability_major + found.compute_capability_minor;
  const std::string remedy =
      architecture < kOldestArchitecture
          ? "no build supports a GPU before sm_" + std::to_string(kOldestArchitecture) + ", so use another"
          : "build OPP with the variable CUDAARCHS=" + std::to_string(architecture);
  Check(action).fail(ErrorCode::cuda, Device::cuda(device), " (", found.name, ", sm_", architecture,
                     ") cannot run this build of OPP, which has code for " OPP_CUDA_ARCHITECTURES " (",
                     cudaGetErrorString(error), "); ", remedy,
                     ", or set CUDA_VISIBLE_DEVICES to -1 to use the CPU alone");
}

}  // namespace

void check(int status, const char* action) {
  const auto error = static_cast<cudaError_t>(status);
  if (error == cudaSuccess) return;
  cudaGetLastError();
  if (means_no_code_for_gpu(error)) refuse_gpu_without_code(error, action);
  Check(action).fail(error == cudaErrorMemoryAllocation ? ErrorCode::out_of_memory : ErrorCode::cuda,
                     cudaGetErrorString(error));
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

int device_of_context() noexcept {
  static const auto get = driver_function<PFN_cuCtxGetDevice_v2000>("cuCtxGetDevice");
  CUdevice device = 0;
  return get != nullptr && get(&device) == CUDA_SUCCESS ? device : -1;
}

int current_device() {
  // The runtime takes three times as long, but knows the device of a thread that has no context yet.
  int device = device_of_context();
  if (device >= 0) return device;
  check(cudaGetDevice(&device), "finding the current GPU");
  return device;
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
  const RelaxedCapture relaxed;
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

void deallocate(void* data, Memory memory) noexcept {
  const RelaxedCapture relaxed;
  memory == Memory::pinned ? cudaFreeHost(data) : cudaFree(data);
}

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

void synchronize(Stream stream) {
  const RelaxedCapture relaxed;
  check(cudaStreamSynchronize(flushed(stream)), "synchronize");
}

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
  const RelaxedCapture relaxed;
  if (src.is_opaque() || dst.is_opaque()) return transfer_texels(src, dst, stream);
  const auto copy_run = [&](std::int64_t y, std::int64_t bytes) {
    check(cudaMemcpyAsync(dst.row(y), src.row(y), bytes, cudaMemcpyDefault, flushed(stream)), "copy");
  };
  constexpr std::int64_t kLargestPitch = 0x7fffffff;
  if (src.step() == src.row_bytes() && dst.step() == dst.row_bytes()) {
    copy_run(0, src.row_bytes() * src.height());
  } else if (src.step() > kLargestPitch || dst.step() > kLargestPitch) {
    for (std::int64_t y = 0; y < src.height(); ++y) copy_run(y, src.row_bytes());
  } else {
    check(cudaMemcpy2DAsync(dst.data(), dst.step(), src.data(), src.step(), src.row_bytes(), src.height(),
                            cudaMemcpyDefault, flushed(stream)),
          "copy");
  }
}

}  // namespace opp::gpu
