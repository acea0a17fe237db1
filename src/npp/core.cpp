// libnppc's functions, which follow no pattern that a table could state.

#include <atomic>

#include "npp/adapters/call.hpp"
#include "npp/adapters/toolkit.hpp"

namespace {

using opp::npp::guarded;

std::atomic<cudaStream_t> default_stream{nullptr};

void describe_device(NppStreamContext* context) {
  opp::npp::require_pointer(context, "pNppStreamContext");
  const opp::Device device = opp::Device::best();
  cudaStream_t stream = default_stream;
  if (!device.is_cuda()) {
    *context = {stream, 0, opp::cpu_threads(), 1, 1, 0, 0, 0, 0, {}};
    return;
  }
  const opp::GpuProperties& gpu = opp::gpu_properties(device);
  *context = {stream,
              device.index(),
              gpu.multiprocessors,
              gpu.max_threads_per_multiprocessor,
              gpu.max_threads_per_block,
              static_cast<size_t>(gpu.shared_memory_per_block),
              gpu.compute_capability_major,
              gpu.compute_capability_minor,
              opp::stream_flags(device, stream),
              {}};
}

int device_property(int NppStreamContext::* member) {
  NppStreamContext context{};
  return nppGetStreamContext(&context) == NPP_SUCCESS ? context.*member : -1;
}

const char* device_name() {
  const opp::Device device = opp::Device::best();
  return device.is_cuda() ? opp::gpu_properties(device).name.c_str() : "CPU";
}

}  // namespace

const NppLibraryVersion* nppGetLibVersion() {
  static constexpr NppLibraryVersion kOfCuda12p9{12, 4, 1};
  return opp::npp::cuda_12_minor() == 9 ? &kOfCuda12p9 : &opp::npp::kRelease.version;
}

NppStatus nppSetStream(cudaStream_t hStream) {
  default_stream = hStream;
  return NPP_SUCCESS;
}

cudaStream_t nppGetStream() { return default_stream; }

NppStatus nppGetStreamContext(NppStreamContext* pNppStreamContext) {
  return guarded("nppGetStreamContext", describe_device, pNppStreamContext);
}

const char* nppGetGpuName() { return guarded("nppGetGpuName", device_name); }
int nppGetGpuNumSMs() { return device_property(&NppStreamContext::nMultiProcessorCount); }
int nppGetMaxThreadsPerBlock() { return device_property(&NppStreamContext::nMaxThreadsPerBlock); }
int nppGetMaxThreadsPerSM() { return device_property(&NppStreamContext::nMaxThreadsPerMultiProcessor); }
unsigned int nppGetStreamNumSMs() { return nppGetGpuNumSMs(); }
unsigned int nppGetStreamMaxThreadsPerSM() { return nppGetMaxThreadsPerSM(); }

int nppGetGpuDeviceProperties(int* pMaxThreadsPerSM, int* pMaxThreadsPerBlock, int* pNumberOfSMs) {
  NppStreamContext context{};
  if (pMaxThreadsPerSM == nullptr || pMaxThreadsPerBlock == nullptr || pNumberOfSMs == nullptr ||
      nppGetStreamContext(&context) != NPP_SUCCESS)
    return -1;
  *pMaxThreadsPerSM = context.nMaxThreadsPerMultiProcessor;
  *pMaxThreadsPerBlock = context.nMaxThreadsPerBlock;
  *pNumberOfSMs = context.nMultiProcessorCount;
  return 0;
}
