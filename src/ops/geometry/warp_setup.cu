// The work that prepares for warps, and is done once for many.

#include "cuda/for_each.cuh"
#include "ops/geometry/map.hpp"
#include "ops/geometry/warp.hpp"

namespace opp::cuda {
namespace {

struct CompactMap {
  OPP_DEVICE void operator()(s64 x, s64 y) const { map.compact(x, y, whole, fractions); }

  MapRows map;
  SinkRows whole;
  SinkRows fractions;
};

struct InvertList {
  OPP_DEVICE void operator()(s64 i, s64 /*y*/) const { list.invert(i); }

  MatrixList list;
};

}  // namespace

void compact_map(const MapRows& map, const ImageView& whole, const ImageView& fractions, Stream stream) {
  for_each(whole.size(), stream, CompactMap{map, SinkRows(whole), SinkRows(fractions)});
}

void invert_list(const MatrixList& list, Stream stream) { for_each({list.count, 1}, stream, InvertList{list}); }

}  // namespace opp::cuda
