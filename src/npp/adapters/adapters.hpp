#pragma once

// The functions that the tables name. Each turns NPP's conventions into a call of OPP's public API.

#include "npp/adapters/call.hpp"

namespace opp::npp {

// memory.cpp
void* allocate_image(std::size_t pixel_bytes, int width, int height, int* step);
void* allocate_signal(std::size_t element_bytes, std::size_t length);
void deallocate(void* data);

// pointwise.cpp
using ConstantOperation = void (*)(const ConstImageView&, const Scalar&, const ImageView&, const ArithmeticOptions&,
                                   Stream);
void with_constants(Call& call, const Pixels& src, const Pixels& dst, ConstantOperation operation,
                    const Constants& constants, NppiSize roi, int scale_factor);
void copy_pixels(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi);
void convert_pixels(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int mode, int scale_factor);
void copy_with_border(Call& call, const Pixels& src, const Pixels& dst, Border border, NppiSize src_size,
                      NppiSize dst_size, int top, int left, const Constants& value);

// color.cpp
// NPP's names without a suffix, and those with HDTV, have the chroma gains of analogue television. All truncate.
inline constexpr ColorOptions kYuv{{0.299, 0.114, 0.436, 0.615}, ColorRange::full, true};
inline constexpr ColorOptions kYuv709Hdtv{{0.2126, 0.0722, 0.436, 0.615}, ColorRange::full, true};
inline constexpr ColorOptions kYuv709Csc{ColorMatrix::bt709(), ColorRange::limited, true};
void from_nv12(Call& call, const Pixels& src, const Pixels& dst, PixelFormat format, const ColorOptions& options,
               NppiSize roi);

// resize.cpp
void resize_to_rect(Call& call, const Pixels& src, const Pixels& dst, NppiSize src_size, NppiRect src_roi,
                    NppiSize dst_size, NppiRect dst_roi, int interpolation);
void resize_by_factors(Call& call, const Pixels& src, const Pixels& dst, NppiSize src_size, NppiRect src_roi,
                       NppiRect dst_roi, double x_factor, double y_factor, double x_shift, double y_shift,
                       int interpolation);
void resize_antialiased(Call& call, const Pixels& src, const Pixels& dst, NppiSize src_size, NppiRect src_roi,
                        NppiRect dst_roi, double x_factor, double y_factor, Npp8u* scratch, int interpolation);
void antialiased_scratch_size(NppiSize src_size, NppiSize dst_size, int* bytes, int interpolation);
void resized_rect(NppiRect src_roi, NppiRect* result, double x_factor, double y_factor, double x_shift, double y_shift,
                  int interpolation);
void tile_source_offset(NppiRect src_roi, NppiRect dst_roi, NppiPoint* result);

}  // namespace opp::npp
