#pragma once

// Chains of operations that run in as few passes over memory as they allow. docs/pipelines.md explains them.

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

struct ImageFormat {
  static ImageFormat of(const ConstImageView& view) { return {view.size(), view.type(), view.channels()}; }

  friend constexpr bool operator==(const ImageFormat&, const ImageFormat&) = default;

  Size size;
  Type type = Type::u8;
  int channels = 1;
};

inline constexpr int kMaxStages = 1024;

/// What a pipeline's definition is given. Its images have no memory: an operation that gets them becomes a stage, and
/// ignores its stream. They may be cropped, and they end with the definition.
class OPP_API Stages {
 public:
  explicit Stages(detail::Recording& recording) : recording_(recording) {}

  ConstImageView input(int index = 0) const;

  /// For the result of a stage. It gets memory only if a later pass reads it.
  ImageView image(const ImageFormat& format);
  ImageView image_like(const ConstImageView& other, std::optional<Type> type = {}, std::optional<int> channels = {}) {
    return image({other.size(), type.value_or(other.type()), channels.value_or(other.channels())});
  }
  SignalView signal(std::int64_t length, Type type);

  /// Makes an image the next of the pipeline's outputs, as it is at the end of the definition.
  void output(const ConstImageView& image);

  /// What Pipeline::set() last gave for this name, or else `initial`.
  double constant(const std::string& name, double initial);
  std::vector<double> constants(const std::string& name, const std::vector<double>& initial);

  /// What messages and explain() call the stages from here on, in place of their operations. Empty brings those back.
  void name(const std::string& name);

  using Work = std::function<void(std::span<const ConstImageView> src, std::span<const ImageView> dst, Stream stream)>;

  /// Any other work as a stage, which is a pass of its own. In each run it gets these images in memory.
  void custom(const std::string& name, const std::vector<ConstImageView>& src, const std::vector<ImageView>& dst,
              Work work);

 private:
  detail::Recording& recording_;
};

/// The images of one item of a batch.
struct PipelineImages {
  std::vector<ConstImageView> inputs;
  std::vector<ImageView> outputs;
};

/// How an image is cut into tiles whose results are those of the whole.
struct Margin {
  /// A tile needs so many more pixels on each side, where the image has them.
  std::int64_t x = 0;
  std::int64_t y = 0;
  /// With those, it must start at a multiple of this on both axes.
  int alignment = 1;
};

/// A device, or a kind of GPU that this machine need not have.
class PipelineTarget {
 public:
  PipelineTarget(Device device) : device_(device) {}
  /// Such as 90, for compute capability 9.0.
  static PipelineTarget gpu_architecture(int architecture) { return {Device::cuda(), architecture}; }

  Device device() const { return device_; }
  std::optional<int> architecture() const { return architecture_; }

 private:
  PipelineTarget(Device device, int architecture) : device_(device), architecture_(architecture) {}

  Device device_;
  std::optional<int> architecture_;
};

/// Its results are the same bytes as its operations give one by one. Several threads may use one pipeline at once,
/// unless one of them calls set(). A copy has constants of its own.
class OPP_API Pipeline {
 public:
  using Definition = std::function<void(Stages&)>;

  /// Calls the definition, and throws if a stage refuses its arguments. The definition is kept, and is called again
  /// for other constants and for inputs of other formats.
  Pipeline(std::vector<ImageFormat> inputs, Definition definition);

  /// Changes a constant for the runs that follow. It throws, and changes nothing, if a stage refuses the value.
  void set(const std::string& name, double value) { set(name, std::vector{value}); }
  void set(const std::string& name, const std::vector<double>& values);

  /// The formats of the outputs, for the constructor's inputs or for others.
  std::vector<ImageFormat> outputs() const;
  std::vector<ImageFormat> outputs(const std::vector<ImageFormat>& inputs) const;

  /// The images are on one device, and may be CUDA arrays. An output overlaps no other image; but a pipeline of
  /// pointwise stages with one output may write it over an input. An input of one row, such as the values for an Each,
  /// may also lie on the CPU, and is then read during the call.
  void run(const PipelineImages& images, Stream stream = {}) const {
    run_batch({images.inputs.begin(), images.inputs.end()}, {images.outputs.begin(), images.outputs.end()}, stream);
  }
  void run(const ConstImageBatch& src, const ImageBatch& dst, Stream stream = {}) const {
    run_batch({src}, {dst}, stream);
  }

  /// A batch for each input and each output. The images of lists may differ in their formats.
  void run_batch(const std::vector<ConstImageBatch>& inputs, const std::vector<ImageBatch>& outputs,
                 Stream stream = {}) const;
  /// The same with the images of each item together. Items may share inputs.
  void run_batch(std::span<const PipelineImages> items, Stream stream = {}) const;

  /// Does ahead of time what first runs would, and returns how many passes were in neither cache. CUDA arrays have
  /// kernels of their own, which the second form makes; it does not touch the pixels. Throws if a kernel cannot be
  /// compiled, as without NVRTC, where a run would go step by step.
  int compile(PipelineTarget target) const;
  int compile(const PipelineImages& images) const;

  /// The passes, and the bytes that they move, for people to read.
  std::string explain(PipelineTarget target) const;

  /// Throws, and names the stage, if the pipeline cannot run on tiles.
  Margin margin() const;

 private:
  std::shared_ptr<detail::PipelineState> state_;
};

}  // namespace opp
