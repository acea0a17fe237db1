// From stages that name images, which they may write again and again, to stages that pass values.

#include <algorithm>
#include <numeric>

#include "opp/batch.hpp"
#include "pipeline/recording.hpp"

namespace opp::pipeline {
namespace {

bool are_same(const ConstImageView& a, const ConstImageView& b) {
  return coincide(a, b) && ImageFormat::of(a) == ImageFormat::of(b);
}

/// One of the different views through which stages reach a block.
struct Cell {
  ConstImageView view;
  int last_writer = -1;
  /// What a read of it gets at this point.
  int value = kAbsent;
};

class Connector {
 public:
  explicit Connector(Graph& graph) : graph_(graph), cells_(graph.blocks.size()) {}

  void run() {
    for (int n = 0; const Node& node : graph_.nodes) survey(node.stage, n++);
    check_outputs();
    for (int n = 0; Node & node : graph_.nodes) {
      for (const Read& read : node.stage.reads) node.reads.push_back(read.view.empty() ? kAbsent : value_of(read.view));
      for (const ImageView& view : node.stage.writes) node.writes.push_back(view.empty() ? kAbsent : write(view, n));
      ++n;
    }
  }

 private:
  Cell& cell_of(const ConstImageView& view) {
    const int block = block_at(graph_, view);
    for (Cell& cell : cells_[block]) {
      if (are_same(cell.view, view)) return cell;
      graph_.blocks[block].is_shared |= overlap(cell.view, view);
    }
    return cells_[block].emplace_back(Cell{view});
  }

  void survey(const Stage& stage, int n) {
    for (const Read& read : stage.reads) {
      if (!read.view.empty()) cell_of(read.view);
    }
    for (const ImageView& view : stage.writes) {
      if (view.empty()) continue;
      cell_of(view).last_writer = n;
      graph_.blocks[block_at(graph_, view)].is_shared |= stage.keeps;
    }
  }

  void check_outputs() const {
    for (std::size_t b = 0; b < cells_.size(); ++b) {
      const Block& block = graph_.blocks[b];
      s64 written = 0;
      for (const Cell& cell : cells_[b]) written += cell.last_writer >= 0 ? bytes_of(cell.view) : 0;
      if (block.kind == Block::Kind::output && written < bytes_of(block.whole))
        kCheck.fail(ErrorCode::option, "the stages write only a part of output ", block.index, "; fill it first");
    }
  }

  int add_value(const ConstImageView& view) {
    graph_.values.push_back({detail::writable(view), block_at(graph_, view)});
    return static_cast<int>(graph_.values.size()) - 1;
  }

  int value_of(const ConstImageView& view) {
    Cell& cell = cell_of(view);
    return cell.value = cell.value != kAbsent ? cell.value : add_value(view);
  }

  int write(const ImageView& view, int n) {
    const Block block = graph_.blocks[block_at(graph_, view)];
    if (block.is_shared) return value_of(view);
    Cell& cell = cell_of(view);
    if (block.kind == Block::Kind::output && cell.last_writer == n) return cell.value = add_value(view);
    const int own = add_block(graph_, Block::Kind::temporary, ImageFormat::of(view));
    return cell.value = add_value(graph_.blocks[own].whole);
  }

  Graph& graph_;
  /// For each block that the definition made.
  std::vector<std::vector<Cell>> cells_;
};

void drop_unused(Graph& graph) {
  std::vector<bool> is_read(graph.blocks.size());
  const auto is_needed = [&](int value) {
    return value != kAbsent &&
           (graph.block_of(value).kind == Block::Kind::output || is_read[graph.values[value].block]);
  };
  std::vector<Node> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->writes, is_needed)) continue;
    for (const int value : node->reads) {
      if (value != kAbsent) is_read[graph.values[value].block] = true;
    }
    kept.push_back(std::move(*node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
}

/// An operation on a planar image is a stage for each plane, so the chains of the planes come interleaved. This puts
/// the stages of each chain together, among those from `begin` to `end`, whose results are values of their own.
void gather_chains(Graph& graph, int begin, int end) {
  // Each stage has the number of the first that it is connected with.
  std::vector<int> chains(end - begin);
  std::map<int, int> producers;
  for (int i = 0; i < end - begin; ++i) {
    const Node& node = graph.nodes[begin + i];
    chains[i] = producers[node.writes[0]] = i;
    for (const int value : node.reads) {
      if (!producers.contains(value)) continue;
      const auto [first, second] = std::minmax({chains[i], chains[producers[value]]});
      std::replace(chains.begin(), chains.begin() + i + 1, second, first);
    }
  }
  std::vector<int> order(chains.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) { return chains[i]; });
  std::vector<Node> nodes;
  nodes.reserve(order.size());
  for (const int i : order) nodes.push_back(std::move(graph.nodes[begin + i]));
  std::ranges::move(nodes, graph.nodes.begin() + begin);
}

void order_stages(Graph& graph) {
  // Tables go first, so that they part no stages.
  std::ranges::stable_partition(
      graph.nodes, [&](const Node& node) { return node.number == 0 && !graph.block_of(node.writes[0]).is_shared; });
  const auto can_move = [&](const Node& node) {
    return node.number != 0 && node.writes.size() == 1 && !graph.block_of(node.writes[0]).is_shared;
  };
  const auto count = static_cast<int>(graph.nodes.size());
  for (int begin = 0, end = 0; begin < count; begin = ++end) {
    while (end < count && can_move(graph.nodes[end])) ++end;
    gather_chains(graph, begin, end);
  }
}

}  // namespace

void connect(Graph& graph) {
  Connector(graph).run();
  drop_unused(graph);
  order_stages(graph);
  for (int n = 0; const Node& node : graph.nodes) {
    for (const int value : node.reads) {
      if (value != kAbsent) graph.blocks[graph.values[value].block].last_reader = n;
    }
    for (const int value : node.writes) {
      if (value != kAbsent && !graph.block_of(value).is_shared) graph.values[value].producer = n;
    }
    ++n;
  }
}

}  // namespace opp::pipeline
