#pragma once

// An operation on windows, as the skeletons see it.

#include "core/border.hpp"
#include "core/rows.hpp"

namespace opp {

/// Turns elements into unsigned numbers of the same order, and back. It works on one element, or on a word of several.
struct Keying {
  Keying() = default;
  Keying(Type type, bool reversed) {
    const int bits = 8 * size_of(type);
    const u64 tops = ~u64{0} / (~u64{0} >> (64 - bits)) << (bits - 1);
    const bool is_unsigned = type == Type::u8 || type == Type::u16 || type == Type::u32 || type == Type::u64;
    flip = (is_unsigned ? 0 : tops) ^ (reversed ? ~u64{0} : 0);
    signs = is_integer(type) ? 0 : tops;
  }

  OPP_HD bool changes() const { return (flip | signs) != 0; }

  template <int kSize, class Word>
  OPP_HD Word key(Word bits) const {
    return static_cast<Word>(with_magnitude_flipped<kSize>(bits) ^ static_cast<Word>(flip));
  }

  template <int kSize, class Word>
  OPP_HD Word bits(Word key) const {
    return with_magnitude_flipped<kSize>(static_cast<Word>(key ^ static_cast<Word>(flip)));
  }

  /// That of a negative float.
  template <int kSize, class Word>
  OPP_HD Word with_magnitude_flipped(Word word) const {
    const auto negative = static_cast<Word>(word & static_cast<Word>(signs));
    return kSize == 1 ? word : static_cast<Word>(word ^ static_cast<Word>(negative - (negative >> (8 * kSize - 1))));
  }

  u64 flip = 0;
  u64 signs = 0;
};

/// Checked arguments that are not empty.
struct WindowJob {
  OPP_HD s64 source_row(s64 y) const { return border_index(top + y, src_size.height, border); }
  OPP_HD s64 source_column(s64 x) const { return border_index(left + x, src_size.width, border); }
  OPP_HD int area() const { return width * height; }

  SourceRows src;
  Size src_size;
  /// Where in src the window of dst's first pixel starts.
  s64 left;
  s64 top;
  Border border;
  /// A pixel of src's type.
  alignas(8) Array<u8, 32> fill;
  SinkRows dst;
  Size size;
  Type src_type;
  Type dst_type;
  int channels;
  /// The window's.
  int width;
  int height;
};

}  // namespace opp
