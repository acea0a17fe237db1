#pragma once

// Template matching. The source and the pattern become planes of bytes or of doubles, one under the other, and the
// source's get their border: all at once for a GPU, and a tile at a time for the CPU. The kernels sum the products.
//
// The other sums of bytes come from integral images, and all are exact. For wider types, each window has moments of its
// own, which also tell whether rounding may have spoilt its sum of products. Such a window is summed again by itself.

#include "core/any_type.hpp"
#include "core/elementary.hpp"
#include "core/window_job.hpp"
#include "opp/window.hpp"
#include "ops/filter/fourier.hpp"
#include "ops/statistics/window_moments.hpp"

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
    const auto channel = static_cast<int>(y / rows);
    const s64 from_x = x - left;
    const s64 from_y = y - channel * rows - top;
    const bool is_inside = from_x >= 0 && from_x < size.width && from_y >= 0 && from_y < size.height;
    const u8* element = is_inside ? src.row(from_y) + (from_x * channels + channel) * element_bytes : nullptr;
    if constexpr (sizeof(Sample) == 1) {
      planes.row(y)[x] = is_inside ? *element : 0;
    } else {
      const double pivot = pivots == nullptr ? 0 : pivot_of(pivots + channel * element_bytes, type);
      reinterpret_cast<double*>(planes.row(y))[x] = (is_inside ? read_as<double>(element, type) : 0) - pivot;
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
  ItemPointer<const u8> pivots;
  SinkRows planes;
};

/// What a score is made of. Where means are removed, each is multiplied by the area, which keeps integers whole.
struct Evidence {
  friend OPP_HD Evidence operator+(const Evidence& a, const Evidence& b) {
    return {a.numerator + b.numerator, a.window_energy + b.window_energy, a.pattern_energy + b.pattern_energy};
  }

  /// The correlation, the covariance or the squared distance.
  double numerator;
  double window_energy;
  double pattern_energy;
};

/// How the products of wide types were summed.
struct Summation {
  /// What the source's values lost.
  double level;
  /// The square of the rounding error is under 2^-104 of the pattern's sum of squares, times `growth` windows' sums of
  /// squares plus `spill`. That is what a Fourier transform brings in from the rest of its tile.
  double growth;
  double spill = 0;
  /// A window whose sum of squares reaches this may hold values that were left out.
  double ceiling = kInfinite<double>;
};

struct Recount {
  Moments window;
  Moments pattern;
  /// The sum of the products, or of the squared differences.
  double terms;
};

struct Scoring {
  OPP_HD bool has_pivot() const { return centred != 0 || is_distance; }
  OPP_HD bool needs_moments() const { return has_pivot() || normalizes; }

  /// For exact sums: the products of all planes, to which add_moments() adds the rest of each.
  OPP_HD Evidence of_product(double product) const { return {product * (weight - distant * (weight + 2)), 0, 0}; }

  OPP_HD void add_moments(Evidence& evidence, Moments window, Moments pattern) const {
    const double sum = centred * window.sum;
    const double pattern_sum = centred * pattern.sum;
    evidence.numerator += distant * (window.squares + pattern.squares) - sum * pattern_sum;
    evidence.window_energy += larger(weight * window.squares - sum * sum, 0.0);
    evidence.pattern_energy += larger(weight * pattern.squares - pattern_sum * pattern_sum, 0.0);
  }

  OPP_HD double energy_of(const PivotedMoments& values) const {
    return centred != 0 ? values.moments.spread(area) : values.about(0, area).squares;
  }

  /// For rounded sums: the numerator of one plane, or NaN if it needs recount(). It has no branches, so that loops over
  /// it vectorise.
  OPP_HD double numerator_of(double product, const Summation& summation, const PivotedMoments& window,
                             const PivotedMoments& pattern) const {
    const Moments w = window.about(summation.level, area);
    const Moments p = pattern.moments;
    const double distance = w.squares + p.squares - 2 * product;
    const double numerator = is_distance ? distance : weight * product - centred * w.sum * p.sum;
    const double squares = is_distance ? w.squares + p.squares + window.moments.squares : 0;
    const double error = ((summation.growth * w.squares + summation.spill) * p.squares * (weight * weight) +
                          summation.growth * squares * squares) *
                         0x1p-104;
    const double scale_of_error = is_distance    ? distance * distance
                                  : centred != 0 ? window.moments.spread(area) * p.spread(area)
                                                 : w.squares * p.squares;
    const bool is_sound =
        ((error < tolerance * tolerance * scale_of_error) | (error == 0)) & (w.squares < summation.ceiling);
    const Moments rest = centred != 0 ? window.moments : w;
    const bool is_blank = (rest.squares == 0) & (rest.sum == 0);
    const double if_blank = is_distance ? p.squares : 0 * p.squares;
    const bool fits = larger(std::fabs(window.pivot), std::fabs(pattern.pivot)) <= largest_pivot;
    return fits & (is_blank | is_sound) ? (is_blank ? if_blank : numerator) : kNotANumber<double>;
  }

  /// A NaN or an infinity in a window leaves it no normalised score, which needs no second look.
  OPP_HD bool needs_recount(double numerator, const PivotedMoments& window) const {
    return std::isnan(numerator) && !(normalizes && std::isnan(window.moments.squares));
  }

  /// The sums of one plane of one window, from the images themselves, over every `stride`th column from `first` on.
  OPP_HD Recount sum_again(const PaddedImage& src, const PaddedImage& pattern, s64 x, s64 y, int channel, int first = 0,
                           int stride = 1) const {
    Recount sums{};
    visit_anywhere(RealTypes{}, src.type, [&]<class T>(T) {
      const T pivot = centred != 0 ? src.at<T>(x, y, channel) : T{};
      const T pattern_pivot = centred != 0 ? pattern.at<T>(0, 0, channel) : T{};
      for (s64 j = 0; j < pattern.size.height && !std::isnan(sums.terms); ++j) {
        const T* taps = reinterpret_cast<const T*>(pattern.rows.row(j)) + channel;
        OPP_UNROLL_BY(1)
        for (s64 i = first; i < pattern.size.width; i += stride) {
          const T value = src.at<T>(x + i, y + j, channel);
          const T tap = taps[i * pattern.channels];
          const double a = difference_of(value, pivot);
          const double b = difference_of(tap, pattern_pivot);
          const double apart = difference_of(value, tap);
          sums.window.add(a);
          sums.pattern.add(b);
          sums.terms += is_distance ? apart * apart : a * b;
        }
      }
    });
    return sums;
  }

  OPP_HD Evidence evidence_of(const Recount& sums) const {
    const auto& [w, p, terms] = sums;
    if (centred == 0) return {terms, w.squares, p.squares};
    return {area * terms - w.sum * p.sum, w.spread(area), p.spread(area)};
  }

  OPP_HD Evidence recount(const PaddedImage& src, const PaddedImage& pattern, s64 x, s64 y, int channel) const {
    return evidence_of(sum_again(src, pattern, x, y, channel));
  }

  OPP_HD double score(const Evidence& evidence) const {
    const double above = evidence.numerator;
    const double below = normalizes ? std::sqrt(evidence.window_energy * evidence.pattern_energy) : weight;
    const double limit = normalizes && !is_distance ? 1 : kInfinite<double>;
    const double without_norm = std::isnan(above) ? above : above == 0 ? undefined_if_equal : undefined;
    return below == 0 ? without_norm : clamped(above / below, -limit, limit) * scale;
  }

  /// 1 and the area if means are removed, or else 0 and 1.
  double centred;
  double weight;
  double area;
  /// The error that a numerator may have, as a part of the distance, or else of the product of the two norms.
  double tolerance;
  /// Integers beyond this have been rounded on their way to doubles.
  double largest_pivot;
  bool is_distance;
  /// The same as 1 or 0, because a loop that chooses by a bool is not vectorised.
  double distant;
  bool normalizes;
  double scale;
  double undefined;
  double undefined_if_equal;
};

/// The images as they were given. A window starts at its score's place in src.
struct MatchSources {
  PaddedImage src;
  PaddedImage pattern;
  int element_bytes;

  /// What a plane of the pattern has lost.
  OPP_HD double pivot(const Scoring& scoring, int channel) const {
    const bool has_one = src.type != Type::u8 && scoring.has_pivot();
    return has_one ? pivot_of(pattern.rows.first + channel * element_bytes, src.type) : 0;
  }
};

struct MatchJob : Scoring {
  OPP_HD Moments pattern_moments(int plane) const { return {pattern_sums[plane], pattern_sums[plane + pattern_count]}; }

  /// For bytes. Sum is the type of the integral images, u32 or double.
  template <class Sum>
  OPP_HD void add_plane(Evidence& evidence, int plane, s64 x, s64 y) const {
    const auto corner = [&](const SourceRows& rows, int i, int j) {
      return reinterpret_cast<const Sum*>(rows.row(plane * plane_rows + y + j))[x + i];
    };
    const auto window = [&](const SourceRows& rows) {
      return static_cast<double>(static_cast<Sum>((corner(rows, width, height) - corner(rows, 0, height)) -
                                                  (corner(rows, width, 0) - corner(rows, 0, 0))));
    };
    add_moments(evidence, {window(sums), window(squares)}, pattern_moments(plane));
  }

  MatchSources sources;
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
  /// What wider types have in place of those two, unless the score is a plain correlation that needs no check.
  WindowMoments windows;
  /// The sum of each plane. That of its squares is so many further on.
  ItemPointer<const double> pattern_sums;
  s64 pattern_count;
  /// The channels that are written, and the planes that each has.
  int results;
  int planes_each;
  SinkRows dst;
  Size size;
  Type dst_type;
  int dst_channels;
};

namespace cpu {
/// It makes the planes and the windows' sums a tile at a time, so the job has none.
void match(const MatchJob& job, const ConstImageView& pattern_planes);
/// Scoring::recount(), compiled once for all instruction sets.
Evidence recount(const MatchJob& job, s64 x, s64 y, int channel);
}  // namespace cpu

namespace cuda {
void match(const MatchJob& job, Stream stream);
/// The transforms for these windows, unless it is quicker to sum their products directly.
std::optional<FourierTiling> transforms_for(const WindowJob& windows);
void match_by_transforms(const MatchJob& job, const WindowJob& windows, const FourierTiling& tiling,
                         const ConstImageView& pattern_planes, Stream stream);
/// One launch, which scores each channel by itself. It does nothing, and returns false, if planes would be quicker.
/// `late_shift` is that of match_whole_scores().
bool match_directly(const WindowJob& job, const Scoring& scoring, const MatchSources& sources,
                    std::optional<int> late_shift, Stream stream);
}  // namespace cuda

}  // namespace opp
