#pragma once

// The end of NPP's flood fills, which paint a region and its boundary, and measure it.

#include <optional>

#include "core/atomics.hpp"
#include "ops/regions/plane.hpp"

namespace opp {

/// Takes a column, and a band of kRows rows.
struct PaintRegion {
  static constexpr int kRows = 8;

  /// It starts as zeros. Neighbouring columns have totals of their own, so that they need not wait for each other.
  struct Totals {
    static constexpr int kCopies = 32;

    Array<u32, kCopies> areas;
    /// The greatest ~x, ~y, x and y.
    Array<Array<u64, kCopies>, 4> extremes;
    Array<u32, 3> seed_value;
  };

  OPP_HD bool is_on_boundary(s64 x, s64 y) const {
    u8 least = 255;
    for (int k = 0; k < 9; ++k)
      least &=
          mask.at<u8>(clamped<s64>(x + k % 3 - 1, 0, mask.width - 1), clamped<s64>(y + k / 3 - 1, 0, mask.height - 1));
    return least == 0;
  }

  OPP_HD void operator()(s64 x, s64 band) const {
    const s64 top = band * kRows;
    u32 members = 0;
    OPP_UNROLL_ALL
    for (int i = 0; i < kRows; ++i) members |= u32{top + i < mask.height && mask.at<u8>(x, top + i) != 0} << i;
    if (members == 0) return;
    for (u32 rest = members; rest != 0; rest &= rest - 1) {
      const s64 y = top + lowest_bit(rest);
      const bool is_outer = has_boundary && is_on_boundary(x, y);
      visit_anywhere(TypeSet<u8, u16, u32>{}, type, [&]<class T>(T) {
        OPP_UNROLL_ALL
        for (int c = 0; c < 3; ++c) {
          if (c >= channels) continue;
          T& element = image.at<T>(x * channels + c, y);
          if (totals != nullptr && x == seed.x && y == seed.y) totals->seed_value[c] = element;
          element = static_cast<T>(is_outer ? outer[c] : inner[c]);
        }
      });
    }
    if (totals == nullptr) return;
    const auto copy = static_cast<int>(x % Totals::kCopies);
    add_atomically(totals->areas[copy], count_bits(members));
    const s64 extremes[] = {~x, ~(top + lowest_bit(members)), x, top + highest_bit(members)};
    for (int k = 0; k < 4; ++k) raise_atomically(totals->extremes[k][copy], extremes[k]);
  }

  Plane mask;
  Plane image;
  Type type;
  int channels;
  Offset seed;
  Array<u32, 3> inner;
  Array<u32, 3> outer;
  bool has_boundary;
  Totals* totals;
};

namespace detail {

struct PaintedRegion {
  Offset first;
  Offset last;
  u32 area;
  /// Before it was painted.
  Array<u32, 3> seed_value;
};

/// `image` has one or three channels of u8, u16 or u32, and `mask` has the seed. Only a call that `measures` waits, and
/// has a result.
OPP_API std::optional<PaintedRegion> paint_region(const ConstImageView& mask, Offset seed, const Scalar& inner,
                                                  const Scalar& outer, const ImageView& image, bool measures,
                                                  Stream stream);

}  // namespace detail

}  // namespace opp
