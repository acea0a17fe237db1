#pragma once

// Python's arrays as plain descriptions of memory.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <array>
#include <memory>
#include <optional>
#include <sstream>
#include <string_view>

#include "opp/opp.hpp"

namespace opp::python {

namespace nb = nanobind;
using Index = std::int64_t;

inline constexpr int kMaxDimensions = 4;
using Extents = std::array<Index, kMaxDimensions>;

template <class... Parts>
[[noreturn]] void fail(ErrorCode code, const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Error(code, message.str());
}

/// NumPy's name for a type that an array can have.
const char* dtype_name(Type type);
Type type_named(std::string_view name);

/// "(480, 640, 3)"
std::string shape_text(const Extents& shape, int dimensions);

/// Called once, when the extension is loaded.
void import_python_modules();

/// The module opp._frameworks, which knows how each library allocates, copies and orders its work.
nb::handle frameworks();

/// Whether a value is made only of types that hold nothing but what they show, and are on the host.
bool is_bare(nb::handle value, int depth = 0);

/// Raises if reading only the values of an argument would lose a mask or a gradient. It looks into tuples and lists.
void refuse_loss(nb::handle value, const char* name);

struct Array {
  /// Takes a NumPy array through the buffer protocol, which is the quickest way and allows any strides, and any other
  /// through DLPack. Sets `stream` to the caller's if the array is on a GPU and no earlier array has set it.
  Array(nb::handle source, const char* name, std::optional<Stream>& stream, bool takes_bool = false);

  /// A new array in memory of OPP's own, for the libraries that do not let others write into theirs.
  static nb::object allocate(const Extents& shape, int dimensions, Type type, Device device);

  /// A new NumPy array and its memory, in a fraction of the time that opp._frameworks takes.
  static std::pair<nb::object, void*> allocate_in_numpy(const nb::tuple& shape, Type type);

  bool is_numpy() const { return buffer_ != nullptr; }

  nb::object object;
  std::byte* data = nullptr;
  Type type = Type::u8;
  Device device;
  int dimensions = 0;
  Extents shape{};
  /// In bytes.
  Extents strides{};
  bool writable = true;
  /// False if the elements are misaligned or in the other byte order.
  bool native = true;
  /// Whether GPU work must finish before the call returns, because the array's library has no current stream.
  bool needs_waiting = false;
  /// Whether it is a Recorded, whose `data` is an address with no memory.
  bool is_recorded = false;
  /// For a CUDA array, which has no `data`. Its shape is HW, HWC or NHWC.
  TexelArray texels;

 private:
  void read_buffer(const char* name);
  void read_dlpack(const char* name, std::optional<Stream>& stream);
  void read_recorded();
  void read_cuda_array(std::uintptr_t handle, int device_index);

  bool takes_bool_;

  struct ReleaseBuffer {
    void operator()(Py_buffer* buffer) const;
  };

  std::unique_ptr<Py_buffer, ReleaseBuffer> buffer_;
  nb::ndarray<nb::ro> tensor_;
};

}  // namespace opp::python
