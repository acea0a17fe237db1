#include "array.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "recorded.hpp"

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

[[noreturn]] void refuse_dtype(nb::handle array, const char* name) {
  fail(ErrorCode::type, name, " has dtype ", nb::str(nb::getattr(array, "dtype", nb::none())).c_str(),
       ", which is not supported; convert it to an integer or float dtype, such as uint8 or float32");
}

Type find_type(Code code, Index bytes, nb::handle array, const char* name, bool takes_bool) {
  // Comparisons in every array library give bool. Elsewhere than in a mask, 1 would pass for a nearly black pixel.
  if (code == Code::Bool && (takes_bool || std::string_view(name) == "mask")) return Type::u8;
  for (const Dtype& dtype : kDtypes) {
    if (dtype.code == code && size_of(dtype.type) == bytes) return dtype.type;
  }
  refuse_dtype(array, name);
}

void check_dimensions(Index dimensions, const char* name) {
  if (dimensions < 1 || dimensions > kMaxDimensions)
    fail(ErrorCode::size, name, " has ", dimensions, " dimensions, but must have 1 to 4; reshape it");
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

const char* dtype_name(Type type) { return dtype_of(type).name; }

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

bool is_bare(nb::handle value, int depth) {
  PyObject* object = value.ptr();
  if (PyFloat_Check(object) || PyLong_Check(object) || PyUnicode_Check(object) || value.is_none() ||
      Py_IS_TYPE(object, numpy_array_type()))
    return true;
  if (depth == kMaxDimensions || (!PyTuple_Check(object) && !PyList_Check(object))) return false;
  return std::ranges::all_of(std::span(PySequence_Fast_ITEMS(object), PySequence_Fast_GET_SIZE(object)),
                             [&](PyObject* item) { return is_bare(item, depth + 1); });
}

void refuse_loss(nb::handle value, const char* name) {
  if (!is_bare(value)) frameworks().attr("refuse_loss")(value, name);
}

Array::Array(nb::handle source, const char* name, std::optional<Stream>& stream, bool takes_bool)
    : object(nb::borrow(source)), takes_bool_(takes_bool) {
  if (PyObject_TypeCheck(source.ptr(), numpy_array_type()) != 0) {
    refuse_loss(source, name);
    read_buffer(name);
  } else {
    nb::isinstance<Recorded>(source) ? read_recorded() : read_dlpack(name, stream);
  }
  auto address_bits = reinterpret_cast<std::uintptr_t>(data);
  for (int i = 0; i < dimensions; ++i) address_bits |= shape[i] > 1 ? strides[i] : 0;
  native = native && address_bits % alignment_of(type) == 0;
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
  format.remove_prefix(format.find_first_not_of("<>=@"));
  const auto among = [&](std::string_view letters) { return letters.find(format[0]) != std::string_view::npos; };
  if (!among("?BHILQbhilqefdZ")) refuse_dtype(object, name);
  type = find_type(among("BHILQ")   ? Code::UInt
                   : among("bhilq") ? Code::Int
                   : among("Z")     ? Code::Complex
                   : among("?")     ? Code::Bool
                                    : Code::Float,
                   buffer_->itemsize, object, name, takes_bool_);
}

void Array::read_dlpack(const char* name, std::optional<Stream>& stream) {
  const auto handle = [](Stream given) { return nb::cast(reinterpret_cast<std::uintptr_t>(given.handle())); };
  const nb::object exported = frameworks().attr("export")(object, name, stream ? handle(*stream) : nb::none());
  writable = nb::cast<bool>(exported[2]);
  if (!exported[1].is_none()) {
    stream =
        reinterpret_cast<CUstream_st*>(nb::cast<std::uintptr_t>(exported[1]));  // NOLINT(performance-no-int-to-ptr)
    needs_waiting = nb::cast<bool>(exported[3]);
  }
  if (nb::isinstance<nb::tuple>(exported[0]))
    return read_cuda_array(nb::cast<std::uintptr_t>(exported[0][0]), nb::cast<int>(exported[0][1]));
  tensor_ = nb::cast<nb::ndarray<nb::ro>>(exported[0]);
  if (!exported[1].is_none()) device = Device::cuda(tensor_.device_id());
  check_dimensions(static_cast<Index>(tensor_.ndim()), name);
  if (tensor_.dtype().bits % 8 != 0 || tensor_.dtype().lanes != 1) refuse_dtype(object, name);
  type = find_type(static_cast<Code>(tensor_.dtype().code), tensor_.dtype().bits / 8, object, name, takes_bool_);
  data = static_cast<std::byte*>(const_cast<void*>(tensor_.data()));
  dimensions = static_cast<int>(tensor_.ndim());
  for (int i = 0; i < dimensions; ++i) {
    shape[i] = static_cast<Index>(tensor_.shape(i));
    strides[i] = static_cast<Index>(static_cast<std::uint64_t>(tensor_.stride(i)) * size_of(type));
  }
}

void Array::read_recorded() {
  const auto& recorded = nb::cast<const Recorded&>(object);
  is_recorded = true;
  data = recorded.image.row(0);
  type = recorded.image.type();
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
  for (Index i = dimensions - 1, stride = size_of(type); i >= 0; stride *= shape[i--]) strides[i] = stride;
}

std::pair<nb::object, void*> Array::allocate_in_numpy(const nb::tuple& shape, Type type) {
  nb::object array = numpy_empty(shape, numpy_dtypes[&dtype_of(type) - kDtypes]);
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_WRITABLE) != 0) throw nb::python_error();
  void* data = buffer.buf;
  PyBuffer_Release(&buffer);
  return {std::move(array), data};
}

nb::object Array::allocate(const Extents& shape, int dimensions, Type type, Device device) {
  std::size_t extents[kMaxDimensions] = {};
  std::size_t bytes = size_of(type);
  for (int i = 0; i < dimensions; ++i) {
    extents[i] = shape[i];
    if (__builtin_mul_overflow(bytes, extents[i], &bytes))
      fail(ErrorCode::size, "a result of shape ", shape_text(shape, dimensions), " is too large");
  }
  auto buffer = std::make_unique<Buffer>(bytes, device);
  void* data = buffer->data();
  const nb::capsule owner(buffer.release(), [](void* owned) noexcept { delete static_cast<Buffer*>(owned); });
  const nb::dlpack::dtype dtype{static_cast<std::uint8_t>(dtype_of(type).code),
                                static_cast<std::uint8_t>(8 * size_of(type)), 1};
  const int device_type = device.is_cuda() ? nb::device::cuda::value : nb::device::cpu::value;
  return nb::cast(
      nb::ndarray<nb::array_api>(data, dimensions, extents, owner, nullptr, dtype, device_type, device.index()));
}

}  // namespace opp::python
