#pragma once

// The checks that resize and the warps share.

#include "core/check.hpp"
#include "opp/geometry.hpp"

namespace opp {

void check_resampled_pair(const Check& check, const Argument& src, const Argument& dst, bool keep_alpha);

/// That pairs which are each right share their format, and that no destination overlaps another view.
void check_batch(const Check& check, std::span<const ImagePair> items);

}  // namespace opp
