#pragma once

/// @file
/// From video frames or photographs to a network's input, in one call. docs/operations.md lists the steps.

#include <cstdint>
#include <optional>
#include <span>
#include <variant>

#include "opp/color.hpp"
#include "opp/frame.hpp"
#include "opp/geometry.hpp"
#include "opp/scalar.hpp"

namespace opp {

/// A batch of planar images (NCHW) in anybody's memory.
/// @code
/// const TensorView tensor = TensorView::stacked(values.crop({0, 0, 160, 3 * 160}));
/// assert(tensor.plane(0, 2).height() == 160);
/// @endcode
struct TensorView {
  /// The address of the first element.
  void* data = nullptr;
  /// The number of images.
  std::int64_t batch = 1;
  /// The number of planes in each image.
  int channels = 3;
  /// The size of a plane, in pixels.
  Size size = {};
  /// The type of the elements.
  Type type = Type::f32;
  /// Where the memory is; by default on the CPU.
  Device device = {};
  /// The signed distance between rows, in bytes. 0 stands for no gap.
  std::int64_t row_step = 0;
  /// The signed distance between planes, in bytes. 0 stands for no gap.
  std::int64_t channel_step = 0;
  /// The signed distance between images, in bytes. 0 stands for no gap.
  std::int64_t batch_step = 0;
  /// The image that holds the planes. There is none by default, and only stacked() sets it.
  std::optional<ImageView> stack = {};

  /// Describes a tensor whose `planes` lie one below another in an image of one channel, which may be a CUDA array or a
  /// surface. `batch` is the number of images, and `channels` that of the planes in each.
  OPP_API static TensorView stacked(const ImageView& planes, int channels = 3, std::int64_t batch = 1);

  /// Gives the plane with the index `channel` in the image with the index `image`. Throws if there is none.
  OPP_API ImageView plane(std::int64_t image, int channel) const;
};

/// How a picture is fitted into a tensor of other proportions.
enum class Fit {
  letterbox,           ///< Keeps the proportions, and centres the picture.
  letterbox_top_left,  ///< Keeps the proportions, and pads on the right or below.
  stretch,             ///< Fills the tensor, and so changes the proportions.
};

/// Says where preprocess() puts a picture in a tensor, which maps a network's results back to the picture.
/// @param src The picture's size, in pixels.
/// @param dst The tensor's size, in pixels.
/// @param fit How the one is fitted into the other.
///
/// @code assert(placement({1920, 1080}, {640, 640}) == Rect(0, 140, 640, 360)); @endcode
OPP_API Rect placement(Size src, Size dst, Fit fit = Fit::letterbox);

/// One frame for preprocess(), with its own format and crop.
struct PreprocessInput {
  /// The format and the planes.
  ConstFrame frame;
  /// The part of the frame to use, in pixels; by default all of it. It may start anywhere, whatever the format.
  std::optional<Rect> crop = {};
};

/// The options of preprocess(). A level v of the resized picture becomes `(v * scale - mean) / stddev`.
struct PreprocessOptions {
  /// How frames of other formats become 8-bit RGB. With no matrix named, each frame's size chooses it, not its crop's.
  ColorOptions color = {};
  /// The order of a three-channel tensor's planes: rgb or bgr.
  PixelFormat order = PixelFormat::rgb;
  /// The filter, and whether it antialiases.
  ResizeOptions resize = {};
  /// How a picture is fitted into the tensor.
  Fit fit = Fit::letterbox;
  /// The colour of the letterbox, as a level of the frames in the tensor's channel order: for 8 bits, from 0 to 255. It
  /// is normalised with the picture. The default is 0.
  Scalar fill = {};
  /// The factor of each level. The default suits 8-bit frames and a tensor of floats.
  double scale = 1.0 / 255;
  /// What is subtracted from a scaled level, in the tensor's channel order. The default is 0.
  Scalar mean = {};
  /// The number that the difference is divided by, in the tensor's channel order.
  Scalar stddev = 1;
  /// The part of the frames to use; by default all. An Each has a box for each image of the tensor: x, y, width and
  /// height, whose edges are rounded to whole pixels. One frame may serve them all. A box on the CPU must lie inside
  /// its frame. One on a GPU is cut to the frame, and if nothing is left of it, or it has a NaN, the image is all
  /// `fill`.
  std::variant<std::monostate, Rect, Each> crop = {};
  /// If given, it mirrors the picture within its place, or what the tensor shows of it. An Each has the numbers that
  /// mirror() takes.
  std::variant<std::monostate, Flip, Each> flip = {};
  /// If given, the box of the tensor to which a crop is resized, in place of `fit`. What lies outside the tensor is not
  /// computed, so this is also a resize and then a crop. An Each has a box for each image, on the CPU. Some of each box
  /// must lie inside, and its sides have at most 2^22 pixels.
  std::variant<std::monostate, Rect, Each> place = {};
};

/// Makes a network's input from frames: it crops, converts, resizes, flips, letterboxes and normalises them. The result
/// is the same as convert_color(), resize(), mirror(), pad(), convert(), subtract(), divide() and split_channels()
/// give.
/// @param src Frames of u8, u16 or floats. Gray and RGB are resized in their own type, but f64 as f32. The levels of
///   all other formats are those of 8-bit RGB. Alpha is dropped.
/// @param dst Planar images of f32, f16, bf16 or u8, with three channels, or one if the frames are gray.
///
/// @code
/// const auto chw = ImageBatch::planar(values.crop({0, 0, 160, 160}), 3, 160 * values.step());
/// preprocess(ConstFrameBatch(PixelFormat::rgb, photo), chw, {.fill = 114, .mean = 0.5, .stddev = 0.25});
/// @endcode
OPP_API void preprocess(const ConstFrameBatch& src, const ImageBatch& dst, const PreprocessOptions& options = {},
                        Stream stream = {});

/// Makes a network's input from frames that may differ in format.
/// @param inputs A frame for each image of dst. Either they or the options may have crops.
///
/// @code
/// const PreprocessInput inputs[] = {{{PixelFormat::rgb, photo}}, {{PixelFormat::p010, luma, chroma}}};
/// preprocess(inputs, TensorView::stacked(values.crop({0, 0, 80, 2 * 3 * 80}), 3, 2));
/// @endcode
OPP_API void preprocess(std::span<const PreprocessInput> inputs, const TensorView& dst,
                        const PreprocessOptions& options = {}, Stream stream = {});

/// Makes a network's input from a part of one frame.
/// @param input The frame and its crop.
///
/// @code
/// const PreprocessInput face{.frame = {PixelFormat::rgb, photo}, .crop = Rect{200, 100, 96, 96}};
/// preprocess(face, TensorView::stacked(values.crop({0, 0, 112, 3 * 112})));
/// @endcode
inline void preprocess(const PreprocessInput& input, const TensorView& dst, const PreprocessOptions& options = {},
                       Stream stream = {}) {
  preprocess(std::span(&input, 1), dst, options, stream);
}

/// Makes a network's input from one whole frame.
/// @param frame The format and the planes.
///
/// @code
/// preprocess(ConstFrame(PixelFormat::p010, luma, chroma), TensorView::stacked(values.crop({0, 0, 160, 3 * 160})));
/// @endcode
inline void preprocess(const ConstFrame& frame, const TensorView& dst, const PreprocessOptions& options = {},
                       Stream stream = {}) {
  preprocess(PreprocessInput{frame}, dst, options, stream);
}

}  // namespace opp
