#pragma once

/// @file
/// CUDA arrays, textures and surfaces. Each is a view, which can be cropped or turned upside down and is valid while
/// the object lives. Copies of an object share it. On the CPU all three are ordinary memory.
///
/// copy(), resize(), the warps, remap(), preprocess() and sample() read an array on a GPU in place. docs/textures.md
/// says when that is faster.

#include <cstdint>
#include <memory>

#include "opp/batch.hpp"
#include "opp/geometry.hpp"
#include "opp/scalar.hpp"
#include "opp/view.hpp"

struct cudaArray;

namespace opp {

/// The size of a CUDA array.
struct ArrayShape {
  /// The width in texels.
  std::int64_t width = 0;
  /// The height in texels. As in CUDA, 0 makes the array one-dimensional.
  std::int64_t height = 0;
  /// The number of slices. As in CUDA, 0 makes a single one.
  std::int64_t depth = 0;
  /// Whether `depth` counts separate layers, between which nothing is interpolated.
  bool layered = false;

  friend constexpr bool operator==(const ArrayShape&, const ArrayShape&) = default;
};

/// A CUDA array. Its texels have 1, 2 or 4 channels, each an integer or a float of up to 32 bits. As a view, it is its
/// first slice.
/// @code
/// const TexelArray layers({.width = 640, .height = 480, .depth = 2, .layered = true}, Type::u8, 4, device);
/// copy(sprite, layers.slice(1));
/// @endcode
class OPP_API TexelArray : public ImageView {
 public:
  /// Keeps views from being made of a temporary object.
  static constexpr bool kOwnsPixels = true;

  TexelArray() = default;
  /// Allocates an array of this `shape` on `device`, with a number of `channels` of one `type`. It starts
  /// uninitialised.
  TexelArray(const ArrayShape& shape, Type type, int channels, Device device = {});

  /// Refers to an `array` on `device` that someone else owns, such as one mapped from OpenGL or Vulkan.
  static TexelArray wrap(cudaArray* array, Device device = Device::best());
  /// Treats linear memory as an array of this `shape`. It starts with `first_slice`, and the slices are `slice_step`
  /// bytes apart. They may have 3 channels.
  /// @code
  /// const TexelArray slices = TexelArray::wrap(voxels.crop({0, 0, 64, 48}), {64, 48, 8}, 48 * voxels.step());
  /// @endcode
  static TexelArray wrap(const ImageView& first_slice, const ArrayShape& shape, std::int64_t slice_step);

  /// Its size.
  ArrayShape shape() const noexcept;
  /// Gives the layer, or the plane of a volume, with this `index`.
  ImageView slice(std::int64_t index) const;
  /// The cudaArray_t, or null for linear memory.
  cudaArray* handle() const noexcept;

 private:
  friend class Texture;
  friend class Surface;
  explicit TexelArray(std::shared_ptr<detail::TexelStore> store);

  std::shared_ptr<detail::TexelStore> store_;
};

/// How sample() and a texture object read between and outside the texels.
struct SampleOptions {
  /// Filter::nearest or Filter::linear.
  Filter filter = Filter::linear;
  /// What lies outside. CUDA's address modes clamp, wrap, mirror and border are replicate, wrap, symmetric and
  /// constant.
  Border border = Border::replicate;
  /// The colour of a constant border, and the result for a coordinate that is NaN or infinite, in src's levels. The
  /// default is 0.
  Scalar fill = {};
  /// Whether coordinates run from 0 to 1, and not from 0 to the length. The number of a layer never does.
  bool normalized = false;
  /// Whether the texture unit may do the filtering.
  Precision precision = Precision::exact;
};

/// Texture objects over an array, which they keep alive, or over an image, which must outlive them. Like freeing GPU
/// memory, destroying the last copy waits for the device.
/// @code
/// const Texture texture(sprite);
/// const Image turned(size, Type::u8, 4, device);
/// rotate(texture, turned, 15, {.precision = Precision::fast});
/// const std::uint64_t for_my_kernel = texture.handle({.filter = Filter::linear});
/// @endcode
class OPP_API Texture : public ConstImageView {
 public:
  /// Keeps views from being made of a temporary object.
  static constexpr bool kOwnsPixels = true;

  Texture() = default;
  /// Lays a texture over an `array`.
  explicit Texture(const TexelArray& array);
  /// Lays a texture over an `image` in pitched memory, and copies nothing. Throws, with the reason, if the GPU cannot
  /// do that for this memory.
  explicit Texture(const ConstImageView& image);

  /// A cudaTextureObject_t for your own kernels, which lives as long as this texture; 0 on the CPU. With the linear
  /// filter it reads 8- and 16-bit integers as floats from 0 (or -1) to 1. Throws if the hardware lacks an option.
  std::uint64_t handle(const SampleOptions& options = {.filter = Filter::nearest}) const;

 private:
  explicit Texture(std::shared_ptr<detail::TexelStore> store);

  std::shared_ptr<detail::TexelStore> store_;
};

/// A surface object over an array, which it keeps alive. Destroying the last copy waits for the device.
/// @code
/// const TexelArray array({640, 480}, Type::u8, 4, device);
/// const Surface surface(array);
/// rotate(sprite, surface, 15);
/// @endcode
class OPP_API Surface : public ImageView {
 public:
  /// Keeps views from being made of a temporary object.
  static constexpr bool kOwnsPixels = true;

  Surface() = default;
  /// Lays a surface over an `array`.
  explicit Surface(const TexelArray& array);

  /// The cudaSurfaceObject_t; 0 for linear memory.
  std::uint64_t handle() const noexcept;

 private:
  std::shared_ptr<detail::TexelStore> store_;
};

/// Reads an image or an array at any points, as a texture fetch does. One source, or one image of points, may serve a
/// whole batch.
/// @param src Any image takes two coordinates, and an image of one row takes one. With as many coordinates as its array
///   has dimensions, a view must be the whole array.
/// @param points f32, with a channel for each dimension: x; x, y; or x, y, z. They are in CUDA's coordinates, where
///   texel i spans i to i + 1. In a layered array the last is the layer, which is rounded and clamped.
/// @param dst f32, with the size of `points` and the channels of src. Values are not scaled: a u8 texel of 255 gives
///   255.
///
/// @code
/// const Image points(size, Type::f32, 2, device);
/// fill({10.5, 20.5}, points);  // the centre of pixel (10, 20)
/// sample(gray, points, values);
/// @endcode
OPP_API void sample(const ConstImageBatch& src, const ConstImageBatch& points, const ImageBatch& dst,
                    const SampleOptions& options = {}, Stream stream = {});

}  // namespace opp
