#include "cases.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace bench {
namespace {

constexpr std::size_t kLength = std::size_t{1} << 25;
constexpr NppiPoint kOrigin{0, 0};
constexpr u8 kGrey[3] = {114, 114, 114};

template <class T>
T* as(u8* bytes) {
  return reinterpret_cast<T*>(bytes);
}

NppiRect rect_of(NppiSize size) { return {0, 0, size.width, size.height}; }

/// Each case is a name, the bytes that it must read and write, and its call. Rows have no padding.
struct Cases {
  void pointwise() {
    const int bgr[3] = {2, 1, 0};
    const int bgra[4] = {2, 1, 0, 3};
    timer.run("add_8u_C1", 3 * pixels,
              [&](const Buffers& s) { return nppiAdd_8u_C1RSfs_Ctx(s.a, w, s.b, w, s.dst, w, size, 0, context); });
    timer.run("add_8u_C3", 9 * pixels, [&](const Buffers& s) {
      return nppiAdd_8u_C3RSfs_Ctx(s.a, w * 3, s.b, w * 3, s.dst, w * 3, size, 0, context);
    });
    timer.run("add_8u_C3_odd_roi", 9 * pixels, [&](const Buffers& s) {
      return nppiAdd_8u_C3RSfs_Ctx(s.a + 3, w * 3 + 3, s.b + 6, w * 3 + 9, s.dst + 9, w * 3 + 15, size, 0, context);
    });
    timer.run("mul_8u_C4_sfs", 12 * pixels, [&](const Buffers& s) {
      return nppiMul_8u_C4RSfs_Ctx(s.a, w * 4, s.b, w * 4, s.dst, w * 4, size, 8, context);
    });
    timer.run("threshold_8u_C1", 2 * pixels, [&](const Buffers& s) {
      return nppiThreshold_GTVal_8u_C1R_Ctx(s.a, w, s.dst, w, size, 128, 255, context);
    });
    timer.run("convert_8u32f_C3", 15 * pixels, [&](const Buffers& s) {
      return nppiConvert_8u32f_C3R_Ctx(s.a, w * 3, as<float>(s.dst), w * 12, size, context);
    });
    timer.run("to_planar_8u_C3", 6 * pixels, [&](const Buffers& s) {
      u8* planes[3] = {s.dst, s.dst + w * h, s.dst + 2 * w * h};
      return nppiCopy_8u_C3P3R_Ctx(s.a, w * 3, planes, w, size, context);
    });
    timer.run("swap_8u_C3", 6 * pixels, [&](const Buffers& s) {
      return nppiSwapChannels_8u_C3R_Ctx(s.a, w * 3, s.dst, w * 3, size, bgr, context);
    });
    timer.run("swap_8u_C3C4", 7 * pixels, [&](const Buffers& s) {
      return nppiSwapChannels_8u_C3C4R_Ctx(s.a, w * 3, s.dst, w * 4, size, bgra, 255, context);
    });
    timer.run("transpose_8u_C1", 2 * pixels,
              [&](const Buffers& s) { return nppiTranspose_8u_C1R_Ctx(s.a, w, s.dst, h, size, context); });
    timer.run("transpose_8u_C3", 6 * pixels,
              [&](const Buffers& s) { return nppiTranspose_8u_C3R_Ctx(s.a, w * 3, s.dst, h * 3, size, context); });
    timer.run("mirror_8u_C3", 6 * pixels, [&](const Buffers& s) {
      return nppiMirror_8u_C3R_Ctx(s.a, w * 3, s.dst, w * 3, size, NPP_VERTICAL_AXIS, context);
    });
    timer.run("pad_8u_C3", 6 * pixels, [&](const Buffers& s) {
      return nppiCopyConstBorder_8u_C3R_Ctx(s.a, w * 3, inner, s.dst, w * 3, size, 16, 16, kGrey, context);
    });
  }

  void colors() {
    const float twist[3][4] = {{0.3F, 0.6F, 0.1F, 0}, {-0.17F, -0.33F, 0.5F, 128}, {0.5F, -0.42F, -0.08F, 128}};
    std::vector<int> ramp(256);
    std::iota(ramp.begin(), ramp.end(), 0);
    const int* levels = timer.upload(ramp);
    std::ranges::reverse(ramp);
    const int* values = timer.upload(ramp);
    timer.run("nv12_to_rgb", 4.5 * pixels, [&](const Buffers& s) {
      const u8* planes[2] = {s.a, s.b};
      return nppiNV12ToRGB_709CSC_8u_P2C3R_Ctx(planes, w, s.dst, w * 3, size, context);
    });
    timer.run("rgb_to_yuv420", 4.5 * pixels, [&](const Buffers& s) {
      u8* planes[3] = {s.dst, s.dst + w * h, s.dst + 2 * w * h};
      int steps[3] = {w, w / 2, w / 2};
      return nppiRGBToYUV420_8u_C3P3R_Ctx(s.a, w * 3, planes, steps, size, context);
    });
    timer.run("rgb_to_gray", 4 * pixels,
              [&](const Buffers& s) { return nppiRGBToGray_8u_C3C1R_Ctx(s.a, w * 3, s.dst, w, size, context); });
    timer.run("rgb_to_hsv", 6 * pixels,
              [&](const Buffers& s) { return nppiRGBToHSV_8u_C3R_Ctx(s.a, w * 3, s.dst, w * 3, size, context); });
    timer.run("color_twist_8u_C3", 6 * pixels, [&](const Buffers& s) {
      return nppiColorTwist32f_8u_C3R_Ctx(s.a, w * 3, s.dst, w * 3, size, twist, context);
    });
    timer.run("demosaic_8u", 4 * pixels, [&](const Buffers& s) {
      return nppiCFAToRGB_8u_C1C3R_Ctx(s.a, w, size, whole, s.dst, w * 3, NPPI_BAYER_RGGB, NPPI_INTER_UNDEFINED,
                                       context);
    });
    timer.run("lut_8u_C1", 2 * pixels, [&](const Buffers& s) {
      return nppiLUT_Linear_8u_C1R_Ctx(s.a, w, s.dst, w, size, values, levels, 256, context);
    });
  }

  void resizes(const std::string& filter, int mode) {
    const NppiSize small{w * 5 / 12, h * 5 / 12};
    const NppiSize half{w / 2, h / 2};
    timer.run("resize_down_" + filter + "_8u_C3", 3 * pixels * (1 + 25.0 / 144), [&](const Buffers& s) {
      return nppiResize_8u_C3R_Ctx(s.a, w * 3, size, whole, s.dst, small.width * 3, small, rect_of(small), mode,
                                   context);
    });
    if (mode == NPPI_INTER_SUPER) return;
    timer.run("resize_up_" + filter + "_8u_C3", 3.75 * pixels, [&](const Buffers& s) {
      return nppiResize_8u_C3R_Ctx(s.a, half.width * 3, half, rect_of(half), s.dst, w * 3, size, whole, mode, context);
    });
  }

  void warps() {
    const double cos = std::cos(0.26);
    const double sin = std::sin(0.26);
    const NppiPoint centre{w / 2, h / 2};
    const double rotation[2][3] = {{cos, -sin, centre.x * (1 - cos) + centre.y * sin},
                                   {sin, cos, centre.y * (1 - cos) - centre.x * sin}};
    const double perspective[3][3] = {{1.1, 0.05, -100}, {0.02, 1.1, -60}, {1e-5, 1e-5, 1}};
    auto* xs = timer.allocate<float>(w * h);
    auto* ys = timer.allocate<float>(w * h);
    write_lens_maps(xs, ys, w, h);
    timer.run("warp_affine_linear_8u_C3", 6 * pixels, [&](const Buffers& s) {
      return nppiWarpAffine_8u_C3R_Ctx(s.a, size, w * 3, whole, s.dst, w * 3, whole, rotation, NPPI_INTER_LINEAR,
                                       context);
    });
    timer.run("warp_affine_linear_8u_C1", 2 * pixels, [&](const Buffers& s) {
      return nppiWarpAffine_8u_C1R_Ctx(s.a, size, w, whole, s.dst, w, whole, rotation, NPPI_INTER_LINEAR, context);
    });
    timer.run("warp_perspective_cubic_8u_C4", 8 * pixels, [&](const Buffers& s) {
      return nppiWarpPerspective_8u_C4R_Ctx(s.a, size, w * 4, whole, s.dst, w * 4, whole, perspective, NPPI_INTER_CUBIC,
                                            context);
    });
    timer.run("remap_linear_8u_C3", 14 * pixels, [&](const Buffers& s) {
      return nppiRemap_8u_C3R_Ctx(s.a, size, w * 3, whole, xs, w * 4, ys, w * 4, s.dst, w * 3, size, NPPI_INTER_LINEAR,
                                  context);
    });
  }

  void filters() {
    const u8* ones = timer.upload(std::vector<u8>(15 * 15, 1));
    timer.run("gauss3_8u_C1", 2 * pixels, [&](const Buffers& s) {
      return nppiFilterGaussBorder_8u_C1R_Ctx(s.a, w, size, kOrigin, s.dst, w, size, NPP_MASK_SIZE_3_X_3,
                                              NPP_BORDER_REPLICATE, context);
    });
    timer.run("gauss5_8u_C3", 6 * pixels, [&](const Buffers& s) {
      return nppiFilterGaussBorder_8u_C3R_Ctx(s.a, w * 3, size, kOrigin, s.dst, w * 3, size, NPP_MASK_SIZE_5_X_5,
                                              NPP_BORDER_REPLICATE, context);
    });
    timer.run("gauss15_8u_C1", 2 * pixels, [&](const Buffers& s) {
      return nppiFilterGaussBorder_8u_C1R_Ctx(s.a, w, size, kOrigin, s.dst, w, size, NPP_MASK_SIZE_15_X_15,
                                              NPP_BORDER_REPLICATE, context);
    });
    timer.run("box5_8u_C1", 2 * pixels, [&](const Buffers& s) {
      return nppiFilterBoxBorder_8u_C1R_Ctx(s.a, w, size, kOrigin, s.dst, w, size, {5, 5}, {2, 2}, NPP_BORDER_REPLICATE,
                                            context);
    });
    timer.run("box31_8u_C1", 2 * pixels, [&](const Buffers& s) {
      return nppiFilterBoxBorder_8u_C1R_Ctx(s.a, w, size, kOrigin, s.dst, w, size, {31, 31}, {15, 15},
                                            NPP_BORDER_REPLICATE, context);
    });
    timer.run("sobel3_8u16s", 3 * pixels, [&](const Buffers& s) {
      return nppiFilterSobelHorizBorder_8u16s_C1R_Ctx(s.a, w, size, kOrigin, as<short>(s.dst), w * 2, size,
                                                      NPP_MASK_SIZE_3_X_3, NPP_BORDER_REPLICATE, context);
    });
    for (const int side : {3, 5, 9, 15}) {
      timer.run("median" + std::to_string(side) + "_8u_C1", 2 * pixels, [&](const Buffers& s) {
        return nppiFilterMedian_8u_C1R_Ctx(s.a + 16 * w + 16, w, s.dst, w, inner, {side, side}, {side / 2, side / 2},
                                           s.scratch, context);
      });
    }
    timer.run("bilateral5_8u_C3", 6 * pixels, [&](const Buffers& s) {
      return nppiFilterBilateralGaussBorder_8u_C3R_Ctx(s.a, w * 3, size, kOrigin, s.dst, w * 3, size, 2, 1, 900.F, 4.F,
                                                       NPP_BORDER_REPLICATE, context);
    });
    timer.run("dilate3_8u_C1", 2 * pixels, [&](const Buffers& s) {
      return nppiDilate3x3Border_8u_C1R_Ctx(s.a, w, size, kOrigin, s.dst, w, size, NPP_BORDER_REPLICATE, context);
    });
    timer.run("erode15_8u_C1", 2 * pixels, [&](const Buffers& s) {
      return nppiErodeBorder_8u_C1R_Ctx(s.a, w, size, kOrigin, s.dst, w, size, ones, {15, 15}, {7, 7},
                                        NPP_BORDER_REPLICATE, context);
    });
  }

  void statistics() {
    timer.run("sum_8u_C1", pixels, [&](const Buffers& s) {
      return nppiSum_8u_C1R_Ctx(s.a, w, size, s.scratch, as<double>(s.dst), context);
    });
    timer.run("mean_stddev_8u_C1", pixels, [&](const Buffers& s) {
      return nppiMean_StdDev_8u_C1R_Ctx(s.a, w, size, s.scratch, as<double>(s.dst), as<double>(s.dst) + 1, context);
    });
    timer.run("histogram_8u_C1", pixels, [&](const Buffers& s) {
      return nppiHistogramEven_8u_C1R_Ctx(s.a, w, size, as<int>(s.dst), 257, 0, 256, s.scratch, context);
    });
    timer.run("integral_8u32s", 5 * pixels, [&](const Buffers& s) {
      return nppiIntegral_8u32s_C1R_Ctx(s.a, w, as<int>(s.dst), (w + 4) * 4, size, 0, context);
    });
    timer.run("ssim_8u_C1", 2 * pixels, [&](const Buffers& s) {
      return nppiSSIM_8u_C1R_Ctx(s.a, w, s.b, w, size, as<float>(s.dst), s.scratch, context);
    });
    timer.run("match_template32_8u", 5 * pixels, [&](const Buffers& s) {
      return nppiCrossCorrValid_NormLevel_8u32f_C1R_Ctx(s.a, w, size, s.b, 32, {32, 32}, as<float>(s.dst), w * 4,
                                                        s.scratch, context);
    });
  }

  void integer_signals() {
    timer.run("signal_convert_16s32f", 6.0 * kLength, [&](const Buffers& s) {
      return nppsConvert_16s32f_Ctx(as<short>(s.a), as<float>(s.dst), kLength, context);
    });
    timer.run("signal_add_16s_sfs", 6.0 * kLength, [&](const Buffers& s) {
      return nppsAdd_16s_Sfs_Ctx(as<short>(s.a), as<short>(s.b), as<short>(s.dst), kLength, 1, context);
    });
    timer.run("signal_integral_32s", 8.0 * kLength, [&](const Buffers& s) {
      return nppsIntegral_32s_Ctx(as<int>(s.a), as<int>(s.dst), kLength, s.scratch, context);
    });
  }

  /// The seven calls from a video frame to a network's letterboxed input. Only the rows that a shrink to 360 needs
  /// count as read.
  void frame_to_tensor() {
    constexpr int kSide = 640;
    constexpr NppiSize kFitted{kSide, 360};
    constexpr NppiSize kSquare{kSide, kSide};
    const float mean[3] = {124, 116, 104};
    const float deviation[3] = {58, 57, 57};
    timer.run("chain_nv12_to_tensor640", 1.5 * w * 720 + 12.0 * kSide * kSide, [&](const Buffers& s) {
      const u8* frame[2] = {s.a, s.b};
      u8* rgb = s.scratch;
      u8* fitted = rgb + kBufferBytes;
      u8* padded = fitted + (4 << 20);
      auto* values = as<float>(padded + (4 << 20));
      auto* tensor = as<float>(s.dst);
      float* planes[3] = {tensor, tensor + kSide * kSide, tensor + 2 * kSide * kSide};
      int status = nppiNV12ToRGB_709CSC_8u_P2C3R_Ctx(frame, w, rgb, w * 3, size, context);
      status |= nppiResize_8u_C3R_Ctx(rgb, w * 3, size, whole, fitted, kSide * 3, kFitted, rect_of(kFitted),
                                      NPPI_INTER_LINEAR, context);
      status |= nppiCopyConstBorder_8u_C3R_Ctx(fitted, kSide * 3, kFitted, padded, kSide * 3, kSquare, 140, 0, kGrey,
                                               context);
      status |= nppiConvert_8u32f_C3R_Ctx(padded, kSide * 3, values, kSide * 12, kSquare, context);
      status |= nppiSubC_32f_C3IR_Ctx(mean, values, kSide * 12, kSquare, context);
      status |= nppiDivC_32f_C3IR_Ctx(deviation, values, kSide * 12, kSquare, context);
      return status | nppiCopy_32f_C3P3R_Ctx(values, kSide * 12, planes, kSide * 4, kSquare, context);
    });
  }

  void floats() {
    const float* taps = timer.upload(std::vector<float>(7 * 7, 1.0F / 49));
    timer.run("mulc_32f_C1", 8 * pixels, [&](const Buffers& s) {
      return nppiMulC_32f_C1R_Ctx(as<float>(s.a), w * 4, 1.5F, as<float>(s.dst), w * 4, size, context);
    });
    timer.run("add_32f_C3", 36 * pixels, [&](const Buffers& s) {
      return nppiAdd_32f_C3R_Ctx(as<float>(s.a), w * 12, as<float>(s.b), w * 12, as<float>(s.dst), w * 12, size,
                                 context);
    });
    timer.run("gauss5_32f_C1", 8 * pixels, [&](const Buffers& s) {
      return nppiFilterGaussBorder_32f_C1R_Ctx(as<float>(s.a), w * 4, size, kOrigin, as<float>(s.dst), w * 4, size,
                                               NPP_MASK_SIZE_5_X_5, NPP_BORDER_REPLICATE, context);
    });
    timer.run("convolve7_32f_C1", 8 * pixels, [&](const Buffers& s) {
      return nppiFilterBorder_32f_C1R_Ctx(as<float>(s.a), w * 4, size, kOrigin, as<float>(s.dst), w * 4, size, taps,
                                          {7, 7}, {3, 3}, NPP_BORDER_REPLICATE, context);
    });
    timer.run("minmax_32f_C1", 4 * pixels, [&](const Buffers& s) {
      return nppiMinMax_32f_C1R_Ctx(as<float>(s.a), w * 4, size, as<float>(s.dst), as<float>(s.dst) + 1, s.scratch,
                                    context);
    });
    timer.run("signal_add_32f", 12.0 * kLength, [&](const Buffers& s) {
      return nppsAdd_32f_Ctx(as<float>(s.a), as<float>(s.b), as<float>(s.dst), kLength, context);
    });
    timer.run("signal_sum_32f", 4.0 * kLength, [&](const Buffers& s) {
      return nppsSum_32f_Ctx(as<float>(s.a), kLength, as<float>(s.dst), s.scratch, context);
    });
    timer.run("signal_dot_32f", 8.0 * kLength, [&](const Buffers& s) {
      return nppsDotProd_32f_Ctx(as<float>(s.a), as<float>(s.b), kLength, as<float>(s.dst), s.scratch, context);
    });
    timer.run("signal_minmax_index_32f", 4.0 * kLength, [&](const Buffers& s) {
      return nppsMinMaxIndx_32f_Ctx(as<float>(s.a), kLength, as<float>(s.dst), as<int>(s.dst) + 1, as<float>(s.dst) + 2,
                                    as<int>(s.dst) + 3, s.scratch, context);
    });
  }

  void segmentation() {
    const auto label = [&](const Buffers& s) {
      return nppiLabelMarkersUF_8u32u_C1R_Ctx(s.a, w, as<unsigned>(s.dst), w * 4, size, nppiNormInf, s.scratch,
                                              context);
    };
    timer.run("canny_8u", 2 * pixels, [&](const Buffers& s) {
      return nppiFilterCannyBorder_8u_C1R_Ctx(s.a, w, size, kOrigin, s.dst, w, size, NPP_FILTER_SOBEL,
                                              NPP_MASK_SIZE_3_X_3, 80, 200, nppiNormL2, NPP_BORDER_REPLICATE, s.scratch,
                                              context);
    });
    timer.run("distance_transform_8u32f", 5 * pixels, [&](const Buffers& s) {
      return nppiDistanceTransformPBA_8u32f_C1R_Ctx(s.a, w, 255, 255, nullptr, 0, nullptr, 0, nullptr, 0,
                                                    as<float>(s.dst), w * 4, size, s.scratch, context);
    });
    timer.run("label_8u32u", 5 * pixels, label);
    timer.run("label_and_compress", 5 * pixels, [&](const Buffers& s) {
      const int status = label(s);
      int count = 0;
      return status | nppiCompressMarkerLabelsUF_32u_C1IR_Ctx(as<unsigned>(s.dst), w * 4, size, w * h, &count,
                                                              s.scratch, context);
    });
  }

  Timer& timer;
  NppiSize size;
  NppStreamContext context = timer.context();
  int w = size.width;
  int h = size.height;
  double pixels = 1.0 * w * h;
  NppiRect whole = rect_of(size);
  /// What is left inside a margin of 16 pixels.
  NppiSize inner{w - 32, h - 32};
};

}  // namespace

void run_cases(Timer& timer, NppiSize size) {
  Cases cases{timer, size};
  timer.fill_inputs(Content::noise);
  cases.pointwise();
  cases.colors();
  cases.resizes("linear", NPPI_INTER_LINEAR);
  cases.resizes("cubic", NPPI_INTER_CUBIC);
  cases.resizes("lanczos", NPPI_INTER_LANCZOS);
  cases.resizes("super", NPPI_INTER_SUPER);
  cases.warps();
  cases.filters();
  cases.statistics();
  cases.integer_signals();
  cases.frame_to_tensor();
  timer.fill_inputs(Content::floats);
  cases.floats();
  timer.fill_inputs(Content::blobs);
  cases.segmentation();
}

}  // namespace bench
