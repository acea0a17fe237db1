#pragma once

// For the Python package and the drop-in. This is no part of the public API.

#include "opp/device.hpp"

namespace opp::detail {

/// Whether work on the stream runs now, so that its results can be waited for. It does not while it is captured in a
/// graph, or recorded in a pipeline.
OPP_API bool can_wait_for(Device device, Stream stream);

}  // namespace opp::detail
