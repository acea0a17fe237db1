#pragma once

// PyTorch's tensors without a call of Python code, which would take longer than a small operation does. Whatever is
// unusual about a tensor sends it to opp._frameworks, which knows what to do with it, or what to say.

#include "array.hpp"

namespace opp::python {

struct Torch {
  /// Whether it is a torch.Tensor, of no subclass, of which reading the values loses nothing.
  static bool is_plain(nb::handle value);

  /// Returns false unless it is such a tensor, in the memory of the CPU or of a GPU. One that `is_new` is. The result
  /// refers to the tensor's own shape and strides.
  static bool describe(nb::handle value, bool is_new, nb::dlpack::dltensor& tensor);

  /// Those of a tensor, or -1 for any other value.
  static int dimensions_of(nb::handle value);

  // These are for tensors that have been described.
  static Stream current_stream(nb::dlpack::device device);
  /// A tensor on like's device, with like's dtype if `dtype` is null. The strides count elements.
  static nb::object empty(const Array& like, const nb::tuple& shape, const nb::tuple& strides, const char* dtype);
  /// Tells autograd, so that it refuses a gradient that needs the old values.
  static void mark_written(nb::handle tensor);
};

}  // namespace opp::python
