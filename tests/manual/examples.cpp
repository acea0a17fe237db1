// The names that the manual's C++ examples take for granted. test_manual.py gathers those in examples.inc.

#include <opp/opp.hpp>
#include <stdexcept>

namespace {

const opp::Size kSize{640, 480};

opp::Image filled(opp::Type type, int channels, opp::Size size = kSize) {
  opp::Image image(size, type, channels, opp::Device::best());
  opp::fill(1, image);
  return image;
}

void use(std::int64_t area, opp::Rect box) {
  if (area != kSize.width * kSize.height || box.size() != kSize) throw std::logic_error("the mask is one region");
}

}  // namespace

int main() {
  using opp::Type;
  const opp::Stream stream;
  const opp::Image photo = filled(Type::u8, 3), soft = filled(Type::u8, 3), picture = filled(Type::u8, 3);
  const opp::Image luma = filled(Type::u16, 1), chroma = filled(Type::u16, 2, {320, 240});
  const opp::Image mask = filled(Type::u8, 1), core = filled(Type::u8, 1), labels = filled(Type::s32, 1);
  const opp::Image image = filled(Type::u8, 4), dst = filled(Type::u8, 4), thumb = filled(Type::u8, 4, {64, 48});
  const opp::Signal means(3, Type::f64, photo.device()), peaks(3, Type::u8, photo.device());
  const opp::ImageFormat frame = opp::ImageFormat::of(mask);
#include "examples.inc"
  opp::synchronize(photo.device(), stream);
}
