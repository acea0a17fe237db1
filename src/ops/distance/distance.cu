// A block has a row. The column of the nearest site never falls as x grows, so a pixel searches only between the
// columns of two that are solved: first the middle one, then the quarters, and so on. Each round reads the row about
// once.

#include "core/temporary.hpp"
#include "cuda/for_each.cuh"
#include "cuda/reduce.cuh"
#include "ops/distance/as_npp.hpp"
#include "ops/distance/job.hpp"

OPP_FOR_EACH(opp::LinkBands);
OPP_FOR_EACH(opp::WriteVoronoi);
OPP_FOR_EACH(opp::DistanceToEdge);

namespace opp::cuda {
namespace {

constexpr int kMostThreads = 256;
/// A longer search is shared by the warp.
constexpr int kLongestAlone = 24;

struct PackSites {
  OPP_DEVICE void operator()(s64 x, s64 band) const {
    const s64 rows = job.columns.size.height - band * kBandRows;
    const u8* first = job.src.row(band * kBandRows) + x;
    u32 word = 0;
#pragma unroll
    for (int i = 0; i < kBandRows; ++i) word |= i < rows && job.is_site(first[i * job.src.step]) ? 1U << i : 0;
    job.columns.bits[band * job.columns.size.width + x] = word;
  }

  DistanceJob job;
};

template <class Square>
struct Row {
  static constexpr Square kNoSite = Square{1} << (8 * sizeof(Square) - 1);

  struct Best {
    Square square;
    u32 column;
  };

  OPP_DEVICE Square square_to(u32 x, u32 column) const {
    const Square across = Square{x} - column;
    return across * across + squares[column];
  }

  OPP_DEVICE Best search(u32 x, u32 first, u32 last, u32 stride) const {
    Best best{kHighest<Square>, first};
    for (u32 column = first; column <= last; column += stride) {
      const Square square = square_to(x, column);
      if (square < best.square) best = {square, column};
    }
    return best;
  }

  /// A whole warp calls this. A lane with an x past the row only helps.
  OPP_DEVICE void solve(u32 x, u32 stride) const {
    u32 first = 0;
    u32 last = 0;
    if (x < width) {
      first = x >= stride ? owners[x - stride] : 0;
      last = x + stride < width ? owners[x + stride] : width - 1;
    }
    if (last - first > 4) {
      const Square bound = smaller(squares[x], smaller(square_to(x, first), square_to(x, last)));
      const auto reach = static_cast<u32>(smaller(std::sqrt(static_cast<float>(bound)) * 1.000001F, 0x1p31F));
      first = larger(first, x - smaller(reach, x));
      last = smaller(last, x + reach);
    }
    const bool is_long = last - first > kLongestAlone;
    u32 owner = first == last || is_long ? first : search(x, first, last, 1).column;
    for (u32 waiting = __ballot_sync(~0U, is_long); waiting != 0; waiting &= waiting - 1) {
      const int asker = lowest_bit(waiting);
      const Best part =
          search(from_lane(x, asker), from_lane(first, asker) + lane_in_warp(), from_lane(last, asker), kWarp);
      const Best best = merge_lanes(part, 1, [](const Best& a, const Best& b) {
        return b.square < a.square || (b.square == a.square && b.column < a.column) ? b : a;
      });
      const u32 found = from_lane(best.column, 0);
      owner = lane_in_warp() == asker ? found : owner;
    }
    if (x < width) owners[x] = owner;
  }

  u32 width;
  /// Of the distances along the columns.
  Square* squares;
  u32* owners;
};

/// Rows of u32 lie in shared memory, and those of u64 in `spill`.
template <class Square>
__global__ void __launch_bounds__(kMostThreads) row_kernel(const __grid_constant__ DistanceJob job, u64* spill) {
  extern __shared__ uint4 row_memory[];
  const auto width = static_cast<u32>(job.columns.size.width);
  auto* squares = sizeof(Square) == 4 ? reinterpret_cast<Square*>(row_memory)
                                      : reinterpret_cast<Square*>(spill + s64{blockIdx.x} * 2 * width);
  const Row<Square> row{width, squares, reinterpret_cast<u32*>(squares + width)};
  // While pixels are few, they are dealt out to all warps.
  const u32 dealt = lane_in_warp() * (blockDim.x / kWarp) + threadIdx.x / kWarp;
  await_earlier_work();
  for (s64 y = blockIdx.x; y < job.columns.size.height; y += gridDim.x) {
#pragma unroll 4
    for (u32 x = threadIdx.x; x < width; x += blockDim.x) {
      const s32 site = job.columns.nearest_row(x, y);
      squares[x] = site < 0 ? row.kNoSite : static_cast<Square>(site - y) * static_cast<Square>(site - y);
    }
    __syncthreads();
    for (int level = highest_bit(width); level >= 0; --level) {
      const u32 count = ((width >> level) + 1) / 2;
      for (u32 done = 0; done < count; done += blockDim.x) {
        const u32 i = done + (count < blockDim.x ? dealt : threadIdx.x);
        row.solve(i < count ? ((2 * i + 1) << level) - 1 : width, 1U << level);
      }
      __syncthreads();
    }
    visit_anywhere(RealTypes{}, job.distance_type, [&]<class T>(T) {
#pragma unroll 1
      for (u32 x = threadIdx.x; x < width && job.distance.first != nullptr; x += blockDim.x) {
        const Square square = row.square_to(x, row.owners[x]);
        job.put_distance<T>(x, y, square >= row.kNoSite ? -1 : static_cast<s64>(square));
      }
    });
    for (u32 x = threadIdx.x; x < width && job.nearest.first != nullptr; x += blockDim.x)
      job.put_nearest(x, y, static_cast<s32>(row.owners[x]));
    __syncthreads();
  }
}

}  // namespace

void pack_sites(const DistanceJob& job, Stream stream) {
  for_each({job.columns.size.width, job.columns.bands()}, stream, PackSites{job});
}

void solve_rows(const DistanceJob& job, Stream stream) {
  constexpr s64 kSpilledPixels = 1 << 24;
  const auto [width, height] = job.columns.size;
  const auto threads = static_cast<unsigned>(smaller<s64>(round_up(divide_up(width, 4), kWarp), kMostThreads));
  if (8 * width <= kMostSharedBytes && height <= 1 << 15)
    return launch(row_kernel<u32>, {grid_size(height), threads, static_cast<int>(8 * width)}, stream, job, nullptr);
  const s64 blocks = clamped<s64>(kSpilledPixels / width, 1, smaller<s64>(height, 1 << 15));
  const Temporary<u64> spill(blocks * 2 * width, Device::best(), stream);
  launch(row_kernel<u64>, {grid_size(blocks), threads}, stream, job, spill.data());
}

}  // namespace opp::cuda
