#include "core/adjugate.hpp"
#include "opp/video.hpp"
#include "ops/color/color.hpp"
#include "ops/color/hdr.hpp"
#include "ops/color/operation.hpp"

namespace opp {
namespace {

using Matrix = Array<double, 9>;

constexpr double kLeastPeak = 48;
/// In cd/m2, the light that PQ's curve calls 1.
constexpr double kPqPeak = 10000;

Matrix inverse_of(const Matrix& matrix) {
  Matrix inverse{};
  const double determinant = adjugate(matrix, inverse);
  for (double& number : inverse.values) number /= determinant;
  return inverse;
}

/// Its columns are the chromaticities of the primaries, scaled so that they add up to white.
Matrix to_xyz(Primaries primaries) {
  constexpr double kChromaticities[][3][2] = {{{0.640, 0.330}, {0.300, 0.600}, {0.150, 0.060}},
                                              {{0.708, 0.292}, {0.170, 0.797}, {0.131, 0.046}},
                                              {{0.680, 0.320}, {0.265, 0.690}, {0.150, 0.060}}};
  constexpr double kWhite[] = {0.3127 / 0.3290, 1, (1 - 0.3127 - 0.3290) / 0.3290};
  Matrix matrix{};
  for (int c = 0; c < 3; ++c) {
    const auto [x, y] = kChromaticities[static_cast<int>(primaries)][c];
    matrix[c] = x;
    matrix[3 + c] = y;
    matrix[6 + c] = 1 - x - y;
  }
  const Matrix inverse = inverse_of(matrix);
  for (int i = 0; i < 9; ++i) {
    const int row = i % 3 * 3;
    matrix[i] *= inverse[row] * kWhite[0] + inverse[row + 1] * kWhite[1] + inverse[row + 2] * kWhite[2];
  }
  return matrix;
}

ColorMatrix matrix_for(Primaries primaries) {
  return primaries == Primaries::bt2020 ? ColorMatrix::bt2020() : ColorMatrix::bt709();
}

template <class Real>
ToneCurve<Real> tone_curve(const ToneMapOptions& options, const ColorSide& src, const ColorSide& dst) {
  const double src_peak = Pq<double>::encoded(options.src_peak / kPqPeak);
  const double dst_peak = Pq<double>::encoded(options.dst_peak / kPqPeak);
  const double span = 1.5 * larger(src_peak - dst_peak, 0.0);
  const ColorMatrix weights = matrix_for(options.src_primaries);
  const auto real = [](double number) { return static_cast<Real>(number); };
  const auto transfer = unit_program<Real>(src.depth, false, dst.depth, false, options.dst_transfer).constants.curve;
  ToneCurve<Real> curve{
      .is_hlg = options.src_transfer == Transfer::hlg,
      .decoding = {},
      .luminance = {real(weights.kr), real(1 - weights.kr - weights.kb), real(weights.kb)},
      .ootf = {options.src_peak / kPqPeak, 0.2 + 0.42 * logarithm(options.src_peak / 1000) / logarithm(10.0), 0},
      .knee = real(dst_peak - span / 3),
      .span = real(span),
      .inverse_span = real(span > 0 ? 1 / span : 0),
      .primaries = {},
      .oetf = {transfer.gain, transfer.exponent, 1 - transfer.gain},
      .toe = larger(transfer.knee, Power<Real>::kLeastBase),
      .toe_slope = transfer.slope,
      .encoding = {}};
  const ColorSide rgb{ColorModel::rgb, Type::f64};
  const auto decoding = conversion_matrix(src, rgb, weights, options.src_range);
  const auto encoding = conversion_matrix(rgb, dst, matrix_for(options.dst_primaries), options.dst_range);
  const ColorTwist primaries = primaries_matrix(options.src_primaries, options.dst_primaries);
  for (int row = 0; row < 3; ++row) {
    for (int i = 0; i < 5; ++i) {
      curve.decoding[row][i] = real(decoding[row][i]);
      curve.encoding[row][i] = real(encoding[row][i] + (i == 4 && is_integer(dst.depth.type) ? 0.5 : 0));
      if (i < 3) curve.primaries[row][i] = real(primaries.matrix[row][i] * kPqPeak / options.dst_peak);
    }
  }
  return curve;
}

void check_model(const Check& check, const char* name, PixelFormat format) {
  const ColorModel model = facts_of(format).model;
  if (model != ColorModel::rgb && model != ColorModel::yuv)
    check.fail(ErrorCode::option, Name(name), " is ", name_of(format), ", but must be a format of YUV or of RGB");
}

void check_options(const Check& check, const ToneMapOptions& options) {
  if (options.src_transfer != Transfer::pq && options.src_transfer != Transfer::hlg)
    check.fail(ErrorCode::option, "`options.src_transfer` must be pq or hlg");
  if (options.dst_transfer < Transfer::srgb || options.dst_transfer > Transfer::bt1886)
    check.fail(ErrorCode::option, "`options.dst_transfer` must be a curve of SDR: bt1886, srgb, bt709 or linear");
  for (const auto& [name, peak] :
       {std::pair{"options.src_peak", options.src_peak}, {"options.dst_peak", options.dst_peak}}) {
    if (!(peak >= kLeastPeak && peak <= kPqPeak))
      check.fail(ErrorCode::option, Name(name), " is ", peak, ", but must be from ", kLeastPeak, " to ", kPqPeak,
                 " cd/m2");
  }
  check.enumerator("options.src_primaries", options.src_primaries, Primaries::display_p3);
  check.enumerator("options.dst_primaries", options.dst_primaries, Primaries::display_p3);
  check.enumerator("options.src_range", options.src_range, ColorRange::full);
  check.enumerator("options.dst_range", options.dst_range, ColorRange::full);
}

struct ToneMap {
  std::pair<Picture, Picture> check(const Check& check, const Task& task) const {
    const auto pictures = check_conversion(check, task, src_format, dst_format,
                                           {.src_bits = options.src_bits, .dst_bits = options.dst_bits});
    check_model(check, "src", src_format);
    check_model(check, "dst", dst_format);
    check_options(check, options);
    return pictures;
  }

  void run(const Task& task, const std::pair<Picture, Picture>& pictures) const {
    const auto& [src, dst] = pictures;
    const ColorSide from = side_of(src_format, src, options.src_bits);
    const ColorSide to = side_of(dst_format, dst, options.dst_bits);
    const auto make = [&]<class Real>(Real) {
      auto program = unit_program<Real>(from.depth, from.has_alpha, to.depth, false);
      for (int c = 0; c < 3; ++c) program.in[c] = program.out[c] = {};
      return program;
    };
    run_colors(
        {.operation = "tone_map",
         .program = program_between(src.type(), dst.type(), make),
         .extension = extension_for(tone_curve<float>(options, from, to), tone_curve<double>(options, from, to))},
        src, dst, task.stream);
  }

  PixelFormat src_format;
  PixelFormat dst_format;
  ToneMapOptions options;
};

}  // namespace

ColorTwist primaries_matrix(Primaries src, Primaries dst) {
  constexpr Check check("primaries_matrix");
  check.enumerator("src", src, Primaries::display_p3);
  check.enumerator("dst", dst, Primaries::display_p3);
  ColorTwist twist;
  if (src == dst) return twist;
  const Matrix there = to_xyz(src);
  const Matrix back = inverse_of(to_xyz(dst));
  for (int i = 0; i < 9; ++i) {
    const int row = i / 3 * 3;
    const int column = i % 3;
    twist.matrix[i / 3][column] =
        back[row] * there[column] + back[row + 1] * there[3 + column] + back[row + 2] * there[6 + column];
  }
  return twist;
}

void tone_map(const ConstFrameBatch& src, const FrameBatch& dst, const ToneMapOptions& options, Stream stream) {
  submit(color_traits("tone_map", false), Composite<ToneMap>{{src.format(), dst.format(), options}},
         planes_of("src", src), planes_of("dst", dst), stream);
}

}  // namespace opp
