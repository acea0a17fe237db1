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
/// More would spread the cost of starting a thread further, but leave too few threads for a small frame.
constexpr int kQuadsDown = 2;

struct Quads {
  u32 across;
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

/// Four samples of a row.
using QuadRow = Words<kQuadWidth * sizeof(u16)>;

template <class Out>
OPP_DEVICE auto quantized(const Array<float, kQuadWidth>& levels, const Quantizer& quantizer) {
  Array<Out, kQuadWidth> samples;
  if constexpr (sizeof(Out) == 1) {
    // A product with the least denormal number has the whole number for its bits.
    const auto whole = [&](int i) { return bits_as<s32>(__fmul_rz(levels[i], 0x1p-149F)); };
    samples = bits_as<decltype(samples)>(pack_saturated(whole(0), whole(1), whole(2), whole(3)));
  } else {
#pragma unroll
    for (int i = 0; i < kQuadWidth; ++i) samples[i] = as_sample<Out>(levels[i], quantizer);
  }
  return samples;
}

/// From two rows of luma and one of chroma to the same. Chroma is added in the skeleton's order.
template <bool kIsHlg>
OPP_DEVICE auto map_quad(const ToneCurve<float>& curve, const WarpPower& ootf, const WarpPower& oetf,
                         const Array<QuadRow, 3>& samples) {
  const auto sample = [&](int row, int i) { return static_cast<float>(u32{element_of<u16>(samples[row], i)}); };
  Array<Array<Color, kQuadWidth>, 2> colors;
  Array<Array<float, kQuadWidth>, 3> levels;
#pragma unroll
  for (int k = 0; k < 2 * kQuadWidth; ++k) {
    const int row = k / kQuadWidth;
    const int i = k % kQuadWidth;
    colors[row][i] = curve.mapped<kIsHlg>({sample(row, i), sample(2, i & ~1), sample(2, i | 1), 0}, ootf, oetf);
    levels[row][i] = colors[row][i][0];
  }
#pragma unroll
  for (int i = 0; i < kQuadWidth; ++i) {
    const auto sum = [&](int x) { return colors[0][x][1 + i % 2] + colors[1][x][1 + i % 2]; };
    levels[2][i] = (sum(i & ~1) + sum(i | 1)) / 4;
  }
  return levels;
}

/// From P010 and its like to those or NV12, with the pixels in registers, because staging them takes nearly as long as
/// the curve does. A thread makes some quads of 4 x 2 pixels, one below another. The sides are even.
template <bool kIsHlg, class Out>
__global__ void __launch_bounds__(kQuadThreads)
    semi_planar_kernel(const __grid_constant__ PerItem<ColorItem<Quads>> item,
                       const __grid_constant__ ToneCurve<float> curve, const __grid_constant__ Quantizer quantizer) {
  const ColorItem<Quads> own = item.own();
  const ColorImages& images = own.images;
  const u32 place = blockIdx.x * kQuadThreads + threadIdx.x;
  const u32 band = place / own.grid.across;
  const s64 x = s64{place - band * own.grid.across} * kQuadWidth;
  const s64 y = s64{band} * kQuadsDown;
  // A lane that has none is still needed for its octaves.
  const auto quads = static_cast<int>(smaller<s64>(images.size.height / 2 - y, kQuadsDown));
  const int count = x + kQuadWidth <= images.size.width ? kQuadWidth : kQuadWidth / 2;
  Array<const u8*, 2> from{images.src[0].row(2 * y) + x * sizeof(u16), images.src[1].row(y) + x * sizeof(u16)};
  Array<u8*, 2> to{images.dst[0].row(2 * y) + x * sizeof(Out), images.dst[1].row(y) + x * sizeof(Out)};
  const WarpPower ootf(curve.ootf);
  const WarpPower oetf(curve.oetf);
  await_earlier_work();
#pragma unroll 1
  for (int quad = 0; quad < kQuadsDown; ++quad) {
    const Array<const u8*, 3> rows{from[0], from[0] + images.src[0].step, from[1]};
    Array<QuadRow, 3> samples{};
    if (quad < quads && own.grid.are_aligned) {
#pragma unroll
      for (int i = 0; i < 3; ++i) samples[i] = load_aligned<sizeof(QuadRow)>(rows[i]);
    } else if (quad < quads) {
#pragma unroll
      for (int i = 0; i < 3; ++i) {
        const auto* first = reinterpret_cast<const u16*>(rows[i]);
        samples[i] = {first[0] | u32{first[1]} << 16, count == kQuadWidth ? first[2] | u32{first[3]} << 16 : 0};
      }
    }
    const auto levels = map_quad<kIsHlg>(curve, ootf, oetf, samples);
    const Array<u8*, 3> results{to[0], to[0] + images.dst[0].step, to[1]};
    if (quad < quads && own.grid.are_aligned) {
      using Run = AlignedWords<kQuadWidth * sizeof(Out)>;
#pragma unroll
      for (int i = 0; i < 3; ++i)
        *reinterpret_cast<Run*>(results[i]) = bits_as<Run>(quantized<Out>(levels[i], quantizer));
    } else if (quad < quads) {
#pragma unroll
      for (int k = 0; k < 3 * kQuadWidth; ++k) {
        const int i = k % kQuadWidth;
        if (i < count)
          reinterpret_cast<Out*>(results[k / kQuadWidth])[i] = quantized<Out>(levels[k / kQuadWidth], quantizer)[i];
      }
    }
    from = {rows[1] + images.src[0].step, from[1] + images.src[1].step};
    to = {results[1] + images.dst[0].step, to[1] + images.dst[1].step};
  }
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
  const s64 threads = across * divide_up(height / 2, kQuadsDown);
  if (job.src.type != Type::u16 || !suits(job.src) || !suits(job.dst) || (width | height) % 2 != 0 ||
      threads > kHighest<int>)
    return false;
  const bool are_aligned =
      width % kQuadWidth == 0 && is_aligned(images.src, job.src.type) && is_aligned(images.dst, job.dst.type);
  launch(job.dst.type == Type::u8 ? semi_planar_kernel<kIsHlg, u8> : semi_planar_kernel<kIsHlg, u16>,
         {grid_size(divide_up(threads, kQuadThreads)), kQuadThreads}, stream,
         ColorItem<Quads>{images, {grid_size(across), are_aligned}}, curve, job.program.quantizer);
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
