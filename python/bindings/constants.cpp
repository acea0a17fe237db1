#include "constants.hpp"

namespace opp::python {

ConstantOperand::ConstantOperand(Call& call, nb::handle value, const char* name, nb::handle image) : name_(name) {
  if (!is_bare(value)) {
    refuse_loss(value, name);
    const nb::object row = frameworks().attr("row_on_gpu_of")(image, value);
    if (!row.is_none()) {
      // The first array of a call chooses its stream.
      call.array(image, "src");
      on_gpu_ = &call.array(row, name);
      return;
    }
  }
  on_host_.emplace(value, name);
}

Index ConstantOperand::count() const { return on_host_ ? on_host_->count() : on_gpu_->shape[0]; }

void ConstantOperand::check_count(int channels) const { check_number_count(name_, count(), channels); }

Operand ConstantOperand::operand(int channel) const {
  if (on_host_) return on_host_->scalar(channel);
  const bool is_one_of_many = channel >= 0 && count() > 1;
  const int numbers = is_one_of_many ? 1 : static_cast<int>(count());
  const Index bytes = size_of(on_gpu_->type);
  return Operand::constant(ConstImageView(on_gpu_->data + (is_one_of_many ? channel * bytes : 0), {1, 1},
                                          numbers * bytes, on_gpu_->type, numbers, on_gpu_->device));
}

}  // namespace opp::python
