#pragma once

// The pointwise skeleton: dst(x, y) = functor(source(x, y)...). It owns threads, rows, their ends, constants and alpha.
// What is compiled for each functor and instruction set is only a loop over whole blocks; see map-inl.hpp.

#include <span>

#include "core/input.hpp"

namespace opp::cpu {

/// Kernels work on whole blocks of this many units, so that they need no code for the end of a row.
inline constexpr int kBlockUnits = 64;
inline constexpr int kMaxUnitBytes = 32;
/// The size of the buffers that units pass through. Several fit the first-level cache together.
inline constexpr int kMapBufferBytes = 3 * kBlockUnits * kMaxUnitBytes;

struct MapKernel {
  /// `out` may be one of the inputs, but does not overlap any otherwise. With `streams`, it starts a cache line, and
  /// may be stored past the caches.
  void (*run)(const void* functor, s64 blocks, void* out, const void* const* in, bool streams) = nullptr;
  const void* functor = nullptr;
  int out_bytes = 0;
  /// How many of the functor's own units make one of the map's, as the two parts make a complex number.
  int parts = 1;

  MapKernel in_parts(int count) const { return {run, functor, out_bytes * count, parts * count}; }
  void operator()(s64 blocks, void* out, const void* const* in, bool streams = false) const {
    run(functor, blocks * parts, out, in, streams);
  }
};

/// Rows of units, or a constant. They first go through `widening`, which has that one input and up to two steps.
struct MapSource {
  MapSource() = default;
  MapSource(const ConstImageView& view, int unit_bytes) : rows(view), unit_bytes(unit_bytes) {}
  /// It refers to `input`, which must outlive it.
  MapSource(const Input& input, int unit_bytes) : rows(input.rows), unit_bytes(unit_bytes), period(input.period) {
    if (input.kind == Input::Kind::constant) rows.first = input.pattern.values;
  }

  SourceRows rows;
  int unit_bytes = 0;
  /// The bytes of a constant, or 0.
  int period = 0;
  Array<MapKernel, 2> widening = {};
};

/// `size` counts units. The sources go through the first kernel, and its results through the others in turn.
void map(Size size, std::span<const MapKernel> kernels, const SinkRows& dst, std::span<const MapSource> sources);

/// The same with one kernel, for inputs whose units have one size.
void map(Size size, const MapKernel& kernel, const SinkRows& dst, std::span<const Input> inputs, int unit_bytes);

}  // namespace opp::cpu
