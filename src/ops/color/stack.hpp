#pragma once

// Runs a program on a stack of pictures. This file's source refers neither to `submit` nor to the kernels of the map
// skeleton, so that a statically linked program which only converts video frames does not take those with it.

#include "ops/color/work.hpp"

namespace opp {

/// Kernels to try before the general ones. It does nothing, and returns false, if the job is not one for them.
using GpuShortcut = bool (*)(const cuda::ColorBatch& batch);

/// The picture without an alpha plane that is to be kept.
inline Picture written_part(Picture dst, const ColorWork& work) {
  if (work.keep_alpha && dst.arrangement.packing == Packing::planar) dst.arrangement.components = 3;
  return dst;
}

/// The arguments are those of run_colors(), and are not empty. The shortcut may be null.
void run_stack(const ColorWork& work, const Picture& src, const Picture& dst, std::span<const ConstImageView> tables,
               GpuShortcut shortcut, Stream stream);

/// The same for one picture, whose planes are first checked as views.
void run_on_views(const ColorWork& work, const Picture& src, const Picture& dst, GpuShortcut shortcut, Stream stream);

}  // namespace opp
