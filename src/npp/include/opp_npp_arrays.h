/* OPP's own additions to libnppig: NPP's resize, warps and remap with a cudaArray_t as the source.
 *
 * The array is two-dimensional, on the current device, with 1, 2 or 4 channels of integers or floats. The destination
 * has the same type and channels. Each function gives the same bytes as its nppi namesake does from linear memory,
 * reads the array in place, and waits for nothing. */

#ifndef OPP_NPP_ARRAYS_H
#define OPP_NPP_ARRAYS_H

#include "nppdefs.h"

struct cudaArray;

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

NppStatus oppiResizeFromArray(struct cudaArray* hSrc, NppiRect oSrcROI, void* pDst, int nDstStep, NppiSize oDstSize,
                              NppiRect oDstROI, int eInterpolation, NppStreamContext nppStreamCtx);

NppStatus oppiWarpAffineFromArray(struct cudaArray* hSrc, NppiRect oSrcROI, void* pDst, int nDstStep, NppiRect oDstROI,
                                  const double aCoeffs[2][3], int eInterpolation, NppStreamContext nppStreamCtx);

NppStatus oppiWarpPerspectiveFromArray(struct cudaArray* hSrc, NppiRect oSrcROI, void* pDst, int nDstStep,
                                       NppiRect oDstROI, const double aCoeffs[3][3], int eInterpolation,
                                       NppStreamContext nppStreamCtx);

NppStatus oppiRemapFromArray(struct cudaArray* hSrc, NppiRect oSrcROI, const Npp32f* pXMap, int nXMapStep,
                             const Npp32f* pYMap, int nYMapStep, void* pDst, int nDstStep, NppiSize oDstSizeROI,
                             int eInterpolation, NppStreamContext nppStreamCtx);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
