#include "ops/exchange/copy_rows.hpp"

#include <cstring>

#include "core/gpu.hpp"
#include "core/rows.hpp"

namespace opp {

void detail::copy_rows(const ConstImageView& src, const ImageView& dst, Stream stream) {
  if (dst.empty()) return;
  const auto on_cpu = [&] {
    for (s64 y = 0; y < dst.height(); ++y) std::memcpy(dst.row(y), src.row(y), dst.row_bytes());
  };
  run_on(dst.device(), on_cpu, [&] { gpu::transfer(upright(src), upright(dst), stream); });
}

}  // namespace opp
