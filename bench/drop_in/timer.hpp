#pragma once

// Times calls of NPP's C API, beside a copy that moves as many bytes as the call must.

#include <npp.h>

#include <array>
#include <functional>
#include <memory>
#include <regex>
#include <string>
#include <vector>

#include "kernels.hpp"

namespace bench {

inline constexpr std::size_t kBufferBytes = std::size_t{160} << 20;

/// The memory of one call. The scratch is as large as four of the others.
struct Buffers {
  u8* a;
  u8* b;
  u8* dst;
  u8* scratch;
};

class Timer {
 public:
  /// Returns a status.
  using Call = std::function<int(const Buffers&)>;

  /// Prints the head of the table. Only cases whose names match `only` are run.
  Timer(NppiSize size, const std::string& only);

  NppStreamContext context() const { return context_; }

  /// Sets what `a` and `b` hold in the cases that follow.
  void fill_inputs(Content content);

  /// Prints a row: the microseconds of the call and of the copy, the status, and the sum of the bytes written.
  void run(const std::string& name, double bytes_moved, const Call& call);

  /// Device memory that lasts as long as this object.
  template <class T>
  T* allocate(std::size_t count) {
    void* data = nullptr;
    check(cudaMalloc(&data, count * sizeof(T)));
    return static_cast<T*>(allocations_.emplace_back(data, cudaFree).get());
  }

  template <class T>
  T* upload(const std::vector<T>& values) {
    T* data = allocate<T>(values.size());
    check(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    return data;
  }

 private:
  float median_microseconds(const Call& call);

  int width_;
  std::regex only_;
  NppStreamContext context_{};
  std::vector<std::shared_ptr<void>> allocations_;
  /// Each call gets the next set, so that no input is in the L2 cache.
  std::array<Buffers, 24> sets_{};
  unsigned long long* checksum_ = nullptr;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t end_ = nullptr;
};

}  // namespace bench
