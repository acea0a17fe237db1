#include "elementwise.hpp"
#include "functions.hpp"

namespace opp::python {
namespace {

using Slice = Elementwise::Slice;

/// The keywords that all arithmetic takes: dtype, shift, rounding, layout and out.
struct Keywords {
  explicit Keywords(H tuple)
      : dtype(tuple[0]),
        layout(tuple[3]),
        out(tuple[4]),
        options{get<int>(tuple[1], "shift", "an integer"), get_rounding(tuple[2])} {}

  nb::object run(std::initializer_list<NamedArgument> arguments, const Elementwise::Work& work) const {
    Elementwise each(arguments, layout);
    // A dtype other than the source's has to be asked for, so that a wrong `out` is noticed.
    return each.run(out, get_type(each.call(), dtype, nb::none(), each.leader().array->type), work);
  }

  nb::object dtype;
  nb::object layout;
  nb::object out;
  ArithmeticOptions options;
};

template <void (*kOperation)(const ConstImageView&, const ImageView&, const ArithmeticOptions&, Stream)>
nb::object unary(H src, H keywords) {
  const Keywords given(keywords);
  return given.run({{"src", src}}, [&](const Slice& at) { kOperation(at.view(0), at.dst, given.options, at.stream); });
}

template <void (*kOperation)(const Operand&, const Operand&, const ImageView&, const ArithmeticOptions&, Stream)>
nb::object binary(H src, H value, H keywords) {
  const Keywords given(keywords);
  return given.run({{"src", src}, {"value", value}}, [&](const Slice& at) {
    kOperation(at.operand(0), at.operand(1), at.dst, given.options, at.stream);
  });
}

nb::object multiply_add_arrays(H src, H factor, H addend, H keywords) {
  const Keywords given(keywords);
  return given.run({{"src", src}, {"factor", factor}, {"addend", addend}}, [&](const Slice& at) {
    multiply_add(at.operand(0), at.operand(1), at.operand(2), at.dst, given.options, at.stream);
  });
}

bool is_integer(Type type) { return type <= Type::s64; }

nb::object normalize_array(H src, H offset, H divisor, H keywords) {
  const Keywords given(keywords);
  Elementwise each({{"src", src}, {"offset", offset}, {"divisor", divisor}}, given.layout);
  Type usual = each.leader().array->type;
  if (is_integer(usual)) {
    // A float holds every integer of 16 bits. An `out` of integers is refused, unless `dtype` asks for the rounding.
    usual = size_of(usual) <= 2 ? Type::f32 : Type::f64;
    if (const Type own = get_type(each.call(), nb::none(), given.out, usual); !is_integer(own)) usual = own;
  }
  return each.run(given.out, get_type(each.call(), given.dtype, nb::none(), usual), [&](const Slice& at) {
    normalize(at.operand(0), at.operand(1), at.operand(2), at.dst, given.options, at.stream);
  });
}

nb::object weighted_sum_arrays(H src, H src_weight, H other, H other_weight, H keywords) {
  const Keywords given(keywords);
  const double first = get_number(src_weight, "src_weight");
  const double second = get_number(other_weight, "other_weight");
  return given.run({{"src", src}, {"other", other}}, [&](const Slice& at) {
    weighted_sum(at.operand(0), first, at.operand(1), second, at.dst, given.options, at.stream);
  });
}

nb::object cauchy_array(H src, H width, H derivative, H keywords) {
  const Keywords given(keywords);
  const double scale = get_number(width, "width");
  const int order = get<int>(derivative, "derivative", "an integer");
  return given.run({{"src", src}},
                   [&](const Slice& at) { cauchy(at.view(0), scale, order, at.dst, given.options, at.stream); });
}

nb::object accumulate_array(H src, H factor, H decay, H mask, H layout, H out) {
  const double old_weight = get_number(decay, "decay");
  const bool masked = !mask.is_none();
  Elementwise each(
      {{"src", src}, {"factor", factor}, masked ? NamedArgument{"mask", mask, true} : NamedArgument{"decay", decay}},
      layout);
  const auto work = [&](const Slice& at) {
    accumulate(at.operand(0), at.operand(1), at.dst,
               {old_weight, masked ? std::optional<ConstImageView>(at.view(2)) : std::nullopt}, at.stream);
  };
  return each.run(out, each.call().array(out, "out").type, work, true);
}

template <void (*kOperation)(const Operand&, const Operand&, const ImageView&, const LogicOptions&, Stream)>
nb::object logic(H src, H value, H layout, H out) {
  Elementwise each({{"src", src}, {"value", value}}, layout);
  return each.run(out, each.leader().array->type,
                  [](const Slice& at) { kOperation(at.operand(0), at.operand(1), at.dst, {}, at.stream); });
}

}  // namespace

void define_arithmetic(nb::module_& module) {
  define(module, "add", binary<add>);
  define(module, "subtract", binary<subtract>);
  define(module, "multiply", binary<multiply>);
  define(module, "divide", binary<divide>);
  define(module, "absolute_difference", binary<absolute_difference>);
  define(module, "multiply_normalized", binary<multiply_normalized>);
  define(module, "minimum", binary<minimum>);
  define(module, "maximum", binary<maximum>);
  define(module, "multiply_add", multiply_add_arrays);
  define(module, "normalize", normalize_array);
  define(module, "weighted_sum", weighted_sum_arrays);
  define(module, "accumulate", accumulate_array);
  define(module, "absolute", unary<absolute>);
  define(module, "square", unary<square>);
  define(module, "squared_magnitude", unary<squared_magnitude>);
  define(module, "sqrt", unary<opp::sqrt>);
  define(module, "exp", unary<opp::exp>);
  define(module, "log", unary<opp::log>);
  define(module, "cbrt", unary<opp::cbrt>);
  define(module, "decibels", unary<decibels>);
  define(module, "arctan", unary<arctan>);
  define(module, "cauchy", cauchy_array);
  define(module, "bitwise_and", logic<bitwise_and>);
  define(module, "bitwise_or", logic<bitwise_or>);
  define(module, "bitwise_xor", logic<bitwise_xor>);
  define(module, "shift_left", logic<shift_left>);
  define(module, "shift_right", logic<shift_right>);
}

}  // namespace opp::python
