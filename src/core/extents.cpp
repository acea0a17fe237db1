#include "core/extents.hpp"

#include <algorithm>

#include "core/rows.hpp"
#include "core/texel_store.hpp"

namespace opp {

Extent::Extent(const Name& name, const ConstImageView& view) : argument{name, view} {
  const void* start = view.is_opaque() ? view.texel_place().store->array : upright(view).data();
  begin = reinterpret_cast<std::uintptr_t>(start);
  end = view.is_opaque() ? begin + 1 : reinterpret_cast<std::uintptr_t>(end_of(view));
}

void check_apart(const Check& check, std::vector<Extent>& extents) {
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
