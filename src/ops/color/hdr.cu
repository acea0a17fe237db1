#include "ops/color/hdr.hpp"
#include "ops/color/steps.cuh"

namespace opp::cuda {
namespace {

struct ThroughHdrCurve : WithoutTable {
  OPP_DEVICE void operator()(const ColorProgram& program, None /*parameters*/, Colors& colors) const {
    scale(program.in, colors);
    // The components take turns in the first place, because registers cannot be indexed.
#pragma unroll 1
    for (int c = 0; c < 3; ++c) {
      if (c < curve.components) {
        curve.visit<float>([&](const auto& function) {
#pragma unroll
          for (Color& color : colors.values) color[0] = function(color[0]);
        });
      }
#pragma unroll
      for (Color& color : colors.values) color = {color[1], color[2], color[0], color[3]};
    }
    scale(program.out, colors);
  }

  HdrCurve curve;
};

template <bool kIsHlg>
struct ThroughToneCurve : WithoutTable {
  OPP_DEVICE void operator()(const ColorProgram& program, None /*parameters*/, Colors& colors) const {
#pragma unroll
    for (Color& color : colors.values) {
      color = curve.mapped<kIsHlg>(color);
      color[3] = program.out[3](program.in[3](color[3]));
    }
  }

  ToneCurve<float> curve;
};

constexpr int kQuadThreads = 128;
constexpr int kQuadWidth = 4;

struct Quads {
  u32 across;
  u32 last;
  /// Whether all are whole, and each row of one is a word or two.
  bool are_aligned;
};

/// A Power for a whole warp, whose lanes hold its octaves.
class WarpPower {
 public:
  OPP_DEVICE explicit WarpPower(const Power<float>& power)
      : power_(power),
        octave_(power.of_octave(kExponentBias<float> + 1 - kWarp + static_cast<int>(threadIdx.x % kWarp))) {}

  OPP_DEVICE float operator()(float base) const {
    return power_.within_octave(base, __shfl_sync(~0U, octave_, bits_as<s32>(base) >> 23));
  }

 private:
  const Power<float>& power_;
  float octave_;
};

/// From P010 and its like to those or NV12, with the pixels in registers, because staging them takes nearly as long as
/// the curve does. A thread makes 4 x 2 pixels, and adds their chroma in the skeleton's order. The sides are even.
template <bool kIsHlg, class Out>
__global__ void __launch_bounds__(kQuadThreads)
    semi_planar_kernel(const __grid_constant__ PerItem<ColorItem<Quads>> item,
                       const __grid_constant__ ToneCurve<float> curve, const __grid_constant__ Quantizer quantizer) {
  const ColorItem<Quads> own = item.own();
  const ColorImages& images = own.images;
  // A spare lane is still needed for its octaves, and repeats the last quad.
  const u32 place = blockIdx.x * kQuadThreads + threadIdx.x;
  const u32 quad = smaller(place, own.grid.last);
  const u32 band = quad / own.grid.across;
  const s64 x = s64{quad - band * own.grid.across} * kQuadWidth;
  await_earlier_work();
  const int count = x + kQuadWidth <= images.size.width ? kQuadWidth : kQuadWidth / 2;
  const s64 y = 2 * s64{band};
  const Array<const u8*, 3> from{images.src[0].row(y), images.src[0].row(y + 1), images.src[1].row(band)};
  // Two rows of luma, and one of chroma.
  Array<Words<kQuadWidth * sizeof(u16)>, 3> samples;
  if (own.grid.are_aligned) {
#pragma unroll
    for (int i = 0; i < 3; ++i) samples[i] = load_aligned<kQuadWidth * sizeof(u16)>(from[i] + x * sizeof(u16));
  } else {
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      const u16* first = reinterpret_cast<const u16*>(from[i]) + x;
      samples[i] = {first[0] | u32{first[1]} << 16, count == kQuadWidth ? first[2] | u32{first[3]} << 16 : 0};
    }
  }
  const auto store = [&](u8* row, const Array<Out, kQuadWidth>& levels) {
    using Run = AlignedWords<kQuadWidth * sizeof(Out)>;
    Out* to = reinterpret_cast<Out*>(row) + x;
    if (own.grid.are_aligned) {
      *reinterpret_cast<Run*>(to) = bits_as<Run>(levels);
      return;
    }
#pragma unroll
    for (int i = 0; i < kQuadWidth; ++i) {
      if (i < count) to[i] = levels[i];
    }
  };
  const auto sample = [&](int row, int i) { return static_cast<float>(u32{element_of<u16>(samples[row], i)}); };
  const WarpPower ootf(curve.ootf);
  const WarpPower oetf(curve.oetf);
  Array<Array<Color, kQuadWidth>, 2> colors;
  Array<Array<Out, kQuadWidth>, 2> luma;
#pragma unroll
  for (int row = 0; row < 2; ++row) {
#pragma unroll
    for (int i = 0; i < kQuadWidth; ++i) {
      colors[row][i] = curve.mapped<kIsHlg>({sample(row, i), sample(2, i & ~1), sample(2, i | 1), 0}, ootf, oetf);
      luma[row][i] = as_sample<Out>(colors[row][i][0], quantizer);
    }
  }
  Array<Out, kQuadWidth> means;
#pragma unroll
  for (int i = 0; i < kQuadWidth; ++i) {
    const auto sum = [&](int x) { return colors[0][x][1 + i % 2] + colors[1][x][1 + i % 2]; };
    means[i] = as_sample<Out>((sum(i & ~1) + sum(i | 1)) / 4, quantizer);
  }
  if (place != quad) return;
  store(images.dst[0].row(y), luma[0]);
  store(images.dst[0].row(y + 1), luma[1]);
  store(images.dst[1].row(band), means);
}

/// Returns false, and does nothing, if the job has other layouts, or an odd side.
template <bool kIsHlg>
bool launch_semi_planar(const ToneCurve<float>& curve, const ColorBatch& batch) {
  const auto& [job, images, list, stream] = batch;
  const auto suits = [](const PictureLayout& layout) {
    return layout.packing == Packing::semi_planar && layout.components[1].offset == 0 && is_integer(layout.type);
  };
  const auto is_aligned = [](const auto& planes, Type type) {
    return (planes[0].alignment_bits() | planes[1].alignment_bits()) % (kQuadWidth * size_of(type)) == 0;
  };
  const auto [width, height] = images.size;
  const s64 across = divide_up(width, kQuadWidth);
  const s64 quads = across * (height / 2);
  if (job.src.type != Type::u16 || !suits(job.src) || !suits(job.dst) || (width | height) % 2 != 0 ||
      quads > kHighest<int>)
    return false;
  const bool are_aligned =
      width % kQuadWidth == 0 && is_aligned(images.src, job.src.type) && is_aligned(images.dst, job.dst.type);
  launch(job.dst.type == Type::u8 ? semi_planar_kernel<kIsHlg, u8> : semi_planar_kernel<kIsHlg, u16>,
         {grid_size(divide_up(quads, kQuadThreads)), kQuadThreads}, stream,
         ColorItem<Quads>{images, {grid_size(across), grid_size(quads) - 1, are_aligned}}, curve,
         job.program.quantizer);
  return true;
}

template <bool kIsHlg>
void launch_tones(const ToneCurve<float>& curve, const ColorBatch& batch) {
  if (!launch_semi_planar<kIsHlg>(curve, batch)) launch_colors(batch, ThroughToneCurve<kIsHlg>{{}, curve});
}

}  // namespace

void apply_curve(const HdrCurve& curve, const ColorBatch& batch) { launch_colors(batch, ThroughHdrCurve{{}, curve}); }

void apply_curve(const ToneCurve<float>& curve, const ColorBatch& batch) {
  curve.is_hlg ? launch_tones<true>(curve, batch) : launch_tones<false>(curve, batch);
}

}  // namespace opp::cuda
