#pragma once

#include "cuda/tile.cuh"

namespace opp::cuda {

/// What the host gives a StencilCore.
template <class Operation>
struct StencilMembers {
  WindowJob job;
  Tiling tiling;
  Operation operation;
};

}  // namespace opp::cuda
