#pragma once

/// @file
/// Drawing boxes and overlays on images and video frames, in place.

#include "opp/batch.hpp"
#include "opp/color.hpp"
#include "opp/scalar.hpp"
#include "opp/transform.hpp"

namespace opp {

/// Sets the pixels in boxes to a constant, as for erasing or redacting them.
/// @param dst Images of any real type.
/// @param boxes The same number of boxes for each image, as x, y, width and height in pixels. Their edges are rounded
///   to whole pixels and cut to the image. A box with no area or with a NaN draws nothing.
/// @param value The colour, in dst's levels.
///
/// @code fill_boxes(picture, Each({10, 20, 64, 48}, 4), {0, 0, 0}); @endcode
OPP_API void fill_boxes(const ImageBatch& dst, const Each& boxes, const Scalar& value, Stream stream = {});

/// How a frame that is drawn on stores its colours.
struct FrameColors {
  /// The matrix of YUV, whose default is that of ColorOptions::matrix.
  ColorMatrix matrix = {};
  /// The levels that YUV uses.
  ColorRange range = ColorRange::limited;
  /// How many low bits of a u16 count, from 8 to 16.
  int bits = 16;
};

/// What the four numbers of a box are.
enum class BoxFormat {
  xywh,  ///< The left, the top, the width and the height.
  xyxy,  ///< The left, the top, and the first column and the first row past the box.
};

/// The options of draw_boxes().
struct BoxOptions {
  /// The width of an outline, in pixels. It lies inside the box.
  std::int64_t thickness = 2;
  /// Paints the whole box, and not only its outline.
  bool filled = false;
  /// What the four numbers of a box are.
  BoxFormat box_format = BoxFormat::xywh;
  /// How the frames store their colours.
  FrameColors frame = {};
};

/// Draws boxes of one colour on frames, such as a detector's results. Later boxes lie over earlier ones.
/// @param dst Frames of u8, u16, f16, bf16 or f32, which are gray, RGB, or YUV other than yuyv and its like.
/// @param boxes A row of four numbers of any real type for each box, in pixels, on the CPU or on the frames' GPU. There
///   is one such table for all frames, or one for each. Edges are rounded to whole pixels, and a box with no area or
///   with a NaN draws nothing.
/// @param color R, G, B and perhaps alpha, from 0 to 255 whatever the frames are.
///
/// @code
/// const float boxes[][4] = {{10, 20, 64, 48}, {100, 50, 30, 90}};
/// draw_boxes({PixelFormat::rgb, picture}, {boxes, {4, 2}, sizeof(boxes[0]), Type::f32, 1}, {255, 210, 0});
/// @endcode
OPP_API void draw_boxes(const FrameBatch& dst, const ConstImageBatch& boxes, const Scalar& color,
                        const BoxOptions& options = {}, Stream stream = {});

/// Draws boxes that each have a colour of their own.
/// @param color A table with a row for each box: R, G, B and perhaps alpha, from 0 to 255.
///
/// @code
/// const float boxes[][4] = {{10, 20, 64, 48}, {100, 50, 30, 90}}, colors[][3] = {{255, 0, 0}, {0, 0, 255}};
/// draw_boxes({PixelFormat::rgb, picture}, {boxes, {4, 2}, sizeof(boxes[0]), Type::f32, 1},
///            ConstImageBatch(colors, {3, 2}, sizeof(colors[0]), Type::f32, 1));
/// @endcode
OPP_API void draw_boxes(const FrameBatch& dst, const ConstImageBatch& boxes, const ConstImageBatch& color,
                        const BoxOptions& options = {}, Stream stream = {});

/// The options of draw_overlay().
struct OverlayOptions {
  /// A factor of the overlay's alpha, from 0 to 1.
  double opacity = 1;
  /// How the frames store their colours.
  FrameColors frame = {};
};

/// Blends a picture, such as a logo, into frames. What lies outside a frame is left out.
/// @param dst Frames as draw_boxes() takes them.
/// @param overlay RGBA of u8, whose alpha is straight.
/// @param position Where the overlay's top left pixel goes, rounded to whole pixels. A NaN draws nothing.
///
/// @code
/// draw_overlay({PixelFormat::p010, luma, chroma}, sprite.crop({0, 0, 64, 64}), {16, 16}, {.opacity = 0.5});
/// @endcode
OPP_API void draw_overlay(const FrameBatch& dst, const ConstImageBatch& overlay, Point position = {},
                          const OverlayOptions& options = {}, Stream stream = {});

/// Blends a picture into each frame at a place of its own.
/// @param position An x and a y for each frame, in pixels.
///
/// @code draw_overlay({PixelFormat::rgb, picture}, sprite.crop({0, 0, 64, 64}), Each({16, 32}, 2)); @endcode
OPP_API void draw_overlay(const FrameBatch& dst, const ConstImageBatch& overlay, const Each& position,
                          const OverlayOptions& options = {}, Stream stream = {});

}  // namespace opp
