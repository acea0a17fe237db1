#pragma once

// The formats of picture files. A decoder throws with the cause if pixels are missing or damaged.

#include <opp/opp.hpp>
#include <string>
#include <string_view>

namespace demo {

/// What comes before Exif data in a JPEG, and what libexif looks for.
inline constexpr std::string_view kExifHeader("Exif\0\0", 6);

inline constexpr const char* kTruncated = "the file is truncated: it ends before its picture does";

struct Decoded {
  /// As they are stored, and so perhaps on their side.
  opp::Image rgb;
  /// With kExifHeader, or empty.
  std::string exif;
};

Decoded decode_jpeg(std::string_view file);

/// Transparent pixels show the white behind them.
Decoded decode_png(std::string_view file);

std::string encode_png(const opp::ConstImageView& picture);

}  // namespace demo
