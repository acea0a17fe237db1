#include "opp/morphology.hpp"

#include "opp/arithmetic.hpp"
#include "opp/exchange.hpp"
#include "ops/filter/call.hpp"
#include "ops/filter/linear.hpp"
#include "ops/filter/rank.hpp"

namespace opp {
namespace {

/// An element that has been checked, with its numbers where the work can read them.
struct Element {
  Element turned() const {
    return {taps.turned(static_cast<int>(size.width), static_cast<int>(size.height)),
            size,
            {size.width - 1 - anchor.x, size.height - 1 - anchor.y},
            has_heights,
            is_rectangle};
  }

  Taps taps;
  Size size;
  Offset anchor;
  bool has_heights;
  bool is_rectangle;
};

Element check_element(WindowCall& call, const StructuringElement& given) {
  constexpr Type kMaskTypes[] = {Type::u8};
  constexpr Type kHeightTypes[] = {Type::s32, Type::f32};
  Element element{Taps::ones(), given.size(), call.anchor_in("element", given.size()), given.has_heights(),
                  !given.image()};
  if (!given.image()) return element;
  const ConstImageView& image = *given.image();
  if (element.has_heights) call.check_floats();
  element.taps = call.taps({"element", image}, element.has_heights ? std::span<const Type>(kHeightTypes) : kMaskTypes);
  if (element.has_heights || image.device().is_cuda()) return element;
  s64 zeros = 0;
  for (s64 y = 0; y < image.height(); ++y) zeros += std::count(image.row<u8>(y), image.row<u8>(y) + image.width(), 0);
  if (zeros == image.width() * image.height())
    call.check().fail(ErrorCode::option, "element is a mask of zeros, which leaves no pixel to pick");
  element.is_rectangle = zeros == 0;
  return element;
}

void pick_extreme(const char* operation, const ConstImageView& src, bool greatest, const Element& element,
                  const ImageView& dst, const WindowOptions& options, Stream stream) {
  WindowCall call(operation, src, dst, options, stream);
  if (element.has_heights)
    return call.filter(element.size, element.anchor,
                       DenseJob{element.taps, greatest ? Joining::greatest_sum : Joining::least_difference, {}});
  call.filter(element.size, element.anchor,
              ExtremeJob{element.taps, Keying(src.type(), greatest), element.is_rectangle});
}

/// The stretch of the first step's whole result that the second needs along one axis, if it has the same border.
std::pair<s64, s64> needed_stretch(s64 origin, s64 count, s64 window, s64 length, Border border) {
  const s64 begin = origin - window;
  const s64 end = origin + count + window;
  if (origin < 0 || origin + count > length || (border == Border::wrap && (begin < 0 || end > length)))
    return {0, length};
  return {larger<s64>(begin, 0), smaller(end, length) - larger<s64>(begin, 0)};
}

void select_rank(const char* operation, const ConstImageView& src, Size window, std::optional<s64> wanted,
                 const ImageView& dst, const WindowOptions& options, Stream stream) {
  WindowCall call(operation, src, dst, options, stream);
  call.check_same_type();
  call.check().type_among({"src", src}, TypeSet<u8, s8, u16, s16, u32, s32, Half, BFloat16, float>::kTypes);
  const Offset anchor = call.anchor_in("window", window);
  const s64 area = window.width * window.height;
  const s64 rank = wanted.value_or(area / 2);
  if (rank < 0 || rank >= area)
    call.check().fail(ErrorCode::option, "rank is ", rank, ", but the window has ranks from 0 to ", area - 1);
  if (rank == 0 || rank == area - 1)
    return pick_extreme(operation, src, rank != 0, {Taps::ones(), window, anchor, false, true}, dst, options, stream);
  call.filter(window, anchor, RankJob{static_cast<int>(rank)});
}

}  // namespace

void morphology(const ConstImageView& src, Morphology operation, const StructuringElement& element,
                const ImageView& dst, const WindowOptions& options, Stream stream) {
  using enum Morphology;
  constexpr const char* kName = "morphology";
  WindowCall call(kName, src, dst, options, stream);
  call.check_same_type();
  call.check().enumerator("operation", operation, gradient);
  const Element checked = check_element(call, element);
  if (dst.empty()) return;
  const ConstImageView& from = call.source();
  if (operation <= dilate) return pick_extreme(kName, from, operation == dilate, checked, dst, options, stream);

  const Offset origin = options.origin;
  const ArithmeticOptions last{.keep_alpha = options.keep_alpha};
  if (operation == gradient) {
    const Image least = call.temporary(dst.size(), dst.type());
    pick_extreme(kName, from, false, checked, least, options, stream);
    pick_extreme(kName, from, true, checked, dst, options, stream);
    return subtract(dst, least, dst, last, stream);
  }
  const bool closes = operation == close || operation == black_hat;
  const auto [left, width] = needed_stretch(origin.x, dst.width(), checked.size.width, from.width(), options.border);
  const auto [top, height] = needed_stretch(origin.y, dst.height(), checked.size.height, from.height(), options.border);
  const bool is_inside = origin.x >= 0 && origin.y >= 0 && origin.x + dst.width() <= from.width() &&
                         origin.y + dst.height() <= from.height();
  const Image between = call.temporary({width, height}, dst.type());
  const Image padded = operation >= top_hat && !is_inside ? call.temporary(dst.size(), dst.type()) : Image();
  WindowOptions step = options;
  step.origin = {left, top};
  pick_extreme(kName, from, closes, checked, between, step, stream);
  step.origin = {origin.x - left, origin.y - top};
  pick_extreme(kName, between, !closes, checked.turned(), dst, step, stream);
  if (operation < top_hat) return;
  if (!is_inside) pad(from, padded, {-origin.x, -origin.y, options.border, options.fill, options.keep_alpha}, stream);
  const ConstImageView own =
      is_inside ? from.crop({origin.x, origin.y, dst.width(), dst.height()}) : ConstImageView(padded);
  closes ? subtract(dst, own, dst, last, stream) : subtract(own, dst, dst, last, stream);
}

void rank_filter(const ConstImageView& src, Size window, s64 rank, const ImageView& dst, const WindowOptions& options,
                 Stream stream) {
  select_rank("rank_filter", src, window, rank, dst, options, stream);
}

void median_filter(const ConstImageView& src, Size window, const ImageView& dst, const WindowOptions& options,
                   Stream stream) {
  select_rank("median_filter", src, window, std::nullopt, dst, options, stream);
}

}  // namespace opp
