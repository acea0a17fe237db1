#pragma once

// The pictures that the demo makes for itself. All are 8-bit and on the CPU.

#include <opp/opp.hpp>

namespace demo {

opp::Image draw_scene(opp::Size size);

struct Nv12 {
  opp::Image luma;
  opp::Image chroma;
};

/// What a video decoder would deliver for this RGB picture: BT.709, in the limited range.
Nv12 encode_nv12(const opp::ConstImageView& rgb);

}  // namespace demo
