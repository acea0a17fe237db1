#pragma once

// A first pass marks the ridges of the gradient as strong or weak. A second keeps the weak ones that lead to a strong
// one.

#include "core/window_job.hpp"
#include "opp/features.hpp"

namespace opp {

inline constexpr u8 kStrongEdge = 255;
inline constexpr u8 kWeakEdge = 1;

/// A slope is a gradient's length above two bits of direction, or 0 if it is too short for an edge.
struct CannyRule {
  enum Direction { kAcross, kDown, kDiagonal, kAntidiagonal };

  /// For Norm::l2, its square.
  static OPP_HD s32 length_in(Norm norm, s32 dx, s32 dy) {
    const s32 a = std::abs(dx);
    const s32 b = std::abs(dy);
    return norm == Norm::l2 ? a * a + b * b : norm == Norm::l1 ? a + b : larger(a, b);
  }

  OPP_HD s32 length_of(s32 dx, s32 dy) const { return length_in(norm, dx, dy); }
  /// What the channels compete with.
  OPP_HD s32 rank_of(s32 dx, s32 dy) const { return length_in(as_npp ? Norm::l2 : norm, dx, dy); }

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
    return has_roots ? static_cast<s32>(std::sqrt(static_cast<float>(slope >> 2))) << 2 | (slope & 3) : slope;
  }

  /// The neighbours lie along the slope's direction, `before` first in raster order.
  OPP_HD u8 mark(s32 slope, s32 before, s32 after) const {
    const s32 length = slope >> 2;
    const bool is_ridge = (length + (as_npp ? 1 : 0) > before >> 2) &
                          (length + (as_npp || (slope & 3) < kDiagonal ? 1 : 0) > after >> 2) & (slope != 0);
    return !is_ridge ? 0 : length > high ? kStrongEdge : kWeakEdge;
  }

  Norm norm;
  /// As length_of() measures.
  s32 low;
  /// As finished() does.
  s32 high;
  /// Keeps all of equal neighbours, repeats the slopes at dst's edge where others see 0, and ranks channels by l2.
  bool as_npp;
  bool has_roots;
  int size;
  Array<s32, 5> smoothing;
  Array<s32, 5> derivative;
};

/// The job's window is the rule's, and a pixel more on each side.
namespace cpu {
void canny(const WindowJob& job, const CannyRule& rule);
}

namespace cuda {
void canny(const WindowJob& job, const CannyRule& rule, Stream stream);
}

namespace detail {
/// With lengths that are truncated to whole numbers, and CannyRule::as_npp.
OPP_API void canny_as_npp(const ConstImageView& src, const Canny& canny, const ImageView& dst,
                          const WindowOptions& options, Stream stream);
}  // namespace detail

}  // namespace opp
