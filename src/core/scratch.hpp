#pragma once

#include <cstddef>
#include <vector>

#include "opp/device.hpp"

namespace opp::detail {

/// While one exists, the GPU temporaries that its thread takes for `stream` come from memory that the caller lent, as
/// far as that goes, and only then from the pool. They must be gone before it is.
class OPP_API ScratchScope {
 public:
  /// What a temporary is aligned to, and so the most that each one wastes.
  static constexpr std::size_t kAlignment = 512;

  ScratchScope(void* memory, std::size_t bytes, Device device, Stream stream);
  ScratchScope(const ScratchScope&) = delete;
  ScratchScope& operator=(const ScratchScope&) = delete;
  ~ScratchScope();

  /// Null if this thread has no scope for the stream, or that has no room.
  static void* take(std::size_t bytes, Device device, Stream stream);
  /// False if the memory is not from take().
  static bool give_back(void* data) noexcept;

 private:
  struct Part {
    std::byte* begin;
    std::byte* end;
  };

  Part whole_;
  /// In the order of their addresses.
  std::vector<Part> taken_;
  Device device_;
  Stream stream_;
  ScratchScope* outer_;
};

}  // namespace opp::detail
