/* The types and constants of NPP's C API, as OPP's drop-in provides it. OPP is not affiliated with NVIDIA. */

/* Programs test NVIDIA's include guards, so those are part of the interface. */
#ifndef NV_NPPIDEFS_H
#define NV_NPPIDEFS_H

#include <stdlib.h>

#include "opp_npp_release.h"

/* Programs expect this header to bring CUDA's runtime along, but the drop-in works without CUDA too. */
#if __has_include(<cuda_runtime.h>)
#include <cuda_runtime.h>
#else
typedef struct CUstream_st* cudaStream_t;
#endif

#ifndef NPP_EXTERN_C
#define NPP_EXTERN_C extern "C"
#endif
#define NPP_DECLSPEC
#define NPP_ALIGN_8 __attribute__((aligned(8)))
#define NPP_ALIGN_16 __attribute__((aligned(16)))

/* Elements */

typedef unsigned char Npp8u;
typedef signed char Npp8s;
typedef unsigned short Npp16u;
typedef short Npp16s;
typedef unsigned int Npp32u;
typedef int Npp32s;
typedef unsigned long long Npp64u;
typedef long long Npp64s;
typedef float Npp32f;
typedef double Npp64f;

/* clang-format off */
typedef struct { short fp16; } Npp16f;
typedef struct { short fp16_0, fp16_1; } Npp16f_2;
typedef struct { Npp8u re, im; } Npp8uc;
typedef struct { Npp16u re, im; } Npp16uc;
typedef struct { Npp16s re, im; } Npp16sc;
typedef struct { Npp32u re, im; } Npp32uc;
typedef struct { Npp32s re, im; } Npp32sc;
typedef struct { Npp64s re, im; } Npp64sc;
typedef struct { Npp32f re, im; } Npp32fc;
typedef struct { Npp64f re, im; } Npp64fc;

#define NPP_HALF_TO_NPP16F(pHalf) (*(Npp16f*)(void*)(pHalf))

#define NPP_MIN_8U 0
#define NPP_MAX_8U 255
#define NPP_MIN_8S (-128)
#define NPP_MAX_8S 127
#define NPP_MIN_16U 0
#define NPP_MAX_16U 65535
#define NPP_MIN_16S (-32768)
#define NPP_MAX_16S 32767
#define NPP_MIN_32U 0
#define NPP_MAX_32U 0xffffffffU
#define NPP_MAX_32S 0x7fffffff
#define NPP_MIN_32S (-NPP_MAX_32S - 1)
#define NPP_MIN_64U 0
#define NPP_MAX_64U 0xffffffffffffffffULL
#define NPP_MAX_64S 0x7fffffffffffffffLL
#define NPP_MIN_64S (-NPP_MAX_64S - 1)
#define NPP_MINABS_32F 1.17549435e-38f
#define NPP_MAXABS_32F 3.40282347e+38f
#define NPP_MINABS_64F 2.2250738585072014e-308
#define NPP_MAXABS_64F 1.7976931348623157e+308

typedef enum {
  NPP_8U, NPP_8S, NPP_16U, NPP_16S, NPP_32U, NPP_32S, NPP_64U, NPP_64S, NPP_16F, NPP_32F, NPP_64F
} NppDataType;
typedef enum { NPP_CH_1, NPP_CH_2, NPP_CH_3, NPP_CH_4, NPP_CH_A4, NPP_CH_P2, NPP_CH_P3, NPP_CH_P4 } NppiChannels;

/* Geometry */

typedef struct { int x, y; } NppiPoint;
typedef struct { Npp32f x, y; } NppiPoint32f;
typedef struct { Npp64f x, y; } NppiPoint64f;
typedef struct { Npp32f rho, theta; } NppPointPolar;
typedef struct { int width, height; } NppiSize;
typedef struct { int x, y, width, height; } NppiRect;

/* The library */

typedef struct { int major, minor, build; } NppLibraryVersion;

#if OPP_NPP_RELEASE >= 1302
/* A handle from nppworkspace.h, or 0 for none. */
typedef Npp32u NppWorkspace;
#endif

/* OPP reads hStream alone, and hWorkspace where a scratch buffer is null. */
typedef struct {
  cudaStream_t hStream;
  int nCudaDeviceId, nMultiProcessorCount, nMaxThreadsPerMultiProcessor, nMaxThreadsPerBlock;
  size_t nSharedMemPerBlock;
  int nCudaDevAttrComputeCapabilityMajor, nCudaDevAttrComputeCapabilityMinor;
  unsigned int nStreamFlags;
#if OPP_NPP_RELEASE >= 1302
  __extension__ union { NppWorkspace hWorkspace; Npp32u nReserved0; };
#else
  int nReserved0;
#endif
} NppStreamContext;

/* Errors are negative and warnings positive. */
typedef enum {
  NPP_SUCCESS = 0,
  NPP_NO_ERROR = 0,
  NPP_NO_OPERATION_WARNING = 1,
  NPP_DIVIDE_BY_ZERO_WARNING = 6,
  NPP_AFFINE_QUAD_INCORRECT_WARNING = 28,
  NPP_WRONG_INTERSECTION_ROI_WARNING = 29,
  NPP_WRONG_INTERSECTION_QUAD_WARNING = 30,
  NPP_DOUBLE_SIZE_WARNING = 35,
  NPP_MISALIGNED_DST_ROI_WARNING = 10000,
  NPP_ERROR_RESERVED = -1,
  NPP_ERROR = -2,
  NPP_NOT_IMPLEMENTED_ERROR = -3,
  NPP_NO_MEMORY_ERROR = -4,
  NPP_BAD_ARGUMENT_ERROR = -5,
  NPP_SIZE_ERROR = -6,
  NPP_RANGE_ERROR = -7,
  NPP_NULL_POINTER_ERROR = -8,
  NPP_MEMORY_ALLOCATION_ERR = -9,
  NPP_DIVIDE_BY_ZERO_ERROR = -10,
  NPP_OUT_OFF_RANGE_ERROR = -11,
  NPP_MASK_SIZE_ERROR = -33,
  NPP_ANCHOR_ERROR = -34,
  NPP_STRIDE_ERROR = -37,
  NPP_CHANNEL_ERROR = -47,
  NPP_DIVISOR_ERROR = -51,
  NPP_COI_ERROR = -52,
  NPP_NUMBER_OF_CHANNELS_ERROR = -53,
  NPP_COEFFICIENT_ERROR = -56,
  NPP_RECTANGLE_ERROR = -57,
  NPP_QUADRANGLE_ERROR = -58,
  NPP_CHANNEL_ORDER_ERROR = -60,
  NPP_CORRUPTED_DATA_ERROR = -61,
  NPP_LUT_NUMBER_OF_LEVELS_ERROR = -106,
  NPP_HISTOGRAM_NUMBER_OF_LEVELS_ERROR = -107,
  NPP_NOT_EVEN_STEP_ERROR = -108,
  NPP_OVERFLOW_ERROR = -109,
  NPP_RESIZE_NO_OPERATION_ERROR = -201,
  NPP_QUALITY_INDEX_ERROR = -210,
  NPP_ROUND_MODE_NOT_SUPPORTED_ERROR = -213,
  NPP_STREAM_CTX_ERROR = -215,
  NPP_CUDA_KERNEL_EXECUTION_ERROR = -1000,
  NPP_ALIGNMENT_ERROR = -1002,
  NPP_MEMCPY_ERROR = -1003,
  NPP_MEMSET_ERROR = -1004,
  NPP_MEMFREE_ERROR = -1005,
  NPP_HAAR_CLASSIFIER_PIXEL_MATCH_ERROR = -1006,
  NPP_WRONG_INTERSECTION_ROI_ERROR = -1020,
  NPP_TEXTURE_BIND_ERROR = -1024,
  NPP_NOT_SUFFICIENT_COMPUTE_CAPABILITY = -1027,
  NPP_ZC_MODE_NOT_SUPPORTED_ERROR = -1028,
  NPP_LUT_PALETTE_BITSIZE_ERROR = -1030,
  NPP_INVALID_DEVICE_POINTER_ERROR = -1031,
  NPP_INVALID_HOST_POINTER_ERROR = -1032,
#if OPP_NPP_RELEASE >= 1302
  NPP_SCALE_RANGE_ERROR = -12,
  NPP_CONTEXT_MATCH_ERROR = -13,
  NPP_NOT_SUPPORTED_MODE_ERROR = -14,
  NPP_STEP_ERROR = -16,
  NPP_FFT_ORDER_ERROR = -17,
  NPP_FFT_FLAG_ERROR = -18,
  NPP_THRESHOLD_ERROR = -19,
  NPP_THRESHOLD_NEGATIVE_LEVEL_ERROR = -20,
  NPP_MOMENT_00_ZERO_ERROR = -21,
  NPP_MIRROR_FLIP_ERROR = -22,
  NPP_INTERPOLATION_ERROR = -23,
  NPP_RESIZE_FACTOR_ERROR = -24,
  NPP_DATA_TYPE_ERROR = -59,
  NPP_ZERO_MASK_VALUE_ERROR = -62,
  NPP_LIBRARY_VERSION_MISMATCH_ERROR = -9998
#else
  NPP_DATA_TYPE_ERROR = -12,
  NPP_SCALE_RANGE_ERROR = -13,
  NPP_STEP_ERROR = -14,
  NPP_FFT_ORDER_ERROR = -15,
  NPP_FFT_FLAG_ERROR = -16,
  NPP_CONTEXT_MATCH_ERROR = -17,
  NPP_THRESHOLD_ERROR = -18,
  NPP_THRESHOLD_NEGATIVE_LEVEL_ERROR = -19,
  NPP_MOMENT_00_ZERO_ERROR = -20,
  NPP_MIRROR_FLIP_ERROR = -21,
  NPP_INTERPOLATION_ERROR = -22,
  NPP_RESIZE_FACTOR_ERROR = -23,
  NPP_ZERO_MASK_VALUE_ERROR = -59,
  NPP_NOT_SUPPORTED_MODE_ERROR = -9999
#endif
} NppStatus;

/* Options */

typedef enum {
  NPPI_INTER_UNDEFINED = 0, NPPI_INTER_NN = 1, NPPI_INTER_LINEAR = 2, NPPI_INTER_CUBIC = 4,
  NPPI_INTER_CUBIC2P_BSPLINE = 5, NPPI_INTER_CUBIC2P_CATMULLROM = 6, NPPI_INTER_CUBIC2P_B05C03 = 7,
  NPPI_INTER_SUPER = 8, NPPI_INTER_LANCZOS = 16, NPPI_INTER_LANCZOS3_ADVANCED = 17, NPPI_SMOOTH_EDGE = 1 << 27
} NppiInterpolationMode;

typedef enum {
  NPP_RND_NEAR = 0, NPP_ROUND_NEAREST_TIES_TO_EVEN = 0,
  NPP_RND_FINANCIAL = 1, NPP_ROUND_NEAREST_TIES_AWAY_FROM_ZERO = 1,
  NPP_RND_ZERO = 2, NPP_ROUND_TOWARD_ZERO = 2
} NppRoundMode;

typedef enum {
  NPP_BORDER_NONE = 0, NPP_BORDER_UNDEFINED = 0,
  NPP_BORDER_CONSTANT = 1, NPP_BORDER_REPLICATE = 2, NPP_BORDER_WRAP = 3, NPP_BORDER_MIRROR = 4
#if OPP_NPP_RELEASE >= 1302
  , NPP_BORDER_MIRROR_REFL = 5
#endif
} NppiBorderType;

typedef enum {
  NPP_MASK_SIZE_1_X_3 = 0, NPP_MASK_SIZE_1_X_5 = 1, NPP_MASK_SIZE_3_X_1 = 100, NPP_MASK_SIZE_5_X_1 = 101,
  NPP_MASK_SIZE_3_X_3 = 200, NPP_MASK_SIZE_5_X_5 = 201, NPP_MASK_SIZE_7_X_7 = 400, NPP_MASK_SIZE_9_X_9 = 500,
  NPP_MASK_SIZE_11_X_11 = 600, NPP_MASK_SIZE_13_X_13 = 700, NPP_MASK_SIZE_15_X_15 = 800
} NppiMaskSize;

typedef enum {
  NPPI_OP_ALPHA_OVER, NPPI_OP_ALPHA_IN, NPPI_OP_ALPHA_OUT, NPPI_OP_ALPHA_ATOP, NPPI_OP_ALPHA_XOR, NPPI_OP_ALPHA_PLUS,
  NPPI_OP_ALPHA_OVER_PREMUL, NPPI_OP_ALPHA_IN_PREMUL, NPPI_OP_ALPHA_OUT_PREMUL, NPPI_OP_ALPHA_ATOP_PREMUL,
  NPPI_OP_ALPHA_XOR_PREMUL, NPPI_OP_ALPHA_PLUS_PREMUL, NPPI_OP_ALPHA_PREMUL
} NppiAlphaOp;

typedef enum {
  NPP_WATERSHED_SEGMENT_BOUNDARIES_NONE, NPP_WATERSHED_SEGMENT_BOUNDARIES_BLACK, NPP_WATERSHED_SEGMENT_BOUNDARIES_WHITE,
  NPP_WATERSHED_SEGMENT_BOUNDARIES_CONTRAST, NPP_WATERSHED_SEGMENT_BOUNDARIES_ONLY
} NppiWatershedSegmentBoundaryType;

typedef enum { NPP_HORIZONTAL_AXIS, NPP_VERTICAL_AXIS, NPP_BOTH_AXIS } NppiAxis;
typedef enum { NPP_CMP_LESS, NPP_CMP_LESS_EQ, NPP_CMP_EQ, NPP_CMP_GREATER_EQ, NPP_CMP_GREATER } NppCmpOp;
typedef enum { NPPI_BAYER_BGGR, NPPI_BAYER_RGGB, NPPI_BAYER_GBRG, NPPI_BAYER_GRBG } NppiBayerGridPosition;
typedef enum { NPP_FILTER_SOBEL, NPP_FILTER_SCHARR } NppiDifferentialKernel;
typedef enum { NPP_ALG_HINT_NONE, NPP_ALG_HINT_FAST, NPP_ALG_HINT_ACCURATE } NppHintAlgorithm;
typedef enum { nppiNormInf, nppiNormL1, nppiNormL2 } NppiNorm;
typedef enum { nppZCR, nppZCXor, nppZCC } NppsZCType;
typedef enum { nppiDCTable, nppiACTable } NppiHuffmanTableType;
#if OPP_NPP_RELEASE >= 1302
typedef enum { NPP_TRANSCODE_ONLY, NPP_BT601JPEG, NPP_BT709HDTV, NPP_BT2020HDTV } NppiColorSpace;
#endif

/* Batches */

typedef struct { void* pData; int nStep; NppiSize oSize; } NppiImageDescriptor;
typedef struct { void* pData; int nBufferSize; } NppiBufferDescriptor;
typedef struct { NppiRect oSrcRectROI, oDstRectROI; } NppiResizeBatchROI_Advanced;
typedef struct { const void* pSrc; int nSrcStep; void* pDst; int nDstStep; } NppiResizeBatchCXR;
typedef struct { const void* pSrc; int nSrcStep; void* pDst; int nDstStep; } NppiMirrorBatchCXR;
typedef struct { const void* pSrc; int nSrcStep; void* pDst; int nDstStep; Npp32f* pTwist; } NppiColorTwistBatchCXR;
typedef struct {
  const void* pSrc; int nSrcStep; void* pDst; int nDstStep; Npp64f* pCoeffs; Npp64f aTransformedCoeffs[2][3];
} NppiWarpAffineBatchCXR;
typedef struct {
  const void* pSrc; int nSrcStep; void* pDst; int nDstStep; Npp64f* pCoeffs; Npp64f aTransformedCoeffs[3][3];
} NppiWarpPerspectiveBatchCXR;

/* Features and regions */

#define NPP_HOG_MAX_CELL_SIZE 16
#define NPP_HOG_MAX_BLOCK_SIZE 64
#define NPP_HOG_MAX_BINS_PER_CELL 16
#define NPP_HOG_MAX_CELLS_PER_DESCRIPTOR 256
#define NPP_HOG_MAX_OVERLAPPING_BLOCKS_PER_DESCRIPTOR 256
#define NPP_HOG_MAX_DESCRIPTOR_LOCATIONS_PER_CALL 128

typedef struct { int cellSize, histogramBlockSize, nHistogramBins; NppiSize detectionWindowSize; } NppiHOGConfig;
typedef struct { int nPixels; Npp32f nMeanIntensity, nStdDevIntensity; } NppiProfileData;
typedef struct { int haarBufferSize; Npp32s* haarBuffer; } NppiHaarBuffer;
typedef struct {
  int numClassifiers; Npp32s* classifiers; size_t classifierStep; NppiSize classifierSize; Npp32s* counterDevice;
} NppiHaarClassifier_32f;
typedef struct { NppiRect oBoundingBox; Npp32u nConnectedPixelCount, aSeedPixelValue[3]; } NppiConnectedRegion;
typedef struct {
  Npp32u nMarkerLabelPixelCount, nContourPixelCount, nContourPixelsFound;
  NppiPoint oContourFirstPixelLocation;
  NppiRect oMarkerLabelBoundingBox;
} NppiCompressedMarkerLabelsInfo;

#define NPP_CONTOUR_DIRECTION_SOUTH_EAST 0x01
#define NPP_CONTOUR_DIRECTION_SOUTH 0x02
#define NPP_CONTOUR_DIRECTION_SOUTH_WEST 0x04
#define NPP_CONTOUR_DIRECTION_WEST 0x08
#define NPP_CONTOUR_DIRECTION_EAST 0x10
#define NPP_CONTOUR_DIRECTION_NORTH_EAST 0x20
#define NPP_CONTOUR_DIRECTION_NORTH 0x40
#define NPP_CONTOUR_DIRECTION_NORTH_WEST 0x80
#define NPP_CONTOUR_DIRECTION_ANY_NORTH 0xe0
#define NPP_CONTOUR_DIRECTION_ANY_WEST 0x8c
#define NPP_CONTOUR_DIRECTION_ANY_SOUTH 0x07
#define NPP_CONTOUR_DIRECTION_ANY_EAST 0x31

typedef struct { Npp32u nTotalImagePixelContourCount, nLongestImageContourPixelCount; } NppiContourTotalsInfo;
typedef struct { Npp32u nMarkerLabelID, nContourPixelCount, nContourStartingPixelOffset, nSegmentNum; } NppiContourBlockSegment;
typedef struct {
  NppiPoint oContourOrderedGeometryLocation;
  NppiPoint oContourPrevPixelLocation, oContourCenterPixelLocation, oContourNextPixelLocation;
  Npp32s nOrderIndex, nReverseOrderIndex;
  Npp32u nFirstIndex, nLastIndex, nNextContourPixelIndex, nPrevContourPixelIndex;
  Npp8u nPixelAlreadyUsed, nAlreadyLinked, nAlreadyOutput, nContourInteriorDirection;
} NppiContourPixelGeometryInfo;
typedef struct {
  Npp32u nMarkerLabelID;
  Npp8u nContourDirectionCenterPixel, nContourInteriorDirectionCenterPixel, nConnected, nGeometryInfoIsValid;
  NppiContourPixelGeometryInfo oContourPixelGeometryInfo;
  NppiPoint nEast1, nNorthEast1, nNorth1, nNorthWest1, nWest1, nSouthWest1, nSouth1, nSouthEast1;
  Npp8u nTest1EastConnected, nTest1NorthEastConnected, nTest1NorthConnected, nTest1NorthWestConnected;
  Npp8u nTest1WestConnected, nTest1SouthWestConnected, nTest1SouthConnected, nTest1SouthEastConnected;
} NppiContourPixelDirectionInfo;
/* clang-format on */

#endif
