#include "npp/kernels/listed_twists.hpp"

#include "core/gpu.hpp"

namespace opp {

void detail::twist_listed_on_gpu(const ColorList& list, Type type, TwistForm form, const Quantizer& quantizer,
                                 Device device, Stream stream) {
  if (list.dst.size.width == 0 || list.dst.size.height == 0) return;
  on_gpu(device, [&] { cuda::twist_listed(list, type, form, quantizer, stream); });
}

}  // namespace opp
