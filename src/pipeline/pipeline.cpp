#include "opp/pipeline.hpp"

#include <list>
#include <mutex>

#include "core/extents.hpp"
#include "core/gpu.hpp"
#include "pipeline/recording.hpp"
#include "pipeline/run.hpp"

namespace opp {

using pipeline::Graph;
using pipeline::kCheck;
using pipeline::Plan;

namespace {

/// The graph for inputs of some formats, and its plans.
class Recorded {
 public:
  explicit Recorded(Graph made) : graph(std::move(made)), works_in_place(pipeline::works_in_place(graph)) {}

  const Plan& plan(int architecture, const std::vector<bool>& arrays = {}) {
    const std::scoped_lock lock(mutex_);
    const std::pair key{architecture, arrays};
    auto found = plans_.find(key);
    if (found == plans_.end())
      found = plans_
                  .emplace(key, make_plan(graph, architecture,
                                          arrays.empty() ? std::vector<bool>(graph.blocks.size()) : arrays))
                  .first;
    return found->second;
  }

  const Graph graph;
  const bool works_in_place;

 private:
  std::mutex mutex_;
  std::map<std::pair<int, std::vector<bool>>, Plan> plans_;
};

int architecture_of(const PipelineTarget& target) {
  if (const std::optional<int> given = target.architecture()) {
    if (!kHasCuda) kCheck.fail(ErrorCode::device, "a GPU was asked for, but OPP was built without CUDA");
    if (*given < 75) kCheck.fail(ErrorCode::option, "the architecture is ", *given, ", but must be 75 or later");
    return *given;
  }
  if (!target.device().is_cuda()) return 0;
  const GpuProperties& properties = gpu_properties(target.device());
  return 10 * properties.compute_capability_major + properties.compute_capability_minor;
}

int compile_passes(const Plan& plan, const Device* device) {
  return static_cast<int>(std::ranges::count_if(
      plan.passes, [&](const pipeline::Pass& pass) { return pass.joint && pass.joint->compile(device); }));
}

/// A run falls back to single steps, but who compiles ahead of time counts on the kernels.
int compile_ahead(const Plan& plan, const Device* device) {
  if (!plan.obstacle.empty()) kCheck.fail(ErrorCode::cuda, "it cannot be compiled, because ", plan.obstacle);
  return compile_passes(plan, device);
}

}  // namespace

/// A definition with one set of constants.
class detail::PipelineState {
 public:
  PipelineState(const std::vector<ImageFormat>& inputs, std::shared_ptr<const Pipeline::Definition> given,
                pipeline::Constants values)
      : definition(std::move(given)),
        constants(std::move(values)),
        first(std::make_shared<Recorded>(pipeline::record_graph(inputs, *definition, constants))) {}

  std::shared_ptr<Recorded> recorded_for(const std::vector<ImageFormat>& inputs) {
    constexpr std::size_t kMostKept = 16;
    if (inputs.size() != first->graph.inputs.size())
      kCheck.fail(ErrorCode::size, inputs.size(), " inputs are given, but the pipeline has ",
                  first->graph.inputs.size());
    if (inputs == first->graph.inputs) return first;
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(others_, inputs, [](const auto& other) { return other->graph.inputs; });
    if (found != others_.end()) {
      others_.splice(others_.begin(), others_, found);
    } else {
      pipeline::Constants own = constants;
      others_.push_front(std::make_shared<Recorded>(pipeline::record_graph(inputs, *definition, own)));
      if (others_.size() > kMostKept) others_.pop_back();
    }
    return others_.front();
  }

  /// Checks an item, but for its overlap.
  std::shared_ptr<Recorded> recorded_for(const PipelineImages& images, s64 item, const PipelineImages& first_item) {
    std::vector<ImageFormat> formats(images.inputs.size());
    std::ranges::transform(images.inputs, formats.begin(), ImageFormat::of);
    std::shared_ptr<Recorded> recorded = recorded_for(formats);
    check_images(recorded->graph, images, item,
                 {"the first output", first_item.outputs.empty() ? ImageView() : first_item.outputs[0]});
    return recorded;
  }

  const std::shared_ptr<const Pipeline::Definition> definition;
  pipeline::Constants constants;
  /// For the constructor's formats.
  const std::shared_ptr<Recorded> first;

 private:
  std::mutex mutex_;
  /// The one that was last used comes first.
  std::list<std::shared_ptr<Recorded>> others_;
};

// NOLINTNEXTLINE(performance-unnecessary-value-param): callers give a list in braces, which is not copied.
Pipeline::Pipeline(std::vector<ImageFormat> inputs, Definition definition) {
  if (!definition) kCheck.fail(ErrorCode::null_pointer, "definition is empty");
  state_ = std::make_shared<detail::PipelineState>(inputs, std::make_shared<const Definition>(std::move(definition)),
                                                   pipeline::Constants());
}

void Pipeline::set(const std::string& name, const std::vector<double>& values) {
  pipeline::Constants constants = state_->constants;
  const auto found = constants.find(name);
  if (found == constants.end()) {
    std::string names;
    for (const auto& [known, numbers] : constants) names += (names.empty() ? "'" : ", '") + known + "'";
    kCheck.fail(ErrorCode::option, "there is no constant '", name, "'; the definition has ",
                names.empty() ? "none" : names);
  }
  found->second = values;
  state_ =
      std::make_shared<detail::PipelineState>(state_->first->graph.inputs, state_->definition, std::move(constants));
}

std::vector<ImageFormat> Pipeline::outputs() const { return state_->first->graph.outputs; }

std::vector<ImageFormat> Pipeline::outputs(const std::vector<ImageFormat>& inputs) const {
  return state_->recorded_for(inputs)->graph.outputs;
}

void Pipeline::run_batch(std::span<const PipelineImages> items, Stream stream) const {
  struct Group {
    std::shared_ptr<Recorded> recorded;
    std::vector<bool> arrays;
    std::size_t count = 0;
    const Plan* plan = nullptr;
  };
  std::vector<Group> groups;
  std::vector<Extent> extents;
  for (s64 i = 0; const PipelineImages& images : items) {
    Group own{state_->recorded_for(images, items.size() > 1 ? i++ : -1, items[0]), {}};
    for (s64 k = 0; k < std::ssize(images.inputs); ++k) {
      const ConstImageView& input = images.inputs[k];
      if (!(own.recorded->works_in_place && coincide(input, images.outputs[0]) &&
            input.size() == images.outputs[0].size()))
        extents.emplace_back(Name("inputs", k), input);
    }
    for (s64 k = 0; const ImageView& output : images.outputs)
      extents.emplace_back(Name("outputs", k++), output).is_written = true;
    own.arrays = arrays_among(own.recorded->graph, images);
    if (groups.empty() || groups.back().recorded != own.recorded || groups.back().arrays != own.arrays)
      groups.push_back(std::move(own));
    ++groups.back().count;
  }
  check_apart(kCheck, extents);
  for (Group& group : groups) {
    const Device device = items[0].outputs[0].device();
    group.plan = &group.recorded->plan(architecture_of(device), group.arrays);
    compile_passes(*group.plan, &device);
  }
  for (const Group& group : groups) {
    run_plan(group.recorded->graph, *group.plan, items.first(group.count), stream);
    items = items.subspan(group.count);
  }
}

int Pipeline::compile(PipelineTarget target) const {
  const Device device = target.device();
  return compile_ahead(state_->first->plan(architecture_of(target)), target.architecture() ? nullptr : &device);
}

int Pipeline::compile(const PipelineImages& images) const {
  const std::shared_ptr<Recorded> recorded = state_->recorded_for(images, -1, images);
  const Device device = images.outputs[0].device();
  return compile_ahead(recorded->plan(architecture_of(device), arrays_among(recorded->graph, images)), &device);
}

std::string Pipeline::explain(PipelineTarget target) const {
  const int architecture = architecture_of(target);
  return pipeline::explain(state_->first->graph, state_->first->plan(architecture),
                           target.architecture() ? "sm_" + std::to_string(architecture) : target.device().name());
}

Margin Pipeline::margin() const { return margin_of(state_->first->graph); }

}  // namespace opp
