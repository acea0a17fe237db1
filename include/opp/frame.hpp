#pragma once

/// @file
/// Pixel formats, and pictures that consist of one or more planes. docs/color.md explains them.

#include <array>
#include <type_traits>
#include <vector>

#include "opp/batch.hpp"

namespace opp {

/// What a frame's planes and channels mean. A format of three or four channels in one plane may also be given as that
/// many planes of one channel. Each plane has exactly the size that plane_shape() gives, in which a chroma plane's is
/// rounded up.
enum class PixelFormat {
  gray,        ///< One channel of luma, at full range.
  rgb,         ///< Red, green and blue.
  bgr,         ///< Blue, green and red, as in OpenCV.
  rgba,        ///< rgb and alpha.
  bgra,        ///< bgr and alpha.
  nv12,        ///< A plane of Y, and a plane of U, V pairs with half the width and half the height.
  nv21,        ///< nv12 with V, U pairs.
  p010,        ///< nv12 of u16, of which the high 10 bits count.
  p016,        ///< nv12 of u16.
  i420,        ///< Planes of Y, U and V, the last two with half the width and half the height.
  yv12,        ///< i420 with V before U.
  i422,        ///< Planes of Y, U and V, the last two with half the width.
  i411,        ///< Planes of Y, U and V, the last two with a quarter of the width.
  i444,        ///< Planes of Y, U and V of one size.
  yuv,         ///< Y, U and V as the channels of one plane.
  yuyv,        ///< Two channels and an even width: Y and U, then Y and V.
  uyvy,        ///< yuyv in the order U, Y, V, Y.
  yvyu,        ///< yuyv in the order Y, V, Y, U.
  hsv,         ///< Hue, saturation and value.
  hls,         ///< Hue, lightness and saturation.
  xyz,         ///< CIE XYZ, with D65 as white.
  lab,         ///< CIELAB.
  luv,         ///< CIELUV.
  bayer_rggb,  ///< A sensor's mosaic, named by its first 2 x 2 pixels.
  bayer_bggr,  ///< A mosaic that starts with blue and green.
  bayer_grbg,  ///< A mosaic that starts with green and red.
  bayer_gbrg,  ///< A mosaic that starts with green and blue.
};

/// Gives the name of a pixel format, as it is written in code.
/// @param format The format.
///
/// @code assert(name_of(PixelFormat::nv12) == std::string("nv12")); @endcode
OPP_API const char* name_of(PixelFormat format) noexcept;

/// The shape of one plane of a frame.
struct PlaneShape {
  /// Its size in pixels.
  Size size;
  /// Its number of channels.
  int channels = 0;
};

/// Gives the shape that one plane of a frame must have. Past the format's last plane, it has no channels.
/// @param format The frame's format.
/// @param size The size of the whole picture, in pixels.
/// @param plane The plane's index.
///
/// @code
/// const PlaneShape uv = plane_shape(PixelFormat::nv12, {1920, 1080}, 1);
/// assert(uv.size.width == 960 && uv.channels == 2);
/// @endcode
OPP_API PlaneShape plane_shape(PixelFormat format, Size size, int plane);

/// The planes of a picture, and what their channels mean. Use it as Frame or ConstFrame.
/// @code
/// const Frame frame(PixelFormat::p010, luma, chroma);
/// assert(frame.size() == size && frame.plane(1).channels() == 2);
/// @endcode
template <class Void>
class BasicFrame {
 public:
  /// The view of one plane.
  using Plane = BasicImageView<Void>;
  /// The largest number of planes.
  static constexpr int kMaxPlanes = 4;

  constexpr BasicFrame() = default;
  /// Makes a frame of a `format` and of as many of the planes `first`, `second`, `third` and `fourth` as that has.
  constexpr BasicFrame(PixelFormat format, const Plane& first, const Plane& second = {}, const Plane& third = {},
                       const Plane& fourth = {}) noexcept
      : format_(format), planes_{first, second, third, fourth} {}

  /// Lets a writable `frame` be read.
  template <class Other>
    requires(std::is_const_v<Void> && !std::is_const_v<Other>)
  constexpr BasicFrame(const BasicFrame<Other>& frame)
      : BasicFrame(frame.format(), frame.plane(0), frame.plane(1), frame.plane(2), frame.plane(3)) {}

  /// What the planes mean.
  constexpr PixelFormat format() const noexcept { return format_; }
  /// The plane with this `index`.
  constexpr const Plane& plane(int index) const { return planes_.at(index); }
  /// The size of the first plane, in pixels.
  constexpr Size size() const noexcept { return planes_[0].size(); }
  /// Where the planes are.
  constexpr Device device() const noexcept { return planes_[0].device(); }

 private:
  PixelFormat format_ = PixelFormat::gray;
  std::array<Plane, kMaxPlanes> planes_;
};

/// A frame that may be written.
using Frame = BasicFrame<void>;

/// A frame that is only read.
using ConstFrame = BasicFrame<const void>;

/// Frames of one format, given as a batch for each plane. A frame converts to a batch of one. A format of three or four
/// channels in one plane may also be one planar batch, such as an NCHW tensor. Use it as FrameBatch or ConstFrameBatch.
/// @code
/// const Frame large(PixelFormat::rgb, photo), small(PixelFormat::rgb, thumbnail);
/// const auto frames = ConstFrameBatch::list(std::array{large, small});
/// assert(frames.count() == 2 && frames[1].plane(0).view(0).width() == 160);
/// @endcode
template <class Void>
class OPP_API BasicFrameBatch {
 public:
  /// One plane of all the frames.
  using Planes = std::conditional_t<std::is_const_v<Void>, ConstImageBatch, ImageBatch>;

  BasicFrameBatch() = default;
  /// Makes frames of a `format` and of as many of the planes `first`, `second`, `third` and `fourth` as that has.
  BasicFrameBatch(PixelFormat format, const Planes& first, const Planes& second = {}, const Planes& third = {},
                  const Planes& fourth = {}) noexcept
      : format_(format), planes_{first, second, third, fourth} {}

  /// Converts `frames`, which is one frame or a writable batch.
  template <template <class> class Frames, class Other>
    requires(std::is_const_v<Void> || !std::is_const_v<Other>) && requires(Frames<Other> frames) { frames.format(); }
  BasicFrameBatch(const Frames<Other>& frames)
      : BasicFrameBatch(frames.format(), frames.plane(0), frames.plane(1), frames.plane(2), frames.plane(3)) {}

  /// Gathers `frames`, a range of frames or of batches, in their order. They may differ in size. Throws if they differ
  /// in format.
  template <class Range>
  static BasicFrameBatch list(const Range& frames) {
    return concatenated({frames.begin(), frames.end()});
  }

  /// What the planes mean.
  PixelFormat format() const noexcept { return format_; }
  /// The plane with this `index`, of all the frames.
  const Planes& plane(int index) const { return planes_.at(index); }
  /// The number of frames.
  std::int64_t count() const noexcept { return planes_[0].count(); }

  /// Gives the frame with this `index`, as a batch. Throws if there is none.
  BasicFrameBatch operator[](std::int64_t index) const;

 private:
  static BasicFrameBatch concatenated(const std::vector<BasicFrameBatch>& batches);

  PixelFormat format_ = PixelFormat::gray;
  std::array<Planes, Frame::kMaxPlanes> planes_;
};

/// Frames that an operation may write.
using FrameBatch = BasicFrameBatch<void>;

/// Frames that an operation reads.
using ConstFrameBatch = BasicFrameBatch<const void>;

}  // namespace opp
