#pragma once

#include "cuda/launch.cuh"
#include "ops/exchange/conversion.hpp"

namespace opp::cuda {

/// The second half of a conversion. Calls store(elements) with an Array of the results, in the destination's type.
template <class Real, int N, class Store>
OPP_DEVICE void narrow(const Conversion& conversion, const Array<Real, N>& values, const Store& store) {
  visit_anywhere(TypesThrough<Real>{}, conversion.to, [&]<class T>(T) {
    Array<T, N> elements;
    const auto convert_with = [&](const auto& functor) {
#pragma unroll
      for (int i = 0; i < N; ++i) elements[i] = functor(values[i]);
    };
    conversion.rounds_to_even() ? convert_with(conversion.scaling<T, Real, true>())
                                : convert_with(conversion.scaling<T, Real, false>());
    store(elements);
  });
}

}  // namespace opp::cuda
