#include "ops/color/hdr.hpp"
#include "ops/color/rows_cpu.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

namespace {

constexpr int kVector = 16;

template <class Function>
HWY_NOINLINE HWY_FLATTEN void apply_to_row(Function function, const float* in, float* out, int count) {
  const int whole = round_up(count, kVector);
#pragma GCC ivdep
  for (int i = 0; i < whole; ++i) out[i] = function(in[i]);
}

template <bool kIsHlg>
HWY_NOINLINE HWY_FLATTEN void map_rows(const ToneCurve<float>& shared, const Array<const float*, 3> in,
                                       const Array<float*, 3> out, int count) {
  // The compiler must see that the stores leave the constants alone.
  const ToneCurve<float> curve = shared;
  const int whole = round_up(count, kVector);
  // A pass for each step, because a processor cannot overlap the long chains of operations that whole pixels are.
  alignas(64) float kept[4][kFloatPixels];
  const auto light_at = [&](int i) HWY_ATTR { return Color{kept[0][i], kept[1][i], kept[2][i], kept[3][i]}; };
  for (int i = 0; i < whole; ++i) {
    const Color light = curve.decoded<kIsHlg>({in[0][i], in[1][i], in[2][i], 0});
    OPP_UNROLL_ALL
    for (int c = 0; c < 4; ++c) kept[c][i] = light[c];
  }
  for (int i = 0; i < whole; ++i) kept[3][i] = curve.gain_of<kIsHlg>(light_at(i), curve.ootf);
#pragma GCC ivdep
  for (int i = 0; i < whole; ++i) {
    const Color color = curve.encoded(light_at(i), kept[3][i], 0, curve.oetf);
    OPP_UNROLL_ALL
    for (int c = 0; c < 3; ++c) out[c][i] = color[c];
  }
}

}  // namespace

void apply_hdr_curve(const HdrCurve& curve, const float* const* in, float* const* out, int count) {
  for (int c = 0; c < curve.components; ++c)
    curve.visit<float>([&](const auto& function) { apply_to_row(function, in[c], out[c], count); });
}

void apply_tone_curve(const ToneCurve<float>& curve, const float* const* in, float* const* out, int count) {
  (curve.is_hlg ? map_rows<true> : map_rows<false>)(curve, {in[0], in[1], in[2]}, {out[0], out[1], out[2]}, count);
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(apply_hdr_curve);
HWY_EXPORT(apply_tone_curve);

void apply_curve(const HdrCurve& curve, const float* const* in, float* const* out, int count) {
  HWY_DYNAMIC_DISPATCH(apply_hdr_curve)(curve, in, out, count);
}

void apply_curve(const ToneCurve<float>& curve, const float* const* in, float* const* out, int count) {
  HWY_DYNAMIC_DISPATCH(apply_tone_curve)(curve, in, out, count);
}

}  // namespace opp::cpu
#endif
