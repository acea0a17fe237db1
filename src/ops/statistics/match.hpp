#pragma once

// Template matching. The source and the pattern become planes of bytes or of doubles, one under the other, and the
// source's get their border: all at once for a GPU, and a tile at a time for the CPU. The kernels sum the products;
// all other sums come from integral images.

#include "core/any_type.hpp"
#include "core/elementary.hpp"
#include "core/window_job.hpp"
#include "opp/window.hpp"

namespace opp {

/// The GPU's kernels make whole blocks of results, and may read this far past a plane's end.
inline constexpr Size kMatchSlack{64 + 8, 8};

/// What a channel loses, so that a large mean does not drown its variance: the pattern's first `element`, if it is
/// finite.
OPP_HD double pivot_of(const u8* element, Type type) {
  const auto first = read_as<double>(element, type);
  return std::isfinite(first) ? first : 0;
}

/// Makes the planes. y counts the rows of all.
template <class Sample>
struct MakePlanes {
  OPP_HD void operator()(s64 x, s64 y) const {
    const int channel = int{y >= rows} + int{y >= 2 * rows} + int{y >= 3 * rows};
    const s64 from_x = x - left;
    const s64 from_y = y - channel * rows - top;
    const bool is_inside = from_x >= 0 && from_x < size.width && from_y >= 0 && from_y < size.height;
    const u8* element = is_inside ? src.row(from_y) + (from_x * channels + channel) * element_bytes : nullptr;
    if constexpr (sizeof(Sample) == 1) {
      planes.row(y)[x] = is_inside ? *element : 0;
    } else {
      const double pivot = pivots == nullptr ? 0 : pivot_of(pivots + channel * element_bytes, type);
      const double value = (is_inside ? read_as<double>(element, type) : 0) - pivot;
      reinterpret_cast<double*>(planes.row(y))[x] = value;
      if (finite.first != nullptr) reinterpret_cast<double*>(finite.row(y))[x] = std::isfinite(value) ? value : 0;
    }
  }

  SourceRows src;
  Size size;
  Type type;
  int element_bytes;
  int channels;
  s64 left;
  s64 top;
  /// Of one plane.
  s64 rows;
  /// The pattern's first pixel, or null if there are no pivots.
  const u8* pivots;
  SinkRows planes;
  /// The same without what would spoil the rest of an integral image.
  SinkRows finite;
};

/// What a score is made of. Where means are removed, each is multiplied by the area, which keeps integers whole.
struct Evidence {
  double product;
  double window_energy;
  double pattern_energy;
};

/// The sum and the sum of squares of one plane of a window or of the pattern.
struct Moments {
  double sum;
  double squares;
};

struct Scoring {
  OPP_HD Evidence of_product(double product) const { return {product * weight, 0, 0}; }

  /// `largest` is the sum that the window's squares were taken from. Less than its rounding is flat.
  OPP_HD void add_moments(Evidence& evidence, Moments window, Moments pattern, double largest) const {
    const double sum = centred * window.sum;
    const double pattern_sum = centred * pattern.sum;
    const double energy = weight * window.squares - sum * sum;
    const double pattern_energy = weight * pattern.squares - pattern_sum * pattern_sum;
    evidence.product -= sum * pattern_sum;
    evidence.window_energy += energy > noise * weight * largest ? energy : 0;
    evidence.pattern_energy += larger(pattern_energy, 0.0);
  }

  OPP_HD double score(const Evidence& evidence) const {
    const double distance = larger(evidence.window_energy + evidence.pattern_energy - 2 * evidence.product, 0.0);
    const double above = is_distance ? distance : evidence.product;
    const double below = normalizes ? std::sqrt(evidence.window_energy * evidence.pattern_energy) : weight;
    const double limit = normalizes && !is_distance ? 1 : kInfinite<double>;
    const double without_norm = std::isnan(above) ? above : above == 0 ? undefined_if_equal : undefined;
    return below == 0 ? without_norm : clamped(above / below, -limit, limit) * scale;
  }

  /// 1 and the area if means are removed, or else 0 and 1.
  double centred;
  double weight;
  double noise;
  bool is_distance;
  bool normalizes;
  double scale;
  double undefined;
  double undefined_if_equal;
};

struct MatchJob : Scoring {
  /// Sum is the type of the integral images, u32 or double.
  template <class Sum>
  OPP_HD void add_plane(Evidence& evidence, int plane, s64 x, s64 y) const {
    const auto corner = [&](const SourceRows& rows, int i, int j) {
      return reinterpret_cast<const Sum*>(rows.row(plane * plane_rows + y + j))[x + i];
    };
    const auto window = [&](const SourceRows& rows) {
      return static_cast<double>(static_cast<Sum>((corner(rows, width, height) - corner(rows, 0, height)) -
                                                  (corner(rows, width, 0) - corner(rows, 0, 0))));
    };
    add_moments(evidence, {window(sums), window(squares)}, {pattern_sums[2 * plane], pattern_sums[2 * plane + 1]},
                corner(squares, width, height));
  }

  SourceRows planes;
  s64 plane_rows;
  /// For bytes, its rows are padded with zeros to a multiple of 4.
  SourceRows pattern;
  int width;
  int height;
  bool is_of_bytes;
  Type sum_type;
  SourceRows sums;
  SourceRows squares;
  /// The sum and the sum of squares of each plane.
  const double* pattern_sums;
  /// The channels that are written, and the planes that each has.
  int results;
  int planes_each;
  SinkRows dst;
  Size size;
  Type dst_type;
  int dst_channels;
};

/// A job that reads the images as they are, and scores each channel by itself.
struct DirectMatch {
  Scoring scoring;
  SourceRows pattern;
  /// Whether each channel loses its pivot_of().
  bool has_pivot;
};

/// What the CPU makes the planes and the integral images from, a tile at a time. The job has none.
struct MatchSources {
  ConstImageView src;
  /// How far before the source the first window starts.
  Offset lead;
  /// What each channel loses.
  Array<double, 4> pivots;
  ConstImageView pattern_planes;
};

namespace cpu {
void match(const MatchJob& job, const MatchSources& sources);
}

namespace cuda {
void match(const MatchJob& job, Stream stream);
/// One launch. It does nothing, and returns false, if planes and integrals would be quicker.
bool match_directly(const WindowJob& job, const DirectMatch& match, Stream stream);
}  // namespace cuda

}  // namespace opp
