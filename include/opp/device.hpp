#pragma once

/// @file
/// Where and when work runs: the CPU or a GPU, and a CUDA stream.

#include <cstdint>
#include <string>
#include <utility>

#include "opp/export.hpp"

struct CUstream_st;

namespace opp {

/// Where an operation runs: the CPU, which is the default, or one CUDA GPU.
/// @code const Image frame({1920, 1080}, Type::u8, 3, Device::best()); @endcode
class OPP_API Device {
 public:
  constexpr Device() = default;

  /// The CPU.
  static constexpr Device cpu() noexcept { return {}; }
  /// The GPU with this `index`, in CUDA's numbering.
  /// @code assert(Device::cuda(1).name() == "cuda:1"); @endcode
  static constexpr Device cuda(int index = 0) noexcept { return Device(index); }

  /// The calling thread's current GPU, or the CPU if there is none. Throws if CUDA failed to start on one that is
  /// there.
  static Device best();

  /// The GPU that owns `pointer`; the current GPU for pinned, registered and managed memory; otherwise the CPU. Throws
  /// for GPU memory that this process cannot use, as in the child of a fork.
  /// @code assert(Device::of(photo.data()) == photo.device()); @endcode
  static Device of(const void* pointer);

  /// Whether it is a GPU.
  constexpr bool is_cuda() const noexcept { return is_cuda_; }

  /// CUDA's number for a GPU.
  constexpr int index() const noexcept { return index_; }

  /// Its name for people to read, such as "cpu" or "cuda:0".
  std::string name() const;

  friend constexpr bool operator==(const Device&, const Device&) = default;

 private:
  constexpr explicit Device(int index) : is_cuda_(true), index_(index) {}

  bool is_cuda_ = false;
  int index_ = 0;
};

/// Counts the GPUs. There are none with no driver, where CUDA failed to start, and in a build without CUDA.
/// @code const Device last = cuda_device_count() > 0 ? Device::cuda(cuda_device_count() - 1) : Device::cpu(); @endcode
OPP_API int cuda_device_count() noexcept;

/// Says why OPP has no GPU to use, and what to do about it. The text is empty if there is one.
/// @code if (cuda_device_count() == 0) std::puts(why_no_gpu().c_str()); @endcode
OPP_API std::string why_no_gpu();

/// Tells whether what was given as the address of pixels is really a cudaArray_t of the current context.
/// @param pointer The address. Unless it is GPU memory, its first 8 bytes are read.
///
/// @code assert(!is_cuda_array(photo.data())); @endcode
OPP_API bool is_cuda_array(const void* pointer);

/// What a GPU is, and the limits of its kernels.
struct GpuProperties {
  /// The product's name, such as "NVIDIA H200".
  std::string name;
  /// The number of streaming multiprocessors.
  int multiprocessors = 0;
  /// The largest number of threads that one of those holds at once.
  int max_threads_per_multiprocessor = 0;
  /// The largest number of threads in a block.
  int max_threads_per_block = 0;
  /// The shared memory that a block may use, in bytes.
  int shared_memory_per_block = 0;
  /// The first number of the compute capability, such as 8 for 8.6.
  int compute_capability_major = 0;
  /// The second number of the compute capability, such as 6 for 8.6.
  int compute_capability_minor = 0;
};

/// Describes a GPU.
/// @param device The GPU, which cannot be the CPU.
///
/// @code if (device.is_cuda()) std::puts(gpu_properties(device).name.c_str()); @endcode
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

/// A cudaStream_t that someone else owns; by default, CUDA's legacy default stream. Work on the CPU ignores the stream,
/// and is finished when the call returns.
class Stream {
 public:
  constexpr Stream() = default;
  /// Refers to `handle`, so that a cudaStream_t can be passed wherever a Stream is taken.
  constexpr Stream(CUstream_st* handle) noexcept : handle_(handle) {}

  /// The cudaStream_t.
  constexpr CUstream_st* handle() const noexcept { return handle_; }

  // For the library's own use.
  /// @cond
  constexpr Stream(Stream stream, const detail::StreamItems& items) noexcept : handle_(stream.handle_), items_(items) {}
  constexpr const detail::StreamItems& items() const noexcept { return items_; }
  /// @endcond

 private:
  CUstream_st* handle_ = nullptr;
  detail::StreamItems items_;
};

/// Waits for the work that is queued on a stream.
/// @param device The stream's device. On the CPU there is nothing to wait for.
///
/// @code synchronize(device, stream); @endcode
OPP_API void synchronize(Device device, Stream stream = {});

/// Gives the flags that a stream was created with, as cudaStreamGetFlags does.
/// @param device The stream's GPU.
///
/// @code const bool is_blocking = device.is_cuda() && (stream_flags(device, stream) & 1) == 0; @endcode
OPP_API unsigned stream_flags(Device device, Stream stream);

/// A CUDA stream that lives as long as this object, and does not wait for the default stream. On the CPU it holds
/// nothing.
/// @code
/// const OwnedStream own(device);
/// resize(photo, thumbnail, {}, own);
/// own.synchronize();
/// @endcode
class OPP_API OwnedStream {
 public:
  /// Creates a stream on `device`.
  explicit OwnedStream(Device device);
  OwnedStream(OwnedStream&& other) noexcept : device_(other.device_), stream_(std::exchange(other.stream_, {})) {}
  OwnedStream& operator=(OwnedStream&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(stream_, other.stream_);
    return *this;
  }
  ~OwnedStream();

  /// Lets it be passed to any operation.
  operator Stream() const noexcept { return stream_; }
  /// The cudaStream_t.
  CUstream_st* handle() const noexcept { return stream_.handle(); }
  /// Waits for the work that is queued on it.
  void synchronize() const { opp::synchronize(device_, stream_); }

 private:
  Device device_;
  Stream stream_;
};

}  // namespace opp
