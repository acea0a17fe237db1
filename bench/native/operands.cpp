#include "harness.hpp"

namespace opp::bench {

void add_operands() {
  for (const auto& [type, channels] :
       {std::pair{Type::u8, 3}, {Type::u16, 3}, {Type::s16, 1}, {Type::f16, 3}, {Type::f32, 3}}) {
    const Shape one{k4K, type, channels};
    // Two operands are the halves of one source, so that the bytes that move are counted.
    const Shape two{{k4K.width, 2 * k4K.height}, type, channels};
    const auto half = [](const ImageView& src, int index) {
      return src.crop({0, index * k4K.height, k4K.width, k4K.height});
    };
    const std::string suffix = std::string("/").append(label(type, channels));
    for (const bool unaligned : {false, true}) {
      add(
          "add_images" + suffix, two, one,
          [=](auto src, auto dst, Stream stream) { opp::add(half(src, 0), half(src, 1), dst, {}, stream); }, unaligned);
      add(
          "multiply_images" + suffix, two, one,
          [=](auto src, auto dst, Stream stream) { multiply(half(src, 0), half(src, 1), dst, {.shift = 4}, stream); },
          unaligned);
      add(
          "threshold" + suffix, one, one,
          [](auto src, auto dst, Stream stream) { threshold(src, dst, {.above = Limit{50}}, stream); }, unaligned);
      add(
          "transpose" + suffix, one, {{k4K.height, k4K.width}, type, channels},
          [](auto src, auto dst, Stream stream) { transpose(src, dst, stream); }, unaligned);
      if (channels == 3)
        add(
            "swap" + suffix, one, one,
            [](auto src, auto dst, Stream stream) { shuffle_channels(src, dst, {2, 1, 0}, {}, stream); }, unaligned);
    }
    add("divide_images" + suffix, two, one,
        [=](auto src, auto dst, Stream stream) { divide(half(src, 0), half(src, 1), dst, {}, stream); });
    add("log" + suffix, one, one, [](auto src, auto dst, Stream stream) { opp::log(src, dst, {}, stream); });
    add("compare_images" + suffix, two, {k4K, Type::u8, 1}, [=](auto src, auto dst, Stream stream) {
      compare(half(src, 0), Comparison::less, half(src, 1), dst, {}, stream);
    });
  }
  add("composite/u8x4", {{k4K.width, 2 * k4K.height}, Type::u8, 4}, {k4K, Type::u8, 4},
      [](const ImageView& src, auto dst, Stream stream) {
        composite(src.crop({0, 0, k4K.width, k4K.height}), src.crop({0, k4K.height, k4K.width, k4K.height}), dst, {},
                  stream);
      });
}

}  // namespace opp::bench
