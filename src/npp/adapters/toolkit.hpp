#pragma once

// NVIDIA changed some types and conventions within a release of NPP, and kept the names and the versions of the
// symbols. So nothing in a binary says which it expects, and the variable OPP_NPP_CUDA does.

#include <optional>

namespace opp::npp {

/// The minor version of the CUDA 12 that the program is for. None in the libraries of other releases.
std::optional<int> cuda_12_minor();

/// Whether a twist from YUV adds its fourth column to the source, and not to the result.
bool twist_offsets_come_first();

}  // namespace opp::npp
