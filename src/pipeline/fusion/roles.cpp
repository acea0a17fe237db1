#include "ops/statistics/formulas.hpp"
#include "pipeline/fusion/fusion.hpp"

namespace opp::pipeline {
namespace {

/// Past this, a pass of their own is quicker for the stages before a core.
constexpr double kMostRereads = 6.5;
constexpr int kMostTables = 4;
/// A mosaic's runs are long, and the results of a warp of them pass through shared memory.
constexpr s64 kMostMosaicPixelBytes = 16;

bool fits_registers(const ConstImageView& view) { return view.channels() <= 4 && !is_complex(view.type()); }

/// The nodes of a span, in order, that the wanted ones are made from. A core's source does not count.
std::vector<int> closure(const Graph& graph, Span span, std::vector<bool> wanted, int core) {
  for (int n = span.end - 1; n >= span.begin; --n) {
    const Node& node = graph.nodes[n];
    for (std::size_t k = n == core ? 1 : 0; wanted[n - span.begin] && k < node.reads.size(); ++k) {
      if (graph.is_made_from(node.reads[k], span.begin))
        wanted[graph.values[node.reads[k]].producer - span.begin] = true;
    }
  }
  std::vector<int> nodes;
  for (int n = span.begin; n < span.end; ++n) {
    if (wanted[n - span.begin]) nodes.push_back(n);
  }
  return nodes;
}

/// Whether a stage takes from the other stages of its span only the pixel that it is making.
bool reads_suit(const Graph& graph, const Node& node, Span span, bool is_core) {
  for (std::size_t k = 0; k < node.reads.size(); ++k) {
    const auto& [view, reach] = node.stage.reads[k];
    if (!fits_registers(view)) return false;
    const bool is_pixel = reach.kind == Reach::Kind::pixel && reach.shift_x + reach.shift_y == 0;
    if (!is_pixel && !(is_core && k == 0) && graph.is_made_from(node.reads[k], span.begin)) return false;
  }
  return std::ranges::all_of(node.stage.writes, fits_registers);
}

}  // namespace

bool is_tabulated(const Stage& stage) {
  return !stage.formulas.empty() && stage.formulas[0].form == Formula::Form::channels &&
         stage.reads[0].view.type() == Type::u8 && stage.writes[0].type() == Type::u8;
}

std::optional<Roles> roles_in(const Graph& graph, const Cores& cores, Span span) {
  Roles roles;
  int tables = 0;
  s64 widest = 0;
  std::vector<bool> is_stored(span.end - span.begin);
  for (int n = span.begin; n < span.end; ++n) {
    const Node& node = graph.nodes[n];
    if (is_statistic(node)) {
      if (std::any_cast<MeasurePlan>(&node.stage.job)->passes.size() != 1) return std::nullopt;
      roles.statistic = n;
    } else if (cores[n] && roles.core == kAbsent) {
      roles.core = n;
    } else if (node.stage.formulas.empty()) {
      return std::nullopt;
    }
    tables += is_tabulated(node.stage) ? 1 : 0;
    if (tables > kMostTables || !reads_suit(graph, node, span, n == roles.core)) return std::nullopt;
    is_stored[n - span.begin] =
        std::ranges::any_of(node.writes, [&](int value) { return graph.outlasts(value, span.end); });
    widest = larger(widest, node.stage.writes[0].pixel_bytes());
  }
  const std::optional<Size> size = common_size(graph, span);
  if (!size) return std::nullopt;
  roles.after = closure(graph, span, is_stored, roles.core);
  if (std::ranges::any_of(roles.after, [&](int n) { return size_of(graph.nodes[n]) != *size; })) return std::nullopt;
  if (roles.core == kAbsent) return roles;

  const Core& core = *cores[roles.core];
  const int source = graph.nodes[roles.core].reads[0];
  if (core.kind == Core::Kind::mosaic && widest > kMostMosaicPixelBytes) return std::nullopt;
  if (!graph.is_made_from(source, span.begin)) return roles;
  std::vector<bool> is_source(is_stored.size());
  is_source[graph.values[source].producer - span.begin] = true;
  roles.before = closure(graph, span, is_source, kAbsent);
  return core.rereads <= kMostRereads ? std::optional(roles) : std::nullopt;
}

}  // namespace opp::pipeline
