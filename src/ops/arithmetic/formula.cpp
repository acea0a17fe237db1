#include "ops/arithmetic/formula.hpp"

#include "ops/arithmetic/domains.hpp"
#include "ops/arithmetic/integer_functors.hpp"

namespace opp {
namespace {

template <class Functor>
Formula with_inputs(Code code, const ArithmeticJob& job) {
  return {std::move(code), {job.inputs.values, job.inputs.values + Functor::kInputs}};
}

template <class Real, class Functor>
Formula narrowed(const Functor& functor, const ArithmeticJob& job) {
  const Operation& operation = job.operation;
  const bool is_plain = operation.shift == 0 && operation.rounding == Rounding::nearest_even &&
                        (operation.undefined == 0 || !operation.result_is_integer);
  // The members do not depend on the last two arguments.
  const Narrowed<Real, Functor, Real, true> members{functor, Finishing<Real>(operation)};
  return with_inputs<Functor>(
      {"opp::Narrowed",
       {name_in_code<Real>(), name_in_code<Functor>(), name_in_code(operation.result), is_plain ? "true" : "false"},
       members},
      job);
}

/// Sums, differences and extremes of two images of short integers are exact in 32 bits, and so need no floats.
std::optional<Formula> in_integers(const ArithmeticJob& job) {
  const Operation& operation = job.operation;
  const auto is_short = [&](int i) {
    return job.inputs[i].kind == Input::Kind::image && job.inputs[i].type <= Type::s16;
  };
  if (!is_short(0) || !is_short(1) || !operation.result_is_integer || operation.shift != 0) return std::nullopt;
  std::optional<Formula> formula;
  if (operation.op != Operator::multiply)
    IntegerFamily<s32>{operation}.visit([&](const auto& functor) { formula = narrowed<s32>(functor, job); });
  return formula;
}

}  // namespace

std::optional<Formula> formula_of(const Arithmetic& arithmetic, Type type) {
  const ArithmeticJob& job = arithmetic.job;
  std::optional<Formula> formula;
  const auto take = [&]<class Functor>(const Functor& functor) { formula = with_inputs<Functor>(Code(functor), job); };
  if (arithmetic.kernel == Arithmetic::Kernel::typed) {
    // The operations on bits are the same for every type.
    const bool is_bitwise = job.operation.op >= Operator::bit_and && job.operation.op <= Operator::bit_xor;
    IntegerTypes::visit(is_bitwise ? Type::u8 : type, [&]<class T>(T) { IntegerFamily<T>{job.operation}.visit(take); });
  } else if (arithmetic.kernel == Arithmetic::Kernel::scaled) {
    ScaledTypes::visit(type, [&]<class T>(T) { take(TimesFloat<T>{}); });
  } else if (formula = in_integers(job); !formula && arithmetic.domain <= Domain::f64) {
    TypeSet<float, double>::visit(arithmetic.domain == Domain::f32 ? Type::f32 : Type::f64, [&]<class Real>(Real) {
      RealFamily<Real>(job.operation).visit([&](const auto& functor) { formula = narrowed<Real>(functor, job); });
    });
  }
  return formula;
}

}  // namespace opp
