// The schedule of a chain in bands, which pipeline/kernels/bands.cuh describes.

#include "pipeline/fusion/fusion.hpp"

namespace opp::pipeline {
namespace {

constexpr int kLanes = 32;

class Scheduler {
 public:
  Scheduler(const Graph& graph, const Cores& cores, Span span) : graph_(graph), cores_(cores), span_(span) {}

  std::optional<BandPlan> plan() {
    const Size reach = longest_reach();
    plan_.lag = static_cast<int>(reach.height);
    if (!assign_lags()) return std::nullopt;
    // Runs of 8 spread the cost of a step, but only while enough warps fit a multiprocessor to hide its waits.
    for (const auto& [run, registers] : {std::pair{8, 96}, {4, 128}, {8, 128}, {16, 128}}) {
      plan_.run = run;
      plan_.margin_lanes = static_cast<int>(divide_up(reach.width, run));
      if (fits(registers)) return plan_;
    }
    return std::nullopt;
  }

 private:
  /// How far a stage reaches to each side. Even a filter of one row lags a row, so that its source is in a ring by
  /// then.
  Size reach_of(int n) const {
    if (!cores_.stencils[n]) return {};
    const Rect& window = graph_.nodes[n].stage.reads[0].reach.window;
    return {window.width / 2, larger<s64>(window.height / 2, 1)};
  }

  /// That of all stages between an input and a result.
  Size longest_reach() const {
    std::vector<Size> reaches(span_.end - span_.begin);
    Size longest;
    for (int n = span_.begin; n < span_.end; ++n) {
      Size& own = reaches[n - span_.begin];
      for (const int value : graph_.nodes[n].reads) {
        if (!graph_.is_made_from(value, span_.begin)) continue;
        const Size& before = reaches[graph_.values[value].producer - span_.begin];
        own = {larger(own.width, before.width), larger(own.height, before.height)};
      }
      own = {own.width + reach_of(n).width, own.height + reach_of(n).height};
      longest = {larger(longest.width, own.width), larger(longest.height, own.height)};
    }
    return longest;
  }

  /// Each stage runs as late as it can, so that the filters of one image share its ring. It fails if chroma would
  /// have to wait in one, or if there is no input to walk down.
  bool assign_lags() {
    plan_.lags.assign(span_.end - span_.begin, plan_.lag);
    const auto lag_of = [&](int value) {
      return graph_.is_made_from(value, span_.begin) ? plan_.lags[graph_.values[value].producer - span_.begin] : 0;
    };
    for (int n = span_.end - 1; n >= span_.begin; --n) {
      for (const int value : graph_.nodes[n].reads) {
        if (!graph_.is_made_from(value, span_.begin)) continue;
        int& lag = plan_.lags[graph_.values[value].producer - span_.begin];
        lag = smaller(lag, plan_.lags[n - span_.begin] - static_cast<int>(reach_of(n).height));
      }
    }
    const auto keep_until = [&](int value, int lag) {
      if (lag > lag_of(value))
        plan_.rings[value] = {lag_of(value), larger(plan_.rings[value].rows, lag - lag_of(value) + 1)};
    };
    bool has_input = false;
    for (int n = span_.begin; n < span_.end; ++n) {
      const Node& node = graph_.nodes[n];
      const int lag = plan_.lags[n - span_.begin];
      for (std::size_t k = 0; k < node.reads.size(); ++k) {
        const Reach& reach = node.stage.reads[k].reach;
        if (node.reads[k] == kAbsent || reach.kind == Reach::Kind::everything) continue;
        if (reach.shift_x + reach.shift_y != 0 && lag > 0) return false;
        keep_until(node.reads[k], lag);
        has_input |= !graph_.is_made_from(node.reads[k], span_.begin);
      }
    }
    for (const int value : stored_by(graph_, span_)) keep_until(value, plan_.lag);
    return has_input;
  }

  /// Whether the plan's run suits all stages, and leaves their windows so many registers. It lays out shared memory.
  bool fits(int most_registers) {
    // With what tables and totals add, four warps stay within the 48 KiB that any launch may have.
    constexpr int kMostSharedBytes = 10 << 10;
    constexpr int kMostMarginLanes = 3;
    constexpr int kChunkBytes = 16;
    const int run = plan_.run;
    double registers = 0;
    s64 widest = 0;
    s64 widest_result = 0;
    for (int n = span_.begin; n < span_.end; ++n) {
      for (const int value : graph_.nodes[n].writes) {
        if (is_statistic(graph_.nodes[n])) continue;
        const s64 bytes = graph_.values[value].view.pixel_bytes();
        widest = larger(widest, bytes);
        if (graph_.outlasts(value, span_.end)) widest_result = larger(widest_result, bytes);
      }
      const std::optional<Stencil>& stencil = cores_.stencils[n];
      if (!stencil) continue;
      if (run < larger<s64>(stencil->least_run, reach_of(n).width) || run > stencil->most_run) return false;
      registers += run * stencil->registers;
    }
    s64 bytes = kLanes * run * widest_result + kChunkBytes;
    for (auto& [value, ring] : plan_.rings) {
      ring.offset = static_cast<int>(bytes);
      bytes += kLanes * run * graph_.values[value].view.pixel_bytes() * ring.rows;
    }
    plan_.shared_bytes = static_cast<int>(bytes);
    const auto words_of_run = run * widest / 4;
    return registers + static_cast<double>(words_of_run) <= most_registers && bytes <= kMostSharedBytes &&
           plan_.margin_lanes <= kMostMarginLanes;
  }

  const Graph& graph_;
  const Cores& cores_;
  Span span_;
  BandPlan plan_;
};

}  // namespace

std::optional<BandPlan> plan_bands(const Graph& graph, const Cores& cores, Span span) {
  return Scheduler(graph, cores, span).plan();
}

}  // namespace opp::pipeline
