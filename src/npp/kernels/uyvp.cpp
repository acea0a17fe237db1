#include "npp/kernels/uyvp.hpp"

#include "ops/each_place.hpp"

namespace opp {

void detail::repack_uyvp(const ConstImageView& bytes, const ConstImageView& words, bool packs, Stream stream) {
  for_each_place(words.device(), {words.width() / 2, words.height()}, stream,
                 RepackUyvp{Plane(bytes), Plane(words), packs});
}

}  // namespace opp
