#pragma once

// A pass on a GPU is one kernel, compiled at run time from the library's own skeletons and functors. It has at most one
// core, which is a stage that is not pointwise, and may end in a statistic.

#include "pipeline/passes.hpp"

namespace opp::pipeline {

struct Core {
  enum class Kind { mosaic, stencil, gather };

  Kind kind;
  Code code;
  /// How often the stages before it would run for each of their pixels, or 1 if that is cheap in any case.
  double rereads = 1;
  /// For a stencil.
  u32 tiles = 0;
  int shared_bytes = 0;
};

/// For each node, if it can be one.
using Cores = std::vector<std::optional<Core>>;

Cores cores_of(const Graph& graph);

/// The part that each stage of a span has in its kernel. One may be both before the core and after it.
struct Roles {
  int core = kAbsent;
  int statistic = kAbsent;
  std::vector<int> before;
  /// These have the size of the pass, and include the core and the statistic.
  std::vector<int> after;
};

std::optional<Roles> roles_in(const Graph& graph, const Cores& cores, Span span);

inline bool can_fuse(const Graph& graph, const Cores& cores, Span span) {
  return roles_in(graph, cores, span).has_value();
}

/// How many of the first nodes are together a function of one byte that is quicker to look up than to compute.
std::size_t worth_a_table(const Graph& graph, std::span<const int> nodes, Span span);

/// The pass refers to the graph. If there is neither a compiler nor a cached kernel, it is null, and `obstacle` says
/// why.
std::unique_ptr<const JointPass> fuse(const Graph& graph, const Cores& cores, Span span,
                                      const std::vector<bool>& uses_texels, int architecture, std::string& obstacle);

}  // namespace opp::pipeline
