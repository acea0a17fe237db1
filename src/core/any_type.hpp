#pragma once

// Elements whose real type is known only at run time, for work that is not worth a kernel of each type.

#include "core/dispatch.hpp"
#include "core/precise.hpp"

namespace opp {

template <class To>
OPP_HD To read_as(const u8* from, Type type) {
  To result{};
  visit_anywhere(RealTypes{}, type, [&]<class T>(T) {
    const T value = *reinterpret_cast<const T*>(from);
    if constexpr (std::is_same_v<To, Precise>) {
      result = Precise::of(value);
    } else {
      result = saturate<To>(value);
    }
  });
  return result;
}

/// Rounds and saturates.
OPP_HD void write_as(u8* to, Type type, double value) {
  visit_anywhere(RealTypes{}, type, [&]<class T>(T) { *reinterpret_cast<T*>(to) = saturate<T>(value); });
}

/// An integer is first rounded by `rounding`, and then divided by 2^shift with ties to even.
OPP_HD void write_as(u8* to, Type type, Precise value, Rounding rounding, int shift) {
  if (type > Type::s64) return write_as(to, type, value.nearest());
  const Precise whole = (value.whole(rounding) * Precise{std::ldexp(1.0, -shift), 0}).whole(Rounding::nearest_even);
  if (type < Type::u64 || !(std::fabs(whole.high) < 0x1p65)) return write_as(to, type, whole.high);
  __extension__ using Wide = __int128;
  const Wide exact = static_cast<Wide>(whole.high) + static_cast<s64>(whole.low);
  *reinterpret_cast<u64*>(to) = static_cast<u64>(type == Type::u64 ? clamped<Wide>(exact, 0, kHighest<u64>)
                                                                   : clamped<Wide>(exact, kLowest<s64>, kHighest<s64>));
}

/// From the lowest value of an integer type to its highest, or else 1.
inline double range_of(Type type) { return is_integer(type) ? std::ldexp(1.0, 8 * alignment_of(type)) - 1 : 1; }

}  // namespace opp
