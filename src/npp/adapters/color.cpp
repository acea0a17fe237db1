#include "npp/adapters/adapters.hpp"

namespace opp::npp {

void from_nv12(Call& call, const Pixels& src, const Pixels& dst, PixelFormat format, const ColorOptions& options,
               NppiSize roi) {
  const ImageView luma = call.view(src, roi, 0);
  const ImageView chroma = call.view(src, {(luma.width() + 1) / 2, (luma.height() + 1) / 2}, 1, 2);
  const ImageView to = call.view(dst, roi);
  convert_color({PixelFormat::nv12, call.apart(luma, to), call.apart(chroma, to)}, {format, to}, options,
                call.stream());
}

}  // namespace opp::npp
