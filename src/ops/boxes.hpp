#pragma once

// Boxes among the values of an Each: x, y, width and height, of any real type.

#include "ops/device_copy.hpp"

namespace opp {

/// One of an item's boxes, with its edges rounded. A NaN leaves it empty, and no number overflows.
OPP_HD Rect own_box(const ItemValue& boxes, int index = 0) {
  const auto edge = [](double position) {
    return static_cast<s64>(position > -0x1p40 ? std::floor(smaller(position, 0x1p40) + 0.5) : -0x1p40);
  };
  Array<double, 4> numbers{};
  visit_anywhere(RealTypes(), boxes.type, [&]<class T>(T) {
    const T* own = reinterpret_cast<const T*>(boxes.first.get()) + s64{4} * index;
    numbers = {saturate<double>(own[0]), saturate<double>(own[1]), saturate<double>(own[2]), saturate<double>(own[3])};
  });
  const s64 left = edge(numbers[0]);
  const s64 top = edge(numbers[1]);
  return {left, top, edge(numbers[0] + numbers[2]) - left, edge(numbers[1] + numbers[3]) - top};
}

/// The first box of any image of the stack.
OPP_HD Rect box_of(ItemValue boxes, s64 image) {
  boxes.first = boxes.first.at(image, 0);
  return own_box(boxes);
}

/// The part of a box that lies in an image. If there is none, its width or its height is not positive.
OPP_HD Rect cut_to(Rect box, Size size) {
  const s64 left = larger<s64>(box.x, 0);
  const s64 top = larger<s64>(box.y, 0);
  return {left, top, smaller(box.x + box.width, size.width) - left, smaller(box.y + box.height, size.height) - top};
}

}  // namespace opp
