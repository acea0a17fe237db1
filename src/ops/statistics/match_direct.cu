// Template matching in one launch, for small patterns. Each thread sums its own windows.
//
// Where means are removed, the windows of a thread lose a pixel that they all have, and the pattern its first. So no
// sum is much larger than what is left of it, and only a distance can need a second look.

#include "cuda/patch.cuh"
#include "ops/statistics/match.hpp"

namespace opp::cuda {
namespace {

/// Floats are for bytes, whose sums are exact, and so need no pivots.
template <class R>
struct MatchOnPatch {
  using Real = R;
  static constexpr int kRows = 4;
  static constexpr bool kOfBytes = sizeof(Real) == 4;
  /// The table starts with a sum and a sum of squares for each channel. The pattern follows, column by column.
  static constexpr int kHead = 2 * 4;
  using Column = Array<Real, kRows>;

  struct Sums {
    Real values;
    Real squares;
  };

  static int table_size(const WindowJob& job) { return kHead + job.area() * job.channels; }

  OPP_DEVICE bool has_pivots() const { return !kOfBytes && scoring.centred != 0; }

  /// A warp takes each channel. The last have the least of the patch to load.
  OPP_DEVICE void prepare(const WindowJob& job, Real* table, const MatchSources& sources) const {
    const auto channel = static_cast<int>((kPatchThreads - 1 - threadIdx.x) / kWarp);
    if (channel >= job.channels) return;
    const SmallDivisor per_column(job.height);
    Real pivot = 0;
    Sums sums{};
#pragma unroll 1
    for (int first = 0; first < job.area(); first += kWarp) {
      const int i = first + static_cast<int>(threadIdx.x % kWarp);
      Real tap = 0;
      if (i < job.area()) {
        const u8* row = sources.pattern.rows.row(i - i / per_column * job.height);
        tap = read_as<Real>(row + (i / per_column * job.channels + channel) * sources.element_bytes, job.src_type);
      }
      if (first == 0 && has_pivots()) pivot = __shfl_sync(~0U, tap, 0);
      if (i >= job.area()) continue;
      tap = table[kHead + i * job.channels + channel] = tap - pivot;
      sums = {sums.values + tap, std::fma(tap, tap, sums.squares)};
    }
    for (int distance = 1; distance < kWarp; distance *= 2) {
      sums.values += __shfl_xor_sync(~0U, sums.values, distance);
      sums.squares += __shfl_xor_sync(~0U, sums.squares, distance);
    }
    if (threadIdx.x % kWarp == 0) reinterpret_cast<Sums*>(table)[channel] = sums;
  }

  /// Each window's sum = step(tap, value(pixel), sum), as slide() would make it.
  template <class Value, class Step>
  static OPP_DEVICE Column sum_terms(const WindowJob& job, const Patch<Real>& patch, const Real* taps,
                                     const Value& value, const Step& step) {
    Column sums{};
#pragma unroll 1
    for (int i = 0; i < job.width; ++i) {
      const Real* pixel = patch.corner + i * job.channels;
      Column window;
#pragma unroll
      for (int y = 0; y < kRows - 1; ++y, pixel += patch.pitch) window[y] = value(*pixel);
      const auto add_row = [&](int k) {
        window[(k + kRows - 1) % kRows] = value(*pixel);
#pragma unroll
        for (int y = 0; y < kRows; ++y) sums[y] = step(*taps, window[(k + y) % kRows], sums[y]);
        pixel += patch.pitch;
        taps += job.channels;
      };
#pragma unroll 1
      for (int rows = job.height; rows >= kRows; rows -= kRows) {
#pragma unroll
        for (int k = 0; k < kRows; ++k) add_row(k);
      }
#pragma unroll
      for (int k = 0; k < kRows - 1; ++k) {
        if (k < job.height % kRows) add_row(k);
      }
    }
    return sums;
  }

  /// Nothing is taken from a sum, so no window feels a pixel that it does not have.
  template <class Value>
  static OPP_DEVICE Array<Sums, kRows> sum_pixels(const WindowJob& job, const Patch<Real>& patch, const Value& value) {
    constexpr int kAtOnce = 5;
    const int rows = job.height + kRows - 1;
    Array<Sums, kRows> windows{};
#pragma unroll 1
    for (int top = 0; top < rows; top += kAtOnce) {
      Array<Sums, kAtOnce> of_rows{};
      Array<const Real*, kAtOnce> pixels;
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) pixels[k] = patch.corner + smaller(top + k, rows - 1) * patch.pitch;
#pragma unroll 1
      for (int x = 0; x < job.width * job.channels; x += job.channels) {
#pragma unroll
        for (int k = 0; k < kAtOnce; ++k) {
          const Real own = value(pixels[k][x]);
          of_rows[k] = {of_rows[k].values + own, std::fma(own, own, of_rows[k].squares)};
        }
      }
#pragma unroll
      for (int k = 0; k < kAtOnce * kRows; ++k) {
        if (static_cast<u32>(top + k / kRows - k % kRows) >= static_cast<u32>(job.height)) continue;
        windows[k % kRows].values += of_rows[k / kRows].values;
        windows[k % kRows].squares += of_rows[k / kRows].squares;
      }
    }
    return windows;
  }

  __device__ __noinline__ double full_score(Evidence evidence) const { return scoring.score(evidence); }

  /// A float cannot tell a product with a reciprocal root from a quotient.
  OPP_DEVICE double score(const Evidence& evidence, Type type) const {
    const double energy = evidence.window_energy * evidence.pattern_energy;
    if (!scoring.needs_moments()) return evidence.numerator * scoring.scale;
    if (!scoring.normalizes || (type != Type::f32 && late_scale == 0) || energy == 0) return full_score(evidence);
    const double quotient = evidence.numerator * rsqrt(energy);
    return (scoring.is_distance || !(std::fabs(quotient) > 1) ? quotient : std::copysign(1.0, quotient)) *
           scoring.scale;
  }

  OPP_DEVICE void compute(const WindowJob& job, const Patch<Real>& patch, const Real* table,
                          const MatchSources& /*sources*/) const {
    const int channel = patch.channel(job);
    const Real* taps = table + kHead + channel;
    const auto multiply = [](Real tap, Real value, Real sum) { return std::fma(tap, value, sum); };
    const auto as_it_is = [](Real pixel) { return pixel; };
    Column terms{};
    Array<Sums, kRows> windows{};
    if (has_pivots()) {
      // The windows of a low pattern have no pixel in common, and take turns.
#pragma unroll 1
      for (int first = 0; first < kRows; first += job.height) {
        const auto less_pivot = [pivot = patch.at(0, smaller(first + job.height, kRows) - 1)](Real pixel) {
          return pixel - pivot;
        };
        const Column own_terms = sum_terms(job, patch, taps, less_pivot, multiply);
        const auto own_windows = sum_pixels(job, patch, less_pivot);
#pragma unroll
        for (int y = 0; y < kRows; ++y) {
          if (y < first) continue;
          terms[y] = own_terms[y];
          windows[y] = own_windows[y];
        }
      }
    } else {
      terms = sum_terms(job, patch, taps, as_it_is, multiply);
      if (scoring.needs_moments()) windows = sum_pixels(job, patch, as_it_is);
    }
    const Sums pattern = reinterpret_cast<const Sums*>(table)[channel];
    Array<double, kRows> numerators;
    u32 doubtful = 0;
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
      numerators[y] = terms[y];
      if (!scoring.is_distance) continue;
      const double squares = double{windows[y].squares} + pattern.squares;
      numerators[y] = squares - 2 * numerators[y];
      if (!kOfBytes) doubtful |= u32{!(numerators[y] >= squares * least_sound_distance)} << y;
    }
    if (!kOfBytes && doubtful != 0) {
      const Column distances = sum_terms(job, patch, taps, as_it_is, [](Real tap, Real value, Real sum) {
        return std::fma(value - tap, value - tap, sum);
      });
#pragma unroll
      for (int y = 0; y < kRows; ++y) numerators[y] = (doubtful >> y & 1) != 0 ? distances[y] : numerators[y];
    }
    Array<double, kRows> scores;
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
      scores[y] =
          score(scoring.evidence_of(
                    {{windows[y].values, windows[y].squares}, {pattern.values, pattern.squares}, numerators[y]}),
                job.dst_type);
      if (late_scale != 0) scores[y] = __float2int_rz(static_cast<float>(scores[y])) * late_scale;
    }
    patch.put(job.dst, job.dst_type, scores, false);
  }

  Scoring scoring;
  /// As a part of the two sums of squares.
  double least_sound_distance;
  /// For whole scores, or else 0.
  double late_scale;
};

}  // namespace

bool match_directly(const WindowJob& job, const Scoring& scoring, const MatchSources& sources,
                    std::optional<int> late_shift, Stream stream) {
  const Type type = job.src_type;
  const s64 area = s64{job.width} * job.height;
  // Doubles would round integers of 64 bits.
  if (area > 1024 || type == Type::s64 || type == Type::u64) return false;
  const double least_sound_distance = type <= Type::s16 ? 0 : (scoring.area + 2) * 0x1p-52 / scoring.tolerance;
  const double late_scale = late_shift ? std::ldexp(1.0, -*late_shift) : 0;
  const auto run = [&]<class Real>(Real) {
    return run_patches(job, MatchOnPatch<Real>{scoring, least_sound_distance, late_scale}, stream, sources);
  };
  // A float holds the sums of so few bytes. More unsigned ones are quicker as planes, whose products are packed.
  if (type == Type::u8) return area * 255 * 255 < 1 << 24 && run(float{});
  return type == Type::s8 ? run(float{}) : run(double{});
}

}  // namespace opp::cuda
