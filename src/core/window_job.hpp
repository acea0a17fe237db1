#pragma once

// An operation on windows, as the skeletons see it.

#include "core/border.hpp"
#include "core/rows.hpp"

namespace opp {

/// Turns elements into unsigned numbers of the same order, and back. It works on one element, or on a word of several.
/// All NaNs get one key, which is above that of infinity.
struct Keying {
  Keying() = default;
  Keying(Type type, bool reversed) {
    const int bits = 8 * size_of(type);
    const u64 tops = ~u64{0} / (~u64{0} >> (64 - bits)) << (bits - 1);
    const bool is_unsigned = type == Type::u8 || type == Type::u16 || type == Type::u32 || type == Type::u64;
    flip = (is_unsigned ? 0 : tops) ^ (reversed ? ~u64{0} : 0);
    if (is_integer(type)) return;
    const int fraction_bits = type == Type::f16 ? 10 : type == Type::bf16 ? 7 : type == Type::f32 ? 23 : 52;
    signs = tops;
    infinities = tops - (tops >> (bits - 1 - fraction_bits));
  }

  OPP_HD bool changes() const { return (flip | signs) != 0; }

  template <int kSize, class Word>
  OPP_HD Word key(Word bits) const {
    return static_cast<Word>((kSize == 1 || signs == 0 ? bits : as_signed<kSize>(bits)) ^ static_cast<Word>(flip));
  }

  template <int kSize, class Word>
  OPP_HD Word bits(Word key) const {
    return with_magnitude_flipped<kSize>(static_cast<Word>(key ^ static_cast<Word>(flip)));
  }

  /// Floats as signed integers of the same order, with the highest for any NaN.
  template <int kSize, class Word>
  OPP_HD Word as_signed(Word word) const {
    if constexpr (kSize == sizeof(Word)) {
      using Signed = std::conditional_t<kSize == 8, s64, std::conditional_t<kSize == 4, s32, s16>>;
      const auto magnitude = static_cast<Signed>(word & kHighest<Signed>);
      const auto ordered = static_cast<Signed>(magnitude ^ static_cast<Signed>(word) >> (8 * kSize - 1));
      return static_cast<Word>(magnitude > static_cast<Signed>(infinities) ? kHighest<Signed> : ordered);
    } else {
      // Only a magnitude above infinity's borrows its element's top bit.
      const auto tops = static_cast<Word>(signs);
      const Word nans = ~(static_cast<Word>(infinities | signs) - (word & ~tops)) & tops;
      return with_magnitude_flipped<kSize>((word & ~nans) | (nans - (nans >> (8 * kSize - 1))));
    }
  }

  /// That of a negative float.
  template <int kSize, class Word>
  OPP_HD Word with_magnitude_flipped(Word word) const {
    const auto negative = static_cast<Word>(word & static_cast<Word>(signs));
    return kSize == 1 ? word : static_cast<Word>(word ^ static_cast<Word>(negative - (negative >> (8 * kSize - 1))));
  }

  u64 flip = 0;
  u64 signs = 0;
  u64 infinities = 0;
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
