#pragma once

// NVIDIA changed some types and conventions within NPP 12, and kept the names and the versions of the symbols. So
// nothing in a binary says which it expects, and the variable OPP_NPP_CUDA does.

#include <optional>

namespace opp::npp {

/// The minor version of the CUDA 12 that the program is for. None in the libraries of other releases.
std::optional<int> cuda_12_minor();

}  // namespace opp::npp
