// libjpeg's header uses FILE and size_t, but leaves it to its user to declare them.
#include <cstdio>
// The order matters for these two as well.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <memory>
#include <stdexcept>

#include "codecs.hpp"

namespace demo {
namespace {

[[noreturn]] void throw_message(j_common_ptr decoder) {
  if (decoder->err->msg_code == JWRN_JPEG_EOF) throw std::runtime_error(kTruncated);
  char message[JMSG_LENGTH_MAX];
  decoder->err->format_message(decoder, message);
  throw std::runtime_error(message);
}

/// Where data is missing or damaged, libjpeg only warns, and makes up the pixels.
void throw_if_pixels_are_lost(j_common_ptr decoder, int level) {
  const int code = decoder->err->msg_code;
  const bool is_harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_NOT_SEQUENTIAL || code == JWRN_JFIF_MAJOR ||
                           code == JWRN_ADOBE_XFORM;
  if (level < 0 && !is_harmless) throw_message(decoder);
}

/// Inks are stored inverted, as Adobe's programs do it, so that 255 is none.
opp::Image rgb_of_inks(const opp::Image& cmyk) {
  opp::Image rgb(cmyk.size(), opp::Type::u8, 3);
  const opp::Image black(cmyk.size(), opp::Type::u8, 3);
  opp::shuffle_channels(cmyk, rgb, {0, 1, 2});
  opp::shuffle_channels(cmyk, black, {3, 3, 3});
  opp::multiply_normalized(rgb, black, rgb);
  return rgb;
}

}  // namespace

Decoded decode_jpeg(std::string_view file) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  errors.error_exit = throw_message;
  errors.emit_message = throw_if_pixels_are_lost;
  jpeg_create_decompress(&jpeg);
  const std::unique_ptr<jpeg_decompress_struct, decltype(&jpeg_destroy_decompress)> owner(&jpeg,
                                                                                          jpeg_destroy_decompress);
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xFFFF);
  jpeg_read_header(&jpeg, TRUE);

  std::string exif;
  for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker != nullptr && exif.empty(); marker = marker->next) {
    const std::string_view segment(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (segment.starts_with(kExifHeader)) exif = segment;
  }

  const bool has_inks = jpeg.out_color_space == JCS_CMYK;
  if (!has_inks) jpeg.out_color_space = JCS_RGB;
  jpeg_start_decompress(&jpeg);
  opp::Image pixels({jpeg.output_width, jpeg.output_height}, opp::Type::u8, jpeg.output_components);
  while (jpeg.output_scanline < jpeg.output_height) {
    auto* row = pixels.row<JSAMPLE>(jpeg.output_scanline);
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_decompress(&jpeg);
  return {has_inks ? rgb_of_inks(pixels) : std::move(pixels), exif};
}

}  // namespace demo
