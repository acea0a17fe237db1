#pragma once

// The default dtypes of sums. No dtype holds every sum of 64-bit integers, so one that does not fit is refused, for
// which a GPU is waited for. A caller who names a dtype has chosen what it does.

#include <cmath>

#include "call.hpp"
#include "opp/detail/capture.hpp"

namespace opp::python {

inline Type widest_of_kind(Type type) { return type > Type::s64 ? Type::f64 : type == Type::u64 ? type : Type::s64; }

inline bool is_long_integer(Type type) { return type == Type::s64 || type == Type::u64; }

inline Type type_of_window_sums(Type type, Size window) {
  if (type > Type::s64) return type == Type::f64 ? type : Type::f32;
  const double area = static_cast<double>(window.width) * static_cast<double>(window.height);
  return size_of(type) <= 2 && std::ldexp(area, 8 * size_of(type)) <= 0x1p31 ? Type::s32 : widest_of_kind(type);
}

[[noreturn]] inline void refuse_overflow(Type type) {
  fail(ErrorCode::option, "a total overflows ", type == Type::u64 ? "uint64" : "int64",
       ", and no dtype holds more than 64 bits; pass dtype='float64' to have it rounded");
}

/// Calls sum_into(dst), and if `may_overflow` holds it to the same sums in doubles. One that has wrapped around is 2^64
/// off, but one that has saturated may be only a little.
template <class SumInto>
void sum_with_care(bool may_overflow, const ImageView& dst, Stream stream, const SumInto& sum_into) {
  sum_into(dst);
  if (!may_overflow || dst.empty() || !detail::can_wait_for(dst.device(), stream)) return;
  const Image rounded = Image::temporary(dst.size(), Type::f64, dst.channels(), dst.device(), stream);
  sum_into(rounded);
  const auto found =
      measure(dst, {Statistic::distance_inf, Statistic::norm_inf}, {.other = rounded, .pool_channels = true}, stream);
  const bool is_at_limit = found[1][0] >= (dst.type() == Type::u64 ? 0x1p64 : 0x1p63);
  if (found[0][0] > (is_at_limit ? 0x1p32 : 0x1p62)) refuse_overflow(dst.type());
}

}  // namespace opp::python
