#include "ops/color/fixed_point_cpu.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/blocks-inl.hpp"
#include "cpu/channels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR
using D8 = hn::ScalableTag<u8>;
using D16 = hn::ScalableTag<s16>;
using D32 = hn::ScalableTag<s32>;
using V8 = hn::Vec<D8>;
using V16 = hn::Vec<D16>;
using V32 = hn::Vec<D32>;
constexpr s64 kLanes = hn::MaxLanes(D8());

/// Four colours to a block. A 32-bit lane of `two` has a colour's first two components. One of `third` has the last in
/// its low half if the lane is even, and in its high half if it is odd.
struct Colors {
  V16 two;
  V16 third;
};

HWY_INLINE V16 blend_lanes(V16 even, V16 odd) {
  return hn::BitCast(D16(), hn::OddEven(hn::BitCast(D32(), odd), hn::BitCast(D32(), even)));
}

/// A FixedRow for 16-bit sums of 2^kShift pixels.
template <int kShift>
class VectorRow {
 public:
  /// With `adds_halves`, the last component is the sum of both halves of its lane.
  explicit VectorRow(const FixedRow& row, bool adds_halves = false)
      : first_two_(pair_of(D16(), row.factors[0], row.factors[1])),
        third_(adds_halves ? pair_of(D16(), row.factors[2], row.factors[2])
                           : blend_lanes(pair_of(D16(), row.factors[2], 0), pair_of(D16(), 0, row.factors[2]))),
        bias_(hn::Set(D32(), row.bias * (1 << kShift))) {}

  /// For the Colors of even_and_odd_bytes().
  VectorRow(const FixedRow& row, const PixelPlaces& places) : VectorRow(row) {
    s32 factors[4] = {};
    for (int c = 0; c < 3; ++c) factors[places.offsets[c]] = row.factors[c];
    first_two_ = pair_of(D16(), factors[0], factors[2]);
    third_ = pair_of(D16(), factors[1], factors[3]);
  }

  HWY_INLINE V16 operator()(const Colors& lower, const Colors& upper) const {
    return join_interleaved(D16(), levels(lower), levels(upper));
  }

  HWY_INLINE V8 operator()(const Array<Colors, 4>& colors) const {
    return join_halves(D8(), (*this)(colors[0], colors[1]), (*this)(colors[2], colors[3]));
  }

 private:
  HWY_INLINE V32 levels(const Colors& colors) const {
    return hn::ShiftRight<kFixedColorBits + kShift>(
        add_pair_products(D32(), add_pair_products(D32(), bias_, colors.two, first_two_), colors.third, third_));
  }

  V16 first_two_;
  V16 third_;
  V32 bias_;
};

HWY_INLINE Array<VectorRow<0>, 3> vector_rows(const FixedMixing& mixing, const auto&... places) {
  return {VectorRow<0>(mixing[0], places...), VectorRow<0>(mixing[1], places...), VectorRow<0>(mixing[2], places...)};
}

/// A whole vector of pixels of four bytes, with no shuffle: bytes 0 and 2 as `two`, and 1 and 3 as `third`.
HWY_INLINE Colors even_and_odd_bytes(const u8* pixels) {
  const hn::RebindToUnsigned<D16> du;
  const auto pairs = hn::BitCast(du, hn::LoadU(D8(), pixels));
  return {hn::BitCast(D16(), hn::And(pairs, hn::Set(du, 255))), hn::BitCast(D16(), hn::ShiftRight<8>(pairs))};
}

/// The lower (0) or the upper (1) half of each block of three components.
HWY_INLINE Colors colors_of(V16 first, V16 second, V16 third, int half) {
  return half == 0 ? Colors{hn::InterleaveLower(D16(), first, second), hn::InterleaveLower(D16(), third, third)}
                   : Colors{hn::InterleaveUpper(D16(), first, second), hn::InterleaveUpper(D16(), third, third)};
}

/// Loads interleaved pixels, in the order that narrowing undoes. Both lanes of two neighbours have the last components
/// of both.
template <int C>
class PixelLoader {
 public:
  explicit PixelLoader(const PixelPlaces& places)
      : two_(two_bytes_of_groups(D8(), C, places.offsets[0], places.offsets[1])),
        third_(hn::BitCast(D8(), hn::DupEven(hn::BitCast(
                                     D32(), two_bytes_of_groups(D8(), C, places.offsets[2], places.offsets[2] + C))))) {
  }

  /// One quarter of each 16 pixels.
  HWY_INLINE Colors operator()(const u8* pixels, int quarter) const {
    // The last load ends with the last pixel.
    const int early = quarter == 3 ? 16 - 4 * C : 0;
    const V8 bytes = load_blocks(D8(), pixels + (4 * C * quarter - early), kEvery<16 * C>);
    const auto picked = [&](V8 order) HWY_ATTR {
      return hn::BitCast(D16(), hn::TableLookupBytesOr0(bytes, hn::Add(order, hn::Set(D8(), static_cast<u8>(early)))));
    };
    return {picked(two_), picked(third_)};
  }

 private:
  V8 two_;
  V8 third_;
};

// These return how many pixels they have made. Unless it may be in place, the last vector overlaps the one before it.

template <int kRows>
s64 mix_vectors(const FixedMixing& mixing, const Array<const u8*, 3> in, const Array<u8*, 3> out, s64 count,
                s64 ahead) {
  const D8 d8;
  if (count < kLanes) return 0;
  const auto rows = vector_rows(mixing);
  for (s64 next = 0; next < count; next += kLanes) {
    const s64 x = smaller(next, count - kLanes);
    Array<Colors, 4> colors{};
    OPP_UNROLL_ALL
    for (int k = 0; k < 4; ++k) {
      const auto widened = [&](int c) HWY_ATTR { return widen_half(d8, hn::LoadU(d8, in[c] + x), k / 2); };
      colors[k] = colors_of(widened(0), widened(1), widened(2), k % 2);
    }
    OPP_UNROLL_ALL
    for (int c = 0; c < 3; ++c) prefetch_at<1>(in[c] + x, ahead);
    OPP_UNROLL_ALL
    for (int c = 0; c < kRows; ++c) {
      prefetch_ahead<1>(out[c] + x);
      hn::StoreU(rows[c](colors), d8, out[c] + x);
    }
  }
  return count;
}

template <int kIn, int kOut>
s64 mix_pixel_vectors(const FixedMixing& mixing, const u8* in, const PixelPlaces& places, u8* out, s64 count) {
  const PixelLoader<kIn> loader(places);
  const auto rows = kIn == 4 ? vector_rows(mixing, places) : vector_rows(mixing);
  const auto make_vector = [&](s64 x) HWY_ATTR __attribute__((always_inline)) {
    const u8* pixels = in + x * kIn;
    prefetch_ahead<kIn * kLanes>(pixels);
    const auto load = [&](int k)
                          HWY_ATTR { return kIn == 4 ? even_and_odd_bytes(pixels + k * kLanes) : loader(pixels, k); };
    const Array<Colors, 4> colors{load(0), load(1), load(2), load(3)};
    V8 results[kOut];
    OPP_UNROLL_ALL
    for (int c = 0; c < kOut; ++c) results[c] = kIn == 4 ? narrowed_in_order<4>(rows[c](colors)) : rows[c](colors);
    store_pixels(D8(), results, out + x * kOut);
  };
  const s64 end = kIn == kOut || count < kLanes ? count - count % kLanes : count;
  for (s64 x = 0; x < end - kLanes; x += kLanes) make_vector(x);
  if (end > 0) make_vector(end - kLanes);
  return end;
}

/// The sums of neighbouring 32-bit lanes. A block has those of `lower` in its even lanes, and the others in its odd.
HWY_INLINE V16 add_neighbours(V16 lower, V16 upper) {
  return hn::Add(blend_lanes(lower, upper),
                 hn::BitCast(D16(), hn::Shuffle2301(hn::BitCast(D32(), blend_lanes(upper, lower)))));
}

template <int C>
s64 encode_vectors(const FixedMixing& mixing, const EncodedRows rows, const PixelPlaces& places, s64 count) {
  const D8 d8;
  const hn::Half<D8> half;
  if (count < kLanes) return 0;
  const PixelLoader<C> load(places);
  const VectorRow<0> luma(mixing[0]);
  const VectorRow<2> u(mixing[1], true);
  const VectorRow<2> v(mixing[2], true);
  for (s64 next = 0; next < count; next += kLanes) {
    const s64 x = smaller(next, count - kLanes);
    const u8* top = rows.in[0] + x * C;
    const u8* bottom = rows.in[1] + x * C;
    prefetch_at<C * kLanes>(top, rows.ahead);
    prefetch_at<C * kLanes>(bottom, rows.ahead);
    V16 levels[2][2];
    Array<Colors, 2> blocks{};
    OPP_UNROLL_ALL
    for (int k = 0; k < 2; ++k) {
      const Colors above[] = {load(top, 2 * k), load(top, 2 * k + 1)};
      levels[0][k] = luma(above[0], above[1]);
      const Colors below[] = {load(bottom, 2 * k), load(bottom, 2 * k + 1)};
      levels[1][k] = luma(below[0], below[1]);
      blocks[k] = {add_neighbours(hn::Add(above[0].two, below[0].two), hn::Add(above[1].two, below[1].two)),
                   hn::Add(blend_lanes(above[0].third, above[1].third), blend_lanes(below[0].third, below[1].third))};
    }
    OPP_UNROLL_ALL
    for (int row = 0; row < 2; ++row) {
      prefetch_ahead<1>(rows.y[row] + x);
      hn::StoreU(join_halves(d8, levels[row][0], levels[row][1]), d8, rows.y[row] + x);
    }
    static constexpr u8 kOrder[16] = {0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15};
    const V8 both = hn::TableLookupBytes(join_halves(d8, u(blocks[0], blocks[1]), v(blocks[0], blocks[1])),
                                         hn::LoadDup128(d8, kOrder));
    const V8 chroma = narrowed_in_order<2>(both);
    hn::StoreU(hn::LowerHalf(half, chroma), half, rows.u + x / 2);
    hn::StoreU(hn::UpperHalf(half, chroma), half, rows.v + x / 2);
  }
  return count;
}

s64 mix_block_vectors(const FixedMixing& mixing, const Array<const u8*, 6> in, const Array<u8*, 3> out, s64 count) {
  const hn::Half<D8> half;
  if (count < kLanes) return 0;
  const VectorRow<2> rows[] = {VectorRow<2>(mixing[1]), VectorRow<2>(mixing[2])};
  for (s64 next = 0; next < count; next += kLanes) {
    const s64 x = smaller(next, count - kLanes);
    const auto sums = [&](int c) HWY_ATTR {
      return hn::Add(weigh_byte_pairs(D16(), hn::LoadU(D8(), in[c] + x), byte_pair(D16(), 1, 1)),
                     weigh_byte_pairs(D16(), hn::LoadU(D8(), in[3 + c] + x), byte_pair(D16(), 1, 1)));
    };
    const Colors blocks[] = {colors_of(sums(0), sums(1), sums(2), 0), colors_of(sums(0), sums(1), sums(2), 1)};
    for (int c = 0; c < 2; ++c) hn::StoreU(hn::DemoteTo(half, rows[c](blocks[0], blocks[1])), half, out[1 + c] + x / 2);
  }
  return count;
}
#endif

}  // namespace

void mix_byte_rows(const FixedMixing& mixing, int rows, const u8* const* in, u8* const* out, s64 count,
                   [[maybe_unused]] s64 ahead) {
  s64 done = 0;
#if HWY_TARGET != HWY_SCALAR
  done = (rows == 1 ? mix_vectors<1> : mix_vectors<3>)(mixing, {in[0], in[1], in[2]}, {out[0], out[1], out[2]}, count,
                                                       ahead);
#endif
  for (int c = 0; c < rows && done < count; ++c) {
    const FixedRow row = mixing[c];
    for (s64 x = done; x < count; ++x) out[c][x] = row.level(0, in[0][x], in[1][x], in[2][x]);
  }
}

#if HWY_TARGET != HWY_SCALAR
s64 mix_pixel_row(const FixedMixing& mixing, const u8* in, const PixelPlaces& places, u8* out, int out_channels,
                  s64 count) {
  if (places.channels == 4)
    return (out_channels == 1 ? mix_pixel_vectors<4, 1> : mix_pixel_vectors<4, 3>)(mixing, in, places, out, count);
  return (out_channels == 1 ? mix_pixel_vectors<3, 1> : mix_pixel_vectors<3, 3>)(mixing, in, places, out, count);
}

s64 encode_pixel_rows(const FixedMixing& mixing, const EncodedRows& rows, const PixelPlaces& places, s64 count) {
  return (places.channels == 4 ? encode_vectors<4> : encode_vectors<3>)(mixing, rows, places, count & ~1);
}
#else
s64 mix_pixel_row(const FixedMixing& /*mixing*/, const u8* /*in*/, const PixelPlaces& /*places*/, u8* /*out*/,
                  int /*out_channels*/, s64 /*count*/) {
  return 0;
}

s64 encode_pixel_rows(const FixedMixing& /*mixing*/, const EncodedRows& /*rows*/, const PixelPlaces& /*places*/,
                      s64 /*count*/) {
  return 0;
}
#endif

void mix_block_rows(const FixedMixing& mixing, const u8* const* top, const u8* const* bottom, u8* const* out,
                    s64 count) {
  s64 done = 0;
#if HWY_TARGET != HWY_SCALAR
  done = mix_block_vectors(mixing, {top[0], top[1], top[2], bottom[0], bottom[1], bottom[2]}, {out[0], out[1], out[2]},
                           count & ~1);
#endif
  for (s64 x = done; x < count; x += 2) {
    const s64 right = smaller(x + 1, count - 1);
    const auto sum = [&](int c) { return top[c][x] + top[c][right] + bottom[c][x] + bottom[c][right]; };
    for (int c = 1; c < 3; ++c) out[c][x / 2] = mixing[c].level(2, sum(0), sum(1), sum(2));
  }
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(mix_byte_rows);
HWY_EXPORT(mix_pixel_row);
HWY_EXPORT(encode_pixel_rows);
HWY_EXPORT(mix_block_rows);

void mix_bytes(const FixedMixing& mixing, int rows, const u8* const* in, u8* const* out, s64 count, s64 ahead) {
  HWY_DYNAMIC_DISPATCH(mix_byte_rows)(mixing, rows, in, out, count, ahead);
}

s64 mix_pixels(const FixedMixing& mixing, const u8* in, const PixelPlaces& places, u8* out, int out_channels,
               s64 count) {
  return HWY_DYNAMIC_DISPATCH(mix_pixel_row)(mixing, in, places, out, out_channels, count);
}

s64 encode_rows(const FixedMixing& mixing, const EncodedRows& rows, const PixelPlaces& places, s64 count) {
  return HWY_DYNAMIC_DISPATCH(encode_pixel_rows)(mixing, rows, places, count);
}

void mix_blocks(const FixedMixing& mixing, const u8* const* top, const u8* const* bottom, u8* const* out, s64 count) {
  HWY_DYNAMIC_DISPATCH(mix_block_rows)(mixing, top, bottom, out, count);
}

}  // namespace opp::cpu
#endif
