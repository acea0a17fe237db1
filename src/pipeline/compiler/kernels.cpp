#include "pipeline/compiler/kernels.hpp"

#include <map>

#include "core/gpu.hpp"
#include "pipeline/compiler/disk_cache.hpp"
#include "pipeline/compiler/headers.hpp"
#include "pipeline/compiler/nvrtc.hpp"

namespace opp::pipeline {

CompiledKernel& CompiledKernel::of(const std::string& source, int architecture) {
  // Never destroyed, because other static objects may still run pipelines while the process ends.
  static auto* const mutex = new std::mutex;
  static auto* const kernels = new std::map<std::pair<int, std::string>, CompiledKernel>;
  const std::scoped_lock lock(*mutex);
  return kernels->try_emplace({architecture, source}, source, architecture).first->second;
}

std::string CompiledKernel::key() const {
  return std::string("OPP " OPP_VERSION " ") + headers_digest() + " sm_" + std::to_string(architecture_) + "\n" +
         source_;
}

bool CompiledKernel::find_binary() {
  if (binary_.empty()) binary_ = read_cached(key());
  return !binary_.empty();
}

void CompiledKernel::make_binary() {
  binary_ = compile_with_nvrtc(source_, architecture_);
  write_cached(key(), binary_);
}

std::string CompiledKernel::obstacle() {
  const std::scoped_lock lock(mutex_);
  return find_binary() ? "" : obstacle_to_compiling(architecture_);
}

bool CompiledKernel::compile() {
  const std::scoped_lock lock(mutex_);
  if (find_binary()) return false;
  make_binary();
  return true;
}

bool CompiledKernel::load(Device device) {
  if (handle_ != nullptr) return false;
  bool compiled = compile();
  const std::scoped_lock lock(mutex_);
  if (handle_ != nullptr) return compiled;
  on_gpu(device, [&] {
    try {
      handle_ = gpu::load_kernel(binary_.data(), "fused");
    } catch (const Error&) {
      // The cache may have it from a toolkit that is too new for this driver.
      if (compiled || !obstacle_to_compiling(architecture_).empty()) throw;
      make_binary();
      compiled = true;
      handle_ = gpu::load_kernel(binary_.data(), "fused");
    }
  });
  return compiled;
}

}  // namespace opp::pipeline
