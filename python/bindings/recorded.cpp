#include "recorded.hpp"

#include "call.hpp"

namespace opp::python {

ImageFormat Recorded::format_for(const Extents& extents, Type type, bool is_planar) {
  const auto channels = static_cast<int>(extents[kChannels]);
  return {{extents[kColumns], extents[kImages] * extents[kRows] * (is_planar ? channels : 1)},
          type,
          is_planar ? 1 : channels};
}

Recorded::Recorded(const ImageView& image, const Layout& layout, const Extents& extents, bool is_planar, bool is_bool)
    : image(image),
      letters(layout.letters()),
      extents(extents),
      is_planar(is_planar),
      is_bool(is_bool),
      is_guess(layout.is_guess),
      dimensions(layout.dimensions()),
      shape(layout.arrange(extents)) {
  const Index plane_bytes = image.step() * extents[kRows];
  strides = layout.arrange({plane_bytes * (is_planar ? extents[kChannels] : 1), image.step(), image.pixel_bytes(),
                            is_planar ? plane_bytes : size_of(image.type())});
}

Layout Recorded::layout() const {
  Layout result(letters);
  result.is_guess = is_guess;
  return result;
}

Recorded Recorded::as_values(const std::vector<Index>& lengths) const {
  Recorded values = *this;
  values.dimensions = static_cast<int>(lengths.size());
  for (Index i = values.dimensions - 1, stride = size_of(image.type()); i >= 0; stride *= lengths[i--]) {
    values.shape.at(i) = lengths[i];
    values.strides.at(i) = stride;
  }
  return values;
}

}  // namespace opp::python
