#pragma once

// All that tells one release's libraries from another's. Everything else is compiled once, with the newest headers.

#include <nppdefs.h>

#include <array>

namespace opp::npp {

/// The statuses whose numbers depend on the release. Each source file has those of the headers that it is given.
constexpr auto kRenumbered = std::to_array<int>(
    {NPP_SCALE_RANGE_ERROR, NPP_CONTEXT_MATCH_ERROR, NPP_NOT_SUPPORTED_MODE_ERROR, NPP_STEP_ERROR, NPP_FFT_ORDER_ERROR,
     NPP_FFT_FLAG_ERROR, NPP_THRESHOLD_ERROR, NPP_THRESHOLD_NEGATIVE_LEVEL_ERROR, NPP_MOMENT_00_ZERO_ERROR,
     NPP_MIRROR_FLIP_ERROR, NPP_INTERPOLATION_ERROR, NPP_RESIZE_FACTOR_ERROR, NPP_DATA_TYPE_ERROR,
     NPP_ZERO_MASK_VALUE_ERROR});

struct Release {
  NppLibraryVersion version;
  std::array<int, kRenumbered.size()> renumbered;

  bool is_at_least(int major, int minor = 0) const {
    return version.major != major ? version.major > major : version.minor >= minor;
  }
};

/// Each library has a hidden copy, so that several releases can be loaded in one process.
extern const Release kRelease;

}  // namespace opp::npp
