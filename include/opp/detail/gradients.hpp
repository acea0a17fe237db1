#pragma once

// The kernels of the Python package's backward passes. This is no part of the public API.
//
// `gradient` is that of a loss with respect to an operation's result. Images are f32 or f64, of one type, and no lists.
// Every result has the same bits from run to run.

#include <optional>

#include "opp/similarity.hpp"
#include "opp/warp.hpp"
#include "opp/window.hpp"

namespace opp::detail {

/// Applies the transpose of the resize from dst's size to the gradient's.
OPP_API void resize_transposed(const ConstImageBatch& gradient, const ImageBatch& dst, const ResizeOptions& options,
                               Stream stream);

/// The transpose of extending dst by a border: each pixel gets `factor` times the sum over the places that repeat it.
/// The gradient's first pixel lies at `origin` in dst, which is negative for a margin on the left or at the top.
OPP_API void fold(const ConstImageBatch& gradient, const ImageBatch& dst, Offset origin, Border border, double factor,
                  Stream stream);

/// What gave a warp its positions.
struct WarpGeometry {
  /// The argument of warp(), warp_back(), rotate() or remap().
  enum class Form { forward, backward, rotation, map };

  Form form;
  /// The values of an Each, or the first part of a Map. One serves all images.
  ConstImageBatch first;
  std::optional<ConstImageBatch> second = {};
};

/// Applies the transpose of a warp. The sums are taken in 64-bit integers, whose unit is 2^-60 of the sum of the
/// magnitudes in an image's gradient. If that is not finite, the image is NaN.
OPP_API void warp_transposed(const ConstImageBatch& gradient, const WarpGeometry& geometry, const ImageBatch& dst,
                             const WarpOptions& options, Stream stream);

/// The gradient with respect to the geometry, for a warp with a fill of 0. For a map, each image of dst has the
/// gradient's size and type, with x and y as its channels. Otherwise it is a row of f64, with as many as were given.
OPP_API void warp_geometry_gradient(const ConstImageBatch& gradient, const WarpGeometry& geometry,
                                    const ConstImageBatch& src, const ImageBatch& dst, const WarpOptions& options,
                                    Stream stream);

/// The gradient of SSIM at one scale with respect to src, and to `other` if `of_other` is given. `gradient` has an f64
/// for each channel of each image.
OPP_API void ssim_gradient(const ConstImageBatch& gradient, const ConstImageBatch& src, const ConstImageBatch& other,
                           const ImageBatch& of_src, const std::optional<ImageBatch>& of_other,
                           const SsimOptions& options, Stream stream);

}  // namespace opp::detail
