#pragma once

// The arithmetic of tone mapping. Doubles follow the standards' formulas. In floats, those take some 400 instructions a
// pixel, so minimax polynomials stand in for them, whose errors are under a tenth of a step of 10-bit PQ.

#include "ops/color/hdr_curves.hpp"

namespace opp {

template <int N>
OPP_HD float polynomial(float x, const Array<float, N>& terms) {
  return series<N>(x, [&](int n) { return terms[n]; });
}

/// Within 1.5e-5, for a normal, positive number.
OPP_HD float quick_log2(float x) {
  const Split<float, true> split(x);
  const float rest = split.fraction - 1;
  return std::fma(rest, polynomial<5>(rest, {1.44257789F, -0.720240745F, 0.486689304F, -0.394593026F, 0.252665845F}),
                  static_cast<float>(split.exponent));
}

/// 2^(x factor), within 3e-6 of a result that is a normal number.
OPP_HD float quick_exp2(float x, float factor) {
  constexpr float kRounder = 0x1.8p23F;
  const float sum = std::fma(x, factor, kRounder);
  const float rest = std::fma(x, factor, kRounder - sum);
  const float near_one = polynomial<5>(rest, {1, 0.693124166F, 0.24024099F, 0.055906671F, 0.009582917F});
  return bits_as<float>(bits_as<u32>(near_one) + (bits_as<u32>(sum) << 23));
}

/// What a tone curve is made of. Signals and lights are normal, positive numbers of up to 1.
template <class Real>
struct ToneFunctions {
  static OPP_HD Real e_to(Real x) { return exponential(x); }
  static OPP_HD Real inverse(Real light) { return 1 / light; }
  static OPP_HD Real pq_decoded(Real signal) { return Pq<Real>::decoded(signal); }
  static OPP_HD Real pq_encoded(Real light) { return Pq<Real>::encoded(light); }
};

template <>
struct ToneFunctions<float> {
  static OPP_HD float e_to(float x) { return quick_exp2(x, 1.44269504F); }

  /// reciprocal() less its test for 0.
  static OPP_HD float inverse(float light) {
#ifdef __CUDA_ARCH__
    float estimate;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(light));
    return std::fma(estimate, -std::fma(light, estimate, -1.0F), estimate);
#else
    return 1 / light;
#endif
  }

  /// The light is signal^1.5 times the 16th power of a smooth function of the signal's root.
  static OPP_HD float pq_decoded(float signal) {
#ifdef __CUDA_ARCH__
    // This is how a GPU takes a root, less the detour for tiny numbers.
    float inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(signal));
    const float estimate = signal * inverse;
    const float root = std::fma(std::fma(-estimate, estimate, signal), inverse * 0.5F, estimate);
#else
    const float root = std::sqrt(signal);
#endif
    float rest = polynomial<10>(root - 0.75F, {0.818278015F, 0.535777211F, 0.525777876F, 0.646996915F, 0.823670387F,
                                               1.05238891F, 1.34590662F, 2.54856658F, 4.3629694F, 3.02293706F});
    OPP_UNROLL_ALL
    for (int i = 0; i < 4; ++i) rest *= rest;
    return signal * root * rest;
  }

  /// From 0.5 cd/m2 on.
  static OPP_HD float pq_encoded(float light) {
    return polynomial<8>(quick_log2(light), {0.999999505F, 7.25441758e-2F, -1.00823105e-3F, -9.67042213e-5F,
                                             2.80594747e-6F, -2.23828479e-7F, -2.95154349e-8F, -6.46685629e-10F});
  }
};

/// gain * base^exponent + offset, for a base from kLeastBase to 1.
template <class Real>
struct Power {
  static constexpr Real kLeastBase = 0x1p-400;

  OPP_HD Real operator()(Real base) const { return std::fma(exponential(logarithm(base) * exponent), gain, offset); }

  Real gain;
  Real exponent;
  Real offset;
};

/// In floats it is a polynomial of the base's fraction, times the power of its octave. There are 32 of those, so that
/// the lanes of a warp can hold them all.
template <>
struct Power<float> {
  static constexpr float kLeastBase = 0x1p-31F;

  /// The polynomial meets the curve at Chebyshev's nodes, spread to reach 1 and 2.
  Power(double gain, double exponent, double offset)
      : exponent(static_cast<float>(exponent)), offset(static_cast<float>(offset)) {
    constexpr Array<double, 5> kNodes{1, 1.190983, 1.5, 1.809017, 2};
    Array<double, 5> numbers{};
    for (int i = 0; i < 5; ++i) numbers[i] = Power<double>{gain, exponent, 0}(kNodes[i]);
    // Newton's divided differences, and from those the coefficients.
    for (int k = 1; k < 5; ++k) {
      for (int i = 4; i >= k; --i) numbers[i] = (numbers[i] - numbers[i - 1]) / (kNodes[i] - kNodes[i - k]);
    }
    for (int k = 3; k >= 0; --k) {
      for (int i = k; i < 4; ++i) numbers[i] -= kNodes[k] * numbers[i + 1];
    }
    for (int i = 0; i < 5; ++i) terms[i] = static_cast<float>(numbers[i]);
  }

  OPP_HD float of_octave(int biased_exponent) const {
    return quick_exp2(static_cast<float>(biased_exponent - kExponentBias<float>), exponent);
  }

  OPP_HD float within_octave(float base, float octave) const {
    const auto fraction = bits_as<float>((bits_as<u32>(base) & 0x7fffff) | bits_as<u32>(1.0F));
    return std::fma(polynomial<5>(fraction, terms), octave, offset);
  }

  OPP_HD float operator()(float base) const { return within_octave(base, of_octave(bits_as<s32>(base) >> 23)); }

  float exponent;
  float offset;
  Array<float, 5> terms{};
};

/// From a pixel's levels in an HDR frame to those in an SDR one. A light of 1 is 10,000 cd/m2.
template <class Real>
struct ToneCurve {
  using Functions = ToneFunctions<Real>;
  using Pixel = Array<Real, 4>;

  /// It keeps PQ's function away from 0.
  static constexpr Real kDarkest = 0x1p-40;
  /// 0.5 cd/m2, which is under every knee.
  static constexpr Real kUnderKnee = 5e-5;

  /// Neither number is NaN, so a GPU may use its own maximum.
  static OPP_HD Real most_of(Real a, Real b) {
#ifdef __CUDA_ARCH__
    return std::fmax(a, b);
#else
    return larger(a, b);
#endif
  }

  static OPP_HD Real largest(const Pixel& color) { return most_of(most_of(color[0], color[1]), color[2]); }

  /// The EETF of BT.2390 on a signal of PQ, between displays whose black is 0. With the knee where the report puts it,
  /// its Hermite spline is t - t^2 + t^3 / 3.
  OPP_HD Real compressed(Real signal) const {
    const Real t = within_unit((signal - knee) * inverse_span);
    return multiply_add(multiply_add(multiply_add(t, Real{1} / 3, -1), t, 1), t * span, smaller(signal, knee));
  }

  /// The light of R, G and B, and the largest of their signals.
  template <bool kIsHlg>
  OPP_HD Pixel decoded(const Pixel& levels) const {
    Pixel signal{};
    Pixel light{};
    OPP_UNROLL_ALL
    for (int c = 0; c < 3; ++c) {
      // Luma comes last, so that the pixels of a block share the rest.
      const Array<Real, 5>& row = decoding[c];
      const Real chroma = std::fma(row[2], levels[2], std::fma(row[1], levels[1], row[4]));
      signal[c] = within_unit(std::fma(row[0], levels[0], chroma));
      if (!kIsHlg) signal[c] = most_of(signal[c], kDarkest);
      light[c] = kIsHlg ? Hlg<Real>::decoded(signal[c], [](Real x) { return Functions::e_to(x); })
                        : Functions::pq_decoded(signal[c]);
    }
    return {light[0], light[1], light[2], largest(signal)};
  }

  /// From that light to the display's. The function stands for `ootf`.
  template <bool kIsHlg, class Function>
  OPP_HD Real gain_of(const Pixel& light, const Function& own_ootf) const {
    const Real shown = kIsHlg ? own_ootf(most_of(mixed(luminance, light), Power<Real>::kLeastBase)) : 1;
    const Real brightest = most_of(largest(light) * shown, kUnderKnee);
    const Real before = kIsHlg ? Functions::pq_encoded(brightest) : light[3];
    const Real after = Functions::pq_decoded(compressed(before)) * Functions::inverse(brightest);
    return (before > knee ? after : 1) * shown;
  }

  /// The function stands for `oetf`.
  template <class Function>
  OPP_HD Pixel encoded(const Pixel& light, Real gain, Real alpha, const Function& own_oetf) const {
    Pixel result{};
    OPP_UNROLL_ALL
    for (int c = 0; c < 3; ++c) {
      const Real own = within_unit(sum_from_second(primaries[c], light[0], light[1], light[2]) * gain);
      const Real curved = own_oetf(own);
      result[c] = own > toe ? curved : own * toe_slope;
    }
    return {mixed(encoding[0], result), mixed(encoding[1], result), mixed(encoding[2], result), alpha};
  }

  template <bool kIsHlg, class Function>
  OPP_HD Pixel mapped(const Pixel& levels, const Function& own_ootf, const Function& own_oetf) const {
    const Pixel light = decoded<kIsHlg>(levels);
    return encoded(light, gain_of<kIsHlg>(light, own_ootf), levels[3], own_oetf);
  }

  template <bool kIsHlg>
  OPP_HD Pixel mapped(const Pixel& levels) const {
    return mapped<kIsHlg>(levels, ootf, oetf);
  }

  OPP_HD Pixel operator()(const Pixel& levels) const { return is_hlg ? mapped<true>(levels) : mapped<false>(levels); }

  bool is_hlg;
  /// From src's levels to R, G and B.
  BasicMixing<Real> decoding;
  Array<Real, 5> luminance;
  /// HLG's factor from the scene's light to the display's, by the scene's luminance.
  Power<Real> ootf;
  /// As signals: where the compression starts, and how far from there it reaches dst's peak.
  Real knee;
  Real span;
  Real inverse_span;
  /// It also takes dst's peak to 1.
  BasicMixing<Real> primaries;
  /// dst's curve, which is a straight line up to the toe.
  Power<Real> oetf;
  Real toe;
  Real toe_slope;
  /// From R, G and B to dst's levels, with the half that rounds them.
  BasicMixing<Real> encoding;
};

}  // namespace opp
