// Makes a kernel of the pointwise skeleton from a functor, for each instruction set. The compiler vectorises it.

#if defined(OPP_CPU_MAP_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef OPP_CPU_MAP_INL_HPP
#undef OPP_CPU_MAP_INL_HPP
#else
#define OPP_CPU_MAP_INL_HPP
#endif

#include <hwy/highway.h>

#include <utility>

#include "cpu/map.hpp"
#include "cpu/prefetch.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

template <class Functor, class Out, class... In>
HWY_INLINE void map_units(const Functor functor, s64 count, bool streams, Out* out, const In*... in) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::CappedTag<u8, kBlockUnits> d;
  alignas(64) u8 block[kBlockUnits * sizeof(Out)];
  for (s64 first = 0; first < count; first += kBlockUnits) {
    Out* to = streams ? reinterpret_cast<Out*>(block) : out + first;
    (prefetch_ahead<kBlockUnits * sizeof(In)>(in + first), ...);
    prefetch_ahead<kBlockUnits * sizeof(Out)>(out + first);
    // Unrolling all of a block gains nothing, and takes long to compile.
#pragma GCC ivdep
#pragma GCC unroll 1
    for (s64 i = 0; i < kBlockUnits; ++i) to[i] = functor(in[first + i]...);
    if (!streams) continue;
#pragma GCC unroll 1
    for (std::size_t byte = 0; byte < sizeof(block); byte += hn::MaxLanes(d))
      hn::Stream(hn::Load(d, block + byte), d, reinterpret_cast<u8*>(out + first) + byte);
  }
}

template <class Functor>
struct OfOrdinary {
  template <class Unit>
  OPP_HD auto operator()(Unit unit) const {
    return functor.of_ordinary(unit);
  }

  Functor functor;
};

/// A functor of one input may have is_ordinary(), and a shorter of_ordinary() for the units that pass it.
template <class Functor, class Out, class In>
  requires requires(Functor functor, In unit) { functor.is_ordinary(unit); }
HWY_INLINE void map_batches(const Functor functor, s64 count, bool streams, Out* out, const In* in) {
  for (s64 first = 0; first < count; first += s64{4} * kBlockUnits) {
    const s64 length = smaller<s64>(count - first, s64{4} * kBlockUnits) & -kBlockUnits;
    // The test would otherwise wait for memory with nothing to compute.
    for (std::size_t byte = 0; byte < 4 * kBlockUnits * sizeof(In); byte += 64)
      __builtin_prefetch(
          bits_as<const void*>(reinterpret_cast<std::uintptr_t>(in + first) + 8 * kBlockUnits * sizeof(In) + byte));
    int others = 0;
    for (s64 i = first; i < first + length; ++i) others += functor.is_ordinary(in[i]) ? 0 : 1;
    others == 0 ? map_units(OfOrdinary<Functor>{functor}, length, streams, out + first, in + first)
                : map_units(functor, length, streams, out + first, in + first);
  }
}

template <class Functor, class Out, class... In>
HWY_INLINE void map_batches(const Functor functor, s64 count, bool streams, Out* out, const In*... in) {
  map_units(functor, count, streams, out, in...);
}

template <class Functor, class Out, class Indices, class... In>
struct MapBlocks;

template <class Functor, class Out, std::size_t... kIndex, class... In>
struct MapBlocks<Functor, Out, std::index_sequence<kIndex...>, In...> {
  static void run(const void* functor, s64 blocks, void* out, const void* const* in, bool streams) {
    map_batches(*static_cast<const Functor*>(functor), blocks * kBlockUnits, streams, static_cast<Out*>(out),
                static_cast<const In*>(in[kIndex])...);
  }
};

/// The kernel refers to `functor`, which must outlive it.
template <class Out, class... In, class Functor>
MapKernel map_kernel(const Functor& functor) {
  static_assert(sizeof...(In) <= kMaxInputs && sizeof(Out) <= kMaxUnitBytes && ((sizeof(In) <= kMaxUnitBytes) && ...));
  return {MapBlocks<Functor, Out, std::index_sequence_for<In...>, In...>::run, &functor, sizeof(Out)};
}

template <class T, std::size_t>
using Always = T;

/// The same for a functor whose kInputs inputs have one type.
template <class Out, class In, class Functor>
MapKernel uniform_kernel(const Functor& functor) {
  return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    return map_kernel<Out, Always<In, kIndex>...>(functor);
  }(std::make_index_sequence<Functor::kInputs>());
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
