#pragma once

#include "core/portable.hpp"

namespace opp::cpu {

/// memcpy, except that `from` may be `to`. If `alpha_bytes` is not 0, the bytes are pixels with four channels of that
/// size, and the last channel keeps its value. `job_bytes` is the size of the image that they belong to.
void copy_bytes(const void* from, void* to, s64 bytes, int alpha_bytes, s64 job_bytes = 0);

}  // namespace opp::cpu
