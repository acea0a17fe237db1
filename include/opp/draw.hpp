#pragma once

// Drawing on images, in place.

#include "opp/batch.hpp"
#include "opp/scalar.hpp"

namespace opp {

/// Sets the pixels in boxes to `value`, in images of any real type. Each image has the same number of boxes, as x, y,
/// width and height. Their edges are rounded to whole pixels and cut to the image. A box with no area or with a NaN
/// draws nothing.
OPP_API void fill_boxes(const ImageBatch& dst, const Each& boxes, const Scalar& value, Stream stream = {});

}  // namespace opp
