#include "core/scratch.hpp"

#include <algorithm>
#include <memory>
#include <utility>

namespace opp::detail {
namespace {

constinit thread_local ScratchScope* innermost = nullptr;

}  // namespace

ScratchScope::ScratchScope(void* memory, std::size_t bytes, Device device, Stream stream)
    : whole_{static_cast<std::byte*>(memory), static_cast<std::byte*>(memory) + bytes},
      device_(device),
      stream_(stream),
      outer_(std::exchange(innermost, this)) {}

ScratchScope::~ScratchScope() { innermost = outer_; }

void* ScratchScope::take(std::size_t bytes, Device device, Stream stream) {
  ScratchScope* scope = innermost;
  if (scope == nullptr || scope->device_ != device || scope->stream_.handle() != stream.handle()) return nullptr;
  // The first gap that fits. Work on one stream runs in order, so a part can be used again as soon as it is given back.
  std::vector<Part>& taken = scope->taken_;
  for (auto next = taken.begin();; ++next) {
    std::byte* gap = next == taken.begin() ? scope->whole_.begin : std::prev(next)->end;
    void* data = gap;
    auto room = static_cast<std::size_t>((next == taken.end() ? scope->whole_.end : next->begin) - gap);
    if (std::align(kAlignment, bytes, data, room) != nullptr) {
      taken.insert(next, {static_cast<std::byte*>(data), static_cast<std::byte*>(data) + bytes});
      return data;
    }
    if (next == taken.end()) return nullptr;
  }
}

bool ScratchScope::give_back(void* data) noexcept {
  for (ScratchScope* scope = innermost; scope != nullptr; scope = scope->outer_) {
    if (std::erase_if(scope->taken_, [&](const Part& part) { return part.begin == data; }) != 0) return true;
  }
  return false;
}

}  // namespace opp::detail
