#pragma once

/// @file
/// Volumes, and batches of them. docs/volumes.md explains them.

#include <cstdint>
#include <memory>
#include <vector>

#include "opp/batch.hpp"

namespace opp {

/// The size of a volume, or of a window in one.
struct Size3 {
  /// The number of voxels along x.
  std::int64_t width = 0;
  /// The number of voxels along y.
  std::int64_t height = 0;
  /// The number of voxels along z, which is that of the slices.
  std::int64_t depth = 0;

  friend constexpr bool operator==(const Size3&, const Size3&) = default;
};

/// The distance from one voxel or pixel to the next along each axis. Each is from 1e-15 to 1e15, and at most a million
/// times another.
struct VoxelSize {
  /// The distance between columns, in any unit.
  double x = 1;
  /// The distance between rows, in the same unit.
  double y = 1;
  /// The distance between slices, in the same unit. An image has no use for it.
  double z = 1;

  friend constexpr bool operator==(const VoxelSize&, const VoxelSize&) = default;
};

namespace detail {

/// The number of slices in each volume of a batch. An image has one.
struct Depths {
  std::int64_t operator[](std::int64_t index) const noexcept { return listed != nullptr ? (*listed)[index] : common; }

  std::int64_t common = 1;
  /// Null if all have the common depth.
  std::shared_ptr<const std::vector<std::int64_t>> listed = {};
};

}  // namespace detail

/// Volumes that an operation reads. A volume is one tall image that has its slices one below another, as they lie in a
/// tensor or in memory from cudaMalloc3D. So a batch of images, in any form, and a depth make a batch of volumes. It
/// owns no voxels.
/// @code
/// const ConstVolumeBatch stack(gray, 10);
/// const auto both = ConstVolumeBatch::list(std::array<ConstVolumeBatch, 2>{stack, volume});
/// assert(both.size(0).height == 48 && both[1].size().depth == 8);
/// @endcode
class OPP_API ConstVolumeBatch {
 public:
  ConstVolumeBatch() = default;

  /// Makes a volume of each image of `stacked`. `depth` is the number of slices in each, and must divide its height.
  ConstVolumeBatch(const ConstImageBatch& stacked, std::int64_t depth);

  /// Takes all slices of an `array`, which is a TexelArray, or a Texture or a Surface of one. Throws for any other
  /// view.
  /// @code
  /// const TexelArray array({64, 48, 8}, Type::u8, 1, device);
  /// assert(ConstVolumeBatch::of_array(array).size().depth == 8);
  /// @endcode
  static ConstVolumeBatch of_array(const ConstImageView& array);

  /// Gathers `volumes`, a range of batches, in their order. They may differ in size.
  template <class Range>
  static ConstVolumeBatch list(const Range& volumes) {
    return joined(std::vector<ConstVolumeBatch>(volumes.begin(), volumes.end()));
  }

  /// The number of volumes.
  std::int64_t count() const noexcept { return stacked_.count(); }

  /// Gives the volume with this `index`, as a batch. Throws if there is none.
  ConstVolumeBatch operator[](std::int64_t index) const;

  /// Gives the size of the volume with this `index`, in voxels. Throws if there is none.
  Size3 size(std::int64_t index = 0) const;

  /// The tall images, for operations that work voxel by voxel or over all voxels.
  const ConstImageBatch& stacked() const noexcept { return stacked_; }

  // For the library's own use.
  /// @cond
  const detail::Depths& depths() const noexcept { return depths_; }
  /// @endcond

 protected:
  static ConstVolumeBatch joined(const std::vector<ConstVolumeBatch>& parts);

 private:
  ConstImageBatch stacked_;
  detail::Depths depths_;
};

/// Volumes that an operation may write. No two of them overlap.
/// @code
/// const VolumeBatch stack(gray, 10);
/// multiply(stack.stacked(), 2, stack.stacked());
/// @endcode
class OPP_API VolumeBatch : public ConstVolumeBatch {
 public:
  VolumeBatch() = default;
  /// Makes a volume of each image of `stacked`. `depth` is the number of slices in each, and must divide its height.
  VolumeBatch(const ImageBatch& stacked, std::int64_t depth) : ConstVolumeBatch(stacked, depth), writable_(stacked) {}

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the same volumes, as writable ones.
  /// Gathers `volumes`, a range of writable batches, in their order.
  template <class Range>
  static VolumeBatch list(const Range& volumes) {
    std::vector<ImageBatch> stacked;
    for (const VolumeBatch& part : volumes) stacked.push_back(part.stacked());  // NOLINT(*-vector-operation)
    return {ConstVolumeBatch::list(volumes), ImageBatch::list(stacked)};
  }

  /// Gives the volume with this `index`, as a batch. Throws if there is none.
  VolumeBatch operator[](std::int64_t index) const { return {ConstVolumeBatch::operator[](index), writable_[index]}; }
  /// The tall images, for operations that work voxel by voxel.
  const ImageBatch& stacked() const noexcept { return writable_; }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  VolumeBatch(const ConstVolumeBatch& volumes, const ImageBatch& stacked)
      : ConstVolumeBatch(volumes), writable_(stacked) {}

  ImageBatch writable_;
};

}  // namespace opp
