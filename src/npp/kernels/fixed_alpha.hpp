#pragma once

// NPP's compositing of integers, which is in fixed point. An alpha is a share of a power of two, and not of the highest
// value. Every product is rounded to nearest, with ties down, but a negative colour ends about a level lower.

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
  Array<s64, 2> alphas;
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

/// The same for the signed types and u32.
template <class T>
class WideWeights {
 public:
  static constexpr int kInputs = 2;

  OPP_HD WideWeights(const FixedCompositing& how, T top_alpha, T bottom_alpha) : rounds_once_(how.rounds_once) {
    const Weight a = factor_of(top_alpha);
    const Weight b = factor_of(bottom_alpha);
    const Weight of_top = part(a, how.top, b);
    const Weight of_bottom = part(b, how.bottom, a);
    top_ = how.src_premultiplied ? share(how.top, b) : of_top;
    bottom_ = how.src_premultiplied ? share(how.bottom, a) : of_bottom;
    is_top_whole_ = how.src_premultiplied && how.top.other == 0;
    is_bottom_whole_ = how.src_premultiplied && how.bottom.other == 0;
    const bool is_top_alone = how.top.other == 0 && how.bottom.whole == 0;
    alpha_ = is_top_alone ? top_alpha : of_top + of_bottom;
  }

  OPP_HD T operator()(T top, T bottom) const {
    const Product first = Product{top} * top_;
    const Product second = Product{bottom} * bottom_;
    return saturate<T>(rounds_once_ ? rounded(first + second)
                                    : rounded(first, is_top_whole_) + rounded(second, is_bottom_whole_));
  }

  OPP_HD T alpha() const { return saturate<T>(alpha_); }

 private:
  using Weight = std::conditional_t<sizeof(T) == 4, s64, s32>;
  using Product = std::conditional_t<sizeof(T) == 4, __int128_t, std::conditional_t<sizeof(T) == 2, s64, s32>>;
  static constexpr int kBits = 8 * sizeof(T) - (std::is_signed_v<T> ? 1 : 0);
  static constexpr Weight kOne = Weight{1} << kBits;

  static OPP_HD Weight factor_of(Weight alpha) { return alpha + (512 * alpha >= 511 * (kOne - 1) ? 1 : 0); }

  static OPP_HD Weight rounded(Product product, bool is_whole = false) {
    const Weight half = is_whole ? 0 : kOne / 2 - 1;
    return static_cast<Weight>((product + (product < 0 ? -half : half)) >> kBits);
  }

  /// With 32 bits, NPP takes an alpha from the highest value. For an opaque one it gets -1, which is not followed.
  static OPP_HD Weight share(FixedCompositing::Share shown, Weight other) {
    const Weight exact = shown.whole * kOne + shown.other * other;
    return sizeof(T) == 4 && shown.other < 0 ? larger<Weight>(exact - 1, 0) : exact;
  }

  static OPP_HD Weight part(Weight own, FixedCompositing::Share shown, Weight other) {
    return static_cast<Weight>((Product{own} * share(shown, other) + (kOne / 2 - 1)) >> kBits);
  }

  bool rounds_once_;
  bool is_top_whole_;
  bool is_bottom_whole_;
  Weight top_;
  Weight bottom_;
  Weight alpha_;
};

template <class T>
using WeightsOf = std::conditional_t<std::is_signed_v<T> || sizeof(T) == 4, WideWeights<T>, FixedWeights<T>>;

/// For pixels whose last channel is alpha.
template <class T, int C>
struct FixedBlend {
  static constexpr int kInputs = 2;

  OPP_HD Array<T, C> operator()(const Array<T, C>& top, const Array<T, C>& bottom) const {
    const WeightsOf<T> weights(how, top[C - 1], bottom[C - 1]);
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
  TypeSet<u8, s8, u16, s16, u32, s32>::visit(type, [&]<class T>(T) {
    if (unit_channels == 1)
      return visitor(T{}, WeightsOf<T>(how, static_cast<T>(how.alphas[0]), static_cast<T>(how.alphas[1])));
    if (unit_channels == 2) return visitor(Array<T, 2>{}, FixedBlend<T, 2>{how});
    // NPP has no four channels of s8 or s16.
    if constexpr (std::is_unsigned_v<T> || sizeof(T) == 4) visitor(Array<T, 4>{}, FixedBlend<T, 4>{how});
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
/// opp::composite() with a premultiplied result. The images have one shape, and integers of up to 32 bits.
OPP_API void composite_in_fixed_point(const ConstImageView& top, const ConstImageView& bottom, const ImageView& dst,
                                      const CompositeOptions& options, Stream stream);
}  // namespace detail

}  // namespace opp
