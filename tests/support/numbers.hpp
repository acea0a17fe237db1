#pragma once

// The element types as plain numbers, worked out independently of the library.

#include <cstdint>
#include <vector>

#include "opp/types.hpp"

namespace opp::test {

/// Holds every value of every type.
using Number = long double;

inline const std::vector<Type> kRealTypes = {Type::u8,  Type::s8,  Type::u16, Type::s16,  Type::u32, Type::s32,
                                             Type::u64, Type::s64, Type::f16, Type::bf16, Type::f32, Type::f64};

/// The type of a complex type's parts; a real type is its own.
Type real_type(Type type);
bool is_integer(Type type);
Number lowest(Type type);
Number highest(Type type);

/// The distance from 1 to the next value of a float type.
Number epsilon(Type type);

/// The value of a real type that `value` rounds to. Integers saturate, and NaN becomes 0 in them.
Number round_to(Type type, Number value, Rounding rounding = Rounding::nearest_even);

Number read_number(Type type, const void* from);
void write_number(Type type, Number value, void* to);

}  // namespace opp::test
