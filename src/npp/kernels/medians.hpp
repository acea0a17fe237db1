#pragma once

// NPP's median of an even number of pixels.

#include "core/any_type.hpp"
#include "core/rows.hpp"

namespace opp {

/// Replaces the upper of the middle two by their mean. Of an even and an odd integer, NPP first moves the odd one
/// toward 0. Takes an element of a row.
struct AverageMiddleTwo {
  OPP_HD void operator()(s64 element, s64 y) const {
    if (keeps_alpha && element % 4 == 3) return;
    u8* to = uppers.row(y) + element * element_bytes;
    const u8* from = lowers.row(y) + element * element_bytes;
    if (type == Type::f32) return write_as(to, type, (read_as<double>(from, type) + read_as<double>(to, type)) / 2);
    const auto lower = read_as<s32>(from, type);
    const auto upper = read_as<s32>(to, type);
    const s32 mean = lower / 2 + upper / 2 + (lower % 2 + upper % 2) / 2;
    write_as(to, type, mean);
  }

  SourceRows lowers;
  SinkRows uppers;
  Type type;
  int element_bytes;
  bool keeps_alpha;
};

namespace detail {
/// Both images have floats, or integers of up to 16 bits.
OPP_API void average_middle_two(const ConstImageView& lowers, const ImageView& uppers, bool keep_alpha, Stream stream);
}  // namespace detail

}  // namespace opp
