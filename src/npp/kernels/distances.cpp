#include "npp/kernels/distances.hpp"

#include "ops/each_place.hpp"

namespace opp::detail {

void write_voronoi(const ConstImageView& nearest, const VoronoiImages& images, Stream stream) {
  for_each_place(nearest.device(), nearest.size(), stream,
                 WriteVoronoi{{SourceRows(nearest)}, nearest.height(), images});
}

void write_distances_to_edge(const ConstImageView& src, const ConstImageView& nearest, double least_inside,
                             double shift_x, double shift_y, const ImageView& dst, Stream stream) {
  for_each_place(src.device(), src.size(), stream,
                 DistanceToEdge{{SourceRows(nearest)},
                                SourceRows(src),
                                src.type(),
                                size_of(src.type()),
                                least_inside,
                                shift_x,
                                shift_y,
                                SinkRows(dst),
                                dst.type(),
                                size_of(dst.type())});
}

}  // namespace opp::detail
