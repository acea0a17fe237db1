#include "ops/color/regroup.hpp"

#include "ops/each_place.hpp"

namespace opp {

void detail::regroup_chroma(const Picture& src, const Picture& dst, Stream stream) {
  for_each_place(dst.device(), {divide_up(dst.size.width, 4), dst.size.height / 2}, stream,
                 RegroupedBlock{{src.arrangement, Type::u8}, {dst.arrangement, Type::u8}, {src, dst}});
}

}  // namespace opp
