#pragma once

// Minima and maxima under a window. src and dst have one type, and NaN sorts as in rank_filter().

#include "opp/window.hpp"

namespace opp {

/// A rectangle, or an image of one channel in host memory or on the device that does the work.
class StructuringElement {
 public:
  StructuringElement(Size rectangle) : size_(rectangle) {}
  StructuringElement(std::int64_t width, std::int64_t height) : size_{width, height} {}

  /// The pixels where a u8 mask is not 0. A mask with no 0 costs as little as a rectangle, wherever it lies.
  static StructuringElement mask(const ConstImageView& mask) { return {mask, false}; }

  /// For grey-level morphology: s32 or f32, added to the pixels in a dilation and taken from them in an erosion. Minus
  /// infinity leaves a pixel out, and so does a pixel's NaN. The images are integers of up to 16 bits or floats of up
  /// to 32.
  static StructuringElement heights(const ConstImageView& heights) { return {heights, true}; }

  Size size() const { return size_; }
  const std::optional<ConstImageView>& image() const { return image_; }
  bool has_heights() const { return has_heights_; }

 private:
  StructuringElement(const ConstImageView& image, bool has_heights)
      : size_(image.size()), image_(image), has_heights_(has_heights) {}

  Size size_;
  std::optional<ConstImageView> image_;
  bool has_heights_ = false;
};

enum class Morphology {
  erode,      ///< The minimum under the element.
  dilate,     ///< The maximum under the element, which is not turned.
  open,       ///< An erosion, and a dilation with the element turned by half a turn. It never exceeds src.
  close,      ///< A dilation, and an erosion with the element turned. It is never below src.
  top_hat,    ///< src less its opening.
  black_hat,  ///< The closing less src.
  gradient,   ///< The dilation less the erosion.
};

OPP_API void morphology(const ConstImageView& src, Morphology operation, const StructuringElement& element,
                        const ImageView& dst, const WindowOptions& options = {}, Stream stream = {});

inline void erode(const ConstImageView& src, const StructuringElement& element, const ImageView& dst,
                  const WindowOptions& options = {}, Stream stream = {}) {
  morphology(src, Morphology::erode, element, dst, options, stream);
}

inline void dilate(const ConstImageView& src, const StructuringElement& element, const ImageView& dst,
                   const WindowOptions& options = {}, Stream stream = {}) {
  morphology(src, Morphology::dilate, element, dst, options, stream);
}

}  // namespace opp
