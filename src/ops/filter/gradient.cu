// Both derivatives, their length and their angle, in one launch. A thread makes a short column of pixels.

#include "ops/filter/direct.cuh"
#include "ops/filter/each_pixel.hpp"

namespace opp::cuda {
namespace {

/// The first `count` values go down a column from (x, y).
template <int N>
OPP_DEVICE void put_column(const ResultRows& rows, int x, int y, int count, const Array<float, N>& values) {
  const s64 step = rows.step;
  const Type type = rows.type;
  const auto words = narrowed(values, type, rows.truncates);
  const auto put_as = [&]<class Bits>(Bits) {
    u8* place = rows.row(y) + x * s64{sizeof(Bits)};
#pragma unroll
    for (int i = 0; i < N; ++i, place += step) {
      if (i < count) *reinterpret_cast<Bits*>(place) = static_cast<Bits>(words[i]);
    }
  };
  type == Type::f32 ? put_as(u32{}) : type > Type::s8 ? put_as(u16{}) : put_as(u8{});
}

// Division and roots branch to a long path for zeros, which derivatives often are. For moderate numbers, these give the
// bits of hypotenuse() and of angle_of() without a branch.

OPP_DEVICE bool is_moderate(float x) { return x == 0 || (std::fabs(x) > 0x1p-40F && std::fabs(x) < 0x1p40F); }

OPP_DEVICE float moderate_quotient(float above, float below) {
  float rough = 0;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(rough) : "f"(below));
  const float reciprocal = std::fma(rough, std::fma(-below, rough, 1.0F), rough);
  const float quotient = above * reciprocal;
  return std::fma(reciprocal, std::fma(-below, quotient, above), quotient);
}

OPP_DEVICE float moderate_length(Slope<float> slope) {
  const float square = slope.squared();
  float reciprocal = 0;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(fmaxf(square, 0x1p-100F)));
  const float root = square * reciprocal;
  return std::fma(std::fma(-root, root, square), reciprocal * 0.5F, root);
}

OPP_DEVICE float moderate_angle(Slope<float> slope) {
  constexpr auto kEighthTurn = static_cast<float>(0.78539816339744830962);
  const float tangent = moderate_quotient(std::fabs(slope.y), fmaxf(std::fabs(slope.x), 0x1p-80F));
  const bool steep = tangent > static_cast<float>(2.414213562373095);
  const bool middle = tangent > static_cast<float>(0.414213562373095);
  const float t = moderate_quotient(steep    ? -1
                                    : middle ? tangent - 1
                                             : tangent,
                                    steep    ? tangent
                                    : middle ? tangent + 1
                                             : 1);
  const float tail = t * t * series<8>(t * t, [](int n) { return (n % 2 == 0 ? -1.0 : 1.0) / (2 * n + 3); });
  const float acute = (steep ? 2 * kEighthTurn : middle ? kEighthTurn : 0) + std::fma(t, tail, t);
  return std::copysign(slope.x < 0 ? 4 * kEighthTurn - acute : acute, slope.y + 0);
}

__device__ __noinline__ void put_pixel(const GradientRows& results, int x, int y, Slope<float> slope) {
  results.for_each(
      [&](const ResultRows& rows, const auto& value_of) { put_column<1>(rows, x, y, 1, {value_of(slope)}); });
}

template <int K>
struct DirectGradient {
  static constexpr int kWidth = K;
  static constexpr int kColumns = 1;
  static constexpr int kRows = K == 3 ? 8 : 4;
  static constexpr int kTallest = 8;
  static constexpr int kBlocksAtOnce = K < 7 ? 6 : 4;
  using Slopes = Array<Slope<float>, kRows>;

  static OPP_DEVICE int prepare(const WindowFormat& format) { return format.channels; }

  OPP_DEVICE Slopes slopes_of(const DirectColumns<1>& column, int channel) const {
    const auto values = load_floats<K, kRows + K - 1>(column, column.format.src_type != Type::f32, channel);
    Slopes slopes;
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
      slopes[y] = {-0.0F, -0.0F};
#pragma unroll
      for (int i = 0; i < K; ++i) {
        float smoothed = -0.0F;
        float derived = -0.0F;
#pragma unroll
        for (int k = 0; k < K; ++k) {
          smoothed = std::fma(taps.smoothing[k], values[i][y + k], smoothed);
          derived = std::fma(taps.down[k], values[i][y + k], derived);
        }
        slopes[y] = {std::fma(taps.across[i], smoothed, slopes[y].x),
                     std::fma(taps.smoothing[i], derived, slopes[y].y)};
      }
    }
    return slopes;
  }

  OPP_DEVICE void compute(const WindowFormat& format, int channels, const DirectColumns<1>& column,
                          const GradientRows& results) const {
    Slopes best{};
#pragma unroll 1
    for (int c = 0; c < channels; ++c) {
      const Slopes slopes = slopes_of(column, c);
#pragma unroll
      for (int y = 0; y < kRows; ++y) best[y] = c == 0 ? slopes[y] : steeper(best[y], slopes[y]);
    }
    const int x = pixel_of(column.x, format);
    const int count = column.rows_left[0];
    const auto put = [&](const ResultRows& rows, const auto& value_of) {
      if (rows.first == nullptr) return;
      Array<float, kRows> values;
#pragma unroll
      for (int y = 0; y < kRows; ++y) values[y] = value_of(best[y]);
      put_column(rows, x, column.y, count, values);
    };
    put(results.x, [](Slope<float> slope) { return slope.x; });
    put(results.y, [](Slope<float> slope) { return slope.y; });
    if (results.norm == Norm::l2) {
      put(results.magnitude, [](Slope<float> slope) { return moderate_length(slope); });
    } else {
      put(results.magnitude, [adds = results.norm == Norm::l1](Slope<float> slope) {
        return adds ? std::fabs(slope.x) + std::fabs(slope.y) : larger(std::fabs(slope.x), std::fabs(slope.y));
      });
    }
    put(results.angle, [](Slope<float> slope) { return moderate_angle(slope); });
    if (format.src_type != Type::f32) return;
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
      if (!(is_moderate(best[y].x) && is_moderate(best[y].y)) && y < count)
        put_pixel(results, x, column.y + y, best[y]);
    }
  }

  GradientTaps taps;
};

}  // namespace

bool gradient(const WindowJob& job, const GradientTaps& taps, const GradientRows& results, Stream stream) {
  bool is_direct = fits_direct(job) && has_direct_floats(job.src_type);
  for (const Type type : {results.x.type, results.y.type, results.magnitude.type, results.angle.type})
    is_direct &= has_direct_floats(type);
  if (is_direct)
    visit_int<3, 5, 7>(job.width,
                       [&](auto side) { run_direct(job, DirectGradient<side.value>{taps}, stream, results); });
  return is_direct;
}

}  // namespace opp::cuda
