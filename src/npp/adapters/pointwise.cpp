#include <algorithm>
#include <cmath>

#include "npp/adapters/adapters.hpp"

namespace opp::npp {
namespace {

/// Any scale factor past this gives the same results: 0, or saturation.
int effective_shift(int scale_factor) { return std::clamp(scale_factor, -64, 64); }

Rounding rounding_of(int mode) {
  if (mode < NPP_RND_NEAR || mode > NPP_RND_ZERO)
    throw Refusal(NPP_ROUND_MODE_NOT_SUPPORTED_ERROR, "eRoundMode is " + std::to_string(mode));
  return mode == NPP_RND_NEAR        ? Rounding::nearest_even
         : mode == NPP_RND_FINANCIAL ? Rounding::nearest_away
                                     : Rounding::toward_zero;
}

/// NPP rounds most quotients to nearest, but truncates those of three types, depending on the scale factor.
Rounding quotient_rounding(Type type, int scale_factor) {
  const bool truncates = type == Type::s32c || (type == Type::s16c && scale_factor == 0) ||
                         (type == Type::s32 && (scale_factor == 0 || scale_factor > 1));
  return truncates ? Rounding::toward_zero : Rounding::nearest_even;
}

}  // namespace

void with_constants(Call& call, const Pixels& src, const Pixels& dst, ConstantOperation operation,
                    const Constants& constants, NppiSize roi, int scale_factor) {
  const ImageView from = call.view(src, roi);
  const ImageView to = call.view(dst, roi);
  const Scalar value = constants.scalar();
  ArithmeticOptions options{.shift = effective_shift(scale_factor), .keep_alpha = dst.keeps_alpha()};
  if (operation == ConstantOperation{divide}) options.rounding = quotient_rounding(dst.type(), scale_factor);
  operation(call.apart_or_in_place(from, to), value, to, options, call.stream());
}

void copy_pixels(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi) {
  std::array<ConstImageView, 4> from;
  std::array<ImageView, 4> to;
  for (int i = 0; i < src.planes(); ++i) from[i] = call.view(src, roi, i);
  for (int i = 0; i < dst.planes(); ++i) to[i] = call.view(dst, roi, i);
  for (int i = 0; i < src.planes(); ++i) {
    for (int j = 0; j < dst.planes(); ++j) from[i] = call.apart_or_in_place(from[i], to[j]);
  }
  if (dst.planes() > 1) {
    split_channels(from[0], std::span(to).first(dst.planes()), call.stream());
  } else if (src.planes() > 1) {
    merge_channels(std::span(from).first(src.planes()), to[0], call.stream());
  } else {
    copy(from[0], to[0], {.keep_alpha = dst.keeps_alpha()}, call.stream());
  }
}

void convert_pixels(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int mode, int scale_factor) {
  const ImageView from = call.view(src, roi);
  const ImageView to = call.view(dst, roi);
  const ConvertOptions options{.scale = std::ldexp(1, -std::clamp(scale_factor, -127, 149)),
                               .rounding = rounding_of(mode),
                               .keep_alpha = dst.keeps_alpha()};
  convert(call.apart_or_in_place(from, to), to, options, call.stream());
}

void copy_with_border(Call& call, const Pixels& src, const Pixels& dst, Border border, NppiSize src_size,
                      NppiSize dst_size, int top, int left, const Constants& value) {
  const ImageView from = call.view(src, src_size);
  const ImageView to = call.view(dst, dst_size);
  const PadOptions options{
      .left = left, .top = top, .border = border, .value = value.scalar(), .keep_alpha = dst.keeps_alpha()};
  if (!from.empty()) pad(call.apart(from, to), to, options, call.stream());
}

}  // namespace opp::npp
