#pragma once

// The quick answers that settle the checks of nearly every call. They copy no view, which would take longer than they
// do.

#include "core/check.hpp"
#include "core/portable.hpp"

namespace opp {

/// The addresses from a view's lowest byte to the one past its highest, for the first item of a stack.
struct ByteRange {
  ByteRange() = default;
  explicit ByteRange(const ConstImageView& view) {
    const u64 to_last_row = static_cast<u64>(view.step()) * (static_cast<u64>(view.height()) - 1);
    const auto first = reinterpret_cast<std::uintptr_t>(view.data());
    begin = view.step() < 0 ? first + to_last_row : first;
    end = (view.step() < 0 ? first : first + to_last_row) + view.row_bytes();
  }

  bool meets(const ByteRange& other) const { return begin < other.end && other.begin < end; }

  u64 begin = 0;
  u64 end = 0;
};

/// Whether a view has pixels at an address, and is so far from every limit that Check::view() would pass it.
inline bool is_plainly_sound(const ConstImageView& view) {
  const auto is_from_one_to = [](s64 value, u64 most) { return static_cast<u64>(value) - 1 < most; };
  if (view.data() == nullptr || !is_from_one_to(size_of(view.type()), 16) ||
      !is_from_one_to(view.channels(), 1 << 16) || !is_from_one_to(view.width(), 1 << 28) ||
      !is_from_one_to(view.height(), 1 << 18) || !is_from_one_to(view.step(), 1 << 30))
    return false;
  const u64 low_bits = reinterpret_cast<std::uintptr_t>(view.data()) | view.step();
  return view.step() >= view.row_bytes() && (low_bits & (alignment_of(view.type()) - 1)) == 0;
}

}  // namespace opp
