#pragma once

// Views as the arguments of NPP's functions.

#include <npp.h>

#include "support/harness.hpp"

namespace opp::test {

template <class T = Npp8u>
T* pointer(const ImageView& view) {
  return static_cast<T*>(view.data());
}

inline int step(const ImageView& view) { return static_cast<int>(view.step()); }
inline NppiSize size(const ImageView& view) {
  return {static_cast<int>(view.width()), static_cast<int>(view.height())};
}
inline NppiRect whole(const ImageView& view) { return {0, 0, size(view).width, size(view).height}; }

/// A context as callers leave it: junk in everything but the stream.
inline constexpr NppStreamContext kContext{nullptr, 77, -1, -1, -1, 3, -1, -1, 99, 0};

inline Pixels row_of(const std::vector<Number>& values, int channels = 1) {
  return {{std::ssize(values) / channels, 1}, channels, values};
}

}  // namespace opp::test
