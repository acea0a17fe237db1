#pragma once

// The two ways in which the CPU sums a pattern's products with each window of a tile.

#include <vector>

#include "core/elementary.hpp"
#include "opp/memory.hpp"

namespace opp::cpu {

/// The sums are made in whole blocks of up to this size. Their image must have room for that, and so must the tile.
inline constexpr Size kProductBlock{64, 4};

/// Adds to `products`, of f64, one term after another. The tile and the pattern are both of u8, or both of f64.
/// Bytes are read in pairs, so the rows of both have one more, which in the pattern is 0.
void add_products(const ConstImageView& tile, const ConstImageView& pattern, const ImageView& products,
                  std::vector<s32>& scratch);

/// What add_products() takes for each term, and a Spectrum for a whole tile, in the same unit.
constexpr double cost_of_term(bool is_of_bytes) { return is_of_bytes ? 1.0 / 32 : 1.0 / 8; }
double cost_of_transform(Size size);

/// A pattern's Fourier transform, with which a tile takes a time that does not grow with the pattern's area.
/// The pattern is real, so the upper part of a tile goes as the real part, and the lower part as the imaginary one.
struct Spectrum {
  static constexpr s64 kShortest = 32;

  /// The sides of `size` are powers of two from kShortest on, and the pattern, of f64, fits it.
  Spectrum(const ConstImageView& pattern, Size size);

  /// How many windows a tile has.
  static Size windows(Size size, Size pattern) {
    return {size.width - pattern.width + 1, 2 * (size.height - pattern.height + 1)};
  }

  /// Adds to `products` those of a whole tile of f64, and rounds them if both hold integers. The error is relative to
  /// all of the tile.
  void add_products(const ConstImageView& tile, bool is_of_integers, const ImageView& products, Image& scratch) const;

  Size size;
  Size pattern_size;
  /// The unit circle, in as many steps as the longer side has.
  std::vector<Complex<double>> turns;
  /// In an order that only the transforms know.
  Image values;
};

}  // namespace opp::cpu
