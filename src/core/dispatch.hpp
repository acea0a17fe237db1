#pragma once

// From run-time values to template arguments. The arguments have been checked, so a miss here is a bug.

#include <stdexcept>
#include <type_traits>

#include "core/element.hpp"

namespace opp {

template <class T>
constexpr Type type_of() {
  using enum Type;
  if constexpr (std::is_same_v<T, Half>) {
    return f16;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return bf16;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? f32 : f64;
  } else if constexpr (std::is_signed_v<T>) {
    return sizeof(T) == 1 ? s8 : sizeof(T) == 2 ? s16 : sizeof(T) == 4 ? s32 : s64;
  } else if constexpr (std::is_unsigned_v<T>) {
    return sizeof(T) == 1 ? u8 : sizeof(T) == 2 ? u16 : sizeof(T) == 4 ? u32 : u64;
  } else {
    constexpr Type kPart = type_of<typename T::Part>();
    static_assert(kPart == s16 || kPart == s32 || kPart == f32);
    return kPart == s16 ? s16c : kPart == s32 ? s32c : f32c;
  }
}

template <class T>
inline constexpr Type kTypeOf = type_of<T>();

/// The type of a complex type's real and imaginary parts. A real type is its own.
constexpr Type part_type(Type type) {
  using enum Type;
  constexpr Type kParts[] = {u8, u16, s16, u32, s32, s64, f32, f64};
  return is_complex(type) ? kParts[static_cast<int>(type) - static_cast<int>(u8c)] : type;
}

/// The element types that an operation is compiled for.
template <class... T>
struct TypeSet {
  static constexpr Type kTypes[] = {type_of<T>()...};

  /// Calls visitor(T{}) for the T that `type` names.
  template <class Visitor>
  static void visit(Type type, Visitor&& visitor) {
    if (!((type == type_of<T>() && (visitor(T{}), true)) || ...)) throw std::logic_error("unchecked element type");
  }
};

using RealTypes = TypeSet<u8, s8, u16, s16, u32, s32, u64, s64, Half, BFloat16, float, double>;

/// Calls visitor(std::integral_constant<int, value>{}), where value is one of kValues.
template <int... kValues, class Visitor>
void visit_int(int value, Visitor&& visitor) {
  if (!((value == kValues && (visitor(std::integral_constant<int, kValues>{}), true)) || ...)) {
    throw std::logic_error("unchecked count");
  }
}

/// visit_int() for the size of a pixel of 1 to 4 real elements.
template <class Visitor>
void visit_pixel_bytes(int bytes, Visitor&& visitor) {
  visit_int<1, 2, 3, 4, 6, 8, 12, 16, 24, 32>(bytes, visitor);
}

/// Calls visitor(T{}) with an unsigned type of the size of the real `type`, for operations that only move elements.
template <class Visitor>
void visit_bits(Type type, Visitor&& visitor) {
  const int size = size_of(type);
  TypeSet<u8, u16, u32, u64>::visit(size == 1   ? Type::u8
                                    : size == 2 ? Type::u16
                                    : size == 4 ? Type::u32
                                                : Type::u64,
                                    visitor);
}

}  // namespace opp
