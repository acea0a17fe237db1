#pragma once

// The outputs of NPP's distance transforms, made from each pixel's nearest site.

#include "core/any_type.hpp"
#include "core/elementary.hpp"
#include "core/rows.hpp"
#include "opp/distance.hpp"

namespace opp {

/// Pairs of 16-bit numbers. Any may have no rows.
struct VoronoiImages {
  Array<SinkRows, 2> sites;
  /// From the site to the pixel.
  SinkRows offsets;
  bool has_magnitudes;
};

struct NearestSites {
  OPP_HD const s32* site_of(s64 x, s64 y) const { return reinterpret_cast<const s32*>(nearest.row(y)) + 2 * x; }

  SourceRows nearest;
};

struct WriteVoronoi : NearestSites {
  /// Of two sites in one column that are equally near, NPP names the lower.
  OPP_HD const s32* lower_site_of(s64 x, s64 y) const {
    const s32* site = site_of(x, y);
    const s64 opposite = 2 * y - site[1];
    if (site[0] < 0 || opposite <= y || opposite >= height) return site;
    // A site is its own nearest.
    const s32* other = site_of(site[0], opposite);
    return other[0] == site[0] && other[1] == opposite ? other : site;
  }

  OPP_HD void operator()(s64 x, s64 y) const {
    const s32* sites = lower_site_of(x, y);
    for (int axis = 0; axis < 2; ++axis) {
      const auto put = [&](const SinkRows& rows, s64 value) {
        if (rows.first != nullptr) reinterpret_cast<s16*>(rows.row(y))[2 * x + axis] = saturate<s16>(value);
      };
      const s32 site = sites[axis];
      const s64 offset = (axis == 0 ? x : y) - site;
      put(images.sites[0], site);
      put(images.sites[1], site);
      put(images.offsets, images.has_magnitudes ? std::abs(offset) : offset);
    }
  }

  s64 height;
  VoronoiImages images;
};

/// The distance to the edge of a shape that covers a share of each pixel, positive inside. The edge lies between the
/// nearest pixel of the other side and the one before it, where their shares put it.
struct DistanceToEdge : NearestSites {
  OPP_HD double value_at(s64 x, s64 y) const { return read_as<double>(src.row(y) + x * src_bytes, src_type); }
  OPP_HD double share_at(s64 x, s64 y) const { return value_at(x, y) > 0 ? smaller(value_at(x, y), 1.0) : 0; }

  OPP_HD void operator()(s64 x, s64 y) const {
    const double sign = value_at(x, y) >= least_inside ? 1 : -1;
    const s32* site = site_of(x, y);
    double distance = sign * kInfinite<double>;
    if (site[0] >= 0) {
      const s64 dx = x - site[0];
      const s64 dy = y - site[1];
      const auto step = [](s64 along, s64 across) {
        return 2 * std::abs(along) < std::abs(across) ? 0 : along > 0 ? 1 : -1;
      };
      const double covered = share_at(site[0], site[1]) + share_at(site[0] + step(dx, dy), site[1] + step(dy, dx));
      distance = sign * (hypotenuse(static_cast<double>(dx) + shift_x, static_cast<double>(dy) + shift_y) - 0.5) +
                 (covered - 1);
    }
    write_as(dst.row(y) + x * dst_bytes, dst_type, distance);
  }

  SourceRows src;
  Type src_type;
  int src_bytes;
  double least_inside;
  double shift_x;
  double shift_y;
  SinkRows dst;
  Type dst_type;
  int dst_bytes;
};

namespace detail {

OPP_API void write_voronoi(const ConstImageView& nearest, const VoronoiImages& images, Stream stream);

/// `nearest` is that of a signed transform whose sites are the values from `least_inside` up.
OPP_API void write_distances_to_edge(const ConstImageView& src, const ConstImageView& nearest, double least_inside,
                                     double shift_x, double shift_y, const ImageView& dst, Stream stream);

}  // namespace detail
}  // namespace opp
