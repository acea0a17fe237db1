#pragma once

// Linear filters with Alpha::straight that keep their weighed pixels out of memory. They give the bits that the steps
// of ops/alpha/straight.hpp do.

#include "ops/filter/call.hpp"

namespace opp {

/// A Filtering for submit_mixing().
struct LinearFiltering : Filtering {
  /// Returns false if it cannot do the task.
  bool run_weighing(const Task& task) const;
};

namespace cuda {

/// For pixels in words, and a plain finish of floats. Returns false, and does nothing, if the window is too wide.
bool filter_weighing(const WindowJob& job, const SeparableJob& separable, Stream stream);

}  // namespace cuda
}  // namespace opp
