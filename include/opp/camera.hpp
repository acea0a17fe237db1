#pragma once

/// @file
/// Maps that undo a lens's distortion. docs/cameras.md has the formulas.

#include <array>
#include <optional>
#include <span>

#include "opp/batch.hpp"
#include "opp/transform.hpp"

namespace opp {

/// How a lens bends rays.
enum class LensModel {
  pinhole,  ///< OpenCV's usual model, and ROS's plumb_bob and rational_polynomial.
  fisheye,  ///< Kannala and Brandt's, which is OpenCV's fisheye and ROS's equidistant.
};

/// A camera's calibration, as OpenCV and ROS's CameraInfo give it.
struct Calibration {
  /// The intrinsic matrix K, in pixels: the rows (fx, 0, cx), (0, fy, cy) and (0, 0, 1). As in OpenCV, a skew is
  /// ignored.
  Transform camera_matrix = {};
  /// The model that `distortion` belongs to.
  LensModel model = LensModel::pinhole;
  /// The coefficients D, which have no unit: k1, k2, p1, p2, k3, k4, k5 and k6 for a pinhole, and k1 to k4 for a
  /// fisheye. Those that are left out are 0.
  std::array<double, 8> distortion = {};
  /// The matrix R, which turns the camera's rays into those of the rectified one. By default it turns nothing.
  Transform rotation = {};
  /// The intrinsic matrix of the rectified picture, or the first three columns of ROS's P. By default it is
  /// `camera_matrix`.
  std::optional<Transform> new_camera_matrix = {};
};

/// Makes maps with which remap() undoes the distortion of several cameras.
/// @param calibrations One for each image of `map`.
/// @param map Two channels of f32 or f64. Each pixel of the rectified picture gets its x and y in the camera's picture.
///
/// @code
/// const Calibration left{.camera_matrix = Transform::affine(500, 0, 320, 0, 500, 240)}, right = left;
/// const Image maps({640, 2 * 480}, Type::f32, 2, device);
/// undistortion_map(std::array{left, right}, ImageBatch::spaced(maps.crop({0, 0, 640, 480}), 2, 480 * maps.step()));
/// @endcode
OPP_API void undistortion_map(std::span<const Calibration> calibrations, const ImageBatch& map, Stream stream = {});

/// Makes the map with which remap() undoes one camera's distortion.
/// @param calibration The camera's matrices and coefficients.
///
/// @code
/// const Image map(size, Type::f32, 2, device);
/// undistortion_map({.camera_matrix = Transform::affine(500, 0, 320, 0, 500, 240), .distortion = {-0.3, 0.1}}, map);
/// remap(photo, picture, {map});
/// @endcode
inline void undistortion_map(const Calibration& calibration, const ImageBatch& map, Stream stream = {}) {
  undistortion_map(std::span(&calibration, 1), map, stream);
}

}  // namespace opp
