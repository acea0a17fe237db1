#include "cpu/prefetch.hpp"
#include "ops/color/rows_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/color/floats_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

namespace {

constexpr int kVector = 16;

template <class T>
void widen(const T* __restrict in, Scaling scaling, int count, float* __restrict out) {
  prefetch_ahead<kFloatPixels * sizeof(T)>(in);
  for (int i = 0; i < count; ++i) out[i] = scaling(saturate<float>(in[i]));
  // Stale floats could be denormals, which are slow.
  for (int i = count; i % kVector != 0; ++i) out[i] = 0;
}

template <class T>
void narrow(const float* in, Scaling scaling, const Quantizer quantizer, int count, T* out) {
  const auto each = [&](const auto& result) HWY_ATTR {
#pragma GCC ivdep
    for (int i = 0; i < count; ++i) out[i] = result(scaling(in[i]));
  };
  if constexpr (std::is_integral_v<T>) {
    const int shift = sizeof(T) == 2 ? quantizer.shift : 0;
    each([&](float value) HWY_ATTR {
      const float bounded = quantizer.bounded(value);
      return static_cast<T>(static_cast<s32>(std::is_signed_v<T> ? std::floor(bounded) : bounded) << shift);
    });
  } else if (quantizer.bounds) {
    each([&](float value) HWY_ATTR { return saturate<T>(quantizer.bounded(value)); });
  } else {
    each([&](float value) HWY_ATTR { return saturate<T>(value); });
  }
}

template <ColorStep kStep>
HWY_NOINLINE int step_rows(const ColorProgram& shared, const Mixing mixing, const Array<const float*, 4> in,
                           const Array<float*, 4> out, int count) {
  using enum ColorStep;
  constexpr int kWritten = kStep == mix_four ? 4 : kStep == mix_first || kStep >= largest ? 1 : 3;
  // The compiler must see that the stores leave the constants alone.
  const StepConstants constants = shared.constants;
  const int whole = round_up(count, kVector);
#pragma GCC ivdep
  for (int i = 0; i < whole; ++i) {
    const Color color = stepped<kStep>(constants, mixing, {in[0][i], in[1][i], in[2][i], in[3][i]});
    OPP_UNROLL_ALL
    for (int c = 0; c < kWritten; ++c) out[c][i] = color[c];
  }
  return kWritten;
}

void widen_row(Type type, const u8* in, Scaling scaling, int count, float* out) {
  FloatSizedTypes::visit(type, [&]<class T>(T) { widen(reinterpret_cast<const T*>(in), scaling, count, out); });
}

void narrow_row(Type type, const float* in, Scaling scaling, const Quantizer& quantizer, int count, u8* out) {
  FloatSizedTypes::visit(type, [&]<class T>(T) { narrow(in, scaling, quantizer, count, reinterpret_cast<T*>(out)); });
}

void settle_row(const float* in, Scaling scaling, const Quantizer& shared, int count, float* out) {
  const Quantizer quantizer = shared;
  const int whole = round_up(count, kVector);
#pragma GCC ivdep
  for (int i = 0; i < whole; ++i)
    out[i] = quantizer.rounds_first ? std::floor(quantizer.bounded(scaling(in[i]))) : scaling(in[i]);
}

void add_rows(const float* first, const float* second, int count, float* out) {
  const int whole = round_up(count, kVector);
#pragma GCC ivdep
  for (int i = 0; i < whole; ++i) out[i] = first[i] + second[i];
}

void repeat_row(const float* __restrict in, int count, float* __restrict out) {
  const s64 whole = round_up(count, kVector);
  for (s64 i = 0; i < whole; ++i) out[2 * i] = out[2 * i + 1] = in[i];
}

void add_row_pairs(float* __restrict in, int count, float* __restrict out) {
  in[count] = in[count - 1];
  for (s64 i = 0; i < divide_up(count, 2); ++i) out[i] = in[2 * i] + in[2 * i + 1];
}

int step_row(ColorStep step, const ColorProgram& program, const Mixing& mixing, const float* const* in,
             float* const* out, int count) {
  int written = 0;
  visit_step(step, [&](auto chosen) {
    written =
        step_rows<chosen.value>(program, mixing, {in[0], in[1], in[2], in[3]}, {out[0], out[1], out[2], out[3]}, count);
  });
  return written;
}

template <class T>
void look_up_pixels(const ColorCube& cube, const float* const* in, float* const* out, int count) {
  for (int i = 0; i < count; ++i) {
    const Color color = cube.interpolated<T>({in[0][i], in[1][i], in[2][i]});
    for (int c = 0; c < 3; ++c) out[c][i] = color[c];
  }
}

void look_up_row(const ColorCube& cube, const float* const* in, float* const* out, int count) {
  CubeTypes::visit(cube.type, [&]<class T>(T) { look_up_pixels<T>(cube, in, out, count); });
}

}  // namespace

ColorPasses own_color_passes() {
  return {widen_row, narrow_row, settle_row, add_rows, repeat_row, add_row_pairs, step_row, look_up_row};
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(own_color_passes);

ColorPasses color_passes() { return HWY_DYNAMIC_DISPATCH(own_color_passes)(); }

}  // namespace opp::cpu
#endif
