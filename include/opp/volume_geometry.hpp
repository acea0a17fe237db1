#pragma once

/// @file
/// Resizing and warping volumes. Voxel (i, j, k) is centred at x = i, y = j, z = k.
///
/// Source and destination have the same channels and one real type. Integers of 64 bits need Filter::nearest. The
/// source may be a 3D texture or CUDA array, from ConstVolumeBatch::of_array(). Alpha is a channel like any other.

#include "opp/volume.hpp"
#include "opp/warp.hpp"

namespace opp {

/// An affine transform of space. The default moves nothing.
struct Transform3 {
  /// The matrix, for positions in voxels: (x, y, z, 1) times its rows gives (x', y', z').
  double m[3][4] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}};
};

/// Resizes each volume of src to the size of its volume in dst. Integers are rounded twice: after the slices have been
/// resized, and after the depth has.
/// @param options By default it antialiases if any axis shrinks. It has neither `sampling` nor `zero_outside`, and a
///   cubic's b is 0.
///
/// @code
/// resize(volume, VolumeBatch(gray.crop({0, 0, 32, 16 * 24}), 16));  // to 32 x 24 x 16
/// @endcode
OPP_API void resize(const ConstVolumeBatch& src, const VolumeBatch& dst, const ResizeOptions& options = {},
                    Stream stream = {});

/// Moves, turns or scales volumes by an affine matrix.
/// @param transform Where each voxel of src goes in dst. It must not be singular.
/// @param options The filter is nearest, linear, cubic or lagrange.
///
/// @code warp(volume, result_volume, Transform3{{{1, 0, 0, 2.5}, {0, 1, 0, 0}, {0, 0, 1, -1}}}); @endcode
OPP_API void warp(const ConstVolumeBatch& src, const VolumeBatch& dst, const Transform3& transform,
                  const WarpOptions& options = {}, Stream stream = {});

/// Warps each volume of a batch by a matrix of its own.
/// @param transform A matrix for each volume, or one for all, as the 12 numbers of its rows, or as 16 that end in 0, 0,
///   0, 1. One in GPU memory that is singular, not finite or not affine gives no voxel a position.
///
/// @code warp(volume, result_volume, Each({1, 0, 0, 2.5, 0, 1, 0, 0, 0, 0, 1, -1}, 12)); @endcode
OPP_API void warp(const ConstVolumeBatch& src, const VolumeBatch& dst, const Each& transform,
                  const WarpOptions& options = {}, Stream stream = {});

/// Warps volumes by a matrix from dst to src. With a dst of one slice, that cuts any plane out of src.
/// @param transform Where in src each voxel of dst comes from.
///
/// @code
/// const Transform3 oblique{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0.1, 0, 1, 0}}};
/// warp_back(volume, VolumeBatch(gray.crop({0, 0, 64, 48}), 1), oblique);
/// @endcode
OPP_API void warp_back(const ConstVolumeBatch& src, const VolumeBatch& dst, const Transform3& transform,
                       const WarpOptions& options = {}, Stream stream = {});

/// Warps each volume of a batch by a matrix of its own from dst to src.
/// @param transform A matrix for each volume, or one for all, as for warp().
///
/// @code warp_back(volume, result_volume, Each({1, 0, 0, 2.5, 0, 1, 0, 0, 0, 0, 1, -1}, 12)); @endcode
OPP_API void warp_back(const ConstVolumeBatch& src, const VolumeBatch& dst, const Each& transform,
                       const WarpOptions& options = {}, Stream stream = {});

/// Takes each voxel of dst from any position in src, as for an elastic deformation.
/// @param map The positions, in voxels. It has dst's size, and x, y and z as three interleaved channels of f32 or f64.
///   A batch takes one map for all its volumes, or one for each.
///
/// @code
/// const Image positions({64, 8 * 48}, Type::f32, 3, device);
/// fill({31.5, 23.5, 3.5}, positions);
/// remap(volume, result_volume, ConstVolumeBatch(positions, 8));
/// @endcode
OPP_API void remap(const ConstVolumeBatch& src, const VolumeBatch& dst, const ConstVolumeBatch& map,
                   const WarpOptions& options = {}, Stream stream = {});

}  // namespace opp
