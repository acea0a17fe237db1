#pragma once

// Colour by the standards' own equations, a pixel at a time.

#include <cmath>

#include "color/test_frame.hpp"

namespace opp::test {

/// How a frame's numbers stand for colours.
struct Coding {
  bool is_yuv() const { return format >= PixelFormat::nv12 && format <= PixelFormat::yvyu; }
  bool is_cie() const { return format >= PixelFormat::xyz; }
  bool has_alpha() const { return format == PixelFormat::rgba || format == PixelFormat::bgra; }
  int depth() const { return format == PixelFormat::p010 ? 10 : type == Type::u16 ? bits : 8; }
  Number top() const { return is_integer(type) ? (1 << depth()) - 1 : 1; }
  /// The distance between two levels.
  Number unit() const { return format == PixelFormat::p010 ? 64 : 1; }

  /// The lowest value of a component, and how far it reaches.
  Number start(int c) const {
    return format == PixelFormat::lab && c > 0 ? -128 : format == PixelFormat::luv ? Quad{0, -134, -140}[c] : 0;
  }
  Number span(int c) const {
    return format == PixelFormat::lab   ? Quad{100, 255, 255}[c]
           : format == PixelFormat::luv ? Quad{100, 354, 262}[c]
                                        : 1;
  }

  /// A level is offset + gain * value.
  std::pair<Number, Number> levels(int c, ColorRange range) const {
    const Number of_eight_bits = is_integer(type) ? 1 << (depth() - 8) : Number{1} / 255;
    if (is_yuv() && c < 3)
      return {(c > 0                          ? 128
               : range == ColorRange::limited ? 16
                                              : 0) *
                  of_eight_bits,
              range == ColorRange::full ? top() : (c > 0 ? 224 : 219) * of_eight_bits};
    return is_integer(type) && c < 3 ? std::pair{-start(c) * top() / span(c), top() / span(c)}
                                     : std::pair{Number{0}, top()};
  }

  PixelFormat format;
  Type type;
  int bits;
};

inline Number decoded(Transfer transfer, Number value) {
  if (transfer == Transfer::srgb) return value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
  return transfer == Transfer::linear ? value
         : value < 0.081              ? value / 4.5
                                      : std::pow((value + 0.099) / 1.099, 1 / 0.45);
}

inline Number encoded(Transfer transfer, Number light) {
  if (transfer == Transfer::srgb) return light <= 0.0031308 ? light * 12.92 : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
  return transfer == Transfer::linear ? light : light < 0.018 ? light * 4.5 : 1.099 * std::pow(light, 0.45) - 0.099;
}

inline Quad xyz_of(const Quad& light) {
  const auto [r, g, b, alpha] = light;
  return {0.412453 * r + 0.357580 * g + 0.180423 * b, 0.212671 * r + 0.715160 * g + 0.072169 * b,
          0.019334 * r + 0.119193 * g + 0.950227 * b};
}

inline Quad light_of(const Quad& xyz) {
  const auto [x, y, z, alpha] = xyz;
  return {3.24048134 * x - 1.53715152 * y - 0.49853633 * z, -0.96925495 * x + 1.87599000 * y + 0.04155593 * z,
          0.05564664 * x - 0.20404134 * y + 1.05731107 * z};
}

inline std::pair<Number, Number> chromaticity(const Quad& xyz) {
  const Number sum = xyz[0] + 15 * xyz[1] + 3 * xyz[2];
  return sum == 0 ? std::pair<Number, Number>() : std::pair{4 * xyz[0] / sum, 9 * xyz[1] / sum};
}

/// RGB, or for CIE's models XYZ.
inline Quad from_model(const Coding& coding, const Quad& values, const ColorMatrix& matrix) {
  const auto [a, b, c, alpha] = values;
  const Quad white = xyz_of({1, 1, 1});
  const auto cube = [](Number f) { return f > 6.0 / 29 ? f * f * f : 3 * (6.0 / 29) * (6.0 / 29) * (f - 4.0 / 29); };
  const Number f = (a + 16) / 116;
  if (coding.format == PixelFormat::gray) return {a, a, a};
  if (coding.format == PixelFormat::lab) return {white[0] * cube(f + b / 500), cube(f), white[2] * cube(f - c / 200)};
  if (coding.format == PixelFormat::luv) {
    const Number u = b / (13 * a) + chromaticity(white).first;
    const Number v = c / (13 * a) + chromaticity(white).second;
    return a == 0 ? Quad() : Quad{cube(f) * 9 * u / (4 * v), cube(f), cube(f) * (12 - 3 * u - 20 * v) / (4 * v)};
  }
  if (coding.is_yuv()) {
    const Number red = a + c / matrix.v_max * (1 - matrix.kr);
    const Number blue = a + b / matrix.u_max * (1 - matrix.kb);
    return {red, (a - matrix.kr * red - matrix.kb * blue) / (1 - matrix.kr - matrix.kb), blue};
  }
  if (coding.format != PixelFormat::hsv && coding.format != PixelFormat::hls) return values;
  const Number chroma = coding.format == PixelFormat::hsv ? b * c : (1 - std::abs(2 * b - 1)) * c;
  const Number second = chroma * (1 - std::abs(std::fmod(6 * a, 2) - 1));
  const Quad sectors[] = {{chroma, second, 0}, {second, chroma, 0}, {0, chroma, second},
                          {0, second, chroma}, {second, 0, chroma}, {chroma, 0, second}};
  Quad rgb = sectors[static_cast<int>(6 * a) % 6];
  for (Number& value : rgb) value += coding.format == PixelFormat::hsv ? c - chroma : b - chroma / 2;
  return rgb;
}

/// The reverse. With a hue, the fourth number is the pixel's chroma.
inline Quad to_model(const Coding& coding, const Quad& values, const ColorMatrix& matrix) {
  const auto [a, b, c, alpha] = values;
  const Quad white = xyz_of({1, 1, 1});
  const auto root = [](Number t) { return t > 216.0 / 24389 ? std::cbrt(t) : t * 841 / 108 + 4.0 / 29; };
  const Number lightness = 116 * root(b) - 16;
  const Number luma = matrix.kr * a + (1 - matrix.kr - matrix.kb) * b + matrix.kb * c;
  if (coding.format == PixelFormat::lab)
    return {lightness, 500 * (root(a / white[0]) - root(b)), 200 * (root(b) - root(c / white[2]))};
  if (coding.format == PixelFormat::luv) {
    return {lightness, 13 * lightness * (chromaticity(values).first - chromaticity(white).first),
            13 * lightness * (chromaticity(values).second - chromaticity(white).second)};
  }
  if (coding.is_yuv() || coding.format == PixelFormat::gray)
    return {luma, (c - luma) / (1 - matrix.kb) * matrix.u_max, (a - luma) / (1 - matrix.kr) * matrix.v_max};
  if (coding.format != PixelFormat::hsv && coding.format != PixelFormat::hls) return values;
  const auto [least, most] = std::minmax({a, b, c});
  const Number chroma = most - least;
  const Number hue = chroma == 0 ? 0
                                 : std::fmod(6 + (most == a   ? (b - c) / chroma
                                                  : most == b ? 2 + (c - a) / chroma
                                                              : 4 + (a - b) / chroma),
                                             6) /
                                       6;
  if (coding.format == PixelFormat::hsv) return {hue, chroma == 0 ? 0 : chroma / most, most, chroma};
  return {hue, (most + least) / 2, chroma == 0 ? 0 : chroma / (1 - std::abs(most + least - 1)), chroma};
}

/// The levels of `out`, neither rounded nor bounded.
inline Quad reference_color(const Coding& in, Quad color, const Coding& out, const ColorOptions& options) {
  for (int c = 0; c < 4; ++c) {
    const auto [offset, gain] = in.levels(c, options.range);
    color[c] = (color[c] / in.unit() - offset) / gain;
  }
  const Number alpha = in.has_alpha() ? color[3] : 1;
  const auto each = [&](const auto& function) { std::ranges::transform(color, color.begin(), function); };
  const auto within_gamut = [](Number value) { return std::clamp<Number>(value, 0, 1); };
  if (in.format != out.format && !(in.is_yuv() && out.is_yuv())) {
    color = from_model(in, color, options.matrix);
    if (in.is_yuv() && out.format >= PixelFormat::hsv) each(within_gamut);
    if (!in.is_cie() && out.is_cie()) {
      each([&](Number value) { return decoded(options.transfer, value); });
      color = xyz_of(color);
    } else if (in.is_cie() && !out.is_cie()) {
      color = light_of(color);
      if (out.format == PixelFormat::gray || out.format > PixelFormat::bgra) each(within_gamut);
      each([&](Number light) { return encoded(options.transfer, light); });
    }
    color = to_model(out, color, options.matrix);
  }
  if (out.has_alpha()) color[3] = alpha;
  for (int c = 0; c < (out.has_alpha() ? 4 : 3); ++c) {
    const auto [offset, gain] = out.levels(c, options.range);
    color[c] = (offset + gain * color[c]) * out.unit();
  }
  return color;
}

}  // namespace opp::test
