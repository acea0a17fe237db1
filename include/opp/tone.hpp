#pragma once

/// @file
/// Adjusting brightness, contrast, saturation and hue, as augmentation does. dst may be src.

#include <optional>
#include <span>

#include "opp/batch.hpp"
#include "opp/scalar.hpp"

namespace opp {

/// What a step with amount `a` makes of a value v. Gray is 0.2989 R + 0.587 G + 0.114 B. White is an integer type's
/// highest value, and 1 in floats.
enum class Adjustment {
  /// v, unchanged.
  none,
  brightness,  ///< a v, limited to between 0 and white.
  contrast,    ///< a v + (1 - a) times the image's mean gray, limited likewise.
  saturation,  ///< a v + (1 - a) times the pixel's gray, limited likewise.
  hue,         ///< The hue of HSV, moved on by `a` turns.
  gray,        ///< The pixel's gray. The amount is not used.
  solarize,    ///< White minus v, if v is at least `a`.
  posterize,   ///< v rounded down to one of 2^a levels.
};

/// One step of adjust_color().
struct AdjustmentStep {
  /// What the step changes.
  Adjustment kind = Adjustment::none;
  /// How much: a factor, or turns of hue, a level or bits. Adjustment has the formulas.
  double amount = 0;
};

/// The largest number of steps for one image.
inline constexpr int kMaxAdjustmentSteps = 16;

/// A blur at the end of adjust_color(), which is gaussian_blur() with a mirrored border.
struct AdjustmentBlur {
  /// The window's size, in pixels.
  Size window;
  /// The standard deviation, in pixels.
  double sigma = 1;
  /// If given, a `sigma` for each image.
  std::optional<Each> sigmas = {};
};

/// What adjust_color() does after its steps. A value v is stored as `v * scale + offset`.
struct AdjustOptions {
  /// The factor: one number, or one for each channel.
  Scalar scale = 1;
  /// What is added, in dst's levels: one number, or one for each channel.
  Scalar offset = 0;
  /// If given, a blur that comes after the steps. Its result is rounded to src's type before it is scaled.
  std::optional<AdjustmentBlur> blur = {};
};

/// Changes the brightness, contrast, saturation and hue of gray or RGB images. That takes one pass, and one more for
/// the mean if a step changes the contrast. src and dst are u8, u16 or floats. The arithmetic is in f32, and as in
/// torchvision, an integer src is rounded down after each step.
/// @param steps The changes, in their order. Only one may change the contrast.
///
/// @code
/// const AdjustmentStep steps[] = {{Adjustment::contrast, 1.2}, {Adjustment::hue, -0.05}};
/// adjust_color(photo, steps, picture);
/// @endcode
OPP_API void adjust_color(const ConstImageBatch& src, std::span<const AdjustmentStep> steps, const ImageBatch& dst,
                          const AdjustOptions& options = {}, Stream stream = {});

/// Changes each image of a batch by steps of its own.
/// @param steps For each image, pairs of an Adjustment's number and an amount. Among values on a GPU, a pair that is no
///   step is skipped, and all changes of contrast use the mean at the first.
///
/// @code adjust_color(photo, Each({static_cast<double>(Adjustment::brightness), 1.2}, 2), picture); @endcode
OPP_API void adjust_color(const ConstImageBatch& src, const Each& steps, const ImageBatch& dst,
                          const AdjustOptions& options = {}, Stream stream = {});

}  // namespace opp
