#pragma once

// The conversions that NPP 13.2 added. They are all of full range, and round. `space` is an NppiColorSpace.

#include "npp/adapters/call.hpp"

namespace opp::npp {

void merge_chroma_planes(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi);

/// Of any depth, so also P010 and P016. `order` is rgb or bgr.
void from_nv12(Call& call, const Pixels& src, const Pixels& dst, PixelFormat order, NppiSize roi, int space,
               const Constants& alpha);
void from_nv12_with(Call& call, const Pixels& src, const Pixels& dst, PixelFormat order, NppiSize roi,
                    ColorMatrix matrix, const Constants& alpha);
void to_nv12(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int space);

void from_uyvy(Call& call, const Pixels& src, const Pixels& dst, NppiPoint offset, NppiSize roi, int space,
               const Constants& alpha);
void to_uyvy(Call& call, const Pixels& src, const Pixels& dst, NppiPoint offset, NppiSize roi, int space);

void from_uyvp(Call& call, const Pixels& src, const Pixels& dst, NppiPoint offset, NppiSize roi, int space,
               const Constants& alpha);
void to_uyvp(Call& call, const Pixels& src, const Pixels& dst, NppiPoint offset, NppiSize roi, int space);
/// The planes are declared as bytes, but hold Y, U and V of 4:2:2 in 10 bits of 16.
void to_ten_bit_planes(Call& call, const Pixels& src, const Pixels& dst, NppiPoint offset, NppiSize roi, int space);

}  // namespace opp::npp
