#pragma once

#include <span>

#include "core/rows.hpp"
#include "core/texel_store.hpp"
#include "ops/color/fixed_point.hpp"
#include "ops/geometry/resize_plan.hpp"

namespace opp {

/// The cropped part of a frame, to be read as three channels in the tensor's order.
struct FramePixels {
  /// For nv12 these start at the frame's first column and row, because the crop's parity matters. Otherwise the first
  /// starts at the crop.
  SourceRows first;
  SourceRows chroma;
  int left;
  int top;
  /// The channels of the first plane, or 0 for nv12.
  int channels;
  /// Whether the first plane's red and blue are the other way round from the tensor's.
  bool swapped;
  YuvToRgb matrix;
  Texels first_texels;
  Texels chroma_texels;
};

/// One image of the tensor, and what turns levels into its values.
struct TensorImage {
  OPP_HD float normalize(int channel, u8 level) const {
    return (static_cast<float>(level) * scale - mean[channel]) / stddev[channel];
  }

  u8* data;
  s64 row_step;
  s64 channel_step;
  Type type;
  int channels;
  int width;
  int height;
  /// The picture's place.
  int left;
  int top;
  int right;
  int bottom;
  float scale;
  float mean[3];
  float stddev[3];
  u8 fill[3];
  /// For a surface, which has the planes one below another.
  Texels texels;
};

using TensorTypes = TypeSet<Half, BFloat16, float>;

struct PreprocessJob {
  FramePixels pixels;
  TensorImage tensor;
  Axis x;
  Axis y;
};

namespace cpu {
void preprocess(std::span<const PreprocessJob> jobs);
}

namespace cuda {
void preprocess(std::span<const PreprocessJob> jobs, Stream stream);
}

}  // namespace opp
