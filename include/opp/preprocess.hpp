#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "opp/color.hpp"
#include "opp/frame.hpp"
#include "opp/geometry.hpp"
#include "opp/scalar.hpp"

namespace opp {

/// A batch of planar images (NCHW) in anybody's memory.
struct TensorView {
  void* data = nullptr;
  std::int64_t batch = 1;
  int channels = 3;
  Size size = {};
  Type type = Type::f32;
  Device device = {};
  /// Signed distances in bytes between rows, channels and images. 0 stands for no gap.
  std::int64_t row_step = 0;
  std::int64_t channel_step = 0;
  std::int64_t batch_step = 0;
  /// Set by stacked() alone.
  std::optional<ImageView> stack = {};

  /// A tensor whose planes lie one below another in a one-channel image, which may be an array or a surface.
  OPP_API static TensorView stacked(const ImageView& planes, int channels = 3, std::int64_t batch = 1);

  /// One channel of one image. Throws if there is no such plane.
  OPP_API ImageView plane(std::int64_t image, int channel) const;
};

enum class Fit {
  letterbox,           ///< Keeps the proportions, and centres the picture.
  letterbox_top_left,  ///< Keeps the proportions, and pads on the right or below.
  stretch,
};

/// Where a picture of size `src` lands in a tensor of size `dst`. It maps a network's results back to the picture.
OPP_API Rect placement(Size src, Size dst, Fit fit = Fit::letterbox);

struct PreprocessInput {
  ConstFrame frame;
  /// The part of the frame to use; by default all of it. It may start anywhere, whatever the format.
  std::optional<Rect> crop = {};
};

struct PreprocessOptions {
  /// How frames of other formats become 8-bit RGB. With no matrix named, each frame's size chooses it, not its crop's.
  ColorOptions color = {};
  /// The order of a three-channel tensor's planes: rgb or bgr.
  PixelFormat order = PixelFormat::rgb;
  ResizeOptions resize = {};
  Fit fit = Fit::letterbox;
  /// The colour of the letterbox, from 0 to 255. It is normalised with the picture.
  Scalar fill = {};
  /// A level v becomes (v * scale - mean) / stddev. Like `fill`, mean and stddev are in the tensor's channel order.
  double scale = 1.0 / 255;
  Scalar mean = {};
  Scalar stddev = 1;
};

/// Crops, converts, resizes, letterboxes and normalises 8-bit frames into an f32, f16 or bf16 tensor, with the same
/// result as convert_color, resize, pad, convert, subtract, divide and split_channels give. The frames may differ in
/// size and format. Alpha is dropped. The tensor has three channels, or one if every frame is gray.
/// YUV and mosaics may also be u16. Formats other than gray, interleaved RGB and nv12 are first converted to a
/// temporary.
OPP_API void preprocess(std::span<const PreprocessInput> inputs, const TensorView& dst,
                        const PreprocessOptions& options = {}, Stream stream = {});

inline void preprocess(const PreprocessInput& input, const TensorView& dst, const PreprocessOptions& options = {},
                       Stream stream = {}) {
  preprocess(std::span(&input, 1), dst, options, stream);
}

inline void preprocess(const ConstFrame& frame, const TensorView& dst, const PreprocessOptions& options = {},
                       Stream stream = {}) {
  preprocess(PreprocessInput{frame}, dst, options, stream);
}

}  // namespace opp
