// The entry of every public function of arrays. It is written in C because a wrapper in Python would add a fifth to
// the time of a small call. opp._dispatch has the rest.

#include <cstddef>
#include <span>

#include "dry_run.hpp"
#include "functions.hpp"

// This needs Python.h before it.
#include <structmember.h>

namespace opp::python {
namespace {

/// What opp._torch_operators gives once PyTorch has been imported. It lasts as long as the process.
struct Watched {
  PyTypeObject* tensor_type = nullptr;
  /// The descriptor of Tensor.requires_grad.
  nb::handle requires_grad;
  descrgetfunc get = nullptr;
  /// A dictionary, and the key under which it says whether a dispatch mode, such as a tracer's, is active.
  nb::handle mode_flags;
  nb::handle mode_key;
  nb::handle is_jit_tracing;
  /// Tells whether arguments have a tensor of torch.vmap or of another transform of torch.func.
  nb::handle has_transformed_tensor;
};

Watched watched;
PyTypeObject* intercepting_type = nullptr;

/// In rising order. Only the last keeps a call from simply running.
enum class Found { nothing, tensor, unusual };

/// A failure counts as yes, which leaves the matter to Python.
bool says_yes(PyObject* answer) {
  if (answer == nullptr) PyErr_Clear();
  return nb::steal(answer).ptr() != Py_False;
}

Found scan(nb::handle value, int depth) {
  // No argument is nested so deeply, unless it holds itself.
  constexpr int kDeepest = 8;
  PyTypeObject* type = Py_TYPE(value.ptr());
  if (type == watched.tensor_type)
    return says_yes(watched.get(watched.requires_grad.ptr(), value.ptr(), nullptr)) ? Found::unusual : Found::tensor;
  Found found = Found::nothing;
  const auto scan_items = [&](const auto& items) {
    for (const nb::handle item : items) {
      // A list of boxes or matrices has thousands of numbers.
      if (!PyLong_CheckExact(item.ptr()) && !PyFloat_CheckExact(item.ptr()))
        found = std::max(found, scan(item, depth + 1));
    }
    return found;
  };
  if (depth == kDeepest) return found;
  const unsigned long flags = PyType_GetFlags(type);
  if ((flags & Py_TPFLAGS_TUPLE_SUBCLASS) != 0) return scan_items(nb::borrow<nb::tuple>(value));
  if ((flags & Py_TPFLAGS_LIST_SUBCLASS) != 0) return scan_items(nb::borrow<nb::list>(value));
  if ((flags & Py_TPFLAGS_DICT_SUBCLASS) != 0) return scan_items(nb::borrow<nb::dict>(value).values());
  // Numbers, strings and NumPy's arrays have static types, and so are spared the search among their bases.
  if ((flags & Py_TPFLAGS_HEAPTYPE) == 0) return found;
  if (is_each(value)) return scan(nb::getattr(value, "values", nb::none()), depth + 1);
  const bool is_tensor = watched.tensor_type != nullptr && PyType_IsSubtype(type, watched.tensor_type) != 0;
  return is_tensor || PyType_IsSubtype(type, intercepting_type) != 0 ? Found::unusual : found;
}

/// Tensors are unusual while they are traced.
Found with_tracers(Found found) {
  if (found != Found::tensor) return found;
  const bool is_traced = PyDict_GetItemWithError(watched.mode_flags.ptr(), watched.mode_key.ptr()) != Py_False ||
                         says_yes(PyObject_CallNoArgs(watched.is_jit_tracing.ptr()));
  return is_traced ? Found::unusual : found;
}

struct Entry {
  PyObject base;
  vectorcallfunc call;
  PyObject* function;
};

PyObject* enter(PyObject* self, PyObject* const* arguments, std::size_t count, PyObject* names) {
  const std::size_t all = PyVectorcall_NARGS(count) + (names != nullptr ? PyTuple_Size(names) : 0);
  const auto call_method = [&](const char* name) {
    const nb::object method = nb::steal(PyObject_GetAttrString(self, name));
    return method.is_valid() ? PyObject_Vectorcall(method.ptr(), arguments, count, names) : nullptr;
  };
  Found found = Found::nothing;
  for (PyObject* argument : std::span(arguments, all)) found = std::max(found, scan(argument, 0));
  if (with_tracers(found) == Found::unusual) return call_method("__call__");
  PyObject* result = PyObject_Vectorcall(reinterpret_cast<Entry*>(self)->function, arguments, count, names);
  if (result != nullptr || found == Found::nothing) return result;
  // Asking about autocast and torch.func only now keeps them from costing anything. A refused call has written nothing.
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) {
    const nb::error_scope pending;
    if (!says_yes(PyObject_Vectorcall(watched.has_transformed_tensor.ptr(), arguments, all, nullptr))) return nullptr;
  }
  PyErr_Clear();
  return call_method("__call__");
}

PyObject* new_entry(PyTypeObject* type, PyObject* arguments, PyObject* /*keywords*/) {
  PyObject* function = nullptr;
  if (PyArg_UnpackTuple(arguments, "Entry", 1, 1, &function) == 0) return nullptr;
  auto* entry = reinterpret_cast<Entry*>(PyType_GenericAlloc(type, 0));
  if (entry == nullptr) return nullptr;
  entry->call = enter;
  // It is one of the package's functions, which last as long as the process.
  entry->function = Py_NewRef(function);
  return &entry->base;
}

/// A subclass of a Python class whose only slot is its __dict__. Calls take the quick entry, while the base's __call__
/// is there for the rest, and for torch.compile to trace.
nb::object with_quick_entry(nb::handle base) {
  static PyMemberDef members[] = {{"__vectorcalloffset__", T_PYSSIZET, offsetof(Entry, call), READONLY, nullptr}, {}};
  PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(new_entry)}, {Py_tp_members, members}, {}};
  PyType_Spec spec{"opp.Function", sizeof(Entry), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL, slots};
  if (nb::cast<std::size_t>(base.attr("__basicsize__")) != sizeof(PyObject)) throw nb::type_error("base has slots");
  PyObject* type = PyType_FromSpecWithBases(&spec, base.ptr());
  return type != nullptr ? nb::steal(type) : throw nb::python_error();
}

void watch_tensors(nb::type_object tensor_type, nb::dict mode_flags, nb::str mode_key, nb::object is_jit_tracing,
                   nb::object has_transformed_tensor) {
  const nb::handle requires_grad = nb::getattr(tensor_type, "requires_grad").release();
  watched = {reinterpret_cast<PyTypeObject*>(tensor_type.release().ptr()),
             requires_grad,
             reinterpret_cast<descrgetfunc>(PyType_GetSlot(Py_TYPE(requires_grad.ptr()), Py_tp_descr_get)),
             mode_flags.release(),
             mode_key.release(),
             is_jit_tracing.release(),
             has_transformed_tensor.release()};
}

nb::object dry_run(nb::handle function) {
  struct Scope {
    ~Scope() { is_dry_run = was_dry_run; }
    bool was_dry_run = std::exchange(is_dry_run, true);
  };
  const Scope scope;
  return function();
}

}  // namespace

void define_dispatch(nb::module_& module) {
  const nb::handle intercepting = nb::getattr(nb::module_::import_("opp._arguments"), "Intercepting").release();
  intercepting_type = reinterpret_cast<PyTypeObject*>(intercepting.ptr());
  module.def("with_quick_entry", with_quick_entry);
  module.def("watch_tensors", watch_tensors);
  module.def("is_unusual", [](nb::handle arguments) { return with_tracers(scan(arguments, 0)) == Found::unusual; });
  module.def("dry_run", dry_run);
  module.def("is_dry_run", [] { return is_dry_run; });
}

}  // namespace opp::python
