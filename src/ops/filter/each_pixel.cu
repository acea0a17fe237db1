#include "cuda/for_each.cuh"
#include "ops/filter/each_pixel.hpp"

namespace opp::cuda {

template <class Work>
void each_place(Size size, const Work& work, Stream stream) {
  for_each(size, stream, work);
}

template void each_place(Size, const GradientPixel&, Stream);
template void each_place(Size, const WienerElement&, Stream);
template void each_place(Size, const EnlargedElement&, Stream);

}  // namespace opp::cuda
