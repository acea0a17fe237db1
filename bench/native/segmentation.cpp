// Each shape at two sizes, of which the second has ten times the pixels. Near-linear work keeps its bytes per second.

#include <algorithm>
#include <cmath>
#include <random>

#include "harness.hpp"

namespace opp::bench {
namespace {

using Index = std::int64_t;
using Mask = std::function<bool(Size size, Index x, Index y)>;

const std::vector<std::pair<const char*, Mask>>& masks() {
  static const std::vector<std::pair<const char*, Mask>> all{
      {"empty", [](Size, Index, Index) { return false; }},
      {"full", [](Size, Index, Index) { return true; }},
      {"blobs", [](Size, Index x, Index y) { return std::sin(x * 0.03 + std::sin(y * 0.01)) > std::sin(y * 0.027); }},
      {"checkerboard", [](Size, Index x, Index y) { return (x + y) % 2 == 0; }},
      {"serpentine", [](Size size, Index x, Index y) { return x % 2 == 0 || y == (x % 4 == 1 ? size.height - 1 : 0); }},
      {"spiral",
       [](Size size, Index x, Index y) {
         const Index to_right_or_bottom = std::min(size.width - 1 - x, size.height - 1 - y);
         return (y <= std::min(x + 2, to_right_or_bottom) ? y : std::min(x, to_right_or_bottom)) % 2 == 0;
       }},
      {"percolation", [engine = std::mt19937(1)](Size, Index, Index) mutable { return engine() % 10000 < 5927; }}};
  return all;
}

void draw(const Mask& mask, const ImageView& dst) {
  const Image host(dst.size(), Type::u8, 1);
  for (Index y = 0; y < dst.height(); ++y) {
    for (Index x = 0; x < dst.width(); ++x) host.row<std::uint8_t>(y)[x] = mask(dst.size(), x, y) ? 255 : 0;
  }
  copy(host, dst);
  synchronize(dst.device());
}

void add_shape(const std::string& name, const Mask& mask, Size size) {
  const auto add_one = [&](const char* operation, Type type, const Operation& run) {
    add_prepared("segmentation/" + (operation + ("/" + name)) + "/" + std::to_string(size.width * size.height),
                 {size, Type::u8, 1}, {size, type, 1}, [=](const ImageView& src, const ImageView& dst) -> Call {
                   draw(mask, src);
                   return [=](Stream stream) { run(src, dst, stream); };
                 });
  };
  add_one("label", Type::u32,
          [](auto src, auto dst, Stream stream) { label_into(src, dst, {}, {Connectivity::four}, stream); });
  add_one("flood", Type::u8, [](auto src, auto dst, Stream stream) { flood(src, {}, dst, {}, stream); });
  add_one("distance", Type::f32, [](auto src, auto dst, Stream stream) { distance_transform(src, {dst}, {}, stream); });
  add_one("watershed", Type::u32, [](auto src, auto dst, Stream stream) { watershed_into(src, dst, {}, {}, stream); });
  add_one("canny", Type::u8, [](auto src, auto dst, Stream stream) { canny(src, {100, 1100}, dst, {}, stream); });
}

}  // namespace

void add_segmentation() {
  for (const Size size : {Size{1214, 683}, k4K}) {
    for (const auto& [name, mask] : masks()) add_shape(name, mask, size);
    add_shape("row", masks().back().second, {size.width * size.height, 1});
    add_shape("column", masks().back().second, {1, size.width * size.height});
  }
}

}  // namespace opp::bench
