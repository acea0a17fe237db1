#pragma once

// Operations that move values, or change their type or their layout.

#include <cstdint>
#include <initializer_list>
#include <span>

#include "opp/scalar.hpp"
#include "opp/view.hpp"

namespace opp {

struct CopyOptions {
  /// Leaves the last of four channels as it is in dst. Both views must then be on one device.
  bool keep_alpha = false;
};

/// Copies between views of one size, type and channel count. They may be on different devices; `stream` then belongs to
/// the GPU (to dst's, if both are GPUs). Synchronize it before the CPU reads dst, or changes a pinned or managed src.
OPP_API void copy(const ConstImageView& src, const ImageView& dst, const CopyOptions& options = {}, Stream stream = {});

struct ConvertOptions {
  double scale = 1;
  double offset = 0;
  /// How a value is rounded to an integer type, f16 or bf16.
  Rounding rounding = Rounding::nearest_even;
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
};

/// dst = src * scale + offset, in dst's type. Integer results saturate, and NaN becomes 0 in them.
/// Both types are real, or both complex.
OPP_API void convert(const ConstImageView& src, const ImageView& dst, const ConvertOptions& options = {},
                     Stream stream = {});

struct PadOptions {
  /// Where src's top left pixel goes in dst. Whatever then falls outside dst is cut off.
  std::int64_t left = 0;
  std::int64_t top = 0;
  Border border = Border::constant;
  /// The colour of a constant border.
  Scalar value = {};
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
};

/// Copies src into dst and fills the rest of dst with a border. src may be that very region of dst.
OPP_API void pad(const ConstImageView& src, const ImageView& dst, const PadOptions& options = {}, Stream stream = {});

/// Packed to planar: copies each of src's 1 to 4 channels to a one-channel image.
OPP_API void split_channels(const ConstImageView& src, std::span<const ImageView> planes, Stream stream = {});

inline void split_channels(const ConstImageView& src, std::initializer_list<ImageView> planes, Stream stream = {}) {
  split_channels(src, std::span(planes.begin(), planes.size()), stream);
}

/// Planar to packed: the reverse of split_channels.
OPP_API void merge_channels(std::span<const ConstImageView> planes, const ImageView& dst, Stream stream = {});

inline void merge_channels(std::initializer_list<ConstImageView> planes, const ImageView& dst, Stream stream = {}) {
  merge_channels(std::span(planes.begin(), planes.size()), dst, stream);
}

}  // namespace opp
