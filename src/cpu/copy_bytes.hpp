#pragma once

#include "core/portable.hpp"
#include "cpu/processor.hpp"

namespace opp::cpu {

/// Whether a result of this size is better stored past the caches, which could not keep it beside its source.
inline bool is_streamed(s64 job_bytes) { return kIsAmd && job_bytes >= 16 << 20; }

/// memcpy, except that `from` may be `to`. If `alpha_bytes` is not 0, the bytes are pixels with four channels of that
/// size, and the last channel keeps its value. `job_bytes` is the size of the image that they belong to; give it only
/// within parallel_for(), which makes streamed bytes visible to other threads.
void copy_bytes(const void* from, void* to, s64 bytes, int alpha_bytes, s64 job_bytes = 0);

}  // namespace opp::cpu
