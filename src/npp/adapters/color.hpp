#pragma once

#include "npp/adapters/adapters.hpp"
#include "ops/color/work.hpp"

namespace opp::npp {

/// The arrangement of a layout whose channels are in their own order, and none subsampled.
inline Arrangement plain_arrangement(const Format& format) {
  return format.planes() > 1 ? Arrangement{Packing::planar, format.planes()}
                             : Arrangement{Packing::interleaved, format.channels_per_plane()};
}

Picture picture_of(const Call& call, const Pixels& pixels, const Arrangement& arrangement, Size size);

/// Replaces the planes of src that dst would spoil by copies. The first `in_place` may coincide with dst's.
void set_apart(Call& call, Picture& src, const Picture& dst, int in_place);

/// Three rows of three factors and an offset. A fourth channel is copied.
ColorTwist twist_of(const float (*rows)[4]);

/// What a batch's entries share.
inline Picture listed_picture(const Arrangement& arrangement, NppiSize size, Type type, Device device) {
  if (size.width < 0 || size.height < 0) throw Refusal(NPP_SIZE_ERROR, "the ROI has a negative size");
  Picture picture{arrangement, Extent(size), {}};
  for (int p = 0; p < arrangement.planes(); ++p)
    picture.planes[p] = {nullptr, {}, 0, type, arrangement.shape({}, p).channels, device};
  return picture;
}

}  // namespace opp::npp
