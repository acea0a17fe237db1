#pragma once

// The pointwise skeleton: dst(x, y) = functor(source(x, y)...). It owns threads, rows, their ends, constants and alpha.
// What is compiled for each functor and instruction set is only a loop over whole blocks; see map-inl.hpp.

#include <algorithm>
#include <initializer_list>

#include "core/rows.hpp"

namespace opp::cpu {

/// Kernels work on whole blocks of this many units, so that they need no code for the end of a row.
inline constexpr int kBlockUnits = 64;
inline constexpr int kMaxUnitBytes = 16;
inline constexpr int kMaxMapSources = 3;

/// The most units that a kernel is given at once when they pass through a buffer: a whole number of blocks, and of
/// pixels of 1 to 4 channels.
inline constexpr int kShortRun = 12 * kBlockUnits;

/// After this many elements, the channels of any pixel of 1 to 4 repeat.
inline constexpr int kConstantPeriod = 12;

struct MapKernel {
  /// `out` may be one of the inputs, but does not overlap any otherwise.
  void (*run)(const void* functor, s64 blocks, void* out, const void* const* in);
  const void* functor;
  int out_bytes;
};

/// Either rows of units, or one short run that stands for every part of every row.
struct MapSource {
  SourceRows rows;
  int unit_bytes = 0;
  bool repeats = false;
};

inline MapSource packed_source(const ConstImageView& view, int unit_bytes) { return {SourceRows(view), unit_bytes}; }

/// A constant for each of 1 to 4 channels, as a flat row of elements.
template <class U>
class ConstantRun {
 public:
  ConstantRun(const Array<U, 4>& constants, int channels) {
    for (int i = 0; i < kConstantPeriod; ++i) units_[i] = constants[i % channels];
    for (int filled = kConstantPeriod; filled < kLength; filled *= 2)
      std::copy_n(units_, smaller(filled, kLength - filled), units_ + filled);
  }

  MapSource source() const {
    MapSource source{{}, sizeof(U), true};
    source.rows.first = reinterpret_cast<const u8*>(units_);
    return source;
  }

 private:
  static constexpr int kLength = kShortRun + kConstantPeriod;

  alignas(64) U units_[kLength];
};

/// `size` counts units. The results of `kernel` go through `then`, if there is one, which has that one input.
void map(Size size, const MapKernel& kernel, const SinkRows& dst, std::initializer_list<MapSource> sources,
         const MapKernel* then = nullptr);

}  // namespace opp::cpu
