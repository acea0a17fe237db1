#include "npp/adapters/widened.hpp"

#include <cstdint>
#include <cstring>

#include "npp/adapters/toolkit.hpp"

namespace opp::npp {
namespace {

bool is_built_before(int minor) { return cuda_12_minor().value_or(minor) < minor; }

}  // namespace

std::size_t passed_length(std::size_t length) {
  return is_built_before(4) ? static_cast<std::size_t>(static_cast<int>(length)) : length;
}

SizeResult::~SizeResult() {
  if (bytes_ == kUnwritten) return;
  // Half of all ints give themselves away, by an address that no size_t has.
  const bool is_misaligned = reinterpret_cast<std::uintptr_t>(destination_) % alignof(std::size_t) == alignof(int);
  if (is_built_before(widened_in_) || (is_misaligned && cuda_12_minor().has_value()))
    *static_cast<int*>(destination_) = static_cast<int>(bytes_);
  else
    std::memcpy(destination_, &bytes_, sizeof bytes_);
}

}  // namespace opp::npp
