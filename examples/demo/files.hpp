#pragma once

// Picture files. Their pixels are 8-bit and on the CPU.

#include <filesystem>
#include <opp/opp.hpp>

namespace demo {

/// A JPEG or PNG file's picture as RGB, turned the way that its camera says. Throws with the path and the cause if the
/// file cannot be read, or is not whole.
opp::Image read_photo(const std::filesystem::path& path);

/// Takes grey or RGB, with no padding between rows.
void write_png(const std::filesystem::path& path, const opp::ConstImageView& picture);

}  // namespace demo
