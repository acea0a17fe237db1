#include <opp_npp_arrays.h>

#include "npp/adapters/adapters.hpp"

namespace opp::npp {
namespace {

/// Calls adapter(call, src, dst, src_size) for an array, and a destination of its format.
template <class Adapter>
NppStatus from_array(const char* function, cudaArray* handle, void* pixels, int step, cudaStream_t stream,
                     const Adapter& adapter) noexcept {
  try {
    require_pointer(handle, "hSrc");
    const TexelArray array = TexelArray::wrap(handle);
    if (array.shape().depth > 0) throw Refusal(NPP_SIZE_ERROR, "hSrc has layers or a depth");
    const Pixels src("hSrc", array);
    const Pixels dst("pDst", pixels, step, array.type(), static_cast<Layout>(array.channels()));
    Call call(stream);
    call.locate(src);
    call.locate(dst);
    adapter(call, src, dst, NppiSize{static_cast<int>(array.width()), static_cast<int>(array.height())});
    return call.finish();
  } catch (...) {
    return report_exception(function);
  }
}

auto warp_adapter(Projection projection, NppiRect src_roi, NppiRect dst_roi, Rows coefficients, int interpolation) {
  return [=](Call& call, const Pixels& src, const Pixels& dst, NppiSize size) {
    warp_by_matrix(call, src, dst, projection, Direction::forward, size, src_roi, dst_roi, coefficients, interpolation);
  };
}

}  // namespace
}  // namespace opp::npp

using namespace opp::npp;

NppStatus oppiResizeFromArray(cudaArray* hSrc, NppiRect oSrcROI, void* pDst, int nDstStep, NppiSize oDstSize,
                              NppiRect oDstROI, int eInterpolation, NppStreamContext nppStreamCtx) {
  return from_array("oppiResizeFromArray", hSrc, pDst, nDstStep, nppStreamCtx.hStream,
                    [&](Call& call, const Pixels& src, const Pixels& dst, NppiSize size) {
                      resize_to_rect(call, src, dst, size, oSrcROI, oDstSize, oDstROI, eInterpolation);
                    });
}

NppStatus oppiWarpAffineFromArray(cudaArray* hSrc, NppiRect oSrcROI, void* pDst, int nDstStep, NppiRect oDstROI,
                                  const double aCoeffs[2][3], int eInterpolation, NppStreamContext nppStreamCtx) {
  return from_array("oppiWarpAffineFromArray", hSrc, pDst, nDstStep, nppStreamCtx.hStream,
                    warp_adapter(Projection::affine, oSrcROI, oDstROI, aCoeffs, eInterpolation));
}

NppStatus oppiWarpPerspectiveFromArray(cudaArray* hSrc, NppiRect oSrcROI, void* pDst, int nDstStep, NppiRect oDstROI,
                                       const double aCoeffs[3][3], int eInterpolation, NppStreamContext nppStreamCtx) {
  return from_array("oppiWarpPerspectiveFromArray", hSrc, pDst, nDstStep, nppStreamCtx.hStream,
                    warp_adapter(Projection::perspective, oSrcROI, oDstROI, aCoeffs, eInterpolation));
}

NppStatus oppiRemapFromArray(cudaArray* hSrc, NppiRect oSrcROI, const Npp32f* pXMap, int nXMapStep, const Npp32f* pYMap,
                             int nYMapStep, void* pDst, int nDstStep, NppiSize oDstSizeROI, int eInterpolation,
                             NppStreamContext nppStreamCtx) {
  return from_array("oppiRemapFromArray", hSrc, pDst, nDstStep, nppStreamCtx.hStream,
                    [&](Call& call, const Pixels& src, const Pixels& dst, NppiSize size) {
                      const Pixels x_map("pXMap", pXMap, nXMapStep, opp::Type::f32, Layout::C1);
                      const Pixels y_map("pYMap", pYMap, nYMapStep, opp::Type::f32, Layout::C1);
                      call.locate(x_map);
                      call.locate(y_map);
                      remap_pixels(call, src, x_map, y_map, dst, size, oSrcROI, oDstSizeROI, eInterpolation);
                    });
}
