#pragma once

/// @file
/// The element types, sizes and conventions that all operations share.

#include <cstdint>

#include "opp/export.hpp"

namespace opp {

/// The type of one channel of one pixel. A name that ends in c is a complex pair, real part first.
enum class Type {
  u8,    ///< An unsigned integer of 8 bits.
  s8,    ///< A signed integer of 8 bits.
  u16,   ///< An unsigned integer of 16 bits.
  s16,   ///< A signed integer of 16 bits.
  u32,   ///< An unsigned integer of 32 bits.
  s32,   ///< A signed integer of 32 bits.
  u64,   ///< An unsigned integer of 64 bits.
  s64,   ///< A signed integer of 64 bits.
  f16,   ///< An IEEE float of 16 bits, which is CUDA's half.
  bf16,  ///< A bfloat16, which is the upper half of an f32.
  f32,   ///< A float.
  f64,   ///< A double.
  u8c,   ///< A pair of u8.
  u16c,  ///< A pair of u16.
  s16c,  ///< A pair of s16.
  u32c,  ///< A pair of u32.
  s32c,  ///< A pair of s32.
  s64c,  ///< A pair of s64.
  f32c,  ///< A pair of f32.
  f64c   ///< A pair of f64.
};

/// Gives the number of bytes in one element.
/// @param type Its type. A number that is none of the enumerators gives 0.
///
/// @code static_assert(size_of(Type::f32c) == 8); @endcode
constexpr int size_of(Type type) noexcept {
  using enum Type;
  // clang-format off
  switch (type) {
    case u8: case s8: return 1;
    case u16: case s16: case f16: case bf16: case u8c: return 2;
    case u32: case s32: case f32: case u16c: case s16c: return 4;
    case u64: case s64: case f64: case u32c: case s32c: case f32c: return 8;
    case s64c: case f64c: return 16;
  }
  // clang-format on
  return 0;
}

/// Tells whether elements are complex pairs.
/// @param type Their type.
///
/// @code static_assert(is_complex(Type::f32c) && !is_complex(Type::f32)); @endcode
constexpr bool is_complex(Type type) noexcept { return type >= Type::u8c && type <= Type::f64c; }

/// Gives the number of bytes that pointers and steps must be a multiple of. That is the size of an element, or of one
/// part of a complex one.
/// @param type The elements' type.
///
/// @code static_assert(alignment_of(Type::f32c) == 4); @endcode
constexpr int alignment_of(Type type) noexcept { return size_of(type) / (is_complex(type) ? 2 : 1); }

/// Gives the name of a type, as it is written in code.
/// @param type The type.
///
/// @code assert(name_of(Type::u8) == std::string("u8")); @endcode
OPP_API const char* name_of(Type type) noexcept;

/// The size of an image or a window.
struct Size {
  /// The width in pixels.
  std::int64_t width = 0;
  /// The height in pixels.
  std::int64_t height = 0;

  friend constexpr bool operator==(const Size&, const Size&) = default;
};

/// A rectangle of pixels.
struct Rect {
  /// The index of its first column.
  std::int64_t x = 0;
  /// The index of its first row.
  std::int64_t y = 0;
  /// The width in pixels.
  std::int64_t width = 0;
  /// The height in pixels.
  std::int64_t height = 0;

  /// Its width and its height.
  constexpr Size size() const noexcept { return {width, height}; }
  friend constexpr bool operator==(const Rect&, const Rect&) = default;
};

/// How a result is rounded to an integer.
enum class Rounding {
  nearest_even,         ///< 2.5 gives 2, and 3.5 gives 4.
  nearest_away,         ///< 2.5 gives 3, and -2.5 gives -3.
  toward_zero,          ///< 2.9 gives 2, and -2.9 gives -2.
  nearest_toward_zero,  ///< 2.5 gives 2, and -3.5 gives -3.
};

/// How an operation that mixes pixels treats the last of two or four channels.
enum class Alpha {
  independent,  ///< As any other channel, which is right for colours that have been multiplied by it.
  /// As an opacity that weights its pixel's colours, so that transparent pixels leave no fringe. Where the result's is
  /// 0 or less, its colours are 0. The images are floats, or integers of up to 32 bits.
  straight,
};

/// What lies outside an image whose row is `a b c d`.
enum class Border {
  constant,   ///< `v v | a b c d | v v`
  replicate,  ///< `a a | a b c d | d d`
  wrap,       ///< `c d | a b c d | a b`
  mirror,     ///< `c b | a b c d | c b`
  symmetric,  ///< `b a | a b c d | d c`
};

}  // namespace opp
