#pragma once

// A pass on a GPU is one kernel, compiled at run time from the library's own skeletons and functors. Among its
// pointwise stages it has either any number of stencils, which are small filters that walk down bands, or one core,
// which is a larger filter, a warp or a resize. It may end in a statistic.

#include <map>

#include "pipeline/kernels/arguments.hpp"
#include "pipeline/passes.hpp"

namespace opp::pipeline {

struct Core {
  enum class Kind { tile, gather };

  Kind kind;
  Code code;
  /// How often the stages before it would run for each of their pixels, or 1 if that is cheap in any case.
  double rereads = 1;
  /// For a filter.
  u32 tiles = 0;
  int shared_bytes = 0;
};

/// Its window is odd and centred, and its results have the size of its source.
struct Stencil {
  Code code;
  StencilBorder border;
  /// Those that its window keeps for each pixel of a run.
  double registers;
  /// The lengths of run that it can take.
  int least_run = 4;
  int most_run = 16;
};

/// What each node can be.
struct Cores {
  std::vector<std::optional<Core>> cores;
  std::vector<std::optional<Stencil>> stencils;
};

Cores cores_of(const Graph& graph);

/// A lag is the number of rows by which a stage is behind the inputs.
struct BandPlan {
  /// The last rows of a value that a stage with a greater lag reads, in the warp's shared memory.
  struct Ring {
    int lag = 0;
    int rows = 0;
    int offset = 0;
  };

  /// That of the results, and that of each stage of the span.
  int lag = 0;
  std::vector<int> lags;
  std::map<int, Ring> rings;
  int run = 0;
  /// On each side.
  int margin_lanes = 0;
  /// For each warp.
  int shared_bytes = 0;
};

/// For a span whose stages are stencils, pointwise or a statistic, and have one size. There is none if they need too
/// many registers or too much shared memory.
std::optional<BandPlan> plan_bands(const Graph& graph, const Cores& cores, Span span);

/// The part that each stage of a span has in its kernel. One may be both before the core and after it.
struct Roles {
  std::optional<BandPlan> bands;
  int core = kAbsent;
  int statistic = kAbsent;
  std::vector<int> before;
  /// These have the size of the pass, and include the core, the stencils and the statistic.
  std::vector<int> after;
};

std::optional<Roles> roles_in(const Graph& graph, const Cores& cores, Span span);

inline bool can_fuse(const Graph& graph, const Cores& cores, Span span) {
  return roles_in(graph, cores, span).has_value();
}

/// How many of the first nodes are together a function of one byte that is quicker to look up than to compute.
std::size_t worth_a_table(const Graph& graph, std::span<const int> nodes, Span span);

/// Gives the passes of several stages their kernels, which refer to the graph. Consecutive ones that differ only in
/// their numbers and addresses, as those for the planes of an image do, become one. Returns why there are no kernels,
/// if there is neither a compiler nor a cached one.
std::string fuse(const Graph& graph, const Cores& cores, int architecture, Plan& plan);

}  // namespace opp::pipeline
