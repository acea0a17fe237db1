/* Lets source for CUDA 12.4 to 12.6 pass an int to the watershed's size queries, which later took a size_t.
 * NPP 12's nppi_filtering_functions.h includes this. */

#ifndef OPP_NPP_INT_SIZES_H
#define OPP_NPP_INT_SIZES_H

#include "nppi_filtering_functions.h"

static __inline__ NppStatus opp_npp_query_int(NppStatus (*query)(NppiSize, size_t*), NppiSize roi, int* result) {
  size_t bytes = 0;
  NppStatus status = query(roi, result ? &bytes : NULL);
  if (result && status == NPP_SUCCESS) *result = (int)bytes;
  return status;
}

/* C++ takes either type. As templates, these lose to the functions themselves for a size_t. */
#ifdef __cplusplus
extern "C++" {
template <class Int>
NppStatus nppiSegmentWatershedGetBufferSize_8u_C1R(NppiSize roi, Int* result) {
  return opp_npp_query_int(nppiSegmentWatershedGetBufferSize_8u_C1R, roi, result);
}
template <class Int>
NppStatus nppiSegmentWatershedGetBufferSize_16u_C1R(NppiSize roi, Int* result) {
  return opp_npp_query_int(nppiSegmentWatershedGetBufferSize_16u_C1R, roi, result);
}
}

/* C takes that of the toolkit. */
#elif defined(CUDART_VERSION) && CUDART_VERSION < 12080
#define nppiSegmentWatershedGetBufferSize_8u_C1R(...) \
  opp_npp_query_int(nppiSegmentWatershedGetBufferSize_8u_C1R, __VA_ARGS__)
#define nppiSegmentWatershedGetBufferSize_16u_C1R(...) \
  opp_npp_query_int(nppiSegmentWatershedGetBufferSize_16u_C1R, __VA_ARGS__)
#endif

#endif
