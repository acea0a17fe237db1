#pragma once

#include "opp/view.hpp"

namespace opp::detail {

/// Copies one image to another of its shape on the same device, whose rows run the same way. Unlike copy() it uses no
/// kernel, and so adds almost nothing to a statically linked program.
OPP_API void copy_rows(const ConstImageView& src, const ImageView& dst, Stream stream);

}  // namespace opp::detail
