#pragma once

#include <vector>

#include "core/check.hpp"
#include "core/taps.hpp"

namespace opp {

struct ResizePlan {
  Axis x;
  Axis y;
  /// If set, the resize is done as two: the height alone into a temporary, and then the width alone.
  bool vertical_first = false;

  /// The plans of those two.
  ResizePlan height_only() const;
  ResizePlan width_only() const;
};

void check_cubic(const Check& check, Cubic cubic);
void check_resize_options(const Check& check, const ResizeOptions& options);
void check_resize_size(const Check& check, const Name& name, Size size);

/// The sizes are not empty, and they and the options have been checked.
ResizePlan plan_resize(const Check& check, Size src, Size dst, Type type, const ResizeOptions& options);

/// Checked arguments, which are not empty and have been through a TexelBridge.
struct ResizeJob {
  ResizePlan plan;
  ConstImageView src;
  ImageView dst;
};

/// The jobs share their type, channels and device.
void run_resizes(std::span<const ResizeJob> jobs, bool keep_alpha, Stream stream);

namespace cuda {

// The kernels are spread over three files, which then compile side by side.
void resize_bytes(const ResizeJob& job, bool keep_alpha, Stream stream);
void resize_reals(const ResizeJob& job, bool keep_alpha, Stream stream);
/// Runs the jobs that can share launches, and returns the others.
std::vector<ResizeJob> resize_together(std::span<const ResizeJob> jobs, bool keep_alpha, Stream stream);

}  // namespace cuda
}  // namespace opp
