#include <spng.h>

#include <cstdlib>
#include <memory>
#include <stdexcept>

#include "codecs.hpp"

namespace demo {
namespace {

using Context = std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)>;

void check(int error) {
  if (error != 0) throw std::runtime_error(error == SPNG_IO_EOF ? kTruncated : spng_strerror(error));
}

opp::Image over_white(const opp::Image& rgba) {
  opp::Image rgb(rgba.size(), opp::Type::u8, 3);
  for (std::int64_t y = 0; y < rgb.height(); ++y) {
    for (std::int64_t x = 0; x < rgb.width(); ++x) {
      const std::uint8_t* pixel = rgba.row<std::uint8_t>(y) + 4 * x;
      for (int c = 0; c < 3; ++c) rgb.row<std::uint8_t>(y)[3 * x + c] = 255 - (255 - pixel[c]) * pixel[3] / 255;
    }
  }
  return rgb;
}

}  // namespace

Decoded decode_png(std::string_view file) {
  const Context png(spng_ctx_new(0), spng_ctx_free);
  check(spng_set_png_buffer(png.get(), file.data(), file.size()));
  spng_ihdr header{};
  check(spng_get_ihdr(png.get(), &header));
  const opp::Image rgba({header.width, header.height}, opp::Type::u8, 4, opp::Device::cpu(), {.packed = true});
  check(spng_decode_image(png.get(), rgba.data(), rgba.row_bytes() * rgba.height(), SPNG_FMT_RGBA8, SPNG_DECODE_TRNS));
  // The eXIf chunk may also follow the pixels.
  check(spng_decode_chunks(png.get()));
  spng_exif exif{};
  const bool has_exif = spng_get_exif(png.get(), &exif) == 0;
  return {over_white(rgba), has_exif ? std::string(kExifHeader).append(exif.data, exif.length) : ""};
}

std::string encode_png(const opp::ConstImageView& picture) {
  const Context png(spng_ctx_new(SPNG_CTX_ENCODER), spng_ctx_free);
  check(spng_set_option(png.get(), SPNG_ENCODE_TO_BUFFER, 1));
  check(spng_set_option(png.get(), SPNG_IMG_COMPRESSION_LEVEL, 1));
  spng_ihdr header{};
  header.width = picture.width();
  header.height = picture.height();
  header.bit_depth = 8;
  header.color_type = picture.channels() == 1 ? SPNG_COLOR_TYPE_GRAYSCALE : SPNG_COLOR_TYPE_TRUECOLOR;
  check(spng_set_ihdr(png.get(), &header));
  check(spng_encode_image(png.get(), picture.data(), picture.row_bytes() * picture.height(), SPNG_FMT_PNG,
                          SPNG_ENCODE_FINALIZE));
  std::size_t length = 0;
  int error = 0;
  const std::unique_ptr<void, decltype(&std::free)> file(spng_get_png_buffer(png.get(), &length, &error), std::free);
  check(error);
  return {static_cast<const char*>(file.get()), length};
}

}  // namespace demo
