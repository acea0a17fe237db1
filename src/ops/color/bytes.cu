#include "ops/color/byte_kernel.cuh"
#include "ops/color/steps.cuh"

namespace opp::cuda {
namespace {

/// A program of one step, which the kernel then need not choose.
template <ColorStep kStep>
struct OneStep {
  OPP_DEVICE void operator()(const ColorProgram& program, const Mixing& mixing, Colors& colors) const {
    if (kStep > ColorStep::mix_four) scale(program.in, colors);
#pragma unroll
    for (Color& color : colors.values) color = stepped<kStep, true>(program.constants, mixing, color);
    if constexpr (kStep > ColorStep::mix_four) {
      scale(program.out, colors);
    } else {
      for (Color& color : colors.values) color[3] = program.out[3](color[3]);
    }
  }
};

struct NoStep {
  OPP_DEVICE void operator()(const ColorProgram& program, const Mixing& /*mixing*/, Colors& colors) const {
    scale(program.in, colors);
    scale(program.out, colors);
  }
};

/// A batch may have bounds of its own.
struct BoundedMixing {
  OPP_DEVICE void operator()(const ColorProgram& program, const Mixing& mixing, Colors& colors) const {
    OneMixing{}(program, mixing, colors);
    const Quantizer& quantizer = program.quantizer;
    if (quantizer.low <= 0 && quantizer.high >= 255) return;
    for (Color& color : colors.values) {
      for (float& value : color.values) value = fminf(fmaxf(value, quantizer.low), quantizer.high);
    }
  }
};

template <class Compute>
void launch_whole(const ColorJob& job, Stream stream) {
  larger(job.src.component_count, job.dst.component_count) == 4
      ? launch_byte_colors<Compute, Chroma::whole, true>(job, stream)
      : launch_byte_colors<Compute, Chroma::whole, false>(job, stream);
}

template <class Compute>
void launch_halved(const ColorJob& job, Stream stream) {
  job.program.quantizer.rounds_first ? launch_byte_colors<Compute, Chroma::rounded_and_halved, false>(job, stream)
                                     : launch_byte_colors<Compute, Chroma::halved, false>(job, stream);
}

}  // namespace

bool map_byte_colors(const ColorJob& job, Stream stream) {
  using enum ColorStep;
  const ColorProgram& program = job.program;
  const auto is = [&](ColorStep step) { return program.count == 1 && program.steps[0] == step; };
  if (!suits_byte_kernel(job)) return false;
  if (job.dst.shift_x != 0 && !job.averages) {
    launch_byte_colors<NoStep, Chroma::picked, false>(job, stream);
  } else if (job.dst.shift_x != 0) {
    if (!is(mix) && program.count != 0) return false;
    is(mix) ? launch_halved<OneStep<mix>>(job, stream) : launch_halved<NoStep>(job, stream);
  } else if (is(mix)) {
    launch_whole<OneStep<mix>>(job, stream);
  } else if (is(mix_first)) {
    launch_byte_colors<OneStep<mix_first>, Chroma::whole, false>(job, stream);
  } else if (is(to_hsv)) {
    launch_whole<OneStep<to_hsv>>(job, stream);
  } else {
    launch_byte_colors<AnySteps, Chroma::whole, true>(job, stream);
  }
  return true;
}

bool map_listed_byte_colors(const ColorJob& job, const ColorList& list, Stream stream) {
  if (!suits_byte_kernel(job) || job.dst.shift_x != 0 || list.count > kMostGridDepth) return false;
  cut_into_stretches(job, [&](u32 blocks, u32 warps_per_band) {
    launch(larger(job.src.component_count, job.dst.component_count) == 4
               ? listed_byte_color_kernel<BoundedMixing, true>
               : listed_byte_color_kernel<BoundedMixing, false>,
           {{blocks, grid_size(list.count)}, kColorWarps * kWarp}, stream, job, list, warps_per_band);
  });
  return true;
}

}  // namespace opp::cuda
