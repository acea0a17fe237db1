#include "cuda/for_each.cuh"
#include "ops/features/hog.hpp"

OPP_FOR_EACH(opp::NormalizeBlock);

namespace opp::cuda {
namespace {

constexpr int kVoters = 256;

struct VoteItem {
  VoteInCell job;
  /// Of all windows.
  s64 cells;
};

/// A block has whole cells. A thread finds the vote of one pixel, and then adds up those for one bin, in their order.
__global__ void __launch_bounds__(kVoters) vote_kernel(const __grid_constant__ PerItem<VoteItem> item, int cells_each) {
  __shared__ HogVote votes[kVoters];
  const VoteInCell& job = item.own_in_place().job;
  const int side = job.hog.cell;
  const int bins = job.hog.bins;
  const int area = side * side;
  const auto thread = static_cast<int>(threadIdx.x);
  const s64 first_cell = s64{blockIdx.x} * cells_each;
  const auto cells = static_cast<int>(smaller<s64>(item.own_in_place().cells - first_cell, cells_each));
  await_earlier_work();
  float* histograms = job.histograms + first_cell * bins;
  for (int done = 0; done < area; done += kVoters) {
    if (const int pixel = done + thread; pixel < cells * area) {
      const s64 in_window = job.cells.width * job.cells.height;
      const s64 cell = first_cell + pixel / area;
      const Offset corner = job.corner_of(cell % in_window, cell / in_window);
      visit_anywhere(FloatSizedTypes{}, job.job.src_type, [&]<class T>(T) {
        votes[thread] = job.vote_at<T>(corner.x + pixel % area % side, corner.y + pixel % area / side);
      });
    }
    __syncthreads();
    for (int slot = thread; slot < cells * bins; slot += kVoters) {
      const int bin = slot % bins;
      const HogVote* own = votes + slot / bins * area;
      float sum = done == 0 ? 0 : histograms[slot];
#pragma unroll 4
      for (int i = 0; i < smaller(area - done, kVoters); ++i) {
        const HogVote vote = own[i];
        if (vote.bins[0] == bin) sum += vote.weights[0];
        if (vote.bins[1] == bin) sum += vote.weights[1];
      }
      histograms[slot] = sum;
    }
    __syncthreads();
  }
}

}  // namespace

void vote(const VoteInCell& job, s64 windows, Stream stream) {
  const int cells_each = larger(kVoters / (job.hog.cell * job.hog.cell), 1);
  const s64 cells = windows * job.cells.width * job.cells.height;
  launch(vote_kernel, {grid_size(divide_up(cells, cells_each)), kVoters}, stream, VoteItem{job, cells}, cells_each);
}

}  // namespace opp::cuda
