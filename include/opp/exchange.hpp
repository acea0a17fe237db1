#pragma once

// Operations that move values, or change their type or their layout.

#include <cstdint>
#include <initializer_list>
#include <span>

#include "opp/operand.hpp"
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

/// Copies the pixels for which `mask`, one channel of u8, is not 0. The views have 1 to 4 channels and one device.
OPP_API void copy_where(const ConstImageView& src, const ConstImageView& mask, const ImageView& dst,
                        const CopyOptions& options = {}, Stream stream = {});

/// Sets every pixel to a constant, which is rounded to dst's type and saturates.
OPP_API void fill(const Operand& value, const ImageView& dst, const CopyOptions& options = {}, Stream stream = {});
/// The same where `mask` is not 0.
OPP_API void fill_where(const Operand& value, const ConstImageView& mask, const ImageView& dst,
                        const CopyOptions& options = {}, Stream stream = {});

/// In the order of shuffle_channels(), a channel that gets the fill value, and one that is not touched.
inline constexpr int kFillChannel = -1;
inline constexpr int kKeepChannel = -2;

struct ShuffleOptions {
  /// One value, or one for each channel of dst.
  Scalar fill = {};
};

/// Makes channel i of dst from channel order[i] of src: {2, 1, 0} swaps red and blue, {0, 0, 0} repeats a grey, {1}
/// takes one out, and {0, 1, 2, kFillChannel} adds alpha. Both have 1 to 4 channels of one type, and may be the same
/// view.
OPP_API void shuffle_channels(const ConstImageView& src, const ImageView& dst, std::span<const int> order,
                              const ShuffleOptions& options = {}, Stream stream = {});

inline void shuffle_channels(const ConstImageView& src, const ImageView& dst, std::initializer_list<int> order,
                             const ShuffleOptions& options = {}, Stream stream = {}) {
  shuffle_channels(src, dst, std::span(order.begin(), order.size()), options, stream);
}

/// Makes src's rows dst's columns. Pixels have up to 4 channels and 32 bytes. A square image may be its own
/// destination.
OPP_API void transpose(const ConstImageView& src, const ImageView& dst, Stream stream = {});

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
