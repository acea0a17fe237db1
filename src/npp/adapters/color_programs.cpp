#include "npp/adapters/color_programs.hpp"

namespace opp::npp {
namespace {

/// Kodak's PhotoYCC, whose way back is not the inverse: it keeps room for highlights.
ColorTwist photo_ycc(bool forward) {
  constexpr double kKr = 0.299;
  constexpr double kKg = 0.587;
  constexpr double kKb = 0.114;
  if (forward) {
    constexpr double kC1 = 111.4 / 255;
    constexpr double kC2 = 135.64 / 255;
    return {{{{kKr / 1.402, kKg / 1.402, kKb / 1.402},
              {-kKr * kC1, -kKg * kC1, (1 - kKb) * kC1},
              {(1 - kKr) * kC2, -kKg * kC2, -kKb * kC2}}},
            {0, 156, 137}};
  }
  ColorTwist twist{{{{1.3584, 0, 1.8215}, {1.3584, -0.194 * 2.2179, -0.509 * 1.8215}, {1.3584, 2.2179, 0}}}};
  for (int c = 0; c < 3; ++c) twist.offset[c] = -156 * twist.matrix[c][1] - 137 * twist.matrix[c][2];
  return twist;
}

/// Luma's weights of R, G and B, and then those of the two differences.
using Encoding = std::array<std::array<float, 3>, 3>;

/// The numbers of a standard, to as many digits as NPP has.
struct Standard {
  /// The level of black.
  float black;
  /// An analogue standard scales B - Y and R - Y, by the numbers on the diagonal.
  bool is_analogue;
  Encoding encoding;
  float luma_gain;
  /// The ways back: red from V, green from U and from V, and blue from U.
  std::array<float, 4> decoding;
  /// Whether green takes its part of U before that of V, which rounds differently.
  bool takes_u_first = false;
};

const Standard& standard_of(std::string_view name) {
  // clang-format off
  static constexpr Standard kYCbCr{16, false,
      {{{0.257F, 0.504F, 0.098F}, {-0.148F, -0.291F, 0.439F}, {0.439F, -0.368F, -0.071F}}},
      1.164F, {1.596F, -0.392F, -0.813F, 2.017F}};
  static constexpr Standard kYCbCr709{16, false,
      {{{0.183F, 0.614F, 0.062F}, {-0.101F, -0.338F, 0.439F}, {0.439F, -0.399F, -0.040F}}},
      1.164F, {1.793F, -0.213F, -0.534F, 2.115F}};
  // The chroma of limited range, beside luma that is not scaled.
  static constexpr Standard kHdtv{0, false,
      {{{0.213F, 0.715F, 0.072F}, {-0.117F, -0.394F, 0.511F}, {0.511F, -0.464F, -0.047F}}},
      1, {1.540F, -0.183F, -0.459F, 1.816F}};
  static constexpr Standard kJpeg{0, false,
      {{{0.299F, 0.587F, 0.114F}, {-0.16874F, -0.33126F, 0.5F}, {0.5F, -0.41869F, -0.08131F}}},
      1, {1.402F, -0.3441363F, -0.7141363F, 1.772F}, true};
  static constexpr Standard kYuv{0, true,
      {{{0.299F, 0.587F, 0.114F}, {0, 0.492F, 0}, {0, 0, 0.877F}}},
      1, {1.13983F, -0.39465F, -0.58060F, 2.03211F}, true};
  // No function encodes with this one.
  static constexpr Standard kYuv709{0, true, {}, 1, {1.28033F, -0.21482F, -0.38059F, 2.12798F}, true};
  // clang-format on
  if (has(name, "709CSC")) return kYCbCr709;
  if (has(name, "YUV") || has(name, "NV12")) return has(name, "709") ? kYuv709 : kYuv;
  return has(name, "HDTV") ? kHdtv : has(name, "JPEG") || has(name, "NV21") ? kJpeg : kYCbCr;
}

ColorProgram encoding_program(const Standard& standard) {
  ColorProgram program = rounding_program(Type::u8, true);
  program.steps[program.count++] = standard.is_analogue ? ColorStep::to_differences : ColorStep::mix_then_offset;
  for (int c = 0; c < 3; ++c) {
    const auto [r, g, b] = standard.encoding[c];
    program.mixings[0][c] = {r, g, b, 0, c == 0 ? standard.black : 128};
  }
  return program;
}

ColorProgram decoding_program(const Standard& standard) {
  ColorProgram program = rounding_program(Type::u8, true);
  program.steps[program.count++] = ColorStep::from_differences;
  const float y = standard.luma_gain;
  const auto [red_v, green_u, green_v, blue_u] = standard.decoding;
  program.mixings[0] = {{{y, 0, red_v}, {y, green_u, green_v}, {y, blue_u, 0}, {-standard.black, -128, -128}}};
  if (standard.takes_u_first) std::swap(program.mixings[0][1][2], program.mixings[0][1][3]);
  return program;
}

/// JPEG's Y, Cb and Cr become the complements of red, green and blue.
ColorProgram ycck_to_cmyk() {
  ColorProgram program = rounding_program(Type::u8, true);
  program.steps[program.count++] = ColorStep::mix_then_offset;
  program.mixings[0] = {
      {{-1, 0, -1.402F, 0, 255}, {-1, 0.34414F, 0.71414F, 0, 255}, {-1, -1.772F, 0, 0, 255}, {0, -128, -128}}};
  return program;
}

}  // namespace

/// All of NPP's conversions truncate, and those to and from XYZ take RGB to be linear.
ColorProgram program_for(const ConversionName& name, bool has_alpha) {
  if (name.from.word == "YCC" || name.to.word == "YCC")
    return twist_program(photo_ycc(name.to.word == "YCC"), 3, Type::u8, true);
  if (name.to.word == "CMYK") return ycck_to_cmyk();
  const ColorModel from = name.from.model();
  const ColorModel to = name.to.model();
  if (from == ColorModel::rgb && to == ColorModel::yuv) return encoding_program(standard_of(name.whole));
  if (from == ColorModel::yuv && to == ColorModel::rgb) return decoding_program(standard_of(name.whole));
  const ColorOptions options{.truncate = true, .transfer = Transfer::linear};
  ColorProgram program = conversion_program({from, Type::u8, has_alpha}, {to, Type::u8}, options);
  if (from == ColorModel::xyz || to == ColorModel::xyz) {
    // The matrix between bytes is rounded to fixed point. That between words is the same one, in floats.
    program.mixings = conversion_program({from, Type::u16}, {to, Type::u16}, options).mixings;
    for (int c = 0; c < 3; ++c) program.mixings[0][c][4] = 255 * 0x1p-20F;
    program.is_fixed_point = false;
  }
  return program;
}

}  // namespace opp::npp
