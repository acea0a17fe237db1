#include "cuda/for_each.cuh"
#include "ops/statistics/deviation.hpp"

namespace opp::cuda {
namespace {

constexpr int kRows = 4;

/// DeviationOfIntegrals with types that the compiler knows, for some rows at once. y counts groups of those.
template <class Sum, class Square, class Result>
struct DeviationOfKnownIntegrals {
  template <class T>
  OPP_DEVICE Array<double, kRows> window_sums(const SourceRows& rows, s64 x, s64 top, int count) const {
    using Wider = std::conditional_t<std::is_integral_v<T>, std::conditional_t<sizeof(T) == 4, u32, u64>, double>;
    const u8* upper = rows.row(top + any.window.y) + (x + any.window.x * any.channels) * s64{sizeof(T)};
    const s64 across = any.window.width * any.channels * s64{sizeof(T)};
    const s64 down = any.window.height * rows.step;
    const auto difference = [&](const u8* left) {
      return static_cast<Wider>(*reinterpret_cast<const T*>(left + across)) -
             static_cast<Wider>(*reinterpret_cast<const T*>(left));
    };
    Array<double, kRows> sums;
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      sums[i] = static_cast<std::conditional_t<std::is_integral_v<T>, T, double>>(difference(upper + down) -
                                                                                  difference(upper));
      upper += i + 1 < count ? rows.step : 0;
    }
    return sums;
  }

  OPP_DEVICE void operator()(s64 x, s64 y) const {
    const s64 top = y * kRows;
    const auto count = static_cast<int>(smaller<s64>(height - top, kRows));
    const auto sums = window_sums<Sum>(any.sums.rows, x, top, count);
    const auto squares = window_sums<Square>(any.squares.rows, x, top, count);
    const DeviationSink& sink = any.sink;
    u8* to = sink.dst.row(top) + x * s64{sizeof(Result)};
    Array<double, kRows> spreads;
    bool is_exact = true;
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      spreads[i] = larger(squares[i] * sink.area - sums[i] * sums[i], 0.0);
      is_exact &= !(squares[i] * sink.area >= 0x1p53);
    }
    if (!is_exact) {
#pragma unroll 1
      for (int i = 0; i < count; ++i) any(x, top + i);
      return;
    }
#pragma unroll
    for (int i = 0; i < kRows; ++i, to += sink.dst.step) {
      // The root and the quotient of 0 take a slow path, and flat windows are common.
      const double root = std::sqrt(spreads[i] == 0 ? 1 : spreads[i]) / sink.area;
      const double deviation = spreads[i] == 0 ? 0 : root;
      if (i < count)
        *reinterpret_cast<Result*>(to) =
            saturate<Result>(std::is_integral_v<Result> ? std::trunc(deviation) * scale : deviation);
    }
  }

  DeviationOfIntegrals any;
  s64 height;
  /// 2^-shift.
  double scale;
};

}  // namespace

void find_deviations(const DeviationOfIntegrals& work, Size size, Stream stream) {
  const auto with_types = [&]<class Sum, class Square, class Result>(Sum, Square, Result) {
    if (work.sums.type != kTypeOf<Sum> || work.squares.type != kTypeOf<Square> || work.sink.type != kTypeOf<Result>)
      return false;
    for_each({size.width, divide_up(size.height, kRows)}, stream,
             DeviationOfKnownIntegrals<Sum, Square, Result>{work, size.height, std::ldexp(1.0, -work.sink.shift)});
    return true;
  };
  // Those of an image of integers, and the usual ones of a caller.
  if (!with_types(s64{}, s64{}, float{}) && !with_types(s32{}, double{}, float{}) &&
      !with_types(float{}, double{}, float{}) && !with_types(s32{}, s32{}, s32{}))
    for_each(size, stream, work);
}

}  // namespace opp::cuda
