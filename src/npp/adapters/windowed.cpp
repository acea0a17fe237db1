#include <algorithm>

#include "npp/adapters/filters.hpp"

namespace opp::npp {
namespace {

ConstImageView moved_back(const ConstImageView& view, Offset by, Size size) {
  return {view.row(-by.y) - by.x * view.pixel_bytes(), size, view.step(), view.type(), view.channels(), view.device()};
}

void require_mask_within(Size mask, std::int64_t longest) {
  if (std::min(mask.width, mask.height) < 1 || std::max(mask.width, mask.height) > longest)
    throw Refusal(NPP_MASK_SIZE_ERROR, "each side of the mask must be from 1 to " + std::to_string(longest));
}

}  // namespace

Windowed::Windowed(Call& call, const Pixels& src, const ImageView& dst, const Edges& edges, Size window, Offset lead,
                   bool keep_alpha)
    : to(dst), size(window), options{.truncate = true, .keep_alpha = keep_alpha} {
  const bool has_border = edges.type != NPP_BORDER_NONE;
  from = call.view(src, has_border ? Size(Extent(edges.image)) : dst.size(), 0, src.channels_per_plane());
  // Only boxes, sums, minima, maxima and separable filters take so much. The others have limits of their own.
  require_mask_within(window, kMaxRectangleLength);
  if (edges.type < NPP_BORDER_NONE ||
      edges.type > (kRelease.is_at_least(13, 2) ? NPP_BORDER_MIRROR_REFL : NPP_BORDER_MIRROR))
    throw Refusal(NPP_NOT_SUPPORTED_MODE_ERROR, "eBorderType is " + std::to_string(edges.type));
  Offset origin{edges.offset.x, edges.offset.y};
  if (has_border) {
    options.border = static_cast<Border>(edges.type - NPP_BORDER_CONSTANT);
    from = moved_back(from, origin, from.size());
  } else if (!dst.empty()) {
    // Programs filter whole images this way too. A step with no room for a margin shows that there is none.
    const bool has_margin = std::abs(from.step()) >= (dst.width() + window.width - 1) * from.pixel_bytes();
    origin = {has_margin ? lead.x : 0, lead.y};
    from =
        moved_back(from, origin, {dst.width() + (has_margin ? window.width - 1 : 0), dst.height() + window.height - 1});
  }
  from = call.apart(from, dst);
  const Offset anchor{std::clamp<std::int64_t>(lead.x, 0, window.width - 1),
                      std::clamp<std::int64_t>(lead.y, 0, window.height - 1)};
  options.anchor = anchor;
  options.origin = {origin.x + anchor.x - lead.x, origin.y + anchor.y - lead.y};
}

Windowed::Windowed(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, const Edges& edges, NppiSize window,
                   std::optional<NppiPoint> lead)
    : Windowed(call, src, call.view(dst, roi), edges, Extent(window),
               lead ? Offset{lead->x, lead->y} : Offset{window.width / 2, window.height / 2}, dst.keeps_alpha()) {}

NppiSize small_square(int mask_size, bool allows_five) {
  if (mask_size == NPP_MASK_SIZE_3_X_3) return {3, 3};
  if (mask_size == NPP_MASK_SIZE_5_X_5 && allows_five) return {5, 5};
  throw Refusal(NPP_MASK_SIZE_ERROR, allows_five ? "the mask must be 3 x 3 or 5 x 5" : "the mask must be 3 x 3");
}

Norm norm_of(int norm) {
  if (norm < nppiNormInf || norm > nppiNormL2)
    throw Refusal(NPP_BAD_ARGUMENT_ERROR, "eNorm is " + std::to_string(norm));
  return norm == nppiNormL2 ? Norm::l2 : norm == nppiNormL1 ? Norm::l1 : Norm::infinity;
}

ConstImageView window_numbers(const Call& call, const char* name, const void* numbers, Size size, Type type) {
  require_mask_within(size, kMaxWindowLength);
  const ConstSignalView row = call.table(name, numbers, size.width, type);
  return {numbers, size, row.step(), type, 1, row.device()};
}

}  // namespace opp::npp
