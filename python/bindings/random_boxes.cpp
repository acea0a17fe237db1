// The boxes of opp.transforms' RandomResizedCrop and RandomErasing, which are drawn until one fits. In NumPy, that
// takes longer than a GPU needs to crop them.

#include <nanobind/ndarray.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "functions.hpp"

namespace opp::python {
namespace {

/// Steele, Lea and Flood's SplitMix64, whose numbers, unlike those of <random>'s distributions, are the same
/// everywhere.
class SplitMix {
 public:
  explicit SplitMix(std::uint64_t seed) : state_(seed) {}

  double between(double low, double high) {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return low + (high - low) * static_cast<double>((bits ^ bits >> 31) >> 11) * 0x1p-53;
  }

 private:
  std::uint64_t state_;
};

using Draws = nb::ndarray<const float, nb::shape<2, -1>, nb::c_contig, nb::device::cpu>;
using Boxes = nb::ndarray<std::int32_t, nb::shape<-1, 4>, nb::c_contig, nb::device::cpu>;

/// Each row of `boxes` has an image's width and height in its last two places, and gets the x, y, width and height of a
/// box in that image. Its share of the area and its width over its height are in the ranges. A crop for which no
/// attempt fits is the largest in the middle whose proportions are allowed. A box to erase is then empty, and never has
/// a whole side of the image.
void draw_boxes(const Draws& draws, const Boxes& boxes, double least_share, double most_share, double least_ratio,
                double most_ratio, bool is_crop) {
  // As in torchvision.
  constexpr int kAttempts = 10;
  const std::size_t count = std::min(draws.shape(1), boxes.shape(0));
  const double least_logarithm = std::log(least_ratio);
  const double most_logarithm = std::log(most_ratio);
  for (std::size_t i = 0; i < count; ++i) {
    const auto bits = [&](std::size_t row) {
      return static_cast<std::uint64_t>(draws.data()[row * count + i] * 0x1p24F);
    };
    SplitMix random(bits(0) << 24 | bits(1));
    std::int32_t* box = boxes.data() + 4 * i;
    const double full_width = box[2];
    const double full_height = box[3];
    const double spare = is_crop ? 0 : 1;
    double width = 0;
    double height = 0;
    bool fits = false;
    for (int attempt = 0; attempt < kAttempts && !fits; ++attempt) {
      const double side = std::sqrt(full_width * full_height * random.between(least_share, most_share));
      const double stretch = std::exp(random.between(least_logarithm, most_logarithm) / 2);
      width = std::nearbyint(side * stretch);
      height = std::nearbyint(side / stretch);
      fits = width * height > 0 && width + spare <= full_width && height + spare <= full_height;
    }
    if (!fits) {
      const auto limited = [&](double length, double full) {
        return is_crop ? std::fmin(std::fmax(std::nearbyint(length), 1), full) : 0;
      };
      width = limited(full_height * std::max(least_ratio, most_ratio), full_width);
      height = limited(full_width / std::min(least_ratio, most_ratio), full_height);
    }
    box[0] = static_cast<std::int32_t>(fits ? random.between(0, full_width - width + 1) : (full_width - width) / 2);
    box[1] = static_cast<std::int32_t>(fits ? random.between(0, full_height - height + 1) : (full_height - height) / 2);
    box[2] = static_cast<std::int32_t>(width);
    box[3] = static_cast<std::int32_t>(height);
  }
}

}  // namespace

void define_random_boxes(nb::module_& module) { module.def("draw_boxes", draw_boxes); }

}  // namespace opp::python
