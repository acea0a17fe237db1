#pragma once

#include <vector>

#include "array.hpp"

namespace opp::python {

class Layout;

/// An image of a pipeline that is being defined, as an array. Its planes, if it has any, lie one below another.
struct Recorded {
  static ImageFormat format_for(const Extents& extents, Type type, bool is_planar);

  Recorded(const ImageView& image, const Layout& layout, const Extents& extents, bool is_planar, bool is_bool);

  Layout layout() const;
  const char* dtype() const { return is_bool ? "bool" : dtype_name(image.type()); }

  /// A row of numbers as a dense array of this shape, for an opp.each().
  Recorded as_values(const std::vector<Index>& lengths) const;

  ImageView image;
  /// The layout's letters, and the extents in the order of Axis.
  std::string letters;
  Extents extents;
  bool is_planar;
  bool is_bool;
  /// Whether nobody has said which of two layouts it has.
  bool is_guess;
  int dimensions;
  Extents shape{};
  Extents strides{};
  /// What a result is to be reshaped to. No stage can take it then.
  nb::object final_shape = nb::none();
};

}  // namespace opp::python
