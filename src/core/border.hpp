#pragma once

#include "core/portable.hpp"
#include "opp/types.hpp"

namespace opp {

/// The pixel, 0 to length - 1, whose value position `i` takes; or -1 for the constant. Any distance outside will do.
template <class Index>
OPP_HD Index border_index(Index i, Index length, Border border) {
  if (i >= 0 && i < length) return i;
  if (border == Border::constant) return -1;
  if (border == Border::replicate || length == 1) return i < 0 ? 0 : length - 1;
  const Index period = border == Border::wrap ? length : border == Border::mirror ? 2 * length - 2 : 2 * length;
  Index phase = i < 0 ? i + period : i;
  // Most borders are narrower than the image, and division is slow.
  if (phase >= period) phase -= period;
  if (phase < 0 || phase >= period) phase = (i % period + period) % period;
  return phase < length ? phase : period - phase - (border == Border::symmetric ? 1 : 0);
}

}  // namespace opp
