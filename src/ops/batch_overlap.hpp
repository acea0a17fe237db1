#pragma once

#include "ops/submit.hpp"

namespace opp {

/// Whether each of a stack's steps, from the shortest on, clears all that the shorter ones span.
bool is_nested(const ConstImageView& stack);

/// Whether no image of a list lies between the ends of a stack. All views are sound.
bool lie_outside(const ConstImageBatch& list, const ConstImageView& stack);

/// That no item which is written overlaps another item, but for a source in place where the traits allow it. The views
/// are sound, and each operand has `images` images or one.
void check_overlap(const Check& check, const Traits& traits, std::span<const Source> src,
                   std::span<const Destination> dst, s64 images);

}  // namespace opp
