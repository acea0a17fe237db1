#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "opp/export.hpp"

struct CUstream_st;

namespace opp {

/// Where an operation runs: the CPU, or one CUDA GPU.
class OPP_API Device {
 public:
  constexpr Device() = default;

  static constexpr Device cpu() noexcept { return {}; }
  static constexpr Device cuda(int index = 0) noexcept { return Device(index); }

  /// The calling thread's current GPU, or the CPU if there is none. Throws if CUDA failed to start on one that is
  /// there.
  static Device best();

  /// The GPU that owns `pointer`; the current GPU for pinned, registered and managed memory; otherwise the CPU.
  /// Throws for GPU memory that this process cannot use, as in the child of a fork.
  static Device of(const void* pointer);

  constexpr bool is_cuda() const noexcept { return is_cuda_; }

  /// CUDA's number for a GPU.
  constexpr int index() const noexcept { return index_; }

  /// "cpu" or "cuda:0".
  std::string name() const;

  friend constexpr bool operator==(const Device&, const Device&) = default;

 private:
  constexpr explicit Device(int index) : is_cuda_(true), index_(index) {}

  bool is_cuda_ = false;
  int index_ = 0;
};

/// The number of GPUs: 0 with no driver, where CUDA failed to start, and in a build without CUDA.
OPP_API int cuda_device_count() noexcept;

/// Says why OPP has no GPU to use, and what to do about it. The text is empty if there is one.
OPP_API std::string why_no_gpu();

/// Whether what was given as the address of pixels is really a cudaArray_t of the current context.
/// Unless it is GPU memory, its first 8 bytes are read.
OPP_API bool is_cuda_array(const void* pointer);

struct GpuProperties {
  std::string name;
  int multiprocessors = 0;
  int max_threads_per_multiprocessor = 0;
  int max_threads_per_block = 0;
  int shared_memory_per_block = 0;
  int compute_capability_major = 0;
  int compute_capability_minor = 0;
};

OPP_API const GpuProperties& gpu_properties(Device device);

namespace detail {

class LaunchMerger;

/// What a stream carries while the library works on a batch.
struct StreamItems {
  /// Each launch is repeated for so many evenly spaced items, and each temporary image too.
  std::uint32_t images = 1;
  std::uint32_t planes = 1;
  /// Holds launches back, to merge them with those of the batch's other items.
  LaunchMerger* merger = nullptr;
  /// Whether operations only check their arguments.
  bool checks_only = false;
};

}  // namespace detail

/// A cudaStream_t that someone else owns; by default, CUDA's legacy default stream.
/// Work on the CPU ignores the stream, and is finished when the call returns.
class Stream {
 public:
  constexpr Stream() = default;
  constexpr Stream(CUstream_st* handle) noexcept : handle_(handle) {}

  constexpr CUstream_st* handle() const noexcept { return handle_; }

  // For the library's own use.
  constexpr Stream(Stream stream, const detail::StreamItems& items) noexcept : handle_(stream.handle_), items_(items) {}
  constexpr const detail::StreamItems& items() const noexcept { return items_; }

 private:
  CUstream_st* handle_ = nullptr;
  detail::StreamItems items_;
};

/// Waits for the work queued on a stream of `device`.
OPP_API void synchronize(Device device, Stream stream = {});

/// The flags that a GPU's stream was created with, as cudaStreamGetFlags gives them.
OPP_API unsigned stream_flags(Device device, Stream stream);

/// Creates and destroys a stream that does not wait for the default stream. On the CPU it holds nothing.
class OPP_API OwnedStream {
 public:
  explicit OwnedStream(Device device);
  OwnedStream(OwnedStream&& other) noexcept : device_(other.device_), stream_(std::exchange(other.stream_, {})) {}
  OwnedStream& operator=(OwnedStream&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(stream_, other.stream_);
    return *this;
  }
  ~OwnedStream();

  operator Stream() const noexcept { return stream_; }
  CUstream_st* handle() const noexcept { return stream_.handle(); }
  void synchronize() const { opp::synchronize(device_, stream_); }

 private:
  Device device_;
  Stream stream_;
};

}  // namespace opp
