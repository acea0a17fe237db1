#pragma once

// The arguments have been checked, and are not empty.

#include "opp/exchange.hpp"
#include "ops/exchange/padding.hpp"

namespace opp::cpu {

void copy(const ConstImageView& src, const ImageView& dst, bool keep_alpha);
void convert(const ConstImageView& src, const ImageView& dst, const ConvertOptions& options);
void pad(const Padding& padding, const ImageView& dst, bool keep_alpha);
void split_channels(const ConstImageView& src, std::span<const ImageView> planes);
void merge_channels(std::span<const ConstImageView> planes, const ImageView& dst);

}  // namespace opp::cpu

namespace opp::cuda {

void copy(const ConstImageView& src, const ImageView& dst, bool keep_alpha, Stream stream);
/// One of the two, or both, is in a CUDA array and has been through a TexelBridge.
void copy_texels(const ConstImageView& src, const ImageView& dst, bool keep_alpha, Stream stream);
void convert(const ConstImageView& src, const ImageView& dst, const ConvertOptions& options, Stream stream);
void pad(const Padding& padding, const ImageView& dst, bool keep_alpha, Stream stream);
void split_channels(const ConstImageView& src, std::span<const ImageView> planes, Stream stream);
void merge_channels(std::span<const ConstImageView> planes, const ImageView& dst, Stream stream);

}  // namespace opp::cuda
