#pragma once

// NPP's batches of twists on a GPU. Each thread reads its image's entry, so a call is one launch.

#include "ops/color/job.hpp"

namespace opp {

/// What becomes of the channels of a pixel.
enum class TwistForm {
  gray,
  colors,
  colors_keeping_alpha,
  /// Alpha is not clamped.
  colors_copying_alpha,
  all_four
};

namespace cuda {
void twist_listed(const ColorList& list, Type type, TwistForm form, const Quantizer& quantizer, Stream stream);
}

namespace detail {
/// The type is u8, f16 or f32, and the size is not negative.
OPP_API void twist_listed_on_gpu(const ColorList& list, Type type, TwistForm form, const Quantizer& quantizer,
                                 Device device, Stream stream);
}  // namespace detail

}  // namespace opp
