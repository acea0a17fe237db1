#include "options.hpp"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

namespace opp::python {

nb::object plain(nb::handle value) { return nb::hasattr(value, "tolist") ? value.attr("tolist")() : nb::borrow(value); }

double get_number(nb::handle value, const char* name) { return get<double>(value, name, "a number"); }

bool get_flag(nb::handle value, const char* name) {
  // NumPy's booleans are not Python's, so anything with a truth value will do, except text, where "no" would be true.
  if (nb::isinstance<nb::str>(value)) return get<bool>(value, name, "True or False");
  return static_cast<bool>(nb::bool_(value));
}

Index get_length(nb::handle value, const char* name) {
  constexpr Index kLimit = Index{1} << 48;
  if (PyIndex_Check(value.ptr()) == 0)
    fail(ErrorCode::type, name, " is ", nb::repr(value).c_str(), ", but must be an integer");
  const Index length = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  if (length < 0 || length > kLimit)
    fail(ErrorCode::size, name, " is ", nb::repr(value).c_str(), ", but must be from 0 to 2^48");
  return length;
}

void check_resize_limit(Size size) {
  if (std::max(size.width, size.height) > kMaxResizeLength)
    fail(ErrorCode::size, "width and height are ", size.width, " and ", size.height, ", but the limit is ",
         kMaxResizeLength);
}

std::optional<std::string_view> get_layout(nb::handle value) {
  if (value.is_none()) return std::nullopt;
  return get<std::string_view>(value, "layout", "a string such as 'HWC'");
}

Numbers::Numbers(nb::handle value, const char* name) : name_(name) {
  if (PyFloat_Check(value.ptr()) || PyLong_Check(value.ptr())) {
    values_.emplace_back(get_number(value, name));
    return;
  }
  const nb::object given = plain(value);
  constexpr const char* kExpected = "a number, or a sequence with one for each channel";
  if (PySequence_Check(given.ptr()) != 0) {
    values_ = get<std::vector<std::complex<double>>>(given, name, kExpected);
  } else {
    values_.push_back(get<std::complex<double>>(given, name, kExpected));
  }
}

void Numbers::check_count(int channels) const {
  if (!is_single() && std::ssize(values_) != channels) {
    fail(ErrorCode::channels, name_, " has ", values_.size(), " numbers for ", channels,
         " channels; give one number, or one for each channel");
  }
}

Scalar Numbers::scalar(int channel) const {
  return channel < 0 || is_single() ? Scalar(values_) : Scalar(values_[channel]);
}

Rounding get_rounding(nb::handle value) {
  return choose<Rounding>(value, "rounding", {"nearest_even", "nearest_away", "toward_zero", "nearest_toward_zero"});
}

Border get_border(nb::handle value) {
  return choose<Border>(value, "border", {"constant", "replicate", "wrap", "mirror", "symmetric"});
}

Filter get_filter(nb::handle value) {
  return choose<Filter>(value, "filter", {"nearest", "linear", "cubic", "lagrange", "lanczos3", "lanczos4", "area"});
}

Cubic get_cubic(nb::handle value) {
  const auto [b, c] = get<std::pair<double, double>>(value, "cubic", "a pair (b, c)");
  return {b, c};
}

Precision get_precision(nb::handle value) { return choose<Precision>(value, "precision", {"exact", "fast"}); }

PixelFormat get_format(nb::handle value, const char* name) {
  return choose<PixelFormat>(value, name, {"gray", "rgb", "bgr", "rgba", "bgra", "nv12"});
}

ColorOptions get_color_options(nb::handle matrix, nb::handle range) {
  ColorOptions options{.range = choose<ColorRange>(range, "range", {"limited", "full"})};
  if (nb::isinstance<nb::str>(matrix)) {
    constexpr ColorMatrix kMatrices[] = {ColorMatrix::bt601(), ColorMatrix::bt709(), ColorMatrix::bt2020()};
    options.matrix = kMatrices[choose<int>(matrix, "matrix", {"bt601", "bt709", "bt2020"})];
  } else {
    std::tie(options.matrix.kr, options.matrix.kb) =
        get<std::pair<double, double>>(matrix, "matrix", "a name such as 'bt709', or a pair (kr, kb)");
  }
  return options;
}

ResizeOptions get_resize_options(nb::handle filter, nb::handle antialias, nb::handle centers, nb::handle cubic,
                                 nb::handle pass_order) {
  return {.filter = get_filter(filter),
          .antialias = get_flag(antialias, "antialias"),
          .centers = choose<Centers>(centers, "centers", {"half_pixel", "origin", "corners"}),
          .cubic = get_cubic(cubic),
          .pass_order = choose<PassOrder>(pass_order, "pass_order", {"automatic", "horizontal_first"})};
}

Type get_type(Call& call, nb::handle dtype, nb::handle out, Type otherwise) {
  if (!dtype.is_none()) return type_named(nb::cast<std::string_view>(frameworks().attr("dtype_name")(dtype)));
  return out.is_none() ? otherwise : call.array(out, "out").type;
}

}  // namespace opp::python
