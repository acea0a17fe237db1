#pragma once

// The standard deviation of each window. In both functors, x counts elements.

#include "ops/statistics/window_moments.hpp"

namespace opp {

struct DeviationSink {
  /// `spread` is the variance times the square of the area.
  OPP_HD void write(s64 x, s64 y, double spread) const {
    write_as(dst.row(y) + x * bytes, type, {std::sqrt(spread) / area, 0}, Rounding::toward_zero, shift);
  }

  SinkRows dst;
  Type type;
  int bytes;
  int shift;
  double area;
};

struct DeviationOfMoments {
  OPP_HD void operator()(s64 x, s64 y) const { sink.write(x, y, moments.at(0, y, 0)[x].spread(sink.area)); }

  WindowMoments moments;
  DeviationSink sink;
};

struct DeviationOfIntegrals {
  struct Integral {
    SourceRows rows;
    Type type;
  };

  /// Number is double or Precise.
  template <class Number>
  OPP_HD Number window_sum(const Integral& integral, s64 x, s64 y) const {
    const auto sum_as = [&]<class Sum>(Sum) {
      const auto at = [&](s64 i, s64 j) {
        return reinterpret_cast<const Sum*>(integral.rows.row(y + window.y + j))[x + (window.x + i) * channels];
      };
      using Wider = std::conditional_t<std::is_integral_v<Sum>, Sum, double>;
      return static_cast<Wider>((Wider{at(window.width, window.height)} - at(0, window.height)) -
                                (Wider{at(window.width, 0)} - at(0, 0)));
    };
    const auto number = [](auto sum) {
      if constexpr (std::is_same_v<Number, Precise>) {
        return Precise::of(sum);
      } else {
        return static_cast<double>(sum);
      }
    };
    const Type type = integral.type;
    if (type > Type::s64) return number(type == Type::f32 ? sum_as(float{}) : sum_as(double{}));
    if (type == Type::u64) return number(sum_as(u64{}));
    if (type == Type::s64) return number(static_cast<s64>(sum_as(u64{})));
    return type == Type::u32 ? number(sum_as(u32{})) : number(static_cast<s32>(sum_as(u32{})));
  }

  OPP_HD void operator()(s64 x, s64 y) const {
    const auto sum = window_sum<double>(sums, x, y);
    const double product = window_sum<double>(squares, x, y) * sink.area;
    double spread = product - sum * sum;
    // Whole numbers are exact in doubles only up to this size.
    if (product >= 0x1p53) {
      const auto exact = window_sum<Precise>(sums, x, y);
      spread = (window_sum<Precise>(squares, x, y) * Precise{sink.area, 0} - exact * exact).nearest();
    }
    sink.write(x, y, larger(spread, 0.0));
  }

  Integral sums;
  Integral squares;
  int channels;
  Rect window;
  DeviationSink sink;
};

namespace cuda {
void find_deviations(const DeviationOfIntegrals& work, Size size, Stream stream);
}

}  // namespace opp
