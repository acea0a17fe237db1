#pragma once

// The arithmetic of colour: a short list of steps on a pixel of floats, between a scaling at each end.

#include "core/elementary.hpp"

namespace opp {

using Color = Array<float, 4>;

enum class ColorStep : u8 {
  mix,        ///< A matrix on three components.
  mix_first,  ///< Its first row alone.
  mix_four,
  clamp,  ///< To the range from 0 to 1.
  to_linear,
  from_linear,
  to_hsv,
  from_hsv,
  to_hls,
  from_hls,
  to_lab,  ///< From X, Y and Z over those of white.
  from_lab,
  to_luv,  ///< From X, Y and Z.
  from_luv,
  from_inks,  ///< From cyan, magenta, yellow and black.
  largest,    ///< Of three components, as the first.
  length,
};

/// Four rows of four factors and an offset.
using Mixing = Array<Array<float, 5>, 4>;

struct Scaling {
  OPP_HD float operator()(float value) const { return std::fma(value, factor, offset); }
  bool is_identity() const { return factor == 1 && offset == 0; }

  float factor = 1;
  /// Adding the negative zero changes no number, not even the other zero.
  float offset = -0.0F;
};

/// A straight line up to the knee, and gain * light^exponent - (gain - 1) after it.
struct TransferCurve {
  OPP_HD float encoded(float light) const {
    const float curved = std::fma(power(larger(knee, light), exponent), gain, 1 - gain);
    return light > knee ? curved : light * slope;
  }

  OPP_HD float decoded(float value) const {
    const float curved = power(std::fma(larger(knee, value), inverse_gain, 1 - inverse_gain), inverse_exponent);
    return value > knee * slope ? curved : value * inverse_slope;
  }

  /// The base is a normal, positive number.
  static OPP_HD float power(float base, float exponent) {
    return ReducedExponential<float>(smaller(logarithm_of(Split<float, true>(base)) * exponent, 87.0F)).joined();
  }

  float knee = 1;
  float slope = 1;
  float gain = 1;
  float exponent = 1;
  float inverse_slope = 1 / slope;
  float inverse_gain = 1 / gain;
  float inverse_exponent = 1 / exponent;
};

/// What makes a result fit dst.
struct Quantizer {
  OPP_HD float bounded(float value) const { return value > low ? (value < high ? value : high) : low; }

  float low = 0;
  float high = 0;
  /// Integers are always bounded. They are then rounded down, and shifted left.
  bool bounds = false;
  int shift = 0;
  /// Whether chroma is rounded before it is averaged too.
  bool rounds_first = false;
};

struct StepConstants {
  TransferCurve curve;
  /// Where the straight part of CIE's lightness ends, before and after the cube root.
  float toe = 216.0F / 24389;
  float toe_root = 6.0F / 29;
};

struct ColorProgram {
  static constexpr int kMostSteps = 6;

  bool is_one_mixing() const { return count == 1 && steps[0] <= ColorStep::mix_four; }

  /// A component that src lacks is 0. With one mixing, only alpha is scaled.
  Array<Scaling, 4> in;
  Array<Scaling, 4> out;
  Array<ColorStep, kMostSteps> steps = {};
  int count = 0;
  /// Those of the steps that mix, in their order.
  Array<Mixing, 2> mixings = {};
  StepConstants constants;
  Quantizer quantizer;
  /// Whether this mixes bytes by multiples of 2^-13 under 4, so that integers give what floats do.
  bool is_fixed_point = false;
};

inline constexpr int kFixedColorBits = 13;

/// The chromaticity of D65.
inline constexpr float kWhiteU = 0.19783943F;
inline constexpr float kWhiteV = 0.46834221F;

OPP_HD float mixed(const Array<float, 5>& row, const Color& color) {
  return std::fma(row[2], color[2], std::fma(row[1], color[1], std::fma(row[0], color[0], row[4])));
}

/// NaN becomes 0.
OPP_HD float within_unit(float value) {
#ifdef __CUDA_ARCH__
  return __saturatef(value);
#else
  return smaller(value > 0 ? value : 0.0F, 1.0F);
#endif
}

/// 1 / value, or anything finite for 0.
OPP_HD float reciprocal(float value) {
  const float divisor = std::fabs(value) > 0x1p-100F ? value : 1.0F;
#ifdef __CUDA_ARCH__
  // This is how a GPU divides, less the detour for numbers near the ends of the range.
  float estimate;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(divisor));
  return std::fma(estimate, -std::fma(divisor, estimate, -1.0F), estimate);
#else
  return 1 / divisor;
#endif
}

/// In turns, from 0 up to 1.
OPP_HD float hue_of(const Color& rgb, float most, float spread) {
  const bool red = rgb[0] == most;
  const bool green = rgb[1] == most;
  const float difference = red ? rgb[1] - rgb[2] : green ? rgb[2] - rgb[0] : rgb[0] - rgb[1];
  const float start = red ? (difference < 0 ? 6.0F : 0.0F) : green ? 2.0F : 4.0F;
  return std::fma(difference, reciprocal(spread), start) * (1.0F / 6);
}

/// The colour of a hue whose components run from `least` to `least + spread`.
OPP_HD Color with_hue(float hue, float least, float spread, float alpha) {
  const float sixths = (hue - std::floor(hue)) * 6;
  return {std::fma(within_unit(std::fabs(sixths - 3) - 1), spread, least),
          std::fma(within_unit(2 - std::fabs(sixths - 2)), spread, least),
          std::fma(within_unit(2 - std::fabs(sixths - 4)), spread, least), alpha};
}

/// CIE's function f: a cube root with a straight toe.
OPP_HD float compressed(float ratio, float toe) {
  const float x = larger(toe, ratio);
  // A third of the exponent is within 4% of the inverse root, whose Newton steps need no division.
  auto inverse =
      bits_as<float>(static_cast<s32>(std::fma(static_cast<float>(bits_as<s32>(x)), -1.0F / 3, 1419966080.0F)));
  OPP_UNROLL_ALL
  for (int i = 0; i < 3; ++i) inverse *= std::fma(x * (-1.0F / 3) * inverse, inverse * inverse, 4.0F / 3);
  return ratio > toe ? x * inverse * inverse : std::fma(ratio, 841.0F / 108, 4.0F / 29);
}

OPP_HD float expanded(float root, float toe_root) {
  return root > toe_root ? root * root * root : (root - 4.0F / 29) * (108.0F / 841);
}

/// With kFinite, a GPU may use its own maximum and minimum, which differ from a CPU's only for NaN.
template <ColorStep kStep, bool kFinite = false>
OPP_HD Color stepped(const StepConstants& constants, const Mixing& mixing, const Color& color) {
  using enum ColorStep;
  const auto [a, b, c, alpha] = color.values;
  const float most = kFinite ? std::fmax(std::fmax(a, b), c) : larger(larger(a, b), c);
  const float least = kFinite ? std::fmin(std::fmin(a, b), c) : smaller(smaller(a, b), c);
  const float spread = most - least;
  const TransferCurve& curve = constants.curve;
  if constexpr (kStep == mix) {
    return {mixed(mixing[0], color), mixed(mixing[1], color), mixed(mixing[2], color), alpha};
  } else if constexpr (kStep == mix_first) {
    return {mixed(mixing[0], color), b, c, alpha};
  } else if constexpr (kStep == mix_four) {
    return {
        std::fma(mixing[0][3], alpha, mixed(mixing[0], color)), std::fma(mixing[1][3], alpha, mixed(mixing[1], color)),
        std::fma(mixing[2][3], alpha, mixed(mixing[2], color)), std::fma(mixing[3][3], alpha, mixed(mixing[3], color))};
  } else if constexpr (kStep == clamp) {
    return {within_unit(a), within_unit(b), within_unit(c), alpha};
  } else if constexpr (kStep == to_linear) {
    return {curve.decoded(a), curve.decoded(b), curve.decoded(c), alpha};
  } else if constexpr (kStep == from_linear) {
    return {curve.encoded(a), curve.encoded(b), curve.encoded(c), alpha};
  } else if constexpr (kStep == to_hsv) {
    return {hue_of(color, most, spread), spread * reciprocal(most), most, alpha};
  } else if constexpr (kStep == from_hsv) {
    return with_hue(a, c - b * c, b * c, alpha);
  } else if constexpr (kStep == to_hls) {
    const float room = smaller(most + least, (1 - most) + (1 - least));
    return {hue_of(color, most, spread), (most + least) / 2, spread * reciprocal(room), alpha};
  } else if constexpr (kStep == from_hls) {
    const float half = smaller(b, 1 - b) * c;
    return with_hue(a, b - half, 2 * half, alpha);
  } else if constexpr (kStep == to_lab) {
    const float y = compressed(b, constants.toe);
    return {std::fma(y, 116.0F, -16.0F), 500 * (compressed(a, constants.toe) - y),
            200 * (y - compressed(c, constants.toe)), alpha};
  } else if constexpr (kStep == from_lab) {
    const float y = (a + 16) * (1.0F / 116);
    return {expanded(std::fma(b, 0.002F, y), constants.toe_root), expanded(y, constants.toe_root),
            expanded(std::fma(c, -0.005F, y), constants.toe_root), alpha};
  } else if constexpr (kStep == to_luv) {
    const float lightness = larger(std::fma(compressed(b, constants.toe), 116.0F, -16.0F), 0.0F);
    const float share = reciprocal(std::fma(3.0F, c, std::fma(15.0F, b, a)));
    return {lightness, 13 * lightness * std::fma(4 * a, share, -kWhiteU),
            13 * lightness * std::fma(9 * b, share, -kWhiteV), alpha};
  } else if constexpr (kStep == from_luv) {
    // u and v are the chromaticity times 13 L, so that black needs no case of its own.
    const float y = a > 8 ? expanded((a + 16) * (1.0F / 116), 0) : a * (27.0F / 24389);
    const float u = std::fma(13 * kWhiteU, a, b);
    const float v = std::fma(13 * kWhiteV, a, c);
    const float share = y * reciprocal(4 * v);
    return {9 * u * share, y, std::fma(-20.0F, v, std::fma(-3.0F, u, 156 * a)) * share, alpha};
  } else if constexpr (kStep == from_inks) {
    return {(1 - a) * (1 - alpha), (1 - b) * (1 - alpha), (1 - c) * (1 - alpha), alpha};
  } else {
    return {kStep == largest ? most : std::sqrt(std::fma(c, c, std::fma(b, b, a * a))), b, c, alpha};
  }
}

/// Calls visitor(std::integral_constant<ColorStep, step>{}), if the step is among those from kFirst to kLast.
template <ColorStep kLast = ColorStep::length, ColorStep kFirst = ColorStep::mix, class Visitor>
OPP_HD void visit_step(ColorStep step, const Visitor& visitor) {
  if constexpr (kFirst == kLast) {
    visitor(std::integral_constant<ColorStep, kFirst>{});
  } else {
    constexpr int kMiddle = (static_cast<int>(kFirst) + static_cast<int>(kLast)) / 2;
    constexpr auto kLower = static_cast<ColorStep>(kMiddle);
    constexpr auto kUpper = static_cast<ColorStep>(kMiddle + 1);
    step <= kLower ? visit_step<kLower, kFirst>(step, visitor) : visit_step<kLast, kUpper>(step, visitor);
  }
}

}  // namespace opp
