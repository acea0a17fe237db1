// Between interleaved and planar rows.

#if defined(OPP_CPU_CHANNELS_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef OPP_CPU_CHANNELS_INL_HPP
#undef OPP_CPU_CHANNELS_INL_HPP
#else
#define OPP_CPU_CHANNELS_INL_HPP
#endif

#include <hwy/highway.h>

#include "cpu/prefetch.hpp"
#include "cpu/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

template <class D, int C>
HWY_INLINE void load_pixels(D d, const hn::TFromD<D>* from, hn::Vec<D> (&v)[C]) {
  prefetch_ahead<sizeof(v)>(from);
  if constexpr (C == 1) v[0] = hn::LoadU(d, from);
  if constexpr (C == 2) hn::LoadInterleaved2(d, from, v[0], v[1]);
  if constexpr (C == 3) hn::LoadInterleaved3(d, from, v[0], v[1], v[2]);
  if constexpr (C == 4) hn::LoadInterleaved4(d, from, v[0], v[1], v[2], v[3]);
}

template <class D, int C>
HWY_INLINE void store_pixels(D d, const hn::Vec<D> (&v)[C], hn::TFromD<D>* to) {
  prefetch_ahead<sizeof(v)>(to);
  if constexpr (C == 1) hn::StoreU(v[0], d, to);
  if constexpr (C == 2) hn::StoreInterleaved2(v[0], v[1], d, to);
  if constexpr (C == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, to);
  if constexpr (C == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, to);
}

// In both, the last vector of a row overlaps the one before it, so only a short row goes element by element.

/// With kStreams it stores past the caches, for which all planes must have one alignment to vectors.
template <class T, int C, bool kStreams = false>
void split_row(const T* pixels, const Array<T*, C> planes, s64 count) {
  const hn::ScalableTag<T> d;
  const auto lanes = static_cast<s64>(hn::Lanes(d));
  for (s64 i = 0; count < lanes && i < count * C; ++i) planes[i % C][i / C] = pixels[i];
  // The second vector starts on a vector's boundary in the first plane, and so usually in all.
  const auto past_boundary = static_cast<s64>(reinterpret_cast<std::uintptr_t>(planes[0]) / sizeof(T) % lanes);
  for (s64 next = -past_boundary; count >= lanes && next < count; next += lanes) {
    const s64 x = clamped<s64>(next, 0, count - lanes);
    hn::Vec<decltype(d)> v[C];
    load_pixels(d, pixels + x * C, v);
    for (int c = 0; c < C; ++c) {
      prefetch_ahead<1>(planes[c] + x);
      kStreams&& x == next ? hn::Stream(v[c], d, planes[c] + x) : hn::StoreU(v[c], d, planes[c] + x);
    }
  }
}

template <class T, int C>
void merge_row(const Array<const T*, C> planes, T* pixels, s64 count) {
  const hn::ScalableTag<T> d;
  const auto lanes = static_cast<s64>(hn::Lanes(d));
  for (s64 i = 0; count < lanes && i < count * C; ++i) pixels[i] = planes[i % C][i / C];
  for (s64 next = 0; count >= lanes && next < count; next += lanes) {
    const s64 x = smaller(next, count - lanes);
    hn::Vec<decltype(d)> v[C];
    for (int c = 0; c < C; ++c) {
      prefetch_ahead<1>(planes[c] + x);
      v[c] = hn::LoadU(d, planes[c] + x);
    }
    store_pixels(d, v, pixels + x * C);
  }
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
