#pragma once

// For the Python package. This is no part of the public API.

#include <string>
#include <vector>

#include "opp/export.hpp"

namespace opp::detail {

/// Names the folders of Python's package `nvidia`, in which NVRTC is sought if the loader does not find it.
OPP_API void set_nvidia_package_folders(const std::vector<std::string>& folders);

}  // namespace opp::detail
