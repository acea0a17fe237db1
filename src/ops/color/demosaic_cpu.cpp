#include <cstring>

#include "cpu/parallel.hpp"
#include "ops/color/demosaic.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/channels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

namespace {

constexpr int kPiece = 1024;
/// The pixels of the widest vector.
constexpr int kBlock = 64;

/// Makes planar rows of the own colour, green and the other colour. A lane holds a pair of pixels, one of each kind, so
/// no sample changes lanes. It reads and writes whole blocks.
template <class T, Demosaicing kMethod, bool kStartsWithGreen>
HWY_NOINLINE void make_planes(const Array<const T*, 5> rows, s64 count, MosaicSum<T> white,
                              Halving<MosaicSum<T>> halving, const Array<T*, 3> planes) {
  using Pair = typename PairedSamples<T>::Pair;
  constexpr int kBits = 8 * sizeof(T);
  const s64 pairs = divide_up(count, kBlock) * (kBlock / 2);
#pragma GCC ivdep
  for (s64 i = 0; i < pairs; ++i) {
    const auto even = demosaiced<kMethod, kStartsWithGreen>(PairedSamples<T>{rows, 2 * i, 0}, white, halving);
    const auto odd = demosaiced<kMethod, !kStartsWithGreen>(PairedSamples<T>{rows, 2 * i, 1}, white, halving);
    OPP_UNROLL_ALL
    for (int c = 0; c < 3; ++c) {
      const auto pair = static_cast<Pair>(static_cast<Pair>(even[c]) | static_cast<Pair>(odd[c]) << kBits);
      std::memcpy(planes[c] + 2 * i, &pair, sizeof(pair));
    }
  }
}

/// Pixels x to x + count of row y, as planes. Where the mosaic ends, its rows are first copied with their mirror
/// images.
template <class T, Demosaicing kMethod>
void make_piece(const DemosaicJob& job, s64 x, s64 y, s64 count, const Array<T*, 3>& planes) {
  const auto make = job.starts_with_green(y) ? make_planes<T, kMethod, true> : make_planes<T, kMethod, false>;
  Array<const T*, 5> starts;
  for (int r = 0; r < 5; ++r) starts[r] = reinterpret_cast<const T*>(job.row(y + r - 2));
  for (s64 done = 0; done < count;) {
    const s64 start = job.left + x + done;
    const s64 room = job.src_size.width - start;
    const s64 inside =
        start < 2 ? 0 : smaller(round_up(count - done, kBlock), larger<s64>(room - 2, 0) / kBlock * kBlock);
    T copies[5][kBlock + 4];
    Array<const T*, 5> rows;
    for (int r = 0; r < 5; ++r) rows[r] = inside > 0 ? starts[r] + start : copies[r] + 2;
    if (inside == 0) {
      const s64 copied = smaller<s64>(room, kBlock);
      for (int r = 0; r < 5; ++r) {
        std::memset(copies[r], 0, sizeof(copies[r]));
        std::memcpy(copies[r] + 2, starts[r] + start, copied * sizeof(T));
      }
      for (const s64 i : {s64{-2}, s64{-1}, copied, copied + 1}) {
        const s64 column = job.column(x + done + i);
        for (int r = 0; r < 5; ++r) copies[r][i + 2] = starts[r][column];
      }
    }
    const s64 length = inside > 0 ? inside : kBlock;
    make(rows, length, static_cast<MosaicSum<T>>(job.white), job.halving<MosaicSum<T>>(y),
         {planes[0] + done, planes[1] + done, planes[2] + done});
    done += length;
  }
}

template <class T, int C, Demosaicing kMethod>
void make_segment(const DemosaicJob& job, const ImageView& dst, s64 x, s64 y, s64 length) {
  alignas(64) T planes[4][kPiece + kBlock];
  if (C == 4) std::fill_n(planes[3], smaller<s64>(length, kPiece), static_cast<T>(job.alpha));
  Array<const T*, C> channels;
  for (int c = 0; c < C; ++c) channels[c] = planes[c];
  const int own = job.has_first_channel(y) ? 0 : 2;
  for (s64 done = 0; done < length; done += kPiece) {
    const s64 count = smaller<s64>(kPiece, length - done);
    make_piece<T, kMethod>(job, x + done, y, count, {planes[own], planes[1], planes[2 - own]});
    merge_row<T, C>(channels, dst.row<T>(y) + (x + done) * C, count);
  }
}

}  // namespace

void demosaic_rows(const DemosaicJob& job, const ImageView& dst) {
  decltype(&make_segment<u8, 3, Demosaicing::malvar>) make = nullptr;
  visit_demosaicing(
      job, dst, [&]<class T>(T, auto channels, auto method) { make = make_segment<T, channels.value, method.value>; });
  for_each_segment(dst.size(), 3 * dst.pixel_bytes(), [&](s64 x, s64 y, s64 length) { make(job, dst, x, y, length); });
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(demosaic_rows);

void demosaic(const DemosaicJob& job, const ImageView& dst) { HWY_DYNAMIC_DISPATCH(demosaic_rows)(job, dst); }

}  // namespace opp::cpu
#endif
