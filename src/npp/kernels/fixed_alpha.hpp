#pragma once

// NPP's compositing of u8 and u16, which is in fixed point. An alpha is a share of 256 or of 65536, and not of the
// highest value. Every product is rounded to nearest, with ties down.

#include "core/pointwise_job.hpp"
#include "opp/alpha.hpp"

namespace opp {

struct FixedCompositing {
  /// How much of an image shows: `whole` times all, and `other` times the other image's alpha.
  struct Share {
    s32 whole;
    s32 other;
  };

  Share top;
  Share bottom;
  bool src_premultiplied;
  /// Whether top is multiplied by its alpha and then by its share, and not by their product.
  bool top_in_two_steps;
  /// Whether the two images' parts are added before they are rounded.
  bool rounds_once;
  /// Those of images that have no alpha of their own.
  Array<u32, 2> alphas;
};

template <class T>
class FixedWeights {
 public:
  static constexpr int kInputs = 2;
  static constexpr int kBits = 8 * sizeof(T);
  static constexpr u32 kOne = 1U << kBits;

  /// Within a 512th of opaque, an alpha counts one more, so that the highest leaves a colour as it is.
  static OPP_HD u32 factor_of(u32 alpha) { return alpha + (512 * alpha >= 511U * kHighest<T> ? 1 : 0); }

  OPP_HD FixedWeights(const FixedCompositing& how, u32 top_alpha, u32 bottom_alpha) {
    const u32 a = factor_of(top_alpha);
    const u32 b = factor_of(bottom_alpha);
    const u32 top_share = how.top.whole * kOne + how.top.other * b;
    const u32 bottom_share = how.bottom.whole * kOne + how.bottom.other * a;
    const u32 of_top = product(a, top_share);
    const u32 of_bottom = product(b, bottom_share);
    first_ = how.top_in_two_steps ? a : kOne;
    top_ = how.src_premultiplied || how.top_in_two_steps ? top_share : of_top;
    bottom_ = how.src_premultiplied ? bottom_share : of_bottom;
    carried_ = how.rounds_once ? kOne - 1 : 0;
    top_half_ = how.rounds_once ? 0 : kHalf;
    const bool are_independent = how.top.other == 0 && how.bottom.other == 0;
    alpha_ = are_independent ? top_alpha + how.bottom.whole * bottom_alpha : of_top + of_bottom;
  }

  OPP_HD T operator()(T top, T bottom) const {
    const u32 part = ((top * first_ + kHalf) >> kBits) * top_ + top_half_;
    return saturate<T>((part >> kBits) + ((bottom * bottom_ + kHalf + (part & carried_)) >> kBits));
  }

  OPP_HD T alpha() const { return saturate<T>(alpha_); }

 private:
  static constexpr u32 kHalf = kOne / 2 - 1;

  /// Only 1 times 1 is too much for 32 bits.
  static OPP_HD u32 product(u32 a, u32 b) { return kBits == 16 && (a & b) >= kOne ? kOne : (a * b + kHalf) >> kBits; }

  u32 first_;
  u32 top_;
  u32 bottom_;
  u32 carried_;
  u32 top_half_;
  u32 alpha_;
};

/// For pixels whose last channel is alpha.
template <class T, int C>
struct FixedBlend {
  static constexpr int kInputs = 2;

  OPP_HD Array<T, C> operator()(const Array<T, C>& top, const Array<T, C>& bottom) const {
    const FixedWeights<T> weights(how, top[C - 1], bottom[C - 1]);
    Array<T, C> result;
    OPP_UNROLL_ALL
    for (int c = 0; c < C - 1; ++c) result[c] = weights(top[c], bottom[c]);
    result[C - 1] = weights.alpha();
    return result;
  }

  FixedCompositing how;
};

/// Calls visitor(Unit{}, functor). A unit is a pixel of 2 or 4 channels with its alpha, or else one element.
template <class Visitor>
void visit_fixed_blend(const FixedCompositing& how, Type type, int unit_channels, const Visitor& visitor) {
  TypeSet<u8, u16>::visit(type, [&]<class T>(T) {
    if (unit_channels == 1) return visitor(T{}, FixedWeights<T>(how, how.alphas[0], how.alphas[1]));
    visit_int<2, 4>(unit_channels,
                    [&]<int C>(std::integral_constant<int, C>) { visitor(Array<T, C>{}, FixedBlend<T, C>{how}); });
  });
}

// The size of a job counts units.

namespace cpu {
void blend_fixed(const FixedCompositing& how, int unit_channels, const PointwiseJob& job);
}

namespace cuda {
void blend_fixed(const FixedCompositing& how, int unit_channels, const PointwiseJob& job);
}

namespace detail {
/// opp::composite() with a premultiplied result. The images have one shape, and u8 or u16.
OPP_API void composite_in_fixed_point(const ConstImageView& top, const ConstImageView& bottom, const ImageView& dst,
                                      const CompositeOptions& options, Stream stream);
}  // namespace detail

}  // namespace opp
