#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/portable.hpp"
#include "opp/texture.hpp"

namespace opp {

/// How a texture object reads its texels.
struct TextureMode {
  bool linear = false;
  bool normalized = false;
  Border border = Border::replicate;

  bool operator==(const TextureMode&) const = default;
};

/// Texels, and no objects for reaching them.
struct TexelMemory {
  int dimensions() const { return 1 + (shape.height > 0 ? 1 : 0) + (shape.depth > 0 ? 1 : 0); }
  /// Whether it is a plain two-dimensional image, which is all that the skeletons' sources and sinks reach.
  bool is_flat() const { return shape.height > 0 && shape.depth == 0; }

  ArrayShape shape;
  /// Its data is null for a CUDA array.
  ImageView first_slice;
  s64 slice_step = 0;
  cudaArray* array = nullptr;
  bool allows_surfaces = false;
};

/// What a TexelArray, a Texture or a Surface refers to.
struct detail::TexelStore : TexelMemory {
  explicit TexelStore(const TexelMemory& memory) : TexelMemory(memory) {}

  ImageView view() const { return first_slice.with_texel_place({this}); }

  /// Objects on the GPU, or 0. The first gives texels as they are, and the second filters them.
  u64 texture = 0;
  u64 filtered_texture = 0;
  u64 surface = 0;
  /// Keeps the memory alive, if OPP owns it.
  std::shared_ptr<const void> owner;

  /// The objects that Texture::handle() has made.
  std::mutex mutex;
  std::vector<std::pair<TextureMode, u64>> user_textures;
};

/// A view as a kernel reads or writes it through a texture or a surface object. Without an object, it has an address.
struct Texels {
  Texels() = default;
  Texels(const ConstImageView& view, u64 object)
      : object(object),
        left(view.texel_place().left),
        top(view.texel_place().top),
        down(view.step() < 0 ? -1 : 1),
        pixel_bytes(static_cast<u8>(view.pixel_bytes())),
        is_half(view.type() == Type::f16) {}

  /// The view has been through a TexelBridge.
  static Texels to_read(const ConstImageView& view) {
    return {view, view.is_opaque() ? view.texel_place().store->texture : 0};
  }
  static Texels to_write(const ImageView& view) {
    return {view, view.is_opaque() ? view.texel_place().store->surface : 0};
  }

  OPP_HD explicit operator bool() const { return object != 0; }

  u64 object = 0;
  int left = 0;
  int top = 0;
  /// -1 for a view that is upside down.
  s16 down = 1;
  u8 pixel_bytes = 0;
  /// The texture unit widens f16 to f32.
  bool is_half = false;
};

/// Whether the texture unit can interpolate a type.
constexpr bool is_filterable(Type type) { return type <= Type::s16 || type == Type::f16 || type == Type::f32; }

}  // namespace opp
