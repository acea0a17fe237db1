// A mixing between pixels of one type, which is so little work that only the pointwise skeleton keeps up with memory.

#include "cuda/map.cuh"
#include "ops/color/job.hpp"
#include "ops/color/pixel.cuh"

namespace opp::cuda {
namespace {

template <class T, int kFrom, int kTo, ColorStep kStep>
struct MixedPixel {
  OPP_DEVICE Array<T, kTo> operator()(const Array<T, kFrom>& pixel) const {
    Color color{};
#pragma unroll
    for (int c = 0; c < kFrom; ++c) color[c] = as_float(pixel[c]);
    color = stepped<kStep>({}, mixing, color);
    color[3] = alpha(color[3]);
    Array<T, kTo> result;
#pragma unroll
    for (int c = 0; c < kTo; ++c) result[c] = as_sample<T>(color[c], quantizer);
    return result;
  }

  Mixing mixing;
  Scaling alpha;
  Quantizer quantizer;
};

/// Whether each pixel has its components in their own order, and nothing else.
bool is_in_order(const PictureRows& picture) {
  const int size = size_of(picture.type);
  bool in_order =
      picture.packing == Packing::interleaved && picture.planes[0].block_bytes == picture.component_count * size;
  for (int c = 0; c < picture.component_count; ++c) in_order = in_order && picture.components[c].offset == c * size;
  return in_order;
}

template <class T, int kFrom, int kTo, ColorStep kStep>
bool mix_if_suited(const ColorJob& job, Stream stream) {
  const ColorProgram& program = job.program;
  if (job.src.component_count != kFrom || job.dst.component_count != kTo || program.steps[0] != kStep) return false;
  PackedSource<Array<T, kFrom>> source;
  source.rows.first = job.src.planes[0].first;
  source.rows.step = job.src.planes[0].step;
  source.rows.end = job.src.planes[0].end;
  PackedSink<Array<T, kTo>> sink;
  sink.rows.first = job.dst.planes[0].first;
  sink.rows.step = job.dst.planes[0].step;
  sink.rows.alpha_bytes = job.alpha_bytes;
  map(job.size, stream, MixedPixel<T, kFrom, kTo, kStep>{program.mixings[0], program.out[3], program.quantizer}, sink,
      source);
  return true;
}

}  // namespace

bool mix_pixels(const ColorJob& job, Stream stream) {
  using enum ColorStep;
  const Type type = job.src.type;
  if (!job.program.is_one_mixing() || job.dst.type != type || type == Type::bf16 || !is_in_order(job.src) ||
      !is_in_order(job.dst))
    return false;
  bool is_done = false;
  TypeSet<u8, s8, u16, s16, Half, float>::visit(type, [&]<class T>(T) {
    is_done = mix_if_suited<T, 4, 4, mix_four>(job, stream) || mix_if_suited<T, 4, 1, mix_four>(job, stream);
    // The rest of u8 has kernels of its own.
    if constexpr (!std::is_same_v<T, u8>) {
      is_done = is_done || mix_if_suited<T, 1, 1, mix_first>(job, stream) || mix_if_suited<T, 2, 2, mix>(job, stream) ||
                mix_if_suited<T, 3, 3, mix>(job, stream) || mix_if_suited<T, 4, 4, mix>(job, stream) ||
                mix_if_suited<T, 3, 1, mix_first>(job, stream) || mix_if_suited<T, 4, 1, mix_first>(job, stream);
    }
  });
  return is_done;
}

}  // namespace opp::cuda
