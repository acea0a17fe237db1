#pragma once

// Python's strings and numbers as OPP's options.

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <initializer_list>
#include <span>
#include <vector>

#include "call.hpp"

namespace opp::python {

[[noreturn]] void refuse_value(nb::handle value, const char* name, std::string_view expected);

/// Arguments are converted one by one, and not by nanobind, so that an error names the argument.
template <class T>
T get(nb::handle value, const char* name, const char* expected) {
  refuse_loss(value, name);
  T result{};
  if (!nb::try_cast(value, result)) refuse_value(value, name, expected);
  return result;
}

/// Python's own numbers and lists for an array's, or for an array with no dimensions.
nb::object plain(nb::handle value);

/// One number for both axes, or a pair.
template <class T>
std::array<T, 2> get_pair(nb::handle value, const char* name, const char* expected) {
  const nb::object given = plain(value);
  T both{};
  return nb::try_cast(given, both) ? std::array{both, both} : get<std::array<T, 2>>(given, name, expected);
}

Size get_window(nb::handle value, const char* name = "window");
int get_int(nb::handle value, const char* name);
std::optional<double> get_optional_number(nb::handle value, const char* name);
double get_number(nb::handle value, const char* name);
bool get_flag(nb::handle value, const char* name);
/// A length in pixels, which is not negative.
Index get_length(nb::handle value, const char* name);
/// Refuses a size that the library would, before a result of that size is allocated.
void check_resize_limit(Size size);
bool is_volume_layout(std::optional<std::string_view> letters);
/// Refuses that of a volume.
std::optional<std::string_view> get_layout(nb::handle value);
/// For a function that takes volumes too.
std::optional<std::string_view> get_any_layout(nb::handle value);

/// 4 or 8 for images, and 6, 18 or 26 for volumes; or `usual` for None.
Connectivity get_connectivity(nb::handle value, const Images& from, Connectivity usual = Connectivity::eight);
/// From None, one number, or one for each axis with x first.
VoxelSize get_spacing(nb::handle value, const Images& from);

/// One number for all three axes, or one for each.
template <class T>
std::array<T, 3> get_triple(nb::handle value, const char* name, const char* expected) {
  const nb::object given = plain(value);
  T all{};
  return nb::try_cast(given, all) ? std::array{all, all, all} : get<std::array<T, 3>>(given, name, expected);
}

/// Keeps every bit of a 64-bit integer.
long double get_exact_number(nb::handle value, const char* name);

/// Throws unless `count` is 1, or `channels`.
void check_number_count(const char* name, Index count, int channels);

/// One number, or a sequence of them. Unlike a Scalar it may be longer than 4, for planar images.
class Numbers {
 public:
  Numbers(nb::handle value, const char* name);

  /// Throws unless there is one number, or one for each channel.
  void check_count(int channels) const;
  Index count() const { return std::ssize(values_); }
  bool is_single() const { return count() == 1; }

  /// All of them, or the one for a channel that is not -1.
  Scalar scalar(int channel = -1) const;

 private:
  const char* name_;
  std::vector<std::complex<long double>> values_;
};

int position_among(nb::handle value, const char* name, std::span<const std::string_view> choices);

/// The enumerator whose position in `choices` the string has.
template <class Enum>
Enum choose(nb::handle value, const char* name, std::initializer_list<std::string_view> choices) {
  return static_cast<Enum>(position_among(value, name, {choices.begin(), choices.size()}));
}

Rounding get_rounding(nb::handle value);
Border get_border(nb::handle value);
/// A colour for `from`, such as that of a constant border.
Scalar get_fill(nb::handle value, const Images& from, const char* name = "fill");
Morphology get_morphology(nb::handle value);
Smoothing get_smoothing(nb::handle value);
Norm get_norm(nb::handle value);
Filter get_filter(nb::handle value);
Cubic get_cubic(nb::handle value);
Precision get_precision(nb::handle value);
PixelFormat get_format(nb::handle value, const char* name);
Transfer get_transfer(nb::handle value, const char* name = "transfer");
ColorMatrix get_matrix(nb::handle value);
ColorRange get_range(nb::handle value, const char* name);
ChromaSiting get_siting(nb::handle value, const char* name);
RawPacking get_packing(nb::handle value);
/// From a tuple of the matrix, the range, the chroma filter and siting, the transfer, the demosaicing, src_bits, the
/// black level and the packing.
ColorOptions get_color_options(nb::handle values);
inline Alpha get_alpha(nb::handle value) { return choose<Alpha>(value, "alpha", {"independent", "straight"}); }

ResizeOptions get_resize_options(nb::handle filter, nb::handle antialias, nb::handle centers, nb::handle cubic,
                                 nb::handle pass_order);

/// `dtype`, or out's if that is None, or else `otherwise`.
Type get_type(Call& call, nb::handle dtype, nb::handle out, Type otherwise);

/// Whether `dtype` is bool, or out's is if that is None.
bool asks_for_bool(Call& call, nb::handle dtype, nb::handle out);

/// That of `from`, for a function that only picks among its values. Throws if `dtype` is another.
Type get_unchanged_type(nb::handle dtype, const Images& from);

}  // namespace opp::python
