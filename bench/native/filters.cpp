#include "harness.hpp"

namespace opp::bench {

void add_filters() {
  for (const auto& [type, channels] : {std::pair{Type::u8, 1}, {Type::u8, 3}, {Type::u16, 1}, {Type::f32, 1}}) {
    const Shape shape{k4K, type, channels};
    for (const std::int64_t side : {3, 5, 15, 31, 255}) {
      const auto name = [&, suffix = label(type, channels)](const char* operation) {
        return std::string("filter/").append(operation).append("/").append(suffix).append("/").append(
            std::to_string(side));
      };
      const Size window{side, side};
      add(name("box"), shape, shape,
          [=](auto src, auto dst, Stream stream) { box_filter(src, window, dst, {}, stream); });
      add(name("gaussian"), shape, shape,
          [=](auto src, auto dst, Stream stream) { gaussian_blur(src, {3, 3, window}, dst, {}, stream); });
      add(name("erode"), shape, shape, [=](auto src, auto dst, Stream stream) { erode(src, window, dst, {}, stream); });
      add(name("median"), shape, shape,
          [=](auto src, auto dst, Stream stream) { median_filter(src, window, dst, {}, stream); });
    }
  }
}

}  // namespace opp::bench
