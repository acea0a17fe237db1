#include "cpu/parallel.hpp"
#include "ops/geometry/lens.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

namespace {

constexpr int kPiece = 64;

/// It makes a whole piece, and so needs no code for a tail.
template <bool kIsFisheye, class T>
HWY_NOINLINE HWY_FLATTEN void make_positions(const Lens& shared, double x, double y, T* __restrict positions) {
  const Lens lens = shared;
  alignas(64) double kept[4][kPiece];
  const auto numbers_at = [&](int i) HWY_ATTR { return Lens::Numbers{kept[0][i], kept[1][i], kept[2][i], kept[3][i]}; };
  const auto keep = [&](int i, const Lens::Numbers& numbers) HWY_ATTR {
    OPP_UNROLL_ALL
    for (int k = 0; k < 4; ++k) kept[k][i] = numbers[k];
  };
  for (int i = 0; i < kPiece; ++i) keep(i, lens.step<kIsFisheye, 0>({x + i, y}));
  for (int i = 0; i < kPiece; ++i) keep(i, lens.step<kIsFisheye, 1>(numbers_at(i)));
  for (int i = 0; kIsFisheye && i < kPiece; ++i) keep(i, lens.step<kIsFisheye, 2>(numbers_at(i)));
  for (int i = 0; i < kPiece; ++i) {
    const Lens::Numbers position = lens.step<kIsFisheye, 3>(numbers_at(i));
    positions[2 * s64{i}] = static_cast<T>(position[0]);
    positions[2 * s64{i} + 1] = static_cast<T>(position[1]);
  }
}

template <class T>
void make_pieces(const LensJob& job, s64 x, s64 y, s64 length) {
  const Lens& lens = *job.lens.get();
  const auto make = lens.is_fisheye != 0 ? make_positions<true, T> : make_positions<false, T>;
  alignas(64) T last[2 * kPiece];
  for (const s64 end = x + length; x < end; x += kPiece) {
    T* to = reinterpret_cast<T*>(job.map.row(y)) + 2 * x;
    const bool is_whole = end - x >= kPiece;
    make(lens, static_cast<double>(x), static_cast<double>(y), is_whole ? to : last);
    if (!is_whole) std::copy_n(last, 2 * (end - x), to);
  }
}

}  // namespace

void make_map_segment(const LensJob& job, s64 x, s64 y, s64 length) {
  (job.has_doubles ? make_pieces<double> : make_pieces<float>)(job, x, y, length);
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(make_map_segment);

void undistortion_map(const LensJob& job) {
  for_each_segment(job.size, 32,
                   [&](s64 x, s64 y, s64 length) { HWY_DYNAMIC_DISPATCH(make_map_segment)(job, x, y, length); });
}

}  // namespace opp::cpu
#endif
