#include "cpu/parallel.hpp"
#include "ops/color/yuv.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/color/color_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/channels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {
namespace {

template <int C>
void convert_pixels(const YuvToRgb& matrix, const u8* luma, const u8* chroma, s64 begin, s64 end, u8* out) {
  for (s64 x = begin; x < end; ++x, out += C) {
    for (int c = 0; c < C; ++c)
      out[c] = c == 3 ? 255 : saturate<u8>(matrix.level(c, luma[x], chroma[x & ~1], chroma[x | 1]));
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Converts an even number of pixels, at least a vector's worth, that start at a U, V pair.
template <int C>
void convert_vectors(const YuvToRgb& matrix, const u8* luma, const u8* chroma, s64 count, u8* out) {
  const hn::ScalableTag<u8> d8;
  const hn::Repartition<s16, decltype(d8)> d16;
  const hn::Repartition<s32, decltype(d8)> d32;
  using V32 = hn::Vec<decltype(d32)>;
  const auto pair = [&](s32 first, s32 second) HWY_ATTR {
    return hn::BitCast(d16,
                       hn::Set(d32, bits_as<s32>(Array<s16, 2>{static_cast<s16>(first), static_cast<s16>(second)})));
  };
  const auto even_luma = pair(matrix.luma, 0);
  const auto odd_luma = pair(0, matrix.luma);
  hn::Vec<decltype(d16)> from_chroma[3];
  V32 bias[3];
  for (int c = 0; c < 3; ++c) {
    from_chroma[c] = pair(matrix.from_u[c], matrix.from_v[c]);
    bias[c] = hn::Set(d32, matrix.bias[c]);
  }

  const auto lanes = static_cast<s64>(hn::Lanes(d8));
  for (s64 next = 0; next < count; next += lanes) {
    const s64 x = smaller(next, count - lanes);
    prefetch_ahead<1>(luma + x);
    prefetch_ahead<1>(chroma + x);
    const auto ys = hn::LoadU(d8, luma + x);
    const auto uvs = hn::LoadU(d8, chroma + x);
    // Each 32-bit lane holds two pixels' luma, or the U and V that they share.
    hn::Vec<decltype(d16)> levels[3][2];
    for (int half = 0; half < 2; ++half) {
      const auto y = widen_half(d8, ys, half);
      const auto uv = widen_half(d8, uvs, half);
      const V32 even = add_pair_products(d32, hn::Zero(d32), y, even_luma);
      const V32 odd = add_pair_products(d32, hn::Zero(d32), y, odd_luma);
      for (int c = 0; c < 3; ++c) {
        const V32 shared = add_pair_products(d32, bias[c], uv, from_chroma[c]);
        // The shifts put the even pixel's level in the lane's low half, and the odd pixel's in its high half.
        levels[c][half] = hn::OddEven(hn::BitCast(d16, hn::ShiftLeft<16 - YuvToRgb::kBits>(hn::Add(odd, shared))),
                                      hn::BitCast(d16, hn::ShiftRight<YuvToRgb::kBits>(hn::Add(even, shared))));
      }
    }
    hn::Vec<decltype(d8)> channels[C];
    for (int c = 0; c < C; ++c) channels[c] = c == 3 ? hn::Set(d8, 255) : join_halves(d8, levels[c][0], levels[c][1]);
    store_pixels(d8, channels, out + x * C);
  }
}
#endif

template <int C>
void convert_row(const YuvToRgb& matrix, const u8* luma, const u8* chroma, s64 begin, s64 end, u8* out) {
#if HWY_TARGET != HWY_SCALAR
  const s64 first = round_up(begin, 2);
  const s64 last = end & ~1;
  if (last - first >= static_cast<s64>(hn::Lanes(hn::ScalableTag<u8>()))) {
    convert_pixels<C>(matrix, luma, chroma, begin, first, out);
    convert_vectors<C>(matrix, luma + first, chroma + first, last - first, out + (first - begin) * C);
    convert_pixels<C>(matrix, luma, chroma, last, end, out + (last - begin) * C);
    return;
  }
#endif
  convert_pixels<C>(matrix, luma, chroma, begin, end, out);
}

}  // namespace

void convert_nv12_row(const YuvToRgb& matrix, const u8* luma, const u8* chroma, s64 x, s64 count, int channels,
                      u8* out) {
  (channels == 3 ? convert_row<3> : convert_row<4>)(matrix, luma, chroma, x, x + count, out);
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(convert_nv12_row);

void nv12_row_to_rgb(const YuvToRgb& matrix, const u8* luma, const u8* chroma, s64 x, s64 count, int channels,
                     u8* out) {
  HWY_DYNAMIC_DISPATCH(convert_nv12_row)(matrix, luma, chroma, x, count, channels, out);
}

void nv12_to_rgb(const YuvToRgb& matrix, const ConstFrame& src, const ImageView& dst) {
  for_each_stretch(dst.size(), 2 * dst.pixel_bytes(), [&](s64 x, s64 y, s64 count) {
    nv12_row_to_rgb(matrix, src.plane(0).row<u8>(y), src.plane(1).row<u8>(y / 2), x, count, dst.channels(),
                    dst.row<u8>(y) + x * dst.channels());
  });
}

}  // namespace opp::cpu
#endif
