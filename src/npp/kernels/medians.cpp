#include "npp/kernels/medians.hpp"

#include "ops/each_place.hpp"

namespace opp {

void detail::average_middle_two(const ConstImageView& lowers, const ImageView& uppers, bool keep_alpha, Stream stream) {
  for_each_place(
      uppers.device(), {uppers.width() * uppers.channels(), uppers.height()}, stream,
      AverageMiddleTwo{SourceRows(lowers), SinkRows(uppers), uppers.type(), size_of(uppers.type()), keep_alpha});
}

}  // namespace opp
