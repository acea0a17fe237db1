#pragma once

// What the adapters of libnppig share.

#include <algorithm>

#include "npp/adapters/adapters.hpp"

namespace opp::npp {

using Index = std::int64_t;

/// Pixels `begin` to `end` along one axis.
struct Range {
  Index length() const { return end - begin; }
  Range within(Range other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }

  Index begin;
  Index end;
};

inline Range columns(NppiRect rect) { return {rect.x, Index{rect.x} + rect.width}; }
inline Range rows(NppiRect rect) { return {rect.y, Index{rect.y} + rect.height}; }

/// From 13.2, resizes from one rectangle to another line up the pixels' centres.
inline bool resizes_by_centres() { return kRelease.is_at_least(13, 2); }

Flip flip_of(int axis);

/// Throws for a mode that is none of NPP's.
ResizeOptions resize_options_for(int interpolation);
/// The same for a warp, which keeps what lies outside and repeats the image's edge.
WarpOptions warp_options_for(int interpolation, const Format& format);

}  // namespace opp::npp
