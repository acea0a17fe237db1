#pragma once

#include "timer.hpp"

namespace bench {

/// The common calls, on images of this size and on signals of 2^25 elements.
void run_cases(Timer& timer, NppiSize size);

}  // namespace bench
