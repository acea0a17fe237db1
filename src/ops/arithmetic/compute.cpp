#include "ops/arithmetic/compute.hpp"

#include "core/elementary.hpp"
#include "ops/arithmetic/integer_functors.hpp"
#include "ops/pointwise/rules.hpp"

namespace opp {
namespace {

using Kernel = ArithmeticPlan::Kernel;

bool takes_complex(Operator op) {
  using enum Operator;
  return op != multiply_normalized && op != accumulate && op != minimum && op != maximum &&
         (op <= log || op == limit_magnitude);
}

bool is_sum_or_difference(Operator op) { return op == Operator::add || op == Operator::subtract; }

bool is_in_integer_family(const Operation& operation) {
  bool found = false;
  IntegerTypes::visit(operation.result,
                      [&]<class T>(T) { found = IntegerFamily<T>{operation}.visit([](const auto& /*functor*/) {}); });
  return found;
}

/// Whether this is a short integer image times a constant, whose numbers are finite floats with the scale in them.
bool is_scaling(const Operation& operation, const TaskOperands& operands) {
  const Type type = operands.dst.type();
  const TaskOperand& factor = operands[1];
  const auto is_finite = [&](std::complex<Exact> value) {
    return std::fabs(value.real() * operation.scale) < FiniteFactor::kLargest;
  };
  // One in GPU memory is made finite by a launch, which a fused kernel cannot have.
  const bool can_be_finite = factor.is_known() ? factor.all_numbers(is_finite)
                                               : !factor.is_image && !is_integer(factor.view.type()) &&
                                                     operation.undefined == 0 && !is_recorded(operands.dst);
  return operation.op == Operator::multiply && operation.rounding == Rounding::nearest_even &&
         std::ranges::count(ScaledTypes::kTypes, type) != 0 && operands[0].is_image && operands[0].fits(type) &&
         can_be_finite && (factor.count() == 1 || operands.channels <= InputLayout::kMostChannels);
}

/// Whether this is a constant in GPU memory whose type alone would move the work from floats to doubles. A constant
/// that the host knows is rounded to a float there, and both must give the same result.
bool is_too_precise(const TaskOperand& operand, Type result) {
  return !operand.is_image && !operand.is_known() && !fits_float(operand.view.type()) && !operand.is_complex() &&
         !(is_integer(result) && is_integer(operand.view.type()));
}

Domain domain_for(const Operation& operation, const TaskOperands& operands, bool rounds_too_precise) {
  const Type type = operands.dst.type();
  bool complex = is_complex(type);
  bool floats = fits_float(type);
  bool integers = is_integer(type);
  bool any_integer = integers;
  int most_bytes = alignment_of(type);
  for (const TaskOperand& operand : operands.all()) {
    complex |= operand.is_complex();
    if (operand.is_known()) {
      integers = integers && (operand.fits(Type::s64) || operand.fits(Type::u64));
    } else if (!rounds_too_precise || !is_too_precise(operand, type)) {
      floats &= fits_float(operand.view.type());
      integers &= is_integer(operand.view.type());
      any_integer |= is_integer(operand.view.type());
      most_bytes = larger(most_bytes, alignment_of(operand.view.type()));
    }
  }
  if (complex) return floats && !any_integer ? Domain::f32c : Domain::f64c;
  // These round twice, so their products must be exact.
  const bool has_product = operation.op == Operator::multiply_normalized || operation.op == Operator::multiply_add;
  const bool product_shows = operation.op == Operator::multiply_normalized || operation.shift > 20;
  if (integers && operation.op <= Operator::normalize &&
      (most_bytes == 8 || (most_bytes == 4 && has_product && product_shows)))
    return Domain::wide;
  return floats && !(has_product && is_integer(type)) ? Domain::f32 : Domain::f64;
}

ArithmeticPlan plan_for(Operation operation, const TaskOperands& operands) {
  const Type type = operands.dst.type();
  // The typed kernel takes the parts of complex integers as so many elements, where it only adds or subtracts them.
  if (is_integer(type) && operands.all().size() == 2 && (!is_complex(type) || is_sum_or_difference(operation.op)) &&
      operands[0].fits(type) && is_in_integer_family(operation)) {
    if (operands[1].fits(type)) return {operation};
    // An unsigned type holds no negative constant, but adding one is subtracting.
    if (is_sum_or_difference(operation.op) && operands[1].is_known() && operands[1].fits(type, -1)) {
      operation.op = operation.op == Operator::add ? Operator::subtract : Operator::add;
      return {.operation = operation, .factor = -1};
    }
  }
  if (is_scaling(operation, operands)) return {operation, Kernel::scaled, Domain::f32, operation.scale};
  const bool has_floats = domain_for(operation, operands, true) == Domain::f32;
  return {operation, Kernel::widened, has_floats ? Domain::f32 : domain_for(operation, operands, false)};
}

/// Its functor has the two levels as the parts of one constant.
void add_magnitude_limits(const TaskOperands& operands, Type type, JobBuilder& builder) {
  const auto numbers = [&](s64 image, s64 channel, std::complex<Exact>* constants) {
    const Exact high = operands[3].is_given ? operands[3].number(image, channel).real() : kInfinite<double>;
    constants[0] = {operands[1].number(image, channel).real(), high};
    constants[1] = operands[2].number(image, channel);
    constants[2] = operands[4].number(image, channel);
  };
  builder.add(operands[0], type);
  builder.add_known(operands.all().subspan(1), type, 3, std::cref(numbers));
}

void add_inputs(const ArithmeticPlan& plan, const TaskOperands& operands, JobBuilder& builder) {
  constexpr Type kDomainTypes[] = {Type::f32, Type::f64, Type::f32c, Type::f64c, Type::s64};
  const Type type = plan.kernel == Kernel::typed ? operands.dst.type() : kDomainTypes[static_cast<int>(plan.domain)];
  if (plan.operation.op == Operator::limit_magnitude) return add_magnitude_limits(operands, type, builder);
  for (const TaskOperand& operand : operands.all()) {
    if (plan.kernel == Kernel::scaled && !operand.is_image && !operand.is_known()) {
      builder.add_derived(FiniteFactor{plan.operation.scale}, {&operand, 1}, type);
    } else if (type == Type::f32 && is_too_precise(operand, operands.dst.type()) && !is_recorded(operands.dst)) {
      // A fused kernel rounds such a constant as it widens it.
      builder.add_derived(Unchanged(), {&operand, 1}, type);
    } else {
      const bool is_unsigned = plan.domain == Domain::wide && !operand.fits(Type::s64);
      builder.add(operand, is_unsigned ? Type::u64 : type, &operand == &operands[1] ? plan.factor : 1);
    }
  }
  if (plan.domain != Domain::wide || operands.all().size() == 3) return;
  const Scalar zero;
  builder.add({.scalar = &zero}, type);
}

struct Arithmetic {
  void check(const Check& check, const TaskOperands& operands) const {
    constexpr Type kFloats[] = {Type::f16, Type::bf16, Type::f32, Type::f64};
    const Argument dst = operands.destination();
    if (op == Operator::accumulate) check.type_among(dst, kFloats);
    if (!takes_complex(op)) check.type_among(dst, RealTypes::kTypes);
    const bool gives_reals = op == Operator::absolute_difference || op == Operator::squared_magnitude;
    for (int k = 0; const TaskOperand& operand : operands.all()) {
      const bool is_level_or_weight =
          k++ % 2 == 1 && (op == Operator::limit_magnitude || op == Operator::sum_of_products);
      if (op == Operator::limit_magnitude && k > 1 && !operand.is_known())
        check.fail(ErrorCode::device, Name(operand.name),
                   " is on a GPU, but for a complex image it must be on the CPU");
      if (!operand.is_complex()) continue;
      if (is_level_or_weight) check.fail(ErrorCode::type, Name(operand.name), " is complex, but must be real");
      if (!is_complex(dst.view.type()) && !gives_reals)
        check.fail(ErrorCode::type, Name(operand.name), " is complex, but ", dst.name, " is ", dst.view.type());
    }
    if (op == Operator::limit_magnitude) check.same_type(operands[0].argument(), dst);
    check.rounding(options.rounding);
    check.shift("options.shift", options.shift);
  }

  Operation for_result(Type type) const {
    Operation operation{op,
                        options.shift,
                        is_integer(type) ? options.rounding : Rounding::nearest_even,
                        options.undefined,
                        parameters,
                        part_type(type),
                        is_complex(type),
                        is_integer(type),
                        power_of_two<double>(-options.shift)};
    if (is_integer(type))
      IntegerTypes::visit(operation.result, [&]<class T>(T) { operation.unit = static_cast<double>(kHighest<T>); });
    return operation;
  }

  void run(const TaskOperands& operands) const {
    const Type type = operands.dst.type();
    const ArithmeticPlan plan = plan_for(for_result(type), operands);
    const Operation& operation = plan.operation;
    JobBuilder builder(operands);
    add_inputs(plan, operands, builder);
    const PointwiseJob& job = builder.finish(plan.kernel == Kernel::typed && is_complex(type) ? 2 : 1);
    run_on(
        operands.task.device,
        [&] {
          if (plan.kernel == Kernel::typed) return cpu::compute_typed(operation.result, operation, job);
          plan.kernel == Kernel::scaled ? cpu::scale_typed(type, job) : cpu::compute_in(plan.domain, operation, job);
        },
        [&] {
          if (plan.kernel == Kernel::typed) return cuda::compute_typed(operation.result, operation, job);
          if (plan.kernel == Kernel::scaled) return cuda::scale_typed(type, job);
          if (!cuda::compute_known_types(plan.domain, operation, job)) cuda::compute_in(plan.domain, operation, job);
        });
  }

  /// The kernel depends on the value of a constant. If that may change, a pipeline's code has the formula of each.
  void describe(const TaskOperands& operands, Stage& stage) const {
    const Scalar of_each_kind[] = {1, -1, 0.5};
    for (int kind = Recorder::current().has_constants() ? 0 : 3; kind <= 3; ++kind) {
      TaskOperands tried = operands;
      for (int k = 0; k < std::ssize(operands.all()); ++k) {
        if (kind < 3 && tried[k].is_known()) tried[k].scalar = &of_each_kind[kind];
      }
      const ArithmeticPlan plan = plan_for(for_result(operands.dst.type()), tried);
      JobBuilder builder(tried);
      add_inputs(plan, tried, builder);
      const std::optional<Formula> formula = formula_of(plan, tried, builder);
      if (!formula) return stage.formulas.clear();
      const auto equal = std::ranges::find_if(
          stage.formulas, [&](const Formula& other) { return other.functor.type == formula->functor.type; });
      stage.chosen = static_cast<int>(equal - stage.formulas.begin());
      (equal == stage.formulas.end() ? stage.formulas.emplace_back() : *equal) = *formula;
    }
  }

  Operator op;
  ArithmeticOptions options;
  Array<double, 2> parameters;
};

/// With long integers, whole constants give exact results and others do not. One image's must not decide for another.
bool needs_own_kernels(std::initializer_list<NamedOperand> operands, const ImageBatch& dst) {
  bool has_long_integers = alignment_of(dst.stack().type()) >= 4;
  bool has_varying_floats = false;
  for (const NamedOperand& given : operands) {
    if (given.operand == nullptr || !given.operand->batch()) continue;
    const ConstImageBatch& batch = *given.operand->batch();
    const bool is_known = !given.operand->is_image() && !batch.stack().device().is_cuda();
    has_long_integers |= !is_known && alignment_of(batch.stack().type()) >= 4;
    has_varying_floats |= is_known && batch.count() > 1 && !is_integer(batch.stack().type());
  }
  return has_long_integers && has_varying_floats && is_integer(dst.stack().type());
}

}  // namespace

void compute(const char* name, Operator op, std::initializer_list<NamedOperand> operands, const ImageBatch& dst,
             const ArithmeticOptions& options, Stream stream, Array<double, 2> parameters) {
  submit_pointwise(name, Arithmetic{op, options, parameters}, operands,
                   {.dst = dst,
                    .stream = stream,
                    .keep_alpha = options.keep_alpha,
                    .name = op == Operator::accumulate ? "sum" : "dst",
                    .needs_own_kernels = needs_own_kernels(operands, dst)});
}

}  // namespace opp
