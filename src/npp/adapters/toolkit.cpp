#include "npp/adapters/toolkit.hpp"

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "npp/release.hpp"

namespace opp::npp {
namespace {

int read_minor() {
  const char* variable = std::getenv("OPP_NPP_CUDA");
  const std::string_view text = variable == nullptr ? "" : variable;
  if (text.size() == 4 && text.starts_with("12.") && text[3] >= '0' && text[3] <= '9') return text[3] - '0';
  if (!text.empty()) std::fprintf(stderr, "OPP: OPP_NPP_CUDA must be one of 12.0 to 12.9, so 12.8 is taken\n");
  return 8;
}

}  // namespace

std::optional<int> cuda_12_minor() {
  if (kRelease.is_at_least(13)) return std::nullopt;
  static const int minor = read_minor();
  return minor;
}

}  // namespace opp::npp
