#pragma once

#include "core/rows.hpp"
#include "ops/geometry/resize_plan.hpp"

namespace opp {

/// Volumes with no gaps between their slices.
struct VolumeResizeJob {
  SourceRows src;
  SinkRows dst;
  Array<Axis, 3> axes;
  int channels;
  /// Whether the pass along the depth comes before that over the slices.
  bool depth_first;
};

namespace cuda {
/// Gives what the two passes would. It does nothing, and returns false, if they suit the job better.
bool shrink_volume(const VolumeResizeJob& job, Type type, Stream stream);
}  // namespace cuda

}  // namespace opp
