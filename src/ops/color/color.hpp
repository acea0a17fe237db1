#pragma once

#include "ops/color/program.hpp"

namespace opp {

/// convert_color() for arguments that have been checked, and are not empty.
void convert_picture(PixelFormat src_format, const Picture& src, PixelFormat dst_format, const Picture& dst,
                     const ColorOptions& options, Stream stream);

}  // namespace opp
