#pragma once

#include "core/portable.hpp"

namespace opp {

/// The channels of several pixels, one after another.
template <class T, int... kCounts>
OPP_HD Array<T, (kCounts + ...)> all_channels(const Array<T, kCounts>&... pixels) {
  Array<T, (kCounts + ...)> channels;
  int next = 0;
  const auto append = [&]<int C>(const Array<T, C>& pixel) {
    OPP_UNROLL
    for (int c = 0; c < C; ++c) channels[next++] = pixel[c];
  };
  (append(pixels), ...);
  return channels;
}

/// A shuffle whose order is known, and which so costs nothing between two other stages. Its last input is the fill.
template <int... kOrder>
struct Picked {
  template <class T, int... kCounts>
  OPP_HD Array<T, sizeof...(kOrder)> operator()(const Array<T, kCounts>&... pixels) const {
    const auto channels = all_channels(pixels...);
    return {channels[kOrder]...};
  }
};

}  // namespace opp
