// Kernels of their own for the commonest programs between bytes that video does not need. They are apart from those of
// bytes.cu so that a statically linked program which only converts frames does not take them with it.

#include "ops/color/byte_kernel.cuh"
#include "ops/color/fixed_mixing.cuh"

namespace opp::cuda {
namespace {

struct ToHsv : WithoutTable {
  OPP_DEVICE void operator()(const ColorProgram& program, None /*parameters*/, Colors& colors) const {
    scale(program.in, colors);
#pragma unroll
    for (Color& color : colors.values)
      color = stepped<ColorStep::to_hsv, true>(program.constants, program.mixings[0], color);
    scale(program.out, colors);
  }
};

template <class From, class To, class Compute>
bool tries(const ColorBatch& batch, const Compute& compute) {
  return launch_byte_colors<Chroma::whole, false, From, To>(batch, compute);
}

}  // namespace

bool map_byte_pixels(const ColorBatch& batch) {
  using enum ColorStep;
  const ColorJob& job = batch.job;
  const ColorProgram& program = job.program;
  if (!has_plain_bytes(job.src) || !has_plain_bytes(job.dst) || job.dst.shift_x != 0 || job.has_own_mixings ||
      program.count != 1)
    return false;
  if (program.steps[0] == to_hsv) {
    return tries<PixelLayout, PixelLayout>(batch, ToHsv()) || tries<PlanarLayout, PlanarLayout>(batch, ToHsv()) ||
           launch_byte_colors<Chroma::whole, true>(batch, ToHsv());
  }
  using Gray = KnownLayout<Packing::interleaved, 1>;
  if (const OneMixing<mix_then_offset> weighing; program.steps[0] == mix_then_offset)
    return tries<PixelLayout, Gray>(batch, weighing) || tries<AlphaPixelLayout, Gray>(batch, weighing);
  if (program.steps[0] != mix_first) return false;
  if (!program.is_fixed_point) return tries<PixelLayout, Gray>(batch, OneMixing<mix_first>());
  const FixedMixing<1> fixed(program.mixings[0]);
  return tries<PixelLayout, Gray>(batch, fixed) || tries<PlanarLayout, Gray>(batch, fixed);
}

}  // namespace opp::cuda
