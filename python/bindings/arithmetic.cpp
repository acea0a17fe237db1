#include "elementwise.hpp"
#include "elementwise_operations.hpp"

namespace opp::python {
namespace {

using Binary = void(const Operand&, const Operand&, const ImageBatch&, const ArithmeticOptions&, Stream);

/// The type that NumPy gives where all arrays are bool, but with floats of 32 bits. It is nothing for bool.
std::optional<Type> type_beside_bools(H src, H value) {
  const nb::object name = frameworks().attr("dtype_beside_bools")(src, value);
  const auto text = nb::cast<std::string_view>(name);
  return text == "bool" ? std::nullopt : std::optional(type_named(text));
}

/// The keywords that all arithmetic takes.
struct Keywords {
  explicit Keywords(H dictionary) {
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(dictionary.ptr(), &position, &key, &value) != 0;) {
      const auto name = nb::cast<std::string_view>(H(key));
      if (name == "shift") {
        options.shift = get_int(value, "shift");
      } else if (name == "rounding") {
        options.rounding = get_rounding(value);
      } else if (name == "out" || name == "dtype" || name == "layout") {
        (name == "out" ? out : name == "dtype" ? dtype : layout) = value;
      } else {
        fail(ErrorCode::type, "got an unexpected keyword argument '", name, "'");
      }
    }
  }

  /// A dtype other than the usual one has to be asked for, so that a wrong `out` is noticed.
  ImageBatch output(Elementwise& operands, Type usual) const {
    return operands.output(out, get_type(operands.call(), dtype, Py_None, usual));
  }

  /// Calls work(operands, dst, stream).
  template <class Work>
  nb::object run(std::initializer_list<NamedArgument> arguments, Bools bools, const Work& work) const {
    Elementwise operands(arguments, layout, bools);
    const ImageBatch dst = output(operands, operands.has_only_bools() ? Type::f32 : operands.type());
    return operands.finish([&](Stream stream) { work(operands, dst, stream); });
  }

  H dtype = Py_None;
  H layout = Py_None;
  H out = Py_None;
  ArithmeticOptions options;
};

template <void (*kOperation)(const ConstImageBatch&, const ImageBatch&, const ArithmeticOptions&, Stream)>
nb::object unary(H src, H keywords) {
  const Keywords given(keywords);
  return given.run({{"src", src}}, Bools::refused,
                   [&](const Elementwise& operands, const ImageBatch& dst, Stream stream) {
                     kOperation(operands.images(0), dst, given.options, stream);
                   });
}

/// An operation that takes whole numbers to whole numbers. `kOnBools` is what it is if the result saturates at 1.
template <Binary* kOperation, Binary* kOnBools = kOperation>
nb::object whole(H src, H value, H keywords) {
  const Keywords given(keywords);
  Elementwise operands({{"src", src}, {"value", value}}, given.layout, Bools::counted);
  const std::optional<Type> usual = operands.has_only_bools() ? type_beside_bools(src, value) : operands.type();
  const bool gives_bools = !usual && given.options.shift == 0 &&
                           (given.dtype.is_none() || asks_for_bool(operands.call(), given.dtype, Py_None));
  operands.call().give_bools(gives_bools);
  const ImageBatch dst = given.output(operands, gives_bools ? Type::u8 : usual.value_or(Type::s64));
  return operands.finish([&](Stream stream) {
    (gives_bools ? kOnBools : kOperation)(operands[0], operands[1], dst, given.options, stream);
  });
}

template <Binary* kOperation, Bools kBools>
nb::object binary(H src, H value, H keywords) {
  const Keywords given(keywords);
  return given.run({{"src", src}, {"value", value}}, kBools,
                   [&](const Elementwise& operands, const ImageBatch& dst, Stream stream) {
                     kOperation(operands[0], operands[1], dst, given.options, stream);
                   });
}

nb::object multiply_add_arrays(H src, H factor, H addend, H keywords) {
  const Keywords given(keywords);
  return given.run({{"src", src}, {"factor", factor}, {"addend", addend}}, Bools::counted,
                   [&](const Elementwise& operands, const ImageBatch& dst, Stream stream) {
                     multiply_add(operands[0], operands[1], operands[2], dst, given.options, stream);
                   });
}

bool is_integer(Type type) { return type <= Type::s64; }

nb::object normalize_array(H src, H offset, H divisor, H keywords) {
  const Keywords given(keywords);
  Elementwise operands({{"src", src}, {"offset", offset}, {"divisor", divisor}}, given.layout, Bools::counted);
  Type usual = operands.type();
  if (is_integer(usual)) {
    // A float holds every integer of 16 bits. An `out` of integers is refused, unless `dtype` asks for the rounding.
    usual = size_of(usual) <= 2 ? Type::f32 : Type::f64;
    if (const Type own = get_type(operands.call(), Py_None, given.out, usual); !is_integer(own)) usual = own;
  }
  const ImageBatch dst = given.output(operands, usual);
  return operands.finish(
      [&](Stream stream) { normalize(operands[0], operands[1], operands[2], dst, given.options, stream); });
}

nb::object weighted_sum_arrays(H src, H src_weight, H other, H other_weight, H keywords) {
  const Keywords given(keywords);
  if (src_weight.is_none()) refuse_value(src_weight, "src_weight", "a number");
  if (other_weight.is_none()) refuse_value(other_weight, "other_weight", "a number");
  return given.run({{"src", src},
                    {"src_weight", src_weight, Usage::constant},
                    {"other", other},
                    {"other_weight", other_weight, Usage::constant}},
                   Bools::counted, [&](const Elementwise& operands, const ImageBatch& dst, Stream stream) {
                     weighted_sum(operands[0], operands[1], operands[2], operands[3], dst, given.options, stream);
                   });
}

nb::object cauchy_array(H src, H width, H derivative, H keywords) {
  const Keywords given(keywords);
  const double scale = get_number(width, "width");
  const int order = get_int(derivative, "derivative");
  return given.run({{"src", src}}, Bools::refused,
                   [&](const Elementwise& operands, const ImageBatch& dst, Stream stream) {
                     cauchy(operands.images(0), scale, order, dst, given.options, stream);
                   });
}

nb::object accumulate_array(H src, H factor, H decay, H mask, H layout, H out) {
  AccumulateOptions options{get_number(decay, "decay")};
  Elementwise operands({{"src", src}, {"factor", factor}, {"mask", mask, Usage::mask}}, layout, Bools::counted);
  if (!mask.is_none()) options.mask = operands.images(2);
  if (out.is_none()) fail(ErrorCode::type, "out is None, but must be the array to add to");
  const ImageBatch sum = operands.output(out, get_type(operands.call(), Py_None, out, Type::f32));
  operands.call().keep_old_values();
  return operands.finish([&](Stream stream) { accumulate(operands[0], operands[1], sum, options, stream); });
}

template <void (*kOperation)(const Operand&, const Operand&, const ImageBatch&, const LogicOptions&, Stream),
          bool kShifts = false>
nb::object logic(H src, H value, H layout, H out) {
  Elementwise operands({{"src", src}, {kShifts ? "count" : "value", value}}, layout,
                       kShifts ? Bools::refused : Bools::counted);
  operands.call().give_bools(operands.has_only_bools() && !type_beside_bools(src, value));
  const ImageBatch dst = operands.output(out, operands.type());
  return operands.finish([&](Stream stream) { kOperation(operands[0], operands[1], dst, {}, stream); });
}

nb::object bitwise_not_array(H src, H layout, H out) {
  Elementwise operands({{"src", src}}, layout, Bools::kept);
  const ImageBatch dst = operands.output(out, operands.type());
  return operands.finish([&](Stream stream) {
    operands.has_only_bools() ? bitwise_xor(operands[0], 1, dst, {}, stream)
                              : bitwise_not(operands.images(0), dst, {}, stream);
  });
}

/// Calls a function of (src, Operand..., dst, stream), with the constants that a dictionary has in that order.
template <class... Parameters, std::size_t... kIndex>
nb::object call_elementwise(void (*function)(Parameters...), std::index_sequence<kIndex...> /*indices*/, H src,
                            H constants, H layout, H out) {
  if constexpr (requires(Elementwise all, ImageBatch dst) { function(dst, all[kIndex]..., dst, Stream()); }) {
    std::vector<NamedArgument> arguments{{"src", src}};
    for (const auto [name, value] : nb::cast<nb::dict>(constants)) {
      arguments.push_back({nb::cast<const char*>(name), value, Usage::constant});
      if (value.is_none()) fail(ErrorCode::type, arguments.back().name, " is None, but must be a number");
    }
    if (arguments.size() != 1 + sizeof...(kIndex)) fail(ErrorCode::type, "it takes ", sizeof...(kIndex), " constants");
    Elementwise operands(arguments, layout);
    const ImageBatch dst = operands.output(out, operands.type());
    return operands.finish([&](Stream stream) { function(operands.images(0), operands[1 + kIndex]..., dst, stream); });
  } else {
    fail(ErrorCode::type, "it has a binding of its own");
  }
}

template <class... Parameters>
nb::object call_elementwise(void (*function)(Parameters...), H src, H constants, H layout, H out) {
  return call_elementwise(function, std::make_index_sequence<sizeof...(Parameters) - 3>(), src, constants, layout, out);
}

/// The binding of each operation that is defined in a .op.hpp file, of which the build makes a list.
nb::object elementwise(std::string_view name, H src, H constants, H layout, H out) {
  try {
#define OPP_CALL_IF_NAMED(function) \
  if (name == #function) return call_elementwise(opp::function, src, constants, layout, out);
    OPP_ELEMENTWISE_OPERATIONS(OPP_CALL_IF_NAMED)
#undef OPP_CALL_IF_NAMED
    fail(ErrorCode::option, "there is no such operation");
  } catch (const Error& error) {
    raise_in_python(std::string(name).c_str(), error);
  }
}

}  // namespace

void define_arithmetic(nb::module_& module) {
  define(module, "add", whole<add, maximum>);
  define(module, "subtract", whole<subtract>);
  define(module, "multiply", whole<multiply>);
  define(module, "divide", binary<divide, Bools::counted>);
  define(module, "absolute_difference", whole<absolute_difference>);
  define(module, "multiply_normalized", binary<multiply_normalized, Bools::refused>);
  define(module, "minimum", whole<minimum>);
  define(module, "maximum", whole<maximum>);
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
  define(module, "shift_left", logic<shift_left, true>);
  define(module, "shift_right", logic<shift_right, true>);
  define(module, "bitwise_not", bitwise_not_array);
  module.def("elementwise", elementwise, nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg().none());
}

}  // namespace opp::python
