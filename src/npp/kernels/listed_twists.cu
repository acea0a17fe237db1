#include "cuda/aligned_runs.cuh"
#include "cuda/map_launch.cuh"
#include "npp/kernels/listed_twists.hpp"
#include "ops/color/pixel.cuh"

namespace opp::cuda {
namespace {

constexpr int kTwistWarps = 4;

/// Three or four chunks spread the cost of reading the entry.
template <int C>
constexpr int kTwistBytes = (C == 3 ? 3 : 4) * kChunkBytes;

struct TwistJob {
  ColorList list;
  /// The entry of the launch's first image.
  s64 first;
  AlignedRuns grid;
  Quantizer quantizer;
  TwistForm form;
};

/// With kRows of 3, a table has rows of three factors and an offset; with 4, of four and an offset.
template <class T, int C, int kRows>
__global__ void __launch_bounds__(kTwistWarps* kWarp) twist_kernel(const __grid_constant__ TwistJob job) {
  using Pixel = Array<T, C>;
  constexpr int kSize = sizeof(Pixel);
  constexpr int N = kTwistBytes<C> / kSize;
  extern __shared__ uint4 twist_stages[];
  const ColorList& list = job.list;
  const AlignedRun run = job.grid.own_run<N>();
  const s64 i = job.first + blockIdx.z;
  const auto [width, height] = list.dst.size;
  await_earlier_work();
  const float* table = list.twists[i];
  if (table == nullptr || !list.src[0].is_sound(i, width, kSize, sizeof(T)) ||
      !list.dst.is_sound(i, width, kSize, sizeof(T)))
    return;

  Words<N * kSize> words;
  if (run.count > 0) {
    const SourceRows src(list.src[0].data[i], list.src[0].steps[i], s64{width} * kSize, height);
    words = load_run<N * kSize>(src.row(run.y) + run.x * kSize, run.own_count<N>() * kSize, src.end());
  }
  Mixing mixing{};
#pragma unroll
  for (int k = 0; k < smaller(C, kRows) * 5; ++k)
    mixing[k / 5][k % 5] = table[k / 5 * (kRows + 1) + smaller(k % 5, kRows)];
  Array<Pixel, N> results;
#pragma unroll
  for (int p = 0; p < N; ++p) {
    Color color{};
#pragma unroll
    for (int c = 0; c < C; ++c) color[c] = as_float(element_of<T>(words, p * C + c));
    color = stepped < kRows == 4 ? ColorStep::mix_four : ColorStep::mix > (StepConstants<float>(), mixing, color);
#pragma unroll
    for (int c = 0; c < C; ++c)
      results[p][c] = c < kRows ? as_sample<T>(color[c], job.quantizer) : saturate<T>(color[c] + 0);
  }
  u8* row = list.dst.data[i] + run.y * list.dst.steps[i];
  __builtin_assume(__isGlobal(row));
  store_run<kSize>(row, run, C == 4 && job.form == TwistForm::colors_keeping_alpha ? sizeof(T) : 0,
                   bits_as<Words<N * kSize>>(results), twist_stages + threadIdx.x / kWarp * stage_chunks(N * kSize));
}

template <class T, int C, int kRows>
void launch_twists(const ColorList& list, TwistForm form, const Quantizer& quantizer, Stream stream) {
  constexpr int kSize = C * sizeof(T);
  const AlignedRuns grid({list.dst.size.width, list.dst.size.height}, kTwistBytes<C> / kSize, {}, kSize, 1);
  const LaunchShape shape =
      shape_for_warps(grid.warps(), kTwistWarps, stream, stage_chunks(kTwistBytes<C>) * kChunkBytes);
  for (s64 first = 0; first < list.count; first += kMostGridDepth) {
    const auto images = static_cast<u32>(smaller(list.count - first, kMostGridDepth));
    launch(twist_kernel<T, C, kRows>, shape, {stream, {.images = images}},
           TwistJob{list, first, grid, quantizer, form});
  }
}

}  // namespace

void twist_listed(const ColorList& list, Type type, TwistForm form, const Quantizer& quantizer, Stream stream) {
  TypeSet<u8, Half, float>::visit(type, [&]<class T>(T) {
    const auto run = form == TwistForm::gray       ? launch_twists<T, 1, 3>
                     : form == TwistForm::colors   ? launch_twists<T, 3, 3>
                     : form == TwistForm::all_four ? launch_twists<T, 4, 4>
                                                   : launch_twists<T, 4, 3>;
    run(list, form, quantizer, stream);
  });
}

}  // namespace opp::cuda
