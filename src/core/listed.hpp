#pragma once

// Batches whose images are listed in the memory of the device that does the work, as the drop-in gets them. The host
// cannot read such a list without waiting, so the kernels do, and they skip an entry that makes no sense.

#include "core/portable.hpp"

namespace opp {

/// One field of an array of structures.
template <class T>
struct Column {
  OPP_HD T& operator[](s64 i) const {
    return *reinterpret_cast<T*>(const_cast<u8*>(static_cast<const u8*>(first)) + i * stride);
  }
  OPP_HD explicit operator bool() const { return first != nullptr; }

  const void* first = nullptr;
  s64 stride = 0;
};

struct ListedSize {
  int width;
  int height;
};

struct ListedRect {
  /// The part that lies in an image.
  OPP_HD ListedRect within(ListedSize size) const {
    const auto end = [](s64 start, int length, int limit) {
      return static_cast<int>(clamped<s64>(start + length, 0, larger(limit, 0)));
    };
    const int left = larger(x, 0);
    const int top = larger(y, 0);
    return {left, top, end(x, width, size.width) - left, end(y, height, size.height) - top};
  }

  int x;
  int y;
  int width;
  int height;
};

/// The sources or the destinations of a batch. A size or a region with no column is the same for all.
struct ListedImages {
  OPP_HD ListedSize size_of(s64 i) const { return sizes ? sizes[i] : size; }
  OPP_HD ListedRect region_of(s64 i) const { return regions ? regions[i] : region; }

  /// Whether entry i is an image of this width.
  OPP_HD bool is_sound(s64 i, s64 width, int pixel_bytes, int element_bytes) const {
    const s64 step = steps[i];
    return data[i] != nullptr && larger(step, -step) >= width * pixel_bytes &&
           ((reinterpret_cast<std::uintptr_t>(data[i]) | step) & (element_bytes - 1)) == 0;
  }

  Column<u8* const> data;
  Column<const int> steps;
  Column<const ListedSize> sizes = {};
  Column<const ListedRect> regions = {};
  ListedSize size = {};
  ListedRect region = {};
};

}  // namespace opp
