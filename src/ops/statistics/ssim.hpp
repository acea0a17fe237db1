#pragma once

// SSIM at one or several scales. A plane is one channel of one pair of images. Each scale but a first one that is not
// shrunk is a pair of float images for each plane, and leaves a sum for each tile.

#include "core/any_type.hpp"
#include "core/elementary.hpp"
#include "ops/statistics/image_pairs.hpp"

namespace opp {

inline constexpr int kSsimTaps = 11;
inline constexpr int kSsimScales = 5;
inline constexpr int kSsimTileWidth = 64;
inline constexpr int kSsimTileHeight = 16;

/// A plane at one scale.
struct SsimPlane {
  /// The border is replicated.
  template <class T>
  OPP_HD float at(int image, s64 x, s64 y) const {
    const u8* row = (image == 0 ? images.src : images.other).row(clamped<s64>(y, 0, images.size.height - 1));
    return saturate<float>(
        *reinterpret_cast<const T*>(row + clamped<s64>(x, 0, images.size.width - 1) * pixel_bytes + offset));
  }

  ImagesToCompare images;
  Type type;
  int pixel_bytes;
  int offset;
};

using SsimTypes = TypeSet<u8, s8, u16, s16, Half, BFloat16, float, double>;

/// The window's means of a, b, a^2 + b^2 and a b.
using Moments = Array<float, 4>;

OPP_HD Moments moments_of(float a, float b) { return {a, b, std::fma(a, a, b * b), a * b}; }

struct SsimJob {
  /// How many pixels a side of the scale before become one.
  OPP_HD int shrink_at(int scale) const { return scale == 0 ? first_shrink : 2; }

  OPP_HD Size size_at(Size size, int scale) const {
    const auto length = [&](s64 whole) { return (whole / first_shrink + (1 << scale) - 1) >> scale; };
    return {length(size.width), length(size.height)};
  }

  /// The pixels that have a window.
  OPP_HD Size windows_in(Size size) const { return {size.width - 2 * margin, size.height - 2 * margin}; }

  OPP_HD Size tiles_at(int scale) const {
    const Size windows = windows_in(size_at(pairs.single.size, scale));
    return {divide_up(windows.width, kSsimTileWidth), divide_up(windows.height, kSsimTileHeight)};
  }

  OPP_HD float* shrunk(int plane, int scale, int image) const {
    const Size most = size_at(pairs.single.size, scale);
    return floats[scale] + (s64{plane} * 2 + image) * most.width * most.height;
  }

  /// Scale -1 is the source.
  OPP_HD SsimPlane plane_at(int plane, int scale) const {
    SsimPlane result{pairs.at(plane / channels), type, channels * element_bytes, plane % channels * element_bytes};
    if (scale < 0 || shrink_at(scale) == 1) return result;
    result = {{{}, {}, size_at(result.images.size, scale)}, Type::f32, 4, 0};
    result.images.src.first = reinterpret_cast<const u8*>(shrunk(plane, scale, 0));
    result.images.other.first = reinterpret_cast<const u8*>(shrunk(plane, scale, 1));
    result.images.src.step = result.images.other.step = 4 * result.images.size.width;
    return result;
  }

  OPP_HD double* sums_of(int plane, int scale) const {
    return tile_sums[scale] + plane * tiles_at(scale).width * tiles_at(scale).height;
  }

  /// Only the last scale compares brightness.
  OPP_HD float similarity(const Moments& moments, bool is_last) const {
    const float squares = std::fma(moments[0], moments[0], moments[1] * moments[1]);
    const float product = moments[0] * moments[1];
    const float covariance = (moments[3] - product) * correction;
    const float above = (2 * (drops_sign ? std::fabs(covariance) : covariance) + c2) * (is_last ? 2 * product + c1 : 1);
    const float below = ((moments[2] - squares) * correction + c2) * (is_last ? squares + c1 : 1);
    return below == 0 ? 1 : above / below;
  }

  /// sum_at(scale) gives the sum over a plane's windows.
  template <class SumAt>
  OPP_HD double result(int plane, const SumAt& sum_at) const {
    const Array<double, kSsimScales> weights{0.0448, 0.2856, 0.3001, 0.2363, 0.1333};
    double product = 1;
    for (int scale = 0; scale < scales; ++scale) {
      const Size windows = windows_in(size_at(pairs.at(plane / channels).size, scale));
      const double mean = sum_at(scale) / static_cast<double>(windows.width * windows.height);
      product *= scales == 1 ? mean : exponential(weights[scale] * logarithm(larger(mean, 0.0)));
    }
    return product;
  }

  ImagePairs pairs;
  Type type;
  int element_bytes;
  int channels;
  int scales;
  int first_shrink;
  /// NPP's boxes start half their side earlier.
  bool leads;
  bool drops_sign;
  /// How far the first window's centre is from the edge.
  int margin;
  /// A shorter window has zeros at its ends.
  Array<float, kSsimTaps> taps;
  /// Brings the values near 1, so that their fourth powers fit a float.
  float unit;
  float correction;
  float c1;
  float c2;
  Array<float*, kSsimScales> floats;
  Array<double*, kSsimScales> tile_sums;
  u8* dst;
  Type dst_type;
  int dst_bytes;
};

/// Makes a scale from the one before. y counts the rows of both images of all planes.
struct ShrinkPlanes {
  OPP_HD void operator()(s64 x, s64 y) const {
    const int image = static_cast<int>(static_cast<u32>(y) / most_rows);
    y -= s64{image} * most_rows;
    const SsimPlane from = job.plane_at(image / 2, scale - 1);
    const int side = job.shrink_at(scale);
    const auto length = [&](s64 whole) { return scale == 0 ? static_cast<u32>(whole) / side : (whole + 1) / 2; };
    const s64 width = length(from.images.size.width);
    if (x >= width || y >= length(from.images.size.height)) return;
    const s64 left = x * side - (job.leads ? side / 2 : 0);
    const s64 top = y * side - (job.leads ? side / 2 : 0);
    float sum = 0;
    visit_anywhere(SsimTypes{}, from.type, [&]<class T>(T) {
      const bool is_inside = left >= 0 && left + side <= from.images.size.width;
      for (int j = 0; j < side; ++j) {
        const u8* first = (image % 2 == 0 ? from.images.src : from.images.other)
                              .row(clamped<s64>(top + j, 0, from.images.size.height - 1)) +
                          left * from.pixel_bytes + from.offset;
        // Sums of integers need no conversion of each.
        std::conditional_t<std::is_integral_v<T>, int, float> of_row = 0;
        const auto add = [&](const u8* at) { of_row += saturate<decltype(of_row)>(*reinterpret_cast<const T*>(at)); };
        if (is_inside) {
          OPP_UNROLL_BY(4)
          for (int i = 0; i < side; ++i, first += from.pixel_bytes) add(first);
        } else {
          for (int i = 0; i < side; ++i)
            add(first + (clamped<s64>(left + i, 0, from.images.size.width - 1) - left) * from.pixel_bytes);
        }
        sum += static_cast<float>(of_row);
      }
    });
    job.shrunk(image / 2, scale, image % 2)[y * width + x] = sum / static_cast<float>(side * side);
  }

  SsimJob job;
  int scale;
  u32 most_rows;
};

namespace cpu {
void sum_similarities(const SsimJob& job, int scale);
}

namespace cuda {
void sum_similarities(const SsimJob& job, int scale, Stream stream);
void finish_similarities(const SsimJob& job, Stream stream);
}  // namespace cuda

}  // namespace opp
