#include "torch.hpp"

namespace opp::python {
namespace {

/// DLPack's DLPackExchangeAPI, in every version 1.x. Its functions return -1, with an exception set, if they fail.
struct ExchangeTable {
  std::uint32_t major;
  std::uint32_t minor;
  const ExchangeTable* older;
  void* unused[3];
  int (*describe)(void* object, nb::dlpack::dltensor* tensor);
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

nb::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

/// It is found when the first tensor arrives, and lasts as long as the process.
struct Library {
  PyTypeObject* tensor_type = nullptr;
  /// Null before PyTorch had one.
  const ExchangeTable* table = nullptr;
  nb::handle torch;
  /// The allocators of the code that torch.compile makes, or None. They skip the parser and the dispatcher, which are
  /// over half of the time of torch.empty_like. The one for GPUs allocates on the current one.
  nb::handle empty_on_cpu;
  nb::handle empty_on_gpu;
  nb::handle current_gpu;
  nb::handle increment_version;
  /// The module's dictionary.
  nb::handle forward_ad;
  nb::handle requires_grad = interned("requires_grad");
  nb::handle current_level = interned("_current_level");
  nb::handle is_neg = interned("is_neg");
  nb::handle is_conj = interned("is_conj");
  nb::handle dtype = interned("dtype");
};

Library* library = nullptr;

/// A reference that is never given back, or None.
nb::handle find_attribute(nb::object value, std::initializer_list<const char*> path) {
  for (const char* name : path) value = nb::getattr(value, name, nb::none());
  return value.release();
}

void find_library(PyTypeObject* type) {
  const nb::object torch = nb::module_::import_("sys").attr("modules").attr("get")("torch");
  if (!nb::getattr(torch, "Tensor", nb::none()).is(nb::handle(reinterpret_cast<PyObject*>(type)))) return;
  auto found = std::make_unique<Library>();
  found->tensor_type = type;
  found->torch = torch.inc_ref();
  found->forward_ad = nb::object(torch.attr("autograd").attr("forward_ad").attr("__dict__")).release();
  found->increment_version = find_attribute(torch, {"autograd", "graph", "increment_version"});
  found->empty_on_cpu = find_attribute(torch, {"_C", "_dynamo", "guards", "_empty_strided_cpu"});
  found->empty_on_gpu = find_attribute(torch, {"_C", "_dynamo", "guards", "_empty_strided_cuda"});
  found->current_gpu = find_attribute(torch, {"_C", "_cuda_getDevice"});
  const nb::object capsule = nb::getattr(torch.attr("Tensor"), "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") != 0)
    found->table = static_cast<const ExchangeTable*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  while (found->table != nullptr && found->table->major != 1) found->table = found->table->older;
  if (found->table != nullptr && found->table->describe == nullptr) found->table = nullptr;
  library = found.release();
}

bool is_true(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result).ptr() == Py_True;
}

bool is_class_named_tensor(PyTypeObject* type) {
  // A built-in type, such as NumPy's array, would make a string of its name each time.
  return PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) != 0 &&
         PyUnicode_CompareWithASCIIString(nb::steal(PyType_GetName(type)).ptr(), "Tensor") == 0;
}

bool is_tensor(nb::handle value) {
  PyTypeObject* type = Py_TYPE(value.ptr());
  if (library == nullptr && is_class_named_tensor(type)) find_library(type);
  return library != nullptr && type == library->tensor_type;
}

/// A tensor can have a tangent only inside torch.autograd.forward_ad.dual_level().
bool has_gradient(nb::handle tensor) {
  if (is_true(PyObject_GetAttr(tensor.ptr(), library->requires_grad.ptr()))) return true;
  PyObject* level = PyDict_GetItem(library->forward_ad.ptr(), library->current_level.ptr());
  return level == nullptr || PyLong_AsLong(level) >= 0;
}

bool is_current(Device device) {
  if (!device.is_cuda() || cuda_device_count() == 1) return true;
  // CUDA's own answer may differ, because PyTorch does not switch back to a GPU that it has never used.
  return !library->current_gpu.is_none() && nb::cast<int>(library->current_gpu()) == device.index();
}

}  // namespace

bool Torch::is_plain(nb::handle value) { return is_tensor(value) && !has_gradient(value); }

bool Torch::describe(nb::handle value, bool is_new, nb::dlpack::dltensor& tensor) {
  if (!is_tensor(value) || library->table == nullptr) return false;
  if (library->table->describe(value.ptr(), &tensor) != 0) {
    PyErr_Clear();
    return false;
  }
  const int kind = tensor.device.device_type;
  if (kind != nb::device::cpu::value && kind != nb::device::cuda::value) return false;
  // Each question takes longer than the rest of the work on a tensor. Unsigned integers have no gradient and no sign.
  const auto code = static_cast<nb::dlpack::dtype_code>(tensor.dtype.code);
  if (is_new || code == nb::dlpack::dtype_code::UInt) return true;
  const auto says = [&](nb::handle method) {
    PyObject* self = value.ptr();
    return is_true(PyObject_VectorcallMethod(method.ptr(), &self, 1, nullptr));
  };
  return !has_gradient(value) && !says(library->is_neg) &&
         !(code == nb::dlpack::dtype_code::Complex && says(library->is_conj));
}

int Torch::dimensions_of(nb::handle value) {
  nb::dlpack::dltensor tensor;
  return describe(value, true, tensor) ? tensor.ndim : -1;
}

Stream Torch::current_stream(nb::dlpack::device device) {
  void* stream = nullptr;
  if (library->table->current_stream(device.device_type, device.device_id, &stream) != 0) throw nb::python_error();
  return static_cast<CUstream_st*>(stream);
}

nb::object Torch::empty(const Array& like, const nb::tuple& shape, const nb::tuple& strides, const char* dtype) {
  const nb::object chosen =
      dtype != nullptr ? nb::getattr(library->torch, dtype) : nb::getattr(like.object, library->dtype);
  const nb::handle allocate = like.device.is_cuda() ? library->empty_on_gpu : library->empty_on_cpu;
  if (!allocate.is_none() && is_current(like.device)) return allocate(shape, strides, chosen);
  return like.object.attr("new_empty_strided")(shape, strides, nb::arg("dtype") = chosen);
}

void Torch::mark_written(nb::handle tensor) { library->increment_version(tensor); }

}  // namespace opp::python
