// Minima and maxima of short windows, straight from memory.

#include "ops/filter/direct.cuh"

namespace opp::cuda {
namespace {

// These pick as the least key does, so a NaN is above all numbers.

OPP_DEVICE u32 least_float(u32 a, u32 b) { return bits_as<u32>(fminf(bits_as<float>(a), bits_as<float>(b))); }

OPP_DEVICE u32 greatest_float(u32 a, u32 b) {
  const auto [x, y] = bits_as<float2>(uint2{a, b});
  float greatest = 0;
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(greatest) : "f"(x), "f"(y));
#else
  greatest = isnan(x) || isnan(y) ? __int_as_float(kHighest<s32>) : fmaxf(x, y);
#endif
  return bits_as<u32>(greatest);
}

template <class Word, int K>
struct DirectExtreme {
  static constexpr int kWidth = K;
  static constexpr int kColumns = K == 3 && sizeof(Word) == 4 ? 2 : 1;
  static constexpr int kRows = 32 / sizeof(Word);
  static constexpr int kTallest = 2 * kRows;
  static constexpr int kBlocksAtOnce = sizeof(Word) == 8 ? 6 : 5;
  static constexpr int N = kRows + K - 1;
  using Samples = Array<Array<Word, N>, kColumns * K>;
  using Results = Array<Word, kColumns * kRows>;

  /// A bit for each place that counts, one column after another.
  OPP_DEVICE u32 prepare(const WindowFormat& format) const {
    const auto i = static_cast<int>(threadIdx.x % kWarp / K);
    const auto j = static_cast<int>(threadIdx.x % kWarp % K);
    return __ballot_sync(
        ~0U, i < format.width && j < format.height && (extreme.is_rectangle || extreme.mask.at<int>(i, j) != 0));
  }

  /// `worst` loses to any sample.
  template <class Better>
  static OPP_DEVICE Results pick(const Samples& samples, u32 places, Word worst, const Better& better) {
    Results results;
    if (places == (1U << K * K) - 1) {
#pragma unroll
      for (int v = 0; v < kColumns; ++v) {
        Array<Word, N> of_rows = samples[v * K];
#pragma unroll
        for (int k = N; k < K * N; ++k) of_rows[k % N] = better(of_rows[k % N], samples[v * K + k / N][k % N]);
#pragma unroll
        for (int y = 0; y < kRows; y += 2) {
          Word shared = of_rows[y + 1];
#pragma unroll
          for (int j = 2; j < K; ++j) shared = better(shared, of_rows[y + j]);
          results[v * kRows + y] = better(shared, of_rows[y]);
          results[v * kRows + y + 1] = better(shared, of_rows[y + K]);
        }
      }
      return results;
    }
    for (Word& result : results.values) result = worst;
#pragma unroll
    for (int k = 0; k < K * K; ++k) {
      if ((places >> k & 1) == 0) continue;
#pragma unroll
      for (int i = 0; i < kColumns * kRows; ++i)
        results[i] = better(results[i], samples[i / kRows * K + k / K][k % K + i % kRows]);
    }
    return results;
  }

  OPP_DEVICE void compute(const WindowFormat& format, u32 places, const DirectColumns<kColumns>& column) const {
    Samples samples = column.template load<Word, K, N>();
    Results results;
    if constexpr (sizeof(Word) == 8) {
#pragma unroll
      for (int k = 0; k < K * N; ++k) samples[k / N][k % N] = extreme.keying.key<8>(samples[k / N][k % N]);
      results = pick(samples, places, kHighest<u64>, [](u64 a, u64 b) { return smaller(a, b); });
      for (u64& result : results.values) result = extreme.keying.bits<8>(result);
      column.template store<u64>(results);
    } else {
      const bool has_floats = format.src_type == Type::f32;
      if (has_floats && is_greatest) {
        const u32 worst = places == 0 ? last : bits_as<u32>(-kInfinite<float>);
        results = pick(samples, places, worst, [](u32 a, u32 b) { return greatest_float(a, b); });
      } else if (has_floats) {
        results = pick(samples, places, last, [](u32 a, u32 b) { return least_float(a, b); });
      } else if (is_greatest) {
        results = pick(samples, places, last, [](s32 a, s32 b) { return static_cast<u32>(larger(a, b)); });
      } else {
        results = pick(samples, places, last, [](s32 a, s32 b) { return static_cast<u32>(smaller(a, b)); });
      }
      column.store(results, format.dst_type);
    }
  }

  ExtremeJob extreme;
  bool is_greatest;
  /// The sample that has the highest key, as it is loaded.
  u32 last;
};

}  // namespace

bool filter_directly(const WindowJob& job, const ExtremeJob& extreme, Stream stream) {
  const Type type = job.src_type;
  const int side = larger(job.width, job.height);
  if (side > 5 || !fits_direct(job)) return false;
  if (size_of(type) == 8) {
    if (side <= 3) run_direct(job, DirectExtreme<u64, 3>{extreme}, stream);
    return side <= 3;
  }
  // Bands and strips are quicker for rectangles, because neighbouring windows share their columns there.
  if (extreme.is_rectangle || !(has_direct_floats(type) || type == Type::s32) || !has_few_edges(job, stream))
    return false;
  u32 last = extreme.keying.bits<4>(~0U);
  TypeSet<u8, s8, u16, s16, s32>::visit(is_integer(type) ? type : Type::s32,
                                        [&]<class T>(T) { last = static_cast<u32>(static_cast<T>(last)); });
  const bool is_greatest = (extreme.keying.flip & 1) != 0;
  visit_int<3, 5>(side <= 3 ? 3 : 5,
                  [&](auto k) { run_direct(job, DirectExtreme<u32, k.value>{extreme, is_greatest, last}, stream); });
  return true;
}

}  // namespace opp::cuda
