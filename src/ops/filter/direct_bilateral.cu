// Bilateral filters of up to 5 x 5, straight from memory.

#include "ops/filter/direct.cuh"

namespace opp::cuda {
namespace {

template <bool kFloats, int K>
struct DirectBilateral {
  static constexpr int kWidth = K;
  static constexpr int kColumns = 1;
  static constexpr int kRows = 4;
  static constexpr int kTallest = 8;
  static constexpr int kBlocksAtOnce = K == 3 ? 8 : 5;
  static constexpr int kRadius = K / 2;

  static OPP_DEVICE bool prepare(const WindowFormat& /*format*/) { return true; }

  OPP_DEVICE void compute(const WindowFormat& format, bool /*prepared*/, const DirectColumns<1>& column) const {
    __builtin_assume(kFloats ? format.src_type == Type::f32 : format.src_type <= Type::s16);
    const auto values = load_floats<K, kRows + K - 1>(column, !kFloats);
    Array<float, kRows> results;
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
      const float centre = values[kRadius][y + kRadius];
      float sum = 0;
      float weights = 0;
#pragma unroll
      for (int k = 0; k < K * K; ++k) {
        const int i = k / K;
        const int j = k % K;
        const float value = values[i][y + j];
        // A pair of pixels in the middle column is written alike for both, so that the compiler weighs it once.
        const float difference = i == kRadius && j < kRadius ? centre - value : value - centre;
        const float near = nearness[larger(i - kRadius, kRadius - i)][larger(j - kRadius, kRadius - j)];
        if constexpr (kFloats) {
          const float scaled = difference * bilateral.value_scale;
          const float exponent = -scaled * scaled;
          const float weight = k == K * K / 2 ? 1 : near * rough_exp2(exponent);
          // The compiler would make a branch of this.
          asm("{ .reg .pred p; setp.gt.f32 p, %4, %5; @p fma.rn.f32 %0, %2, %3, %0; @p add.rn.f32 %1, %1, %2; }"
              : "+f"(sum), "+f"(weights)
              : "f"(weight), "f"(value - centre), "f"(exponent), "f"(float{kLeastExponent}));
        } else {
          const float weight = k == K * K / 2 ? 1 : near * bilateral.value_weight<false>(difference);
          sum = std::fma(weight, value, sum);
          weights += weight;
        }
      }
      results[y] = bilateral.result<kFloats>(sum, weights, centre);
    }
    column.store(narrowed(results, format.dst_type, bilateral.finish.truncates), format.dst_type);
  }

  BilateralJob bilateral;
  /// By the columns and the rows from the centre.
  Array<Array<float, kRadius + 1>, kRadius + 1> nearness;
};

}  // namespace

bool filter_directly(const WindowJob& job, const BilateralJob& bilateral, Stream stream) {
  // Bytes are quicker in tiles, which have their weights in a table.
  const bool has_types =
      has_direct_floats(job.src_type) && size_of(job.src_type) > 1 && has_direct_floats(job.dst_type);
  if (!has_types || !is_small_square(job) || !fits_direct(job) || !has_few_edges(job, stream)) return false;
  const auto run = [&]<bool kFloats, int K>(DirectBilateral<kFloats, K> operation) {
    for (int i = 0; i <= K / 2; ++i) {
      for (int j = 0; j <= K / 2; ++j) operation.nearness[i][j] = bilateral.space_weight(K / 2 + i, K / 2 + j);
    }
    run_direct(job, operation, stream);
  };
  visit_int<3, 5>(job.width, [&](auto side) {
    has_floats(job) ? run(DirectBilateral<true, side.value>{bilateral})
                    : run(DirectBilateral<false, side.value>{bilateral});
  });
  return true;
}

}  // namespace opp::cuda
