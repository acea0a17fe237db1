#pragma once

// What the drop-in needs beyond the public API: NPP's form of SSIM, and lists of images that lie on the device.

#include "opp/similarity.hpp"
#include "opp/statistics.hpp"
#include "ops/statistics/image_pairs.hpp"

namespace opp::detail {

/// dst has an f32 for each channel of each pair.
OPP_API void measure_listed(const ImagePairs& pairs, Statistic statistic, const SignalView& dst, Stream stream);

/// Every pixel has a window, with the border replicated, and the sign of the covariance is dropped. For one scale, the
/// images first shrink to about 256 pixels on their shorter side. For several, each window is raised to its scale's
/// weight before the mean is taken.
OPP_API void ssim_as_npp(const ImagePairs& pairs, int channels, const SignalView& dst, const SsimOptions& options,
                         Stream stream);

/// MS-SSIM* of two images of one size and one channel, which are not empty. dst has one f32.
OPP_API void multiscale_ssim_star(const ConstImageView& src, const ConstImageView& other, const SignalView& dst,
                                  Stream stream);

/// A profile whose counts are s32, although dst's type is f32.
OPP_API void radial_profile_as_npp(const ConstImageView& src, double center_x, double center_y, const ImageView& dst,
                                   const RadialOptions& options, Stream stream);

}  // namespace opp::detail
