#pragma once

// Between 4:2:0 and 4:1:1, NPP moves chroma without changing it: two neighbours of one become two rows of the other.

#include "ops/color/job.hpp"

namespace opp {

/// Takes the column and the row of a block of 4 x 2 pixels.
struct RegroupedBlock {
  static OPP_HD u8& chroma(const PictureRows& picture, int component, s64 x, s64 y, int half) {
    const auto& [plane, offset, stride] = picture.components[component];
    return (picture.shift_y == 0 ? picture.planes[plane].at(4 * x, 2 * y + half)
                                 : picture.planes[plane].at(4 * x + 2 * half, 2 * y))[offset];
  }

  OPP_HD void operator()(s64 x, s64 y) const {
    Array<u8, 12> samples;
    const auto each_sample = [&](const PictureRows& picture, const auto& visit) {
      OPP_UNROLL_ALL
      for (int k = 0; k < 12; ++k)
        visit(samples[k],
              k < 8 ? picture.planes[0].at(4 * x, 2 * y + k / 4)[k % 4] : chroma(picture, k / 2 - 3, x, y, k % 2));
    };
    each_sample(src, [](u8& sample, u8 stored) { sample = stored; });
    each_sample(dst, [](u8 sample, u8& stored) { stored = sample; });
  }

  PictureRows src;
  PictureRows dst;
};

namespace detail {
/// The pictures have bytes and whole blocks. Their luma may coincide, and nothing else overlaps.
OPP_API void regroup_chroma(const Picture& src, const Picture& dst, Stream stream);
}  // namespace detail

}  // namespace opp
