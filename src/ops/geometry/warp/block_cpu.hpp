#pragma once

// The warping skeleton on the CPU takes a row in blocks. One loop finds a block's positions and weights, a second sums
// the windows that lie inside the source. The others are first copied together, and then summed by that same loop.

#include "ops/geometry/warp/arithmetic.hpp"

namespace opp::cpu {

inline constexpr int kWarpBlock = 128;
/// A block's loops take whole groups of this many pixels, the most that any vector holds.
inline constexpr int kWarpGroup = 16;

enum Place : u8 { kInside, kNearEdge, kOutside };

struct alignas(64) WarpBlock {
  static constexpr int kLength = kWarpBlock + kWarpGroup;

  float x[kLength] = {};
  float y[kLength] = {};
  /// Of two taps, only the second one's weights are here. The first has what is missing to 1.
  float across[kMostWarpTaps][kLength];
  float down[kMostWarpTaps][kLength];
  /// Of each window's first byte, from the source's. A pixel that is not inside has that of one that is.
  s32 offsets[kLength];
  Place places[kLength];
  /// Whether the source has taps() pixels of the fill around it. A block then has whole rows, all of which are inside.
  bool is_padded = false;
};

struct WarpKernels {
  /// Fills a block for `count` pixels from (x, y) on, and returns whether all are inside.
  bool (*plan)(const WarpJob& job, int x, int y, int count, WarpBlock& block) = nullptr;
  /// Computes the block's pixels `begin` to `end`, which are whole groups, and with three channels writes up to 16
  /// bytes more.
  void (*sample)(const WarpJob& job, const WarpBlock& block, int begin, int end, u8* pixels) = nullptr;
  /// Copies the windows of `count` pixels from `first` on, with what the border gives them, one after another to
  /// `windows`. They become the block's first pixels, whose source has rows as wide as a window.
  void (*plan_copies)(const WarpJob& job, int first, int count, WarpBlock& block, u8* windows) = nullptr;
  /// Computes and writes any pixels of a row. For rare types and positions in double, it is all there is.
  void (*general)(const WarpJob& job, int x, int y, int count) = nullptr;
  int spare_bytes = 0;
};

WarpKernels warp_kernels(const WarpJob& job);

}  // namespace opp::cpu
