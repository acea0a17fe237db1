#include "pictures.hpp"

#include <array>
#include <cmath>

namespace demo {
namespace {

std::uint8_t level(double value) { return static_cast<std::uint8_t>(std::lround(value)); }

}  // namespace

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
