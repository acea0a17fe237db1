#include "ops/geometry/checks.hpp"

#include <algorithm>
#include <vector>

#include "core/resample_arithmetic.hpp"
#include "core/rows.hpp"
#include "core/texel_store.hpp"
#include "ops/geometry/resize_plan.hpp"

namespace opp {
namespace {

/// The addresses that a view spans. All views of an array stand at the address of its handle.
struct Extent {
  Extent(const Name& name, const ConstImageView& view) : argument{name, view} {
    const void* start = view.is_opaque() ? view.texel_place().store->array : upright(view).data();
    begin = reinterpret_cast<std::uintptr_t>(start);
    end = view.is_opaque() ? begin + 1 : reinterpret_cast<std::uintptr_t>(end_of(view));
  }

  Argument argument;
  std::uintptr_t begin;
  std::uintptr_t end;
  bool is_written = false;
};

}  // namespace

void check_resampled_pair(const Check& check, const Argument& src, const Argument& dst, bool keep_alpha) {
  check.view_or_array(src);
  check.view_or_array(dst);
  check.same_format(src, dst);
  check.type_among(src, ResampleTypes::kTypes);
  check.channels_within(src, 1, 4);
  check.alpha(dst, keep_alpha);
  check_resize_size(check, src.name, src.view.size());
  check_resize_size(check, dst.name, dst.view.size());
  check.disjoint(src, dst);
  if (src.view.empty() && !dst.view.empty())
    check.fail(ErrorCode::size, src.name, " is ", src.view.size(), ", which leaves nothing to fill ", dst.name,
               " with");
}

void check_batch(const Check& check, std::span<const ImagePair> items) {
  std::vector<Extent> extents;
  for (s64 i = 0; i < std::ssize(items); ++i) {
    check.same_format({{"items", 0, ".src"}, items[0].src}, {{"items", i, ".src"}, items[i].src});
    if (items[i].dst.empty()) continue;
    extents.emplace_back(Name("items", i, ".src"), items[i].src);
    extents.emplace_back(Name("items", i, ".dst"), items[i].dst).is_written = true;
  }
  // In the order of addresses, only views whose spans meet are compared, and sources never with each other.
  std::ranges::sort(extents, {}, &Extent::begin);
  std::vector<const Extent*> read;
  std::vector<const Extent*> written;
  for (const Extent& extent : extents) {
    const auto compare_with = [&](std::vector<const Extent*>& earlier) {
      std::erase_if(earlier, [&](const Extent* other) { return other->end <= extent.begin; });
      for (const Extent* other : earlier)
        extent.is_written ? check.disjoint(other->argument, extent.argument)
                          : check.disjoint(extent.argument, other->argument);
    };
    compare_with(written);
    if (extent.is_written) compare_with(read);
    (extent.is_written ? written : read).push_back(&extent);
  }
}

}  // namespace opp
