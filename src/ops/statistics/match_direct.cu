// Template matching in one launch, for small patterns. Each thread sums its own windows.

#include "cuda/patch.cuh"
#include "ops/statistics/match.hpp"

namespace opp::cuda {
namespace {

template <class R>
struct MatchOnPatch {
  using Real = R;
  static constexpr bool kJoinsChannels = false;
  /// The table starts with a pivot, a sum and a sum of squares for each channel. The pattern follows, column by column.
  static constexpr int kHead = 3 * 4;

  static int table_size(const WindowJob& job) { return kHead + job.area() * job.channels; }

  /// A warp takes each channel.
  OPP_DEVICE void prepare(const WindowJob& job, Real* table) const {
    const auto channel = static_cast<int>(threadIdx.x / kWarp);
    if (channel >= job.channels) return;
    const auto pattern_at = [&](int x, int y) {
      return read_as<Real>(match.pattern.row(y) + (x * job.channels + channel) * element_bytes, job.src_type);
    };
    const auto pivot = static_cast<Real>(sizeof(Real) == 8 && match.has_pivot
                                             ? pivot_of(match.pattern.first + channel * element_bytes, job.src_type)
                                             : 0);
    Real sum = 0;
    Real squares = 0;
    for (int i = static_cast<int>(threadIdx.x % kWarp); i < job.area(); i += kWarp) {
      const Real tap = table[kHead + i * job.channels + channel] = pattern_at(i / job.height, i % job.height) - pivot;
      sum += tap;
      squares = std::fma(tap, tap, squares);
    }
    for (int distance = 1; distance < kWarp; distance *= 2) {
      sum += __shfl_xor_sync(~0U, sum, distance);
      squares += __shfl_xor_sync(~0U, squares, distance);
    }
    if (threadIdx.x % kWarp == 0) reinterpret_cast<Array<Real, 3>*>(table)[channel] = {pivot, sum, squares};
  }

  __device__ __noinline__ double score(double product, Moments window, Moments pattern) const {
    Evidence evidence = match.scoring.of_product(product);
    match.scoring.add_moments(evidence, window, pattern, window.squares);
    return match.scoring.score(evidence);
  }

  OPP_DEVICE void compute(const WindowJob& job, const Patch<Real>& patch, const Real* table) const {
    const int channel = patch.channel(job);
    const Real* head = table + 3 * channel;
    const Real pivot = head[0];
    const auto sample = [&](int i, int y) {
      return sizeof(Real) == 8 ? patch.at(i * job.channels, y) - pivot : patch.at(i * job.channels, y);
    };
    Array<Real, kSlide> products{};
#pragma unroll 1
    for (int i = 0; i < job.width; ++i) {
      const Real* taps = table + kHead + i * job.height * job.channels + channel;
      slide(
          job.height, [&](int y) { return sample(i, y); }, [&](int k) { return taps[k * job.channels]; },
          [&](Real tap, int y, Real value) { products[y] = std::fma(tap, value, products[y]); });
    }
    Array<Real, kSlide> sums{};
    Array<Real, kSlide> squares{};
#pragma unroll 1
    for (int row = 0; row < job.height + kSlide - 1 && needs_moments; ++row) {
      Real row_sum = 0;
      Real row_squares = 0;
#pragma unroll 4
      for (int i = 0; i < job.width; ++i) {
        const Real value = sizeof(Real) == 4 || std::isfinite(sample(i, row)) ? sample(i, row) : 0;
        row_sum += value;
        row_squares = std::fma(value, value, row_squares);
      }
#pragma unroll
      for (int y = 0; y < kSlide; ++y) {
        if (static_cast<u32>(row - y) >= static_cast<u32>(job.height)) continue;
        sums[y] += row_sum;
        squares[y] += row_squares;
      }
    }
    Array<double, kSlide> scores;
#pragma unroll
    for (int y = 0; y < kSlide; ++y) scores[y] = score(products[y], {sums[y], squares[y]}, {head[1], head[2]});
    patch.put(job.dst, job.dst_type, scores, false);
  }

  DirectMatch match;
  int element_bytes;
  bool needs_moments;
};

}  // namespace

bool match_directly(const WindowJob& job, const DirectMatch& match, Stream stream) {
  const s64 area = s64{job.width} * job.height;
  if (area > 1024) return false;
  const Scoring& scoring = match.scoring;
  const bool needs_moments = scoring.centred != 0 || scoring.is_distance || scoring.normalizes;
  const int bytes = size_of(job.src_type);
  // A float holds the sums of so few bytes.
  return job.src_type == Type::u8 && area * 255 * 255 < 1 << 24
             ? run_patches(job, MatchOnPatch<float>{match, bytes, needs_moments}, stream)
             : run_patches(job, MatchOnPatch<double>{match, bytes, needs_moments}, stream);
}

}  // namespace opp::cuda
