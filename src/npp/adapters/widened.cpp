#include "npp/adapters/widened.hpp"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "npp/release.hpp"

namespace opp::npp {
namespace {

constexpr int kLastMinor = 9;

int read_cuda_minor() {
  const char* variable = std::getenv("OPP_NPP_CUDA");
  const std::string_view text = variable == nullptr ? "" : variable;
  if (text.size() == 4 && text.starts_with("12.") && text[3] >= '0' && text[3] <= '9') return text[3] - '0';
  if (!text.empty()) std::fprintf(stderr, "OPP: OPP_NPP_CUDA must be one of 12.0 to 12.9, so 12.9 is taken\n");
  return kLastMinor;
}

bool is_built_before(int cuda_minor) {
  if (kRelease.is_at_least(13)) return false;
  static const int built_with = read_cuda_minor();
  return built_with < cuda_minor;
}

}  // namespace

std::size_t passed_length(std::size_t length) {
  return is_built_before(4) ? static_cast<std::size_t>(static_cast<int>(length)) : length;
}

SizeResult::~SizeResult() {
  if (bytes_ == kUnwritten) return;
  // Half of all ints give themselves away, by an address that no size_t has.
  const bool is_misaligned = reinterpret_cast<std::uintptr_t>(destination_) % alignof(std::size_t) == alignof(int);
  if (is_built_before(widened_in_) || (is_misaligned && !kRelease.is_at_least(13)))
    *static_cast<int*>(destination_) = static_cast<int>(bytes_);
  else
    std::memcpy(destination_, &bytes_, sizeof bytes_);
}

}  // namespace opp::npp
