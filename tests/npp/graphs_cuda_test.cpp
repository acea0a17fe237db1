// Calls that take temporary memory, in and beside CUDA graphs.

#include <cuda_runtime_api.h>
#include <npp.h>

#include <thread>

#include "support/harness.hpp"

namespace opp::test {
namespace {

/// Work that needs temporaries of several sizes, some of them at once.
struct Work {
  explicit Work(Random& random)
      : src(random.noise({301, 203}, Type::u8, 1), Type::u8, Device::best(), random),
        small({31, 23}, Type::u8, 1, Device::best()),
        dst(Pixels({31, 23}, 1), Type::f32, Device::best(), random) {}

  void run(Stream stream) const {
    resize(src, small, {.filter = Filter::lanczos3, .antialias = true}, stream);
    distance_transform(small, {.distance = dst}, {.low = 0, .high = 120}, stream);
  }

  TestImage src;
  Image small;
  TestImage dst;
};

template <class Calls>
cudaGraph_t captured(const OwnedStream& stream, const Calls& calls) {
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamBeginCapture(stream.handle(), cudaStreamCaptureModeGlobal), cudaSuccess);
  calls();
  EXPECT_EQ(cudaStreamEndCapture(stream.handle(), &graph), cudaSuccess);
  return graph;
}

std::size_t free_gpu_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  EXPECT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
  return free;
}

TEST_F(WithCuda, AGraphWithTemporariesIsClonedNestedAndInstantiatedTwice) {
  const Work work(random);
  const OwnedStream stream(Device::best());
  work.run(stream);
  stream.synchronize();
  const Pixels expected = work.dst.read();

  cudaGraph_t graph = captured(stream, [&] { work.run(stream); });
  cudaGraph_t clone = nullptr;
  cudaGraph_t parent = nullptr;
  cudaGraphNode_t node = nullptr;
  ASSERT_EQ(cudaGraphClone(&clone, graph), cudaSuccess);
  ASSERT_EQ(cudaGraphCreate(&parent, 0), cudaSuccess);
  ASSERT_EQ(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, graph), cudaSuccess);
  std::vector<cudaGraphExec_t> executables;
  for (cudaGraph_t each : {graph, graph, clone, parent})
    ASSERT_EQ(cudaGraphInstantiate(&executables.emplace_back(), each, 0), cudaSuccess);
  for (cudaGraph_t each : {graph, clone, parent}) cudaGraphDestroy(each);

  for (cudaGraphExec_t executable : executables) {
    // If the graph's memory had gone back to the pool, the graph would now write over this image.
    const Image bystander = Image::temporary({4096, 256}, Type::u8, 1, Device::best(), stream);
    fill(7, bystander, {}, stream);
    fill(0, work.dst, {}, stream);
    ASSERT_EQ(cudaGraphLaunch(executable, stream.handle()), cudaSuccess);
    cudaGraphExecDestroy(executable);
    EXPECT_EQ(measure(bystander, Statistic::sum, {}, stream)[0], 7 * 4096 * 256);
    EXPECT_TRUE(matches(work.dst.read(), expected));
  }
}

TEST_F(WithCuda, AGraphReusesItsTemporariesAndGivesThemBack) {
  // More than the GPU has, if each call or each graph kept its own.
  const std::size_t bytes = free_gpu_bytes() / 32;
  const OwnedStream stream(Device::best());
  const Signal result(1, Type::u8, Device::best());
  for (int round = 0; round < 40; ++round) {
    cudaGraph_t graph = captured(stream, [&] {
      for (int call = 0; call < 40; ++call) {
        const Buffer buffer = Buffer::temporary(bytes, Device::best(), stream);
        const SignalView first(buffer.data(), 1, Type::u8, Device::best());
        fill(round + call, first, {}, stream);
        copy(first, result, {}, stream);
      }
    });
    cudaGraphExec_t executable = nullptr;
    ASSERT_EQ(cudaGraphInstantiate(&executable, graph, 0), cudaSuccess);
    ASSERT_EQ(cudaGraphLaunch(executable, stream.handle()), cudaSuccess);
    ASSERT_EQ(measure(result, Statistic::sum, {}, stream)[0], round + 39);
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
  }
}

TEST_F(WithCuda, CallsLeaveAnotherThreadsCaptureIntact) {
  const Work work(random);
  const OwnedStream stream(Device::best());
  const OwnedStream other(Device::best());
  const Signal marker(1, Type::u8, Device::best());
  cudaGraph_t graph = captured(stream, [&] {
    fill(1, marker, {}, stream);
    std::thread([&] {
      EXPECT_NO_THROW({
        work.run(other);
        EXPECT_GT(measure(work.dst, Statistic::maximum, {}, other)[0], 0);
        const TexelArray array({64, 64}, Type::u8, 1, Device::best());
        copy(work.src.crop({0, 0, 64, 64}), array, {}, other);
        resize(array, work.small, {}, other);
        other.synchronize();
      });
      Npp8u* memory = nppsMalloc_8u(1 << 20);
      EXPECT_NE(memory, nullptr);
      nppsFree(memory);
    }).join();
    fill(2, marker, {}, stream);
  });
  ASSERT_NE(graph, nullptr);
  std::size_t nodes = 0;
  cudaGraphGetNodes(graph, nullptr, &nodes);
  EXPECT_EQ(nodes, 2U);
  cudaGraphDestroy(graph);
}

}  // namespace
}  // namespace opp::test
