#pragma once

#include "opp/detail/nvidia_packages.hpp"

namespace opp::pipeline {

/// What detail::set_nvidia_package_folders() was last given.
std::vector<std::string> nvidia_package_folders();

}  // namespace opp::pipeline
