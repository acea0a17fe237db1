#pragma once

// What the name of a colour conversion says: how each side is arranged, and the arithmetic between them.

#include <string_view>

#include "npp/adapters/color.hpp"

namespace opp::npp {

inline bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// One side of a conversion's name, such as "YCrCb420".
struct Side {
  ColorModel model() const {
    return word == "RGB" || word == "BGR" ? ColorModel::rgb : word == "XYZ" ? ColorModel::xyz : ColorModel::yuv;
  }

  Arrangement arrangement(const Format& format) const {
    const bool v_first = word.starts_with("YCrCb") || word == "NV21";
    const int shift_y = has(word, "420") || word.starts_with("NV") ? 1 : 0;
    const int shift_x = has(word, "411") ? 2 : has(word, "422") ? 1 : shift_y;
    if (format.channels_per_plane() == 2)
      return facts_of(word.starts_with("Cb") ? PixelFormat::uyvy
                      : v_first              ? PixelFormat::yvyu
                                             : PixelFormat::yuyv)
          .arrangement;
    Arrangement result = format.planes() == 2 ? facts_of(v_first ? PixelFormat::nv21 : PixelFormat::nv12).arrangement
                                              : plain_arrangement(format);
    if (v_first && format.planes() != 2) result.order = {0, 2, 1, 3};
    if (word == "BGR") result.order = {2, 1, 0, 3};
    result.shift_x = shift_x;
    result.shift_y = shift_y;
    return result;
  }

  std::string_view word;
};

struct ConversionName {
  explicit ConversionName(std::string_view name) : whole(name) {
    const std::string_view sides = name.substr(0, name.find('_'));
    const std::size_t middle = sides.find("To");
    from.word = sides.substr(0, middle);
    to.word = middle == std::string_view::npos ? sides : sides.substr(middle + 2);
  }

  std::string_view whole;
  Side from;
  Side to;
};

ColorProgram program_for(const ConversionName& name, bool has_alpha);

}  // namespace opp::npp
