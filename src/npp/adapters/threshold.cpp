#include "npp/adapters/adapters.hpp"

namespace opp::npp {
namespace {

Limit limit_of(const Constants& level, const Constants& value) {
  return {level.scalar(), value.is_given() ? std::optional<Operand>(value.scalar()) : std::nullopt};
}

Refusal bad_comparison(int comparison) {
  return {NPP_NOT_SUPPORTED_MODE_ERROR, "eComparisonOperation is " + std::to_string(comparison)};
}

void run_compare(Call& call, const Pixels& src, const Operand& value, const ImageView& dst, int comparison,
                 float tolerance) {
  constexpr Comparison kComparisons[] = {Comparison::less, Comparison::less_equal, Comparison::equal,
                                         Comparison::greater_equal, Comparison::greater};
  if (comparison < NPP_CMP_LESS || comparison > NPP_CMP_GREATER) throw bad_comparison(comparison);
  compare(call.source(src, dst), kComparisons[comparison], value, dst,
          {.tolerance = tolerance, .ignore_alpha = src.keeps_alpha()}, call.stream());
}

}  // namespace

void threshold_once(Call& call, const Pixels& src, const Pixels& dst, Extent roi, const Constants& level,
                    const Constants& value, int comparison) {
  const ImageView to = call.view(dst, roi);
  const ConstImageView from = call.source(src, to);
  if (comparison != NPP_CMP_LESS && comparison != NPP_CMP_GREATER) throw bad_comparison(comparison);
  ThresholdOptions options{.keep_alpha = dst.keeps_alpha()};
  (comparison == NPP_CMP_LESS ? options.below : options.above) = limit_of(level, value);
  threshold(from, to, options, call.stream());
}

void threshold_twice(Call& call, const Pixels& src, const Pixels& dst, Extent roi, const Constants& low,
                     const Constants& below, const Constants& high, const Constants& above) {
  const ImageView to = call.view(dst, roi);
  threshold(call.source(src, to), to, {limit_of(low, below), limit_of(high, above), dst.keeps_alpha()}, call.stream());
}

void threshold_of_difference(Call& call, int type, int channels, const void* src1, int src1_step, const void* src2,
                             int src2_step, void* dst, int dst_step, Extent roi, const void* level, const void* value) {
  constexpr Type kTypes[] = {Type::u8,  Type::s8,  Type::u16, Type::s16, Type::u32, Type::s32,
                             Type::u64, Type::s64, Type::f16, Type::f32, Type::f64};
  constexpr Layout kLayouts[] = {Layout::C1, Layout::C2, Layout::C3, Layout::C4, Layout::AC4};
  if (type < NPP_8U || type > NPP_64F || type == NPP_16F)
    throw Refusal(NPP_DATA_TYPE_ERROR, "eSrcDstType is " + std::to_string(type));
  if (channels < NPP_CH_1 || channels > NPP_CH_A4)
    throw Refusal(NPP_CHANNEL_ERROR, "eSrcDstChannels is " + std::to_string(channels));
  const Pixels first("pSrc1", src1, src1_step, kTypes[type], kLayouts[channels]);
  const Pixels second("pSrc2", src2, src2_step, kTypes[type], kLayouts[channels]);
  const Pixels result("pDst", dst, dst_step, kTypes[type], kLayouts[channels]);
  for (const Pixels& image : {first, second, result}) call.locate(image);
  const ImageView to = call.view(result, roi);
  const int count = result.keeps_alpha() ? 3 : to.channels();
  const Limit above = limit_of({"pThreshold", level, to.type(), count}, {"pvalue", value, to.type(), count});
  threshold_difference(call.source(first, to), call.source(second, to), to,
                       {.above = above, .keep_alpha = result.keeps_alpha()}, call.stream());
}

void threshold_of_difference_in_place(Call& call, int type, int channels, void* src_dst, int src_dst_step,
                                      const void* src2, int src2_step, Extent roi, const void* level,
                                      const void* value) {
  threshold_of_difference(call, type, channels, src_dst, src_dst_step, src2, src2_step, src_dst, src_dst_step, roi,
                          level, value);
}

void compare_images(Call& call, const Pixels& src1, const Pixels& src2, const Pixels& dst, Extent roi, int comparison,
                    float tolerance) {
  const ImageView to = call.view(dst, roi);
  run_compare(call, src1, call.source(src2, to), to, comparison, tolerance);
}

void compare_with_constants(Call& call, const Pixels& src, const Pixels& dst, const Constants& constants, Extent roi,
                            int comparison, float tolerance) {
  run_compare(call, src, constants.operand(), call.view(dst, roi), comparison, tolerance);
}

}  // namespace opp::npp
