#pragma once

#include "core/portable.hpp"

namespace opp::cpu {

/// Asks for the kBytes that a loop, now at `here`, will reach soon. A processor's own prefetcher stops at each page's
/// end. They need not exist: a prefetch never faults.
template <int kBytes>
OPP_HD void prefetch_ahead(const void* here) {
  constexpr std::uintptr_t kDistance = 2048;
  constexpr int kCacheLine = 64;
  for (int offset = 0; offset < kBytes; offset += kCacheLine) {
    __builtin_prefetch(bits_as<const void*>(reinterpret_cast<std::uintptr_t>(here) + kDistance + offset));
  }
}

/// Asks for a cache line that is needed some rows from now, too late for the first-level cache to keep it.
OPP_HD void prefetch_for_later(const void* address) { __builtin_prefetch(address, 0, 2); }

}  // namespace opp::cpu
