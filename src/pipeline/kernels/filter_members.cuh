#pragma once

// What the host gives the filters of a chain.

#include "ops/filter/reals.cuh"

namespace opp::cuda {

template <class Operation>
struct TileMembers {
  WindowJob job;
  Tiling tiling;
  Operation operation;
};

/// The taps are in the order of a SeparableWindow or a DenseWindow.
template <class T>
struct LinearMembers {
  static constexpr int kMostTaps = 25;

  OnReals<T> arithmetic;
  Array<float, kMostTaps> taps;
};

}  // namespace opp::cuda
