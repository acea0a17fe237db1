#pragma once

// The functions of opp._core. The package's Python modules give them keywords, defaults and documentation.

#include "each.hpp"
#include "errors.hpp"
#include "options.hpp"

namespace opp::python {

using H = nb::handle;

/// Defines a function whose arguments may all be None, and whose errors start with its name or with `known_as`.
template <class... Handles>
void define(nb::module_& module, const char* name, nb::object (*function)(Handles...), const char* known_as = nullptr) {
  module.def(
      name,
      [=](Handles... arguments) {
        try {
          return function(arguments...);
        } catch (const Error& error) {
          raise_in_python(known_as != nullptr ? known_as : name, error);
        }
      },
      (static_cast<void>(sizeof(Handles)), nb::arg().none())...);
}

void define_dispatch(nb::module_& module);
void define_exchange(nb::module_& module);
void define_arithmetic(nb::module_& module);
void define_selection(nb::module_& module);
void define_geometry(nb::module_& module);
void define_warps(nb::module_& module);
void define_frames(nb::module_& module);
void define_colors(nb::module_& module);
void define_video(nb::module_& module);
void define_augmentation(nb::module_& module);
void define_random_boxes(nb::module_& module);
void define_filters(nb::module_& module);
void define_statistics(nb::module_& module);
void define_segmentation(nb::module_& module);
void define_gradients(nb::module_& module);
void define_pipeline(nb::module_& module);

}  // namespace opp::python
