#pragma once

/// @file
/// Operations that move values, or change their type or their layout. Images have any number of channels.

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "opp/batch.hpp"
#include "opp/operand.hpp"
#include "opp/scalar.hpp"

namespace opp {

/// The options of the copies and the fills.
struct CopyOptions {
  /// Leaves the last of four channels as it is in dst. Both views must then be on one device.
  bool keep_alpha = false;
};

/// Copies between images of one size, type and channel count, of which either may be interleaved or planar. They may be
/// on different devices; `stream` then belongs to the GPU (to dst's, if both are GPUs). Synchronize it before the CPU
/// reads dst, or changes a pinned or managed src.
/// @code
/// const Image on_host(size, Type::u8, 3);
/// copy(photo, on_host, {}, stream);
/// synchronize(device, stream);
/// @endcode
OPP_API void copy(const ConstImageBatch& src, const ImageBatch& dst, const CopyOptions& options = {},
                  Stream stream = {});

/// Copies the pixels that a mask selects, and leaves the others as they are in dst.
/// @param mask One channel of u8, which selects where it is not 0. A mask of one row serves all rows, and one of one
///   column all columns. A planar one has a plane for each channel.
///
/// @code copy_where(photo, mask, picture); @endcode
OPP_API void copy_where(const ConstImageBatch& src, const ConstImageBatch& mask, const ImageBatch& dst,
                        const CopyOptions& options = {}, Stream stream = {});

/// Sets every pixel to a constant.
/// @param value The constant, which is rounded to dst's type and saturates. With an Each, each image has its own.
///
/// @code fill({124, 116, 104}, picture); @endcode
OPP_API void fill(const Operand& value, const ImageBatch& dst, const CopyOptions& options = {}, Stream stream = {});

/// Sets the pixels that a mask selects to a constant.
/// @param value The constant, as for fill().
/// @param mask One channel of u8, as for copy_where().
///
/// @code fill_where({255, 0, 0}, mask, picture); @endcode
OPP_API void fill_where(const Operand& value, const ConstImageBatch& mask, const ImageBatch& dst,
                        const CopyOptions& options = {}, Stream stream = {});

/// In the order of shuffle_channels(), the index for a channel that gets the fill value.
inline constexpr int kFillChannel = -1;

/// In the order of shuffle_channels(), the index for a channel that stays as it is in dst.
inline constexpr int kKeepChannel = -2;

/// The options of shuffle_channels().
struct ShuffleOptions {
  /// The level that a kFillChannel gets: one for all, or one for each channel of dst. The default is 0.
  Scalar fill = {};
};

/// Reorders, repeats, drops or adds channels. src and dst have one type, and may be the same images.
/// @param order For each channel of dst, the index of a channel of src. {2, 1, 0} swaps red and blue, {0, 0, 0} repeats
///   a grey, {1} takes one out, and {0, 1, 2, kFillChannel} adds alpha.
///
/// @code shuffle_channels(photo, picture, std::vector{2, 1, 0}); @endcode
OPP_API void shuffle_channels(const ConstImageBatch& src, const ImageBatch& dst, std::span<const int> order,
                              const ShuffleOptions& options = {}, Stream stream = {});

/// Reorders channels by an order that is written in the call.
/// @code shuffle_channels(photo, sprite, {0, 1, 2, kFillChannel}, {.fill = 255}); @endcode
inline void shuffle_channels(const ConstImageBatch& src, const ImageBatch& dst, std::initializer_list<int> order,
                             const ShuffleOptions& options = {}, Stream stream = {}) {
  shuffle_channels(src, dst, std::span(order.begin(), order.size()), options, stream);
}

/// Makes src's rows dst's columns. A square image may be its own destination.
/// @code transpose(photo.crop({0, 0, 120, 160}), thumbnail); @endcode
OPP_API void transpose(const ConstImageBatch& src, const ImageBatch& dst, Stream stream = {});

/// The options of convert().
struct ConvertOptions {
  /// The factor that each value is multiplied by.
  double scale = 1;
  /// What is added after that, in dst's levels.
  double offset = 0;
  /// How a value is rounded to an integer type, f16 or bf16.
  Rounding rounding = Rounding::nearest_even;
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
};

/// Converts images to dst's type and layout: `src * scale + offset`. Integer results saturate, and NaN becomes 0 in
/// them. Both types are real, or both complex.
/// @code convert(gray, values, {.scale = 1.0 / 255}); @endcode
OPP_API void convert(const ConstImageBatch& src, const ImageBatch& dst, const ConvertOptions& options = {},
                     Stream stream = {});

/// Converts images with constants that may differ for each channel and each image, and may lie in GPU memory.
/// @param scale A real constant, in place of the scale of `options`.
/// @param offset A real constant, in place of the offset of `options`.
///
/// @code convert(photo, {1.2, 1, 0.8}, 0, picture); @endcode
OPP_API void convert(const ConstImageBatch& src, const Operand& scale, const Operand& offset, const ImageBatch& dst,
                     const ConvertOptions& options = {}, Stream stream = {});

/// Where pad() puts the image, and what it surrounds it with.
struct PadOptions {
  /// The column of dst that src starts in, in pixels. Whatever then falls outside dst is cut off.
  std::int64_t left = 0;
  /// The row of dst that src starts in, in pixels.
  std::int64_t top = 0;
  /// What surrounds src.
  Border border = Border::constant;
  /// The colour of a constant border, in dst's levels. The default is 0.
  Scalar value = {};
  /// Leaves the last of four channels as it is in dst.
  bool keep_alpha = false;
};

/// Copies src into dst and fills the rest of dst with a border. src may be that very region of dst.
/// @code pad(thumbnail, picture, {.left = 240, .top = 180, .border = Border::mirror}); @endcode
OPP_API void pad(const ConstImageBatch& src, const ImageBatch& dst, const PadOptions& options = {}, Stream stream = {});

/// Copies each channel of a batch to images of its own. If those are evenly spaced, copy() does the same.
/// @param planes For each channel of src, a batch of images of one channel.
///
/// @code
/// split_channels(photo.crop({0, 0, 640, 160}), std::vector<ImageBatch>{
///     gray.crop({0, 0, 640, 160}), gray.crop({0, 160, 640, 160}), gray.crop({0, 320, 640, 160})});
/// @endcode
OPP_API void split_channels(const ConstImageBatch& src, const std::vector<ImageBatch>& planes, Stream stream = {});

/// Copies each channel of one image to an image of its own.
/// @param planes For each channel of src, an image of one channel.
///
/// @code
/// const Image blue(size, Type::u8, 1, device);
/// split_channels(photo, std::array{gray.view(), mask.view(), blue.view()});
/// @endcode
OPP_API void split_channels(const ConstImageBatch& src, std::span<const ImageView> planes, Stream stream = {});

/// Interleaves batches of one channel, which is the reverse of split_channels().
/// @param planes For each channel of dst, a batch of images of one channel.
///
/// @code merge_channels(std::vector<ConstImageBatch>{gray, gray, mask}, picture); @endcode
OPP_API void merge_channels(const std::vector<ConstImageBatch>& planes, const ImageBatch& dst, Stream stream = {});

/// Interleaves single images of one channel.
/// @param planes For each channel of dst, an image of one channel.
///
/// @code merge_channels(std::array<ConstImageView, 3>{gray, gray, mask}, picture); @endcode
OPP_API void merge_channels(std::span<const ConstImageView> planes, const ImageBatch& dst, Stream stream = {});

}  // namespace opp
