#pragma once

#include "core/operands.hpp"
#include "opp/arithmetic.hpp"
#include "ops/arithmetic/formula.hpp"

namespace opp {

struct NamedOperand {
  const char* name;
  const Operand& operand;
};

/// Checks the arguments of an arithmetic operation, chooses its kernel and runs it.
void compute(const Check& check, Operator op, std::span<const NamedOperand> given, const ImageView& to,
             const ArithmeticOptions& options, Stream stream, Array<double, 2> parameters = {});

inline void compute(const Check& check, Operator op, std::initializer_list<NamedOperand> given, const ImageView& to,
                    const ArithmeticOptions& options, Stream stream, Array<double, 2> parameters = {}) {
  compute(check, op, std::span(given.begin(), given.size()), to, options, stream, parameters);
}

/// Runs an operation whose inputs and result have the integer `type`. dst may have another, and is then taken as bytes.
void run_typed(Type type, const Operation& operation, const Input& first, const Input& second, const ImageView& dst,
               bool keep_alpha, Stream stream);

}  // namespace opp
