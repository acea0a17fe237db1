#include "cuda/for_each.cuh"
#include "npp/kernels/basins.hpp"
#include "opp/exchange.hpp"

OPP_FOR_EACH(opp::PaintBasin);
OPP_FOR_EACH(opp::StartLabel);
OPP_FOR_EACH(opp::WriteBasinLabel);

namespace opp::cuda {
namespace {

constexpr int kThreads = 1024;
/// The rounds in which all blocks work at once. Pictures need fewer, and a round with nothing to do costs 2 us.
constexpr int kSharedRounds = 12;

/// A block follows the links of its share of the pixels until they change nothing. `is_settled` has a flag for the
/// round before this one, and then one for this.
__global__ void __launch_bounds__(kThreads)
    follow_links_kernel(const __grid_constant__ FollowLinks links, s64 share, u32* is_settled) {
  await_earlier_work();
  if (is_settled[0] != 0) return;
  const s64 first = blockIdx.x * share;
  const s64 end = smaller(first + share, s64{links.src.width} * links.src.height);
  while (true) {
    bool has_changed = false;
    for (s64 pixel = first + threadIdx.x; pixel < end; pixel += kThreads) has_changed |= links(static_cast<u32>(pixel));
    if (__syncthreads_or(has_changed) == 0) return;
    if (threadIdx.x == 0) is_settled[1] = 0;
  }
}

}  // namespace

void follow_links(const FollowLinks& links, Device device, Stream stream) {
  constexpr s64 kMostBlocks = 256;
  const s64 pixels = s64{links.src.width} * links.src.height;
  const Temporary<u32> is_settled(kSharedRounds + 2, device, stream);
  fill(1, is_settled.view(), {}, stream);
  fill(0, is_settled.view().slice(0, 1), {}, stream);
  for (int round = 0; round <= kSharedRounds; ++round) {
    // The host cannot wait to learn how many rounds are needed, so one block finishes whatever is left.
    const s64 share = round < kSharedRounds ? round_up(divide_up(pixels, kMostBlocks), s64{kThreads}) : pixels;
    launch(follow_links_kernel, {grid_size(divide_up(pixels, share)), kThreads}, stream, links, share,
           is_settled.data() + round);
  }
}

}  // namespace opp::cuda
