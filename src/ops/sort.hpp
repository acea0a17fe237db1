#pragma once

#include "core/temporary.hpp"

namespace opp {

/// The places of the keys in rising order, with equal ones as they came. Only the low `bits` of a key are set.
Temporary<u32> stable_order(const u32* keys, s64 count, int bits, Device device, Stream stream);

namespace cuda {
void stable_order(const u32* keys, s64 count, int bits, u32* order, Stream stream);
}

}  // namespace opp
