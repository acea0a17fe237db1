#include "cuda/launch.cuh"
#include "ops/levels/runs.cuh"
#include "ops/levels/tables.hpp"

namespace opp::cuda {
namespace {

constexpr int kThreads = 256;

struct Applying : TableJob {
  u32 runs_across;
  u32 runs;
};

template <class Bits, bool kIsAdaptive>
__global__ void __launch_bounds__(kThreads) table_kernel(const __grid_constant__ PerItem<Applying> item) {
  constexpr int kRun = kRunOf<Bits>;
  const Applying job = item.own();
  const u32 index = blockIdx.x * kThreads + threadIdx.x;
  const Array<s64, 3>& whole = job.counted.tiling.whole;
  const u32 row = job.runs == job.runs_across ? 0 : index / job.runs_across;
  const u32 z = row < whole[1] ? 0 : row / static_cast<u32>(whole[1]);
  const u32 y = row - z * static_cast<u32>(whole[1]);
  const s64 x = s64{index - row * job.runs_across} * kRun;
  await_earlier_work();
  if (index >= job.runs) return;
  constexpr int kSize = sizeof(Bits);
  const auto length = static_cast<int>(smaller<s64>(whole[0] - x, kRun));
  const u8* from = job.counted.src.row(y, z);
  const auto run = unpacked<Bits>(load_run<kChunkBytes>(from + x * kSize, length * kSize, from + whole[0] * kSize));
  const auto results = job.template operator()<kIsAdaptive>(run, x, job.row<Bits>(y, z));
  SinkRows to;
  to.first = job.dst.first.moved_by(y * job.dst.row_step + z * job.dst.slice_step + x * kSize);
  store_words<kSize>(to, 0, 0, bits_as<Words<kChunkBytes>>(results), length);
}

}  // namespace

void apply_tables(const TableJob& job, Stream stream) {
  if (job.is_adaptive && blend_in_cells(job, stream)) return;
  const Array<s64, 3>& whole = job.counted.tiling.whole;
  visit_bits(job.counted.leveling.type, [&]<class Bits>(Bits) {
    const s64 runs_across = divide_up<s64>(whole[0], kRunOf<Bits>);
    const s64 runs = runs_across * whole[1] * whole[2];
    launch(job.is_adaptive ? table_kernel<Bits, true> : table_kernel<Bits, false>,
           {grid_size(divide_up(runs, kThreads)), kThreads}, stream,
           Applying{job, static_cast<u32>(runs_across), static_cast<u32>(runs)});
  });
}

}  // namespace opp::cuda
