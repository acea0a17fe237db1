#include "array.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <bit>
#include <span>

#include "dry_run.hpp"
#include "recorded.hpp"
#include "torch.hpp"

namespace opp::python {
namespace {

using Code = nb::dlpack::dtype_code;

struct Dtype {
  const char* name;
  Type type;
  Code code;
};

constexpr Dtype kDtypes[] = {
    {"uint8", Type::u8, Code::UInt},          {"int8", Type::s8, Code::Int},
    {"uint16", Type::u16, Code::UInt},        {"int16", Type::s16, Code::Int},
    {"uint32", Type::u32, Code::UInt},        {"int32", Type::s32, Code::Int},
    {"uint64", Type::u64, Code::UInt},        {"int64", Type::s64, Code::Int},
    {"float16", Type::f16, Code::Float},      {"bfloat16", Type::bf16, Code::Bfloat},
    {"float32", Type::f32, Code::Float},      {"float64", Type::f64, Code::Float},
    {"complex64", Type::f32c, Code::Complex}, {"complex128", Type::f64c, Code::Complex},
};

const Dtype& dtype_of(Type type) { return *std::ranges::find(kDtypes, type, &Dtype::type); }

Type find_type(Code code, Index bytes, nb::handle array, const char* name) {
  if (code == Code::Bool) return Type::u8;
  for (const Dtype& dtype : kDtypes) {
    if (dtype.code == code && size_of(dtype.type) == bytes) return dtype.type;
  }
  refuse_dtype(array, name);
}

/// The start of DLPack's DLManagedTensorVersioned.
struct VersionedTensor {
  static constexpr std::uint64_t kReadOnly = 1;
  static constexpr std::uint64_t kIsCopied = 2;

  std::uint32_t major;
  std::uint32_t minor;
  void* manager;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  nb::dlpack::dltensor tensor;
};

Stream stream_at(nb::handle address) {
  return reinterpret_cast<CUstream_st*>(nb::cast<std::uintptr_t>(address));  // NOLINT(performance-no-int-to-ptr)
}

void check_dimensions(Index dimensions, const char* name) {
  if (dimensions < 1 || dimensions > kMaxDimensions)
    fail(ErrorCode::size, name, " has ", dimensions, " dimensions, but must have 1 to 5; reshape it");
}

/// Throws if the array's bytes cannot be counted.
Extents element_strides_of(const NewArray& wanted) {
  Extents strides{};
  Index bytes = size_of(wanted.type);
  Index elements = 1;
  for (int place = wanted.dimensions - 1; place >= 0; --place) {
    const auto i = std::ranges::find(wanted.order, place) - wanted.order.begin();
    if (__builtin_mul_overflow(bytes, wanted.shape[i], &bytes))
      fail(ErrorCode::size, "a result of shape ", shape_text(wanted.shape, wanted.dimensions), " is too large");
    strides[i] = std::exchange(elements, elements * wanted.shape[i]);
  }
  return strides;
}

PyTypeObject* numpy_array_type() {
  static const nb::handle type = nb::object(nb::module_::import_("numpy").attr("ndarray")).release();
  return reinterpret_cast<PyTypeObject*>(type.ptr());
}

nb::handle frameworks_module;
nb::handle numpy_empty;
/// In the order of kDtypes. NumPy has no bfloat16, which stays null.
nb::handle numpy_dtypes[std::size(kDtypes)];

}  // namespace

void refuse_dtype(nb::handle array, const char* name) {
  fail(ErrorCode::type, name, " has dtype ", nb::str(nb::getattr(array, "dtype", nb::none())).c_str(),
       ", which is not supported; convert it to an integer or float dtype, such as uint8 or float32");
}

nb::tuple tuple_of(const Extents& extents, int dimensions) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(dimensions));
  for (int i = 0; i < dimensions; ++i) PyTuple_SetItem(tuple.ptr(), i, nb::int_(extents[i]).release().ptr());
  return tuple;
}

const char* dtype_name(Type type) {
  const Dtype* found = std::ranges::find(kDtypes, type, &Dtype::type);
  return found != std::end(kDtypes) ? found->name : name_of(type);
}

Type type_named(std::string_view name) {
  const auto* found = std::ranges::find(kDtypes, name, [](const Dtype& dtype) { return std::string_view(dtype.name); });
  if (found != std::end(kDtypes)) return found->type;
  std::string choices;
  for (const Dtype& dtype : kDtypes) choices += std::string(choices.empty() ? "" : ", ") + dtype.name;
  fail(ErrorCode::type, "dtype is '", name, "', but must be one of ", choices);
}

std::string shape_text(const Extents& shape, int dimensions) {
  std::string text = "(";
  for (int i = 0; i < dimensions; ++i) text += (i > 0 ? ", " : "") + std::to_string(shape[i]);
  return text + (dimensions == 1 ? ",)" : ")");
}

void import_python_modules() {
  numpy_array_type();
  const nb::module_ numpy = nb::module_::import_("numpy");
  numpy_empty = nb::object(numpy.attr("empty")).release();
  for (const Dtype& dtype : kDtypes) {
    if (dtype.type != Type::bf16) numpy_dtypes[&dtype - kDtypes] = numpy.attr("dtype")(dtype.name).release();
  }
  frameworks_module = nb::module_::import_("opp._frameworks").release();
}

nb::handle frameworks() { return frameworks_module; }

int dimensions_of(nb::handle value) {
  static PyObject* const name = PyUnicode_InternFromString("ndim");
  if (PyLong_Check(value.ptr()) || PyTuple_Check(value.ptr()) || PyFloat_CheckExact(value.ptr())) return 0;
  if (const int dimensions = Torch::dimensions_of(value); dimensions >= 0) return dimensions;
  const nb::object dimensions = nb::getattr(value, name, nb::none());
  return dimensions.is_none() ? 0 : static_cast<int>(PyLong_AsLong(nb::int_(dimensions).ptr()));
}

bool is_bare(nb::handle value, int depth) {
  PyObject* object = value.ptr();
  if (PyFloat_Check(object) || PyLong_Check(object) || PyUnicode_Check(object) || value.is_none() ||
      Py_IS_TYPE(object, numpy_array_type()))
    return true;
  if (depth == kMaxDimensions || (!PyTuple_Check(object) && !PyList_Check(object))) return false;
  const auto item = PyTuple_Check(object) ? PyTuple_GetItem : PyList_GetItem;
  for (Py_ssize_t i = 0; i < Py_SIZE(object); ++i) {
    if (!is_bare(item(object, i), depth + 1)) return false;
  }
  return true;
}

void refuse_loss(nb::handle value, const char* name) {
  if (!is_bare(value) && !Torch::is_plain(value)) frameworks().attr("refuse_loss")(value, name);
}

Array::Array(nb::handle source, const char* name, std::optional<Stream>& stream) : object(nb::borrow(source)) {
  read(name, stream);
}

Array::Array(const Array& like, const NewArray& wanted, std::optional<Stream>& stream) {
  constexpr const char* kName = "the result";
  if (!like.can_make_more()) {
    device = like.device;
    allocate_own(wanted);
    return;
  }
  const char* dtype = wanted.is_bool ? "bool" : dtype_name(wanted.type);
  Extents stored{};
  for (int i = 0; i < wanted.dimensions; ++i) stored[wanted.order[i]] = wanted.shape[i];
  if (like.is_plain_tensor_) {
    const bool has_same_dtype = wanted.type == like.type && wanted.is_bool == like.is_bool;
    object = Torch::empty(like, tuple_of(wanted.shape, wanted.dimensions),
                          tuple_of(element_strides_of(wanted), wanted.dimensions), has_same_dtype ? nullptr : dtype);
    if (read_plain_tensor(kName, stream, true)) return;
  } else if (std::is_sorted(wanted.order.begin(), wanted.order.begin() + wanted.dimensions) && like.is_numpy() &&
             !wanted.is_bool && wanted.type != Type::bf16) {
    object = numpy_empty(tuple_of(stored, wanted.dimensions), numpy_dtypes[&dtype_of(wanted.type) - kDtypes]);
  } else {
    object = frameworks().attr("empty")(like.object, tuple_of(stored, wanted.dimensions), dtype,
                                        tuple_of(wanted.order, wanted.dimensions));
  }
  read(kName, stream);
}

bool Array::is_dense() const {
  for (Index i = dimensions - 1, stride = size_of(type); i >= 0; stride *= shape[i--]) {
    if (shape[i] != 1 && strides[i] != stride) return false;
  }
  return native;
}

void Array::mark_written() const {
  if (is_plain_tensor_) return Torch::mark_written(object);
  if (!is_numpy()) frameworks().attr("mark_written")(object);
}

bool Array::can_make_more() const {
  return is_numpy() || is_plain_tensor_ || nb::cast<bool>(frameworks().attr("is_mutable")(object));
}

void Array::read(const char* name, std::optional<Stream>& stream) {
  if (Py_IS_TYPE(object.ptr(), numpy_array_type())) {
    read_buffer(name);
  } else if (!read_plain_tensor(name, stream, false)) {
    if (PyObject_TypeCheck(object.ptr(), numpy_array_type()) != 0) {
      refuse_loss(object, name);
      read_buffer(name);
    } else {
      nb::isinstance<Recorded>(object) ? read_recorded() : read_exported(name, stream);
    }
  }
  auto address_bits = reinterpret_cast<std::uintptr_t>(data);
  for (int i = 0; i < dimensions; ++i) address_bits |= shape[i] > 1 ? strides[i] : 0;
  native = native && (address_bits & (alignment_of(type) - 1)) == 0;
}

void Array::ReleaseBuffer::operator()(Py_buffer* buffer) const {
  PyBuffer_Release(buffer);
  delete buffer;
}

void Array::read_buffer(const char* name) {
  buffer_.reset(new Py_buffer{});
  if (PyObject_GetBuffer(object.ptr(), buffer_.get(), PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    refuse_dtype(object, name);
  }
  check_dimensions(buffer_->ndim, name);
  data = static_cast<std::byte*>(buffer_->buf);
  dimensions = buffer_->ndim;
  std::copy_n(buffer_->shape, dimensions, shape.begin());
  std::copy_n(buffer_->strides, dimensions, strides.begin());
  writable = buffer_->readonly == 0;

  std::string_view format = buffer_->format;
  native = format[0] != (std::endian::native == std::endian::little ? '>' : '<');
  const auto among = [&](std::string_view letters) { return std::ranges::count(letters, format[0]) != 0; };
  if (among("<>=@")) format.remove_prefix(1);
  if (!among("?BHILQbhilqefdZ")) refuse_dtype(object, name);
  type = find_type(among("BHILQ")   ? Code::UInt
                   : among("bhilq") ? Code::Int
                   : among("Z")     ? Code::Complex
                   : among("?")     ? Code::Bool
                                    : Code::Float,
                   buffer_->itemsize, object, name);
  is_bool = among("?");
}

bool Array::read_plain_tensor(const char* name, std::optional<Stream>& stream, bool is_new) {
  nb::dlpack::dltensor tensor;
  if (!Torch::describe(object, is_new, tensor)) return false;
  if (tensor.device.device_type == nb::device::cuda::value) {
    const Stream own = is_new ? *stream : Torch::current_stream(tensor.device);
    if (stream && stream->handle() != own.handle()) return false;
    stream = own;
    device = Device::cuda(tensor.device.device_id);
  }
  read_dltensor(tensor, name);
  return is_plain_tensor_ = true;
}

void Array::read_exported(const char* name, std::optional<Stream>& stream) {
  const auto handle = [](Stream given) { return nb::cast(reinterpret_cast<std::uintptr_t>(given.handle())); };
  const nb::object exported = frameworks().attr("export")(object, name, stream ? handle(*stream) : nb::none());
  capsule_ = exported[0];
  writable = nb::cast<bool>(exported[2]);
  if (!exported[1].is_none()) {
    stream = stream_at(exported[1]);
    needs_waiting = nb::cast<bool>(exported[3]);
  }
  if (nb::isinstance<nb::dict>(capsule_)) return read_interface(capsule_, name, stream);
  if (nb::isinstance<nb::tuple>(capsule_))
    return read_cuda_array(nb::cast<std::uintptr_t>(capsule_[0]), nb::cast<int>(capsule_[1]));
  const bool is_versioned = PyCapsule_IsValid(capsule_.ptr(), "dltensor_versioned") != 0;
  const void* managed = PyCapsule_GetPointer(capsule_.ptr(), is_versioned ? "dltensor_versioned" : "dltensor");
  if (managed == nullptr) throw nb::python_error();
  const auto* versioned = static_cast<const VersionedTensor*>(managed);
  if (is_versioned && versioned->major != 1)
    fail(ErrorCode::type, name, " has version ", versioned->major, " of DLPack, but must have version 1");
  // What is written to a copy would be lost.
  if (is_versioned && (versioned->flags & (VersionedTensor::kReadOnly | VersionedTensor::kIsCopied)) != 0)
    writable = false;
  const auto& tensor = is_versioned ? versioned->tensor : *static_cast<const nb::dlpack::dltensor*>(managed);
  if (!exported[1].is_none()) device = Device::cuda(tensor.device.device_id);
  read_dltensor(tensor, name);
}

void Array::read_dltensor(const nb::dlpack::dltensor& tensor, const char* name) {
  check_dimensions(tensor.ndim, name);
  if (tensor.dtype.bits % 8 != 0 || tensor.dtype.lanes != 1) refuse_dtype(object, name);
  type = find_type(static_cast<Code>(tensor.dtype.code), tensor.dtype.bits / 8, object, name);
  is_bool = static_cast<Code>(tensor.dtype.code) == Code::Bool;
  data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  dimensions = tensor.ndim;
  std::copy_n(tensor.shape, dimensions, shape.begin());
  if (tensor.strides == nullptr) return set_dense_strides();
  for (int i = 0; i < dimensions; ++i)
    strides[i] = static_cast<Index>(static_cast<std::uint64_t>(tensor.strides[i]) * size_of(type));
}

/// The fields are those of __cuda_array_interface__, with the dtype's name in place of the typestr.
void Array::read_interface(nb::handle fields, const char* name, std::optional<Stream>& stream) {
  const nb::object extents = fields["shape"];
  check_dimensions(static_cast<Index>(nb::len(extents)), name);
  dimensions = static_cast<int>(nb::len(extents));
  is_bool = nb::cast<std::string>(fields["dtype"]) == "bool";
  type = is_bool ? Type::u8 : type_named(nb::cast<std::string>(fields["dtype"]));
  data = reinterpret_cast<std::byte*>(nb::cast<std::uintptr_t>(fields["data"]));  // NOLINT(performance-no-int-to-ptr)
  for (int i = 0; i < dimensions; ++i) shape[i] = nb::cast<Index>(extents[i]);
  set_dense_strides();
  for (int i = 0; i < dimensions && !fields["strides"].is_none(); ++i)
    strides[i] = nb::cast<Index>(fields["strides"][i]);
  // A dry run plays a GPU, on which the bindings read the fewest values.
  device = Device::cuda();
  if (is_dry_run) return;
  // An empty array may have no address.
  device = data == nullptr ? Device::best() : Device::of(data);
  if (!device.is_cuda())
    fail(ErrorCode::device, name, " has a __cuda_array_interface__, but its data is in no memory that a GPU reaches");
  if (const nb::object own = fields["stream"]; !own.is_none() && stream_at(own).handle() != stream->handle()) {
    const Stream producer = stream_at(own);
    const nb::gil_scoped_release release;
    synchronize(device, producer);
  }
}

void Array::set_dense_strides() {
  for (Index i = dimensions - 1, stride = size_of(type); i >= 0; --i) {
    strides[i] = stride;
    // The library refuses a size that this would overflow for.
    stride = static_cast<Index>(static_cast<std::uint64_t>(stride) * shape[i]);
  }
}

void Array::read_recorded() {
  const auto& recorded = nb::cast<const Recorded&>(object);
  is_recorded = true;
  data = recorded.image.row(0);
  type = recorded.image.type();
  is_bool = recorded.is_bool;
  device = recorded.image.device();
  dimensions = recorded.dimensions;
  shape = recorded.shape;
  strides = recorded.strides;
}

void Array::read_cuda_array(std::uintptr_t handle, int device_index) {
  device = Device::cuda(device_index);
  texels = TexelArray::wrap(reinterpret_cast<cudaArray*>(handle), device);  // NOLINT(performance-no-int-to-ptr)
  type = texels.type();
  const Index depth = texels.shape().depth;
  if (depth > 0) shape[dimensions++] = depth;
  shape[dimensions++] = texels.height();
  shape[dimensions++] = texels.width();
  if (depth > 0 || texels.channels() > 1) shape[dimensions++] = texels.channels();
  set_dense_strides();
}

void Array::allocate_own(const NewArray& wanted) {
  type = wanted.type;
  is_bool = wanted.is_bool;
  dimensions = wanted.dimensions;
  shape = wanted.shape;
  const Extents element_strides = element_strides_of(wanted);
  std::size_t extents[kMaxDimensions] = {};
  std::size_t bytes = size_of(type);
  for (int i = 0; i < dimensions; ++i) {
    extents[i] = shape[i];
    strides[i] = element_strides[i] * size_of(type);
    bytes *= extents[i];
  }
  auto buffer = std::make_unique<Buffer>(bytes, device);
  data = static_cast<std::byte*>(buffer->data());
  const nb::capsule owner(buffer.release(), [](void* owned) noexcept { delete static_cast<Buffer*>(owned); });
  const nb::dlpack::dtype dtype{static_cast<std::uint8_t>(is_bool ? Code::Bool : dtype_of(type).code),
                                static_cast<std::uint8_t>(8 * size_of(type)), 1};
  const int device_type = device.is_cuda() ? nb::device::cuda::value : nb::device::cpu::value;
  object = nb::cast(nb::ndarray<nb::array_api>(data, dimensions, extents, owner, element_strides.data(), dtype,
                                               device_type, device.index()));
}

}  // namespace opp::python
