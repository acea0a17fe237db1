#pragma once

// The members of a chain that the host fills in for each launch.

#include "core/rows.hpp"
#include "core/texel_store.hpp"
#include "ops/statistics/pass.hpp"

namespace opp {

/// An image, or a stack of them, whether it is read or written.
struct FusedImage {
  SourceRows rows;
  Texels texels;
};

struct FusedExtent {
  Size size;
  /// The bands or the tiles side by side, and the rows of a band.
  u32 across;
  int rows;
  u32 blocks;
  /// Whether each row of each image starts at a multiple of 16 bytes.
  bool is_aligned;
};

/// That of a cuda::RunGrid<1>, whose units are a chain's runs.
inline constexpr int kRunGridBytes = 32;

struct StencilBorder {
  /// A pixel of the source's type.
  alignas(4) Array<u8, 16> fill;
  Border border;
};

struct FusedMeasuring {
  MeasureJob job;
  Pass pass;
};

inline constexpr int kFusedThreads = 128;
inline constexpr int kFusedReduceThreads = 512;
inline constexpr int kFusedTileThreads = 256;

/// A block of a warp or a resize has a tile of this size, and a thread a run in each of a few rows.
inline constexpr int kGatherWidth = 64;
inline constexpr int kGatherHeight = 32;
inline constexpr int kGatherRun = 4;

}  // namespace opp
