#include "ops/statistics/formulas.hpp"
#include "pipeline/fusion/fusion.hpp"

namespace opp::pipeline {
namespace {

/// Past this, a pass of their own is quicker for the stages before a core.
constexpr double kMostRereads = 6.5;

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

/// The only image of a stage that makes each element from the same element of that; or else kAbsent.
int only_image(const Node& node) {
  const Stage& stage = node.stage;
  if (stage.formulas.empty() || stage.formulas[0].form == Formula::Form::pixels) return kAbsent;
  int image = kAbsent;
  for (std::size_t k = 0; k < node.reads.size(); ++k) {
    if (node.reads[k] == kAbsent || stage.reads[k].reach.kind != Reach::Kind::pixel) continue;
    if ((image != kAbsent && image != node.reads[k]) || stage.reads[k].view.channels() != stage.writes[0].channels())
      return kAbsent;
    image = node.reads[k];
  }
  return image;
}

}  // namespace

std::size_t worth_a_table(const Graph& graph, std::span<const int> nodes, Span span) {
  // A look-up costs about as much as two stages on packed bytes.
  constexpr int kLeastCost = 3;
  int image = graph.nodes[nodes[0]].reads.empty() ? kAbsent : graph.nodes[nodes[0]].reads[0];
  if (image == kAbsent || graph.values[image].view.type() != Type::u8) return 0;
  std::size_t worth = 0;
  int cost = 0;
  for (std::size_t i = 0; i < nodes.size() && only_image(graph.nodes[nodes[i]]) == image; ++i) {
    const Node& node = graph.nodes[nodes[i]];
    const bool makes_bytes = node.stage.writes[0].type() == Type::u8;
    cost += node.stage.formulas[0].form == Formula::Form::channels ? kLeastCost : makes_bytes ? 1 : 2;
    if (makes_bytes && cost >= kLeastCost) worth = i + 1;
    // What another stage reads too must exist by itself.
    image = node.writes[0];
    if (graph.outlasts(image, span.end) || graph.block_of(image).last_reader != nodes[i] + 1) break;
  }
  return worth;
}

std::optional<Roles> roles_in(const Graph& graph, const Cores& cores, Span span) {
  const std::optional<Size> size = common_size(graph, span);
  if (!size) return std::nullopt;
  Roles roles;
  std::vector<int> others;
  std::vector<bool> is_stored(span.end - span.begin);
  bool has_one_size = true;
  for (int n = span.begin; n < span.end; ++n) {
    const Node& node = graph.nodes[n];
    const bool is_other = !is_statistic(node) && node.stage.formulas.empty();
    if (is_other && !cores.cores[n] && !cores.stencils[n]) return std::nullopt;
    if (is_statistic(node) && std::any_cast<MeasurePlan>(&node.stage.job)->passes.size() != 1) return std::nullopt;
    if (!reads_suit(graph, node, span, is_other)) return std::nullopt;
    if (is_other) others.push_back(n);
    if (is_statistic(node)) roles.statistic = n;
    is_stored[n - span.begin] =
        std::ranges::any_of(node.writes, [&](int value) { return graph.outlasts(value, span.end); });
    has_one_size &= size_of(node) == *size;
  }
  const auto is_stencil = [&](int n) { return cores.stencils[n].has_value(); };
  if (!others.empty() && has_one_size && std::ranges::all_of(others, is_stencil))
    roles.bands = plan_bands(graph, cores, span);
  if (!others.empty() && !roles.bands) {
    if (others.size() > 1 || !cores.cores[others[0]]) return std::nullopt;
    roles.core = others[0];
  }
  roles.after = closure(graph, span, is_stored, roles.core);
  if (std::ranges::any_of(roles.after, [&](int n) { return size_of(graph.nodes[n]) != *size; })) return std::nullopt;
  if (roles.core == kAbsent) return roles;

  const int source = graph.nodes[roles.core].reads[0];
  if (!graph.is_made_from(source, span.begin)) return roles;
  std::vector<bool> is_source(is_stored.size());
  is_source[graph.values[source].producer - span.begin] = true;
  roles.before = closure(graph, span, is_source, kAbsent);
  return cores.cores[roles.core]->rereads <= kMostRereads ? std::optional(roles) : std::nullopt;
}

}  // namespace opp::pipeline
