#pragma once

/// @file
/// Erosion, dilation, and the operations that are built from them. src and dst have one type, and NaN sorts as in
/// rank_filter(). docs/filters.md says what happens at the border.

#include "opp/batch.hpp"
#include "opp/window.hpp"

namespace opp {

/// The shape under which morphology takes minima and maxima. It is a rectangle of up to kMaxRectangleLength a side, or
/// an image of one channel in host memory or on the device that does the work.
/// @code
/// const std::uint8_t cross[3][3] = {{0, 1, 0}, {1, 1, 1}, {0, 1, 0}};
/// erode(mask, StructuringElement::mask({cross, {3, 3}, 3, Type::u8, 1}), gray);
/// @endcode
class StructuringElement {
 public:
  /// Makes a `rectangle` of this size, in pixels.
  StructuringElement(Size rectangle) : size_(rectangle) {}
  /// Makes a rectangle of `width` by `height` pixels.
  StructuringElement(std::int64_t width, std::int64_t height) : size_{width, height} {}

  /// Takes the pixels where a u8 `mask` is not 0. A mask with no 0 costs as little as a rectangle, wherever it lies.
  static StructuringElement mask(const ConstImageView& mask) { return {mask, false}; }

  /// Makes an element for grey-level morphology. The `heights` are levels of s32, f32 or f64, which are added to the
  /// pixels in a dilation and taken from them in an erosion. Minus infinity leaves a pixel out, and so does a pixel's
  /// NaN. The images are not 64-bit integers.
  /// @code
  /// const float ridge[] = {-10, 0, -10};
  /// dilate(gray, StructuringElement::heights(ConstSignalView(ridge, 3, Type::f32)), mask);
  /// @endcode
  static StructuringElement heights(const ConstImageView& heights) { return {heights, true}; }

  /// Its size in pixels.
  Size size() const { return size_; }
  /// Its mask or its heights, unless it is a rectangle.
  const std::optional<ConstImageView>& image() const { return image_; }
  /// Whether that image holds heights.
  bool has_heights() const { return has_heights_; }

 private:
  StructuringElement(const ConstImageView& image, bool has_heights)
      : size_(image.size()), image_(image), has_heights_(has_heights) {}

  Size size_;
  std::optional<ConstImageView> image_;
  bool has_heights_ = false;
};

/// The operations of morphology().
enum class Morphology {
  erode,      ///< The minimum under the element.
  dilate,     ///< The maximum under the element, which is not turned.
  open,       ///< An erosion, and a dilation with the element turned by half a turn. It never exceeds src.
  close,      ///< A dilation, and an erosion with the element turned. It is never below src.
  top_hat,    ///< src less its opening.
  black_hat,  ///< The closing less src.
  gradient,   ///< The dilation less the erosion.
};

/// Opens or closes images, or takes their top hat or their morphological gradient.
/// @param operation Which of those.
/// @param element The shape of the neighbourhood.
///
/// @code morphology(mask, Morphology::open, {5, 5}, gray); @endcode
OPP_API void morphology(const ConstImageBatch& src, Morphology operation, const StructuringElement& element,
                        const ImageBatch& dst, const WindowOptions& options = {}, Stream stream = {});

/// Shrinks bright areas, by taking the minimum under an element.
/// @param element The shape of the neighbourhood.
///
/// @code erode(mask, {3, 3}, gray); @endcode
OPP_API void erode(const ConstImageBatch& src, const StructuringElement& element, const ImageBatch& dst,
                   const WindowOptions& options = {}, Stream stream = {});

/// Grows bright areas, by taking the maximum under an element.
/// @param element The shape of the neighbourhood, which is not turned.
///
/// @code dilate(mask, {3, 3}, gray); @endcode
OPP_API void dilate(const ConstImageBatch& src, const StructuringElement& element, const ImageBatch& dst,
                    const WindowOptions& options = {}, Stream stream = {});

}  // namespace opp
