#pragma once

// Programs, as the kernels run them on the pixels of a lane.

#include "ops/color/kernel.cuh"

namespace opp::cuda {

OPP_DEVICE void scale(const Array<Scaling, 4>& scalings, Colors& colors) {
#pragma unroll
  for (int k = 0; k < 4 * kLanePixels; ++k) colors[k / 4][k % 4] = scalings[k % 4](colors[k / 4][k % 4]);
}

template <ColorStep kLast, ColorStep kFirst = ColorStep::mix>
OPP_DEVICE void take_step(ColorStep step, const ColorProgram& program, const Mixing& mixing, Colors& colors) {
  visit_step<kLast, kFirst>(step, [&](auto chosen) {
#pragma unroll
    for (Color& color : colors.values) color = stepped<chosen.value>(program.constants, mixing, color);
  });
}

/// A computation's parameters() gives what it needs beside the program, once for all of a thread's pixels.
struct WithoutTable {
  struct None {};

  OPP_DEVICE None parameters(const ColorJob& /*job*/, const u8* /*table*/) const { return {}; }
};

/// Each image has its own.
struct OwnMixing {
  OPP_DEVICE Mixing parameters(const ColorJob& job, const u8* table) const { return job.mixing_in(table); }

  OPP_DEVICE void operator()(const ColorProgram& program, const Mixing& mixing, Colors& colors) const {
    take_step<ColorStep::mix_four>(program.steps[0], program, mixing, colors);
#pragma unroll
    for (Color& color : colors.values) color[3] = program.out[3](color[3]);
  }
};

/// A program of one mixing, which is among those from kFirst to kLast.
template <ColorStep kFirst, ColorStep kLast = kFirst>
struct OneMixing : WithoutTable {
  OPP_DEVICE void operator()(const ColorProgram& program, None /*parameters*/, Colors& colors) const {
    take_step<kLast, kFirst>(program.steps[0], program, program.mixings[0], colors);
#pragma unroll
    for (Color& color : colors.values) color[3] = program.out[3](color[3]);
  }
};

using AnyMixing = OneMixing<ColorStep::mix, ColorStep::to_differences>;

struct AnySteps : WithoutTable {
  OPP_DEVICE void operator()(const ColorProgram& program, None /*parameters*/, Colors& colors) const {
    scale(program.in, colors);
    int mixings = 0;
#pragma unroll 1
    for (int s = 0; s < program.count; ++s) {
      take_step<ColorStep::length>(program.steps[s], program, program.mixings[mixings % 2], colors);
      mixings += mixes(program.steps[s]) ? 1 : 0;
    }
    scale(program.out, colors);
  }
};

}  // namespace opp::cuda
