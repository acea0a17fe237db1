#include "options.hpp"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace opp::python {
namespace {

/// Nothing unless it is an integer, of Python's or of NumPy's, that 64 bits hold.
std::optional<long double> as_whole_number(nb::handle value) {
  std::int64_t with_sign = 0;
  std::uint64_t without_sign = 0;
  if (PyIndex_Check(value.ptr()) == 0) return std::nullopt;
  const nb::object number = PyLong_Check(value.ptr()) ? nb::borrow(value) : plain(value);
  if (!PyLong_Check(number.ptr())) return std::nullopt;
  if (nb::try_cast(number, with_sign)) return with_sign;
  if (nb::try_cast(number, without_sign)) return without_sign;
  return std::nullopt;
}

/// Nothing for bool. A loop gives the same dtype each time, and asking for its name takes a tenth of a small call.
std::optional<Type> type_of_dtype(nb::handle dtype) {
  static nb::handle last;
  static std::optional<Type> last_type;
  if (dtype.is(last)) return last_type;
  const nb::object name = frameworks().attr("dtype_name")(dtype);
  const auto text = nb::cast<std::string_view>(name);
  const std::optional<Type> type = text == "bool" ? std::nullopt : std::optional(type_named(text));
  last_type = type;
  std::exchange(last, dtype.inc_ref()).dec_ref();
  return type;
}

/// `out`, or the first of a list. It is None if there is no array.
nb::object first_of(nb::handle out) {
  return !PyList_Check(out.ptr()) ? nb::borrow(out) : nb::len(out) > 0 ? nb::object(out[0]) : nb::none();
}

}  // namespace

void refuse_value(nb::handle value, const char* name, std::string_view expected) {
  constexpr Index kLongest = 100;
  const nb::str text = nb::repr(value);
  const auto start = nb::steal<nb::str>(PyUnicode_Substring(text.ptr(), 0, kLongest));
  fail(ErrorCode::type, name, " is ", start.c_str(), nb::len(start) < nb::len(text) ? "..." : "", ", but must be ",
       expected);
}

nb::object plain(nb::handle value) {
  // A search for an attribute that fails takes a third of a microsecond.
  PyObject* object = value.ptr();
  if (PyLong_CheckExact(object) || PyFloat_CheckExact(object)) return nb::borrow(value);
  refuse_loss(value, "an argument");
  if (PyTuple_CheckExact(object) || PyList_CheckExact(object)) return nb::borrow(value);
  return nb::hasattr(value, "tolist") ? value.attr("tolist")() : nb::borrow(value);
}

double get_number(nb::handle value, const char* name) { return get<double>(value, name, "a number"); }

bool get_flag(nb::handle value, const char* name) {
  // NumPy's booleans are not Python's, so anything with a truth value will do, except text, where "no" would be true.
  if (nb::isinstance<nb::str>(value)) return get<bool>(value, name, "True or False");
  const int truth = PyObject_IsTrue(value.ptr());
  if (truth >= 0) return truth != 0;
  PyErr_Clear();
  refuse_value(value, name, "True or False");
}

Index get_length(nb::handle value, const char* name) {
  constexpr Index kLimit = Index{1} << 48;
  // CuPy's arrays with no dimensions, such as the count of label(), have no __index__.
  const nb::object given = PyIndex_Check(value.ptr()) != 0 ? nb::borrow(value) : plain(value);
  const Index length = PyNumber_AsSsize_t(given.ptr(), nullptr);
  if (PyErr_Occurred() != nullptr) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
    PyErr_Clear();
    refuse_value(value, name, "an integer");
  }
  if (length < 0 || length > kLimit)
    fail(ErrorCode::size, name, " is ", nb::repr(value).c_str(), ", but must be from 0 to 2^48");
  return length;
}

void check_resize_limit(Size size) {
  if (std::max(size.width, size.height) > kMaxResizeLength)
    fail(ErrorCode::size, "width and height are ", size.width, " and ", size.height, ", but the limit is ",
         kMaxResizeLength);
}

std::optional<std::string_view> get_any_layout(nb::handle value) {
  if (value.is_none()) return std::nullopt;
  return get<std::string_view>(value, "layout", "a string such as 'HWC'");
}

bool is_volume_layout(std::optional<std::string_view> letters) {
  return letters && letters->find("DHW") != std::string_view::npos;
}

std::optional<std::string_view> get_layout(nb::handle value) {
  const std::optional<std::string_view> letters = get_any_layout(value);
  if (is_volume_layout(letters)) {
    fail(ErrorCode::option, "layout is '", *letters, "', but this function takes no volumes; to work on each slice ",
         "by itself, pass the slices as a batch, such as 'NHW'");
  }
  return letters;
}

Connectivity get_connectivity(nb::handle value, const Images& from, Connectivity usual) {
  if (value.is_none()) return usual;
  const int neighbours = get_int(value, "connectivity");
  // An empty list has no layout.
  if (from.layout.is_volume() || from.parts().empty()) {
    if (neighbours == 6) return Connectivity::six;
    if (neighbours == 18) return Connectivity::eighteen;
    if (neighbours == 26) return Connectivity::twenty_six;
  }
  if (from.layout.is_volume() || (neighbours != 4 && neighbours != 8)) {
    fail(ErrorCode::option, "connectivity is ", neighbours, ", but must be ",
         from.layout.is_volume() ? "6, 18 or 26 for a volume" : "4 or 8 for an image");
  }
  return neighbours == 4 ? Connectivity::four : Connectivity::eight;
}

VoxelSize get_spacing(nb::handle value, const Images& from) {
  if (value.is_none() || from.parts().empty()) return {};
  if (from.layout.is_volume()) {
    const auto [x, y, z] = get_triple<double>(value, "spacing", "a number, or three (x, y, z)");
    return {x, y, z};
  }
  const auto [x, y] = get_pair<double>(value, "spacing", "a number, or a pair (x, y)");
  if (!(x > 0 && y > 0 && std::isfinite(x + y)))
    fail(ErrorCode::option, "spacing is ", nb::repr(value).c_str(), ", but each length must be positive and finite");
  return {x, y};
}

long double get_exact_number(nb::handle value, const char* name) {
  return as_whole_number(value).value_or(get_number(value, name));
}

Numbers::Numbers(nb::handle value, const char* name) : name_(name) {
  if (PyFloat_Check(value.ptr()) || PyLong_Check(value.ptr())) {
    values_.emplace_back(get_exact_number(value, name));
    return;
  }
  const auto add = [&](nb::handle number) {
    constexpr const char* kExpected = "a number, or a sequence with one for each channel";
    const std::optional<long double> whole = as_whole_number(number);
    std::complex<double> other;
    if (!whole && !nb::try_cast(number, other)) other = get<std::complex<double>>(value, name, kExpected);
    values_.push_back(whole ? std::complex<long double>(*whole) : other);
  };
  const nb::object given = plain(value);
  if (PySequence_Check(given.ptr()) == 0 || nb::isinstance<nb::str>(given)) {
    add(given);
  } else {
    for (const nb::handle number : given) add(number);
  }
}

void check_number_count(const char* name, Index count, int channels) {
  if (count != 1 && count != channels) {
    fail(ErrorCode::channels, name, " has ", count, " numbers for ", channels,
         " channels; give one number, or one for each channel");
  }
}

void Numbers::check_count(int channels) const { check_number_count(name_, count(), channels); }

Scalar Numbers::scalar(int channel) const {
  return channel < 0 || is_single() ? Scalar(values_) : Scalar(std::span(values_).subspan(channel, 1));
}

Size get_window(nb::handle value, const char* name) {
  const auto [width, height] = get_pair<Index>(value, name, "an integer, or a pair (width, height)");
  return {width, height};
}

int get_int(nb::handle value, const char* name) {
  return get<int>(value, name, PyLong_Check(value.ptr()) ? "an integer of up to 32 bits" : "an integer");
}

std::optional<double> get_optional_number(nb::handle value, const char* name) {
  return value.is_none() ? std::nullopt : std::optional(get_number(value, name));
}

Rounding get_rounding(nb::handle value) {
  return choose<Rounding>(value, "rounding", {"nearest_even", "nearest_away", "toward_zero", "nearest_toward_zero"});
}

Border get_border(nb::handle value) {
  return choose<Border>(value, "border", {"constant", "replicate", "wrap", "mirror", "symmetric"});
}

Scalar get_fill(nb::handle value, const Images& from, const char* name) {
  const Numbers numbers(value, name);
  for (const Images& part : from.parts()) numbers.check_count(part.channels());
  Scalar fill = numbers.scalar();
  if (!from.array->is_bool) return fill;
  std::vector<double> truths(fill.count());
  for (int c = 0; double& truth : truths) truth = fill[c++] != 0.0 ? 1 : 0;
  return Scalar(std::span<const double>(truths));
}

Morphology get_morphology(nb::handle value) {
  return choose<Morphology>(value, "operation",
                            {"erode", "dilate", "open", "close", "top_hat", "black_hat", "gradient"});
}

Smoothing get_smoothing(nb::handle value) {
  return choose<Smoothing>(value, "smoothing", {"sobel", "scharr", "prewitt"});
}

Norm get_norm(nb::handle value) { return choose<Norm>(value, "norm", {"l2", "l1", "infinity"}); }

Filter get_filter(nb::handle value) {
  return choose<Filter>(value, "filter", {"nearest", "linear", "cubic", "lagrange", "lanczos3", "lanczos4", "area"});
}

Cubic get_cubic(nb::handle value) {
  const auto [b, c] = get<std::pair<double, double>>(plain(value), "cubic", "a pair (b, c)");
  return {b, c};
}

Precision get_precision(nb::handle value) { return choose<Precision>(value, "precision", {"exact", "fast"}); }

int position_among(nb::handle value, const char* name, std::span<const std::string_view> choices) {
  std::string_view text;
  const bool is_string = nb::try_cast(value, text);
  if (const auto found = std::ranges::find(choices, text); found != choices.end())
    return static_cast<int>(found - choices.begin());
  std::string list;
  for (const std::string_view choice : choices) list += (list.empty() ? "'" : ", '") + std::string(choice) + "'";
  if (!is_string) refuse_value(value, name, "a string, one of " + list);
  fail(ErrorCode::option, name, " is '", text, "', but must be one of ", list);
}

PixelFormat get_format(nb::handle value, const char* name) {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> all(static_cast<int>(PixelFormat::bayer_gbrg) + 1);
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = name_of(static_cast<PixelFormat>(i));
    return all;
  }();
  return static_cast<PixelFormat>(position_among(value, name, names));
}

Transfer get_transfer(nb::handle value, const char* name) {
  return choose<Transfer>(value, name, {"srgb", "bt709", "linear", "bt1886", "pq", "hlg"});
}

ColorMatrix get_matrix(nb::handle value) {
  if (value.is_none()) return {};
  if (nb::isinstance<nb::str>(value)) {
    constexpr ColorMatrix kMatrices[] = {ColorMatrix::bt601(), ColorMatrix::bt709(), ColorMatrix::bt2020()};
    return kMatrices[choose<int>(value, "matrix", {"bt601", "bt709", "bt2020"})];
  }
  const auto [kr, kb] =
      get<std::pair<double, double>>(plain(value), "matrix", "a name such as 'bt709', or a pair (kr, kb)");
  return {kr, kb};
}

ColorRange get_range(nb::handle value, const char* name) {
  return choose<ColorRange>(value, name, {"limited", "full"});
}

ChromaSiting get_siting(nb::handle value, const char* name) {
  return choose<ChromaSiting>(value, name, {"left", "center", "top_left"});
}

RawPacking get_packing(nb::handle value) {
  return value.is_none() ? RawPacking::none
                         : static_cast<RawPacking>(1 + choose<int>(value, "packing", {"raw10", "raw12"}));
}

ColorOptions get_color_options(nb::handle values) {
  return {.matrix = get_matrix(values[0]),
          .range = get_range(values[1], "range"),
          .chroma_filter = choose<ChromaFilter>(values[2], "chroma_filter", {"box", "point", "linear"}),
          .chroma_siting = get_siting(values[3], "chroma_siting"),
          .transfer = get_transfer(values[4]),
          .demosaicing = choose<Demosaicing>(values[5], "demosaicing", {"malvar", "directional"}),
          .src_bits = get_int(values[6], "src_bits"),
          .packing = get_packing(values[8]),
          .black_level = get_int(values[7], "black_level")};
}

ResizeOptions get_resize_options(nb::handle filter, nb::handle antialias, nb::handle centers, nb::handle cubic,
                                 nb::handle pass_order) {
  return {.filter = get_filter(filter),
          .antialias = antialias.is_none() ? std::nullopt : std::optional(get_flag(antialias, "antialias")),
          .centers = choose<Centers>(centers, "centers", {"half_pixel", "origin", "corners"}),
          .cubic = get_cubic(cubic),
          .pass_order = choose<PassOrder>(pass_order, "pass_order", {"automatic", "horizontal_first"})};
}

Type get_type(Call& call, nb::handle dtype, nb::handle out, Type otherwise) {
  call.note_dtype(!dtype.is_none());
  if (dtype.is_none()) {
    const nb::object first = first_of(out);
    return first.is_none() ? otherwise : call.array(first, "out").type;
  }
  const std::optional<Type> type = type_of_dtype(dtype);
  if (!type && !call.may_give_bools()) {
    fail(ErrorCode::type, "dtype is bool, but this call gives numbers; ",
         "opp.convert(result, dtype=bool) tells which of them are not 0");
  }
  return type.value_or(Type::u8);
}

bool asks_for_bool(Call& call, nb::handle dtype, nb::handle out) {
  if (!dtype.is_none()) return !type_of_dtype(dtype);
  const nb::object first = first_of(out);
  return !first.is_none() && call.numbers(first, "out").is_bool;
}

Type get_unchanged_type(nb::handle dtype, const Images& from) {
  if (dtype.is_none() || from.parts().empty()) return from.type();
  if (const auto type = type_of_dtype(dtype);
      type != (from.array->is_bool ? std::nullopt : std::optional(from.type()))) {
    fail(ErrorCode::type, "dtype is ", type ? dtype_name(*type) : "bool", ", but this function only picks among src's ",
         from.array->dtype(), " values; leave dtype= away, and pass the result to opp.convert()");
  }
  return from.type();
}

}  // namespace opp::python
