#pragma once

// Rows of elements as rows of reals, and back. They work in whole blocks.

#include "cpu/strips.hpp"
#include "ops/filter/linear.hpp"

namespace opp::cpu {

template <class Real>
struct RealRows {
  void (*widen)(const u8* from, int count, Real* to);
  /// Rounds, after a division unless the divisor is 1.
  void (*narrow)(const Real* from, const Finish& finish, int count, u8* to);
};

/// For float and double.
template <class Real>
RealRows<Real> real_rows(Type src, Type dst);

/// Turns a row of sums into dst's row y. `pixels` are those of the source under it, if the finish compares.
void finish_floats(const Strip& strip, s64 y, const RealRows<float>& rows, const Finish& finish, float* sums,
                   const float* pixels, u8* buffer);

}  // namespace opp::cpu
