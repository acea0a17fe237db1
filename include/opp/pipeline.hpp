#pragma once

/// @file
/// Chains of operations that run in as few passes over memory as they allow. docs/pipelines.md explains them.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "opp/batch.hpp"

namespace opp {

namespace detail {
class Recording;
class PipelineState;
}  // namespace detail

/// What a pipeline knows of an image before it runs.
/// @code const ImageFormat format = ImageFormat::of(photo); @endcode
struct ImageFormat {
  /// Gives the format of a `view`.
  static ImageFormat of(const ConstImageView& view) { return {view.size(), view.type(), view.channels()}; }

  friend constexpr bool operator==(const ImageFormat&, const ImageFormat&) = default;

  /// The size in pixels.
  Size size;
  /// The type of each channel.
  Type type = Type::u8;
  /// The number of channels.
  int channels = 1;
};

/// The largest number of stages in a pipeline.
inline constexpr int kMaxStages = 1024;

/// What a pipeline's definition is given. Its images have no memory: an operation that gets them becomes a stage, and
/// ignores its stream. They may be cropped, and they end with the definition.
/// @code
/// const Pipeline exposure({ImageFormat::of(gray)}, [](Stages& stages) {
///   const ImageView scaled = stages.image_like(stages.input(0), Type::f32);
///   const ImageView small = stages.image({{160, 120}, Type::f32, 1});
///   const SignalView mean = stages.signal(1, Type::f32);
///   stages.name("gain");
///   multiply(stages.input(0), stages.constant("gain", 2), scaled);
///   stages.name("");
///   resize(scaled, small);
///   measure_into(small, {{Statistic::mean, mean}});
///   stages.output(mean);
/// });
/// @endcode
class OPP_API Stages {
 public:
  /// Is called by the Pipeline, with its `recording`.
  explicit Stages(detail::Recording& recording) : recording_(recording) {}

  /// Gives the pipeline's input with this `index`.
  ConstImageView input(int index = 0) const;

  /// Makes an image of this `format` for the result of a stage. It gets memory only if a later pass reads it.
  ImageView image(const ImageFormat& format);
  /// Makes an image with the size of `other`, and by default with its `type` and its number of `channels`.
  ImageView image_like(const ConstImageView& other, std::optional<Type> type = {}, std::optional<int> channels = {}) {
    return image({other.size(), type.value_or(other.type()), channels.value_or(other.channels())});
  }
  /// Makes a signal of `length` elements of one `type`, such as for a statistic.
  SignalView signal(std::int64_t length, Type type);

  /// Makes `image` the next of the pipeline's outputs, as it is at the end of the definition.
  void output(const ConstImageView& image);

  /// Gives the number that Pipeline::set() last gave for this `name`, or else `initial`.
  double constant(const std::string& name, double initial);
  /// Gives the numbers that Pipeline::set() last gave for this `name`, or else `initial`.
  /// @code
  /// const auto define = [](Stages& stages) { const auto gains = stages.constants("gains", {1.2, 1, 0.8}); };
  /// @endcode
  std::vector<double> constants(const std::string& name, const std::vector<double>& initial);

  /// Sets the `name` that messages and explain() call the stages from here on, in place of their operations. An empty
  /// one brings those back.
  void name(const std::string& name);

  /// The function of a custom stage.
  using Work = std::function<void(std::span<const ConstImageView> src, std::span<const ImageView> dst, Stream stream)>;

  /// Adds any other `work` as a stage with this `name`, which is a pass of its own. In each run it gets the images
  /// `src` and `dst` in memory.
  /// @code
  /// const Pipeline own({ImageFormat::of(gray)}, [](Stages& stages) {
  ///   const ImageView result = stages.image_like(stages.input());
  ///   const auto work = [](auto src, auto dst, Stream stream) { copy(src[0], dst[0], {}, stream); };
  ///   stages.custom("mine", {stages.input()}, {result}, work);
  ///   stages.output(result);
  /// });
  /// @endcode
  void custom(const std::string& name, const std::vector<ConstImageView>& src, const std::vector<ImageView>& dst,
              Work work);

 private:
  detail::Recording& recording_;
};

/// The images of one run of a pipeline, or of one item of a batch.
struct PipelineImages {
  /// An image for each input.
  std::vector<ConstImageView> inputs;
  /// An image for each output.
  std::vector<ImageView> outputs;
};

/// How an image is cut into tiles whose results are those of the whole.
struct Margin {
  /// How many more pixels a tile needs on its left and on its right, where the image has them.
  std::int64_t x = 0;
  /// How many more pixels it needs above and below.
  std::int64_t y = 0;
  /// With those, it must start at a multiple of this many pixels on both axes.
  int alignment = 1;
};

/// What a pipeline is compiled for: a device, or a kind of GPU that this machine need not have.
/// @code const PipelineTarget hopper = PipelineTarget::gpu_architecture(90); @endcode
class PipelineTarget {
 public:
  /// Stands for one `device` of this machine.
  PipelineTarget(Device device) : device_(device) {}
  /// Stands for the GPUs of an `architecture`, by its number: 90 is compute capability 9.0.
  static PipelineTarget gpu_architecture(int architecture) { return {Device::cuda(), architecture}; }

  /// The device, or any GPU for an architecture.
  Device device() const { return device_; }
  /// The architecture, if one was named.
  std::optional<int> architecture() const { return architecture_; }

 private:
  PipelineTarget(Device device, int architecture) : device_(device), architecture_(architecture) {}

  Device device_;
  std::optional<int> architecture_;
};

/// A chain of operations that runs in as few passes over memory as they allow. Its results are the same bytes as its
/// operations give one by one. Several threads may use one pipeline at once, unless one of them calls set(). A copy has
/// constants of its own.
/// @code
/// Pipeline brighten({ImageFormat::of(photo)}, [](Stages& stages) {
///   const ImageView soft = stages.image_like(stages.input()), bright = stages.image_like(soft);
///   box_filter(stages.input(), {3, 3}, soft);
///   multiply(soft, stages.constant("gain", 1), bright);
///   stages.output(bright);
/// });
/// brighten.compile(Device::cpu());
/// std::puts(brighten.explain(Device::cpu()).c_str());
/// assert(brighten.outputs()[0].size == size && brighten.margin().x == 1);
/// brighten.set("gain", 1.5);
/// brighten.run(photo, picture, stream);
/// brighten.run_batch({ConstImageBatch::list(std::array{photo.view(), photo.crop({0, 0, 160, 120})})},
///                    {ImageBatch::list(std::array{picture.view(), thumbnail.view()})}, stream);
/// @endcode
class OPP_API Pipeline {
 public:
  /// The function that lists a pipeline's stages.
  using Definition = std::function<void(Stages&)>;

  /// Calls the `definition` for `inputs` of these formats, and throws if a stage refuses its arguments. The definition
  /// is kept, and is called again for other constants and for inputs of other formats.
  Pipeline(std::vector<ImageFormat> inputs, Definition definition);

  /// Gives the constant with this `name` another number as its `value`, for the runs that follow. It throws, and
  /// changes nothing, if a stage refuses the value.
  void set(const std::string& name, double value) { set(name, std::vector{value}); }
  /// Gives the constants with this `name` other numbers as their `values`, in the same way.
  void set(const std::string& name, const std::vector<double>& values);

  /// The formats of the outputs, for the constructor's inputs.
  std::vector<ImageFormat> outputs() const;
  /// The formats of the outputs, for other `inputs`.
  std::vector<ImageFormat> outputs(const std::vector<ImageFormat>& inputs) const;

  /// Runs the pipeline on `images`, which are on one device and may be CUDA arrays. An output overlaps no other image;
  /// but a pipeline of pointwise stages with one output may write it over an input. An input of one row, such as the
  /// values for an Each, may also lie on the CPU, and is then read during the call.
  void run(const PipelineImages& images, Stream stream = {}) const {
    run_batch({images.inputs.begin(), images.inputs.end()}, {images.outputs.begin(), images.outputs.end()}, stream);
  }
  /// Runs a pipeline of one input and one output, on an image or a batch.
  void run(const ConstImageBatch& src, const ImageBatch& dst, Stream stream = {}) const {
    run_batch({src}, {dst}, stream);
  }

  /// Runs the pipeline with a batch for each of its `inputs` and `outputs`. The images of lists may differ in their
  /// formats.
  void run_batch(const std::vector<ConstImageBatch>& inputs, const std::vector<ImageBatch>& outputs,
                 Stream stream = {}) const;
  /// Runs the pipeline on `items` that each have their own images together. Items may share inputs.
  void run_batch(std::span<const PipelineImages> items, Stream stream = {}) const;

  /// Does ahead of time what first runs on `target` would, and returns how many passes were in neither cache. Throws if
  /// a kernel cannot be compiled, as without NVRTC, where a run would go step by step.
  int compile(PipelineTarget target) const;
  /// Compiles for runs on `images` like these, whose pixels it does not touch. CUDA arrays have kernels of their own,
  /// which only this form makes.
  int compile(const PipelineImages& images) const;

  /// Describes the passes on `target`, and the bytes that they move, for people to read.
  std::string explain(PipelineTarget target) const;

  /// Gives the overlap that tiles of a large image need. Throws, and names the stage, if the pipeline cannot run on
  /// tiles.
  Margin margin() const;

 private:
  std::shared_ptr<detail::PipelineState> state_;
};

}  // namespace opp
