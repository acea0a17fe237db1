#pragma once

#include <forward_list>
#include <vector>

#include "core/texel_store.hpp"
#include "opp/memory.hpp"

namespace opp {

/// Makes one call's CUDA arrays reachable by its kernels. An array without a texture or a surface gets one for the
/// length of the call's work; where that cannot be, a copy on the same GPU stands in. Other views pass unchanged.
/// Nothing here waits for the device.
class TexelBridge {
 public:
  explicit TexelBridge(Stream stream) : stream_(stream) {}
  TexelBridge(const TexelBridge&) = delete;
  TexelBridge& operator=(const TexelBridge&) = delete;
  ~TexelBridge();

  /// A view for Texels::to_read().
  ConstImageView source(const ConstImageView& view, Precision precision = Precision::exact) {
    if (!view.is_opaque()) return view;
    return view.texel_place().store->is_flat() ? with_texture(view, precision) : in_memory(view);
  }

  /// A view for Texels::to_write(), unless the kernel `splits_pixels` between its stores or keeps some of their bytes.
  ImageView destination(const ImageView& view, bool splits_pixels);

  /// The view with a texture, whatever the dimensions of its array.
  ConstImageView with_texture(const ConstImageView& view, Precision precision);
  /// The view's pixels at an address.
  ConstImageView in_memory(const ConstImageView& view);

  /// Copies to the destinations that had a stand-in.
  void finish();

 private:
  detail::TexelStore& store_for(const ConstImageView& view);

  Stream stream_;
  std::forward_list<detail::TexelStore> stores_;
  std::forward_list<Image> copies_;
  std::vector<ImagePair> pending_;
};

}  // namespace opp
