#pragma once

// Copies of rows so short that calling memcpy for each would take longer than the copy.

#include <cstring>

#include "cpu/prefetch.hpp"

namespace opp::cpu {

template <class Byte>
struct ShortRows {
  Byte* first;
  s64 step;
  /// How far on the rows of a later copy lie. A processor does not foresee so many short streams.
  s64 ahead = 0;
};

/// Rows have at least kPiece bytes, and their last piece overlaps the one before it.
template <int kPiece>
void copy_in_pieces(ShortRows<const u8> from, ShortRows<u8> to, s64 bytes, s64 rows) {
  const auto copy_each = [&](const auto& copy_row) {
    for (s64 y = 0; y < rows; ++y) copy_row(from.first + y * from.step, to.first + y * to.step);
  };
  const auto copy_piece = [&](const u8* in, u8* out) {
    prefetch_for_later(bits_as<const void*>(bits_as<s64>(in) + from.ahead));
    prefetch_for_later(bits_as<const void*>(bits_as<s64>(out) + to.ahead));
    std::memcpy(out, in, kPiece);
  };
  if (bytes == kPiece) return copy_each(copy_piece);
  copy_each([&](const u8* in, u8* out) {
    for (s64 x = 0; x < bytes - kPiece; x += kPiece) copy_piece(in + x, out + x);
    std::memcpy(out + bytes - kPiece, in + bytes - kPiece, kPiece);
  });
}

inline void copy_short_rows(ShortRows<const u8> from, ShortRows<u8> to, s64 bytes, s64 rows) {
  if (bytes >= 32) return copy_in_pieces<32>(from, to, bytes, rows);
  if (bytes >= 16) return copy_in_pieces<16>(from, to, bytes, rows);
  if (bytes >= 4) return copy_in_pieces<4>(from, to, bytes, rows);
  if (bytes >= 1) copy_in_pieces<1>(from, to, bytes, rows);
}

}  // namespace opp::cpu
