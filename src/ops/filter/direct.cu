// Sums of products over short windows, straight from memory.

#include "ops/filter/direct.cuh"

namespace opp::cuda {
namespace {

struct DirectSums {
  Taps taps;
  Finish finish;
  float first_term;
  bool skips_zeros;
  bool is_exact;
};

/// The results of a column of integers whose sums a float may not hold.
template <int kRows>
__device__ __noinline__ Array<float, kRows> exact_quotients(const DirectSums& filter, const DirectItem& item,
                                                            const WindowFormat& format, int x, int y) {
  Array<double, kRows> sums;
  for (double& sum : sums.values) sum = filter.first_term;
#pragma unroll 1
  for (int j = 0; j < format.height; ++j) {
#pragma unroll 1
    for (int i = 0; i < format.width; ++i) {
      const DirectColumns<1> column{item, format, item.src_step, 0, x + i * format.channels, y + j};
      const auto samples = column.load_anywhere<u32, 1, kRows>(0)[0];
      const auto tap = filter.taps.at<double>(i, j);
#pragma unroll
      for (int k = 0; k < kRows; ++k)
        sums[k] = std::fma(tap, static_cast<double>(static_cast<s32>(samples[k])), sums[k]);
    }
  }
  Array<float, kRows> results;
#pragma unroll
  for (int k = 0; k < kRows; ++k) results[k] = rounded_quotient(sums[k], filter.finish, format.dst_type <= Type::s16);
  return results;
}

/// With a stride S, the filter is separable, and its one row of taps serves both axes.
template <int W, int H, int S = 1>
struct DirectLinear : DirectSums {
  static constexpr int kWidth = W;
  static constexpr int kColumns = W * H > 9 || W > 5 ? 1 : 2;
  static constexpr int kStride = S;
  static constexpr int kRows = (W == 5 && H == 1) || S > 1 ? 4 : 8;
  static constexpr int kTallest = S > 1 ? 8 : 16;
  static constexpr int kBlocksAtOnce = W > 1 && W* H > 5 ? 4 : 6;
  using Sums = Array<float, kColumns * kRows>;

  /// An unsigned sample needs no conversion: it is read as a denormal float. With moderate taps that grow by this, no
  /// rounding changes.
  static constexpr float kTapScale = 0x1p100F;
  static constexpr float kSumScale = 0x1p-49F;

  enum class Samples { floats, denormals, integers, large_sums };

  struct Prepared {
    /// One column after another; or those down, and then those across.
    Array<float, W * H> taps;
    /// A bit for each that is left out.
    u32 skipped;
    Samples samples;
  };

  OPP_DEVICE Prepared prepare(const WindowFormat& format) const {
    const auto lane = static_cast<int>(threadIdx.x % kWarp);
    const bool is_across = S > 1 && lane >= H;
    const int i = S > 1 ? lane - (is_across ? H : 0) : lane / H;
    const int j = S > 1 ? 0 : lane % H;
    const bool exists = i < format.width && j < format.height;
    float own = exists ? taps.at<float>(i, j) : 0;
    const bool is_skipped = lane < (S > 1 ? W + H : W * H) && (!exists || (own == 0 && skips_zeros));
    Prepared prepared{.skipped = __ballot_sync(~0U, is_skipped),
                      .samples = format.src_type == Type::f32 ? Samples::floats : Samples::integers};
    const float magnitude = std::fabs(own);
    if (is_exact) {
      float total = magnitude;
      for (int distance = 1; distance < W * H; distance *= 2) total += __shfl_xor_sync(~0U, total, distance);
      if (__any_sync(~0U, total * (format.src_type <= Type::s8 ? 255 : 65535) >= static_cast<float>(kExactInFloat)))
        prepared.samples = Samples::large_sums;
    }
    const bool is_unsigned = format.src_type == Type::u8 || format.src_type == Type::u16;
    if (W > 1 && is_unsigned && prepared.samples == Samples::integers &&
        __all_sync(~0U, own == 0 || (magnitude >= 0x1p-14F && magnitude <= 0x1p24F))) {
      prepared.samples = Samples::denormals;
      if (!is_across) own *= kTapScale;
    }
#pragma unroll
    for (int k = 0; k < W * H; ++k) prepared.taps[k] = __shfl_sync(~0U, own, k);
    return prepared;
  }

  template <bool kSkips, class Values>
  OPP_DEVICE Sums sum(const Prepared& prepared, const Values& values, float first) const {
    const auto add = [&](Sums& sums, int tap, const auto& term_at) {
      if (kSkips && (prepared.skipped >> tap & 1) != 0) return;
#pragma unroll
      for (int k = 0; k < kColumns * kRows; ++k) sums[k] = std::fma(prepared.taps[tap], term_at(k), sums[k]);
    };
    const auto at = [&](int i, int j) {
      return [&, i, j](int k) { return values[k / kRows * W + i][j + k % kRows * S]; };
    };
    Sums sums;
    for (float& sum : sums.values) sum = first;
    if constexpr (S == 1) {
#pragma unroll
      for (int k = 0; k < W * H; ++k) add(sums, k, at(k / H, k % H));
    } else {
#pragma unroll
      for (int i = 0; i < W; ++i) {
        Sums down;
#pragma unroll
        for (int k = 0; k < kColumns * kRows; ++k) down[k] = prepared.taps[0] * at(i, 0)(k);
#pragma unroll
        for (int j = 1; j < H; ++j) add(down, j, at(i, j));
        add(sums, H + i, [&](int k) { return down[k]; });
      }
    }
    return sums;
  }

  OPP_DEVICE Sums quotients(const Prepared& prepared, const DirectColumns<kColumns>& columns) const {
    const auto values = load_floats<W, (kRows - 1) * kStride + H>(columns, prepared.samples == Samples::integers);
    const bool is_scaled = prepared.samples == Samples::denormals;
    const float first = is_scaled ? first_term * kSumScale : first_term;
    Sums sums = prepared.skipped == 0 ? sum<false>(prepared, values, first) : sum<true>(prepared, values, first);
    if (is_scaled) {
      for (float& sum : sums.values) sum *= 1 / kSumScale;
    }
    if (finish.float_divisor == 1) return sums;
    if (finish.divides_exactly) {
      for (float& sum : sums.values) sum = finish.divided(sum);
    } else {
      for (float& sum : sums.values) sum *= finish.reciprocal;
    }
    return sums;
  }

  OPP_DEVICE void compute(const WindowFormat& format, const Prepared& prepared,
                          const DirectColumns<kColumns>& columns) const {
    Sums results;
    if (S == 1 && prepared.samples == Samples::large_sums) {
#pragma unroll
      for (int v = 0; v < kColumns; ++v) {
        const auto column = exact_quotients<kRows>(*this, columns.stored, format, columns.x + v * kWarp, columns.y);
#pragma unroll
        for (int y = 0; y < kRows; ++y) results[v * kRows + y] = column[y];
      }
    } else {
      results = quotients(prepared, columns);
    }
    columns.store(narrowed(results, format.dst_type, finish.truncates), format.dst_type);
  }
};

bool has_shape(const WindowJob& job) { return larger(job.width, job.height) <= (is_line(job) ? 9 : 5); }

bool can_sum(const WindowJob& job) {
  return has_shape(job) && has_direct_floats(job.src_type) && has_direct_floats(job.dst_type) && fits_direct(job);
}

/// Does nothing, and returns false, unless the job's window fits in W x H.
template <int W, int H>
bool sum_within(const WindowJob& job, const DirectSums& sums, Stream stream) {
  if (job.width > W || job.height > H) return false;
  run_direct(job, DirectLinear<W, H>{sums}, stream);
  return true;
}

void sum(const WindowJob& job, const DirectSums& sums, Stream stream) {
  // Those with the fewest loads come first.
  for (const auto shape : {sum_within<1, 5>, sum_within<1, 9>, sum_within<2, 2>, sum_within<3, 1>, sum_within<3, 3>,
                           sum_within<5, 1>, sum_within<5, 5>, sum_within<9, 1>}) {
    if (shape(job, sums, stream)) return;
  }
}

bool is_one(const Taps& taps, int count) { return count == 1 && taps.first == nullptr && taps.at<float>(0, 0) == 1; }

/// Leaves out the outer rows and columns of a kernel that the host knows to be 0, as those of Roberts's are.
void trim(WindowJob& job, Taps& taps) {
  // With a tap of 0, a sum of integers is 0 where it would be -0.
  if (taps.first != nullptr || (is_integer(job.src_type) && !is_integer(job.dst_type))) return;
  int left = job.width;
  int top = job.height;
  int right = 0;
  int bottom = 0;
  for (int y = 0; y < job.height; ++y) {
    for (int x = 0; x < job.width; ++x) {
      if (taps.at<float>(x, y) == 0) continue;
      left = smaller(left, x);
      top = smaller(top, y);
      right = larger(right, x + 1);
      bottom = y + 1;
    }
  }
  if (right == 0) return;
  taps.start += s64{left} * taps.x_step + top * taps.y_step;
  job.left += left;
  job.top += top;
  job.width = right - left;
  job.height = bottom - top;
}

/// Bands pack bytes so well that they mostly win even where they must realign them.
bool is_quicker_in_bands(const WindowJob& job, const DenseJob& dense) {
  if (job.width != 3 || job.height != 3 || (dense.is_of_integers(job.src_type) && dense.taps.first != nullptr))
    return false;
  if (size_of(job.src_type) == 1) return has_aligned_rows(job) || job.channels > 1;
  return has_aligned_rows(job) && job.dst.alpha_bytes == 0;
}

}  // namespace

bool filter_directly(const WindowJob& job, const SeparableJob& separable, Stream stream) {
  const auto& [across, down, finish] = separable;
  if (!can_sum(job) || finish.kind != Finish::Kind::plain) return false;
  if (is_one(across, job.width)) {
    DirectSums column{down, finish, -0.0F};
    column.taps.y_step = down.x_step;
    sum(job, column, stream);
    return true;
  }
  // Bands have the wider loads for bytes, and the wider stores for sums in floats.
  const bool is_packed = size_of(job.src_type) == 1 || size_of(job.src_type) < size_of(job.dst_type);
  const bool suits_bands = (job.width == 3 || job.width == 5) && is_packed &&
                           (job.channels == 4 || (job.channels == 3 && has_aligned_rows(job)));
  if (!is_one(down, job.height) || suits_bands || !has_few_edges(job, stream)) return false;
  sum(job, {across, finish, -0.0F}, stream);
  return true;
}

bool filter_directly(WindowJob job, DenseJob dense, Stream stream, std::optional<float> first_term) {
  if (!can_sum(job) || dense.accumulation != Accumulation::sum_of_products) return false;
  trim(job, dense.taps);
  if (!first_term && job.width > 1 && (is_quicker_in_bands(job, dense) || !has_few_edges(job, stream))) return false;
  sum(job, {dense.taps, dense.finish, first_term.value_or(-0.0F), has_floats(job), dense.is_of_integers(job.src_type)},
      stream);
  return true;
}

bool filter_and_halve(const WindowJob& job, const Taps& taps, const Finish& finish, Stream stream) {
  if (!can_sum(job)) return false;
  run_direct(job, DirectLinear<5, 5, 2>{{taps, finish, -0.0F}}, stream);
  return true;
}

}  // namespace opp::cuda
