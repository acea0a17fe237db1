#pragma once

/// @file
/// Constants with a number for each channel.

#include <array>
#include <complex>
#include <initializer_list>
#include <span>
#include <vector>

#include "opp/export.hpp"

namespace opp {

/// A constant: one number for all channels, as in `114`, or one for each, as in `{124, 116, 104}`. It keeps every bit
/// of a 64-bit integer.
/// @code
/// const Scalar color = {124, 116, 104};
/// assert(color.count() == 3 && color[1].real() == 116 && color.exact(2).real() == 104);
/// @endcode
class OPP_API Scalar {
 public:
  /// The most numbers that it holds without allocating.
  static constexpr int kMaxValues = 4;

  Scalar() = default;
  /// Takes one real number as the `value` of all channels.
  Scalar(long double value) : values_{value} {}
  /// Takes one complex number as the `value` of all channels.
  Scalar(std::complex<double> value) : values_{value} {}
  /// Takes `values` with a number for each channel.
  Scalar(std::initializer_list<long double> values)
      : Scalar(std::span<const long double>(values.begin(), values.size())) {}
  /// Copies `values` with a number for each channel.
  explicit Scalar(std::span<const double> values);
  /// Copies `values` with a number for each channel, which may need all bits of a 64-bit integer.
  explicit Scalar(std::span<const long double> values);
  /// Copies `values` with a complex number for each channel.
  explicit Scalar(std::span<const std::complex<double>> values);
  /// Copies `values` with a complex number for each channel, whose parts may need all bits of a 64-bit integer.
  explicit Scalar(std::span<const std::complex<long double>> values);

  /// How many numbers were given.
  int count() const noexcept { return count_; }

  /// The value for the `channel` with this index.
  std::complex<long double> exact(int channel) const {
    return count_ > kMaxValues ? many_.at(channel) : values_.at(count_ == 1 ? 0 : channel);
  }
  /// The value for the `channel` with this index, rounded to doubles.
  std::complex<double> operator[](int channel) const { return std::complex<double>(exact(channel)); }

 private:
  std::array<std::complex<long double>, kMaxValues> values_{};
  std::vector<std::complex<long double>> many_;
  int count_ = 1;
};

}  // namespace opp
