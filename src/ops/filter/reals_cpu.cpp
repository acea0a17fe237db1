#include "ops/filter/reals_cpu.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ops/filter/divide-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

namespace {

template <class T, class Real>
void widen(const u8* from, int count, Real* __restrict to) {
  const auto* __restrict elements = reinterpret_cast<const T*>(from);
  const int whole = round_up(count, 64);
#if HWY_TARGET != HWY_SCALAR
  if constexpr (std::is_integral_v<T> && std::is_same_v<Real, float>) {
    const hn::ScalableTag<s32> d;
#pragma GCC unroll 4
    for (int i = 0; i < whole; i += static_cast<int>(hn::Lanes(d)))
      hn::StoreU(hn::ConvertTo(hn::ScalableTag<float>(),
                               hn::PromoteTo(d, hn::LoadU(hn::Rebind<T, decltype(d)>(), elements + i))),
                 hn::ScalableTag<float>(), to + i);
    return;
  }
#endif
  for (int i = 0; i < whole; ++i) to[i] = saturate<Real>(elements[i]);
}

template <class T, class Real, bool kDivides, bool kTruncates>
HWY_INLINE void narrow_as(const Real* __restrict from, const Finish finish, int count, T* __restrict to) {
  const int whole = round_up(count, 64);
#if HWY_TARGET != HWY_SCALAR
  if constexpr (std::is_integral_v<T> && std::is_same_v<Real, float>) {
    const hn::ScalableTag<float> d;
    [[maybe_unused]] const hn::Rebind<T, decltype(d)> narrow;
    constexpr s64 kLanes = hn::MaxLanes(d);
    for (s64 i = 0; i < whole; i += 4 * kLanes) {
      hn::Vec<hn::RebindToSigned<decltype(d)>> levels[4];
      OPP_UNROLL_ALL
      for (int v = 0; v < 4; ++v) {
        const auto sum = hn::LoadU(d, from + i + v * kLanes);
        levels[v] = small_whole<T, kTruncates>(d, kDivides ? divided_floats(d, sum, finish) : sum);
        if constexpr (!std::is_same_v<T, u8>) hn::StoreU(hn::DemoteTo(narrow, levels[v]), narrow, to + i + v * kLanes);
      }
      if constexpr (std::is_same_v<T, u8>) store_as_bytes(levels, to + i);
    }
    return;
  }
#endif
  for (int i = 0; i < whole; ++i) {
    const Real value = kDivides ? finish.divided(from[i]) : from[i];
    to[i] = saturate<T>(kTruncates ? std::trunc(value) : value);
  }
}

template <class T, class Real>
void narrow(const Real* from, const Finish& finish, int count, u8* to) {
  auto* elements = reinterpret_cast<T*>(to);
  const bool divides = finish.divisor != 1 || sizeof(Real) == 8;
  if (std::is_integral_v<T> && finish.truncates)
    return divides ? narrow_as<T, Real, true, true>(from, finish, count, elements)
                   : narrow_as<T, Real, false, true>(from, finish, count, elements);
  divides ? narrow_as<T, Real, true, false>(from, finish, count, elements)
          : narrow_as<T, Real, false, false>(from, finish, count, elements);
}

template <class Real>
RealRows<Real> rows_of(Type src, Type dst) {
  RealRows<Real> rows{};
  TypesThrough<Real>::visit(src, [&]<class T>(T) { rows.widen = widen<T, Real>; });
  TypesThrough<Real>::visit(dst, [&]<class T>(T) { rows.narrow = narrow<T, Real>; });
  return rows;
}

}  // namespace

RealRows<float> float_rows(Type src, Type dst) { return rows_of<float>(src, dst); }
RealRows<double> double_rows(Type src, Type dst) { return rows_of<double>(src, dst); }

void compare_row(const Finish& shared, const float* __restrict pixels, int count, float* __restrict sums) {
  const Finish finish = shared;
  const int whole = round_up(count, 64);
  for (int i = 0; i < whole; ++i)
    sums[i] = finish.compared(finish.float_divisor != 1 ? finish.divided(sums[i]) : sums[i], pixels[i]);
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(float_rows);
HWY_EXPORT(double_rows);
HWY_EXPORT(compare_row);

template <>
RealRows<float> real_rows(Type src, Type dst) {
  return HWY_DYNAMIC_DISPATCH(float_rows)(src, dst);
}

template <>
RealRows<double> real_rows(Type src, Type dst) {
  return HWY_DYNAMIC_DISPATCH(double_rows)(src, dst);
}

void finish_floats(const Strip& strip, s64 y, const RealRows<float>& rows, const Finish& finish, float* sums,
                   const float* pixels, u8* buffer) {
  const bool compares = finish.kind != Finish::Kind::plain;
  if (compares) HWY_DYNAMIC_DISPATCH(compare_row)(finish, pixels, strip.results, sums);
  u8* to = strip.result_row(y, buffer);
  rows.narrow(sums, compares ? Finish{1, finish.truncates} : finish, strip.results, to);
  strip.finish_row(y, to);
}

}  // namespace opp::cpu
#endif
