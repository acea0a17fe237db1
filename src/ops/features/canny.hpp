#pragma once

// Non-maximum suppression marks the ridges of the gradient as strong or weak. Hysteresis then keeps the weak ones that
// lead to a strong one.

#include "core/window_job.hpp"
#include "opp/features.hpp"
#include "ops/device_copy.hpp"

namespace opp {

inline constexpr u8 kStrongEdge = 255;
inline constexpr u8 kWeakEdge = 1;

/// Ways in which other libraries' edges differ from OpenCV's, which are the default.
struct CannyConventions {
  /// Equal neighbours along a gradient are all ridges.
  bool keeps_ties = false;
  /// The slopes on dst's edge continue outside it, where they are otherwise 0.
  bool replicates_slopes = false;
  /// Channels compete with their Euclidean lengths, whatever the norm.
  bool ranks_by_l2 = false;
  /// Euclidean lengths are rounded down to whole numbers before they are compared.
  bool truncates_lengths = false;
};

/// Those that are given take the place of a rule's.
struct EachThreshold {
  ItemValue low;
  ItemValue high;
};

/// A slope is a gradient's length above two bits of direction, or 0 if it is too short for an edge.
struct CannyRule : CannyConventions {
  enum Direction { kAcross, kDown, kDiagonal, kAntidiagonal };

  /// For Norm::l2, its square.
  static OPP_HD s32 length_in(Norm norm, s32 dx, s32 dy) {
    const s32 a = std::abs(dx);
    const s32 b = std::abs(dy);
    return norm == Norm::l2 ? a * a + b * b : norm == Norm::l1 ? a + b : larger(a, b);
  }

  OPP_HD bool has_roots() const { return truncates_lengths && norm == Norm::l2; }

  OPP_HD void set_low(double length) {
    low = has_roots() ? level(std::floor(length) + 1, true) - 1 : level(length, norm == Norm::l2);
  }
  OPP_HD void set_high(double length) { high = level(length, norm == Norm::l2 && !has_roots()); }
  OPP_HD void take(const EachThreshold& each) {
    if (each.low.is_given()) set_low(each.low[0]);
    if (each.high.is_given()) set_high(each.high[0]);
  }
  static OPP_HD s32 level(double length, bool squared) {
    return length > 0 ? saturate<s32>(std::floor(squared ? length * length : length)) : 0;
  }

  OPP_HD s32 length_of(s32 dx, s32 dy) const { return length_in(norm, dx, dy); }
  /// What the channels compete with.
  OPP_HD s32 rank_of(s32 dx, s32 dy) const { return length_in(ranks_by_l2 ? Norm::l2 : norm, dx, dy); }

  OPP_HD s32 slope_of(s32 dx, s32 dy) const {
    // The tangent of 22.5 degrees, times 2^15. That of 67.5 degrees is 2 more.
    constexpr s32 kTangent = 13573;
    const s32 length = length_of(dx, dy);
    const s32 rise = std::abs(dy) << 15;
    const s32 direction = rise < std::abs(dx) * kTangent                 ? kAcross
                          : rise > std::abs(dx) * (kTangent + (2 << 15)) ? kDown
                          : (dx ^ dy) >= 0                               ? kDiagonal
                                                                         : kAntidiagonal;
    return length > low ? length << 2 | direction : 0;
  }

  /// Turns a square into a whole root, if the rule has those.
  OPP_HD s32 finished(s32 slope) const {
    return has_roots() ? static_cast<s32>(std::sqrt(static_cast<float>(slope >> 2))) << 2 | (slope & 3) : slope;
  }

  /// The neighbours lie along the slope's direction, `before` first in raster order.
  OPP_HD u8 mark(s32 slope, s32 before, s32 after) const {
    const s32 length = slope >> 2;
    const bool is_ridge = (length + (keeps_ties ? 1 : 0) > before >> 2) &
                          (length + (keeps_ties || (slope & 3) < kDiagonal ? 1 : 0) > after >> 2) & (slope != 0);
    return !is_ridge ? 0 : length > high ? kStrongEdge : kWeakEdge;
  }

  Norm norm;
  int size;
  Array<s32, 5> smoothing = {};
  Array<s32, 5> derivative = {};
  /// As length_of() measures.
  s32 low = 0;
  /// As finished() does.
  s32 high = 0;
};

/// The job's window is the rule's, and a pixel more on each side.
namespace cpu {
void canny(const WindowJob& job, CannyRule rule, const EachThreshold& each, Stream stream);
}

namespace cuda {
void canny(const WindowJob& job, const CannyRule& rule, const EachThreshold& each, Stream stream);
}

namespace detail {
OPP_API void canny(const ConstImageBatch& src, const Canny& canny, const CannyConventions& conventions,
                   const ImageBatch& dst, const WindowOptions& options, Stream stream);
}  // namespace detail

}  // namespace opp
