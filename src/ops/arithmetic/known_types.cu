// Operations in a domain, for the types that they mostly meet. The kernel for any types has too few bytes in flight,
// and spends more on loading and storing an element than on computing it.

#include <cstring>
#include <tuple>

#include "cuda/inputs.cuh"
#include "ops/arithmetic/domains.hpp"

namespace opp::cuda {
namespace {

template <Operator... kOperators>
struct Among {
  static OPP_HD constexpr bool has(Operator op) { return ((op == kOperators) || ...); }
};

/// Whether a kernel has a functor. A result that goes to an integer needs only the variant that rounds to odd.
template <class Operators, bool kToInteger, class Functor>
inline constexpr bool kIsChosen = false;
template <class Operators, bool kToInteger, class Real, Operator kOperator, int kCount, bool kToOdd>
inline constexpr bool kIsChosen<Operators, kToInteger, RealFunctor<Real, kOperator, kCount, kToOdd>> =
    Operators::has(kOperator) &&
    kToOdd == (kToInteger && (kOperator <= Operator::absolute_difference || kOperator == Operator::normalize));
template <class Operators, bool kToInteger, class Real, Operator kOperator, int kCount>
inline constexpr bool kIsChosen<Operators, kToInteger, ComplexFunctor<Real, kOperator, kCount>> =
    Operators::has(kOperator);

/// An element of an image: one part, or the two of a complex number.
template <class T, int kCount = 1>
struct Element {
  using Part = T;
  static constexpr int kParts = kCount;
  static constexpr int kBytes = kCount * sizeof(T);

  static bool is(Type part, bool has_two_parts) { return part == kTypeOf<T> && has_two_parts == (kCount == 2); }
};

/// In place of an Element, for an input that is never an image.
struct OnlyConstant {
  static constexpr int kBytes = 0;
};

/// An evaluator (see cuda/inputs.cuh) whose inputs are each an image of its own Element, or a constant.
template <int N, class Family, class Operators, class Out, class... In>
class KnownTypes {
  using Value = typename Family::Value;
  using Real = typename PartsOf<Value>::Part;
  using Loaded = Words<N * std::max({In::kBytes...})>;
  static constexpr bool kToInteger = std::is_integral_v<typename Out::Part>;

 public:
  using Unit = Array<typename Out::Part, Out::kParts>;
  using Results = Words<N * sizeof(Unit)>;
  static constexpr int kRun = N;
  static constexpr int kInputs = sizeof...(In);

  /// Returns false, and does nothing, for a job that this kernel does not take.
  static bool compute(const Operation& operation, const PointwiseJob& job) {
    if (!Out::is(operation.result, operation.result_is_complex) || job.inputs > kInputs) return false;
    int k = 0;
    if (!(takes<In>(job.layouts[k++]) && ...)) return false;
    const Family family(operation);
    bool has_functor = false;
    family.visit(Finding{has_functor});
    if (has_functor) evaluate(KnownTypes(family, operation, job), job, job.channels);
    return has_functor;
  }

  OPP_DEVICE Results operator()(const Array<InputRow, kInputs>& rows, const AlignedRun& run) const {
    return results_of(rows, run, std::make_index_sequence<kInputs>());
  }

 private:
  struct Finding {
    template <class Functor>
    OPP_HD void operator()(const Functor& /*functor*/) const {
      is_found = kIsChosen<Operators, kToInteger, Functor>;
    }

    bool& is_found;
  };

  template <class Own>
  static bool takes(const InputLayout& input) {
    if constexpr (Own::kBytes != 0) {
      if (input.kind == InputLayout::Kind::dense) return Own::is(part_type(input.type), is_complex(input.type));
    }
    return input.kind == InputLayout::Kind::none ||
           (input.kind == InputLayout::Kind::constant && input.plane_step == 0 && input.type == kTypeOf<Value>);
  }

  KnownTypes(const Family& family, const Operation& operation, const PointwiseJob& job)
      : family_(family), finishing_(operation), needs_finishing_(operation.needs_finishing()) {
    for (int k = 0; k < kInputs; ++k) {
      const InputLayout& input = job.layouts[k];
      is_dense_[k] = input.kind == InputLayout::Kind::dense;
      if (input.kind != InputLayout::Kind::constant) continue;
      const int count = input.pixel_bytes / int{sizeof(Value)};
      period_ = larger(period_, count);
      std::memcpy(&constants_[k], &input.numbers, sizeof(Value) * InputLayout::kMostChannels);
      for (int i = InputLayout::kMostChannels; i < kConstants; ++i) constants_[k][i] = constants_[k][i - count];
    }
  }

  template <class Own>
  OPP_DEVICE Loaded load(int k, InputRow row, const AlignedRun& run) const {
    Loaded loaded{};
    if constexpr (Own::kBytes != 0) {
      if (!is_dense_[k]) return loaded;
      __builtin_assume(__isGlobal(row.first));
      const auto words =
          load_run<N * Own::kBytes>(row.first + run.x * Own::kBytes, run.own_count<N>() * Own::kBytes, row.end);
#pragma unroll
      for (int i = 0; i < N * Own::kBytes / 4; ++i) loaded[i] = words[i];
    }
    return loaded;
  }

  template <std::size_t k>
  OPP_DEVICE Value value_of(const Loaded& loaded, int phase, int i) const {
    using Own = std::tuple_element_t<k, std::tuple<In...>>;
    if constexpr (Own::kBytes != 0) {
      Array<Real, Own::kParts> parts;
#pragma unroll
      for (int p = 0; p < Own::kParts; ++p) {
        const auto part = element_of<typename Own::Part>(loaded, i * Own::kParts + p);
        if constexpr (std::is_same_v<Real, float>) parts[p] = as_float(part);
        if constexpr (std::is_same_v<Real, double>) parts[p] = saturate<double>(part);
      }
      if (is_dense_[k]) return bits_as<Value>(parts);
    }
    return constants_[k][phase + i];
  }

  template <class Functor, std::size_t... k>
  OPP_DEVICE Value apply(const Functor& functor, const Loaded* loaded, int phase, int i,
                         std::index_sequence<k...> /*inputs*/) const {
    return functor(value_of<k>(loaded[k], phase, i)...);
  }

  template <std::size_t... k>
  OPP_DEVICE Results results_of(const Array<InputRow, kInputs>& rows, const AlignedRun& run,
                                std::index_sequence<k...> /*inputs*/) const {
    const Loaded loaded[] = {load<In>(k, rows[k], run)...};
    const s64 x = run.x - run.origin;
    const int phase = period_ == 3 ? modulo_three(x) : static_cast<int>(x) & (period_ - 1);
    Array<Real, N * Out::kParts> parts{};
    family_.visit([&]<class Functor>(const Functor& functor) {
      if constexpr (kIsChosen<Operators, kToInteger, Functor>) {
#pragma unroll
        for (int i = 0; i < N; ++i) {
          const auto result = bits_as<Array<Real, PartsOf<Value>::kCount>>(
              apply(functor, loaded, phase, i, std::make_index_sequence<Functor::kInputs>()));
#pragma unroll
          for (int p = 0; p < Out::kParts; ++p) parts[i * Out::kParts + p] = result[p];
        }
      }
    });
    if (needs_finishing_) finish(parts);
    Array<typename Out::Part, N * Out::kParts> results;
#pragma unroll
    for (int i = 0; i < N * Out::kParts; ++i) results[i] = saturate<typename Out::Part>(parts[i]);
    return bits_as<Results>(results);
  }

  OPP_DEVICE void finish(Array<Real, N * Out::kParts>& parts) const {
    Finishing<Real> finishing = finishing_;
    const bool truncates = finishing.rounding == Rounding::toward_zero;
    if (!kToInteger) finishing.undefined = 0;
    if (!kToInteger || truncates) finishing.rounding = Rounding::nearest_even;
    finishing(parts);
    if (kToInteger && truncates) {
      for (Real& part : parts.values) part = std::trunc(part);
    }
  }

  /// A run's constants, from any channel on.
  static constexpr int kConstants = N + InputLayout::kMostChannels - 1;

  Family family_;
  Finishing<Real> finishing_;
  bool needs_finishing_;
  Array<bool, kInputs> is_dense_;
  int period_ = 1;
  Array<Array<Value, kConstants>, kInputs> constants_{};
};

template <class T>
bool compute_function(const Operation& operation, const PointwiseJob& job) {
  using enum Operator;
  using Functions = Among<sqrt, exp, log>;
  return KnownTypes<run_length(sizeof(T)), RealFamily<float>, Functions, Element<T>, Element<T>>::compute(operation,
                                                                                                          job);
}

template <class T, int N = 16, class Mask = Element<u8>>
bool compute_sum(const Operation& operation, const PointwiseJob& job) {
  return KnownTypes<N, RealFamily<float>, Among<Operator::accumulate>, Element<float>, Element<T>, Element<T>,
                    Element<float>, Mask>::compute(operation, job);
}

template <int N, class Family, class Operators, class Own>
bool compute_on(const Operation& operation, const PointwiseJob& job) {
  return KnownTypes<N, Family, Operators, Own, Own, Own, Own>::compute(operation, job);
}

template <class T, class Real, int N>
bool compute_complex(const Operation& operation, const PointwiseJob& job) {
  using enum Operator;
  using Own = Element<T, 2>;
  // Sums of complex integers have the kernels of their parts.
  using Operators = std::conditional_t<std::is_integral_v<T>, Among<multiply, divide, normalize, sqrt, limit_magnitude>,
                                       Among<add, subtract, multiply, divide, normalize, sqrt, limit_magnitude>>;
  return KnownTypes<N, ComplexFamily<Real>, Operators, Own, Own, Own, OnlyConstant, OnlyConstant>::compute(operation,
                                                                                                           job);
}

}  // namespace

bool compute_known_types(Domain domain, const Operation& operation, const PointwiseJob& job) {
  using enum Operator;
  // To keep so wide an alpha, it is quicker to leave out its lane.
  if (job.dst.alpha_bytes > 4) return false;
  switch (domain) {
    case Domain::f32:
      return compute_function<u8>(operation, job) || compute_function<u16>(operation, job) ||
             compute_function<s16>(operation, job) || compute_function<Half>(operation, job) ||
             compute_sum<u8>(operation, job) || compute_sum<u16>(operation, job) ||
             compute_sum<float, 8, OnlyConstant>(operation, job) ||
             compute_on<8, RealFamily<float>, Among<normalize>, Element<s16>>(operation, job);
    case Domain::f64:
      return compute_on<4, RealFamily<double>,
                        Among<add, subtract, multiply, divide, absolute_difference, multiply_add, minimum, maximum,
                              normalize, sqrt>,
                        Element<double>>(operation, job) ||
             compute_on<4, RealFamily<double>, Among<divide, multiply_add, sqrt, exp>, Element<s32>>(operation, job) ||
             compute_on<8, RealFamily<double>, Among<multiply_add>, Element<s16>>(operation, job);
    case Domain::f32c:
      return compute_complex<float, float, 4>(operation, job) ||
             KnownTypes<4, ComplexFamily<float>, Among<absolute_difference, squared_magnitude>, Element<float>,
                        Element<float, 2>, OnlyConstant>::compute(operation, job);
    case Domain::f64c:
      return compute_complex<s16, double, 4>(operation, job) || compute_complex<s32, double, 2>(operation, job) ||
             compute_complex<double, double, 2>(operation, job);
    default:
      return false;
  }
}

}  // namespace opp::cuda
