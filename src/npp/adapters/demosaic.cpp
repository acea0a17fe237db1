#include "ops/color/demosaic.hpp"
#include "npp/adapters/adapters.hpp"

namespace opp::npp {

void demosaic_pixels(Call& call, const Pixels& src, const Pixels& dst, NppiSize src_size, NppiRect roi, int grid,
                     int interpolation, const Constants& alpha) {
  const ImageView to = call.view(dst, NppiSize{roi.width, roi.height});
  const ConstImageView mosaic = call.apart(call.view(src, src_size), to);
  if (interpolation != NPPI_INTER_UNDEFINED)
    throw Refusal(NPP_INTERPOLATION_ERROR, "eInterpolation must be NPPI_INTER_UNDEFINED");
  if (grid < NPPI_BAYER_BGGR || grid > NPPI_BAYER_GRBG)
    throw Refusal(NPP_BAD_ARGUMENT_ERROR, "eGrid is " + std::to_string(grid));
  // eGrid describes the ROI's corner, and a format the image's.
  const int red_x = (grid == NPPI_BAYER_BGGR || grid == NPPI_BAYER_GRBG ? 1 : 0) ^ (roi.x & 1);
  const int red_y = (grid == NPPI_BAYER_BGGR || grid == NPPI_BAYER_GBRG ? 1 : 0) ^ (roi.y & 1);
  constexpr PixelFormat kByRed[2][2] = {{PixelFormat::bayer_rggb, PixelFormat::bayer_grbg},
                                        {PixelFormat::bayer_gbrg, PixelFormat::bayer_bggr}};
  detail::demosaic_by_halving({kByRed[red_y][red_x], mosaic},
                              {alpha.is_given() ? PixelFormat::rgba : PixelFormat::rgb, to},
                              {.method = Demosaicing::directional,
                               .region = Rect{roi.x, roi.y, roi.width, roi.height},
                               .alpha = static_cast<std::uint32_t>(alpha.scalar()[0].real())},
                              call.stream());
}

}  // namespace opp::npp
