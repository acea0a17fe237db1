#include "npp/adapters/video.hpp"

#include "npp/adapters/color.hpp"
#include "npp/kernels/uyvp.hpp"

namespace opp::npp {
namespace {

constexpr int kTenBitTop = 1023;

struct Standard {
  ColorMatrix matrix;
  /// The rows of U and V, to as many digits as NPP has.
  double chroma[2][3];
};

const Standard& standard_of(int space) {
  static constexpr Standard kStandards[] = {
      // Despite its name, NPP_BT601JPEG has the gains of analogue television.
      {{0.299, 0.114, 0.436, 0.615}, {{-0.14713, -0.28886, 0.436}, {0.615, -0.51499, -0.10001}}},
      {ColorMatrix::bt709(), {{-0.114572, -0.385428, 0.5}, {0.5, -0.454153, -0.045847}}},
      {ColorMatrix::bt2020(), {{-0.1396, -0.3604, 0.5}, {0.5, -0.4598, -0.0402}}}};
  if (space < NPP_BT601JPEG || space > NPP_BT2020HDTV)
    throw Refusal(NPP_NOT_IMPLEMENTED_ERROR, "eColorSpace is " + std::to_string(space) + ", which names no matrix");
  return kStandards[space - NPP_BT601JPEG];
}

/// NPP works in levels of 10 bits, with no colour at 512. This is the size of one such level in a type's own.
double level_of(Type type) { return type == Type::u8 ? 0.25 : full_scale(type) / kTenBitTop; }

ColorProgram encoding(int space, Type rgb, Type yuv, double yuv_level, int components = 3) {
  const auto& [matrix, chroma] = standard_of(space);
  const double luma[] = {matrix.kr, 1 - matrix.kr - matrix.kb, matrix.kb};
  const double scale = yuv_level / level_of(rgb);
  ColorTwist twist{{}, {0, 512 * yuv_level, 512 * yuv_level}};
  for (int c = 0; c < 3; ++c) {
    twist.matrix[0][c] = scale * luma[c];
    twist.matrix[1][c] = scale * chroma[0][c];
    twist.matrix[2][c] = scale * chroma[1][c];
  }
  return twist_program(twist, components, yuv, false);
}

ColorProgram ten_bit_encoding(int space, Type rgb) {
  ColorProgram program = encoding(space, rgb, Type::u16, 1);
  program.quantizer.high = kTenBitTop;
  return program;
}

ColorProgram decoding(const ColorMatrix& matrix, double yuv_level, const Format& rgb, const Constants& alpha) {
  const auto [kr, kb, u_max, v_max] = matrix;
  const double scale = level_of(rgb.type()) / yuv_level;
  const double blue = scale * (1 - kb) / u_max;
  const double red = scale * (1 - kr) / v_max;
  const double kg = 1 - kr - kb;
  ColorTwist twist{{{{scale, 0, red}, {scale, -blue * kb / kg, -red * kr / kg}, {scale, blue, 0}}}};
  for (int c = 0; c < 3; ++c) twist.offset[c] = -512 * yuv_level * (twist.matrix[c][1] + twist.matrix[c][2]);
  twist.offset[3] = alpha.scalar()[0].real();
  ColorProgram program = twist_program(twist, plain_arrangement(rgb).components, rgb.type(), false);
  if (!is_integer(rgb.type())) program.quantizer = {0, 1, true};
  return program;
}

const Arrangement& nv12() { return facts_of(PixelFormat::nv12).arrangement; }
const Arrangement& uyvy() { return facts_of(PixelFormat::uyvy).arrangement; }

Picture rgb_picture(const Call& call, const Pixels& pixels, NppiSize roi) {
  return picture_of(call, pixels, plain_arrangement(pixels), Extent(roi));
}

void convert(Call& call, Picture src, const Picture& dst, const ColorProgram& program) {
  set_apart(call, src, dst, 0);
  detail::convert_colors(src, dst, program, true, false, call.stream());
}

void require_whole_pairs(NppiPoint offset, NppiSize roi) {
  if (roi.width % 2 != 0) throw Refusal(NPP_SIZE_ERROR, "oSizeROI has an odd width, but pixels come in pairs");
  if (offset.x != 0 || offset.y != 0) throw Refusal(NPP_BAD_ARGUMENT_ERROR, "oSrcOffset must be (0, 0)");
}

ImageView uyvp_bytes(const Call& call, const Pixels& pixels, Size size) {
  return call.view(pixels, {size.width / 2 * kUyvpPairBytes, size.height}, 0, 1);
}

/// Rows `first`, `first + 2` and so on, of a picture whose planes all have its height.
Picture every_other_row(Picture picture, int first) {
  picture.size.height = (picture.size.height + 1 - first) / 2;
  for (ConstImageView& plane : std::span(picture.planes).first(picture.arrangement.planes()))
    plane = {plane.row(first), picture.size, 2 * plane.step(), plane.type(), plane.channels(), plane.device()};
  return picture;
}

}  // namespace

void merge_chroma_planes(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi) {
  const Picture planes = picture_of(call, src, facts_of(PixelFormat::i420).arrangement, Extent(roi));
  const ColorSide yuv{ColorModel::yuv, Type::u8};
  convert(call, planes, picture_of(call, dst, nv12(), Extent(roi)), conversion_program(yuv, yuv, {}));
}

void from_nv12(Call& call, const Pixels& src, const Pixels& dst, PixelFormat order, NppiSize roi, int space,
               const Constants& alpha) {
  from_nv12_with(call, src, dst, order, roi, standard_of(space).matrix, alpha);
}

void from_nv12_with(Call& call, const Pixels& src, const Pixels& dst, PixelFormat order, NppiSize roi,
                    ColorMatrix matrix, const Constants& alpha) {
  Picture rgb = rgb_picture(call, dst, roi);
  if (is_blue_first(order)) rgb.arrangement.order = {2, 1, 0, 3};
  convert(call, picture_of(call, src, nv12(), rgb.size), rgb, decoding(matrix, level_of(src.type()), dst, alpha));
}

void to_nv12(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int space) {
  const ColorProgram all = encoding(space, Type::u8, Type::u8, level_of(Type::u8));
  Picture rgb = rgb_picture(call, src, roi);
  const Picture result = picture_of(call, dst, nv12(), rgb.size);
  if (result.planes[0].empty()) return;
  set_apart(call, rgb, result, 0);
  // NPP takes chroma from the upper row of each block alone, so those rows are a picture of 4:2:2.
  const Picture luma{{Packing::interleaved, 1}, rgb.size, {result.planes[0]}};
  Picture upper = every_other_row(luma, 0);
  upper.arrangement = nv12();
  upper.arrangement.shift_y = 0;
  upper.planes[1] = result.planes[1];
  convert(call, every_other_row(rgb, 0), upper, all);
  if (roi.height == 1) return;
  convert(call, every_other_row(rgb, 1), every_other_row(luma, 1),
          encoding(space, Type::u8, Type::u8, level_of(Type::u8), 1));
}

void from_uyvy(Call& call, const Pixels& src, const Pixels& dst, NppiPoint offset, NppiSize roi, int space,
               const Constants& alpha) {
  require_whole_pairs(offset, roi);
  const Picture rgb = rgb_picture(call, dst, roi);
  convert(call, picture_of(call, src, uyvy(), rgb.size), rgb,
          decoding(standard_of(space).matrix, level_of(src.type()), dst, alpha));
}

void to_uyvy(Call& call, const Pixels& src, const Pixels& dst, NppiPoint offset, NppiSize roi, int space) {
  require_whole_pairs(offset, roi);
  const Picture rgb = rgb_picture(call, src, roi);
  convert(call, rgb, picture_of(call, dst, uyvy(), rgb.size),
          encoding(space, src.type(), dst.type(), level_of(dst.type())));
}

void from_uyvp(Call& call, const Pixels& src, const Pixels& dst, NppiPoint offset, NppiSize roi, int space,
               const Constants& alpha) {
  require_whole_pairs(offset, roi);
  const ColorProgram program = decoding(standard_of(space).matrix, 1, dst, alpha);
  const Picture rgb = rgb_picture(call, dst, roi);
  const ImageView bytes = uyvp_bytes(call, src, rgb.size);
  if (bytes.empty()) return;
  const Image words = Image::temporary(rgb.size, Type::u16, 2, bytes.device(), call.stream());
  detail::repack_uyvp(bytes, words, false, call.stream());
  convert(call, {uyvy(), rgb.size, {words}}, rgb, program);
}

void to_uyvp(Call& call, const Pixels& src, const Pixels& dst, NppiPoint offset, NppiSize roi, int space) {
  require_whole_pairs(offset, roi);
  const ColorProgram program = ten_bit_encoding(space, src.type());
  const Picture rgb = rgb_picture(call, src, roi);
  const ImageView bytes = uyvp_bytes(call, dst, rgb.size);
  if (bytes.empty()) return;
  const Image words = Image::temporary(rgb.size, Type::u16, 2, bytes.device(), call.stream());
  convert(call, rgb, {uyvy(), rgb.size, {words}}, program);
  detail::repack_uyvp(bytes, words, true, call.stream());
}

void to_ten_bit_planes(Call& call, const Pixels& src, const Pixels& dst, NppiPoint offset, NppiSize roi, int space) {
  require_whole_pairs(offset, roi);
  const Picture rgb = rgb_picture(call, src, roi);
  Picture result{{.packing = Packing::planar, .shift_x = 1}, rgb.size, {}};
  for (int p = 0; p < 3; ++p) {
    const ImageView bytes = call.view(dst, result.arrangement.shape(rgb.size, p).size, p, size_of(Type::u16));
    result.planes[p] = {bytes.data(), bytes.size(), bytes.step(), Type::u16, 1, bytes.device()};
  }
  convert(call, rgb, result, ten_bit_encoding(space, src.type()));
}

}  // namespace opp::npp
