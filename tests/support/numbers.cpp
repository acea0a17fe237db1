#include "support/numbers.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace opp::test {
namespace {

struct FloatFormat {
  int fraction_bits;
  int exponent_bits;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  int exponent_of(Number value) const { return value == 0 ? 1 - bias() : std::max(std::ilogb(value), 1 - bias()); }
};

FloatFormat format_of(Type type) {
  return type == Type::f16    ? FloatFormat{10, 5}
         : type == Type::bf16 ? FloatFormat{7, 8}
         : type == Type::f32  ? FloatFormat{23, 8}
                              : FloatFormat{52, 11};
}

int bits_of(Type type) { return 8 * size_of(type); }
bool is_signed(Type type) { return name_of(type)[0] == 's'; }

Number round_whole(Number value, Rounding rounding) {
  if (rounding == Rounding::nearest_even) return std::nearbyint(value);
  if (rounding == Rounding::nearest_away) return std::round(value);
  const Number whole = std::trunc(value);
  return rounding == Rounding::toward_zero || std::fabs(value - whole) == 0.5 ? whole : std::round(value);
}

}  // namespace

Type real_type(Type type) {
  constexpr Type kParts[] = {Type::u8, Type::u16, Type::s16, Type::u32, Type::s32, Type::s64, Type::f32, Type::f64};
  return is_complex(type) ? kParts[static_cast<int>(type) - static_cast<int>(Type::u8c)] : type;
}

bool is_integer(Type type) { return name_of(type)[0] == 'u' || is_signed(type); }
Number lowest(Type type) { return !is_integer(type) ? -highest(type) : is_signed(type) ? -highest(type) - 1 : 0; }
Number epsilon(Type type) { return std::ldexp(1.0L, -format_of(type).fraction_bits); }

Number highest(Type type) {
  if (is_integer(type)) return std::ldexp(1.0L, bits_of(type) - (is_signed(type) ? 1 : 0)) - 1;
  return std::ldexp(2 - epsilon(type), format_of(type).bias());
}

Number round_to(Type type, Number value, Rounding rounding) {
  if (is_integer(type))
    return std::isnan(value) ? 0 : std::clamp(round_whole(value, rounding), lowest(type), highest(type));
  if (!std::isfinite(value)) return value;
  const Number unit = std::ldexp(epsilon(type), format_of(type).exponent_of(value));
  const Number rounded = round_whole(value / unit, rounding) * unit;
  if (std::fabs(rounded) <= highest(type)) return rounded;
  return std::copysign(rounding == Rounding::toward_zero ? highest(type) : Number{INFINITY}, value);
}

Number read_number(Type type, const void* from) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, from, size_of(type));
  const bool top_bit = bits >> (bits_of(type) - 1) != 0;
  if (is_integer(type))
    return static_cast<Number>(bits) - (is_signed(type) && top_bit ? std::ldexp(1.0L, bits_of(type)) : 0);
  const FloatFormat format = format_of(type);
  const Number fraction = static_cast<Number>(bits & ((1ULL << format.fraction_bits) - 1)) * epsilon(type);
  const auto exponent = static_cast<int>(bits >> format.fraction_bits & ((1U << format.exponent_bits) - 1));
  const Number special = fraction == 0 ? INFINITY : NAN;
  const Number magnitude = exponent == 2 * format.bias() + 1
                               ? special
                               : std::ldexp(fraction + (exponent > 0 ? 1 : 0), std::max(exponent, 1) - format.bias());
  return top_bit ? -magnitude : magnitude;
}

void write_number(Type type, Number value, void* to) {
  value = round_to(type, value);
  std::uint64_t bits = 0;
  if (is_integer(type)) {
    bits = value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value)) : static_cast<std::uint64_t>(value);
  } else {
    const FloatFormat format = format_of(type);
    if (std::isfinite(value)) {
      // A normal number's leading 1 carries into the exponent.
      const int exponent = format.exponent_of(value);
      bits = (static_cast<std::uint64_t>(exponent + format.bias() - 1) << format.fraction_bits) +
             static_cast<std::uint64_t>(std::ldexp(std::fabs(value), format.fraction_bits - exponent));
    } else {
      bits = static_cast<std::uint64_t>(4 * format.bias() + 2 + (std::isnan(value) ? 1 : 0))
             << (format.fraction_bits - 1);
    }
    bits |= static_cast<std::uint64_t>(std::signbit(value) ? 1 : 0) << (bits_of(type) - 1);
  }
  std::memcpy(to, &bits, size_of(type));
}

}  // namespace opp::test
