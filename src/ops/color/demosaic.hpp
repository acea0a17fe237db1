#pragma once

// The arithmetic of demosaicing. A row of the mosaic has green, and one of red and blue: its own colour.

#include "core/border.hpp"
#include "core/rows.hpp"
#include "opp/color.hpp"

namespace opp {

using MosaicTypes = TypeSet<u8, u16, u32>;

/// Holds 28 samples' worth, with a sign.
template <class T>
using MosaicSum = std::conditional_t<sizeof(T) == 1, s16, std::conditional_t<sizeof(T) == 2, s32, s64>>;

/// Makes a mean of four samples that of two means, each rounded down: of the rows or of the columns. At most one member
/// has a bit, which is the lowest of each lane.
template <class Lanes>
struct Halving {
  /// What to take from the sum of four corners. Where both pairs are odd, the lost halves make one in that sum; where
  /// only one is, the sum is odd, and one less changes nothing.
  template <class At>
  OPP_HD Lanes loss_of_corners(const At& at) const {
    return static_cast<Lanes>(((at(-1, -1) ^ at(1, -1)) & rows) | ((at(-1, -1) ^ at(-1, 1)) & columns));
  }
  OPP_HD Lanes loss_of(Lanes pair) const { return static_cast<Lanes>(pair & (rows | columns)); }

  Lanes rows;
  Lanes columns;
};

/// The row's own colour, green, and the other colour. at(x, y) gives the samples around the pixel, up to 2 away.
/// Lanes is the narrowest integer that the sums fit, which tells a vectoriser so.
template <Demosaicing kMethod, bool kAtGreen, class Lanes, class At>
OPP_HD Array<Lanes, 3> demosaiced(const At& at, Lanes white, Halving<Lanes> halving) {
  const auto sum = [](auto value) { return static_cast<Lanes>(value); };
  const Lanes centre = at(0, 0);
  const Lanes across = sum(at(-1, 0) + at(1, 0));
  const Lanes down = sum(at(0, -1) + at(0, 1));
  const Lanes corners = sum(at(-1, -1) + at(1, -1) + at(-1, 1) + at(1, 1));
  const Lanes far_across = sum(at(-2, 0) + at(2, 0));
  const Lanes far_down = sum(at(0, -2) + at(0, 2));
  if constexpr (kMethod == Demosaicing::directional) {
    if (kAtGreen) return {sum(across >> 1), centre, sum(down >> 1)};
    const auto bend = [&](Lanes far) { return larger(sum(2 * centre - far), sum(far - 2 * centre)); };
    const Lanes first = bend(far_across) <= bend(far_down) ? across : down;
    const Lanes second = bend(far_across) < bend(far_down) ? across : down;
    return {centre, sum(sum(first + second - halving.loss_of(first)) >> 2),
            sum(sum(corners - halving.loss_of_corners(at)) >> 2)};
  } else {
    const auto sixteenths = [&](auto value) { return clamped(sum(sum(value + 8) >> 4), Lanes{0}, white); };
    if (kAtGreen) {
      const Lanes shared = sum(10 * centre - 2 * corners);
      return {sixteenths(shared + 8 * across - 2 * far_across + far_down), centre,
              sixteenths(shared + 8 * down - 2 * far_down + far_across)};
    }
    const Lanes bend = sum(4 * centre - far_across - far_down);
    return {centre, sixteenths(4 * (across + down) + 2 * bend), sixteenths(4 * corners + 3 * bend)};
  }
}

/// The samples around one of the pair of pixels at `start`, loaded in pairs so that a vector's lanes stay where they
/// are.
template <class T>
struct PairedSamples {
  using Pair = std::make_unsigned_t<MosaicSum<T>>;

  OPP_HD MosaicSum<T> operator()(int x, int y) const {
    Pair pair;
    __builtin_memcpy(&pair, rows[y + 2] + start + ((which + x) & ~1), sizeof(pair));
    return static_cast<MosaicSum<T>>(((which + x) & 1) == 0 ? pair & kHighest<T> : pair >> (8 * sizeof(T)));
  }

  const Array<const T*, 5>& rows;
  s64 start;
  int which;
};

/// Checked arguments that are not empty.
struct DemosaicJob {
  OPP_HD const u8* row(s64 y) const { return src.row(border_index(top + y, src_size.height, Border::mirror)); }
  OPP_HD s64 column(s64 x) const { return border_index(left + x, src_size.width, Border::mirror); }

  /// Whether dst's first channel is the own colour of its row y.
  OPP_HD bool has_first_channel(s64 y) const { return (y & 1) == first_channel_y; }
  OPP_HD bool starts_with_green(s64 y) const { return has_first_channel(y) == (first_channel_x != 0); }

  template <class Lanes>
  OPP_HD Halving<Lanes> halving(s64 y) const {
    return {static_cast<Lanes>(halves_twice & y), static_cast<Lanes>(halves_twice & ~y)};
  }

  SourceRows src;
  Size src_size;
  s64 left;
  s64 top;
  /// Where in dst's first 2 x 2 pixels the mosaic has the colour of dst's first channel.
  int first_channel_x;
  int first_channel_y;
  Demosaicing method;
  u32 white;
  u32 alpha;
  /// 1 if the directional method's means of four are rounded down twice, and otherwise 0.
  int halves_twice;
};

/// Calls visitor(T{}, channels, method), with constants for the last two.
template <class Visitor>
void visit_demosaicing(const DemosaicJob& job, const ImageView& dst, const Visitor& visitor) {
  MosaicTypes::visit(dst.type(), [&](auto sample) {
    visit_int<3, 4>(dst.channels(), [&](auto channels) {
      job.method == Demosaicing::malvar
          ? visitor(sample, channels, std::integral_constant<Demosaicing, Demosaicing::malvar>{})
          : visitor(sample, channels, std::integral_constant<Demosaicing, Demosaicing::directional>{});
    });
  });
}

/// opp::demosaic() on a GPU, from u16 to u8. A level is multiplied by `gain`, and rounded.
void demosaic_to_bytes(const ConstFrameBatch& src, const FrameBatch& dst, const DemosaicOptions& options, float gain,
                       Stream stream);

namespace detail {
/// opp::demosaic(), in which the directional method's mean of four is the mean of two means, and all three are rounded
/// down. The corners are paired by columns in even rows, and by rows in odd ones.
OPP_API void demosaic_by_halving(const ConstFrameBatch& src, const FrameBatch& dst, const DemosaicOptions& options,
                                 Stream stream);
}  // namespace detail

namespace cpu {
void demosaic(const DemosaicJob& job, const ImageView& dst);
}

namespace cuda {
void demosaic(const DemosaicJob& job, const ImageView& dst, Stream stream);
void demosaic_to_bytes(const DemosaicJob& job, const ImageView& dst, float gain, Stream stream);
}  // namespace cuda

}  // namespace opp
