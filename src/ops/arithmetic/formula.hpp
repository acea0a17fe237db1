#pragma once

#include "core/recorder.hpp"
#include "ops/arithmetic/operation.hpp"

namespace opp {

/// A job, and the kernel that it is for.
struct Arithmetic {
  enum class Kernel { typed, scaled, widened };

  ArithmeticJob job;
  Kernel kernel;
  Domain domain = Domain::f32;
};

/// That kernel's arithmetic as a pipeline fuses it, for a result of `type`; or none for complex and 128-bit numbers.
std::optional<Formula> formula_of(const Arithmetic& arithmetic, Type type);

}  // namespace opp
