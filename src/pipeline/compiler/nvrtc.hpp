#pragma once

// NVRTC is large, and so is loaded only if it is there, and only when a kernel is in no cache.

#include <string>

namespace opp::pipeline {

/// Why nothing can be compiled for such a GPU, or nothing.
std::string obstacle_to_compiling(int architecture);

/// Returns a cubin. There is no obstacle.
std::string compile_with_nvrtc(const std::string& source, int architecture);

}  // namespace opp::pipeline
