#pragma once

#include "core/portable.hpp"
#include "cpu/processor.hpp"

namespace opp::cpu {

inline constexpr std::uintptr_t kPrefetchDistance = 2048;

/// Asks for the kBytes that a loop, now at `here`, will reach soon. Intel's own prefetcher stops at each page's
/// end. They need not exist: a prefetch never faults.
template <int kBytes>
OPP_HD void prefetch_ahead(const void* here) {
  if (kIsAmd) return;
  constexpr int kCacheLine = 64;
  for (int offset = 0; offset < kBytes; offset += kCacheLine) {
    __builtin_prefetch(bits_as<const void*>(reinterpret_cast<std::uintptr_t>(here) + kPrefetchDistance + offset));
  }
}

/// Asks for a cache line that is needed some rows from now, too late for the first-level cache to keep it.
OPP_HD void prefetch_for_later(const void* address) {
  __builtin_prefetch(address, 0, 2);
  // g++ takes a function that only prefetches for one with no effect, and drops the calls.
  asm volatile("");
}

}  // namespace opp::cpu
