#include "pipeline/passes.hpp"

#include <iomanip>

#include "core/gpu.hpp"
#include "pipeline/fusion/fusion.hpp"
#include "pipeline/strips.hpp"

namespace opp::pipeline {
namespace {

/// A longer pass saves next to nothing, and takes longer to compile.
constexpr int kMostStagesInPass = 24;

template <class Test>
std::vector<int> values_where(const Graph& graph, Span span, std::vector<int> Node::* side, const Test& test) {
  std::vector<int> found;
  for (int n = span.begin; n < span.end; ++n) {
    for (const int value : graph.nodes[n].*side) {
      if (value != kAbsent && test(value) && std::ranges::count(found, value) == 0) found.push_back(value);
    }
  }
  return found;
}

/// Whether no stage of the second span has an image, other than a table or a constant, that one of the first has too.
bool are_unrelated(const Graph& graph, Span first, Span second) {
  const auto images_of = [&](Span span) {
    std::vector<int> images;
    for (const Node& node : std::span(graph.nodes).subspan(span.begin, span.end - span.begin)) {
      for (std::size_t k = 0; k < node.reads.size(); ++k) {
        if (node.stage.reads[k].reach.kind != Reach::Kind::everything || graph.is_made_from(node.reads[k], first.begin))
          images.push_back(node.reads[k]);
      }
      images.insert(images.end(), node.writes.begin(), node.writes.end());
    }
    std::erase(images, kAbsent);
    return images;
  };
  const std::vector<int> own = images_of(first);
  return std::ranges::find_first_of(own, images_of(second)) == own.end();
}

/// Each pass is the longest that starts where the last one ended. But it saves nothing to join unrelated chains, such
/// as those for the planes of an image, and the last of them might be cut in two.
std::vector<Pass> cut(const Graph& graph, const std::function<bool(Span)>& can_join) {
  std::vector<Pass> passes;
  const auto count = static_cast<int>(graph.nodes.size());
  for (int begin = 0; begin < count; begin = passes.back().span.end) {
    int end = smaller(begin + kMostStagesInPass, count);
    while (end > begin + 1 && !can_join({begin, end})) --end;
    for (int middle = begin + 2; middle < end; ++middle) {
      if (are_unrelated(graph, {begin, middle}, {middle, end}) && can_join({begin, middle})) end = middle;
    }
    passes.push_back({{begin, end}, nullptr});
  }
  return passes;
}

bool is_joint(const Pass& pass) { return pass.span.end > pass.span.begin + 1; }

std::vector<bool> reachable_arrays(const Graph& graph, const std::vector<Pass>& passes, std::vector<bool> arrays) {
  for (const Pass& pass : passes) {
    for (int n = pass.span.begin; n < pass.span.end; ++n) {
      const Node& node = graph.nodes[n];
      const auto note = [&](int value, bool can_reach) {
        if (value == kAbsent) return;
        const Block& block = graph.block_of(value);
        const ImageView& view = graph.values[value].view;
        const bool is_whole =
            view.data() == block.whole.data() && ImageFormat::of(view) == ImageFormat::of(block.whole);
        if (!can_reach || !is_whole || (block.kind == Block::Kind::output && block.last_reader >= 0))
          arrays[graph.values[value].block] = false;
      };
      const bool reaches = is_joint(pass) || node.stage.reaches_texels;
      // What a later read needs all of is a table, whose address the stage takes.
      for (std::size_t k = 0; k < node.reads.size(); ++k)
        note(node.reads[k],
             node.stage.reaches_texels || (reaches && node.stage.reads[k].reach.kind != Reach::Kind::everything));
      for (const int value : node.writes) note(value, reaches && !is_statistic(node));
    }
  }
  return arrays;
}

void schedule_temporaries(const Graph& graph, Plan& plan) {
  std::vector<Pass*> last_users(graph.blocks.size());
  for (Pass& pass : plan.passes) {
    for (const std::vector<int>& values : {loaded_by(graph, pass.span), stored_by(graph, pass.span)}) {
      for (const int value : values) {
        const int block = graph.values[value].block;
        if (graph.blocks[block].kind != Block::Kind::temporary || std::exchange(last_users[block], &pass) != nullptr)
          continue;
        pass.starting.push_back(block);
        plan.temporary_bytes += bytes_of(graph.blocks[block].whole);
      }
    }
  }
  for (int block = 0; block < std::ssize(last_users); ++block) {
    if (last_users[block] != nullptr) last_users[block]->ending.push_back(block);
  }
}

Plan plan_for_gpu([[maybe_unused]] const Graph& graph, [[maybe_unused]] int architecture,
                  const std::vector<bool>& arrays) {
  Plan plan;
  if constexpr (kHasCuda) {
    const Cores cores = cores_of(graph);
    plan.passes = cut(graph, [&](Span span) { return can_fuse(graph, cores, span); });
    plan.uses_texels = reachable_arrays(graph, plan.passes, arrays);
    plan.obstacle = fuse(graph, cores, architecture, plan);
  }
  if (!plan.obstacle.empty()) {
    plan.passes = cut(graph, [](Span /*span*/) { return false; });
    plan.uses_texels = reachable_arrays(graph, plan.passes, arrays);
  }
  return plan;
}

s64 bytes_of(const Graph& graph, const std::vector<int>& values) {
  s64 bytes = 0;
  for (const int value : values) bytes += pipeline::bytes_of(graph.values[value].view);
  return bytes;
}

s64 traffic_of(const Graph& graph, Span span) {
  return bytes_of(graph, loaded_by(graph, span)) + bytes_of(graph, stored_by(graph, span));
}

std::string amount(s64 bytes) {
  std::ostringstream text;
  if (bytes < 100000) return std::to_string(bytes) + " bytes";
  text << std::fixed << std::setprecision(1) << static_cast<double>(bytes) / 1e6 << " MB";
  return text.str();
}

}  // namespace

std::vector<int> loaded_by(const Graph& graph, Span span) {
  return values_where(graph, span, &Node::reads, [&](int value) { return !graph.is_made_from(value, span.begin); });
}

std::vector<int> stored_by(const Graph& graph, Span span) {
  const bool is_alone = span.end == span.begin + 1;
  return values_where(graph, span, &Node::writes,
                      [&](int value) { return is_alone || graph.outlasts(value, span.end); });
}

std::optional<Size> common_size(const Graph& graph, Span span) {
  const Size size = size_of(graph.nodes[span.end - 1]);
  for (int n = span.begin; n < span.end; ++n) {
    const Node& node = graph.nodes[n];
    if (is_statistic(node) ? n + 1 < span.end : node.stage.keeps) return std::nullopt;
    for (const int value : node.writes) {
      if (value == kAbsent) continue;
      if (graph.block_of(value).is_shared || (graph.outlasts(value, span.end) && size_of(node) != size))
        return std::nullopt;
      if (is_statistic(node) && !graph.outlasts(value, span.end)) return std::nullopt;
    }
  }
  return size;
}

Plan make_plan(const Graph& graph, int architecture, const std::vector<bool>& arrays) {
  Plan plan;
  if (architecture != 0) {
    plan = plan_for_gpu(graph, architecture, arrays);
  } else {
    plan.passes = cut(graph, [&](Span span) { return can_run_in_strips(graph, span); });
    for (Pass& pass : plan.passes) pass.joint = is_joint(pass) ? in_strips(graph, pass.span) : nullptr;
  }
  schedule_temporaries(graph, plan);
  return plan;
}

std::string explain(const Graph& graph, const Plan& plan, const std::string& target) {
  std::ostringstream passes;
  s64 moved = 0;
  s64 by_steps = 0;
  for (int p = 0; const Pass& pass : plan.passes) {
    passes << "pass " << ++p << ": ";
    for (int n = pass.span.begin; n < pass.span.end; ++n) {
      passes << (n > pass.span.begin ? ", " : "")
             << (graph.nodes[n].number == 0 ? "a table" : graph.nodes[n].stage.name);
      by_steps += traffic_of(graph, {n, n + 1});
    }
    passes << "\n  " << (pass.joint ? pass.joint->describe() : "on its own") << "; reads "
           << amount(bytes_of(graph, loaded_by(graph, pass.span))) << ", writes "
           << amount(bytes_of(graph, stored_by(graph, pass.span))) << '\n';
    moved += traffic_of(graph, pass.span);
  }
  std::ostringstream text;
  text << plan.passes.size() << (plan.passes.size() == 1 ? " pass on " : " passes on ") << target << ", moving "
       << amount(moved) << "; step by step, " << amount(by_steps) << '\n';
  if (!plan.obstacle.empty()) text << "It runs step by step, because " << plan.obstacle << '\n';
  return text.str() + passes.str();
}

}  // namespace opp::pipeline
