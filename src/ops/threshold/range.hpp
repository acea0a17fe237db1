#pragma once

#include "core/operands.hpp"

namespace opp {

/// The lowest and the highest value of a real type, which for a float are infinite.
inline std::pair<Exact, Exact> range_of(Type type) {
  std::pair<Exact, Exact> range{-std::numeric_limits<Exact>::infinity(), std::numeric_limits<Exact>::infinity()};
  if (is_integer(type)) IntegerTypes::visit(type, [&]<class T>(T) { range = {kLowest<T>, kHighest<T>}; });
  return range;
}

}  // namespace opp
