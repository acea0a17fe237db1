// Gives chains the images of a run, and launches them.

#include <cstring>

#include "core/temporary.hpp"
#include "cuda/map.cuh"
#include "cuda/window.cuh"
#include "ops/statistics/formulas.hpp"
#include "ops/texture/bridge.hpp"
#include "pipeline/compiler/kernels.hpp"
#include "pipeline/fusion/chain.hpp"

namespace opp::pipeline {
namespace {

using Use = Chain::Image::Use;

static_assert(sizeof(cuda::RunGrid<1>) == kRunGridBytes);

/// Chains with one definition, whose results have one size. The roles are those of the first.
struct Alike {
  Roles roles;
  Size size;
  std::vector<Chain> chains;
};

class FusedPass final : public JointPass {
 public:
  FusedPass(const Graph& graph, const Cores& cores, Alike alike, int architecture)
      : graph_(graph),
        core_(alike.roles.core != kAbsent ? cores.cores[alike.roles.core] : std::nullopt),
        bands_(std::move(alike.roles.bands)),
        statistic_(alike.roles.statistic != kAbsent ? &graph.nodes[alike.roles.statistic] : nullptr),
        size_(alike.size),
        chains_(std::move(alike.chains)),
        kernel_(CompiledKernel::of(chains_[0].source(chains_.size(), false), architecture)),
        list_kernel_(CompiledKernel::of(chains_[0].source(chains_.size(), true), architecture)) {}

  std::string obstacle() const { return kernel_.obstacle(); }

  std::string describe() const override { return "one kernel"; }

  bool compile(const Device* device) const override {
    return device != nullptr ? kernel_.load(*device) : kernel_.compile();
  }

  bool compile_for_lists(const Device* device) const override {
    if (!list_kernel_.obstacle().empty()) return false;
    return device != nullptr ? list_kernel_.load(*device) : list_kernel_.compile();
  }

  void run(const Memory& memory, Stream stream) const override {
    const Device device = view_of(chains_[0].images[0].value, memory).device();
    const bool is_listed = stream.items().merger != nullptr && stream.items().images == 1 &&
                           (list_kernel_.handle() != nullptr || list_kernel_.obstacle().empty());
    (is_listed ? list_kernel_ : kernel_).load(device);
    on_gpu(device, [&] { launch(memory, is_listed, device, stream); });
  }

 private:
  ImageView view_of(int value, const Memory& memory) const { return placed(graph_, value, memory); }

  /// Whether the images of all chains can be walked as one long row.
  bool is_one_row(const Memory& memory) const {
    const auto suits = [&](const Chain::Image& image) {
      const ImageView view = view_of(image.value, memory);
      return image.use == Use::numbers || (image.use != Use::subsampled && !view.is_opaque() && !has_gaps(view));
    };
    return !core_ && !bands_ &&
           std::ranges::all_of(chains_, [&](const Chain& chain) { return std::ranges::all_of(chain.images, suits); });
  }

  /// Fills in the addresses, and returns whether the rows of all inputs are aligned.
  bool bind(const Chain& chain, const Memory& memory, bool has_rows, TexelBridge& bridge, u8* members) const {
    s64 address_bits = 0;
    for (const auto& [value, offset, use, skipped] : chain.images) {
      const ImageView view = view_of(value, memory);
      FusedImage image{SourceRows(view), use == Use::written ? Texels::to_write(bridge.destination(view, false))
                                                             : Texels::to_read(bridge.source(view))};
      image.rows.first = image.rows.first.moved_by(skipped);
      std::memcpy(members + offset, &image, sizeof(image));
      if (use == Use::written || use == Use::numbers || view.is_opaque()) continue;
      address_bits |= image.rows.first.alignment_bits() | (has_rows && view.height() > 1 ? view.step() : 0);
    }
    for (const auto& [n, offset] : chain.bound) {
      std::vector<ConstImageView> reads(graph_.nodes[n].reads.size());
      // The first read is the image, which may have no memory.
      for (std::size_t k = 1; k < reads.size(); ++k) reads[k] = view_of(graph_.nodes[n].reads[k], memory);
      graph_.nodes[n].stage.formulas[0].bind(members + offset, reads);
    }
    return address_bits % cuda::kChunkBytes == 0;
  }

  /// Taller bands compute fewer rows twice. So they are as tall as they can be while they fill the GPU once, but not so
  /// tall that the last wave of several leaves it idle for long.
  cuda::LaunchShape cut_into_bands(FusedExtent& extent, const void* kernel, Device device, Stream stream) const {
    const s64 across = divide_up(size_.width, (cuda::kWarp - 2 * bands_->margin_lanes) * bands_->run);
    // The images of a list share a launch only if their blocks are alike.
    int warps = stream.items().merger != nullptr ? 1 : kFusedThreads / cuda::kWarp;
    while (across % warps != 0) --warps;
    const int threads = warps * cuda::kWarp;
    const int shared_bytes = warps * bands_->shared_bytes;
    int blocks = 0;
    gpu::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes),
               "preparing a kernel");
    const s64 resident_blocks = s64{blocks} * gpu::properties(device.index()).multiprocessors;
    extent.across = cuda::grid_size(across / warps);
    const s64 in_one_wave = larger<s64>(resident_blocks / (extent.across * cuda::planned_items(stream)), 1);
    const s64 rows = clamped<s64>(divide_up(size_.height, in_one_wave), 2 + bands_->lag, 48 + 8 * bands_->lag);
    extent.rows = static_cast<int>(divide_up(size_.height, divide_up(size_.height, rows)));
    return {cuda::grid_size(extent.across * divide_up(size_.height, extent.rows)), static_cast<unsigned>(threads),
            shared_bytes};
  }

  /// Cuts the image into the parts that the skeleton takes.
  cuda::LaunchShape cut(FusedExtent& extent, const cuda::RunGrid<1>& grid, s64 runs, Stream stream) const {
    // Two for each multiprocessor of an H100.
    constexpr s64 kMostReducingBlocks = 264;
    const auto threads = static_cast<unsigned>(chains_[0].threads);
    if (core_ && core_->kind == Core::Kind::tile) return {core_->tiles, threads, core_->shared_bytes};
    if (core_) {
      extent.across = cuda::grid_size(divide_up(size_.width, kGatherWidth));
      return {cuda::grid_size(extent.across * divide_up(size_.height, kGatherHeight)), threads};
    }
    if (statistic_ == nullptr) return cuda::shape_for_warps(grid.warps(), kFusedThreads / cuda::kWarp, stream);
    const s64 most = larger<s64>(kMostReducingBlocks / item_count(stream), 4);
    return {static_cast<unsigned>(smaller(divide_up(runs, threads), most)), threads};
  }

  void launch(const Memory& memory, bool is_listed, Device device, Stream given) const {
    const Stream stream(given, {given.items().images, static_cast<u32>(chains_.size()), given.items().merger});
    const void* kernel = (is_listed ? list_kernel_ : kernel_).handle();
    const bool has_rows = !is_one_row(memory);
    FusedExtent extent{has_rows ? size_ : Size{size_.width * size_.height, 1}};
    const Size runs{divide_up(extent.size.width, chains_[0].run), extent.size.height};
    const cuda::RunGrid<1> grid(runs);
    const cuda::LaunchShape shape =
        bands_ ? cut_into_bands(extent, kernel, device, stream) : cut(extent, grid, runs.width * runs.height, stream);
    extent.blocks = shape.blocks;

    // The chains are the value of a PerItem with no table.
    const std::size_t each = chains_[0].members.size();
    std::vector<u8> argument(cuda::kItemHeaderBytes + chains_.size() * each);
    u8* const all = argument.data() + cuda::kItemHeaderBytes;
    TexelBridge bridge(given);
    for (u8* members = all; const Chain& chain : chains_) {
      std::ranges::copy(chain.members, members);
      extent.is_aligned = bind(chain, memory, has_rows, bridge, members);
      std::memcpy(members, &extent, sizeof(extent));
      if (chain.grid != 0) std::memcpy(members + chain.grid, &grid, sizeof(grid));
      members += each;
    }
    void* arguments[] = {is_listed ? argument.data() : all};
    const cuda::KernelParameter parameters[] = {
        {static_cast<u32>(is_listed ? argument.size() : chains_.size() * each)}};
    const cuda::KernelCall call{kernel, shape, parameters, arguments, is_listed};
    if (statistic_ == nullptr) return cuda::launch(call, stream);

    MeasurePlan plan = *std::any_cast<MeasurePlan>(&statistic_->stage.job);
    for (std::size_t k = 0; const int value : statistic_->writes)
      plan.requests[k++].dst = ItemPointer<u8>(view_of(value, memory));
    const Temporary<Total> totals(s64{plan.job.slots} * plan.job.lanes * shape.blocks, device, stream);
    plan.job.totals = totals.items();
    plan.job.blocks = static_cast<int>(shape.blocks);
    const FusedMeasuring measuring{plan.job, plan.passes[0]};
    std::memcpy(all + chains_[0].measuring, &measuring, sizeof(measuring));
    cuda::launch(call, stream);
    cuda::write_results(plan, stream);
  }

  const Graph& graph_;
  std::optional<Core> core_;
  std::optional<BandPlan> bands_;
  const Node* statistic_;
  Size size_;
  std::vector<Chain> chains_;
  CompiledKernel& kernel_;
  CompiledKernel& list_kernel_;
};

/// Whether the chain of `span` can share the launch of those that start at the node `begin`.
bool can_join(const Graph& graph, const Cores& cores, const Alike& earlier, int begin, const Alike& own, Span span) {
  // A launch takes longer the more parameters it has.
  constexpr std::size_t kMostParameterBytes = 16 << 10;
  const Chain& chain = own.chains[0];
  const auto is_made_there = [&](int value) { return graph.is_made_from(value, begin); };
  if (earlier.chains[0].definition != chain.definition || earlier.size != own.size || own.roles.statistic != kAbsent ||
      (earlier.chains.size() + 1) * chain.members.size() > kMostParameterBytes ||
      std::ranges::any_of(loaded_by(graph, span), is_made_there))
    return false;
  if (own.roles.core == kAbsent) return true;
  const Core& first = *cores.cores[earlier.roles.core];
  const Core& second = *cores.cores[own.roles.core];
  return first.tiles == second.tiles && first.shared_bytes == second.shared_bytes;
}

}  // namespace

std::string fuse(const Graph& graph, const Cores& cores, int architecture, Plan& plan) {
  std::vector<std::pair<Span, std::optional<Alike>>> launches;
  for (const Pass& pass : plan.passes) {
    const Span span = pass.span;
    const std::optional<Roles> roles = span.end > span.begin + 1 ? roles_in(graph, cores, span) : std::nullopt;
    if (!roles) {
      launches.emplace_back(span, std::nullopt);
      continue;
    }
    Alike own{*roles, size_of(graph.nodes[span.end - 1]), {write_chain(graph, cores, *roles, span, plan.uses_texels)}};
    auto* last = launches.empty() ? nullptr : &launches.back();
    if (last != nullptr && last->second && can_join(graph, cores, *last->second, last->first.begin, own, span)) {
      last->first.end = span.end;
      last->second->chains.push_back(std::move(own.chains[0]));
    } else {
      launches.emplace_back(span, std::move(own));
    }
  }
  plan.passes.clear();
  for (auto& [span, alike] : launches) {
    auto fused = alike ? std::make_unique<FusedPass>(graph, cores, std::move(*alike), architecture) : nullptr;
    if (std::string obstacle = fused ? fused->obstacle() : ""; !obstacle.empty()) return obstacle;
    plan.passes.push_back({span, std::move(fused)});
  }
  return "";
}

}  // namespace opp::pipeline
