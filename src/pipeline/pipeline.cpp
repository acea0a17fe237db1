#include "opp/pipeline.hpp"

#include <list>
#include <mutex>

#include "ops/submit.hpp"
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

/// A run falls back to single steps, but who compiles ahead of time counts on the kernels.
int compile_ahead(const Plan& plan, const Device* device) {
  if (!plan.obstacle.empty()) kCheck.fail(ErrorCode::cuda, "it cannot be compiled, because ", plan.obstacle);
  return static_cast<int>(std::ranges::count_if(plan.passes, [&](const pipeline::Pass& pass) {
    if (!pass.joint) return false;
    const bool compiled = pass.joint->compile(device);
    return pass.joint->compile_for_lists(device) || compiled;
  }));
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

  /// Checks the task's images against it.
  std::shared_ptr<Recorded> recorded_for(const Task& task) {
    std::vector<ImageFormat> formats(task.src.size());
    std::ranges::transform(task.src, formats.begin(), ImageFormat::of);
    std::shared_ptr<Recorded> recorded = recorded_for(formats);
    check_images(recorded->graph, task);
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

namespace {

/// A whole pipeline as one operation.
struct RunPipeline {
  /// A task is checked more than once, and the later times perhaps on another thread, where the user's definition must
  /// not run.
  struct Prepared {
    std::shared_ptr<Recorded> recorded;
    const Plan* plan = nullptr;
  };

  const Prepared* check(const Check& check, const Task& task) const {
    Prepared& own = prepared[prepared.size() > 1 ? task.first_image : 0];
    if (own.plan != nullptr) return &own;
    own.recorded = state.recorded_for(task);
    for (s64 k = 0; k < std::ssize(task.src) && !own.recorded->works_in_place; ++k) {
      for (s64 j = 0; const ImageView& output : task.dst)
        check.disjoint({{"inputs", k}, task.src[k]}, {{"outputs", j++}, output});
    }
    own.plan = &own.recorded->plan(architecture_of(task.device), arrays_among(own.recorded->graph, task));
    for (const pipeline::Pass& pass : own.plan->passes) {
      if (pass.joint && prepared.size() == 1) pass.joint->compile(&task.device);
    }
    return &own;
  }

  static void run(const Task& task, const Prepared* own) { run_plan(own->recorded->graph, *own->plan, task); }

  detail::PipelineState& state;
  /// One for each image of a list, or one for a stack.
  std::span<Prepared> prepared;
};

}  // namespace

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

void Pipeline::run_batch(const std::vector<ConstImageBatch>& inputs, const std::vector<ImageBatch>& outputs,
                         Stream stream) const {
  const Graph& graph = state_->first->graph;
  if (outputs.size() != graph.outputs.size())
    kCheck.fail(ErrorCode::size, outputs.size(), " outputs are given, but the pipeline has ", graph.outputs.size());
  std::vector<Source> src;
  std::vector<Destination> dst;
  src.reserve(inputs.size());
  dst.reserve(outputs.size());
  for (const ConstImageBatch& input : inputs) {
    const ConstImageView& first = input.stack();
    const bool is_uploaded = first.height() == 1 && first.spacing().planes == 1 && !first.device().is_cuda() &&
                             outputs[0].stack().device().is_cuda();
    src.emplace_back(Name("inputs", std::ssize(src)), input, is_uploaded ? Role::other : Role::image);
  }
  for (const ImageBatch& output : outputs) dst.emplace_back(Name("outputs", std::ssize(dst)), output);
  const auto is_list = std::mem_fn(&ConstImageBatch::is_list);
  const bool has_list = std::ranges::any_of(inputs, is_list) || std::ranges::any_of(outputs, is_list);
  std::vector<RunPipeline::Prepared> prepared(has_list ? outputs[0].count() : 1);
  submit({.name = "Pipeline",
          .channels = Channels::interleaved,
          .stacks = Stacks::everywhere,
          .works_in_place = true,
          .keeps = std::ranges::any_of(graph.nodes, [](const pipeline::Node& node) { return node.stage.keeps; }),
          .reaches_texels = true,
          .runs_in_order = std::ranges::any_of(graph.nodes, pipeline::is_custom)},
         RunPipeline{*state_, prepared}, std::span<const Source>(src), std::span<const Destination>(dst), stream);
}

void Pipeline::run_batch(std::span<const PipelineImages> items, Stream stream) const {
  if (items.empty()) return;
  const auto lists_of = [&]<class Batch>(const Batch& /*kind*/, auto PipelineImages::* images, const char* name) {
    std::vector<std::vector<Batch>> columns((items[0].*images).size());
    for (s64 i = 0; const PipelineImages& item : items) {
      if ((item.*images).size() != columns.size())
        kCheck.fail(ErrorCode::size, "item ", i, " has ", (item.*images).size(), name, ", but item 0 has ",
                    columns.size());
      for (std::size_t k = 0; k < columns.size(); ++k) columns[k].emplace_back((item.*images)[k]);
      ++i;
    }
    std::vector<Batch> lists(columns.size());
    std::ranges::transform(columns, lists.begin(), Batch::template list<std::vector<Batch>>);
    return lists;
  };
  run_batch(lists_of(ConstImageBatch(), &PipelineImages::inputs, " inputs"),
            lists_of(ImageBatch(), &PipelineImages::outputs, " outputs"), stream);
}

int Pipeline::compile(PipelineTarget target) const {
  const Device device = target.device();
  return compile_ahead(state_->first->plan(architecture_of(target)), target.architecture() ? nullptr : &device);
}

int Pipeline::compile(const PipelineImages& images) const {
  const Task task{images.inputs, images.outputs, {}};
  for (s64 k = 0; const ConstImageView& input : task.src) kCheck.view_or_array({{"inputs", k++}, input});
  for (s64 k = 0; const ImageView& output : task.dst) kCheck.view_or_array({{"outputs", k++}, output});
  const std::shared_ptr<Recorded> recorded = state_->recorded_for(task);
  const Device device = images.outputs[0].device();
  return compile_ahead(recorded->plan(architecture_of(device), arrays_among(recorded->graph, task)), &device);
}

std::string Pipeline::explain(PipelineTarget target) const {
  const int architecture = architecture_of(target);
  return pipeline::explain(state_->first->graph, state_->first->plan(architecture),
                           target.architecture() ? "sm_" + std::to_string(architecture) : target.device().name());
}

Margin Pipeline::margin() const { return margin_of(state_->first->graph); }

}  // namespace opp
