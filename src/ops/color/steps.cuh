#pragma once

// Programs, as the kernels run them on the pixels of a lane.

#include "ops/color/kernel.cuh"

namespace opp::cuda {

OPP_DEVICE void scale(const Array<Scaling, 4>& scalings, Colors& colors) {
#pragma unroll
  for (int k = 0; k < 4 * kLanePixels; ++k) colors[k / 4][k % 4] = scalings[k % 4](colors[k / 4][k % 4]);
}

template <ColorStep kLast>
OPP_DEVICE void take_step(ColorStep step, const ColorProgram& program, const Mixing& mixing, Colors& colors) {
  visit_step<kLast>(step, [&](auto chosen) {
#pragma unroll
    for (Color& color : colors.values) color = stepped<chosen.value>(program.constants, mixing, color);
  });
}

struct OneMixing {
  OPP_DEVICE void operator()(const ColorProgram& program, const Mixing& mixing, Colors& colors) const {
    take_step<ColorStep::mix_four>(program.steps[0], program, mixing, colors);
#pragma unroll
    for (Color& color : colors.values) color[3] = program.out[3](color[3]);
  }
};

struct AnySteps {
  OPP_DEVICE void operator()(const ColorProgram& program, const Mixing& /*first*/, Colors& colors) const {
    scale(program.in, colors);
    int mixings = 0;
#pragma unroll 1
    for (int s = 0; s < program.count; ++s) {
      take_step<ColorStep::length>(program.steps[s], program, program.mixings[mixings % 2], colors);
      mixings += program.steps[s] <= ColorStep::mix_four ? 1 : 0;
    }
    scale(program.out, colors);
  }
};

}  // namespace opp::cuda
