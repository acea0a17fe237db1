#pragma once

#include "core/any_type.hpp"
#include "core/rows.hpp"

namespace opp {

/// An integral image or a running sum, made in a Sum of u32, u64 or double.
struct SumJob {
  template <class Sum, class T>
  OPP_HD Sum addend(T element) const {
    Sum value{};
    if constexpr (std::is_integral_v<T>) {
      value = static_cast<Sum>(element);
    } else if constexpr (std::is_floating_point_v<Sum>) {
      value = saturate<double>(element);
    }
    return squares ? value * value : value;
  }

  template <class To, class Sum>
  OPP_HD To result(Sum sum) const {
    if constexpr (std::is_integral_v<To>) {
      return static_cast<To>(static_cast<To>(sum) + whole_start);
    } else {
      return static_cast<To>(
          start + (std::is_same_v<Sum, u64> ? static_cast<double>(static_cast<s64>(sum)) : static_cast<double>(sum)));
    }
  }

  /// Calls visitor(To{}) with dst's type, or the unsigned one of its size.
  template <class Visitor>
  OPP_HD void visit_result(const Visitor& visitor) const {
    if (dst_type <= Type::s32) return visitor(u32{});
    if (dst_type <= Type::s64) return visitor(u64{});
    dst_type == Type::f32 ? visitor(float{}) : visitor(double{});
  }

  SourceRows src;
  SinkRows dst;
  /// src's, which is not empty.
  Size size;
  Type src_type;
  Type dst_type;
  Type sum_type;
  int src_bytes;
  int channels;
  bool squares;
  bool exclusive;
  double start;
  u64 whole_start;
};

using SumTypes = TypeSet<u32, u64, double>;

/// x counts elements.
struct WindowDeviation {
  OPP_HD double window_sum(const SourceRows& rows, Type type, int bytes, s64 x, s64 y) const {
    const auto sum_as = [&]<class Sum>(Sum) {
      const auto at = [&](s64 i, s64 j) {
        return *reinterpret_cast<const Sum*>(rows.row(y + window.y + j) + (x + (window.x + i) * channels) * bytes);
      };
      using Wider = std::conditional_t<std::is_integral_v<Sum>, Sum, double>;
      return static_cast<Wider>((Wider{at(window.width, window.height)} - at(0, window.height)) -
                                (Wider{at(window.width, 0)} - at(0, 0)));
    };
    if (type > Type::s64) return type == Type::f32 ? sum_as(float{}) : sum_as(double{});
    if (bytes == 8) return static_cast<double>(static_cast<s64>(sum_as(u64{})));
    return type == Type::u32 ? static_cast<double>(sum_as(u32{})) : static_cast<s32>(sum_as(u32{}));
  }

  OPP_HD void operator()(s64 x, s64 y) const {
    const double area = static_cast<double>(window.width) * static_cast<double>(window.height);
    const double sum = window_sum(sums, types[0], bytes[0], x, y);
    const double spread = window_sum(squares, types[1], bytes[1], x, y) * area - sum * sum;
    write_as(dst.row(y) + x * bytes[2], types[2], {std::sqrt(larger(spread, 0.0)) / area, 0}, Rounding::toward_zero,
             shift);
  }

  SourceRows sums;
  SourceRows squares;
  SinkRows dst;
  Array<Type, 3> types;
  Array<int, 3> bytes;
  int channels;
  Rect window;
  int shift;
};

namespace cpu {
void integrate(const SumJob& job);
void sum_along(const SumJob& job);
}  // namespace cpu

namespace cuda {
void integrate(const SumJob& job, Stream stream);
void sum_along(const SumJob& job, Stream stream);
}  // namespace cuda

}  // namespace opp
