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
    static_assert(kPart == f32 || kPart == f64);
    return kPart == f32 ? f32c : f64c;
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

using IntegerTypes = TypeSet<u8, s8, u16, s16, u32, s32, u64, s64>;

/// The types that a float holds.
using FloatSizedTypes = TypeSet<u8, s8, u16, s16, Half, BFloat16, float>;

/// The types that arithmetic in Real goes from and to.
template <class Real>
using TypesThrough = std::conditional_t<std::is_same_v<Real, float>, FloatSizedTypes, RealTypes>;

/// Whether a type, or its parts, are integers.
constexpr bool is_integer(Type type) { return part_type(type) <= Type::s64; }

constexpr bool fits_float(Type type) { return alignment_of(type) <= 2 || part_type(type) == Type::f32; }

/// TypeSet::visit() for device code too, where the type is the same for all threads and the choice costs next to
/// nothing.
template <class... T, class Visitor>
OPP_HD void visit_anywhere(TypeSet<T...> /*types*/, Type type, const Visitor& visitor) {
  static_cast<void>(((type == kTypeOf<T> && (visitor(T{}), true)) || ...));
}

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

/// Calls visitor(T{}) with the unsigned type of this size, for operations that only move elements.
template <class Visitor>
void visit_bits(int size, Visitor&& visitor) {
  TypeSet<u8, u16, u32, u64>::visit(size == 1   ? Type::u8
                                    : size == 2 ? Type::u16
                                    : size == 4 ? Type::u32
                                                : Type::u64,
                                    visitor);
}

template <class Visitor>
void visit_bits(Type type, Visitor&& visitor) {
  visit_bits(size_of(type), visitor);
}

}  // namespace opp
