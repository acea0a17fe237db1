#pragma once

// The warps' back ends, and what the drop-in needs beyond the public API. These exported names are not installed, and
// may change: the drop-in is always built together with the library.

#include <array>
#include <optional>

#include "opp/warp.hpp"
#include "ops/geometry/warp/image_list.hpp"

namespace opp {

namespace detail {

/// Finer control over the edges than WarpOptions gives. It goes with keep_outside.
struct WarpEdges {
  /// The positions whose pixels are written.
  Box<double> written;
  /// Positions before this move up to it.
  std::optional<Point> lowest = {};
  /// A convex part of the source, outside which pixels are kept too.
  std::optional<std::array<Point, 4>> quad = {};
  /// Whether a cubic filter gives way to the linear one where its window leaves the source.
  bool linear_at_edges = false;
};

// These two and warp_list() round ties away from zero, and not to even.

OPP_API void warp_back(const ConstImageBatch& src, const ImageBatch& dst, const Transform& transform,
                       const WarpOptions& options, const WarpEdges& edges, Stream stream);
OPP_API void remap(const ConstImageBatch& src, const ImageBatch& dst, const Map& map, const WarpOptions& options,
                   const WarpEdges& edges, Stream stream);

/// What the images of a list have in common. `most` is the size of the largest destination.
struct ListFormat {
  Type type;
  int channels;
  Size most;
  Device device;
};

/// Warps or resizes a list. The edge repeats, and pixels outside the source's region are kept.
OPP_API void warp_list(const ImageList& list, const ListFormat& format, bool perspective, const WarpOptions& options,
                       Stream stream);
OPP_API void invert_list(const MatrixList& list, Device device, Stream stream);
/// Every image has the size `format.most`. An entry whose source is its destination is mirrored in place.
OPP_API void mirror_list(const ImageList& list, const ListFormat& format, Flip flip, const MirrorOptions& options,
                         Stream stream);

}  // namespace detail

// A job has the images of a stack, or with a list, only their largest size.

namespace cpu {
/// How far past a window the fast loads reach.
int warp_spare_bytes(const WarpJob& job);
void warp(const WarpJob& job, const ImageList* list, Stream stream);
}  // namespace cpu

namespace cuda {
void warp(const WarpJob& job, const ImageList* list, Stream stream);
}

}  // namespace opp
