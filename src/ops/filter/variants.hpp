#pragma once

// Variants of the public filters, which the drop-in needs.

#include "opp/filter.hpp"

namespace opp::detail {

/// opp::differentiate(), times 1 or -1, under the name of any operation.
OPP_API void differentiate(const char* operation, const ConstImageBatch& src, const Derivative& derivative, double sign,
                           const ImageBatch& dst, const WindowOptions& options, Stream stream);

/// opp::wiener_filter(), except that a channel whose noise is 0 gets the variance of each window.
OPP_API void wiener_or_variance(const ConstImageBatch& src, Size window, const Scalar& noise, const ImageBatch& dst,
                                const WindowOptions& options, Stream stream);

/// opp::correlate() of integers by small whole taps from the host, with `bias` added to each sum before it is divided.
/// It does nothing, and returns false, unless a GPU can do that in one launch.
OPP_API bool correlate_with_bias(const ConstImageView& src, const Kernel& kernel, int bias, const ImageView& dst,
                                 const WindowOptions& options, Stream stream);

/// Every second pixel of every second row of opp::separable_filter(), with `taps` along both axes. They lie where the
/// images do, or are a few on the host. It does nothing, and returns false, unless a GPU can do that in one launch.
OPP_API bool filter_and_halve(const ConstImageView& src, const Kernel& taps, const ImageView& dst,
                              const WindowOptions& options, Stream stream);

/// A way up a pyramid that weighs pixels which are repeated, and not interpolated, and truncates. The images are of u8,
/// u16 or f32, and `taps` lies where they do.
OPP_API void enlarge_by_repetition(const ConstImageView& src, float rate, const ConstSignalView& taps,
                                   const ImageView& dst, const WindowOptions& options, Stream stream);

}  // namespace opp::detail
