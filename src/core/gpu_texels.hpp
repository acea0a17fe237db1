#pragma once

// CUDA's arrays, textures and surfaces, without its headers. All act on the current device.

#include "core/texel_store.hpp"

namespace opp::gpu {

struct TextureLimits {
  int pointer_alignment;
  int step_alignment;
  Size most_pitched;
  s64 most_step;
};

TextureLimits texture_limits();
/// The largest array with the dimensions of `shape`.
ArrayShape largest_array(const ArrayShape& shape);

cudaArray* allocate_array(const ArrayShape& shape, Type type, int channels);
void free_array(cudaArray* array) noexcept;
/// Throws if OPP has no type for the array's format.
TexelMemory describe_array(cudaArray* array);

u64 create_texture(const TexelMemory& memory, const TextureMode& mode);
u64 create_surface(cudaArray* array);

/// Waits for the device, and destroys a store's objects.
void destroy_objects(const detail::TexelStore& store) noexcept;

/// Destroys a store's objects once the work that is now on the stream, or the graph that it is capturing, no longer
/// needs them. It waits for nothing: a later call finds them finished with.
void retire_objects(const detail::TexelStore& store, Stream stream) noexcept;

/// transfer() for views of which one or both are in CUDA arrays.
void transfer_texels(const ConstImageView& src, const ImageView& dst, Stream stream);

}  // namespace opp::gpu
