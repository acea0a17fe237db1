#include "constants.hpp"

namespace opp::python {

Operand get_constant(Call& call, nb::handle value, const char* name, nb::handle image) {
  if (PyFloat_CheckExact(value.ptr()) || PyLong_CheckExact(value.ptr())) return get_exact_number(value, name);
  if (is_bare(value)) return Numbers(value, name).scalar();
  refuse_loss(value, name);
  const nb::object row = frameworks().attr("row_on_gpu_of")(image, value);
  if (row.is_none()) return Numbers(value, name).scalar();
  // The first array of a call chooses its stream.
  call.numbers(image, "src");
  const Array& numbers = call.numbers(row, name);
  const auto count = static_cast<int>(numbers.shape[0]);
  return Operand::constant(
      {numbers.data, {1, 1}, Index{count} * size_of(numbers.type), numbers.type, count, numbers.device});
}

Index count_of(const Operand& constant) {
  if (!constant.batch()) return constant.scalar().count();
  return constant.batch()->stack().width() * constant.batch()->stack().channels();
}

}  // namespace opp::python
