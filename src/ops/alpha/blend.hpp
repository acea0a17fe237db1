#pragma once

#include "core/pointwise_job.hpp"

namespace opp {

/// How much of each image shows: a constant, plus a multiple of the other's alpha.
struct Shares {
  Array<double, 2> top;
  Array<double, 2> bottom;
};

/// In the order of Compositing.
inline constexpr Shares kShares[] = {{{1, 0}, {1, -1}},  {{0, 1}, {0, 0}}, {{1, -1}, {0, 0}}, {{0, 1}, {1, -1}},
                                     {{1, -1}, {1, -1}}, {{1, 0}, {1, 0}}, {{1, 0}, {0, 0}}};

struct BlendParameters {
  Shares shares;
  bool src_premultiplied;
  bool dst_premultiplied;
  /// The value of an alpha of 1.
  double opaque;
};

template <class Real, int C>
struct Blend {
  using Pixel = Array<Real, C>;

  explicit Blend(const BlendParameters& parameters)
      : top_share{static_cast<Real>(parameters.shares.top[0]), static_cast<Real>(parameters.shares.top[1])},
        bottom_share{static_cast<Real>(parameters.shares.bottom[0]), static_cast<Real>(parameters.shares.bottom[1])},
        per_level(static_cast<Real>(1 / parameters.opaque)),
        src_premultiplied(parameters.src_premultiplied),
        dst_premultiplied(parameters.dst_premultiplied) {}

  OPP_HD Pixel operator()(const Pixel& top, const Pixel& bottom) const {
    const Real top_alpha = top[C - 1] * per_level;
    const Real bottom_alpha = bottom[C - 1] * per_level;
    const Real of_top = std::fma(top_share[1], bottom_alpha, top_share[0]);
    const Real of_bottom = std::fma(bottom_share[1], top_alpha, bottom_share[0]);
    Pixel result;
    result[C - 1] = std::fma(of_top, top[C - 1], of_bottom * bottom[C - 1]);
    const Real alpha = smaller(result[C - 1] * per_level, Real{1});
    const Real scale = dst_premultiplied ? 1 : alpha == 0 ? 0 : 1 / (alpha == 0 ? 1 : alpha);
    const Real top_weight = of_top * (src_premultiplied ? 1 : top_alpha) * scale;
    const Real bottom_weight = of_bottom * (src_premultiplied ? 1 : bottom_alpha) * scale;
    for (int c = 0; c < C - 1; ++c) result[c] = std::fma(top_weight, top[c], bottom_weight * bottom[c]);
    return result;
  }

  Array<Real, 2> top_share;
  Array<Real, 2> bottom_share;
  Real per_level;
  bool src_premultiplied;
  bool dst_premultiplied;
};

template <class T, int C>
struct BlendedPixels {
  static constexpr int kInputs = 2;

  explicit BlendedPixels(const BlendParameters& parameters) : blend(parameters) {}

  OPP_HD Array<T, C> operator()(const Array<T, C>& top, const Array<T, C>& bottom) const {
    Array<RealFor<T>, C> first;
    Array<RealFor<T>, C> second;
    OPP_UNROLL
    for (int c = 0; c < C; ++c) {
      first[c] = saturate<RealFor<T>>(top[c]);
      second[c] = saturate<RealFor<T>>(bottom[c]);
    }
    const Array<RealFor<T>, C> blended = blend(first, second);
    Array<T, C> result;
    OPP_UNROLL
    for (int c = 0; c < C; ++c) result[c] = saturate<T>(blended[c]);
    return result;
  }

  Blend<RealFor<T>, C> blend;
};

using BlendTypes = TypeSet<u8, s8, u16, s16, u32, s32, Half, BFloat16, float, double>;

// The size of a job counts pixels.

namespace cpu {
void blend(const BlendParameters& parameters, const PointwiseJob& job);
}

namespace cuda {
void blend(const BlendParameters& parameters, const PointwiseJob& job);
}

}  // namespace opp
