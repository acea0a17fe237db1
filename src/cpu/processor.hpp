#pragma once

namespace opp::cpu {

/// A loop that only waits for memory is tuned by the processor's maker. On a Xeon it gains by prefetching. On Zen 4
/// that costs it up to a third, and it gains as much again by storing a large result past the caches.
[[gnu::visibility("hidden")]] extern const bool kIsAmd;

}  // namespace opp::cpu
