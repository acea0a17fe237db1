#include "ops/geometry/resize.cuh"

namespace opp::cuda {

void resize_bytes(const ResizePlan& plan, const ConstImageView& src, const ImageView& dst, bool keep_alpha,
                  Stream stream) {
  const Precision precision = precision_for(src.type(), plan.x, plan.y);
  if (precision == Precision::nearest) {
    visit_bits(src.type(),
               [&]<class T>(T) { resize_with<NearestArithmetic<T>, true>(plan, src, dst, keep_alpha, stream); });
  } else {
    visit_arithmetic<u8>(precision, [&]<class Arithmetic>(Arithmetic) {
      resize_with<Arithmetic, std::is_same_v<Arithmetic, FixedArithmetic>>(plan, src, dst, keep_alpha, stream);
    });
  }
}

}  // namespace opp::cuda
