#pragma once

#include <span>

#include "core/portable.hpp"
#include "opp/scalar.hpp"
#include "opp/types.hpp"

namespace opp {

/// Fills `bytes` with pixels of one colour, rounded and saturated. There is room for at least one.
void repeat_pixel(const Scalar& value, Type type, int channels, std::span<u8> bytes);

}  // namespace opp
