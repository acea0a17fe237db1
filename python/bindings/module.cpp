#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "functions.hpp"

namespace opp::python {
namespace {

nb::object set_threads(H count) {
  set_cpu_threads(static_cast<int>(std::min<Index>(get_length(count, "count"), 1 << 20)));
  return nb::none();
}

nb::object set_instruction_set(H name) {
  set_cpu_instruction_set(get<std::string_view>(name, "name", "a string"));
  return nb::none();
}

std::vector<std::string> gpu_names() {
  std::vector<std::string> names(cuda_device_count());
  for (int i = 0; i < cuda_device_count(); ++i) names[i] = gpu_properties(Device::cuda(i)).name;
  return names;
}

}  // namespace

}  // namespace opp::python

NB_MODULE(_core, module) {
  using namespace opp::python;
  import_python_modules();
  module.def("version", opp::version);
  module.def("gpu_names", gpu_names);
  module.def("why_no_gpu", opp::why_no_gpu);
  module.def("cpu_threads", opp::cpu_threads);
  module.def("cpu_instruction_set", opp::cpu_instruction_set);
  module.def("cpu_instruction_sets", opp::cpu_instruction_sets);
  define(module, "set_cpu_threads", set_threads);
  define(module, "set_cpu_instruction_set", set_instruction_set);
  define_each(module);
  define_dispatch(module);
  define_exchange(module);
  define_arithmetic(module);
  define_selection(module);
  define_geometry(module);
  define_warps(module);
  define_frames(module);
  define_colors(module);
  define_video(module);
  define_augmentation(module);
  define_random_boxes(module);
  define_filters(module);
  define_statistics(module);
  define_segmentation(module);
  define_gradients(module);
  define_pipeline(module);
}
