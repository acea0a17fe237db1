#include "pictures.hpp"

#include <gdk-pixbuf/gdk-pixbuf.h>

#include <cmath>
#include <memory>
#include <stdexcept>

namespace demo {
namespace {

using Pixbuf = std::unique_ptr<GdkPixbuf, decltype(&g_object_unref)>;

[[noreturn]] void fail(const char* action, const std::filesystem::path& path, GError* error) {
  const std::string message = std::string("cannot ") + action + " " + path.string() + ": " + error->message;
  g_error_free(error);
  throw std::runtime_error(message);
}

opp::ImageView view_of(const Pixbuf& pixbuf) {
  GdkPixbuf* picture = pixbuf.get();
  return {gdk_pixbuf_get_pixels(picture),
          {gdk_pixbuf_get_width(picture), gdk_pixbuf_get_height(picture)},
          gdk_pixbuf_get_rowstride(picture),
          opp::Type::u8,
          gdk_pixbuf_get_n_channels(picture)};
}

/// Copies the first three channels, or grey three times. Transparent pixels show the white behind them.
void copy_as_rgb(const opp::ConstImageView& from, const opp::ImageView& to) {
  for (std::int64_t y = 0; y < to.height(); ++y) {
    for (std::int64_t x = 0; x < to.width(); ++x) {
      const std::uint8_t* pixel = from.row<std::uint8_t>(y) + x * from.channels();
      const int alpha = from.channels() == 4 ? pixel[3] : 255;
      for (int c = 0; c < 3; ++c)
        to.row<std::uint8_t>(y)[3 * x + c] = 255 - (255 - pixel[c % from.channels()]) * alpha / 255;
    }
  }
}

std::uint8_t level(double value) { return static_cast<std::uint8_t>(std::lround(value)); }

}  // namespace

opp::Image read_photo(const std::filesystem::path& path) {
  GError* error = nullptr;
  const Pixbuf stored(gdk_pixbuf_new_from_file(path.c_str(), &error), g_object_unref);
  if (!stored) fail("read", path, error);
  const Pixbuf upright(gdk_pixbuf_apply_embedded_orientation(stored.get()), g_object_unref);
  opp::Image photo(view_of(upright).size(), opp::Type::u8, 3);
  copy_as_rgb(view_of(upright), photo);
  return photo;
}

opp::Image draw_scene(opp::Size size) {
  opp::Image scene(size, opp::Type::u8, 3);
  const auto height = static_cast<double>(size.height);
  for (std::int64_t y = 0; y < size.height; ++y) {
    for (std::int64_t x = 0; x < size.width; ++x) {
      const double u = static_cast<double>(x) / height;
      const double v = static_cast<double>(y) / height;
      std::array<double, 3> colour{70 + 260 * v, 130 + 130 * v, 235 - 60 * v};
      if (std::hypot(u - 1.25, v - 0.27) < 0.11) colour = {255, 225, 90};
      if (v > 0.5 + 0.07 * std::sin(5 * u) + 0.025 * std::sin(17 * u)) colour = {45, 170 - 130 * v, 70};
      if (v > 0.68) {
        const bool dark = (std::lround((u - 0.89) * 2 / (v - 0.55)) + std::lround(1.5 / (v - 0.55))) % 2 != 0;
        colour = dark ? std::array<double, 3>{190, 45, 40} : std::array<double, 3>{240, 235, 225};
      }
      for (int c = 0; c < 3; ++c) scene.row<std::uint8_t>(y)[3 * x + c] = level(colour[c]);
    }
  }
  return scene;
}

void write_png(const std::filesystem::path& path, const opp::ConstImageView& picture) {
  const Pixbuf pixbuf(gdk_pixbuf_new(GDK_COLORSPACE_RGB, FALSE, 8, static_cast<int>(picture.width()),
                                     static_cast<int>(picture.height())),
                      g_object_unref);
  if (!pixbuf) throw std::bad_alloc();
  copy_as_rgb(picture, view_of(pixbuf));
  GError* error = nullptr;
  if (gdk_pixbuf_save(pixbuf.get(), path.c_str(), "png", &error, "compression", "1", nullptr) == FALSE)
    fail("write", path, error);
}

Nv12 encode_nv12(const opp::ConstImageView& rgb) {
  constexpr opp::ColorMatrix kMatrix = opp::ColorMatrix::bt709();
  const auto luma_of = [&](const std::uint8_t* pixel) {
    return kMatrix.kr * pixel[0] + (1 - kMatrix.kr - kMatrix.kb) * pixel[1] + kMatrix.kb * pixel[2];
  };
  const opp::Image half({(rgb.width() + 1) / 2, (rgb.height() + 1) / 2}, opp::Type::u8, 3);
  opp::resize(rgb, half, {.filter = opp::Filter::area, .sampling = opp::Sampling{{0.5, 2}, {0.5, 2}}});
  Nv12 frame{{rgb.size(), opp::Type::u8, 1}, {half.size(), opp::Type::u8, 2}};
  for (std::int64_t y = 0; y < rgb.height(); ++y) {
    for (std::int64_t x = 0; x < rgb.width(); ++x)
      frame.luma.row<std::uint8_t>(y)[x] = level(16 + luma_of(rgb.row<std::uint8_t>(y) + 3 * x) * 219 / 255);
  }
  for (std::int64_t y = 0; y < half.height(); ++y) {
    for (std::int64_t x = 0; x < half.width(); ++x) {
      const std::uint8_t* pixel = half.row<std::uint8_t>(y) + 3 * x;
      frame.chroma.row<std::uint8_t>(y)[2 * x] =
          level(128 + (pixel[2] - luma_of(pixel)) / (1 - kMatrix.kb) * 112 / 255);
      frame.chroma.row<std::uint8_t>(y)[2 * x + 1] =
          level(128 + (pixel[0] - luma_of(pixel)) / (1 - kMatrix.kr) * 112 / 255);
    }
  }
  return frame;
}

}  // namespace demo
