#include "opp/logic.hpp"

#include "ops/arithmetic/compute.hpp"

namespace opp {
namespace {

/// Brings a constant into the range of `type`: a count by limiting it, and bits by reading them with the other sign.
void fit_constant(const Check& check, CheckedOperand& operand, Type type, bool is_count) {
  const int bits = 8 * size_of(type);
  const Exact range = std::ldexp(Exact{1}, bits);
  const bool is_signed = type == Type::s8 || type == Type::s16 || type == Type::s32 || type == Type::s64;
  for (int c = 0; c < operand.constant.count; ++c) {
    std::complex<Exact>& value = operand.constant.values[c];
    const Exact given = value.real();
    if (value.imag() != 0 || given != std::floor(given) ||
        (is_count ? given < 0 : given < -range / 2 || given >= range)) {
      check.fail(ErrorCode::option, operand.name, " has ", given, ", but must be a whole number",
                 is_count ? " that is not negative" : " of up to " + std::to_string(bits) + " bits");
    }
    value = is_count                          ? smaller<Exact>(given, bits)
            : is_signed && given >= range / 2 ? given - range
            : !is_signed && given < 0         ? given + range
                                              : given;
  }
}

void run(const Check& check, Operator op, const Operand& src, const Operand& value, const ImageView& dst,
         const LogicOptions& options, Stream stream) {
  const bool shifts = op == Operator::shift_left || op == Operator::shift_right;
  const Argument destination{"dst", dst};
  check.view(destination);
  check.type_among(destination, IntegerTypes::kTypes);
  check.alpha(destination, options.keep_alpha);
  const auto checked = [&](const char* name, const Operand& given, bool is_count) {
    CheckedOperand operand(check, name, given, destination, options.keep_alpha);
    operand.is_known() ? fit_constant(check, operand, dst.type(), is_count)
                       : check.same_type(operand.argument(), destination);
    return operand;
  };
  const CheckedOperand first = checked("src", src, false);
  const CheckedOperand second = checked(shifts ? "count" : "value", value, shifts);
  if (dst.empty()) return;
  if (is_recorded(dst)) {
    Stage stage{check.operation(), {}, {dst}, {}, options.keep_alpha};
    const Operand kept[] = {record_operand(src, stage), record_operand(value, stage)};
    stage.run = [=](const StageCall& call) {
      run(check, op, operand_at(kept[0], call.src[0]), operand_at(kept[1], call.src[1]), call.dst[0], options,
          call.stream);
    };
    const ArithmeticJob job{{op}, {first.input(dst.type()), second.input(dst.type())}, {}, {}};
    if (auto formula = formula_of({job, Arithmetic::Kernel::typed}, dst.type())) stage.formulas = {*formula};
    return record(std::move(stage));
  }
  run_typed(shifts ? dst.type() : Type::u8, {op}, first.input(dst.type()), second.input(dst.type()), dst,
            options.keep_alpha, stream);
}

}  // namespace

void bitwise_and(const Operand& src, const Operand& value, const ImageView& dst, const LogicOptions& options,
                 Stream stream) {
  run(Check("bitwise_and"), Operator::bit_and, src, value, dst, options, stream);
}

void bitwise_or(const Operand& src, const Operand& value, const ImageView& dst, const LogicOptions& options,
                Stream stream) {
  run(Check("bitwise_or"), Operator::bit_or, src, value, dst, options, stream);
}

void bitwise_xor(const Operand& src, const Operand& value, const ImageView& dst, const LogicOptions& options,
                 Stream stream) {
  run(Check("bitwise_xor"), Operator::bit_xor, src, value, dst, options, stream);
}

void shift_left(const Operand& src, const Operand& count, const ImageView& dst, const LogicOptions& options,
                Stream stream) {
  run(Check("shift_left"), Operator::shift_left, src, count, dst, options, stream);
}

void shift_right(const Operand& src, const Operand& count, const ImageView& dst, const LogicOptions& options,
                 Stream stream) {
  run(Check("shift_right"), Operator::shift_right, src, count, dst, options, stream);
}

void bitwise_not(const ConstImageView& src, const ImageView& dst, const LogicOptions& options, Stream stream) {
  run(Check("bitwise_not"), Operator::bit_xor, src, -1, dst, options, stream);
}

}  // namespace opp
