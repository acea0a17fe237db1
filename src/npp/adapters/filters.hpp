#pragma once

// The adapters of nppif and nppim.

#include "npp/adapters/call.hpp"

namespace opp::npp {

/// The arguments of a Border function. Without them, the pixels around the ROI are read.
struct Edges {
  NppiSize image = {};
  NppiPoint offset = {};
  int type = NPP_BORDER_NONE;
};

/// A call's images, and the options that put its windows where NPP has them. Nearly all of NPP's filters truncate.
struct Windowed {
  /// `lead` is how far a window starts before its pixel.
  Windowed(Call& call, const Pixels& src, const ImageView& dst, const Edges& edges, Size window, Offset lead,
           bool keep_alpha);
  Windowed(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, const Edges& edges, NppiSize window,
           std::optional<NppiPoint> lead = {});

  ConstImageView from;
  ImageView to;
  Size size;
  WindowOptions options;
};

// linear_filters.cpp
enum class Axis { row, column };

void convolve_pixels(Call& call, const Pixels& src, const Pixels& dst, Type taps_type, NppiSize roi, const void* taps,
                     NppiSize size, NppiPoint anchor, int divisor, const Edges& edges);
void convolve_line(Call& call, const Pixels& src, const Pixels& dst, Axis axis, Type taps_type, NppiSize roi,
                   const void* taps, int length, int anchor, int divisor, const Edges& edges);
void sum_line(Call& call, const Pixels& src, const Pixels& dst, Axis axis, NppiSize roi, int length, int anchor,
              const Edges& edges);
void average_box(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, NppiSize size, NppiPoint anchor,
                 const Edges& edges, void* scratch);
void blur_by_size(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int mask_size, const Edges& edges);
void blur_by_taps(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int count, const float* taps,
                  const Edges& edges);
void pass_low(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int mask_size, const Edges& edges);
void sharpen_pixels(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, const Edges& edges);
/// `large` is the kernel for 5 x 5.
void apply_fixed(Call& call, const Pixels& src, const Pixels& dst, FixedKernel small, FixedKernel large, NppiSize roi,
                 int mask_size, const Edges& edges);
void derive(Call& call, const Pixels& src, const Pixels& dst, Derivative derivative, NppiSize roi, int mask_size,
            const Edges& edges);
void gradient_vectors(Call& call, const Pixels& src, const Pixels& x, const Pixels& y, const Pixels& magnitude,
                      const Pixels& angle, Smoothing smoothing, NppiSize roi, int mask_size, int norm,
                      const Edges& edges);
void descend_pyramid(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, float rate, int count,
                     const float* taps, const Edges& edges);
void ascend_pyramid(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, float rate, int count,
                    const float* taps, const Edges& edges);
void descended_size(int width, int height, NppiSize* size, float rate);
void ascended_sizes(int width, int height, NppiSize* least, NppiSize* most, float rate);

// nonlinear_filters.cpp
void sharpen_unsharp(Call& call, const Pixels& src, const Pixels& dst, NppiPoint offset, NppiSize roi, float radius,
                     float sigma, float weight, float threshold, int border, void* scratch);
void smooth_bilateral(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int radius, int stride,
                      float value_variance, float space_variance, const Edges& edges);
void smooth_wiener(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, NppiSize size, NppiPoint anchor,
                   const float* noise, const Edges& edges);
void threshold_by_box(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, NppiSize size, float delta,
                      Npp8u above, Npp8u otherwise, const Edges& edges);
void pick_median(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, NppiSize size, NppiPoint anchor,
                 void* scratch, const Edges& edges);

// These filters leave their scratch memory unused. A size is not 0 where NPP's never is, so that allocating it
// succeeds.
void box_scratch_size(NppiSize roi, int channels, int* bytes);
void unsharp_scratch_size(float radius, float sigma, int* bytes);
void median_scratch_size(Call& call, NppiSize roi, NppiSize size, Npp32u* bytes, int border);

// morphology.cpp
void pick_in_rectangle(Call& call, const Pixels& src, const Pixels& dst, Morphology operation, NppiSize roi,
                       NppiSize size, NppiPoint anchor, const Edges& edges);
void pick_under_mask(Call& call, const Pixels& src, const Pixels& dst, Morphology operation, NppiSize roi,
                     const Npp8u* mask, NppiSize size, NppiPoint anchor, const Edges& edges);
void pick_with_heights(Call& call, const Pixels& src, const Pixels& dst, Morphology operation, NppiSize roi,
                       const void* heights, NppiSize size, NppiPoint anchor, const Edges& edges);
void pick_twice(Call& call, const Pixels& src, const Pixels& dst, Morphology operation, NppiSize roi, const Npp8u* mask,
                NppiSize size, NppiPoint anchor, Npp8u* scratch, const Edges& edges);
void morphology_scratch_size(Format format, NppiSize roi, int* bytes);

NppiSize small_square(int mask_size, bool allows_five = true);
Norm norm_of(int norm);

/// A kernel or a mask, whose rows follow one another.
ConstImageView window_numbers(const Call& call, const char* name, const void* numbers, Size size, Type type);

}  // namespace opp::npp
