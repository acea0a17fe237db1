#include "pipeline/compiler/nvrtc.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <utility>
#include <vector>

#include "core/check.hpp"
#include "pipeline/compiler/headers.hpp"
#include "pipeline/nvidia_packages.hpp"

namespace opp::pipeline {
namespace {

namespace fs = std::filesystem;

constexpr int kOpenMode = RTLD_LAZY | RTLD_LOCAL;
constexpr int kOwnCuda = CUDART_VERSION / 1000;
constexpr int kOldestCuda = 12;

fs::path folder_of(const void* address) {
  Dl_info library{};
  return dladdr(address, &library) != 0 ? fs::path(library.dli_fname).parent_path() : fs::path();
}

/// Returns null if the file is missing, or is an NVRTC before 12.4, which cannot compile the library's headers.
void* open_if_fitting(const fs::path& file) {
  void* library = dlopen(file.c_str(), kOpenMode);
  if (library == nullptr) return nullptr;
  std::pair version{0, 0};
  if (const auto get_version = reinterpret_cast<int (*)(int*, int*)>(dlsym(library, "nvrtcVersion")))
    get_version(&version.first, &version.second);
  if (version >= std::pair{kOldestCuda, 4}) return library;
  dlclose(library);
  return nullptr;
}

void* open_nvrtc_of(int cuda) {
  const std::string major = std::to_string(cuda);
  const std::string name = "libnvrtc.so." + major;
  if (void* library = open_if_fitting(name)) return library;
  // pip's packages are not on the loader's path. OPP's own is site-packages/opp, with this library in its lib.
  std::vector<std::string> folders = nvidia_package_folders();
  const fs::path own = folder_of(reinterpret_cast<const void*>(&open_nvrtc_of));
  if (std::error_code ignored; fs::exists(own / "../__init__.py", ignored)) folders.push_back(own / "../../nvidia");
  for (const fs::path folder : folders) {
    // CUDA 13's packages share a folder, and those of CUDA 12 each have their own.
    for (const std::string& package : {"cu" + major, std::string("cuda_nvrtc")}) {
      if (void* library = open_if_fitting(folder / package / "lib" / name)) return library;
    }
  }
  return nullptr;
}

/// Returns null if there is none. Unless it is only too old, dlerror() then has the cause.
void* open_nvrtc() {
  if (const char* chosen = std::getenv("OPP_NVRTC"); chosen != nullptr && *chosen != 0) return open_if_fitting(chosen);
  if (void* library = open_nvrtc_of(kOwnCuda)) return library;
  // PyTorch may have brought that of another CUDA, whose kernels run unless it is newer than the driver.
  int driver = 0;
  cudaDriverGetVersion(&driver);
  for (int cuda = std::max(kOwnCuda, driver / 1000); cuda >= kOldestCuda; --cuda) {
    if (void* library = open_nvrtc_of(cuda)) return library;
  }
  return open_if_fitting("libnvrtc.so." + std::to_string(kOwnCuda));
}

/// The functions of nvrtc.h that are used. They are declared here so that OPP builds with a toolkit that lacks it.
class Nvrtc {
 public:
  struct Program;

  static const Nvrtc& loaded() {
    static const auto* const nvrtc = new Nvrtc;
    return *nvrtc;
  }

  int (*count_architectures)(int*) = nullptr;
  int (*get_architectures)(int*) = nullptr;
  int (*create)(Program**, const char*, const char*, int, const char* const*, const char* const*) = nullptr;
  int (*destroy)(Program**) = nullptr;
  int (*compile)(Program*, int, const char* const*) = nullptr;
  int (*get_log_size)(Program*, std::size_t*) = nullptr;
  int (*get_log)(Program*, char*) = nullptr;
  int (*get_binary_size)(Program*, std::size_t*) = nullptr;
  int (*get_binary)(Program*, char*) = nullptr;
  /// Empty if it was loaded.
  std::string failure;

 private:
  Nvrtc() {
    void* library = open_nvrtc();
    if (library == nullptr) {
      const char* cause = dlerror();
      failure = cause != nullptr ? cause : "the one here is older than 12.4";
      return;
    }
    const auto find = [&]<class Function>(Function*& function, const char* symbol) {
      function = reinterpret_cast<Function*>(dlsym(library, symbol));
      if (function == nullptr && failure.empty()) failure = dlerror();
    };
    find(count_architectures, "nvrtcGetNumSupportedArchs");
    find(get_architectures, "nvrtcGetSupportedArchs");
    find(create, "nvrtcCreateProgram");
    find(destroy, "nvrtcDestroyProgram");
    find(compile, "nvrtcCompileProgram");
    find(get_log_size, "nvrtcGetProgramLogSize");
    find(get_log, "nvrtcGetProgramLog");
    find(get_binary_size, "nvrtcGetCUBINSize");
    find(get_binary, "nvrtcGetCUBIN");
    find(get_version_, "nvrtcVersion");
    if (failure.empty()) load_builtins();
  }

  /// NVRTC asks the loader for this library by its bare name, which finds the one beside it only if that is loaded.
  void load_builtins() const {
    int major = 0;
    int minor = 0;
    get_version_(&major, &minor);
    const std::string name = "libnvrtc-builtins.so." + std::to_string(major) + "." + std::to_string(minor);
    dlopen((folder_of(reinterpret_cast<const void*>(get_version_)) / name).c_str(), kOpenMode);
  }

  int (*get_version_)(int*, int*) = nullptr;
};

}  // namespace

std::string obstacle_to_compiling(int architecture) {
  const Nvrtc& nvrtc = Nvrtc::loaded();
  if (!nvrtc.failure.empty())
    return "NVRTC was not found (" + nvrtc.failure + "); install it, as with pip's nvidia-cuda-nvrtc" +
           (kOwnCuda == 12 ? "-cu12" : "") + ", or name its file in OPP_NVRTC";
  int count = 0;
  nvrtc.count_architectures(&count);
  std::vector<int> supported(count);
  nvrtc.get_architectures(supported.data());
  return std::ranges::count(supported, architecture) != 0
             ? ""
             : "this NVRTC does not know sm_" + std::to_string(architecture);
}

std::string compile_with_nvrtc(const std::string& source, int architecture) {
  constexpr Check check("NVRTC");
  const Nvrtc& nvrtc = Nvrtc::loaded();
  Nvrtc::Program* program = nullptr;
  if (nvrtc.create(&program, source.c_str(), "chain.cu", static_cast<int>(header_names().size()), header_texts().data(),
                   header_names().data()) != 0)
    check.fail(ErrorCode::out_of_memory, "a program could not be created");
  const std::unique_ptr<Nvrtc::Program*, int (*)(Nvrtc::Program**)> owner(&program, nvrtc.destroy);
  const std::string target = "--gpu-architecture=sm_" + std::to_string(architecture);
  // Contraction is off as it is in the library. The headers' host functions are parsed as the device's, and never used.
  const char* options[] = {
      target.c_str(),    "--std=c++20",         "--fmad=false",      "--device-as-default-execution-space",
      "--device-int128", "--no-source-include", "--disable-warnings"};
  const bool compiled = nvrtc.compile(program, std::size(options), options) == 0;
  std::size_t size = 0;
  (compiled ? nvrtc.get_binary_size : nvrtc.get_log_size)(program, &size);
  std::string result(size, 0);
  (compiled ? nvrtc.get_binary : nvrtc.get_log)(program, result.data());
  if (!compiled) check.fail(ErrorCode::cuda, "a pipeline's kernel did not compile:\n", result.c_str(), "\n", source);
  return result;
}

}  // namespace opp::pipeline
