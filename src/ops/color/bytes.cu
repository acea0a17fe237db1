#include <utility>

#include "ops/color/byte_kernel.cuh"
#include "ops/color/fixed_point.hpp"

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

/// The mixings that the drop-in asks for.
using OrderedMixing = OneMixing<ColorStep::mix_then_offset, ColorStep::to_differences>;

/// A mixing in fixed point, which takes half the instructions of one in floats.
template <int kRows>
class FixedMixing : public WithoutTable {
 public:
  explicit FixedMixing(const Mixing& mixing) {
    for (int c = 0; c < kRows; ++c) {
      const FixedRow row(mixing[c]);
      const auto pair = [](s32 low, s32 high) {
        return (static_cast<u32>(low) & 0xffff) | static_cast<u32>(high) << 16;
      };
      rows_[c] = {pair(row.factors[0], row.factors[1]), {pair(row.factors[2], 0), pair(0, row.factors[2])}, row.bias};
    }
  }

  OPP_DEVICE Planes on_planes(const Planes& in) const {
    Planes out{};
#pragma unroll
    for (int k = 0; k < kRows * kBytePixels / 4; ++k) {
      const Row& row = rows_[k % kRows];
      const int word = k / kRows;
      const auto level = [&](int i) {
        const u32 first_two = __byte_perm(in[0][word], in[1][word], i < 2 ? 0x5140 : 0x7362);
        const s32 third = add_products(row.third[i % 2], in[2][word], i / 2, row.bias);
        return add_products(row.first_two, first_two, i % 2, third) >> kFixedColorBits;
      };
      out[k % kRows][word] = pack_saturated(level(0), level(1), level(2), level(3));
    }
    return out;
  }

 private:
  /// Each word is two factors of 16 bits. That of the third component meets the even or the odd pixel of two.
  struct Row {
    u32 first_two;
    Array<u32, 2> third;
    s32 bias;
  };

  /// Two signed factors times the two bytes in a half of a word.
  static OPP_DEVICE s32 add_products(u32 factors, u32 bytes, int half, s32 sum) {
    if (half == 0) asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(factors), "r"(bytes));
    if (half == 1) asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(factors), "r"(bytes));
    return sum;
  }

  Array<Row, kRows> rows_;
};

/// The drop-in's batches have narrower bounds than a byte's.
struct BoundedMixing : OwnMixing {
  OPP_DEVICE void operator()(const ColorProgram& program, const Mixing& mixing, Colors& colors) const {
    OwnMixing::operator()(program, mixing, colors);
    const Quantizer& quantizer = program.quantizer;
    if (quantizer.low <= 0 && quantizer.high >= 255) return;
    for (Color& color : colors.values) {
      for (float& value : color.values) value = fminf(fmaxf(value, quantizer.low), quantizer.high);
    }
  }
};

template <class Compute>
bool launch_whole(const ColorBatch& batch, const Compute& compute) {
  return larger(batch.job.src.component_count, batch.job.dst.component_count) == 4
             ? launch_byte_colors<Chroma::whole, true>(batch, compute)
             : launch_byte_colors<Chroma::whole, false>(batch, compute);
}

/// The layouts of nearly all images and video have kernels of their own for the commonest programs of one step.
bool launch_usual_step(const ColorBatch& batch) {
  using enum ColorStep;
  using Gray = KnownLayout<Packing::interleaved, 1>;
  using Pixels = KnownLayout<Packing::interleaved, 3>;
  using Planar = KnownLayout<Packing::planar, 3>;
  using Nv12 = KnownLayout<Packing::semi_planar, 3, 1>;
  using I420 = KnownLayout<Packing::planar, 3, 1>;
  const auto tries = [&]<class From, class To>(From, To, const auto& compute) {
    return launch_byte_colors<Chroma::whole, false, From, To>(batch, compute);
  };
  const auto tries_alike = [&](const auto& compute) {
    return tries(Pixels(), Pixels(), compute) || tries(Planar(), Planar(), compute);
  };
  const ColorProgram& program = batch.job.program;
  if (program.steps[0] == to_hsv) return tries_alike(ToHsv());
  if (program.steps[0] == mix_first) {
    if (!program.is_fixed_point) return tries(Pixels(), Gray(), OneMixing<mix_first>());
    const FixedMixing<1> fixed(program.mixings[0]);
    return tries(Pixels(), Gray(), fixed) || tries(Planar(), Gray(), fixed);
  }
  if (program.steps[0] != mix) {
    const OneMixing<from_differences> decoding;
    if (program.steps[0] == from_differences &&
        (tries(Nv12(), Pixels(), decoding) || tries(I420(), Pixels(), decoding)))
      return true;
    return (program.steps[0] == mix_then_offset && tries(Pixels(), Gray(), OneMixing<mix_then_offset>())) ||
           tries_alike(OrderedMixing());
  }
  if (program.is_fixed_point) {
    const FixedMixing<3> fixed(program.mixings[0]);
    if (tries(Nv12(), Pixels(), fixed) || tries(I420(), Pixels(), fixed)) return true;
  }
  return tries_alike(OneMixing<mix>());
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

bool has_plain_bytes(const PictureLayout& picture) {
  return picture.type == Type::u8 &&
         (picture.shift_x == 1 || (picture.shift_x == 0 && picture.packing != Packing::semi_planar));
}

}  // namespace

bool map_byte_colors(const ColorBatch& batch) {
  using enum ColorStep;
  const auto& [job, images, list, stream] = batch;
  const ColorProgram& program = job.program;
  const auto is = [&](ColorStep step) { return program.count == 1 && program.steps[0] == step; };
  if (!has_plain_bytes(job.src) || !has_plain_bytes(job.dst)) return false;
  if (job.has_own_mixings) return launch_whole(batch, BoundedMixing());
  if (only_moves(program)) return map_byte_colors({as_mixing(job), images, list, stream});
  const bool is_ordered = is(mix_then_offset) || is(from_differences) || is(to_differences);
  if (job.dst.shift_x != 0) {
    if (images.size.width % 2 != 0) return false;
    if (job.averages && program.quantizer.rounds_first)
      return (is(mix) || is_ordered) && launch_byte_colors<Chroma::rounded_and_halved, false>(batch, AnyMixing());
    if (!is(mix)) return false;
    if (!job.averages) return launch_byte_colors<Chroma::picked, false>(batch, OneMixing<mix>());
    // Chroma is added up in another order here, so the sums must be exact.
    return program.is_fixed_point && launch_byte_colors<Chroma::halved, false>(batch, OneMixing<mix>());
  }
  if ((is(mix) || is(mix_first) || is(to_hsv) || is_ordered) && launch_usual_step(batch)) return true;
  if (is(mix) || is(mix_first) || is_ordered) return launch_whole(batch, AnyMixing());
  if (is(to_hsv)) return launch_whole(batch, ToHsv());
  return launch_byte_colors<Chroma::whole, true>(batch, AnySteps());
}

}  // namespace opp::cuda
