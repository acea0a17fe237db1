// GPU memory for temporaries. It comes from a stream-ordered pool, except while the stream is being captured: the
// pool's calls would become memory nodes, and CUDA neither clones, nests nor twice instantiates a graph that has those.
// A graph therefore gets blocks of its own, which it holds through a user object.

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <vector>

#include "core/gpu.hpp"
#include "core/gpu_driver.hpp"

namespace opp::gpu {
namespace {

constexpr const char* kAction = "allocating a temporary";

/// Null if the device has no pools, as under some hypervisors. The device's default pool would give its memory back at
/// every synchronization, and its settings are the application's.
cudaMemPool_t create_pool(int device) {
  int is_supported = 0;
  check(cudaDeviceGetAttribute(&is_supported, cudaDevAttrMemoryPoolsSupported, device), kAction);
  if (is_supported == 0) return nullptr;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  std::uint64_t bytes_to_keep = std::uint64_t{256} << 20;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "creating a memory pool");
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes_to_keep), "creating a memory pool");
  return pool;
}

/// Memory that the kernels of a captured graph use.
struct GraphBlock {
  void* data = nullptr;
  std::size_t bytes = 0;
  /// Once it is given back, later work that this capture records on this stream may have it.
  unsigned long long capture = 0;
  cudaStream_t stream = nullptr;
  /// False once the graph, its clones and its executables are all gone, and their launches have ended.
  std::atomic<bool> is_held{true};
};

/// How many blocks have lost their graph, and wait to be freed.
std::atomic<int> abandoned_blocks{0};

class Temporaries {
 public:
  static Temporaries& of_current_device() {
    // Never destroyed, because other static objects and graphs may still use them while the process ends.
    static auto* const all = new std::vector<Temporaries>(device_count());
    Temporaries& temporaries = all->at(current_device());
    std::call_once(temporaries.created_, [&] { temporaries.pool_ = create_pool(current_device()); });
    return temporaries;
  }

  void* allocate(std::size_t bytes, cudaStream_t stream) {
    if (abandoned_blocks > 0) free_abandoned_blocks();
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    unsigned long long capture = 0;
    cudaGraph_t graph = nullptr;
    check(cudaStreamGetCaptureInfo(stream, &status, &capture, &graph), kAction);
    return status == cudaStreamCaptureStatusActive ? lend_to_graph(bytes, stream, capture, graph)
                                                   : allocate_in_order(bytes, stream);
  }

  void deallocate(void* data, cudaStream_t stream) {
    if (lent_count_ == 0 || !take_back(data)) free_in_order(data, stream);
  }

 private:
  void* allocate_in_order(std::size_t bytes, cudaStream_t stream) const {
    void* data = nullptr;
    check(pool_ != nullptr ? cudaMallocFromPoolAsync(&data, bytes, pool_, stream) : cudaMalloc(&data, bytes), kAction);
    return data;
  }

  void free_in_order(void* data, cudaStream_t stream) const {
    if (pool_ != nullptr) {
      cudaFreeAsync(data, stream);
    } else {
      cudaStreamSynchronize(stream);
      cudaFree(data);
    }
  }

  void* lend_to_graph(std::size_t bytes, cudaStream_t stream, unsigned long long capture, cudaGraph_t graph) {
    const std::lock_guard lock(mutex_);
    auto best = idle_.end();
    for (auto block = idle_.begin(); block != idle_.end(); ++block) {
      if (block->capture == capture && block->stream == stream && block->bytes >= bytes &&
          (best == idle_.end() || block->bytes < best->bytes))
        best = block;
    }
    if (best == idle_.end()) best = add_idle_block(bytes, stream, capture, graph);
    lent_.splice(lent_.end(), idle_, best);
    ++lent_count_;
    return best->data;
  }

  std::list<GraphBlock>::iterator add_idle_block(std::size_t bytes, cudaStream_t stream, unsigned long long capture,
                                                 cudaGraph_t graph) {
    // The allocation is made on an empty stream that is not captured, so the wait is for nothing else.
    const OwnedStream aside(Device::cuda(current_device()));
    void* data = allocate_in_order(bytes, aside.handle());
    aside.synchronize();
    const auto block = idle_.emplace(idle_.end(), data, bytes, capture, stream);
    // CUDA calls this on a thread of its own, where no CUDA function may be called.
    const cudaHostFn_t abandon = [](void* is_held) {
      ++abandoned_blocks;
      *static_cast<std::atomic<bool>*>(is_held) = false;
    };
    cudaUserObject_t keeper = nullptr;
    check(cudaUserObjectCreate(&keeper, &block->is_held, abandon, 1, cudaUserObjectNoDestructorSync), kAction);
    check(cudaGraphRetainUserObject(graph, keeper, 1, cudaGraphUserObjectMove), kAction);
    return block;
  }

  bool take_back(void* data) {
    const std::lock_guard lock(mutex_);
    const auto block = std::ranges::find(lent_, data, &GraphBlock::data);
    if (block == lent_.end()) return false;
    idle_.splice(idle_.end(), lent_, block);
    --lent_count_;
    return true;
  }

  void free_abandoned_blocks() {
    const std::lock_guard lock(mutex_);
    if (std::ranges::all_of(idle_, [](const GraphBlock& block) { return block.is_held.load(); })) return;
    const OwnedStream aside(Device::cuda(current_device()));
    abandoned_blocks -= static_cast<int>(idle_.remove_if([&](const GraphBlock& block) {
      if (block.is_held) return false;
      free_in_order(block.data, aside.handle());
      return true;
    }));
    aside.synchronize();
  }

  std::once_flag created_;
  cudaMemPool_t pool_ = nullptr;
  std::mutex mutex_;
  std::list<GraphBlock> lent_;
  std::list<GraphBlock> idle_;
  std::atomic<int> lent_count_{0};
};

}  // namespace

// Without the relaxed mode, these calls would invalidate a capture that any other thread has begun.

void* allocate_pooled(std::size_t bytes, Stream stream) {
  const RelaxedCapture relaxed;
  return Temporaries::of_current_device().allocate(bytes, stream.handle());
}

void deallocate_pooled(void* data, Stream stream) noexcept {
  const RelaxedCapture relaxed;
  try {
    Temporaries::of_current_device().deallocate(data, stream.handle());
  } catch (const std::exception&) {
    // CUDA has shut down, and the memory has gone with it.
    return;
  }
}

}  // namespace opp::gpu
