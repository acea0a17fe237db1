#pragma once

// Where the demo's pictures come from and go to. All are 8-bit and on the CPU.

#include <filesystem>
#include <opp/opp.hpp>

namespace demo {

/// A file's picture as RGB, turned the way that its camera says. Throws with the cause if it cannot be read.
opp::Image read_photo(const std::filesystem::path& path);

opp::Image draw_scene(opp::Size size);

/// Takes grey or RGB.
void write_png(const std::filesystem::path& path, const opp::ConstImageView& picture);

struct Nv12 {
  opp::Image luma;
  opp::Image chroma;
};

/// What a video decoder would deliver for this RGB picture: BT.709, in the limited range.
Nv12 encode_nv12(const opp::ConstImageView& rgb);

}  // namespace demo
