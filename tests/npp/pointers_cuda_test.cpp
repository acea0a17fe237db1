// What only CUDA's own API can set up: its kinds of memory, arrays, contexts and graphs.

#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#include <npp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "support/harness.hpp"

namespace opp::test {
namespace {

constexpr int kSide = 64;
constexpr NppiSize kSize{kSide, kSide};
constexpr std::size_t kBytes = std::size_t{kSide} * kSide;

bool gpu_reaches_host_memory() {
  int reaches = 0;
  cudaDeviceGetAttribute(&reaches, cudaDevAttrPageableMemoryAccess, 0);
  return reaches != 0;
}

/// Queues a pause, after which the stream sets the bytes to `value`.
void set_late(std::vector<Npp8u>& bytes, Npp8u value, const OwnedStream& stream) {
  using Task = std::pair<std::vector<Npp8u>*, Npp8u>;
  const cudaHostFn_t run = [](void* given) {
    const std::unique_ptr<Task> task(static_cast<Task*>(given));
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    std::ranges::fill(*task->first, task->second);
  };
  ASSERT_EQ(cudaLaunchHostFunc(stream.handle(), run, new Task(&bytes, value)), cudaSuccess);
}

NppStreamContext context_of(Stream stream) {
  NppStreamContext context{};
  context.hStream = stream.handle();
  return context;
}

TEST_F(WithCuda, RegisteredHostMemoryIsUsedInTheStreamsOrder) {
  std::vector<Npp8u> host(kBytes, 5);
  ASSERT_EQ(cudaHostRegister(host.data(), kBytes, cudaHostRegisterDefault), cudaSuccess);
  const OwnedStream stream(Device::best());
  const TestImage gpu(Pixels({kSide, kSide}, 1), Type::u8, Device::best(), random);
  set_late(host, 20, stream);
  EXPECT_EQ(nppiAddC_8u_C1IRSfs_Ctx(1, host.data(), kSide, kSize, 0, context_of(stream)), NPP_SUCCESS);
  EXPECT_EQ(nppiCopy_8u_C1R_Ctx(host.data(), kSide, gpu.row<Npp8u>(0), static_cast<int>(gpu.step()), kSize,
                                context_of(stream)),
            NPP_SUCCESS);
  stream.synchronize();
  EXPECT_TRUE(matches(gpu.read(), Pixels::from(gpu.size(), 1, [](Index, Index, int) { return 21; })));
  cudaHostUnregister(host.data());
}

TEST_F(WithCuda, PlainHostMemoryIsGpuMemoryWhereTheGpuReachesIt) {
  std::vector<Npp8u> host(kBytes, 5);
  const OwnedStream stream(Device::best());
  const TestImage gpu(Pixels({kSide, kSide}, 1), Type::u8, Device::best(), random);
  const auto upload = [&] {
    return nppiCopy_8u_C1R_Ctx(host.data(), kSide, gpu.row<Npp8u>(0), static_cast<int>(gpu.step()), kSize,
                               context_of(stream));
  };
  if (!gpu_reaches_host_memory()) {
    EXPECT_EQ(upload(), NPP_INVALID_DEVICE_POINTER_ERROR);
    EXPECT_EQ(nppiCopy_8u_C1R(gpu.row<Npp8u>(0), static_cast<int>(gpu.step()), host.data(), kSide, kSize),
              NPP_INVALID_DEVICE_POINTER_ERROR);
    return;
  }
  set_late(host, 20, stream);
  EXPECT_EQ(nppiAddC_8u_C1IRSfs_Ctx(1, host.data(), kSide, kSize, 0, context_of(stream)), NPP_SUCCESS);
  EXPECT_EQ(host, std::vector<Npp8u>(kBytes, 21));
  EXPECT_EQ(upload(), NPP_SUCCESS);
  stream.synchronize();
  EXPECT_TRUE(matches(gpu.read(), Pixels::from(gpu.size(), 1, [](Index, Index, int) { return 21; })));
}

TEST_F(WithCuda, TheChildOfAForkGetsErrorsForTheGpuAndStillHasTheCpu) {
  Npp8u* gpu = nppsMalloc_8u(kBytes);
  ASSERT_EQ(nppsSet_8u(1, gpu, kBytes), NPP_SUCCESS);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  const pid_t child = fork();
  if (child == 0) {
    Npp8u host[4] = {};
    const bool is_right = nppsSet_8u(2, gpu, kBytes) == NPP_CUDA_KERNEL_EXECUTION_ERROR &&
                          nppsMalloc_8u(16) == nullptr && nppsSet_8u(3, host, 4) == NPP_SUCCESS && host[3] == 3 &&
                          refuses(ErrorCode::cuda, "fork", [] { Device::best(); });
    nppsFree(gpu);
    _exit(is_right ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  nppsFree(gpu);
}

TEST_F(WithCuda, TheStreamNamesTheGpu) {
  const Device last = Device::cuda(cuda_device_count() - 1);
  const OwnedStream stream(last);
  // Pinned memory belongs to no GPU, and the long filter takes temporaries, which must be the stream's GPU's.
  const Image src({kSide, kSide}, Type::u8, 1, Device::cpu(), {.memory = Memory::pinned});
  const Image dst({2, 1}, Type::u8, 1, Device::cpu(), {.memory = Memory::pinned});
  fill(50, src);
  // A new thread has no context, and its current GPU is the first.
  std::thread([&] {
    EXPECT_EQ(nppiResize_8u_C1R_Ctx(src.row<Npp8u>(0), static_cast<int>(src.step()), kSize, {0, 0, kSide, kSide},
                                    dst.row<Npp8u>(0), 2, {2, 1}, {0, 0, 2, 1}, NPPI_INTER_SUPER, context_of(stream)),
              NPP_SUCCESS);
  }).join();
  stream.synchronize();
  EXPECT_EQ(dst.row<Npp8u>(0)[1], 50);
}

TEST_F(WithCuda, EveryKindOfDeviceAccessibleMemoryWorks) {
  void* memory[4] = {};
  std::size_t pitch = 0;
  ASSERT_EQ(cudaMalloc(&memory[0], kBytes), cudaSuccess);
  ASSERT_EQ(cudaMallocPitch(&memory[1], &pitch, kSide, kSide), cudaSuccess);
  ASSERT_EQ(cudaMallocManaged(&memory[2], kBytes), cudaSuccess);
  ASSERT_EQ(cudaHostAlloc(&memory[3], kBytes, cudaHostAllocDefault), cudaSuccess);
  const int steps[] = {kSide, static_cast<int>(pitch), kSide, kSide};
  const auto at = [&](int i) { return static_cast<Npp8u*>(memory[i]); };
  cudaMemset(memory[0], 0, kBytes);
  for (int pair = 0; pair < 16; ++pair) {
    const int from = pair / 4;
    const int to = pair % 4;
    cudaMemset2D(memory[from], steps[from], pair, kSide, kSide);
    cudaDeviceSynchronize();
    ASSERT_EQ(nppiAddC_8u_C1RSfs(at(from), steps[from], 100, at(to), steps[to], kSize, 0), NPP_SUCCESS);
    cudaDeviceSynchronize();
    std::vector<Npp8u> result(kBytes);
    ASSERT_EQ(cudaMemcpy2D(result.data(), kSide, memory[to], steps[to], kSide, kSide, cudaMemcpyDefault), cudaSuccess);
    EXPECT_EQ(result, std::vector<Npp8u>(kBytes, 100 + pair));
  }
  for (int i = 0; i < 3; ++i) cudaFree(memory[i]);
  cudaFreeHost(memory[3]);
}

TEST_F(WithCuda, ArrayHandlesAreNotTakenForPixels) {
  std::vector<Npp8u> host(kBytes, 5);
  const Signal memory(kBytes, Type::u8, Device::best());
  auto* gpu = memory.row<Npp8u>(0);
  const cudaChannelFormatDesc format{8, 0, 0, 0, cudaChannelFormatKindUnsigned};
  cudaArray_t arrays[2] = {};
  for (cudaArray_t& array : arrays) ASSERT_EQ(cudaMallocArray(&array, &format, kSide, kSide), cudaSuccess);
  const auto handle = [&](int i) { return reinterpret_cast<Npp8u*>(arrays[i]); };
  EXPECT_EQ(nppiCopy_8u_C1R(handle(0), kSide, gpu, kSide, kSize), NPP_INVALID_DEVICE_POINTER_ERROR);
  EXPECT_EQ(nppiCopy_8u_C1R(gpu, kSide, handle(0), kSide, kSize), NPP_INVALID_DEVICE_POINTER_ERROR);
  EXPECT_EQ(nppiCopy_8u_C1R(handle(0), kSide, handle(1), kSide, kSize), NPP_INVALID_DEVICE_POINTER_ERROR);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_EQ(nppiAddC_8u_C1IRSfs(1, host.data(), kSide, kSize, 0), NPP_SUCCESS);
  EXPECT_EQ(host, std::vector<Npp8u>(kBytes, 6));
  for (cudaArray_t array : arrays) cudaFreeArray(array);
}

template <class Function>
Function driver_function(const char* name) {
  void* function = nullptr;
  EXPECT_EQ(cudaGetDriverEntryPointByVersion(name, &function, 11000, cudaEnableDefault, nullptr), cudaSuccess);
  return reinterpret_cast<Function>(function);
}

TEST_F(WithCuda, WorksInAPushedContextAndLeavesIt) {
  const auto create = driver_function<CUresult (*)(CUcontext*, unsigned, CUdevice)>("cuCtxCreate");
  const auto current = driver_function<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent");
  const auto destroy = driver_function<PFN_cuCtxDestroy_v4000>("cuCtxDestroy");
  CUcontext pushed = nullptr;
  ASSERT_EQ(create(&pushed, 0, 0), CUDA_SUCCESS);
  {
    const TestImage src(Pixels::from({kSide, kSide}, 1, [](Index, Index, int) { return 50; }), Type::u8, Device::best(),
                        random);
    const TestImage dst(Pixels({2, 1}, 1), Type::u8, Device::best(), random);
    EXPECT_EQ(nppiResize_8u_C1R(src.row<Npp8u>(0), static_cast<int>(src.step()), kSize, {0, 0, kSide, kSide},
                                dst.row<Npp8u>(0), 2, {2, 1}, {0, 0, 2, 1}, NPPI_INTER_SUPER),
              NPP_SUCCESS);
    EXPECT_TRUE(matches(dst.read(), {{2, 1}, 1, {50, 50}}));
    nppsFree(nppsMalloc_8u(16));
  }
  CUcontext after = nullptr;
  current(&after);
  EXPECT_EQ(after, pushed);
  destroy(pushed);
}

TEST_F(WithCuda, CallsAreCapturedInAGraphOnTheirStream) {
  const Device device = Device::best();
  const TestImage src(random.noise({kSide, kSide}, Type::u8, 1), Type::u8, device, random);
  const TestImage dst(Pixels({20, 20}, 1), Type::u8, device, random);
  const TestImage expected(Pixels({20, 20}, 1), Type::u8, device, random);
  const OwnedStream stream(device);
  const auto work = [&](const ImageView& to) {
    resize(src, to, {.antialias = true}, stream);
    nppSetStream(stream.handle());
    EXPECT_EQ(nppiMulC_8u_C1IRSfs(3, to.row<Npp8u>(0), static_cast<int>(to.step()), {20, 20}, 2), NPP_SUCCESS);
    nppSetStream(nullptr);
  };
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(stream.handle(), cudaStreamCaptureModeGlobal), cudaSuccess);
  work(dst);
  ASSERT_EQ(cudaStreamEndCapture(stream.handle(), &graph), cudaSuccess);
  EXPECT_TRUE(matches(dst.read(), Pixels({20, 20}, 1)));
  ASSERT_EQ(cudaGraphInstantiate(&executable, graph, 0), cudaSuccess);
  for (int replay = 0; replay < 3; ++replay) ASSERT_EQ(cudaGraphLaunch(executable, stream.handle()), cudaSuccess);
  work(expected);
  stream.synchronize();
  EXPECT_TRUE(matches(dst.read(), expected.read()));
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
}

TEST_F(WithCuda, EachKernelSeesAllOfTheOneBefore) {
  // A kernel may start while the last is ending. Reading that one's last rows first would show a missing wait.
  const Device device = Device::best();
  const TestImage a(Pixels({2048, 1024}, 1), Type::u8, device, random);
  const Image b(a.size(), Type::u8, 1, device);
  const OwnedStream stream(device);
  for (int round = 0; round < 200; ++round) {
    add(a, 1, b, {}, stream);
    resize(b.upside_down(), a, {}, stream);
  }
  stream.synchronize();
  EXPECT_TRUE(matches(a.read(), Pixels::from(a.size(), 1, [](Index, Index, int) { return 200; })));
}

}  // namespace
}  // namespace opp::test
