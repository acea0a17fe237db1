#pragma once

#include "core/image_list.hpp"

namespace opp {

/// Mirrors the one image, or else those of the list. The arguments have been checked, and are not empty.
struct MirrorJob {
  OPP_HD bool reverses_rows() const { return flip != Flip::top_bottom; }
  OPP_HD s64 opposite_row(s64 y) const { return flip == Flip::left_right ? y : size.height - 1 - y; }

  /// In place, pixels change places in pairs. This is how many of row y start such a change.
  OPP_HD s64 swaps_in_row(s64 y) const {
    return y < opposite_row(y) ? size.width : y == opposite_row(y) && reverses_rows() ? size.width / 2 : 0;
  }

  /// Takes entry i of the list, or returns false if it is not an image.
  OPP_HD bool take(s64 i, SourceRows& from, SinkRows& to) const {
    if (!list.src.is_sound(i, size.width, pixel_bytes, element_bytes) ||
        !list.dst.is_sound(i, size.width, pixel_bytes, element_bytes))
      return false;
    from.first = list.src.data[i];
    from.step = list.src.steps[i];
    from.end = from.row(from.step < 0 ? 0 : size.height - 1) + size.width * pixel_bytes;
    to.first = list.dst.data[i];
    to.step = list.dst.steps[i];
    return true;
  }

  SourceRows src;
  SinkRows dst;
  ImageList list;
  Size size;
  int element_bytes;
  int pixel_bytes;
  Flip flip;
};

namespace cpu {
void mirror(const MirrorJob& job);
}

namespace cuda {
void mirror(const MirrorJob& job, Stream stream);
}

}  // namespace opp
