#pragma once

// A pass on the CPU. A thread takes a strip of the results through all stages, so that what lies between them stays in
// its cache. The margin that a window needs is computed again for each strip.

#include "pipeline/passes.hpp"

namespace opp::pipeline {

bool can_run_in_strips(const Graph& graph, Span span);

/// It refers to the graph.
std::unique_ptr<const JointPass> in_strips(const Graph& graph, Span span);

}  // namespace opp::pipeline
