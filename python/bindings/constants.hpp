#pragma once

#include "options.hpp"

namespace opp::python {

/// A constant operand: one number, or one for each channel. Numbers on the image's GPU stay there, so that the call
/// does not wait for the work that computes them.
class ConstantOperand {
 public:
  /// `image` is the argument that it goes with.
  ConstantOperand(Call& call, nb::handle value, const char* name, nb::handle image);

  Index count() const;
  /// Throws unless there is one number, or one for each channel.
  void check_count(int channels) const;

  /// All of them, or the one for a channel that is not -1.
  Operand operand(int channel) const;

 private:
  const char* name_;
  std::optional<Numbers> on_host_;
  const Array* on_gpu_ = nullptr;
};

}  // namespace opp::python
