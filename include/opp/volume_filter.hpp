#pragma once

/// @file
/// Filters and morphology of volumes. src and dst have one size and real channels, which are independent, and do not
/// overlap. The place in a window of the voxel that is made is half the window's size, rounded down.

#include <optional>

#include "opp/filter.hpp"
#include "opp/morphology.hpp"
#include "opp/volume.hpp"

namespace opp {

/// The most voxels in the window of a median or of a rank.
inline constexpr std::int64_t kMaxRankVoxels = 32768;

/// The border of the filters of volumes.
struct VolumeWindowOptions {
  /// What lies outside src along each axis, however far the window reaches.
  Border border = Border::replicate;
  /// The level of a constant border. The default is 0.
  Scalar fill = {};
};

/// The width of a Gaussian blur of volumes.
struct Gaussian3 {
  /// The standard deviation, in the unit of `spacing`, which by default is a voxel. A sigma of 0 leaves its axis as it
  /// is.
  double sigma = 1;
  /// The standard deviation along y, in the same unit; by default `sigma`.
  std::optional<double> sigma_y = {};
  /// The standard deviation along z, in the same unit; by default `sigma`.
  std::optional<double> sigma_z = {};
  /// The window's size in voxels, which is odd. By default it reaches 4 sigmas to each side, and a sigma is then at
  /// most kMaxSigma voxels.
  std::optional<Size3> window = {};
  /// The size of a voxel, in the unit of the sigmas.
  VoxelSize spacing = {};
};

/// Blurs volumes with a Gaussian. dst may have another type than src. Only the result is rounded to it.
/// @param gaussian Its sigmas, and the size of a voxel.
///
/// @code gaussian_blur(volume, {.sigma = 0.5, .spacing = {0.25, 0.25, 1}}, result_volume); @endcode
OPP_API void gaussian_blur(const ConstVolumeBatch& src, const Gaussian3& gaussian, const VolumeBatch& dst,
                           const VolumeWindowOptions& options = {}, Stream stream = {});

/// Blurs volumes by taking the mean of each window. dst may have another type than src.
/// @param window Its size in voxels, up to kMaxRectangleLength a side.
///
/// @code box_filter(volume, {5, 5, 3}, result_volume); @endcode
OPP_API void box_filter(const ConstVolumeBatch& src, Size3 window, const VolumeBatch& dst,
                        const VolumeWindowOptions& options = {}, Stream stream = {});

/// Sorts each window of a volume, with NaN last, and takes the value at one place. src and dst have one type.
/// @param window Its size in voxels.
/// @param rank The index of the value in the sorted window, so 0 gives the minimum.
///
/// @code rank_filter(volume, {3, 3, 3}, 6, result_volume); @endcode
OPP_API void rank_filter(const ConstVolumeBatch& src, Size3 window, std::int64_t rank, const VolumeBatch& dst,
                         const VolumeWindowOptions& options = {}, Stream stream = {});

/// Takes the median of each window of a volume. Of an even number of voxels, it takes the upper of the middle two.
/// @param window Its size in voxels.
///
/// @code median_filter(volume, {3, 3, 3}, result_volume); @endcode
OPP_API void median_filter(const ConstVolumeBatch& src, Size3 window, const VolumeBatch& dst,
                           const VolumeWindowOptions& options = {}, Stream stream = {});

/// The shape under which the morphology of volumes takes minima and maxima. It is a box of up to kMaxRectangleLength a
/// side, or a mask of up to kMaxWindowLength a side.
class StructuringElement3 {
 public:
  /// Makes a `box` of this size, in voxels.
  StructuringElement3(Size3 box) : size_(box) {}
  /// Makes a box of `width` by `height` by `depth` voxels.
  StructuringElement3(std::int64_t width, std::int64_t height, std::int64_t depth) : size_{width, height, depth} {}

  /// Takes the voxels where `mask`, one volume of u8 in host memory, is not 0.
  /// @code
  /// const std::uint8_t cross[3][3] = {{0, 1, 0}, {1, 1, 1}, {0, 1, 0}};  // in x and z
  /// const ConstVolumeBatch slices({cross, {3, 3}, 3, Type::u8, 1}, 3);
  /// erode(volume, StructuringElement3::mask(slices), result_volume);
  /// @endcode
  static StructuringElement3 mask(const ConstVolumeBatch& mask) {
    StructuringElement3 element(mask.size());
    element.mask_ = mask;
    return element;
  }

  /// Its size in voxels.
  Size3 size() const { return size_; }
  /// Its mask, unless it is a box.
  const std::optional<ConstVolumeBatch>& volume() const { return mask_; }

 private:
  Size3 size_;
  std::optional<ConstVolumeBatch> mask_;
};

/// Opens or closes volumes, or takes their top hat or their morphological gradient. src and dst have one type. The
/// operations, and what they do at the border, are those of images.
/// @param operation Which of those.
/// @param element The shape of the neighbourhood.
///
/// @code morphology(volume, Morphology::close, {3, 3, 3}, result_volume); @endcode
OPP_API void morphology(const ConstVolumeBatch& src, Morphology operation, const StructuringElement3& element,
                        const VolumeBatch& dst, const VolumeWindowOptions& options = {}, Stream stream = {});

/// Shrinks the bright parts of volumes, by taking the minimum under an element.
/// @param element The shape of the neighbourhood.
///
/// @code erode(volume, {3, 3, 3}, result_volume); @endcode
OPP_API void erode(const ConstVolumeBatch& src, const StructuringElement3& element, const VolumeBatch& dst,
                   const VolumeWindowOptions& options = {}, Stream stream = {});

/// Grows the bright parts of volumes, by taking the maximum under an element.
/// @param element The shape of the neighbourhood, which is not turned.
///
/// @code dilate(volume, {3, 3, 3}, result_volume); @endcode
OPP_API void dilate(const ConstVolumeBatch& src, const StructuringElement3& element, const VolumeBatch& dst,
                    const VolumeWindowOptions& options = {}, Stream stream = {});

}  // namespace opp
