#include <algorithm>
#include <cmath>

#include "npp/adapters/adapters.hpp"
#include "ops/exchange/shuffle.hpp"
#include "ops/geometry/resize_plan.hpp"

namespace opp::npp {
namespace {

struct Levels {
  double low;
  double high;
};

Levels levels_of(Type type) {
  const double high = full_scale(type);
  return {type == Type::s16 || type == Type::s32 ? -high - 1 : 0, high};
}

/// NPP's Scale takes the ends of one range to those of another, and truncates.
void map_levels(Call& call, const Pixels& src, const Pixels& dst, Extent roi, Levels from, Levels to) {
  const ImageView result = call.view(dst, roi);
  const double scale = (to.high - to.low) / (from.high - from.low);
  ConvertOptions options{.scale = scale, .offset = to.low - from.low * scale, .keep_alpha = dst.keeps_alpha()};
  if (src.type() == Type::f32) options.rounding = Rounding::toward_zero;
  // Rounding from the middle of the values that give one level truncates, with room for the error of the scale.
  if (src.type() != Type::f32 && dst.type() == Type::u8) options.offset -= (1 - scale) / 2;
  convert(call.source(src, result), result, options, call.stream());
}

}  // namespace

void set_pixels(Call& call, const Pixels& dst, const Pixels& mask, const Constants& value, Extent roi) {
  const ImageView to = call.view(dst, roi);
  const Operand constant = value.is_given() ? value.operand() : Operand(0);
  const CopyOptions options{.keep_alpha = dst.keeps_alpha()};
  const std::optional<ConstImageView> where = call.mask(mask, to);
  where ? fill_where(constant, *where, to, options, call.stream()) : fill(constant, to, options, call.stream());
}

void set_channel(Call& call, const Pixels& dst, const Constants& value, Extent roi) {
  detail::move_first_channel(std::nullopt, value.scalar(), call.view(dst, roi), call.stream());
}

void copy_masked(Call& call, const Pixels& src, const Pixels& dst, const Pixels& mask, Extent roi) {
  const ImageView to = call.view(dst, roi);
  copy_where(call.source(src, to), call.source(mask, to), to, {.keep_alpha = dst.keeps_alpha()}, call.stream());
}

void copy_channel(Call& call, const Pixels& src, const Pixels& dst, Extent roi) {
  const ConstImageView from = call.view(src, roi);
  detail::move_first_channel(from, {}, call.view(dst, roi), call.stream());
}

void copy_shifted(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, float x, float y) {
  const ImageView to = call.view(dst, roi);
  if (!(x >= 0 && y >= 0 && std::isfinite(x) && std::isfinite(y)))
    throw Refusal(NPP_BAD_ARGUMENT_ERROR, "nDx and nDy must be finite, and cannot be negative");
  const ImageView from = call.view(src, roi);
  // NPP takes only their fractions.
  const Sampling fractions{{x - std::floor(x)}, {y - std::floor(y)}};
  detail::resize_with_ties_away(call.apart(from, to), to, {.sampling = fractions, .keep_alpha = dst.keeps_alpha()},
                                call.stream());
}

void duplicate_channel(Call& call, const Pixels& src, const Pixels& dst, Extent roi) {
  const ImageView to = call.view(dst, roi);
  const int order[] = {0, 0, 0, dst.keeps_alpha() ? kKeepChannel : 0};
  shuffle_channels(call.source(src, to), to, std::span(order).first(to.channels()), {}, call.stream());
}

void swap_channels(Call& call, const Pixels& src, const Pixels& dst, Extent roi, const int* order,
                   const Constants& value) {
  const ImageView to = call.view(dst, roi);
  const ConstImageView from = call.source(src, to);
  require_pointer(order, "aDstOrder");
  int channels[] = {0, 0, 0, kKeepChannel};
  for (int i = 0; i < (dst.keeps_alpha() ? 3 : to.channels()); ++i) {
    if (order[i] < 0 || (order[i] >= from.channels() && !value.is_given()))
      throw Refusal(NPP_CHANNEL_ORDER_ERROR, "aDstOrder has " + std::to_string(order[i]));
    channels[i] = order[i] < from.channels() ? order[i] : order[i] == 3 ? kFillChannel : kKeepChannel;
  }
  shuffle_channels(from, to, std::span(channels).first(to.channels()), {.fill = value.scalar()}, call.stream());
}

void transpose_pixels(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi) {
  const ImageView from = call.view(src, roi);
  const ImageView to = call.view(dst, NppiSize{roi.height, roi.width});
  transpose(call.apart(from, to), to, call.stream());
}

void scale_range(Call& call, const Pixels& src, const Pixels& dst, Extent roi, int /*hint*/) {
  map_levels(call, src, dst, roi, levels_of(src.type()), levels_of(dst.type()));
}

void scale_float_range(Call& call, const Pixels& src, const Pixels& dst, Extent roi, float low, float high) {
  if (!(low < high)) throw Refusal(NPP_SCALE_RANGE_ERROR, "nMax must be greater than nMin");
  const auto levels = [&](const Pixels& side) {
    return side.type() == Type::f32 ? Levels{low, high} : levels_of(side.type());
  };
  map_levels(call, src, dst, roi, levels(src), levels(dst));
}

void copy_pixels(Call& call, const Pixels& src, const Pixels& dst, Extent roi) {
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

void convert_pixels(Call& call, const Pixels& src, const Pixels& dst, Extent roi, int mode, int scale_factor) {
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
