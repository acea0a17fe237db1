#pragma once

// The halves of a conversion, which other pointwise operations put before and after their own kernels.

#include <functional>

#include "cpu/map.hpp"
#include "opp/exchange.hpp"

namespace opp::cpu {

/// `real` is f32 or f64, and holds the other type as far as it can.
MapKernel widening_kernel(Type from, Type real);
/// The kernel is valid while `use` runs.
void with_narrowing_kernel(Type real, Type to, const ConvertOptions& options,
                           const std::function<void(const MapKernel&)>& use);

}  // namespace opp::cpu
