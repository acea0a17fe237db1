#include "harness.hpp"

namespace opp::bench {

void add_statistics() {
  using enum Statistic;
  for (const auto& [type, channels] : {std::pair{Type::u8, 1}, {Type::u8, 3}, {Type::u16, 1}, {Type::f32, 1}}) {
    const Shape shape{k4K, type, channels};
    const std::string suffix = label(type, channels);
    const auto row = [](const ImageView& rows, int y) {
      return SignalView(rows.row(y), rows.width(), rows.type(), rows.device());
    };
    const Shape results{{channels, 2}, Type::f64, 1};
    for (const auto& [name, pair] :
         {std::pair{"moments", std::pair{mean, deviation}}, {"extrema", {minimum, maximum}}}) {
      add(std::string("statistics/").append(name).append("/").append(suffix), shape, results,
          [row, both = pair](auto src, auto dst, Stream stream) {
            measure_into(src, {{both.first, row(dst, 0)}, {both.second, row(dst, 1)}}, {}, stream);
          });
    }
    add("statistics/histogram/" + suffix, shape, {{256, 1}, Type::s32, 1},
        [=](auto src, auto dst, Stream stream) { histogram(src, {{row(dst, 0)}}, {}, stream); });
    add("statistics/integral/" + suffix, shape,
        {{k4K.width + 1, k4K.height + 1}, type == Type::u8 ? Type::s32 : Type::f64, channels},
        [](auto src, auto dst, Stream stream) { integral(src, dst, {}, stream); });
    const SsimOptions options{.peak = type == Type::f32 ? std::optional(255.0) : std::nullopt};
    add("statistics/ssim/" + suffix, shape, results,
        [=](auto src, auto dst, Stream stream) { ssim_into(src, src.upside_down(), row(dst, 0), options, stream); });
    add("statistics/match 32/" + suffix, shape, {k4K, Type::f32, 1}, [](auto src, auto dst, Stream stream) {
      match_template(src, src.crop({0, 0, 32, 32}), dst, {.extent = MatchExtent::same}, stream);
    });
  }
}

}  // namespace opp::bench
