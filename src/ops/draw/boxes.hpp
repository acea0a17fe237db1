#pragma once

#include "ops/boxes.hpp"

namespace opp {

/// Each box is shared between `lanes` by `bands` places, which take its columns and its rows in turn. All write the
/// same pixel, so the order does not matter where boxes overlap.
struct FillBox {
  OPP_HD void operator()(s64 lane, s64 index) const {
    const Rect box = cut_to(own_box(boxes, static_cast<int>(index / bands)), size);
    visit_anywhere(TypeSet<u8, u16, u32, u64>(), bits, [&]<class T>(T) {
      for (s64 y = box.y + index % bands; y < box.y + box.height; y += bands) {
        T* row = reinterpret_cast<T*>(dst.row(y));
        OPP_UNROLL
        for (int c = 0; c < 4; ++c) {
          const auto element = static_cast<T>(pixel[c]);
          for (s64 x = box.x + lane; c < channels && x < box.x + box.width; x += lanes) row[x * channels + c] = element;
        }
      }
    });
  }

  SinkRows dst;
  Size size;
  int channels;
  /// The unsigned type of an element's size, and each channel's value as that.
  Type bits;
  Array<u64, 4> pixel;
  ItemValue boxes;
  s64 lanes;
  s64 bands;
};

}  // namespace opp
