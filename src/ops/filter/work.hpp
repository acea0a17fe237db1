#pragma once

#include <variant>

#include "ops/filter/linear.hpp"
#include "ops/filter/rank.hpp"

namespace opp {

using WindowFilter = std::variant<SeparableJob, DenseJob, BoxJob, BilateralJob, ExtremeJob, RankJob>;

/// All that a back end needs of a filter.
struct WindowWork {
  WindowJob job;
  WindowFilter filter;
};

}  // namespace opp
