#include <utility>

#include "ops/color/byte_kernel.cuh"
#include "ops/color/fixed_mixing.cuh"

namespace opp::cuda {
namespace {

using WithQuarters = RunTimeLayout<true>;
using Nv12 = KnownLayout<Packing::semi_planar, 3, 1>;
using I420 = KnownLayout<Packing::planar, 3, 1>;

/// The mixings that the drop-in asks for.
using OrderedMixing = OneMixing<ColorStep::mix_then_offset, ColorStep::to_differences>;

/// A program that only moves bytes.
struct Moving : WithoutTable {
  OPP_DEVICE Planes on_planes(const Planes& in) const { return in; }
};

template <class Compute>
bool launch_whole(const ColorBatch& batch, const Compute& compute) {
  return larger(batch.job.src.component_count, batch.job.dst.component_count) == 4
             ? launch_byte_colors<Chroma::whole, true>(batch, compute)
             : launch_byte_colors<Chroma::whole, false>(batch, compute);
}

/// The layouts of nearly all images and video have kernels of their own for the commonest mixings.
bool launch_usual_mixing(const ColorBatch& batch) {
  using enum ColorStep;
  const auto tries = [&]<class From, class To>(From, To, const auto& compute) {
    return launch_byte_colors<Chroma::whole, false, From, To>(batch, compute);
  };
  const auto tries_alike = [&](const auto& compute) {
    return tries(PixelLayout(), PixelLayout(), compute) || tries(PlanarLayout(), PlanarLayout(), compute);
  };
  const auto tries_frames = [&](const auto& compute) {
    return tries(Nv12(), PixelLayout(), compute) || tries(I420(), PixelLayout(), compute);
  };
  const ColorProgram& program = batch.job.program;
  if (program.steps[0] == mix_first) return false;
  const auto tries_with_alpha = [&]<class From>(From, const auto& compute) {
    return launch_byte_colors<Chroma::whole, true, From, AlphaPixelLayout>(batch, compute);
  };
  if (const OneMixing<from_differences> decoding;
      program.steps[0] == from_differences &&
      (tries_frames(decoding) || tries(PlanarLayout(), PixelLayout(), decoding) || tries_with_alpha(I420(), decoding)))
    return true;
  if (const OrderedMixing ordered; program.steps[0] != mix)
    return tries_alike(ordered) || tries(PixelLayout(), PlanarLayout(), ordered) ||
           tries_with_alpha(AlphaPixelLayout(), ordered);
  return (program.is_fixed_point && tries_frames(FixedMixing<3>(program.mixings[0]))) || tries_alike(OneMixing<mix>());
}

bool only_moves(const ColorProgram& program) {
  return program.count == 0 && std::ranges::all_of(program.in.values, &Scaling::is_identity) &&
         program.out[0].factor == 1 && program.out[1].factor == 1 && program.out[2].factor == 1;
}

/// A program that only moves bytes as a mixing, which takes no longer and spares it kernels of its own.
ColorJob as_mixing(ColorJob job) {
  ColorProgram& program = job.program;
  for (int c = 0; c < 3; ++c) {
    program.mixings[0][c] = {0, 0, 0, 0, std::exchange(program.out[c], {}).offset};
    program.mixings[0][c][c] = 1;
  }
  program.steps[program.count++] = ColorStep::mix;
  program.is_fixed_point = true;
  return job;
}

/// Whether dst's subsampled bytes are some of src's. The mean of samples that are all the same is any of them.
bool only_repacks(const ColorJob& job) {
  const auto keeps_level = [](const Scaling& out) { return out.offset >= 0 && out.offset <= 0.5F; };
  return job.dst.shift_x != 0 && std::all_of(job.program.out.values, job.program.out.values + 3, keeps_level) &&
         (!job.averages || (job.src.shift_x >= job.dst.shift_x && job.src.shift_y >= job.dst.shift_y));
}

bool launch_repacking(const ColorBatch& batch) {
  return launch_byte_colors<Chroma::picked, false, Nv12, I420>(batch, Moving()) ||
         launch_byte_colors<Chroma::picked, false, I420, Nv12>(batch, Moving()) ||
         launch_byte_colors<Chroma::picked, false, WithQuarters, WithQuarters>(batch, Moving());
}

/// A mixing to or from 4:1:1.
bool launch_quarters(const ColorBatch& batch) {
  const ColorJob& job = batch.job;
  if (job.dst.shift_x == 0) return launch_byte_colors<Chroma::whole, true, WithQuarters>(batch, AnyMixing());
  return job.averages && job.program.quantizer.rounds_first &&
         launch_byte_colors<Chroma::rounded_and_halved, false, AnyLayout, WithQuarters>(batch, AnyMixing());
}

}  // namespace

bool map_byte_colors(const ColorBatch& batch) {
  using enum ColorStep;
  const auto& [job, images, list, stream] = batch;
  const ColorProgram& program = job.program;
  const auto is = [&](ColorStep step) { return program.count == 1 && program.steps[0] == step; };
  if (!has_plain_bytes(job.src) || !has_plain_bytes(job.dst)) return false;
  if (job.has_own_mixings) return launch_whole(batch, OwnMixing());
  if (images.size.width % (1 << job.dst.shift_x) != 0) return false;
  if (only_moves(program))
    return only_repacks(job) ? launch_repacking(batch) : map_byte_colors({as_mixing(job), images, list, stream});
  const bool is_ordered = is(mix_then_offset) || is(from_differences) || is(to_differences);
  if (larger(job.src.shift_x, job.dst.shift_x) == 2) return (is(mix) || is_ordered) && launch_quarters(batch);
  if (job.dst.shift_x != 0) {
    if (!job.averages) return false;
    if (program.quantizer.rounds_first) {
      constexpr Chroma kRounded = Chroma::rounded_and_halved;
      return (is_ordered && (launch_byte_colors<kRounded, false, PixelLayout, I420>(batch, OrderedMixing()) ||
                             launch_byte_colors<kRounded, false, AlphaPixelLayout, I420>(batch, OrderedMixing()))) ||
             ((is(mix) || is_ordered) && launch_byte_colors<kRounded, false>(batch, AnyMixing()));
    }
    return is(mix) && (launch_byte_colors<Chroma::halved, false, PixelLayout, Nv12>(batch, OneMixing<mix>()) ||
                       launch_byte_colors<Chroma::halved, false>(batch, OneMixing<mix>()));
  }
  if (is(mix) || is(mix_first) || is_ordered) return launch_usual_mixing(batch) || launch_whole(batch, AnyMixing());
  return launch_byte_colors<Chroma::whole, true>(batch, AnySteps());
}

}  // namespace opp::cuda
