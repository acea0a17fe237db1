// The common arithmetic in floats, for the common pairs of types. The kernel for any types takes too many instructions
// for each element to keep up with the memory on these.

#include "cuda/inputs.cuh"
#include "ops/arithmetic/real_functors.hpp"

namespace opp::cuda {
namespace {

template <bool kToInteger>
struct CommonFloats {
  /// Calls visitor(functor), or returns false if the operation is none of them.
  template <class Visitor>
  OPP_HD bool visit(const Visitor& visitor) const {
    using enum Operator;
    // clang-format off
    switch (op) {
      case add: return run<add, 2, kToInteger>(visitor);
      case subtract: return run<subtract, 2, kToInteger>(visitor);
      case multiply: return run<multiply, 2, kToInteger>(visitor);
      case divide: return run<divide, 2, kToInteger>(visitor);
      case absolute_difference: return run<absolute_difference, 2, kToInteger>(visitor);
      case normalize: return run<normalize, 3, kToInteger>(visitor);
      case multiply_add: return run<multiply_add, 3>(visitor);
      case minimum: return run<minimum, 2>(visitor);
      case maximum: return run<maximum, 2>(visitor);
      case weighted_sum: return run<weighted_sum, 2>(visitor);
      default: return false;
    }
    // clang-format on
  }

  template <Operator kOperator, int kInputs, bool kToOdd = false, class Visitor>
  OPP_HD bool run(const Visitor& visitor) const {
    visitor(RealFunctor<float, kOperator, kInputs, kToOdd>{weights[0], weights[1]});
    return true;
  }

  Operator op;
  Array<float, 2> weights;
};

struct Ignore {
  template <class Functor>
  OPP_HD void operator()(const Functor& /*functor*/) const {}
};

template <class T, class Out>
bool compute_if_suited(const Operation& operation, const PointwiseJob& job) {
  if (operation.result != kTypeOf<Out>) return false;
  const auto is_loadable = [&](const InputLayout& input) {
    return input.type == kTypeOf<T> || has_few_floats(input, job.channels);
  };
  const RealFamily<float> all(operation);
  const CommonFloats<std::is_integral_v<Out>> family{all.op, {all.first, all.second}};
  if (!std::all_of(job.layouts.values, job.layouts.values + job.inputs, is_loadable) || !family.visit(Ignore{}))
    return false;
  constexpr int N = sizeof(T) == 4 ? 8 : 16;
  evaluate(Evaluator<T, Out, N, 3, std::remove_const_t<decltype(family)>, 3, !std::is_same_v<T, float>>(family, job),
           job, job.channels);
  return true;
}

}  // namespace

bool compute_common_floats(const Operation& operation, const PointwiseJob& job) {
  if (operation.needs_finishing()) return false;
  return compute_if_suited<float, float>(operation, job) || compute_if_suited<Half, Half>(operation, job) ||
         compute_if_suited<BFloat16, BFloat16>(operation, job) || compute_if_suited<u8, u8>(operation, job) ||
         compute_if_suited<u8, float>(operation, job) || compute_if_suited<u8, Half>(operation, job) ||
         compute_if_suited<u16, float>(operation, job);
}

}  // namespace opp::cuda
