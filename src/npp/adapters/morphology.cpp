#include <limits>

#include "npp/adapters/filters.hpp"

namespace opp::npp {

void pick_in_rectangle(Call& call, const Pixels& src, const Pixels& dst, Morphology operation, NppiSize roi,
                       NppiSize size, NppiPoint anchor, const Edges& edges) {
  const Windowed window(call, src, dst, roi, edges, size, anchor);
  morphology(window.from, operation, window.size, window.to, window.options, call.stream());
}

void pick_under_mask(Call& call, const Pixels& src, const Pixels& dst, Morphology operation, NppiSize roi,
                     const Npp8u* mask, NppiSize size, NppiPoint anchor, const Edges& edges) {
  const Windowed window(call, src, dst, roi, edges, size, anchor);
  morphology(window.from, operation,
             StructuringElement::mask(window_numbers(call, "pMask", mask, window.size, Type::u8)), window.to,
             window.options, call.stream());
}

void pick_with_heights(Call& call, const Pixels& src, const Pixels& dst, Morphology operation, NppiSize roi,
                       const void* heights, NppiSize size, NppiPoint anchor, const Edges& edges) {
  const Windowed window(call, src, dst, roi, edges, size, anchor);
  ConstImageView numbers =
      window_numbers(call, "pMask", heights, window.size, dst.type() == Type::f32 ? Type::f32 : Type::s32);
  Image negated;
  if (operation == Morphology::erode) {
    // NPP adds the heights in an erosion too.
    negated = Image::temporary(window.size, Type::f32, 1, numbers.device(), call.stream());
    convert(numbers, negated, {.scale = -1}, call.stream());
    numbers = negated;
  }
  morphology(window.from, operation, StructuringElement::heights(numbers), window.to, window.options, call.stream());
}

void pick_twice(Call& call, const Pixels& src, const Pixels& dst, Morphology operation, NppiSize roi, const Npp8u* mask,
                NppiSize size, NppiPoint anchor, Npp8u* scratch, const Edges& edges) {
  using enum Morphology;
  const Windowed window(call, src, dst, roi, edges, size, anchor);
  const auto element = StructuringElement::mask(window_numbers(call, "pMask", mask, window.size, Type::u8));
  const ImageView& to = window.to;
  if (to.empty()) return;
  const ImageView between(scratch, to.size(), to.row_bytes(), to.type(), to.channels(),
                          call.table("pBuffer", scratch, 0, Type::u8).device());
  const bool closes = operation == close || operation == black_hat;
  morphology(window.from, closes ? dilate : erode, element, between, window.options, call.stream());
  if (operation == gradient) {
    morphology(window.from, dilate, element, to, window.options, call.stream());
    return subtract(to, between, to, {}, call.stream());
  }
  // NPP's second step has the same mask, not turned, and a border of its own around the ROI.
  WindowOptions second = window.options;
  second.origin = {second.anchor->x - anchor.x, second.anchor->y - anchor.y};
  morphology(between, closes ? erode : dilate, element, to, second, call.stream());
  if (operation == open || operation == close) return;
  const Offset own{window.options.origin.x - second.origin.x, window.options.origin.y - second.origin.y};
  pad(window.from, between, {-own.x, -own.y, second.border}, call.stream());
  closes ? subtract(to, between, to, {}, call.stream()) : subtract(between, to, to, {}, call.stream());
}

void morphology_scratch_size(Format format, NppiSize roi, int* bytes) {
  require_pointer(bytes, "hpBufferSize");
  const double needed =
      static_cast<double>(roi.width) * roi.height * format.channels_per_plane() * size_of(format.type());
  if (roi.width < 0 || roi.height < 0 || needed > std::numeric_limits<int>::max())
    throw Refusal(NPP_SIZE_ERROR, "oSizeROI is negative, or needs more bytes than an int holds");
  *bytes = static_cast<int>(needed);
}

}  // namespace opp::npp
