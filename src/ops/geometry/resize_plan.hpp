#pragma once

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

void check_resize_options(const Check& check, const ResizeOptions& options);
void check_resize_size(const Check& check, const Name& name, Size size);

/// The sizes are not empty, and they and the options have been checked.
ResizePlan plan_resize(const Check& check, Size src, Size dst, Type type, const ResizeOptions& options);

/// Runs a plan, on checked arguments.
void run_resize(const ResizePlan& plan, const ConstImageView& src, const ImageView& dst, bool keep_alpha,
                Stream stream);

namespace cuda {

// The element types are spread over two files, which then compile side by side.
void resize_bytes(const ResizePlan& plan, const ConstImageView& src, const ImageView& dst, bool keep_alpha,
                  Stream stream);
void resize_reals(const ResizePlan& plan, const ConstImageView& src, const ImageView& dst, bool keep_alpha,
                  Stream stream);

}  // namespace cuda
}  // namespace opp
