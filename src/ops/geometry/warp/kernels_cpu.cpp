#include "ops/geometry/warp/block_cpu.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ops/geometry/warp/sample-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {
namespace {

/// Calls visitor(position), whose position(i) is that of pixel (x + i, y).
template <class Visitor>
HWY_INLINE void visit_positions(const WarpJob& job, int x, int y, const Visitor& visitor) {
  const Array<float, 9> m = job.floats.matrix;
  const auto row = static_cast<float>(y);
  if (job.positions == Positions::affine)
    return visitor([=](int i) { return transformed<false>(m, static_cast<float>(x + i), row); });
  if (job.positions == Positions::perspective)
    return visitor([=](int i) { return transformed<true>(m, static_cast<float>(x + i), row); });

  const u8* first = job.maps[0].row(y);
  const u8* second = job.maps[1].row(y);
  if (job.positions == Positions::planes) {
    const float* xs = reinterpret_cast<const float*>(first) + x;
    const float* ys = reinterpret_cast<const float*>(second) + x;
    visitor([=](int i) { return Position<float>{xs[i], ys[i]}; });
  } else if (job.positions == Positions::pairs) {
    const float* pairs = reinterpret_cast<const float*>(first) + 2 * s64{x};
    visitor([=](s64 i) { return Position<float>{pairs[2 * i], pairs[2 * i + 1]}; });
  } else {
    static constexpr u16 kNoFractions[kWarpBlock] = {};
    const s16* whole = reinterpret_cast<const s16*>(first) + 2 * s64{x};
    const u16* fractions = second != nullptr ? reinterpret_cast<const u16*>(second) + x : kNoFractions;
    visitor([=](s64 i) { return fixed_position(whole[2 * i], whole[2 * i + 1], fractions[i]); });
  }
}

HWY_INLINE int whole_groups(int count) { return (count + kWarpGroup - 1) & -kWarpGroup; }

/// NaN goes to the box's top left.
HWY_INLINE Position<float> nearest_in(const Box<float>& box, Position<float> at) {
  return {smaller(box.right, larger(box.left, at.x)), smaller(box.bottom, larger(box.top, at.y))};
}

/// Fills whole groups from `start` on; pixels past `count` repeat the last, or go on past the row.
HWY_NOINLINE void find_positions(const WarpJob& job, int x, int y, int count, WarpBlock& __restrict block,
                                 s64 start = 0) {
  const int groups = whole_groups(count);
  const int end = job.has_matrix() ? groups : count;
  visit_positions(job, x, y, [&](const auto position) {
#pragma GCC unroll 1
    for (int i = 0; i < end; ++i) {
      const Position<float> at = position(i);
      block.x[start + i] = at.x;
      block.y[start + i] = at.y;
    }
  });
  if (end == groups) return;
  for (float* part : {block.x + start, block.y + start}) std::fill(part + count, part + groups, part[count - 1]);
}

/// The positions of whole rows in a padded source. Those that get the fill move to where a window has nothing else.
HWY_NOINLINE void find_padded_positions(const WarpJob& job, int x, int y, int count, WarpBlock& __restrict block) {
  for (int start = 0; start < count; start += job.image.width)
    find_positions(job, x, y++, job.image.width, block, start);
  const Box<float> outer = job.floats.outer;
  const auto in_padding = static_cast<float>(-divide_up(job.taps(), 2));
  const int groups = whole_groups(count);
#pragma GCC unroll 1
  for (int i = 0; i < groups; ++i) {
    const bool is_near = outer.contains(block.x[i], block.y[i]);
    block.x[i] = is_near ? block.x[i] : in_padding;
    block.y[i] = is_near ? block.y[i] : in_padding;
  }
}

/// Fills the weights, and calls place(i, column, row) with the first pixel of each window.
template <int K, class PositionOf, class PlaceWindow>
HWY_INLINE void weigh_block(const WarpJob& job, int groups, WarpBlock& __restrict block, const PositionOf position,
                            const PlaceWindow place) {
  const Array<float, 6> cubic = job.floats.cubic;
#pragma GCC ivdep
#pragma GCC unroll 1
  for (int i = 0; i < groups; ++i) {
    const Position<float> at = position(i);
    const float column = std::floor(K == 1 ? at.x + 0.5F : at.x);
    const float row = std::floor(K == 1 ? at.y + 0.5F : at.y);
    place(i, static_cast<s32>(column) - (K - 1) / 2, static_cast<s32>(row) - (K - 1) / 2);
    if constexpr (K > 1) {
      const Array<float, K> across = warp_weights<K>(cubic, at.x - column);
      const Array<float, K> down = warp_weights<K>(cubic, at.y - row);
      OPP_UNROLL_ALL
      for (int k = K == 2 ? 1 : 0; k < K; ++k) {
        block.across[k][i] = across[k];
        block.down[k][i] = down[k];
      }
    }
  }
}

/// The same with the offsets, for pixels that are inside.
template <int K, class PositionOf>
HWY_INLINE void weigh_inside(const WarpJob& job, int groups, WarpBlock& __restrict block, const PositionOf position) {
  const auto step = static_cast<s32>(job.image.src.step);
  const s32 pixel_bytes = job.pixel_bytes;
  weigh_block<K>(job, groups, block, position,
                 [&](int i, s32 column, s32 row) { block.offsets[i] = row * step + column * pixel_bytes; });
}

/// Plans a block in one loop, which stores no position. Returns false unless all its pixels are inside.
template <int K>
HWY_INLINE bool plan_at_once(const WarpJob& job, int x, int y, int groups, WarpBlock& __restrict block) {
  const Box<float> inner = job.inner;
  int strays = 1;
  visit_positions(job, x, y, [&](const auto position) {
    // If the compiler saw that the first is known, it would carry values from turn to turn, and not vectorise.
    const Position<float> first = position(opaque(0));
    const Position<float> last = position(opaque(groups - 1));
    if (!inner.contains(first.x, first.y) || !inner.contains(last.x, last.y)) return;
    strays = 0;
    // Rounding keeps these positions in order, so the ends tell whether all are inside.
    if (job.positions == Positions::affine) return weigh_inside<K>(job, groups, block, position);
    weigh_inside<K>(job, groups, block, [&](int i) {
      const Position<float> at = position(i);
      const Position<float> inside = nearest_in(inner, at);
      strays |= (inside.x != at.x) | (inside.y != at.y) ? -1 : 0;
      return inside;
    });
  });
  return strays == 0;
}

/// Whether the ends of a straight line show that all of it is outside.
bool is_beside(const Box<float>& box, Position<float> first, Position<float> last) {
  return (first.x < box.left && last.x < box.left) || (first.x > box.right && last.x > box.right) ||
         (first.y < box.top && last.y < box.top) || (first.y > box.bottom && last.y > box.bottom);
}

template <int K>
HWY_FLATTEN bool plan_block(const WarpJob& job, int x, int y, int count, WarpBlock& __restrict block) {
  x += job.has_matrix() ? job.left : 0;
  y += job.has_matrix() ? job.top : 0;
  const int groups = whole_groups(count);
  const Box<float> inner = job.inner;
  if constexpr (K <= 2) {
    if (!job.has_quad && !block.is_padded && (job.has_matrix() || count == groups) &&
        plan_at_once<K>(job, x, y, groups, block))
      return true;
  }
  const auto on_line = [&](int i) {
    return transformed<false>(job.floats.matrix, static_cast<float>(x + i), static_cast<float>(y));
  };
  if (job.positions == Positions::affine && !block.is_padded &&
      is_beside(job.floats.outer, on_line(0), on_line(count - 1))) {
    std::fill_n(block.places, kWarpBlock, kOutside);
    return false;
  }
  block.is_padded ? find_padded_positions(job, x, y, count, block) : find_positions(job, x, y, count, block);
  int strays = 0;
  const int tested = block.is_padded ? 0 : groups;
#pragma GCC unroll 1
  for (int i = 0; i < tested; ++i) strays |= inner.contains(block.x[i], block.y[i]) ? 0 : 1;
  if (strays != 0 || job.has_quad) {
    const WarpNumbers<float> numbers = job.floats;
    // No position that is not finite has a window.
    const Box<float> outer{larger(numbers.outer.left, -kHighest<float>), larger(numbers.outer.top, -kHighest<float>),
                           smaller(numbers.outer.right, kHighest<float>),
                           smaller(numbers.outer.bottom, kHighest<float>)};
    // Lanes as wide as a float let the loop take one group at a time.
    s32 places[kWarpBlock];
    const auto sort = [&](const auto& in_quad_of) {
#pragma GCC unroll 1
      for (int i = 0; i < groups; ++i) {
        const bool in_quad = in_quad_of(block.x[i], block.y[i]);
        const bool inside = inner.contains(block.x[i], block.y[i]) & in_quad;
        places[i] = inside ? kInside : outer.contains(block.x[i], block.y[i]) & in_quad ? kNearEdge : kOutside;
        strays |= inside ? 0 : 1;
      }
    };
    job.has_quad ? sort([&](float at_x, float at_y) { return numbers.is_in_quad(at_x, at_y); })
                 : sort([](float, float) { return true; });
    for (int i = 0; i < groups; ++i) block.places[i] = static_cast<Place>(places[i]);
    if (std::memchr(block.places, kInside, count) == nullptr) return false;
  }

  // The pixels that are not inside get some window that is.
  const Box<float> bounds =
      block.is_padded ? Box<float>{kLowest<float>, kLowest<float>, kHighest<float>, kHighest<float>} : inner;
  weigh_inside<K>(job, groups, block, [&](int i) { return nearest_in(bounds, {block.x[i], block.y[i]}); });
  return strays == 0;
}

/// For each tap of each window, its column or its row in the source, or -1 for the constant.
using TapIndices = s32[kMostWarpTaps][WarpBlock::kLength];

/// border_index() for one tap of the windows that start at `starts`.
HWY_NOINLINE void find_indices(const s32* __restrict starts, int tap, int count, s32 length, Border border,
                               s32* __restrict indices) {
  const auto for_each = [&](const auto& index_of) {
#pragma GCC unroll 1
    for (int i = 0, groups = whole_groups(count); i < groups; ++i) indices[i] = index_of(starts[i] + tap);
  };
  if (border == Border::constant) return for_each([&](s32 i) { return (i >= 0) & (i < length) ? i : -1; });
  if (border == Border::replicate || length == 1) return for_each([&](s32 i) { return clamped(i, 0, length - 1); });
  const s32 period = border == Border::wrap ? length : border == Border::mirror ? 2 * length - 2 : 2 * length;
  const s32 reflection = border == Border::symmetric ? period - 1 : period;
  int far = 0;
  for_each([&](s32 i) {
    const s32 phase = i + (i < 0 ? period : 0) - (i >= period ? period : 0);
    far |= (phase < 0) | (phase >= period) ? -1 : 0;
    return phase < length ? phase : reflection - phase;
  });
  for (int i = 0; far != 0 && i < count; ++i) indices[i] = border_index(starts[i] + tap, length, border);
}

template <int kBytes>
void copy_windows(const WarpJob& job, const TapIndices& columns, const TapIndices& rows, int taps, int count,
                  u8* windows) {
  const SourceRows src = own_rows(job.image.src);
  const u8* fill = job.fill.values;
  const bool may_fill = job.border == Border::constant;
  const s64 window_bytes = s64{taps} * taps * kBytes;
  for (int r = 0; r < taps; ++r) {
    for (int k = 0; k < taps; ++k, windows += kBytes) {
      const auto for_each = [&](const auto& pixel_at) {
#pragma GCC unroll 2
        for (s64 i = 0; i < count; ++i)
          copy_piece<kBytes>(pixel_at(columns[k][i], rows[r][i]), windows + i * window_bytes);
      };
      may_fill ? for_each([&](s64 x, s64 y) { return (x | y) < 0 ? fill : src.row(y) + x * kBytes; })
               : for_each([&](s64 x, s64 y) { return src.row(y) + x * kBytes; });
    }
  }
}

template <int K>
HWY_FLATTEN void plan_copies(const WarpJob& job, int first, int count, WarpBlock& __restrict block, u8* windows) {
  // The same bound as in WarpAxis.
  constexpr float kFar = 0x1p30F;
  const Box<float> bounds{larger(job.floats.lowest_x, -kFar), larger(job.floats.lowest_y, -kFar), kFar, kFar};
  const float* xs = block.x + first;
  const float* ys = block.y + first;
  const s32 window_bytes = K * K * job.pixel_bytes;
  alignas(64) s32 starts[2][WarpBlock::kLength];
  weigh_block<K>(
      job, whole_groups(count), block, [&](int i) { return nearest_in(bounds, {xs[i], ys[i]}); },
      [&](int i, s32 column, s32 row) {
        starts[0][i] = column;
        starts[1][i] = row;
        block.offsets[i] = smaller(i, count - 1) * window_bytes;
      });
  alignas(64) TapIndices indices[2];
  for (int k = 0; k < K; ++k) {
    find_indices(starts[0], k, count, job.image.src_width, job.border, indices[0][k]);
    find_indices(starts[1], k, count, job.image.src_height, job.border, indices[1][k]);
  }
  decltype(&copy_windows<1>) copy = nullptr;
  visit_int<1, 2, 3, 4, 6, 8, 12, 16>(job.pixel_bytes, [&](auto bytes) { copy = copy_windows<bytes>; });
  opaque(copy)(job, indices[0], indices[1], K, count, windows);
}

/// One copy serves many types.
template <class Real>
HWY_NOINLINE bool find_any_window(const WarpJob& job, int x, int y, WarpWindow<Real, 0>& window) {
  return find_window(job, job.in_double, x, y, window);
}

template <class T>
HWY_FLATTEN void warp_general_pixels(const WarpJob& job, int first, int y, int count) {
  const int channels = job.channels;
  const auto read = [&](int column, int row) { return read_pixel<T, 4>(job, channels, column, row); };
  for (int x = first; x < first + count; ++x) {
    WarpWindow<RealFor<T>, 0> window;
    const bool found = find_any_window(job, x, y, window);
    if (found || !job.keeps_outside)
      write_pixel(job, channels, x, y, found ? sum_window<T, 4>(job, window, read) : fill_of<T, 4>(job));
  }
}

#if HWY_TARGET != HWY_SCALAR
template <class T, int C>
void choose_sums(int taps, WarpKernels& kernels) {
  constexpr int kBytes = C * sizeof(T);
  visit_int<0, 2, 4>(taps > 4 ? 0 : taps,
                     [&]<int K>(std::integral_constant<int, K>) { kernels.sample = sum_windows<T, C, K>; });
  kernels.spare_bytes = kIsSummedByLane<T, C> ? (kBytes == 1 ? 2 : kBytes == 3 ? 4 : 0) : C == 3 ? 4 : 0;
}
#endif

}  // namespace

WarpKernels choose_warp_kernels(const WarpJob& job) {
  WarpKernels kernels;
  ResampleTypes::visit(job.type, [&]<class T>(T) { kernels.general = warp_general_pixels<T>; });
  if (!is_ordinary(job)) return kernels;

  const int taps = job.taps();
  if (taps == 1) {
    visit_int<1, 2, 3, 4, 6, 8, 12, 16>(job.pixel_bytes, [&](auto bytes) { kernels.sample = pick_windows<bytes>; });
    kernels.spare_bytes = job.pixel_bytes % 3 == 0 ? job.pixel_bytes / 3 : 0;
  }
#if HWY_TARGET != HWY_SCALAR
  using Common = TypeSet<u8, u16, s16, float>;
  if (taps > 1 && std::ranges::count(Common::kTypes, job.type) != 0) {
    Common::visit(job.type, [&]<class T>(T) {
      visit_int<1, 2, 3, 4>(job.channels,
                            [&]<int C>(std::integral_constant<int, C>) { choose_sums<T, C>(taps, kernels); });
    });
  }
#endif
  if (kernels.sample == nullptr) return kernels;
  visit_int<1, 2, 4, 6, 8>(taps, [&](auto count) {
    kernels.plan = plan_block<count>;
    if (count != 4 || !job.linear_at_edges) kernels.plan_copies = plan_copies<count>;
  });
  return kernels;
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(choose_warp_kernels);

WarpKernels warp_kernels(const WarpJob& job) { return HWY_DYNAMIC_DISPATCH(choose_warp_kernels)(job); }

}  // namespace opp::cpu
#endif
