#pragma once

// From the samples of one pixel to its components, and back.

#include "cuda/access.cuh"
#include "ops/color/steps.hpp"
#include "ops/exchange/picking.hpp"

namespace opp::cuda {

template <class T>
OPP_DEVICE T as_sample(float component, const Quantizer& quantizer) {
  const float bounded = fminf(fmaxf(component, quantizer.low), quantizer.high);
  if constexpr (std::is_integral_v<T>) {
    if constexpr (std::is_signed_v<T>) {
      if (quantizer.toward_zero) return static_cast<T>(__float2int_rz(bounded));
    }
    return static_cast<T>(bits_as<u32>(__fadd_rd(bounded, kWholeBits)) << (sizeof(T) == 2 ? quantizer.shift : 0));
  } else {
    return saturate<T>(quantizer.bounds ? bounded : component);
  }
}

/// The channel of each component.
template <int... kPlaces>
struct Places {
  static constexpr int kCount = sizeof...(kPlaces);

  static OPP_DEVICE int of(int component) { return Array<int, kCount>{kPlaces...}[component]; }
};

/// A whole program whose steps are known, on a pixel of each plane.
template <class Out, class From, class To, ColorStep... kSteps>
struct ColorPixel {
  static constexpr bool kIsOneMixing = sizeof...(kSteps) == 1 && (mixes(kSteps) && ...);

  template <class T, int... kCounts>
  OPP_DEVICE Array<Out, To::kCount> operator()(const Array<T, kCounts>&... planes) const {
    const auto samples = all_channels(planes...);
    Color color{};
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      if (c < From::kCount) color[c] = as_float(samples[From::of(c)]);
      if (!kIsOneMixing) color[c] = program.in[c](color[c]);
    }
    [[maybe_unused]] int mixings = 0;
    ((color = stepped<kSteps>(program.constants, program.mixings[mixings % 2], color),
      mixings += mixes(kSteps) ? 1 : 0),
     ...);
    Array<Out, To::kCount> result;
#pragma unroll
    for (int c = 0; c < To::kCount; ++c)
      result[To::of(c)] =
          as_sample<Out>(kIsOneMixing && c < 3 ? color[c] : program.out[c](color[c]), program.quantizer);
    return result;
  }

  ColorProgram program;
};

}  // namespace opp::cuda
