#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "opp/device.hpp"

namespace opp::pipeline {

/// A kernel named "fused", which comes from memory, from the disk cache or from the compiler. None is ever unloaded,
/// because a CUDA graph may still have it.
class CompiledKernel {
 public:
  static CompiledKernel& of(const std::string& source, int architecture);

  CompiledKernel(const std::string& source, int architecture) : source_(source), architecture_(architecture) {}

  /// Why there can be no such kernel, or nothing. The compiler is not even loaded for one that is cached.
  std::string obstacle();

  /// These two return whether they had to compile.
  bool compile();
  bool load(Device device);

  /// For launch_untyped(), after load().
  const void* handle() const { return handle_; }

 private:
  std::string key() const;
  bool find_binary();
  void make_binary();

  std::string source_;
  int architecture_;
  std::mutex mutex_;
  std::string binary_;
  std::atomic<const void*> handle_ = nullptr;
};

}  // namespace opp::pipeline
