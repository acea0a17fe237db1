#include "ops/batch_overlap.hpp"

#include <algorithm>

#include "core/extents.hpp"

namespace opp {
namespace {

bool is_single(const ConstImageView& view) { return view.spacing().images * view.spacing().planes == 1; }

/// The lowest address of a stack, and the one past its highest.
std::pair<s64, s64> bounds_of(const ConstImageView& stack) {
  std::pair bounds{bits_as<s64>(upright(stack).data()), bits_as<s64>(end_of(stack))};
  const auto& [images, image_step, planes, plane_step] = stack.spacing();
  for (const s64 span : {(images - 1) * image_step, (planes - 1) * plane_step})
    (span < 0 ? bounds.first : bounds.second) += span;
  return bounds;
}

bool is_in_place(const Traits& traits, const ConstImageView& src, const ConstImageView& dst) {
  if (traits.checks_overlap && src.spacing() == dst.spacing() && overlap(src, dst)) return true;
  return (traits.is_pointwise || traits.works_in_place) && coincide(src, dst) && src.size() == dst.size() &&
         src.spacing() == dst.spacing();
}

/// Settles the usual cases without looking at each item, or returns false.
bool are_plainly_apart(const Check& check, const Traits& traits, std::span<const Source> src,
                       std::span<const Destination> dst) {
  for (const Destination& destination : dst) {
    if (destination.batch == nullptr) continue;
    const ConstImageView& to = destination.batch->stack();
    if (destination.batch->is_list() || (!is_single(to) && !is_nested(to))) return false;
    const auto is_apart = [&](const auto& other, bool is_source) {
      if (other.batch == nullptr) return true;
      const ConstImageView& from = other.batch->stack();
      if (other.batch->is_list()) return is_source && lie_outside(*other.batch, to);
      if (from.empty() || to.empty() || (is_source && is_in_place(traits, from, to))) return true;
      if (is_single(from) && is_single(to)) return check.disjoint({other.name, from}, {destination.name, to}), true;
      if (from.is_opaque() || to.is_opaque()) return true;
      return bounds_of(from).second <= bounds_of(to).first || bounds_of(to).second <= bounds_of(from).first;
    };
    if (!std::ranges::all_of(src, [&](const Source& source) { return is_apart(source, true); })) return false;
    if (!std::all_of(dst.data(), &destination, [&](const Destination& other) { return is_apart(other, false); }))
      return false;
  }
  return true;
}

}  // namespace

bool is_nested(const ConstImageView& stack) {
  const auto& [images, image_step, planes, plane_step] = stack.spacing();
  std::pair<s64, s64> axes[] = {
      {std::abs(stack.step()), stack.height()}, {std::abs(image_step), images}, {std::abs(plane_step), planes}};
  std::ranges::sort(axes);
  s64 span = stack.row_bytes();
  for (const auto& [step, count] : axes) {
    if (count > 1 && step < span) return false;
    span += (count - 1) * step;
  }
  return true;
}

bool lie_outside(const ConstImageBatch& list, const ConstImageView& stack) {
  if (stack.empty() || stack.is_opaque()) return false;
  const auto [begin, end] = bounds_of(stack);
  for (s64 i = 0; i < list.count(); ++i) {
    const ConstImageView image = list.image(i);
    if (image.empty() || image.is_opaque()) return false;
    if (const auto [low, high] = bounds_of(image); low < end && begin < high) return false;
  }
  return true;
}

void check_overlap(const Check& check, const Traits& traits, std::span<const Source> src,
                   std::span<const Destination> dst, s64 images) {
  if (are_plainly_apart(check, traits, src, dst)) return;
  std::vector<Extent> extents;
  extents.reserve(2 * images);
  const auto add = [&](const auto& operand, s64 i, bool is_written) {
    const ConstImageView image = operand.batch->image(i);
    const Name name = operand.batch->count() > 1 && operand.name.index < 0 ? Name(operand.name.name, i) : operand.name;
    for (int plane = 0; plane < image.spacing().planes && !image.empty(); ++plane) {
      extents.emplace_back(is_single(image) ? name : name.plane(plane), is_single(image) ? image : image.item(0, plane))
          .is_written = is_written;
    }
  };
  for (s64 i = 0; i < images; ++i) {
    for (const Destination& destination : dst) {
      if (destination.batch != nullptr) add(destination, i, true);
    }
    for (const Source& source : src) {
      if (source.batch == nullptr || i >= source.batch->count()) continue;
      const auto takes_its_place = [&](const Destination& destination) {
        return destination.batch != nullptr && source.batch->count() == images &&
               is_in_place(traits, source.batch->image(i), destination.batch->image(i));
      };
      if (std::ranges::none_of(dst, takes_its_place)) add(source, i, false);
    }
  }
  check_apart(check, extents);
}

}  // namespace opp
